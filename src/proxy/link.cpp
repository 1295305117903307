#include "proxy/link.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/write.hpp>

namespace cordon::proxy {
namespace {

// One for all connections, so an idle one costs no buffer and a busy one moves much at a time.
constexpr size_t transfer_size = 512 << 10;
// For heads, and for everything once stalled connections hold this much between them.
constexpr size_t small_read_size = 16 << 10;
constexpr size_t most_held_in_large_reads = 16 << 20;

}  // namespace

Link::Link(Hub& owner)
    : hub(owner), inside(owner.loop), outside(owner.loop), deadline_(owner.loop) {
  hub.links.insert(this);
}

Link::~Link() { hub.links.erase(this); }

void Link::set_deadline(Socket& socket, std::chrono::milliseconds time) {
  deadline_.expires_after(time);
  deadline_.async_wait(
      [weak = weak_from_this(), number = ++deadline_number_, &socket](error_code error) {
        // The number tells a deadline that had just passed when it was cancelled.
        const auto link = weak.lock();
        if (link && !error && link->deadline_number_ == number) socket = Socket(link->hub.loop);
      });
}

void Link::cancel_deadline() { ++deadline_number_; }

Task<Result<>> Link::connect(Socket& socket, IpAddress address, std::uint16_t port,
                             std::chrono::milliseconds time) {
  const asio::ip::tcp::endpoint endpoint(to_asio(address), port);
  error_code error;
  set_deadline(socket, time);
  if (socket.is_open() || !socket.open(endpoint.protocol(), error))
    keep_private(socket.native_handle());
  if (!error) co_await socket.async_connect(endpoint, into(error));
  cancel_deadline();
  if (!error && socket.is_open()) {
    prepare(socket);
    co_return Result<>();
  }
  if (!error || error == asio::error::operation_aborted) error = asio::error::timed_out;
  socket = Socket(hub.loop);
  co_return os_error(error.value(), "connect to", address.text());
}

Task<bool> Link::send(Socket& to, std::string_view bytes) {
  error_code error;
  const size_t sent = bytes.empty() ? 0 : to.write_some(asio::buffer(bytes), error);
  if (sent == bytes.size()) co_return true;
  if (error && error != asio::error::would_block) co_return false;
  const std::string rest(bytes.substr(sent));  // `bytes` may be the buffer that all share.
  hub.held_bytes += rest.size();
  co_await asio::async_write(to, asio::buffer(rest), into(error));
  hub.held_bytes -= rest.size();
  co_return !error;
}

Task<bool> Link::read(Socket& from, std::string& bytes) {
  const size_t before = bytes.size();
  bytes.resize(before + small_read_size);
  if (&from == &inside) holds_output = false;
  error_code error;
  const size_t size =
      co_await from.async_read_some(asio::buffer(&bytes[before], small_read_size), into(error));
  bytes.resize(before + size);
  if (&from == &inside) holds_output = !error;
  co_return !error;
}

Task<Link::Pumped> Link::pump(Socket& from, Socket& to, std::optional<std::uint64_t> length) {
  if (!hub.transfer_buffer)
    hub.transfer_buffer = std::make_unique_for_overwrite<char[]>(transfer_size);
  const bool outward = &from == &inside;
  while (length != 0) {
    if (outward) holds_output = false;
    if (half_closed_ || (outward && length)) set_deadline(from, hub.limits.stall_time);
    // Waiting first gives the other connections their turn.
    error_code error;
    co_await from.async_wait(Socket::wait_read, into(error));
    char* const buffer = hub.transfer_buffer.get();
    const size_t room = hub.held_bytes < most_held_in_large_reads ? transfer_size : small_read_size;
    const size_t size =
        error ? 0
              : from.read_some(
                    asio::buffer(buffer, std::min<std::uint64_t>(length.value_or(room), room)),
                    error);
    if (error == asio::error::would_block) continue;
    if (error) co_return error == asio::error::eof ? Pumped::input_ended : Pumped::read_failed;
    if (outward) holds_output = true;
    if (!co_await send(to, std::string_view(buffer, size))) co_return Pumped::write_failed;
    if (length) *length -= size;
  }
  co_return Pumped::all;
}

Task<bool> Link::pass_bytes(Socket& from, std::string& already_read, Socket& to,
                            std::uint64_t length) {
  const std::string first =
      already_read.substr(0, std::min<std::uint64_t>(length, already_read.size()));
  already_read.erase(0, first.size());
  if (!co_await send(to, first)) co_return false;
  const Pumped pumped = co_await pump(from, to, length - first.size());
  co_return pumped == Pumped::all;
}

// A side that takes no more may still have an answer on its way, so only a failed read ends both.
Task<> Link::pass_to_the_end(Socket& from, Socket& to) {
  const Pumped pumped = co_await pump(from, to, std::nullopt);
  if (pumped == Pumped::read_failed) reset();
  pass_end(to);
}

void Link::pass_end(Socket& to) {
  if (&to == &outside) output_ended_ = true;
  end_output(to);
  half_closed_ = true;
  set_deadline(to, hub.limits.stall_time);
}

void Link::tunnel() {
  spawn(shared_from_this(), pass_to_the_end(inside, outside));
  spawn(shared_from_this(), pass_to_the_end(outside, inside));
}

void Link::reset() {
  for (Socket* socket : {&inside, &outside}) {
    error_code ignored;
    socket->set_option(Socket::linger(true, 0), ignored);  // NOLINT(bugprone-unused-return-value)
    socket->close(ignored);                                // NOLINT(bugprone-unused-return-value)
  }
}

bool Link::owes_output() {
  error_code error;
  return inside.is_open() && !output_ended_ && (holds_output || inside.available(error) != 0);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): on Windows only a copy converts to SOCKET.
void keep_private(Socket::native_handle_type socket) {
#ifdef _WIN32
  ::SetHandleInformation(reinterpret_cast<HANDLE>(static_cast<SOCKET>(socket)), HANDLE_FLAG_INHERIT,
                         0);
#else
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
#endif
}

asio::ip::address to_asio(const IpAddress& address) {
  const auto& bytes = address.bytes;
  if (address.version_6) return asio::ip::address_v6(bytes);
  return asio::ip::address_v4({bytes[0], bytes[1], bytes[2], bytes[3]});
}

void end_output(Socket& socket) {
  error_code ignored;
  socket.shutdown(Socket::shutdown_send, ignored);  // NOLINT(bugprone-unused-return-value)
}

void prepare(Socket& socket) {
  error_code ignored;
  // NOLINTNEXTLINE(bugprone-unused-return-value)
  socket.set_option(asio::ip::tcp::no_delay(true), ignored);
  socket.non_blocking(true);
}

void spawn(const std::shared_ptr<Link>& link, Task<> task) {
  asio::co_spawn(link->hub.loop, std::move(task), [link](const std::exception_ptr& thrown) {
    if (thrown) link->reset();
  });
}

}  // namespace cordon::proxy
