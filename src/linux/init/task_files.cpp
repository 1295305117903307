#include "linux/init/task_files.h"

#include <linux/openat2.h>

#include <cerrno>

#include "linux/init/raw_syscall.h"

namespace cordon::linux_backend {
namespace {

char* append(char* to, const char* text) {
  while (*text != 0) *to++ = *text++;
  return to;
}

char* append(char* to, int number) {
  char* end = to + 1;
  for (int rest = number; rest >= 10; rest /= 10) ++end;
  for (char* at = end; at != to; number /= 10) *--at = static_cast<char>('0' + number % 10);
  return end;
}

RawFile copy_from_process(int process, int fd) {
  const RawFile pidfd(raw_syscall(SYS_pidfd_open, process));
  return RawFile(pidfd ? raw_syscall(SYS_pidfd_getfd, pidfd.get(), fd) : -ESRCH);
}

RawFile open_proc(int task, const char* name) {
  return RawFile(raw_open(AT_FDCWD, ProcPath(task, name).text(), O_PATH));
}

// Without magic links, which would lead through init's own descriptors.
RawFile find_below(const RawFile& start, const char* path, __u64 scope = 0) {
  while (*path == '/') ++path;
  if (!start) return RawFile(start.get() == -EBADF ? -ENOENT : start.get());
  if (*path == 0) return RawFile(raw_syscall(SYS_fcntl, start.get(), F_DUPFD_CLOEXEC));
  const open_how how{O_PATH | O_CLOEXEC, 0, RESOLVE_NO_MAGICLINKS | scope};
  long found = -EAGAIN;
  while (found == -EAGAIN) found = raw_syscall(SYS_openat2, start.get(), path, &how, sizeof how);
  return RawFile(found);
}

// Moves `path` past a name for the task's own folder in /proc, if it begins with one.
bool take_own_folder(const char*& path, int task) {
  if (take_prefix(path, "/proc/self/") || take_prefix(path, "/proc/thread-self/")) return true;
  return take_prefix(path, "/proc/") && take_number(path) == status_number(task, "Tgid:\t") &&
         take_prefix(path, "/");
}

}  // namespace

RawFile::~RawFile() {
  if (fd_ >= 0) raw_syscall(SYS_close, fd_);
}

ProcPath::ProcPath(int task, const char* name, int number) {
  char* end = append(&text_[0], "/proc/");
  end = append(append(task == 0 ? append(end, "thread-self") : append(end, task), "/"), name);
  *(number < 0 ? end : append(end, number)) = 0;
}

int take_number(const char*& text) {
  int number = 0;
  for (; *text >= '0' && *text <= '9' && number < 100'000'000; ++text)
    number = number * 10 + (*text - '0');
  return number;
}

bool take_prefix(const char*& text, const char* prefix) {
  const char* rest = text;
  for (; *prefix != 0; ++prefix, ++rest) {
    if (*rest != *prefix) return false;
  }
  text = rest;
  return true;
}

int status_number(int task, const char* field) {
  char status[512];
  const RawFile file(raw_open(AT_FDCWD, ProcPath(task, "status").text(), O_RDONLY));
  const long size = raw_syscall(SYS_read, file.get(), &status[0], sizeof status - 1);
  status[size < 0 ? 0 : size] = 0;
  // The task chooses its name, on the first line, where the kernel escapes a line break.
  for (const char* at = &status[0]; *at != 0;) {  // NOLINT(clang-analyzer-core.Undefined*)
    const bool begins_line = *at++ == '\n';
    if (begins_line && take_prefix(at, field)) return take_number(at);
  }
  return 0;
}

RawFile copy_descriptor(int task, int fd) {
  // From Linux 6.9. Before it, a thread's descriptors are those of its process's first thread.
  constexpr int of_a_thread = O_EXCL;
  const long opened = raw_syscall(SYS_pidfd_open, task, of_a_thread);
  const RawFile pidfd(opened == -EINVAL ? raw_syscall(SYS_pidfd_open, task) : opened);
  if (pidfd) return RawFile(raw_syscall(SYS_pidfd_getfd, pidfd.get(), fd));
  if (pidfd.get() == -EMFILE) return RawFile(-EMFILE);
  return copy_from_process(status_number(task, "Tgid:\t"), fd);
}

RawFile find_as(int task, const char* path) {
  // This is how programs reach a socket whose path is too long for an address.
  const char* rest = path;
  const bool own = take_own_folder(rest, task);
  if (!own) rest = path;
  if (take_prefix(rest, own ? "fd/" : "/dev/fd/")) {
    const int fd = take_number(rest);
    return find_below(copy_descriptor(task, fd), rest);
  }
  if (own && take_prefix(rest, "cwd/")) return find_below(open_proc(task, "cwd"), rest);
  if (*path != '/') return find_below(open_proc(task, "cwd"), path);
  if (own && take_prefix(rest, "root/")) path = rest;
  return find_below(open_proc(task, "root"), path, RESOLVE_IN_ROOT);
}

}  // namespace cordon::linux_backend
