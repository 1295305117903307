#include "base/win32/file_handle.h"

#include <windows.h>
#include <winternl.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <vector>

#include "base/win32/system_path.h"
#include "base/win32/wide.h"
#include "base/windows_path.h"

namespace cordon {
namespace {

// Win32 reports it as "access denied".
constexpr auto delete_pending = static_cast<NTSTATUS>(0xc000'0056);
constexpr auto sharing_violation = static_cast<NTSTATUS>(0xc000'0043);
constexpr auto name_too_long = static_cast<NTSTATUS>(0xc000'0106);
constexpr NTSTATUS break_in_progress = 0x108;
constexpr ULONG_PTR batch_break_underway = 9;  // FILE_OPBATCH_BREAK_UNDERWAY
constexpr int oplock_unanswered = 742;         // ERROR_OPLOCK_BREAK_IN_PROGRESS
constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

constexpr DWORD oplock_patience_ms = 3000;
// An indexer that holds a handle oplock closes the file when asked, and nothing shows that it was.
constexpr DWORD sharing_patience_ms = 100;
constexpr DWORD retry_ms = 10;

// CreateFileW has no way to say FILE_COMPLETE_IF_OPLOCKED.
std::expected<HANDLE, NTSTATUS> open_native(OBJECT_ATTRIBUTES object, std::wstring name,
                                            ACCESS_MASK access, ULONG sharing, ULONG options) {
  if (name.size() > USHRT_MAX / sizeof(wchar_t)) return std::unexpected(name_too_long);
  const auto size = static_cast<USHORT>(name.size() * sizeof(wchar_t));
  UNICODE_STRING text{size, size, name.data()};
  object.Length = sizeof object;
  object.ObjectName = &text;
  // Reading or deleting would wait for the break to end. Reading or setting an ACL would not.
  const bool needs_break = (access & (DELETE | FILE_READ_DATA | GENERIC_READ)) != 0;
  for (DWORD waited = 0;; waited += retry_ms, ::Sleep(retry_ms)) {
    IO_STATUS_BLOCK block{};
    HANDLE file = nullptr;
    const NTSTATUS status =
        ::NtOpenFile(&file, access | FILE_READ_ATTRIBUTES | SYNCHRONIZE, &object, &block, sharing,
                     options | FILE_SYNCHRONOUS_IO_NONALERT | FILE_COMPLETE_IF_OPLOCKED);
    if (status >= 0 && (status != break_in_progress || !needs_break)) return file;
    if (status >= 0) ::CloseHandle(file);
    if (status >= 0 || (status == sharing_violation && block.Information == batch_break_underway)) {
      if (waited >= oplock_patience_ms) return std::unexpected(break_in_progress);
    } else if (status != sharing_violation || waited >= sharing_patience_ms) {
      return std::unexpected(status);
    }
  }
}

Result<Handle> open_by_path(const Path& path, ACCESS_MASK access, ULONG sharing, Links links) {
  std::wstring name = native_path(path);
  name[1] = L'?';  // The kernel's spelling of the prefix.
  const auto file = open_native(
      {.Attributes = OBJ_CASE_INSENSITIVE}, std::move(name), access, sharing,
      FILE_OPEN_FOR_BACKUP_INTENT | (links == Links::keep ? FILE_OPEN_REPARSE_POINT : 0));
  return file ? Result<Handle>(Handle(*file)) : status_error(file.error(), "open", path.text());
}

Result<FileKind> examine(RawHandle file, FILE_BASIC_INFO& basic) {
  if (!::GetFileInformationByHandleEx(file, FileBasicInfo, &basic, sizeof basic)) {
    return last_error("examine a file");
  }
  FILE_ATTRIBUTE_TAG_INFO tag{};
  if ((basic.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) &&
      !::GetFileInformationByHandleEx(file, FileAttributeTagInfo, &tag, sizeof tag)) {
    return last_error("examine a reparse point");
  }
  return kind_of(basic.FileAttributes, tag.ReparseTag);
}

}  // namespace

std::wstring native_path(const Path& path) { return widen(verbatim_path(path.text())); }

bool is_missing(const Error& error) {
  return error.os_code == ERROR_FILE_NOT_FOUND || error.os_code == ERROR_PATH_NOT_FOUND ||
         error.os_code == ERROR_DIRECTORY || error.os_code == ERROR_DELETE_PENDING;
}

bool is_oplocked(const Error& error) { return error.os_code == oplock_unanswered; }

Result<Handle> open_path(const Path& path, unsigned long access, Links links) {
  return open_by_path(path, access, share_all, links);
}

Result<Handle> hold_path(const Path& path, unsigned long access) {
  return open_by_path(path, access, FILE_SHARE_READ | FILE_SHARE_WRITE, Links::keep);
}

Failure status_error(long status, std::string_view action, std::string_view subject) {
  if (status == break_in_progress) {
    Failure failure = fail(
        "cannot {}{}{}: another program holds an oplock on it and does not answer; "
        "end that program",
        action, subject.empty() ? "" : " ", subject);
    failure.error().os_code = oplock_unanswered;
    return failure;
  }
  const ULONG code =
      status == delete_pending ? ERROR_DELETE_PENDING : ::RtlNtStatusToDosError(status);
  return os_error(static_cast<int>(code), action, subject);
}

Result<Handle> open_device(std::string_view name) {
  const std::wstring wide = widen(name);
  Handle device(::CreateFileW(wide.c_str(), GENERIC_READ | GENERIC_WRITE,
                              FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr, OPEN_EXISTING, 0,
                              nullptr));
  if (!device) return last_error("open", name);
  return device;
}

Result<Handle> open_relative(RawHandle folder, std::wstring_view name, unsigned long access,
                             std::string_view action) {
  const auto file = open_native({.RootDirectory = folder}, std::wstring(name), access, share_all,
                                FILE_OPEN_REPARSE_POINT);
  return file ? Result<Handle>(Handle(*file)) : status_error(file.error(), action);
}

FileKind kind_of(unsigned long attributes, unsigned long reparse_tag) {
  if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) &&
      (reparse_tag == 0 || IsReparseTagNameSurrogate(reparse_tag))) {
    return FileKind::link;
  }
  return attributes & FILE_ATTRIBUTE_DIRECTORY ? FileKind::folder : FileKind::file;
}

Result<FileKind> kind_of(RawHandle file) {
  FILE_BASIC_INFO basic{};
  return examine(file, basic);
}

Result<FileInfo> info_of(RawHandle file) {
  FILE_BASIC_INFO basic{};
  FileInfo info;
  CORDON_ASSIGN(info.kind, examine(file, basic));
  if (info.kind != FileKind::file) return info;
  FILE_STANDARD_INFO standard{};
  if (!::GetFileInformationByHandleEx(file, FileStandardInfo, &standard, sizeof standard)) {
    return last_error("examine a file");
  }
  info.hard_links = standard.NumberOfLinks;
  // FAT has no time of change.
  const LONGLONG changed = std::max(basic.ChangeTime.QuadPart, basic.LastWriteTime.QuadPart);
  info.stamp = static_cast<std::uint64_t>(changed + standard.EndOfFile.QuadPart);
  return info;
}

Result<FileId> id_of(RawHandle file) {
  // On ReFS only all 128 bits are unique. Older file systems do not know the question.
  FILE_ID_INFO id{};
  if (::GetFileInformationByHandleEx(file, FileIdInfo, &id, sizeof id)) {
    return FileId{id.VolumeSerialNumber, std::bit_cast<std::array<std::uint64_t, 2>>(id.FileId)};
  }
  BY_HANDLE_FILE_INFORMATION old{};
  if (!::GetFileInformationByHandle(file, &old)) return last_error("examine a file");
  return FileId{old.dwVolumeSerialNumber,
                {std::uint64_t{old.nFileIndexHigh} << 32 | old.nFileIndexLow, 0}};
}

Result<Path> final_path(RawHandle file) {
  Result<Path> path = system_path("find a file's real path", [file](wchar_t* buffer,
                                                                    unsigned long room) {
    return ::GetFinalPathNameByHandleW(file, buffer, room, FILE_NAME_NORMALIZED | VOLUME_NAME_DOS);
  });
  // That code would pass for a missing file.
  if (!path && path.error().os_code == ERROR_PATH_NOT_FOUND) {
    return fail("cannot find a file's real path: its volume has no drive letter; give it one");
  }
  if (path || path.error().os_code != ERROR_MORE_DATA) return path;
  // Wine 8 gives up past 260 characters, but has the same text as the object's name.
  std::vector<UNICODE_STRING> name(0x10000 / sizeof(UNICODE_STRING) + 1);
  const auto size = static_cast<ULONG>(name.size() * sizeof name[0]);
  // ObjectNameInformation, which Microsoft's header leaves out.
  constexpr auto object_name = static_cast<OBJECT_INFORMATION_CLASS>(1);
  if (::NtQueryObject(file, object_name, name.data(), size, nullptr) < 0) return path;
  const std::wstring_view text(name[0].Buffer, name[0].Length / sizeof(wchar_t));
  if (!text.starts_with(LR"(\??\)")) return path;
  return Path::parse(R"(\\?\)" + narrow(text.substr(4)), PathStyle::windows);
}

Result<> list_folder(RawHandle folder, const NameVisitor& visit) {
  CORDON_ASSIGN(const Handle listing, open_relative(folder, {}, FILE_LIST_DIRECTORY, "list it"));
  std::vector<std::uint64_t> buffer(2048);  // The records are aligned to eight bytes.
  while (::GetFileInformationByHandleEx(listing.get(), FileIdBothDirectoryInfo, buffer.data(),
                                        static_cast<DWORD>(buffer.size() * sizeof buffer[0]))) {
    for (const char* at = reinterpret_cast<const char*>(buffer.data()); at;) {
      const auto* entry = reinterpret_cast<const FILE_ID_BOTH_DIR_INFO*>(at);
      const std::wstring_view name(&entry->FileName[0], entry->FileNameLength / sizeof(wchar_t));
      // For a reparse point, EaSize holds the tag (MS-FSCC 2.4.17).
      if (name != L"." && name != L"..") visit(name, kind_of(entry->FileAttributes, entry->EaSize));
      at = entry->NextEntryOffset == 0 ? nullptr : at + entry->NextEntryOffset;
    }
  }
  // An empty root folder has not even the two dots.
  const DWORD code = ::GetLastError();
  if (code == ERROR_NO_MORE_FILES || code == ERROR_FILE_NOT_FOUND) return {};
  return last_error("list it");
}

}  // namespace cordon
