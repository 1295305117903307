#include "cli/attach.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "cli/output.h"
#include "cli/posix/terminal_relay.h"

namespace cordon::cli {
namespace {

// For the signal handler.
std::atomic<Process*> attached_process;
std::atomic<int> sized_terminal = -1;
std::atomic<bool> stop_requested;
std::atomic<bool> interrupt_typed;
std::atomic<int> early_signal;  // It came while the command was starting.

TerminalSize size_of(int terminal) {
  winsize size{};
  if (::ioctl(terminal, TIOCGWINSZ, &size) != 0 || size.ws_row == 0) return {};
  return {size.ws_row, size.ws_col};
}

void pass_on(int number, siginfo_t* cause = nullptr, void* /*context*/ = nullptr) {
  const int saved = errno;
  Process* const process = attached_process;
  if (number == SIGTSTP) stop_requested = true;
  if (number == SIGINT && cause->si_code == SI_KERNEL) interrupt_typed = true;
  if (!process && number != SIGWINCH) early_signal = number;
  if (process && number != SIGWINCH) static_cast<void>(process->signal(number));
  if (process && number == SIGWINCH && sized_terminal >= 0)
    static_cast<void>(process->resize(size_of(sized_terminal)));
  errno = saved;
}

// The command is in a session of its own, so what is sent to cordon has to be passed on.
Result<> catch_signals() {
  struct sigaction forward{};
  forward.sa_sigaction = pass_on;
  forward.sa_flags = SA_RESTART | SA_SIGINFO;
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGWINCH}) {
    struct sigaction before{};
    ::sigaction(number, &forward, &before);
    if (before.sa_handler == SIG_IGN) ::sigaction(number, &before, nullptr);
  }
  return {};
}

class SignalForwarding {
 public:
  explicit SignalForwarding(Process& process) {
    attached_process = &process;
    if (const int number = early_signal.exchange(0)) static_cast<void>(process.signal(number));
  }
  SignalForwarding(const SignalForwarding&) = delete;
  ~SignalForwarding() { attached_process = nullptr; }
};

// Returns when cordon is continued, or at once if no shell is there to do that.
void stop_self() {
  struct sigaction before{};
  const struct sigaction by_default{};
  ::sigaction(SIGTSTP, &by_default, &before);
  ::raise(SIGTSTP);
  ::sigaction(SIGTSTP, &before, nullptr);
}

bool is_pipe(int fd) {
  struct stat status{};
  return ::fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

// Destroying a process waits for the kernel to tear its namespaces down, a sixth of a launch. The
// machine's own init will reap it instead, but a container's first process may never do so.
void skip_teardown_where_safe(std::unique_ptr<Process>& process) {
  constexpr ino_t first_pid_namespace = 0xEFFFFFFC;
  struct stat own{};
  if (::stat("/proc/self/ns/pid", &own) == 0 && own.st_ino == first_pid_namespace) {
    static std::atomic<Process*> kept;  // Where a search for leaks finds it.
    kept = process.release();
  }
}

Result<Outcome> wait_plain(Process& process) {
  return process.wait([&](JobEvent) {
    if (!stop_requested.exchange(false)) return;
    stop_self();
    static_cast<void>(process.signal(SIGCONT));
  });
}

// Which of the caller's streams are the keyboard and the screen of the command's terminal.
struct Console {
  int keyboard = 0;
  int screen = 1;
};

Console request_terminal(const std::array<bool, 3>& is_terminal, TerminalRequest& terminal) {
  const auto first = std::ranges::find(is_terminal, true);
  if (first == is_terminal.end()) return {};
  const int keyboard = static_cast<int>(first - is_terminal.begin());
  const int screen = sized_terminal = is_terminal[1] ? 1 : is_terminal[2] ? 2 : 0;
  // In a pipeline or the background, the keys may be meant for another program, such as a pager.
  const bool on_demand = keyboard != 0 || is_pipe(1) || !in_foreground(keyboard);
  terminal = {size_of(screen), is_terminal, keyboard, on_demand};
  return {keyboard, screen};
}

Result<Outcome> wait_on_terminal(Process& process, Console console, bool on_demand,
                                 OutputTail& shown) {
  TerminalRelay relay(process, console.keyboard, console.screen, interrupt_typed, shown);
  CORDON_TRY(relay.start(!on_demand));
  return process.wait([&](JobEvent event) {
    if (event == JobEvent::needs_keyboard) {
      if (!in_foreground(console.keyboard)) ::raise(SIGTTIN);
      relay.pass_keys();
      return;
    }
    if (sized_terminal >= 0 || stop_requested.exchange(false)) relay.while_restored(stop_self);
    pass_on(SIGWINCH);
    static_cast<void>(process.signal(SIGCONT));
  });
}

}  // namespace

Result<Outcome> run_attached(const Sandbox& sandbox, Command command, bool force_terminal) {
  command.streams = {0, 1, 2};
  command.before_changes = catch_signals;  // Until then a signal simply ends cordon.
  const std::array is_terminal{::isatty(0) == 1, ::isatty(1) == 1, ::isatty(2) == 1};
  Console console;
  if (force_terminal || std::ranges::count(is_terminal, true) != 0) {
    console = request_terminal(is_terminal, command.terminal.emplace());
  }
  CORDON_ASSIGN(auto owned, sandbox.spawn(command));
  Process& process = *owned;
  const SignalForwarding forwarding(process);
  skip_teardown_where_safe(owned);
  OutputTail shown;
  auto outcome = command.terminal
                     ? wait_on_terminal(process, console, command.terminal->on_demand, shown)
                     : wait_plain(process);
  if (outcome && command.terminal) outcome->hint = process.hint(*outcome, shown.text());
  // A script that runs cordon stops at Ctrl-C only if the signal reaches it and kills its child.
  if (interrupt_typed && outcome && outcome->ending == Ending::signalled &&
      outcome->code == SIGINT) {
    if (!outcome->problem.empty()) say(outcome->problem);
    std::signal(SIGINT, SIG_DFL);
    ::kill(0, SIGINT);
  }
  return outcome;
}

}  // namespace cordon::cli
