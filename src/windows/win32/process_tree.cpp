#include "windows/win32/process_tree.h"

#include <windows.h>

#include <algorithm>
#include <mutex>

#include "base/win32/file_handle.h"
#include "base/win32/wine.h"
#include "windows/win32/create_process.h"
#include "windows/win32/unseen_screen.h"

namespace cordon::windows {
namespace {

// A console that stays open gives no sign that it has drawn everything; it draws at 60 Hz.
constexpr DWORD screen_settle_ms = 200;

bool on_terminal(const Command& command, size_t stream) {
  return command.terminal && command.terminal->streams.at(stream);
}

// Windows fills an empty standard handle from the process's console. Wine leaves it empty, but has
// devices that lead to the console of whichever process uses them.
Result<Handle> terminal_stream(size_t stream) {
  if (!is_wine()) return Handle();
  return open_device(stream == 0 ? R"(\\?\GLOBALROOT\Device\ConDrv\Input)"
                                 : R"(\\?\GLOBALROOT\Device\ConDrv\Output)");
}

void wait_for_either(HANDLE first, HANDLE second, DWORD milliseconds) {
  const HANDLE both[] = {first, second};
  ::WaitForMultipleObjects(2, both, FALSE, milliseconds);
}

bool has_ended(HANDLE process) { return ::WaitForSingleObject(process, 0) == WAIT_OBJECT_0; }

class ProcessTree final : public Process {
 public:
  explicit ProcessTree(Confinement confinement) : confinement_(std::move(confinement)) {}

  ~ProcessTree() override {
    if (root_ && !outcome_) {
      cancel();
      static_cast<void>(wait({}));
    }
    if (timer_ != nullptr) {
      ::SetThreadpoolTimer(timer_, nullptr, 0, 0);
      ::WaitForThreadpoolTimerCallbacks(timer_, TRUE);
      ::CloseThreadpoolTimer(timer_);
    }
    unseen_screen_.reset();
    // Should it fail, the console closes, and tells its processes so.
    // Their children will need the desktop, which a console program does not hold.
    if (console_ && has_descendants_) {
      static_cast<void>(console_->leave_to_descendants(confinement_.desktop.handle.get()));
    }
  }

  Result<> start(const Invocation& invocation, const Command& command) {
    if (!confinement_.token && !confinement_.security_environment)
      return fail("the command has no token");
    CORDON_TRY(check_streams(command));
    interrupted_ = Handle(::CreateEventW(nullptr, TRUE, FALSE, nullptr));
    if (!interrupted_) return last_error("create an event");
    if (confinement_.timeout) {
      timer_ = ::CreateThreadpoolTimer(on_timeout, this, nullptr);
      if (timer_ == nullptr) return last_error("create a timer");
    }

    Creation creation{.token = confinement_.token.get(),
                      .security_environment = confinement_.security_environment.get(),
                      .check_container = !command.skip_enforcement_check,
                      .desktop = confinement_.desktop.full_name};
    if (confinement_.lease_job != no_handle) creation.jobs.push_back(confinement_.lease_job);
    creation.jobs.push_back(job().get());
    if (command.terminal) {
      CORDON_ASSIGN(console_, PseudoConsole::create(*command.terminal));
    } else if (confinement_.unseen_console.valid()) {
      CORDON_ASSIGN(console_, confinement_.unseen_console.get());
      CORDON_ASSIGN(unseen_screen_, attach_unseen_screen(*console_));
    }
    if (console_) {
      creation.pseudo_console = console_->get();
    } else {
      // On the caller's console it could read the screen and type for the user. With no console at
      // all, each of its children would open one, and write there.
      creation.flags = CREATE_NO_WINDOW;
    }
    std::array<Handle, 3> devices;
    for (size_t i = 0; i < devices.size(); ++i) {
      if (on_terminal(command, i) || command.streams[i] == no_handle) {
        CORDON_ASSIGN(devices[i],
                      on_terminal(command, i) ? terminal_stream(i) : open_device("NUL"));
        creation.streams[i] = devices[i].get();
      } else {
        creation.streams[i] = command.streams[i];
      }
    }
    CORDON_ASSIGN(root_, create_process(invocation, std::move(creation)));
    if (confinement_.timeout) start_timer(*confinement_.timeout);
    return {};
  }

  Result<Outcome> wait(const JobObserver& /*observe*/) override {
    if (outcome_) return *outcome_;
    wait_for_either(root_.get(), interrupted_.get(), INFINITE);
    CORDON_ASSIGN(Outcome outcome, decide_outcome());
    if (outcome.ending == Ending::exited && !confinement_.security_environment) {
      has_descendants_ = job().has_survivors();
    } else if (!wait_for_empty_job()) {
      add_problem(outcome, "some processes had not ended when the job was closed");
    }
    if (console_) finish_screen(outcome.ending);
    outcome_ = outcome;
    return outcome;
  }

  void cancel() override { interrupt(Ending::cancelled); }

  Result<> signal(int number) override {
    return fail("cannot send signal {}: Windows has no signals", number);
  }

  Result<> resize(TerminalSize size) override {
    if (!has_terminal()) return fail("cannot resize: the command has no terminal");
    const std::lock_guard lock(console_mutex_);
    return console_open_ ? console_->resize(size) : Result<>();
  }

  RawHandle terminal_input() const override {
    return has_terminal() ? console_->keyboard() : no_handle;
  }
  RawHandle terminal_output() const override {
    return has_terminal() ? console_->screen() : no_handle;
  }

 private:
  const Job& job() const { return confinement_.job; }
  bool has_terminal() const { return console_ && !unseen_screen_; }

  static void add_problem(Outcome& outcome, std::string_view problem) {
    if (!outcome.problem.empty()) outcome.problem += "; ";
    outcome.problem += problem;
  }

  // A timer, so that the timeout holds while the caller is not yet waiting.
  void start_timer(std::chrono::milliseconds timeout) {
    constexpr std::int64_t ticks_per_ms = 10'000;
    // Negative means from now, whatever happens to the clock.
    const std::int64_t due =
        -ticks_per_ms * std::clamp<std::int64_t>(timeout.count(), 0, INT64_MAX / ticks_per_ms / 2);
    FILETIME time{static_cast<DWORD>(due), static_cast<DWORD>(due >> 32)};
    ::SetThreadpoolTimer(timer_, &time, 0, 0);
  }

  static void CALLBACK on_timeout(PTP_CALLBACK_INSTANCE /*instance*/, void* self,
                                  PTP_TIMER /*timer*/) {
    static_cast<ProcessTree*>(self)->interrupt(Ending::timed_out);
  }

  void interrupt(Ending why) {
    const std::lock_guard lock(mutex_);
    const bool in_time = why == Ending::timed_out && has_ended(root_.get());
    if (!decided_ && !in_time) decided_ = kill({.ending = why});
    if (!in_time) ::SetEvent(interrupted_.get());
  }

  // With `mutex_` held. Returns `outcome` with whatever went wrong.
  Outcome kill(Outcome outcome) {
    if (const auto killed = job().terminate(); !killed) {
      add_problem(outcome, killed.error().message);
      add_problem(outcome, ::TerminateProcess(root_.get(), 1)
                               ? "the first process was terminated instead"
                               : last_error("terminate the first process").error().message);
      job_terminated_ = false;
    }
    return outcome;
  }

  // Settles once, against `interrupt`, whether the tree lives on.
  Result<Outcome> decide_outcome() {
    const std::lock_guard lock(mutex_);
    if (decided_) return *decided_;
    DWORD code = 0;
    if (!has_ended(root_.get()) || !::GetExitCodeProcess(root_.get(), &code)) {
      return last_error("learn how the command ended");
    }
    Outcome outcome{.code = static_cast<int>(code)};
    // Windows fails the request that would pass a limit, and a command may cope with that.
    if (code != 0) outcome.problem = job().limit_reached();
    if (!outcome.problem.empty()) {
      outcome.ending = Ending::over_limit;
      outcome = kill(std::move(outcome));
    } else if (confinement_.security_environment) {
      outcome = kill(std::move(outcome));
    } else if (const auto spared = job().spare(); !spared) {
      add_problem(outcome, "descendants end with the command: " + spared.error().message);
    }
    decided_ = outcome;
    return outcome;
  }

  bool wait_for_empty_job() const {
    ::WaitForSingleObject(root_.get(), kill_patience_ms);
    return job().wait_until_empty(job_terminated_ ? kill_patience_ms : 0);
  }

  // Returns when the last of the command's output is in the screen's pipe.
  void finish_screen(Ending ending) {
    {
      const std::lock_guard lock(console_mutex_);
      console_open_ = false;
    }
    console_->release();
    if (!has_descendants_) console_->hang_up();
    if (unseen_screen_) return;
    const bool complete = ending == Ending::exited && !has_descendants_;
    if (complete) {
      wait_for_either(console_->host(), interrupted_.get(), INFINITE);
    } else {
      ::WaitForSingleObject(console_->host(), screen_settle_ms);
    }
  }

  Confinement confinement_;
  std::unique_ptr<PseudoConsole> console_;
  std::unique_ptr<OutputThread> unseen_screen_;
  Handle root_;
  Handle interrupted_;
  PTP_TIMER timer_ = nullptr;

  std::mutex mutex_;
  std::optional<Outcome> decided_;
  bool job_terminated_ = true;

  // Its own, since a resize can block on a stalled console, and a cancel must not.
  std::mutex console_mutex_;
  bool console_open_ = true;

  // The waiting thread's.
  std::optional<Outcome> outcome_;
  bool has_descendants_ = false;
};

}  // namespace

PendingConsole start_unseen_console() {
  return std::async(std::launch::async, [] { return PseudoConsole::create({}); });
}

Result<> check_streams(const Command& command) {
  for (size_t i = 0; i < command.streams.size(); ++i) {
    // A console handle leads to the console of whichever process uses it.
    if (!on_terminal(command, i) && is_terminal(command.streams[i])) {
      return fail("the caller's console cannot be a stream of the command; give it a terminal");
    }
  }
  return {};
}

Result<std::unique_ptr<Process>> start_process_tree(const Invocation& invocation,
                                                    const Command& command,
                                                    Confinement confinement) {
  auto tree = std::make_unique<ProcessTree>(std::move(confinement));
  CORDON_TRY(tree->start(invocation, command));
  return tree;
}

}  // namespace cordon::windows
