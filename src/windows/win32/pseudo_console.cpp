#include "windows/win32/pseudo_console.h"

#include <windows.h>

#include <algorithm>

#include "base/win32/file_handle.h"
#include "base/win32/system_path.h"
#include "base/win32/wine.h"
#include "windows/win32/create_process.h"

namespace cordon::windows {

// What an HPCON points to. Microsoft's winconpty.h declares it a part of the system's ABI. The
// documented calls cannot pass a console on, and before Windows 11 24H2 cannot release one.
struct PseudoConsole::Parts {
  HANDLE signal;     // The host leaves when this pipe closes.
  HANDLE reference;  // Counts as an attached process.
  HANDLE host;
};

namespace {

COORD to_coord(TerminalSize size) {
  const auto cells = [](int count) { return static_cast<SHORT>(std::clamp(count, 1, 0x7fff)); };
  return {cells(size.columns), cells(size.rows)};
}

void close_part(HANDLE& part) { Handle(std::exchange(part, nullptr)).close(); }

}  // namespace

Result<std::unique_ptr<PseudoConsole>> PseudoConsole::create(const TerminalRequest& request) {
  CORDON_ASSIGN(Pipe keyboard, make_pipe());
  CORDON_ASSIGN(Pipe screen, make_pipe());
  std::unique_ptr<PseudoConsole> console(new PseudoConsole);
  console->keyboard_ = std::move(keyboard.write_end);
  console->screen_ = std::move(screen.read_end);
  // Wine's host takes the flag for an unknown option, and exits.
  const DWORD flags = request.inherit_cursor && !is_wine() ? PSEUDOCONSOLE_INHERIT_CURSOR : 0;
  HPCON created = nullptr;
  const HRESULT status = ::CreatePseudoConsole(to_coord(request.size), keyboard.read_end.get(),
                                               screen.write_end.get(), flags, &created);
  if (FAILED(status)) return os_error(status, "create a pseudoconsole");

  const auto& parts = *static_cast<const Parts*>(created);
  if (::GetFileType(parts.signal) != FILE_TYPE_PIPE || ::GetProcessId(parts.host) == 0) {
    console->screen_.close();
    ::ClosePseudoConsole(created);
    return fail("this Windows has an unknown kind of pseudoconsole; redirect all three streams");
  }
  console->console_ = created;
  return console;
}

PseudoConsole::~PseudoConsole() {
  if (console_ == nullptr) return;
  // Older Windows would wait for the host to leave, and the host for its last frame to be read.
  screen_.close();
  close_part(parts().host);
  ::ClosePseudoConsole(console_);
}

RawHandle PseudoConsole::host() const { return parts().host; }

Result<> PseudoConsole::resize(TerminalSize size) const {
  const HRESULT status = ::ResizePseudoConsole(console_, to_coord(size));
  if (FAILED(status)) return os_error(status, "resize the terminal");
  return {};
}

void PseudoConsole::release() { close_part(parts().reference); }

void PseudoConsole::hang_up() { close_part(parts().signal); }

Result<> PseudoConsole::leave_to_descendants(RawHandle also_held) {
  if (::WaitForSingleObject(host(), 0) == WAIT_OBJECT_0) return {};
  // Some process must hold the host's pipes and empty the screen's until the host leaves. A program
  // that embeds cordon has no helper to start, and any filter does just that.
  CORDON_ASSIGN(const Path system, system_folder());
  CORDON_ASSIGN(const Handle null_device, open_device("NUL"));
  CORDON_ASSIGN(std::string variables, environment_block(Environment(PathStyle::windows), system));
  const Invocation filter{.command_line = {system.child("find.exe"), R"(find "cordon")"},
                          .environment_block = std::move(variables),
                          .cwd = system};
  CORDON_TRY(create_process(filter, {.streams = {screen(), null_device.get(), null_device.get()},
                                     .also_inherited = {parts().signal, keyboard(), also_held},
                                     .flags = DETACHED_PROCESS}));
  return {};
}

}  // namespace cordon::windows
