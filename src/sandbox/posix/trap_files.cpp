#include "sandbox/trap_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/posix/folder.h"

namespace cordon {
namespace {

Handle open_folder(const Path& folder) {
  return open_without_links(AT_FDCWD, folder.c_str(), O_PATH | O_DIRECTORY);
}

}  // namespace

bool open_up(const Path& folder) {
  const Handle opened = open_folder(folder);
  struct stat status{};
  if (!opened || ::fstat(opened.get(), &status) != 0) return false;
  return (status.st_mode & S_IRWXU) == S_IRWXU ||
         ::chmod(fmt::format("/proc/self/fd/{}", opened.get()).c_str(), status.st_mode | S_IRWXU) ==
             0;
}

bool remove_link(const Path& link) {
  const Handle folder = open_folder(link.parent());
  return folder && ::unlinkat(folder.get(), std::string(link.name()).c_str(), 0) == 0;
}

bool rename_to(const Path& path, std::string_view name) {
  const Handle folder = open_folder(path.parent());
  return folder && ::renameat(folder.get(), std::string(path.name()).c_str(), folder.get(),
                              std::string(name).c_str()) == 0;
}

}  // namespace cordon
