#include "cli/posix/terminal_relay.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

namespace cordon::cli {
namespace {

// No signal says that a running job was brought to the foreground.
constexpr int foreground_check_ms = 100;

}  // namespace

bool in_foreground(int terminal) {
  const pid_t owner = ::tcgetpgrp(terminal);
  return owner <= 0 || owner == ::getpgrp();
}

TerminalRelay::~TerminalRelay() {
  stop_.write_end.close();
  if (key_thread_.joinable()) key_thread_.join();
  screen_thread_.finish();
  restore();
}

Result<> TerminalRelay::start(bool with_keys) {
  CORDON_ASSIGN(stop_, make_pipe());
  ::fcntl(process_.terminal_input(), F_SETFL, O_NONBLOCK);
  if (with_keys) pass_keys();  // First, so that no output meets the old modes.
  return screen_thread_.start(process_.terminal_output(),
                              [this](OutputReader& reader) { relay_screen(reader); });
}

void TerminalRelay::pass_keys() {
  make_raw();
  if (!key_thread_.joinable()) key_thread_ = std::thread([this] { relay_keys(); });
}

void TerminalRelay::while_restored(void (*pause)()) {
  {
    const std::scoped_lock lock(modes_mutex_);
    restore();
    pause();
  }
  if (key_thread_.joinable()) make_raw();
}

void TerminalRelay::relay_screen(OutputReader& reader) {
  std::array<char, 1 << 14> buffer;
  bool connected = true;
  while (const size_t size = reader.read(buffer).value_or(0)) {
    shown_.add({buffer.data(), size});
    if (!connected || write_all(screen_, {buffer.data(), size})) continue;
    connected = false;
    static_cast<void>(process_.signal(SIGHUP));
  }
}

// False once the relay is to stop.
bool TerminalRelay::wait_for(int fd, short event, int timeout_ms) const {
  std::array<pollfd, 2> watched{{{stop_.read_end.get(), POLLIN, 0}, {fd, event, 0}}};
  while (::poll(watched.data(), watched.size(), timeout_ms) < 0) {
    if (errno != EINTR) return false;
  }
  return watched[0].revents == 0;
}

bool TerminalRelay::send_keys(std::string_view keys) const {
  while (!keys.empty()) {
    if (!wait_for(process_.terminal_input(), POLLOUT, -1)) return false;
    const ssize_t size = ::write(process_.terminal_input(), keys.data(), keys.size());
    if (size < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (size > 0) keys.remove_prefix(static_cast<size_t>(size));
  }
  return true;
}

void TerminalRelay::relay_keys() {
  std::array<char, 4096> buffer;
  char last = '\n';
  for (;;) {
    const bool ours = make_raw();
    if (!wait_for(ours ? keyboard_ : -1, POLLIN, ours ? -1 : foreground_check_ms)) return;
    if (!ours || !in_foreground(keyboard_)) continue;
    const size_t size = read_some(keyboard_, buffer).value_or(0);
    if (size == 0) break;
    if (buffer[size - 1] == '\x03' && is_terminal(keyboard_)) interrupt_typed_ = true;
    if (!send_keys({buffer.data(), size})) return;
    last = buffer[size - 1];
  }
  // Ctrl-D ends the input, once the line in progress is ended too.
  send_keys(last == '\n' ? "\x04" : "\x04\x04");
}

// False if the keyboard is another job's now.
bool TerminalRelay::make_raw() {
  const std::scoped_lock lock(modes_mutex_);
  if (!in_foreground(keyboard_)) return false;
  if (termios modes{}; !saved_modes_ && ::tcgetattr(keyboard_, &modes) == 0) {
    saved_modes_ = modes;
    ::cfmakeraw(&modes);
    ::tcsetattr(keyboard_, TCSANOW, &modes);
  }
  return true;
}

void TerminalRelay::restore() {
  if (saved_modes_ && in_foreground(keyboard_)) ::tcsetattr(keyboard_, TCSANOW, &*saved_modes_);
  saved_modes_.reset();
}

}  // namespace cordon::cli
