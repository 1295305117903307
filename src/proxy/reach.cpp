#include "proxy/reach.h"

#include <boost/asio/ip/udp.hpp>
#include <boost/beast/core/detail/base64.hpp>

#include "base/path.h"
#include "proxy/response.h"

namespace cordon::proxy {
namespace {

// Behind the user's proxy this machine may know no outside name, and be slow to say so.
constexpr std::chrono::seconds lookup_time_behind_a_proxy{2};

// It sends nothing. Windows binds only its own addresses. Linux can be set to bind any, so there a
// route decides: it finds none from a foreign IPv4 address, and reaches an IPv6 address of its own
// from that address.
Result<bool> is_own_address(asio::io_context& loop, const IpAddress& address) {
  using asio::ip::udp;
  constexpr bool binding_tells = host_path_style == PathStyle::windows;
  const udp::endpoint own(to_asio(address), 0);
  udp::socket socket(loop);
  error_code error;
  if (socket.open(own.protocol(), error) ||
      socket.bind(binding_tells || !address.version_6 ? own : udp::endpoint(udp::v6(), 0), error)) {
    if (error == boost::system::errc::address_not_available ||
        error == asio::error::address_family_not_supported) {
      return false;
    }
    return os_error(error.value(), "tell whether this machine has the address", address.text());
  }
  constexpr std::uint16_t any_port = 9;
  return binding_tells || (!socket.connect({own.address(), any_port}, error) &&
                           socket.local_endpoint().address() == own.address());
}

std::unexpected<Refusal> block(Link& link, const Destination& destination,
                               const HostVerdict& verdict) {
  if (link.hub.on_blocked) link.hub.on_blocked(destination, verdict);
  return refuse(403, fmt::format("{} is blocked: {}{}{}", destination.text(), verdict.reason,
                                 verdict.remedy.empty() ? "" : "; allow it with --allow-domain ",
                                 verdict.remedy));
}

Task<Lookups::Addresses> addresses_of(Link& link, const Destination& destination,
                                      std::chrono::milliseconds patience) {
  if (destination.address) co_return std::vector<IpAddress>(1, *destination.address);
  co_return co_await link.hub.lookups.find(destination.host, patience);
}

// Leaves in `addresses` those that may be connected to. With `needs_all`, that must be each.
Attempt judge(Link& link, const Destination& destination, std::vector<IpAddress>& addresses,
              bool needs_all) {
  std::vector<IpAddress> allowed;
  std::optional<HostVerdict> first_refused;
  for (const IpAddress& address : addresses) {
    const Result<bool> own =
        address.is_public() ? is_own_address(link.hub.loop, address.unwrapped()) : false;
    if (!own) return refuse(502, own.error().message);
    HostVerdict verdict = decide_address(link.hub.settings.hosts, destination, address, *own);
    if (verdict.allowed) {
      allowed.push_back(address);
    } else if (!first_refused) {
      first_refused = std::move(verdict);
    }
  }
  addresses = std::move(allowed);
  if (first_refused && (needs_all || addresses.empty()))
    return block(link, destination, *first_refused);
  return {};
}

Task<Attempt> ask_for_tunnel(Link& link, const Upstream& upstream, const Destination& destination,
                             std::string& early_answer) {
  const std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n",
                                          destination.text(), authorization(upstream));
  link.set_deadline(link.outside, link.hub.limits.connect_time);
  co_await link.send(link.outside, request);
  const unsigned status = co_await read_tunnel_status(link, early_answer);
  link.cancel_deadline();
  if (status / 100 == 2) co_return Attempt();
  if (status == 0) co_return refuse(502, "the upstream proxy gave no valid answer");
  co_return refuse(502, fmt::format("the upstream proxy answered {}", status));
}

}  // namespace

Task<Attempt> reach(Link& link, const Destination& destination, bool tunnel,
                    std::string& early_answer) {
  link.outside = Socket(link.hub.loop);
  const HostVerdict verdict = decide_host(link.hub.settings.hosts, destination);
  if (!verdict.allowed) co_return block(link, destination, verdict);
  const Upstream* upstream = link.hub.settings.upstream.find(destination, tunnel);
  const std::chrono::milliseconds patience =
      upstream ? lookup_time_behind_a_proxy : link.hub.limits.connect_time;
  auto addresses = co_await addresses_of(link, destination, patience);
  if (addresses) {
    // The user's proxy gets the name, and may pick any of its addresses.
    const Attempt judged = judge(link, destination, *addresses, /*needs_all=*/upstream != nullptr);
    if (!judged) co_return judged;
  }
  if (upstream)
    addresses = co_await addresses_of(link, upstream->server, link.hub.limits.connect_time);
  if (!addresses) co_return refuse(502, addresses.error().message);

  Result<> connected;
  for (const IpAddress& address : *addresses) {
    const auto time = &address == &addresses->back() ? link.hub.limits.connect_time
                                                     : link.hub.limits.connect_time / 10;
    connected = co_await link.connect(link.outside, address,
                                      upstream ? upstream->server.port : destination.port, time);
    if (!connected) continue;
    if (upstream && tunnel)
      co_return co_await ask_for_tunnel(link, *upstream, destination, early_answer);
    co_return Attempt();
  }
  co_return refuse(502, connected.error().message);
}

std::string authorization(const Upstream& upstream) {
  namespace base64 = boost::beast::detail::base64;
  if (upstream.credentials.empty()) return {};
  std::string encoded(base64::encoded_size(upstream.credentials.size()), '\0');
  base64::encode(encoded.data(), upstream.credentials.data(), upstream.credentials.size());
  return fmt::format("Proxy-Authorization: Basic {}\r\n", encoded);
}

}  // namespace cordon::proxy
