// The first process of the new namespaces, up to the start of the command. It keeps its
// capabilities and stays outside Landlock, which is what keeps the command from reading its memory.
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <span>

#include "linux/init/channel.h"
#include "linux/init/raw_syscall.h"
#include "linux/init/release.h"
#include "linux/init/setup.h"

namespace cordon::linux_backend {
namespace {

void close_all_but(std::span<const int> sorted) {
  unsigned next = 0;
  for (const int fd : sorted) {
    if (static_cast<unsigned>(fd) > next) raw_syscall(SYS_close_range, next, fd - 1);
    next = fd + 1;
  }
  raw_syscall(SYS_close_range, next, ~0U);
}

// Without its own session, `kill(0, ...)` inside would reach the caller's process group.
bool isolate(Setup& setup) {
  close_all_but(setup.inherited);
  const rlimit most{setup.open_files.rlim_max, setup.open_files.rlim_max};
  const std::array<long, 4> default_action{};
  raw_syscall(SYS_rt_sigaction, SIGCHLD, default_action.data(), 0, sizeof(long));
  return setup.check(raw_syscall(SYS_setsid), "start", "a session") &&
         setup.check(raw_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &most), "set",
                     "a resource limit");
}

// Once the command's process shares the table of descriptors, the kernel waits some 20 ms each time
// that it has to grow.
void make_room_for_descriptors(const Setup& setup) {
  const rlim_t room = std::min<rlim_t>(setup.open_files.rlim_max, 4096);
  raw_syscall(SYS_close, raw_syscall(SYS_fcntl, setup.job.control, F_DUPFD, room - 1));
}

bool map_user(Setup& setup) {
  const auto write = [&](const char* path, std::string_view text) {
    const int file = raw_open(AT_FDCWD, path, O_WRONLY);
    const long written = file < 0 ? file : raw_syscall(SYS_write, file, text.data(), text.size());
    raw_syscall(SYS_close, file);
    return setup.check(written, uses_namespaces);
  };
  return write("/proc/self/uid_map", setup.user_map) && write("/proc/self/setgroups", "deny") &&
         write("/proc/self/gid_map", setup.group_map);
}

bool make_devpts(Setup& setup) {
  const auto step = [&](long result) { return setup.check(result, "mount", "devpts"); };
  const long context = raw_syscall(SYS_fsopen, "devpts", FSOPEN_CLOEXEC);
  return step(context) &&
         step(raw_syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, "ptmxmode", "0666")) &&
         step(raw_syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE)) &&
         step(setup.devpts = static_cast<int>(raw_syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC,
                                                          MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC)));
}

// Init leads the session, so the terminal does not hang up on descendants when the command ends.
bool open_terminal(Setup& setup, const TerminalRequest& request) {
  Supervision& job = setup.job;
  const auto step = [&](long result) { return setup.check(result, "open", "a terminal"); };
  const winsize size{request.size.rows, request.size.columns, 0, 0};
  const int unlocked = 0;
  job.awaits_demand = request.on_demand;
  if (raw_syscall(SYS_ioctl, request.modes_from, TCGETS, &job.callers_modes) == 0)
    job.callers_terminal = request.modes_from;
  return step(setup.terminal_master = raw_open(setup.devpts, "ptmx", O_RDWR | O_NOCTTY)) &&
         step(raw_syscall(SYS_ioctl, setup.terminal_master, TIOCSPTLCK, &unlocked)) &&
         step(job.terminal = static_cast<int>(raw_syscall(
                  SYS_ioctl, setup.terminal_master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC))) &&
         step(raw_syscall(SYS_ioctl, job.terminal, TIOCSCTTY)) &&
         step(raw_syscall(SYS_ioctl, job.terminal, TIOCSWINSZ, &size)) &&
         (job.callers_terminal < 0 ||
          step(raw_syscall(SYS_ioctl, job.terminal, TCSETS, &job.callers_modes)));
}

// It gets its controlling terminal from init, so that comes first. The rest comes after, since the
// new process has the longest way to go.
bool prepare(Setup& setup, int& command_pidfd) {
  if (!isolate(setup) || !map_user(setup) ||
      (setup.terminal && !(make_devpts(setup) && open_terminal(setup, *setup.terminal))))
    return false;
  make_room_for_descriptors(setup);
  Attached none;
  if (Message network_chosen; !receive(setup.job.control, network_chosen, none)) return false;
  setup.job.command = ::clone(command_main, setup.command_stack,
                              CLONE_VM | CLONE_FILES | CLONE_PIDFD | CLONE_CHILD_CLEARTID | SIGCHLD,
                              &setup, &command_pidfd, nullptr, &setup.stage);
  if (setup.job.command < 0) return setup.fail("start", "the command");
  setup.command_exists = true;
  const std::uint64_t child_ended = 1U << (SIGCHLD - 1);
  setup.job.child_events = static_cast<int>(
      raw_syscall(SYS_signalfd4, -1, &child_ended, sizeof child_ended, SFD_CLOEXEC | SFD_NONBLOCK));
  return setup.check(setup.job.child_events, "watch", "the command") &&
         (setup.terminal || make_devpts(setup)) && mount_own_file_systems(setup) &&
         create_ruleset(setup);
}

// Ends the early phase. The caller closes the socket instead if the policy is refused.
bool receive_descriptors(Setup& setup) {
  size_t count = 0;
  do {
    Attached attached;
    if (Message message; !receive(setup.job.control, message, attached)) return false;
    if (attached.cut_short) return setup.fail_with(EMFILE, "hold", "the protected folders");
    for (int i = 0; i < attached.count; ++i, ++count) {
      const auto [number, record] = setup.arrivals[count];
      if (number != nullptr) *number = attached.fds[i];
      if (number == nullptr) setup.kept.push_back(attached.fds[i]);
      if (record != nullptr) set_descriptor(record, attached.fds[i]);
    }
  } while (count < setup.passed.size());
  return true;
}

bool open_streams(Setup& setup) {
  for (size_t i = 0; i < setup.streams.size(); ++i) {
    const Stream& stream = setup.streams[i];
    int& fd = setup.stream_fds[i];
    if (stream.kind == Stream::Kind::terminal) {
      fd = setup.job.terminal;
    } else if (stream.kind == Stream::Kind::device) {
      fd = ::open(stream.path.c_str(), stream.open_mode | O_CLOEXEC);
      if (fd < 0) return setup.fail("open", stream.path.c_str());
    } else if (stream.kind != Stream::Kind::input_file) {
      fd = stream.fd;
    }
    if (stream.kind == Stream::Kind::output_file && !allow_writes(setup, fd, false)) return false;
  }
  return true;
}

bool listen(Setup& setup, Listener& listener) {
  const sockaddr_in version_4{AF_INET, htons(listener.port), {htonl(INADDR_LOOPBACK)}};
  const sockaddr_in6 version_6{AF_INET6, htons(listener.port), 0, in6addr_loopback};
  const auto* address = listener.version_6 ? reinterpret_cast<const sockaddr*>(&version_6)
                                           : reinterpret_cast<const sockaddr*>(&version_4);
  Handle socket(::socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (socket &&
      ::bind(socket.get(), address, listener.version_6 ? sizeof version_6 : sizeof version_4) ==
          0 &&
      ::listen(socket.get(), SOMAXCONN) == 0) {
    listener.fd = socket.release();
    return true;
  }
  return (listener.version_6 && (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL)) ||
         setup.fail("listen on", "the sandbox's loopback");
}

// Init joins the command's network, to make sockets in it.
bool release_command(Setup& setup, int command_pidfd) {
  wait_while(setup, Setup::preparing);
  if (setup.private_network && ::setns(command_pidfd, CLONE_NEWNET) != 0)
    return setup.fail(uses_namespaces);
  if (setup.failed_action != nullptr || !allow_sockets(setup)) return false;
  for (Listener& listener : setup.listeners) listen(setup, listener);
  if (setup.failed_action != nullptr) return false;
  advance(setup, Setup::released);
  wait_while(setup, Setup::released);
  return setup.failed_action == nullptr;
}

// Init must not keep the command's pipes open.
void close_the_rest(Setup& setup, Attached& for_caller) {
  Supervision& job = setup.job;
  if (setup.terminal_master >= 0) for_caller.fds[for_caller.count++] = setup.terminal_master;
  for (const Listener& listener : setup.listeners) {
    if (listener.fd >= 0) for_caller.fds[for_caller.count++] = listener.fd;
  }
  if (setup.streams[0].kind == Stream::Kind::input_file) {
    job.given_input = setup.streams[0].fd;
    job.reopened_input = setup.stream_fds[0];
  }
  std::vector<int>& kept = setup.kept;
  kept.insert(kept.end(),
              {job.control, job.child_events, job.socket_requests, job.socket_calls, job.terminal,
               job.callers_terminal, job.given_input, job.reopened_input, job.workspace});
  kept.insert(kept.end(), &for_caller.fds[0], &for_caller.fds[for_caller.count]);
  std::erase(kept, -1);
  std::ranges::sort(kept);
  close_all_but(kept);
}

}  // namespace

void advance(Setup& setup, Setup::Stage stage) {
  auto before = static_cast<Setup::Stage>(stage - 1);
  setup.stage.compare_exchange_strong(before, stage);
  raw_syscall(SYS_futex, &setup.stage, FUTEX_WAKE, 1);
}

void wait_while(Setup& setup, Setup::Stage stage) {
  while (setup.stage == stage) raw_syscall(SYS_futex, &setup.stage, FUTEX_WAIT, stage);
}

int init_main(void* argument) {
  Setup& setup = *static_cast<Setup*>(argument);
  int command_pidfd = -1;
  if (!prepare(setup, command_pidfd) || !receive_descriptors(setup) || !build_file_tree(setup) ||
      !open_streams(setup) || !release_command(setup, command_pidfd)) {
    return 1;
  }
  Attached for_caller;
  close_the_rest(setup, for_caller);
  supervise(setup.job, for_caller);
}

}  // namespace cordon::linux_backend
