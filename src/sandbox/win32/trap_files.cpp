#include "sandbox/trap_files.h"

#include <windows.h>

#include <cstring>
#include <vector>

#include "base/win32/file_handle.h"

namespace cordon {
namespace {

// While it is held, neither it nor a folder above it can be swapped for a link.
Handle hold_in_place(const Path& path) {
  Result<Handle> file = hold_path(path, DELETE | FILE_READ_DATA);
  return file && final_path(file->get()) == path ? *std::move(file) : Handle();
}

}  // namespace

bool open_up(const Path& /*folder*/) { return false; }

bool remove_link(const Path& link) {
  const Handle file = hold_in_place(link);
  FILE_DISPOSITION_INFO at_close{TRUE};
  return file && kind_of(file.get()) == FileKind::link &&
         ::SetFileInformationByHandle(file.get(), FileDispositionInfo, &at_close, sizeof at_close);
}

bool rename_to(const Path& path, std::string_view name) {
  const Handle file = hold_in_place(path);
  // In full, since a bare name would count from the working directory.
  const std::wstring target = native_path(path.parent().child(name));
  const size_t size = target.size() * sizeof(wchar_t);
  std::vector<FILE_RENAME_INFO> request(2 + size / sizeof(FILE_RENAME_INFO));
  request[0].FileNameLength = static_cast<DWORD>(size);
  std::memcpy(reinterpret_cast<char*>(request.data()) + offsetof(FILE_RENAME_INFO, FileName),
              target.data(), size);
  return file && ::SetFileInformationByHandle(
                     file.get(), FileRenameInfo, request.data(),
                     static_cast<DWORD>(request.size() * sizeof(FILE_RENAME_INFO)));
}

}  // namespace cordon
