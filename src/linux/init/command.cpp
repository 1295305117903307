// The command's process, from `clone` to `execve`.
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/posix/folder.h"
#include "linux/init/embedded.h"
#include "linux/init/raw_syscall.h"
#include "linux/init/setup.h"
#include "linux/init/task_files.h"

namespace cordon::linux_backend {
namespace {

bool lower_limit(__rlimit_resource resource, std::optional<std::uint64_t> value) {
  rlimit limit{};
  if (!value) return true;
  if (::getrlimit(resource, &limit) != 0) return false;
  limit = {std::min(limit.rlim_cur, *value), std::min(limit.rlim_max, *value)};
  return ::setrlimit(resource, &limit) == 0;
}

// It takes the kernel as long as all the mounts do.
bool make_private_network(Setup& setup) {
  if (!setup.private_network) return true;
  if (!setup.check(raw_syscall(SYS_unshare, CLONE_NEWNET), uses_namespaces)) return false;
  ifreq loopback{.ifr_ifrn = {"lo"}};
  loopback.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  const long socket = raw_syscall(SYS_socket, AF_INET, SOCK_DGRAM | SOCK_CLOEXEC);
  return setup.check(socket < 0 ? socket : raw_syscall(SYS_ioctl, socket, SIOCSIFFLAGS, &loopback),
                     "start", "the loopback interface");
}

bool forgo_new_privileges(Setup& setup) {
  long dropped = 0;
  for (int capability = 0; dropped == 0; ++capability)
    dropped = raw_syscall(SYS_prctl, PR_CAPBSET_DROP, capability);
  return setup.check(dropped == -EINVAL ? raw_syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1) : dropped,
                     "drop", "privileges");
}

long load_filter(const char* begin, const char* end, unsigned long flags = 0) {
  const sock_fprog program{static_cast<unsigned short>((end - begin) / sizeof(sock_filter)),
                           reinterpret_cast<sock_filter*>(const_cast<char*>(begin))};
  // Before Linux 5.16 a filter would also slow the command with a speculation barrier.
  return raw_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW | flags,
                     &program);
}

// Fails where Yama forbids every look into another process, or where a container or WSL has taken
// the one listener that a process can have.
long hand_socket_calls_to_init(const Setup& setup) {
  if (const RawFile trial = copy_descriptor(1, setup.job.control); !trial) return trial.get();
  constexpr auto listens = SECCOMP_FILTER_FLAG_NEW_LISTENER;
  return setup.private_network
             ? load_filter(cordon_connecting_filter_begin, cordon_connecting_filter_end, listens)
             : load_filter(cordon_making_filter_begin, cordon_making_filter_end, listens);
}

bool take_filter(Setup& setup) {
  const auto taken = [&](long result) {
    return setup.check(result, "apply", "the seccomp filter");
  };
  if (setup.kernel.confines_unix_sockets())
    return taken(load_filter(cordon_direct_filter_begin, cordon_direct_filter_end));
  const long listener = hand_socket_calls_to_init(setup);
  if (listener == -EBUSY || listener == -EPERM)
    return taken(load_filter(cordon_pairs_filter_begin, cordon_pairs_filter_end));
  return taken(setup.job.socket_calls = static_cast<int>(listener));
}

// The caller's handlers must not run here. What it ignores stays ignored, as under `nohup`, but for
// SIGPIPE, which servers ignore for reasons of their own.
void reset_signals() {
  using KernelAction = std::array<long, 4>;  // The handler comes first.
  const KernelAction by_default{};
  for (int number = 1; number < NSIG; ++number) {
    KernelAction before{};
    raw_syscall(SYS_rt_sigaction, number, 0, before.data(), sizeof(long));
    if (before[0] != 0 && (before[0] != as_word(SIG_IGN) || number == SIGPIPE))
      raw_syscall(SYS_rt_sigaction, number, by_default.data(), 0, sizeof(long));
  }
}

// The late phase begins here.

bool lead_job(Setup& setup) {
  const bool foreground = setup.terminal && !setup.terminal->on_demand;
  return (::setpgid(0, 0) == 0 &&
          (!foreground || ::tcsetpgrp(setup.job.terminal, ::getpid()) == 0)) ||
         setup.fail("start", "a process group");
}

bool enter_cwd(Setup& setup) {
  const char* path = setup.plan->cwd.c_str();
  const Handle folder = open_without_links(AT_FDCWD, path, O_PATH | O_DIRECTORY);
  return (folder && ::fchdir(folder.get()) == 0) || setup.fail("enter", path);
}

bool join_cgroups(Setup& setup) {
  for (const int entrance : setup.cgroup_entrances) {
    if (::write(entrance, "0", 1) != 1) return setup.fail("join", "a cgroup");
  }
  return true;
}

bool drop_privileges(Setup& setup) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  if (::syscall(SYS_capset, &header, none.data()) != 0) return setup.fail("drop", "privileges");
  return setup.ruleset < 0 || ::syscall(SYS_landlock_restrict_self, setup.ruleset, 0) == 0 ||
         setup.fail("apply", "Landlock");
}

bool take_streams(Setup& setup) {
  if (::close_range(3, ~0U, CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC) != 0)
    return setup.fail("close", "init's descriptors");
  std::array<int, 3> fds = setup.stream_fds;
  for (int& fd : fds) {
    if (fd < 3) fd = ::fcntl(fd, F_DUPFD_CLOEXEC, 3);  // Out of the way of the others.
  }
  for (int target = 0; target < 3; ++target) {
    if (::dup2(fds[target], target) < 0) return setup.fail("pass on", "the standard streams");
  }
  return true;
}

bool take_limits(Setup& setup) {
  const auto& processes = setup.limits->processes;
  const int inits_threads = setup.job.socket_calls < 0 ? 1 : 2;  // The kernel counts them too.
  return (::setrlimit(RLIMIT_NOFILE, &setup.open_files) == 0 &&
          lower_limit(RLIMIT_DATA, setup.limits->data_bytes) &&
          lower_limit(RLIMIT_NPROC,
                      processes ? std::optional(*processes + inits_threads) : std::nullopt)) ||
         setup.fail("set", "a resource limit");
}

// As `execvp` does it.
void execute(Setup& setup) {
  auto* const arguments = const_cast<char**>(setup.arguments.data());
  auto* const variables = const_cast<char**>(setup.variables.data());
  int code = ENOENT;
  for (const char* program : setup.programs) {
    ::execve(program, arguments + 1, variables);
    if (errno == ENOEXEC) {
      setup.arguments[0] = "sh";
      setup.arguments[1] = program;
      ::execve("/bin/sh", arguments, variables);
      code = ENOEXEC;
      break;
    }
    if (errno != ENOENT && errno != ENOTDIR) code = errno;
    if (code != ENOENT && code != EACCES) break;
  }
  setup.fail_with(code, executes, "");
}

}  // namespace

int command_main(void* argument) {
  Setup& setup = *static_cast<Setup*>(argument);
  if (!make_private_network(setup) || !forgo_new_privileges(setup) || !take_filter(setup)) return 1;
  reset_signals();
  advance(setup, Setup::ready);
  wait_while(setup, Setup::ready);
  if (lead_job(setup) && enter_cwd(setup) && join_cgroups(setup) && drop_privileges(setup) &&
      take_streams(setup) && take_limits(setup)) {
    const sigset_t none{};
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    execute(setup);
  }
  return 1;
}

}  // namespace cordon::linux_backend
