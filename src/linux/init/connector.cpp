#include "linux/init/connector.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>

#include <cerrno>
#include <cstddef>
#include <ctime>

#include "linux/init/raw_folder.h"
#include "linux/init/task_files.h"

namespace cordon::linux_backend {
namespace {

constexpr unsigned long open_bound_file = 0x89e0;  // SIOCUNIXFILE.
constexpr unsigned long set_listener_flags = SECCOMP_IOW(4, __u64);
constexpr unsigned long stay_on_one_processor = 1;  // From Linux 6.6.
constexpr long still_waiting = 1;
constexpr int max_waiting = 128;

// The numbers of the 32-bit calls on x86-64. No other call that comes here has one of them.
constexpr int socket_32 = 359;
constexpr int connect_32 = 362;
constexpr int listen_32 = 363;

void use_capabilities(unsigned effective) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  const __user_cap_data_struct sets[2] = {{effective, kept_capabilities, 0}, {0, 0, 0}};
  raw_syscall(SYS_capset, &header, &sets[0]);
}

// A path must lead where it would for the command, and `connect` must allow what it would.
constexpr unsigned only_reach_tasks = 1U << CAP_SYS_PTRACE;

struct WithAllCapabilities {
  WithAllCapabilities() { use_capabilities(kept_capabilities); }
  WithAllCapabilities(const WithAllCapabilities&) = delete;
  ~WithAllCapabilities() { use_capabilities(only_reach_tasks); }
};

long now_ms() {
  timespec now{};
  raw_syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

template <class T>
T option_of(int socket, int name) {
  T value{};
  socklen_t size = sizeof value;
  raw_syscall(SYS_getsockopt, socket, SOL_SOCKET, name, &value, &size);
  return value;
}

// The sockets that the command may reach are those whose files this process has open: the ones
// that it listens on, and the ones that the policy names. So the list survives `execve`, and no
// inode in it can be used again. Files that have been removed are dropped here.
bool is_reachable(int file, const struct stat& wanted) {
  bool found = false;
  const RawFile open_files(raw_open(AT_FDCWD, ProcPath(0, "fd").text(), O_RDONLY));
  for_each_entry(open_files.get(), [&](const dirent64& entry) {
    const char* name = &entry.d_name[0];
    const int fd = *name == '.' ? file : take_number(name);
    struct stat held{};
    if (fd == file || raw_syscall(SYS_fstat, fd, &held) != 0 || !S_ISSOCK(held.st_mode)) return;
    if (held.st_nlink == 0) raw_syscall(SYS_close, fd);
    found |= held.st_dev == wanted.st_dev && held.st_ino == wanted.st_ino;
  });
  return found;
}

// The kernel gives the file that the socket is bound to, so no path can be swapped for another.
void remember_listener(int task, int fd) {
  const RawFile socket = copy_descriptor(task, fd);
  if (option_of<int>(socket.get(), SO_DOMAIN) != AF_UNIX) return;
  const WithAllCapabilities capable;
  const RawFile file(raw_syscall(SYS_ioctl, socket.get(), open_bound_file));
  struct stat status{};
  if (raw_syscall(SYS_fstat, file.get(), &status) == 0 && !is_reachable(file.get(), status))
    raw_syscall(SYS_dup, file.get());
}

struct Address {
  char bytes[sizeof(sockaddr_storage) + 1];
  int size;

  const char* path() const { return &bytes[offsetof(sockaddr_un, sun_path)]; }
  bool has_path() const { return bytes[0] == AF_UNIX && bytes[1] == 0 && size > 2 && *path() != 0; }
  void set_path(const char* text) {
    for (size = offsetof(sockaddr_un, sun_path); *text != 0;) bytes[size++] = *text++;
  }
  long connect(int socket) const { return raw_syscall(SYS_connect, socket, &bytes[0], size); }
};

// A program that finds a dead socket's file removes it and starts its server, but only if the
// connection is refused. A datagram socket learns that without sending anything.
long refusal_for(const Address& address) {
  const RawFile probe(raw_syscall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC));
  return address.connect(probe.get()) == -ECONNREFUSED ? -ECONNREFUSED : -EACCES;
}

bool is_connected_to(int socket, const Address& address) {
  Address peer{{}, sizeof(sockaddr_storage)};
  bool same = raw_syscall(SYS_getpeername, socket, &peer.bytes[0], &peer.size) == 0;
  for (int i = 0; same && i < address.size; ++i) same = peer.bytes[i] == address.bytes[i];
  return same;
}

struct Call {
  __u64 id;
  __u64 address;
  int task;
  int fd;
  int address_size;
  long began_ms;
};

// A signal can make the kernel start a call again after it was carried out here, so a repeat gets
// the answer that the first would have.
long connect_socket(const Call& call, int socket, const Address& to, const Address& asked,
                    bool may_wait) {
  const long flags = raw_syscall(SYS_fcntl, socket, F_GETFL);
  const bool polls = (flags & O_NONBLOCK) == 0 && may_wait;
  if (polls) raw_syscall(SYS_fcntl, socket, F_SETFL, flags | O_NONBLOCK);
  long result = to.connect(socket);
  if (polls && result == -EINPROGRESS) result = to.connect(socket);  // The loopback is done by now.
  if (polls) raw_syscall(SYS_fcntl, socket, F_SETFL, flags);

  if (result == -EISCONN && is_connected_to(socket, asked)) return 0;
  if (result == -EALREADY) result = -EINPROGRESS;
  const bool backlog_full = result == -EAGAIN && asked.bytes[0] == AF_UNIX;
  if (!polls || (result != -EINPROGRESS && !backlog_full)) return result;
  const auto limit = option_of<timeval>(socket, SO_SNDTIMEO);
  const long limit_ms = limit.tv_sec * 1000 + (limit.tv_usec + 999) / 1000;
  return limit_ms != 0 && now_ms() - call.began_ms >= limit_ms ? result : still_waiting;
}

// The task's other threads could change the address or the descriptor after any check. So each is
// copied, and the call never goes on in the task itself.
long connect_for(const Call& call, bool may_wait) {
  const RawFile socket = copy_descriptor(call.task, call.fd);
  if (!socket) return socket.get();
  Address asked{{}, call.address_size};
  if (asked.size < 0 || asked.size > static_cast<int>(sizeof(sockaddr_storage))) return -EINVAL;
  const iovec here{&asked.bytes[0], static_cast<size_t>(asked.size)};
  const __u64 there[2] = {call.address, here.iov_len};
  if (raw_syscall(SYS_process_vm_readv, call.task, &here, 1, &there[0], 1) != asked.size)
    return -EFAULT;
  if (!asked.has_path()) return connect_socket(call, socket.get(), asked, asked, may_wait);

  const RawFile file = find_as(call.task, asked.path());
  struct stat status{};
  if (!file) return file.get();
  if (raw_syscall(SYS_fstat, file.get(), &status) != 0 || !S_ISSOCK(status.st_mode))
    return -ECONNREFUSED;
  Address found{{AF_UNIX}, 0};
  found.set_path(ProcPath(0, "fd/", file.get()).text());
  if (!is_reachable(file.get(), status)) return refusal_for(found);
  return connect_socket(call, socket.get(), found, asked, may_wait);
}

// Where the command shares the host's network, its Unix sockets come from a namespace of this
// thread's. That hides the host's abstract names, and lets `open_bound_file` work.
RawFile make_unix_socket(int type, int protocol) {
  const WithAllCapabilities capable;
  const RawFile trial(raw_syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC));
  if (!trial) return RawFile(trial.get());
  const bool own = raw_syscall(SYS_ioctl, trial.get(), open_bound_file) == -ENOENT;
  const long moved = own ? 0 : raw_syscall(SYS_unshare, CLONE_NEWNET);
  return RawFile(moved < 0 ? moved : raw_syscall(SYS_socket, AF_UNIX, type, protocol));
}

class Connector {
 public:
  explicit Connector(int listener) : listener_(listener) {}

  void run(int stop) {
    raw_syscall(SYS_ioctl, listener_, set_listener_flags, stay_on_one_processor);
    for (;;) {
      pollfd watched[] = {{listener_, POLLIN, 0}, {count_ == 0 ? stop : -1, POLLIN, 0}};
      const bool young = count_ != 0 && now_ms() - waiting_[count_ - 1].began_ms < 1000;
      timespec pause{0, young ? 1'000'000 : 20'000'000};
      const long ready = raw_syscall(SYS_ppoll, &watched[0], 2, count_ == 0 ? nullptr : &pause);
      if (ready == -EINVAL) return;  // The command has lowered init's limit on descriptors.
      if ((watched[0].revents & ~POLLIN) != 0 || watched[1].revents != 0) return;
      if (count_ != 0 && now_ms() != retried_ms_) retry();
      if (watched[0].revents != 0) take_call();
    }
  }

 private:
  void answer(__u64 id, long result, __u32 flags = 0) const {
    const seccomp_notif_resp response{id, 0, static_cast<int>(result), flags};
    raw_syscall(SYS_ioctl, listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
  }

  void take_call() {
    seccomp_notif note{};
    if (raw_syscall(SYS_ioctl, listener_, SECCOMP_IOCTL_NOTIF_RECV, &note) != 0) return;
    const auto task = static_cast<int>(note.pid);
    const auto argument = [&](int i) { return static_cast<int>(note.data.args[i]); };
    switch (note.data.nr) {
      case SYS_connect:
      case connect_32:
        attempt({note.id, note.data.args[1], task, argument(0), argument(2), now_ms()});
        break;
      case SYS_listen:
      case listen_32:
        remember_listener(task, argument(0));
        answer(note.id, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
        break;
      case SYS_socket:
      case socket_32:
        give_socket(note.id, argument(1), argument(2));
        break;
      default:
        answer(note.id, -EACCES);
    }
  }

  void give_socket(__u64 id, int type, int protocol) const {
    const RawFile socket = make_unix_socket(type, protocol);
    const seccomp_notif_addfd gift{id, SECCOMP_ADDFD_FLAG_SEND, static_cast<__u32>(socket.get()), 0,
                                   static_cast<__u32>(type & SOCK_CLOEXEC)};
    const long given =
        socket ? raw_syscall(SYS_ioctl, listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) : socket.get();
    if (given < 0) answer(id, given);
  }

  // With no room to wait, this thread blocks as the task would have.
  void attempt(const Call& call) {
    const long result = connect_for(call, count_ < max_waiting);
    if (result == still_waiting) {
      waiting_[count_++] = call;
    } else {
      answer(call.id, result);
    }
  }

  void retry() {
    const int count = count_;
    count_ = 0;
    for (int i = 0; i < count; ++i) {
      const Call call = waiting_[i];
      if (raw_syscall(SYS_ioctl, listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) == 0)
        attempt(call);
    }
    retried_ms_ = now_ms();
  }

  int listener_;
  int count_ = 0;
  long retried_ms_ = 0;
  Call waiting_[max_waiting];
};

}  // namespace

void answer_socket_calls(int listener, int stop) {
  use_capabilities(only_reach_tasks);
  Connector(listener).run(stop);
  use_capabilities(kept_capabilities);
}

}  // namespace cordon::linux_backend
