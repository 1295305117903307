#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "selftest/agent.h"

// Sockets of this machine alone. An endpoint is one word: `tcp:PORT`, `tcp6:PORT` or `udp:PORT` on
// the loopback, and on Linux `unix:PATH` or `abstract:NAME`.
namespace cordon::selftest {

class Socket {
 public:
  // Port 0 is any that is free. A path is taken from `base`.
  static Result<Socket> listen(std::string_view endpoint, const Path& base);
  static Result<Socket> connect(std::string_view endpoint, const Path& base);
  Socket(Socket&& other) noexcept : raw_(std::exchange(other.raw_, -1)) {}
  ~Socket();

  unsigned port() const;
  Result<> send(std::string_view bytes) const;
  // Both give up after a while.
  Result<std::string> receive(int milliseconds) const;
  Result<Socket> accept() const;

 private:
  explicit Socket(std::intptr_t raw) : raw_(raw) {}
  static Result<Socket> open(int family, int type);
  Result<> await(bool writable, int milliseconds) const;

  std::intptr_t raw_;
};

// `connect ENDPOINT`, `send ENDPOINT`, `serve-self ENDPOINT` and `tunnel PORT`.
std::span<const Action> socket_actions();

}  // namespace cordon::selftest
