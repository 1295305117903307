#include "base/win32/file_handle.h"

#include <windows.h>
#include <winternl.h>

#include <bit>
#include <vector>

#include "base/win32/system_path.h"
#include "base/win32/wide.h"
#include "base/windows_path.h"

// What the last failed Win32 call of this thread had from the kernel.
extern "C" NTSYSAPI NTSTATUS NTAPI RtlGetLastNtStatus();

namespace cordon {
namespace {

// Win32 reports it as "access denied".
constexpr auto delete_pending = static_cast<NTSTATUS>(0xc000'0056);
constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

}  // namespace

std::wstring native_path(const Path& path) { return widen(verbatim_path(path.text())); }

bool is_missing(const Error& error) {
  return error.os_code == ERROR_FILE_NOT_FOUND || error.os_code == ERROR_PATH_NOT_FOUND ||
         error.os_code == ERROR_DIRECTORY || error.os_code == ERROR_DELETE_PENDING;
}

Result<Handle> open_path(const Path& path, unsigned long access, Links links) {
  const std::wstring name = native_path(path);
  const DWORD flags =
      FILE_FLAG_BACKUP_SEMANTICS | (links == Links::keep ? FILE_FLAG_OPEN_REPARSE_POINT : 0);
  Handle file(::CreateFileW(name.c_str(), access | FILE_READ_ATTRIBUTES, share_all, nullptr,
                            OPEN_EXISTING, flags, nullptr));
  if (file) return file;
  if (::GetLastError() == ERROR_ACCESS_DENIED && RtlGetLastNtStatus() == delete_pending) {
    ::SetLastError(ERROR_DELETE_PENDING);
  }
  return last_error("open", path.text());
}

Failure status_error(long status, std::string_view action) {
  const ULONG code =
      status == delete_pending ? ERROR_DELETE_PENDING : ::RtlNtStatusToDosError(status);
  return os_error(static_cast<int>(code), action);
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
  std::wstring buffer(name);
  const auto size = static_cast<USHORT>(buffer.size() * sizeof(wchar_t));
  UNICODE_STRING text{size, size, buffer.data()};
  OBJECT_ATTRIBUTES object{.Length = sizeof object, .RootDirectory = folder, .ObjectName = &text};
  IO_STATUS_BLOCK block{};
  HANDLE file = nullptr;
  // A command that holds an oplock and never answers its break would stop the open for ever.
  // Only an open that is subject to sharing gains by waiting for the holder to close the file.
  const ULONG at_once = access & (DELETE | FILE_READ_DATA) ? 0 : FILE_COMPLETE_IF_OPLOCKED;
  const NTSTATUS status =
      ::NtOpenFile(&file, access | FILE_READ_ATTRIBUTES | SYNCHRONIZE, &object, &block, share_all,
                   FILE_OPEN_REPARSE_POINT | FILE_SYNCHRONOUS_IO_NONALERT | at_once);
  if (status < 0) return status_error(status, action);
  return Handle(file);
}

FileKind kind_of(unsigned long attributes, unsigned long reparse_tag) {
  if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) &&
      (reparse_tag == 0 || IsReparseTagNameSurrogate(reparse_tag))) {
    return FileKind::link;
  }
  return attributes & FILE_ATTRIBUTE_DIRECTORY ? FileKind::folder : FileKind::file;
}

Result<FileInfo> info_of(RawHandle file) {
  FILE_BASIC_INFO basic{};
  FILE_STANDARD_INFO standard{};
  if (!::GetFileInformationByHandleEx(file, FileBasicInfo, &basic, sizeof basic) ||
      !::GetFileInformationByHandleEx(file, FileStandardInfo, &standard, sizeof standard)) {
    return last_error("examine a file");
  }
  FILE_ATTRIBUTE_TAG_INFO tag{};
  if ((basic.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) &&
      !::GetFileInformationByHandleEx(file, FileAttributeTagInfo, &tag, sizeof tag)) {
    return last_error("examine a reparse point");
  }
  FileInfo info{kind_of(basic.FileAttributes, tag.ReparseTag), {}, standard.NumberOfLinks};
  // On ReFS only all 128 bits are unique. Older file systems do not know the question.
  FILE_ID_INFO id{};
  if (::GetFileInformationByHandleEx(file, FileIdInfo, &id, sizeof id)) {
    info.id = {id.VolumeSerialNumber, std::bit_cast<std::array<std::uint64_t, 2>>(id.FileId)};
    return info;
  }
  BY_HANDLE_FILE_INFORMATION old{};
  if (!::GetFileInformationByHandle(file, &old)) return last_error("examine a file");
  info.id = {old.dwVolumeSerialNumber,
             {std::uint64_t{old.nFileIndexHigh} << 32 | old.nFileIndexLow, 0}};
  return info;
}

Result<Path> final_path(RawHandle file) {
  Result<Path> path = system_path("find a file's real path", [file](wchar_t* buffer,
                                                                    unsigned long room) {
    return ::GetFinalPathNameByHandleW(file, buffer, room, FILE_NAME_NORMALIZED | VOLUME_NAME_DOS);
  });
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
