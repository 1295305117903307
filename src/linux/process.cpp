#include "linux/process.h"

#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>

#include "linux/failure.h"

namespace cordon::linux_backend {

LinuxProcess::~LinuxProcess() {
  if (holdings_) LinuxProcess::cancel();
  static_cast<void>(LinuxProcess::wait({}));
}

void LinuxProcess::list_descriptors(const Holdings& holdings) {
  InitMemory& memory = init_->memory();
  Setup& setup = memory.setup;
  const auto pass = [&](int fd, Setup::Arrival arrival) {
    if (fd < 0) return;
    setup.passed.push_back(fd);
    setup.arrivals.push_back(arrival);
  };
  for (Stream& stream : setup.streams) pass(stream.fd, {.number = &stream.fd});
  for (const Handle& entrance : holdings.cgroups.entrances())
    setup.cgroup_entrances.push_back(entrance.get());
  for (int& entrance : setup.cgroup_entrances) pass(entrance, {.number = &entrance});
  pass(setup.job.socket_requests, {.number = &setup.job.socket_requests});
  pass(holdings.journal.descriptor(), {});

  auto& arguments = memory.linger_arguments = {"cordon-init"};
  memory.records.reserve(holdings.folders.folders().size());
  for (const auto& [lock, record] : holdings.folders.folders()) {
    char* const own_copy = record.empty() ? nullptr : memory.records.emplace_back(record).data();
    pass(lock.get(), {.record = own_copy});
    if (own_copy) arguments.push_back(own_copy);
  }
  arguments.push_back(nullptr);
  setup.job.linger_arguments = arguments.data();
  setup.kept.reserve(setup.passed.size() + setup.listeners.size() +
                     setup.plan->unix_sockets.size() + 16);
}

Result<std::vector<Handle>> LinuxProcess::start(std::unique_ptr<Holdings> holdings) {
  Setup& setup = init_->memory().setup;
  setup.sources.assign(setup.plan->mounts.size(), -1);
  list_descriptors(*holdings);

  const SignalsBlocked blocked;
  init_->lend_core();
  long sent = 1;
  for (size_t done = 0, total = setup.passed.size(); sent > 0 && done < total;
       done += Attached::capacity) {
    const auto count = static_cast<int>(std::min<size_t>(total - done, Attached::capacity));
    sent = try_send(init_->control(), {Message::descriptors}, &setup.passed[done], count);
  }
  if (std::vector<Handle> received; sent > 0 && receive(&received)) {
    holdings_ = std::move(holdings);
    if (setup.terminal && received.empty()) return os_error(EMFILE, "open", "a terminal");
    if (!setup.terminal) return received;
    terminal_ = std::move(received.front());
    received.erase(received.begin());
    return received;
  }
  init_->end();
  // The limit on open files also bounds the descriptors that all of a user's processes are sending.
  if (sent == -ETOOMANYREFS) setup.fail_with(EMFILE, "hold", "the protected folders");
  return explain_failure(setup);
}

Failure LinuxProcess::give_up(Failure failure) {
  init_->end();
  const bool refused = setup().failed_action == uses_namespaces || setup().failed_code == EPERM;
  return refused ? explain_failure(setup()) : std::move(failure);
}

Result<Outcome> LinuxProcess::wait(const JobObserver& observe) {
  while (holdings_) {
    const std::optional<Message> message = receive();
    if (!message) {
      init_->end();  // It was killed from outside, and the kernel ends the tree with it.
      finish({Message::signalled, SIGKILL});
    } else if (message->kind != Message::stopped && message->kind != Message::needs_keyboard) {
      finish(*message);
    } else if (observe) {
      observe(message->kind == Message::stopped ? JobEvent::stopped : JobEvent::needs_keyboard);
    }
  }
  return outcome_;
}

// Init may have ended already, which leaves a message nothing to do.
void LinuxProcess::cancel() { send(init_->control(), {Message::cancel}); }

Result<> LinuxProcess::signal(int number) {
  if (number <= 0 || number >= NSIG) return fail("{} is not a signal", number);
  send(init_->control(), {Message::signal, number});
  return {};
}

Result<> LinuxProcess::resize(TerminalSize size) {
  if (!terminal_) return fail("the command has no terminal to resize");
  const winsize window{size.rows, size.columns, 0, 0};
  if (::ioctl(terminal_.get(), TIOCSWINSZ, &window) != 0) return last_error("resize the terminal");
  return {};
}

// Empty once init has closed its end.
std::optional<Message> LinuxProcess::receive(std::vector<Handle>* handles) {
  Message message{};
  Attached attached;
  if (!linux_backend::receive(init_->control(), message, attached, MSG_CMSG_CLOEXEC))
    return std::nullopt;
  for (int i = 0; handles && i < attached.count; ++i) handles->emplace_back(attached.fds[i]);
  return message;
}

void LinuxProcess::finish(const Message& last) {
  outcome_.code = last.value;
  outcome_.ending = last.kind == Message::exited      ? Ending::exited
                    : last.kind == Message::signalled ? Ending::signalled
                    : last.kind == Message::timed_out ? Ending::timed_out
                                                      : Ending::cancelled;
  if (last.value != 0) outcome_.problem = holdings_->cgroups.limit_reached();
  if (!outcome_.problem.empty()) {
    outcome_.code += outcome_.ending == Ending::signalled ? 128 : 0;
    outcome_.ending = Ending::over_limit;
  }
  if (last.lingers) {
    constexpr int patience_ms = 200;  // git leaves a short-lived process after each commit.
    if (reports_descendants_ && !init_->ends_within(patience_ms)) {
      outcome_.problem += fmt::format(
          "{}processes of the command live on, and cordon will not undo what they leave for git",
          outcome_.problem.empty() ? "" : "; ");
    }
    holdings_->folders.abandon();
    init_->let_linger();
  } else {
    holdings_->journal.unlock();
  }
  holdings_.reset();
}

}  // namespace cordon::linux_backend
