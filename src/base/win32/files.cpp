#include "base/files.h"

#include <windows.h>

#include <vector>

#include "base/win32/file_handle.h"
#include "base/win32/wide.h"

namespace cordon {
namespace {

constexpr int deepest_level = 500;

Result<Handle> create(const Path& file, DWORD access, DWORD disposition) {
  const std::wstring name = native_path(file);
  const auto open = [&] {
    return Handle(::CreateFileW(name.c_str(), access,
                                FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                disposition, FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
  };
  Handle opened = open();
  if (!opened && ::GetLastError() == ERROR_PATH_NOT_FOUND) {
    CORDON_TRY(make_folders(file.parent()));
    opened = open();
  }
  if (!opened) return last_error("create", file.text());
  return opened;
}

// Where the file system can, the name goes when `file` is closed. Else it stays, unusable, for as
// long as an editor or a virus scanner has the file open. Sets the last error.
bool unlink(RawHandle file) {
  // FileDispositionInfoEx, with DELETE, POSIX_SEMANTICS and IGNORE_READONLY_ATTRIBUTE.
  constexpr auto at_once = static_cast<FILE_INFO_BY_HANDLE_CLASS>(21);
  DWORD flags = 0x1 | 0x2 | 0x10;
  FILE_DISPOSITION_INFO at_last_close{TRUE};
  return ::SetFileInformationByHandle(file, at_once, &flags, sizeof flags) ||
         ::SetFileInformationByHandle(file, FileDispositionInfo, &at_last_close,
                                      sizeof at_last_close);
}

Result<> mark_deleted(RawHandle file, const Path& path) {
  if (unlink(file)) return {};
  if (::GetLastError() == ERROR_ACCESS_DENIED) {  // It may be read-only.
    CORDON_ASSIGN(const Handle writer, open_relative(file, {}, FILE_WRITE_ATTRIBUTES, "remove it"));
    FILE_BASIC_INFO basic{.FileAttributes = FILE_ATTRIBUTE_NORMAL};
    if (::SetFileInformationByHandle(writer.get(), FileBasicInfo, &basic, sizeof basic) &&
        unlink(file)) {
      return {};
    }
  }
  return last_error("remove", path.text());
}

// Each child is opened through its folder's handle, so a link put in meanwhile is never followed.
Result<> remove_opened(RawHandle file, const Path& path, bool may_be_folder, int levels) {
  CORDON_ASSIGN(const FileKind own_kind, kind_of(file));
  if (own_kind == FileKind::folder) {
    if (!may_be_folder) return fail("cannot remove {}: it was not listed as a folder", path);
    if (levels == 0) return fail("cannot remove {}: over {} folders deep", path, deepest_level);
    std::vector<std::pair<std::wstring, FileKind>> children;
    const Result<> listed = list_folder(
        file, [&](std::wstring_view name, FileKind kind) { children.emplace_back(name, kind); });
    if (!listed) return in_context(path.text(), listed.error());
    for (const auto& [name, kind] : children) {
      const Path child_path = path.child(narrow(name));
      const Result<Handle> child = open_relative(file, name, DELETE, "remove it");
      if (!child && is_missing(child.error())) continue;
      if (!child) return in_context(child_path.text(), child.error());
      CORDON_TRY(remove_opened(child->get(), child_path, kind == FileKind::folder, levels - 1));
    }
  }
  return mark_deleted(file, path);
}

}  // namespace

// The folders inherit their ACL. Under the user's profile, that admits no other user.
Result<> make_folders(const Path& folder) {
  const std::wstring name = native_path(folder);
  const DWORD attributes = ::GetFileAttributesW(name.c_str());
  if (attributes != INVALID_FILE_ATTRIBUTES) {
    if (attributes & FILE_ATTRIBUTE_DIRECTORY) return {};
    return os_error(ERROR_FILE_EXISTS, "make the folder", folder.text());
  }
  if (!folder.is_root()) CORDON_TRY(make_folders(folder.parent()));
  if (::CreateDirectoryW(name.c_str(), nullptr) || ::GetLastError() == ERROR_ALREADY_EXISTS) {
    return {};
  }
  return last_error("make the folder", folder.text());
}

Result<> replace_file(const Path& file, std::string_view bytes, bool flush) {
  const std::string draft = fmt::format("{}.{}.new", file.name(), ::GetCurrentThreadId());
  return replace_file(file, bytes, flush, file.parent().child(draft));
}

Result<> replace_file(const Path& file, std::string_view bytes, bool flush, const Path& draft) {
  const std::wstring from = native_path(draft);
  const std::wstring to = native_path(file);
  const auto write_and_move = [&]() -> Result<> {
    Result<Handle> made = create(draft, GENERIC_WRITE, CREATE_NEW);
    if (!made) {
      // A crash may have left one, and CREATE_ALWAYS cannot be told not to follow a link.
      CORDON_TRY(remove_tree(draft));
      made = create(draft, GENERIC_WRITE, CREATE_NEW);
    }
    CORDON_ASSIGN(Handle opened, std::move(made));
    CORDON_TRY(write_all(opened.get(), bytes));
    if (flush && !::FlushFileBuffers(opened.get())) return last_error("flush", draft.text());
    opened.close();
    const DWORD flags = MOVEFILE_REPLACE_EXISTING | (flush ? MOVEFILE_WRITE_THROUGH : 0);
    // A virus scanner or an indexer may have either file open for a moment.
    for (int tries = 50; !::MoveFileExW(from.c_str(), to.c_str(), flags); ::Sleep(20)) {
      const DWORD code = ::GetLastError();
      if (--tries == 0 || (code != ERROR_ACCESS_DENIED && code != ERROR_SHARING_VIOLATION)) {
        return last_error("replace", file.text());
      }
    }
    return {};
  };
  Result<> written = write_and_move();
  if (!written) ::DeleteFileW(from.c_str());
  return written;
}

Result<> write_file_atomically(const Path& file, std::string_view bytes) {
  return replace_file(file, bytes, true);
}

Result<Handle> open_for_append(const Path& file) {
  return create(file, FILE_APPEND_DATA | SYNCHRONIZE, OPEN_ALWAYS);
}

Result<bool> remove_empty_folder(const Path& folder) {
  const Result<Handle> file = open_path(folder, DELETE);
  if (!file && is_missing(file.error())) return true;
  if (!file) return Failure(file.error());
  CORDON_ASSIGN(const FileKind kind, kind_of(file->get()));
  CORDON_ASSIGN(const Path real, final_path(file->get()));
  if (kind != FileKind::folder || real != folder) return false;
  if (unlink(file->get())) return true;
  if (::GetLastError() == ERROR_DIR_NOT_EMPTY) return false;
  return last_error("remove", folder.text());
}

Result<> remove_tree(const Path& path) {
  const Result<Handle> file = open_path(path, DELETE);
  if (file) return remove_opened(file->get(), path, true, deepest_level);
  if (is_missing(file.error())) return {};
  return Failure(file.error());
}

}  // namespace cordon
