#include "proxy/sockets.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <list>
#include <stdexcept>
#include <utility>

#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>
#endif

namespace cordon::testing {
namespace {

#ifdef _WIN32
using Native = SOCKET;
constexpr int quietly = 0;
constexpr DWORD patience = 20'000;
void close_socket(Native socket) { ::closesocket(socket); }
void get_ready() {
  WSADATA data;
  ::WSAStartup(MAKEWORD(2, 2), &data);
}
#else
using Native = int;
constexpr int quietly = MSG_NOSIGNAL;
constexpr timeval patience{20, 0};
void close_socket(Native socket) { ::close(socket); }
void get_ready() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}
#endif

Native native(std::intptr_t socket) { return static_cast<Native>(socket); }

Native open_at(std::uint16_t port, decltype(&::bind) attach) {
  [[maybe_unused]] static const bool ready = (get_ready(), true);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const Native socket = ::socket(AF_INET, SOCK_STREAM, 0);
  if (attach(socket, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    throw std::runtime_error("cannot open a socket at port " + std::to_string(port));
  }
  return socket;
}

std::uint16_t port_of(std::intptr_t socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  ::getsockname(native(socket), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

}  // namespace

Connection Connection::to(std::uint16_t port) {
  return Connection(
      static_cast<std::intptr_t>(open_at(port, reinterpret_cast<decltype(&::bind)>(&::connect))));
}

Connection::Connection(std::intptr_t socket) : socket_(socket) {
  ::setsockopt(native(socket_), SOL_SOCKET, SO_RCVTIMEO, reinterpret_cast<const char*>(&patience),
               sizeof patience);
}

Connection::Connection(Connection&& other) noexcept
    : socket_(std::exchange(other.socket_, -1)), buffer_(std::move(other.buffer_)) {}

Connection::~Connection() {
  if (socket_ != -1) close_socket(native(socket_));
}

bool Connection::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto sent =
        ::send(native(socket_), &bytes.front(), static_cast<int>(bytes.size()), quietly);
    if (sent <= 0) return false;
    bytes.remove_prefix(static_cast<size_t>(sent));
  }
  return true;
}

void Connection::end_output() const { ::shutdown(native(socket_), 1); }

std::uint16_t Connection::own_port() const { return port_of(socket_); }

bool Connection::fill() {
  std::array<char, 1 << 16> chunk;
  const auto start = std::chrono::steady_clock::now();
  const auto size = ::recv(native(socket_), chunk.data(), static_cast<int>(chunk.size()), 0);
  timed_out_ = std::chrono::steady_clock::now() - start > std::chrono::seconds(19);
  if (size > 0) buffer_.append(chunk.data(), static_cast<size_t>(size));
  return size > 0;
}

std::string Connection::take(size_t size) {
  std::string taken = buffer_.substr(0, size);
  buffer_.erase(0, size);
  return taken;
}

std::string Connection::read(size_t size) {
  while (buffer_.size() < size && fill()) {
  }
  return take(size);
}

std::string Connection::read_through(std::string_view ending) {
  while (!buffer_.contains(ending)) {
    if (!fill()) return take(SIZE_MAX);
  }
  return take(buffer_.find(ending) + ending.size());
}

Server::Server(std::function<void(Connection&)> serve)
    : listener_(static_cast<std::intptr_t>(open_at(0, &::bind))) {
  port = port_of(listener_);
  ::listen(native(listener_), SOMAXCONN);
  thread_ = std::thread([this, serve = std::move(serve)] {
    std::list<Connection> held;
    std::list<std::jthread> workers;
    for (;;) {
      Connection connection(
          static_cast<std::intptr_t>(::accept(native(listener_), nullptr, nullptr)));
      if (stopping_) return;
      ++accepted;
      if (serve) {
        workers.emplace_back([&serve, own = std::move(connection)]() mutable {
          Connection closed_at_the_end(std::move(own));
          serve(closed_at_the_end);
        });
      } else {
        held.emplace_back(std::move(connection)).send("held");
      }
    }
  });
}

// NOLINTNEXTLINE(bugprone-exception-escape): a test that cannot end its server should abort.
Server::~Server() {
  stopping_ = true;
  Connection::to(port);
  thread_.join();
  close_socket(native(listener_));
}

}  // namespace cordon::testing
