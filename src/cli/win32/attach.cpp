#include "cli/attach.h"

#include <windows.h>

#include <algorithm>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "base/result.h"
#include "cli/win32/console.h"
#include "cordon/streams.h"
#include "process/output_tail.h"
#include "process/output_thread.h"

namespace cordon::cli {
namespace {

// The command is on another console, so what is sent to cordon's has to be passed on.
class EventForwarding {
 public:
  explicit EventForwarding(Process& process) {
    attach(&process);
    ::SetConsoleCtrlHandler(pass_on, TRUE);
  }
  EventForwarding(const EventForwarding&) = delete;
  EventForwarding& operator=(const EventForwarding&) = delete;
  // The handler stays, so that a second Ctrl-C does not cut the cleaning up short.
  ~EventForwarding() { attach(nullptr); }

 private:
  static void attach(Process* process) {
    const std::unique_lock lock(mutex);
    attached = process;
  }

  // Windows runs this on a thread of its own.
  static BOOL WINAPI pass_on(DWORD event) {
    if (const std::shared_lock lock(mutex); attached != nullptr) {
      const RawHandle keyboard = attached->terminal_input();
      if (event != CTRL_C_EVENT || keyboard == no_handle || !write_all(keyboard, "\x03")) {
        attached->cancel();
      }
    }
    // After any other event, returning ends this process before the main thread has finished.
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) ::Sleep(INFINITE);
    return TRUE;
  }

  static inline std::shared_mutex mutex;
  static inline Process* attached = nullptr;
};

void relay_console_keys(Console& console, RawHandle stop, Process& process, TerminalSize size) {
  for (std::optional<std::string> keys = ""; keys; keys = console.read_keys(stop)) {
    if (const TerminalSize now = console.size();
        now.rows != size.rows || now.columns != size.columns) {
      size = now;
      static_cast<void>(process.resize(size));
    }
    if (!write_all(process.terminal_input(), *keys)) return;
  }
}

void relay_stdin(const Handle& keyboard) {
  std::array<char, 4096> buffer{};
  char last = '\n';
  while (const size_t size = read_some(standard_handle(0), buffer).value_or(0)) {
    std::string keys;
    for (const char c : std::span(buffer).first(size)) {
      // The Enter key is a carriage return, and nothing else ends a console's line.
      if (c != '\n' || last != '\r') keys += c == '\n' ? '\r' : c;
      last = c;
    }
    if (!write_all(keyboard.get(), keys)) return;
  }
  // Ctrl-Z on a line of its own ends the input.
  static_cast<void>(
      write_all(keyboard.get(), last == '\r' || last == '\n' ? "\x1a\r" : "\r\x1a\r"));
}

void relay_screen(OutputReader& reader, Console* console, Process& process, OutputTail& shown) {
  std::array<char, 1 << 14> buffer{};
  while (const size_t size = reader.read(buffer).value_or(0)) {
    const std::string_view bytes(buffer.data(), size);
    shown.add(bytes);
    if (!(console ? console->show(bytes) : write_all(standard_handle(1), bytes))) process.cancel();
  }
}

// Without a console, stdin and stdout stand for keyboard and screen.
Result<Outcome> relay_until_end(Process& process, Console* console, TerminalSize size) {
  OutputTail shown;
  OutputThread screen;
  CORDON_TRY(screen.start(process.terminal_output(), [&](OutputReader& reader) {
    relay_screen(reader, console, process, shown);
  }));
  const Handle stop(::CreateEventW(nullptr, TRUE, FALSE, nullptr));
  if (!stop) return last_error("create an event");
  std::jthread keys;
  if (console != nullptr) {
    keys = std::jthread([&] { relay_console_keys(*console, stop.get(), process, size); });
  } else {
    // Not every read of stdin can be interrupted, so the thread is left to end with cordon.
    HANDLE keyboard = nullptr;
    if (!::DuplicateHandle(::GetCurrentProcess(), process.terminal_input(), ::GetCurrentProcess(),
                           &keyboard, 0, FALSE, DUPLICATE_SAME_ACCESS)) {
      return last_error("share the command's keyboard");
    }
    std::thread(relay_stdin, Handle(keyboard)).detach();
  }
  Result<Outcome> outcome = process.wait({});
  ::SetEvent(stop.get());
  screen.finish();
  if (outcome) outcome->hint = process.hint(*outcome, shown.text());
  return outcome;
}

}  // namespace

Result<Outcome> run_attached(const Sandbox& sandbox, Command command, bool force_terminal) {
  std::array<bool, 3> on_console{};
  for (int i = 0; i < 3; ++i) {
    command.streams[i] = standard_handle(i);
    on_console[i] = is_terminal(command.streams[i]);
  }
  const bool has_console = std::ranges::count(on_console, true) > 0;
  if (has_console) {
    // A trial, so that an unfit console refuses the run before the command has started.
    CORDON_ASSIGN(const auto console, Console::take(false));
    command.terminal = {.size = console->size(), .streams = on_console, .inherit_cursor = true};
  } else if (force_terminal) {
    command.terminal.emplace();
  }

  CORDON_ASSIGN(const auto process, sandbox.spawn(command));
  const EventForwarding forwarding(*process);
  if (!command.terminal) return process->wait({});
  std::unique_ptr<Console> console;
  if (has_console) {
    CORDON_ASSIGN(console, Console::take(on_console[0] && on_console[1]));
  }
  return relay_until_end(*process, console.get(), command.terminal->size);
}

}  // namespace cordon::cli
