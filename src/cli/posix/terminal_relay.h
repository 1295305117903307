#pragma once

#include <termios.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>

#include "base/result.h"
#include "cordon/process.h"
#include "cordon/streams.h"
#include "process/output_tail.h"
#include "process/output_thread.h"

namespace cordon::cli {

// Carries keys to a command's terminal and its screen back. The command never gets the caller's
// terminal itself, where a descendant could go on reading keys after the run.
class TerminalRelay {
 public:
  // `keyboard` and `screen` need not be terminals.
  // `shown` is whole once this object is gone.
  TerminalRelay(Process& process, int keyboard, int screen, std::atomic<bool>& interrupt_typed,
                OutputTail& shown)
      : process_(process),
        keyboard_(keyboard),
        screen_(screen),
        interrupt_typed_(interrupt_typed),
        shown_(shown) {}
  TerminalRelay(const TerminalRelay&) = delete;
  // Shows what the command left on its screen, and restores the caller's terminal.
  ~TerminalRelay();

  Result<> start(bool with_keys);
  // From now on keys go to the command, whenever cordon is the foreground job.
  void pass_keys();
  // Runs `pause` with the caller's terminal as it was.
  void while_restored(void (*pause)());

 private:
  void relay_screen(OutputReader& reader);
  void relay_keys();
  bool wait_for(int fd, short event, int timeout_ms) const;
  bool send_keys(std::string_view keys) const;
  bool make_raw();
  void restore();

  Process& process_;
  int keyboard_;
  int screen_;
  std::atomic<bool>& interrupt_typed_;
  OutputTail& shown_;
  Pipe stop_;
  std::mutex modes_mutex_;
  std::optional<termios> saved_modes_;  // Present while the keyboard is raw.
  OutputThread screen_thread_;
  std::thread key_thread_;
};

// False only if `terminal` is this process's controlling terminal, and another job has it.
bool in_foreground(int terminal);

}  // namespace cordon::cli
