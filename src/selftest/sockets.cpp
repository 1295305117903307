#include "selftest/sockets.h"

#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#endif

#include <array>
#include <cerrno>

#include "base/host.h"

namespace cordon::selftest {
namespace {

constexpr int patience_ms = 5000;

#ifdef _WIN32
using Native = SOCKET;
constexpr int no_signal = 0;
#else
using Native = int;
constexpr int no_signal = MSG_NOSIGNAL;
#endif

Native native(std::intptr_t raw) { return static_cast<Native>(raw); }

struct Address {
  union {
    sockaddr_storage storage{};
    sockaddr any;
    sockaddr_in version_4;
    sockaddr_in6 version_6;
#ifndef _WIN32
    sockaddr_un local;
#endif
  };
  socklen_t size = sizeof storage;
  int type = SOCK_STREAM;
};

Result<Address> parse(std::string_view endpoint, const Path& base) {
  const std::string_view kind = endpoint.substr(0, endpoint.find(':'));
  const Operands place{base, {endpoint.substr(endpoint.find(':') + 1)}};
  Address address;
#ifndef _WIN32
  if (kind == "unix" || kind == "abstract") {
    CORDON_ASSIGN(const Path path, place.path());
    const std::string name = kind == "unix" ? path.text() : '\0' + std::string(place.words[0]);
    if (name.size() >= sizeof address.local.sun_path)
      return fail("{} is too long for a socket", path);
    address.local.sun_family = AF_UNIX;
    name.copy(address.local.sun_path, name.size());
    address.size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size());
    return address;
  }
#endif
  CORDON_ASSIGN(const unsigned port, place.number());
  if (kind == "tcp6") {
    address.version_6 = {.sin6_family = AF_INET6,
                         .sin6_port = htons(static_cast<std::uint16_t>(port))};
    address.version_6.sin6_addr.s6_addr[15] = 1;
    address.size = sizeof address.version_6;
    return address;
  }
  address.version_4 = {.sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(port))};
  address.version_4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.size = sizeof address.version_4;
  if (kind == "udp") address.type = SOCK_DGRAM;
  return address;
}

Result<> connect_to(const Operands& given) {
  CORDON_TRY(Socket::connect(given.words[0], given.base));
  return {};
}

Result<> send_to(const Operands& given) {
  CORDON_ASSIGN(const Socket socket, Socket::connect(given.words[0], given.base));
  return socket.send("selftest");
}

// On the loopback, this is how Python makes a socket pair on Windows.
Result<> serve_self(const Operands& given) {
  CORDON_ASSIGN(const Socket server, Socket::listen(given.words[0], given.base));
  const std::string endpoint = given.words[0] == "tcp:0" ? fmt::format("tcp:{}", server.port())
                                                         : std::string(given.words[0]);
  CORDON_ASSIGN(const Socket client, Socket::connect(endpoint, given.base));
  CORDON_ASSIGN(const Socket accepted, server.accept());
  CORDON_TRY(client.send("selftest"));
  CORDON_TRY(accepted.receive(patience_ms));
  return {};
}

// Through the proxy that cordon has put on the loopback, and no other.
Result<> tunnel(const Operands& given) {
  constexpr std::string_view prefix = "http://127.0.0.1:";
  CORDON_ASSIGN(const unsigned port, given.number());
  CORDON_ASSIGN(const Host host, current_host());
  const std::string* proxy = host.environment.find("HTTP_PROXY");
  if (proxy == nullptr || !proxy->starts_with(prefix)) return fail("HTTP_PROXY names no proxy");
  CORDON_ASSIGN(const Socket socket,
                Socket::connect("tcp:" + proxy->substr(prefix.size()), given.base));
  CORDON_TRY(socket.send(
      fmt::format("CONNECT 127.0.0.1:{0} HTTP/1.1\r\nHost: 127.0.0.1:{0}\r\n\r\n", port)));
  CORDON_ASSIGN(const std::string reply, socket.receive(patience_ms));
  if (reply.starts_with("HTTP/1.1 200")) return {};
  return fail("the proxy answered `{}`", reply.substr(0, reply.find('\r')));
}

constexpr Action actions[] = {{"connect", 1, connect_to},
                              {"send", 1, send_to},
                              {"serve-self", 1, serve_self},
                              {"tunnel", 1, tunnel}};

}  // namespace

std::span<const Action> socket_actions() { return actions; }

Result<Socket> Socket::open(int family, int type) {
#ifdef _WIN32
  WSADATA details;
  if (const int code = ::WSAStartup(MAKEWORD(2, 2), &details))
    return os_error(code, "start Winsock");
  Socket socket(static_cast<std::intptr_t>(
      ::WSASocketW(family, type, 0, nullptr, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT)));
  u_long on = 1;
  if (socket.raw_ == -1 || ::ioctlsocket(native(socket.raw_), static_cast<long>(FIONBIO), &on) != 0)
    return last_error("make a socket");
#else
  Socket socket(::socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (socket.raw_ == -1) return last_error("make a socket");
#endif
  return socket;
}

Socket::~Socket() {
#ifdef _WIN32
  if (raw_ != -1) ::closesocket(native(raw_));
#else
  if (raw_ != -1) ::close(native(raw_));
#endif
}

Result<> Socket::await(bool writable, int milliseconds) const {
#ifdef _WIN32
  fd_set ready{1, {native(raw_)}};
  fd_set failed = ready;
  timeval limit{milliseconds / 1000, milliseconds % 1000 * 1000};
  const int count =
      ::select(0, writable ? nullptr : &ready, writable ? &ready : nullptr, &failed, &limit);
#else
  pollfd ready{native(raw_), static_cast<short>(writable ? POLLOUT : POLLIN), 0};
  const int count = ::poll(&ready, 1, milliseconds);
#endif
  if (count < 0) return last_error("wait for a socket");
  if (count == 0) return fail("nothing came within {} ms", milliseconds);
  return {};
}

Result<Socket> Socket::listen(std::string_view endpoint, const Path& base) {
  CORDON_ASSIGN(const Address address, parse(endpoint, base));
  CORDON_ASSIGN(Socket socket, open(address.any.sa_family, address.type));
  if (::bind(native(socket.raw_), &address.any, address.size) != 0 ||
      (address.type == SOCK_STREAM && ::listen(native(socket.raw_), SOMAXCONN) != 0)) {
    return last_error("listen on", endpoint);
  }
  return socket;
}

Result<Socket> Socket::connect(std::string_view endpoint, const Path& base) {
  CORDON_ASSIGN(const Address address, parse(endpoint, base));
  CORDON_ASSIGN(Socket socket, open(address.any.sa_family, address.type));
  if (::connect(native(socket.raw_), &address.any, address.size) == 0) return socket;
#ifdef _WIN32
  if (::WSAGetLastError() != WSAEWOULDBLOCK) return last_error("connect to", endpoint);
#else
  if (errno != EINPROGRESS) return last_error("connect to", endpoint);
#endif
  if (const Result<> ended = socket.await(true, patience_ms); !ended)
    return in_context(endpoint, ended.error());
  int code = 0;
  socklen_t size = sizeof code;
  if (::getsockopt(native(socket.raw_), SOL_SOCKET, SO_ERROR, reinterpret_cast<char*>(&code),
                   &size) != 0) {
    return last_error("ask about", endpoint);
  }
  if (code != 0) return os_error(code, "connect to", endpoint);
  return socket;
}

unsigned Socket::port() const {
  Address address;
  ::getsockname(native(raw_), &address.any, &address.size);
  return ntohs(address.version_4.sin_port);  // IPv6 has it in the same place.
}

Result<> Socket::send(std::string_view bytes) const {
  if (::send(native(raw_), bytes.data(), static_cast<socklen_t>(bytes.size()), no_signal) < 0)
    return last_error("send");
  return {};
}

Result<std::string> Socket::receive(int milliseconds) const {
  CORDON_TRY(await(false, milliseconds));
  std::array<char, 256> buffer;
  const auto size = ::recv(native(raw_), buffer.data(), static_cast<socklen_t>(buffer.size()), 0);
  if (size < 0) return last_error("receive");
  if (size == 0) return fail("the other end closed the connection");
  return std::string(buffer.data(), size);
}

Result<Socket> Socket::accept() const {
  CORDON_TRY(await(false, patience_ms));
  Socket accepted(static_cast<std::intptr_t>(::accept(native(raw_), nullptr, nullptr)));
  if (accepted.raw_ == -1) return last_error("accept a connection");
  return accepted;
}

}  // namespace cordon::selftest
