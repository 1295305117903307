#include "linux/init/release.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cerrno>
#include <climits>

#include "base/posix/folder.h"
#include "linux/init/raw_folder.h"
#include "linux/init/task_files.h"

namespace cordon::linux_backend {
namespace {

// Other than placeholders, which a launch that crashed may have left there for `clean`.
bool has_files(int folder) {
  bool found = false;
  raw_syscall(SYS_lseek, folder, 0, SEEK_SET);
  const long listed = for_each_entry(folder, [&](const dirent64& entry) {
    const char* rest = &entry.d_name[0];
    if (found || ((take_prefix(rest, "..") || take_prefix(rest, ".")) && *rest == 0)) return;
    struct stat status;
    found =
        raw_syscall(SYS_newfstatat, folder, &entry.d_name[0], &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        (!has_placeholder_mark(status.st_mode) && status.st_mtime != stand_in_time);
  });
  return found || listed < 0;
}

}  // namespace

void set_descriptor(char* record, int folder) {
  for (int i = descriptor_digits; i-- > 0; folder /= 10)
    record[i] = static_cast<char>('0' + folder % 10);
}

void release_folder(const char* record, const char* before) {
  const int folder = take_number(record);
  // The shared lock goes first, so of two that end at once, the second gets this one.
  if (raw_syscall(SYS_flock, folder, LOCK_EX | LOCK_NB) != 0) return;
  // Someone may have removed it in that moment, and its name may be another's by now.
  struct stat status;
  if (raw_syscall(SYS_fstat, folder, &status) != 0 || status.st_nlink == 0) return;
  if (S_ISREG(status.st_mode)) {
    // An editor may have renamed it for a backup, and saved a real file under its name.
    const int parent = take_number(before);
    struct stat named;
    if (raw_syscall(SYS_newfstatat, parent, record + 1, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
        named.st_ino == status.st_ino && named.st_mtime == stand_in_time) {
      raw_syscall(SYS_unlinkat, parent, record + 1, 0);
    }
    raw_syscall(SYS_flock, folder, LOCK_UN);
    return;
  }
  // Without a new descriptor, since the command can lower init's limit on them.
  char path[NAME_MAX + 4];
  path[0] = path[1] = '.';
  for (int i = 2; (path[i] = i < NAME_MAX + 3 ? *record++ : '\0') != 0; ++i) {
  }
  if (raw_syscall(SYS_unlinkat, folder, &path[0], AT_REMOVEDIR) == -ENOTEMPTY &&
      (status.st_mode & S_ISVTX) != 0 && has_files(folder) &&
      raw_syscall(SYS_newfstatat, folder, "..", &status) == 0) {
    // It has files now, so it stays, as an ordinary folder.
    raw_syscall(SYS_fchmod, folder, status.st_mode & (S_ISGID | 0775));
  }
  raw_syscall(SYS_flock, folder, LOCK_UN);  // A copy of the descriptor may live on for a moment.
}

void unmount_all() {
  raw_syscall(SYS_chdir, "/dev");
  if (raw_syscall(SYS_pivot_root, ".", ".") == 0) raw_syscall(SYS_umount2, ".", MNT_DETACH);
}

void outlive_tree(const char* const* records) {
  while (raw_syscall(SYS_wait4, -1, 0, __WALL) != -ECHILD) {
  }
  unmount_all();  // A mount point cannot be removed from inside its namespace.
  const char* const* end = records;
  while (*end != nullptr) ++end;
  for (; end != records; --end) release_folder(end[-1], end - records > 1 ? end[-2] : end[-1]);
  raw_syscall(SYS_exit_group, 0);
  __builtin_unreachable();
}

}  // namespace cordon::linux_backend
