// The file systems that every sandbox has, whatever its policy. Part of the early phase.
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "linux/init/own_devices.h"
#include "linux/init/raw_folder.h"
#include "linux/init/setup.h"
#include "linux/init/task_files.h"

namespace cordon::linux_backend {
namespace {

bool mount_on_proc(Setup& setup, const char* type, unsigned long flags, const char* options,
                   int& root) {
  return setup.check(
             raw_syscall(SYS_mount, type, "/proc", type, MS_NOSUID | MS_NODEV | flags, options),
             "mount", type) &&
         setup.check(root = raw_open(AT_FDCWD, "/proc", O_RDONLY | O_DIRECTORY), "open", "/proc");
}

// Read-only, a device can still be used, but root cannot change the mode of the host's.
bool add_device(Setup& setup, const char* device) {
  const auto step = [&](long result) { return setup.check(result, "mount", device); };
  const char* const name = device + 1;
  const mount_attr fixed{.attr_set = MOUNT_ATTR_RDONLY, .propagation = MS_PRIVATE};
  return step(raw_syscall(SYS_mknodat, AT_FDCWD, name, S_IFREG)) &&
         step(raw_syscall(SYS_mount, device, name, 0, MS_BIND)) &&
         step(raw_syscall(SYS_mount_setattr, AT_FDCWD, name, 0, &fixed, sizeof fixed));
}

long make_ignored_folder() {
  const long made = raw_syscall(SYS_mkdirat, AT_FDCWD, ignored_folder, 0555);
  const RawFile folder(made < 0 ? made : raw_open(AT_FDCWD, ignored_folder, O_PATH));
  if (!folder) return folder.get();
  const RawFile file(raw_syscall(SYS_openat, folder.get(), ".gitignore", O_WRONLY | O_CREAT, 0444));
  return file ? raw_syscall(SYS_write, file.get(), "*\n", 2) : file.get();
}

// The copy of /dev stays detached, so that making the host's tree read-only passes it by.
bool fill_scratch(Setup& setup) {
  const auto step = [&](long result) { return setup.check(result, "mount", "/dev"); };
  const long mask = raw_syscall(SYS_umask, 0);
  bool done = step(raw_syscall(SYS_fchdir, setup.scratch)) &&
              step(raw_syscall(SYS_mkdirat, AT_FDCWD, empty_folder, 0)) &&
              step(raw_syscall(SYS_mknodat, AT_FDCWD, empty_file, S_IFREG)) &&
              step(make_ignored_folder()) &&
              step(raw_syscall(SYS_mkdirat, AT_FDCWD, own_dev, 0755)) &&
              step(raw_syscall(SYS_mkdirat, AT_FDCWD, own_terminals, 0755)) &&
              step(raw_syscall(SYS_mkdirat, AT_FDCWD, own_shared_memory, 01777)) &&
              step(raw_syscall(SYS_move_mount, setup.devpts, "", AT_FDCWD, own_terminals,
                               MOVE_MOUNT_F_EMPTY_PATH));
  for (const auto& [name, target] : own_links)
    done = done && step(raw_syscall(SYS_symlinkat, target, AT_FDCWD, name));
  for (const char* device : own_devices) done = done && add_device(setup, device);
  raw_syscall(SYS_umask, mask);
  return done && step(setup.dev = static_cast<int>(
                          raw_syscall(SYS_open_tree, AT_FDCWD, own_dev,
                                      OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE)));
}

// Root needs no capability to write these, or to change their modes for the whole machine. As
// mounts of their own they stay read-only when /proc itself is made writable again.
bool cover_kernel_files(Setup& setup) {
  long covered = raw_syscall(SYS_fchdir, setup.proc);
  const long listed = for_each_entry(setup.proc, [&](const dirent64& entry) {
    const std::string_view name = entry.d_name;
    if (covered >= 0 && entry.d_type != DT_LNK &&
        name.find_first_not_of(".0123456789") != std::string_view::npos) {
      covered = raw_syscall(SYS_mount, &entry.d_name[0], &entry.d_name[0], 0, MS_BIND);
    }
  });
  return setup.check(covered, "cover", "/proc") && setup.check(listed, "list", "/proc");
}

}  // namespace

// The scratch lies on the host's /proc, which no rule names, and the new /proc covers it.
// That hides init, whose files there would show and alter the memory that it shares with the
// caller.
bool mount_own_file_systems(Setup& setup) {
  return mount_on_proc(setup, "tmpfs", 0, "mode=0700", setup.scratch) && fill_scratch(setup) &&
         mount_on_proc(setup, "proc", MS_NOEXEC, "hidepid=ptraceable", setup.proc) &&
         (!setup.kernel.root || setup.all_proc_is_read_only() || cover_kernel_files(setup));
}

}  // namespace cordon::linux_backend
