#pragma once

#include <unordered_set>

#include "proxy/asio.h"
#include "proxy/lookups.h"
#include "proxy/proxy.h"

namespace cordon::proxy {

class Link;

// What one proxy's connections share. Only its thread uses it.
struct Hub {
  ProxySettings settings;
  OnBlocked on_blocked;
  Limits limits;
  std::unordered_set<Link*> links;
  std::unique_ptr<char[]> transfer_buffer;
  size_t held_bytes = 0;  // Read from one side, and waiting for the other to take them.
  // After the rest, so that the connections that it owns end first.
  asio::io_context loop{1};
  Lookups lookups{loop};
};

// A socket of the sandbox and one of the world outside. Every task that uses it shares in owning
// it.
class Link : public std::enable_shared_from_this<Link> {
 public:
  explicit Link(Hub& owner);
  Link(const Link&) = delete;
  ~Link();

  // Closes `socket` unless `cancel_deadline` or another deadline comes first.
  void set_deadline(Socket& socket, std::chrono::milliseconds time);
  void cancel_deadline();

  // Uses `socket` as it is if it is open.
  Task<Result<>> connect(Socket& socket, IpAddress address, std::uint16_t port,
                         std::chrono::milliseconds time);
  Task<bool> send(Socket& to, std::string_view bytes);
  // Adds what `from` sends next to `bytes`. False at its end.
  Task<bool> read(Socket& from, std::string& bytes);
  // Copies `length` bytes, the first of which are in `already_read`.
  Task<bool> pass_bytes(Socket& from, std::string& already_read, Socket& to, std::uint64_t length);
  // Copies until `from` ends, and passes that end on.
  Task<> pass_to_the_end(Socket& from, Socket& to);
  // Tells `to` that the other side has ended.
  void pass_end(Socket& to);
  // Copies both ways from now on. The end of one way leaves the other open.
  void tunnel();
  // Closes both so that each peer sees a failure, not an end.
  void reset();
  // Whether the sandbox has sent something that has not gone out yet.
  bool owes_output();

  Hub& hub;
  Socket inside;
  Socket outside;
  bool holds_output = true;  // Cleared while waiting for the sandbox, and when it has ended.

 private:
  enum class Pumped { all, input_ended, read_failed, write_failed };
  Task<Pumped> pump(Socket& from, Socket& to, std::optional<std::uint64_t> length);

  bool half_closed_ = false;
  bool output_ended_ = false;
  asio::steady_timer deadline_;
  unsigned deadline_number_ = 0;
};

// Keeps the socket from the programs that the caller starts.
void keep_private(Socket::native_handle_type socket);

asio::ip::address to_asio(const IpAddress& address);

void end_output(Socket& socket);

// For a socket that was just accepted or connected.
void prepare(Socket& socket);

// Runs `task` on its own. If it throws, for want of memory, only its link is lost.
void spawn(const std::shared_ptr<Link>& link, Task<> task);

}  // namespace cordon::proxy
