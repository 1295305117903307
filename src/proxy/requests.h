#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/hosts.h"

// The parts of a request that Beast does not parse. Nothing here does I/O.
namespace cordon::proxy {

struct HttpTarget {
  Destination destination;
  std::string path;  // With its query.
};

// The absolute form, `http://host[:port]/path`, which is how a client addresses a proxy.
Result<HttpTarget> parse_http_target(std::string_view target);

// RFC 1928.
namespace socks {

inline constexpr char version = 5;
enum Reply : char {
  succeeded = 0,
  failed = 1,
  not_allowed = 2,
  unreachable = 4,
  command_unknown = 7,
  address_unknown = 8
};

// Each returns nothing until `bytes` holds a whole message.
struct Greeting {
  size_t size;
  bool without_password;
};
std::optional<Greeting> parse_greeting(std::string_view bytes);

struct Request {
  size_t size;
  Reply verdict;  // Anything but `succeeded` is the answer to give.
  Destination destination;
};
std::optional<Request> parse_request(std::string_view bytes);

std::string reply(Reply code);

}  // namespace socks
}  // namespace cordon::proxy
