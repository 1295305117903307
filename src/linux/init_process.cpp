#include "linux/init_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "linux/cores.h"
#include "linux/doors.h"
#include "linux/failure.h"
#include "linux/init/channel.h"
#include "linux/init/raw_syscall.h"

namespace cordon::linux_backend {
namespace {

rlimit open_file_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

rlimit original_open_file_limit() {
  static const rlim_t original = open_file_limit().rlim_cur;
  const rlim_t most = open_file_limit().rlim_max;
  return {std::min(original, most), most};
}

// Returns its process ID, and sets `pidfd`.
int clone_init(InitMemory& memory, Handle& pidfd) {
  constexpr int namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC;
  int raw = -1;
  const int pid = ::clone(init_main, memory.stack.end(), CLONE_VM | CLONE_PIDFD | namespaces,
                          &memory.setup, &raw);
  if (pid < 0) memory.setup.fail(uses_namespaces);
  if (pid >= 0) pidfd = Handle(raw);
  return pid;
}

// Init has no exit signal, hence __WALL. This leaves errno alone.
void reap(idtype_t kind, int which) {
  siginfo_t status{};
  while (raw_syscall(SYS_waitid, kind, which, &status, WEXITED | __WALL) == -EINTR) {
  }
}

}  // namespace

SignalsBlocked::SignalsBlocked() {
  sigset_t all{};
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &previous_);
}

SignalsBlocked::~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

Result<std::unique_ptr<InitProcess>> InitProcess::begin(
    const Kernel& kernel, const std::optional<TerminalRequest>& terminal, Parent parent) {
  auto init = std::make_unique<InitProcess>();
  CORDON_ASSIGN(auto ends, make_channel());
  init->control_ = std::move(ends.first);
  init->user_ = ::geteuid();
  Setup& setup = init->memory_->setup;
  setup.kernel = kernel;
  setup.terminal = terminal;
  setup.user_map = fmt::format("{0} {0} 1", init->user_);
  setup.group_map = fmt::format("{0} {0} 1", ::getegid());
  setup.open_files = original_open_file_limit();
  setup.job.control = ends.second.get();
  setup.command_stack = init->memory_->command_stack.end();
  setup.job.connector_stack = setup.command_stack;  // Free by then.
  setup.inherited = {setup.job.control};
  if (terminal && terminal->modes_from >= 0) setup.inherited.push_back(terminal->modes_from);
  std::ranges::sort(setup.inherited);

  const SignalsBlocked blocked;
  if (parent == Parent::this_thread) {
    init->pid_ = clone_init(*init->memory_, init->pidfd_);
    if (init->pid_ < 0) return explain_failure(setup);
    move_to_core(init->pid_, Core::other);  // It starts nothing before `choose_network`.
    return init;
  }
  init->mount_changes_ = Handle(::open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC));
  std::promise<Handle> cloned;
  std::future<Handle> promised = cloned.get_future();
  std::thread([memory = init->memory_, inits_end = std::move(ends.second),
               cloned = std::move(cloned)]() mutable {
    Handle pidfd;
    const int pid = clone_init(*memory, pidfd);
    inits_end.close();
    cloned.set_value(std::move(pidfd));
    if (pid >= 0) reap(P_PID, pid);
  }).detach();
  // Only now, since starting a thread may throw.
  init->has_own_thread_ = true;
  init->cloned_ = std::move(promised);
  return init;
}

InitProcess::~InitProcess() {
  if (has_own_thread_) {
    if (cloned_.valid()) cloned_.wait();  // Its terminal's descriptor is borrowed until then.
    ::shutdown(control(), SHUT_RDWR);
  } else {
    end();
  }
}

void InitProcess::choose_network(bool private_network) const {
  memory_->setup.private_network = private_network;
  send(control(), {Message::network_chosen});  // If init has failed, the late phase says why.
}

Result<> InitProcess::wait_until_cloned() {
  if (cloned_.valid()) pidfd_ = cloned_.get();
  if (!pidfd_ && memory_->setup.failed_action != nullptr) return explain_failure(memory_->setup);
  return {};
}

void InitProcess::lend_core() const {
  const Setup& setup = memory_->setup;
  if (pid_ > 0 && setup.command_exists && setup.stage == Setup::preparing)
    move_to_core(pid_, Core::callers);
}

bool InitProcess::is_current() const {
  std::array<pollfd, 2> changes{{{control(), POLLIN, 0}, {mount_changes_.get(), POLLPRI, 0}}};
  return mount_changes_ && user_ == ::geteuid() && ::poll(changes.data(), changes.size(), 0) == 0;
}

void InitProcess::end() {
  if (!pidfd_) return;
  ::shutdown(control(), SHUT_RDWR);
  if (!has_own_thread_) reap(P_PIDFD, pidfd_.get());
  for (pollfd ended{pidfd_.get(), POLLIN, 0};
       has_own_thread_ && ::poll(&ended, 1, -1) < 0 && errno == EINTR;) {
  }
  pidfd_.close();
}

bool InitProcess::ends_within(int milliseconds) const {
  pollfd ended{pidfd_.get(), POLLIN, 0};
  return ::poll(&ended, 1, milliseconds) > 0;
}

void InitProcess::let_linger() try {
  if (has_own_thread_) return;
  const SignalsBlocked blocked;
  std::thread([memory = memory_, pidfd = std::move(pidfd_)] {
    reap(P_PIDFD, pidfd.get());
  }).detach();
} catch (const std::system_error&) {
  // The descendants may have used up the processes. Init then goes unreaped, and keeps its memory.
  memory_->owner_for_ever = memory_;
}

void make_room_for(size_t descriptors) {
  const rlimit original = original_open_file_limit();
  const rlimit most{original.rlim_max, original.rlim_max};
  if (descriptors >= original.rlim_cur / 4) ::setrlimit(RLIMIT_NOFILE, &most);
}

}  // namespace cordon::linux_backend
