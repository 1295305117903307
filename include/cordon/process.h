#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cordon/result.h"
#include "cordon/streams.h"

namespace cordon {

struct TerminalSize {
  std::uint16_t rows = 24;
  std::uint16_t columns = 80;
};

// A pty or ConPTY that belongs to the command.
struct TerminalRequest {
  TerminalSize size;
  std::array<bool, 3> streams{true, true, true};  // Which of stdin, stdout and stderr it serves.
  // Linux: a terminal whose modes it starts with.
  RawHandle modes_from = no_handle;
  // Linux: start the command as a background job, and report when it first needs the keyboard.
  bool on_demand = false;
  // Windows: draw from the caller's cursor, not on a cleared screen. The terminal then asks where
  // that is, and waits for the answer on its keyboard.
  bool inherit_cursor = false;
};

struct Command {
  std::vector<std::string> arguments;  // The program first. No shell reads them.
  // Stdin, stdout and stderr, borrowed until the launch returns. `no_handle` is the null device.
  std::array<RawHandle, 3> streams{no_handle, no_handle, no_handle};
  std::optional<TerminalRequest> terminal;
  // Gets what the user should know while the launch is prepared, one line a call. May be empty.
  std::function<void(std::string_view)> notify;
  bool skip_enforcement_check = false;  // For tests under Wine, which confines nothing.
  // Called when nothing is left to refuse, before the first change to the machine, and again if the
  // launch starts over. An error ends the launch. May be empty.
  std::function<Result<>()> before_changes;
};

struct BlockedHost {
  std::string host;  // With its port.
  std::string reason;
  std::string remedy;  // What --allow-domain would need to be given; empty if a rule denies it.
};

// A command that never started is an `Error` from the launch instead.
enum class Ending { exited, signalled, cancelled, timed_out, over_limit };

inline const char* name_of(Ending ending) {
  return std::array{"exited", "signalled", "cancelled", "timed out",
                    "over a limit"}[static_cast<size_t>(ending)];
}

// The likely cause of a failure, where that is the sandbox. docs/processes.md lists the causes.
struct Hint {
  std::string cause;    // A name that stays the same from release to release.
  std::string subject;  // The path, or else a word.
  std::string text;     // One printable line, with the rule and the way out.
};

struct Outcome {
  Ending ending = Ending::exited;
  int code = 0;         // The exit status or the signal's number; over a limit, as a shell has it.
  std::string problem;  // Which limit, or what went wrong in ending the tree.
  std::vector<BlockedHost> blocked;  // The first that the managed proxy turned away.
  // `Sandbox::capture` draws it from the output too; `Process::wait` from the arguments alone.
  std::optional<Hint> hint;
};

// Job control, which only Linux has.
enum class JobEvent { stopped, needs_keyboard };

// A running command and its descendants. Destroying it before `wait` has returned cancels it.
// One thread waits; any thread may call the rest meanwhile, or later to no effect.
class Process {
 public:
  using JobObserver = std::function<void(JobEvent)>;

  virtual ~Process() = default;

  // Returns when the first process has ended. If it exited, its descendants live on,
  // also past this object and this process; otherwise none is left.
  virtual Result<Outcome> wait(const JobObserver& observe = {}) = 0;
  // Kills the whole tree. Once called, the outcome is never `timed_out`, unless it was already.
  virtual void cancel() = 0;
  // Linux: sends a signal to the command's process group. Windows has no such thing and fails.
  virtual Result<> signal(int number) = 0;
  virtual Result<> resize(TerminalSize size) = 0;
  // The terminal's keyboard and screen, owned by this object; `no_handle` without a terminal.
  virtual RawHandle terminal_input() const = 0;
  virtual RawHandle terminal_output() const = 0;
  // Linux: for an event loop. Readable once `wait` has an ending or a job event to report.
  virtual RawHandle events() const { return no_handle; }
  // A better `Outcome::hint`, for a caller that has read the command's output. The last few
  // kilobytes are enough, with stderr's last.
  virtual std::optional<Hint> hint(const Outcome& outcome, std::string_view /*output*/) const {
    return outcome.hint;
  }
};

}  // namespace cordon
