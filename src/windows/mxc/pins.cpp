#include "windows/mxc/pins.h"

#include <windows.h>

#include "base/win32/file_handle.h"

namespace cordon::windows {
namespace {

// Sharing is checked only for an open that reads or writes, so it asks to read.
Result<Handle> open_unshared(const Path& path) {
  Result<Handle> file = hold_path(path, FILE_READ_DATA);
  if (!file && (is_missing(file.error()) || file.error().os_code == ERROR_SHARING_VIOLATION)) {
    file.error().kind = ErrorKind::stale;
  }
  return file;
}

}  // namespace

Result<std::vector<Handle>> pin(const std::vector<Target>& targets) {
  std::vector<Handle> pins;
  for (const Target& target : targets) {
    CORDON_ASSIGN(Handle file, open_unshared(target.path));
    CORDON_ASSIGN(const FileKind kind, kind_of(file.get()));
    CORDON_ASSIGN(const Path real, final_path(file.get()));
    if (real != target.path || kind != target.kind ||
        (target.id != FileId{} && id_of(file.get()) != target.id)) {
      return with_kind(ErrorKind::stale, fail("{} was replaced during the launch", target.path));
    }
    pins.push_back(std::move(file));
  }
  return pins;
}

}  // namespace cordon::windows
