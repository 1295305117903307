#include "policy/hosts.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/ascii.h"

namespace cordon {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr std::array<std::string_view, 4> scope_prefixes{"", "*.", "**.", "*"};

Result<std::string> canonical_name(std::string_view text) {
  std::string name(text);
  for (char& c : name) c = ascii_lower(c);
  if (std::ranges::any_of(name, [](unsigned char c) { return c >= 0x80; })) {
    return fail("`{}` is not ASCII; write it in its xn-- form", text);
  }
  if (name.empty() || name.size() > 253 || name.starts_with('.') || name.ends_with('.') ||
      name.contains("..") ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != npos) {
    return fail("`{}` is not a host name; write one such as example.com or example.com:443", text);
  }
  // Resolvers take 127.1, 2130706433 and 0x7f000001 for addresses, which no rule would match.
  const std::string_view last = std::string_view(name).substr(name.rfind('.') + 1);
  if (last.find_first_not_of("0123456789") == npos || last.starts_with("0x")) {
    return fail("`{}` is neither a host name nor an address in its usual form", text);
  }
  return name;
}

const HostRule* find_rule(std::span<const HostRule> rules, const Destination& destination,
                          bool allow, bool exact) {
  const auto found = std::ranges::find_if(rules, [&](const HostRule& rule) {
    return rule.allow == allow && (!exact || rule.scope == HostRule::Scope::exact) &&
           rule.matches(destination);
  });
  return found == rules.end() ? nullptr : &*found;
}

HostVerdict by_rule(const HostRule& rule) {
  return {rule.allow,
          fmt::format("{} `{}` ({})", rule.allow ? "allow" : "deny", rule.pattern(), rule.origin),
          "", &rule};
}

}  // namespace

Result<std::uint16_t> parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(end - text.size(), end, port);
  if (error != std::errc() || rest != end || port == 0)
    return fail("`{}` is not a port from 1 to 65535", text);
  return port;
}

Result<Destination> Destination::parse(std::string_view text, std::uint16_t default_port) {
  if (text.contains('/'))
    return fail("`{}` is not a host; leave out the scheme and the path", text);
  Destination result{.port = default_port};
  std::string_view host = text;
  const size_t colon = text.rfind(':');
  if (colon != npos &&
      (text.find(':') == colon || (text.starts_with('[') && text[colon - 1] == ']'))) {
    CORDON_ASSIGN(result.port, parse_port(text.substr(colon + 1)));
    host = text.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']') && host.contains(':'))
    host = host.substr(1, host.size() - 2);
  if (host.ends_with('.')) host.remove_suffix(1);
  // Asking the system only about what can be an address keeps its socket library off most launches.
  if (host.contains(':') || host.find_first_not_of("0123456789.") == npos)
    result.address = IpAddress::parse(host);
  CORDON_ASSIGN(result.host, result.address ? result.address->text() : canonical_name(host));
  return result;
}

std::string Destination::text(std::uint16_t default_port) const {
  std::string shown = host.contains(':') ? fmt::format("[{}]", host) : host;
  return port == default_port ? shown : fmt::format("{}:{}", shown, port);
}

Result<HostRule> HostRule::parse(std::string_view pattern, bool allow, std::string origin) {
  HostRule rule{.allow = allow, .origin = std::move(origin)};
  if (pattern == "*" || pattern.starts_with("*:")) {
    if (pattern == "*" && !allow)
      return fail("`*` cannot be denied; what is not allowed is blocked already");
    rule.scope = Scope::everything;
    if (pattern != "*") {
      CORDON_ASSIGN(rule.destination.port, parse_port(pattern.substr(2)));
    }
    return rule;
  }
  if (pattern.starts_with("*.")) rule.scope = Scope::subdomains;
  if (pattern.starts_with("**.")) rule.scope = Scope::domain_and_subdomains;
  const std::string_view rest =
      pattern.substr(scope_prefixes[static_cast<size_t>(rule.scope)].size());
  if (rest.contains('*'))
    return fail("`{}` has a wildcard in a place where none works; begin it with `*.` or `**.`",
                pattern);
  CORDON_ASSIGN(rule.destination, Destination::parse(rest));
  if (rule.destination.address && rule.scope != Scope::exact)
    return fail("`{}`: an address has no subdomains", pattern);
  return rule;
}

std::string HostRule::pattern() const {
  return fmt::format("{}{}", scope_prefixes[static_cast<size_t>(scope)], destination.text());
}

bool HostRule::matches(const Destination& other) const {
  if (destination.port != 0 && destination.port != other.port) return false;
  if (scope == Scope::everything) return true;
  if (other.host == destination.host) return scope != Scope::subdomains;
  // A deny holds for every way to write its address; an allow only for the one that it names.
  if (destination.address)
    return !allow && other.address &&
           other.address->unwrapped() == destination.address->unwrapped();
  return scope != Scope::exact && other.host.ends_with(destination.host) &&
         other.host[other.host.size() - destination.host.size() - 1] == '.';
}

HostVerdict decide_host(std::span<const HostRule> rules, const Destination& named) {
  if (const HostRule* deny = find_rule(rules, named, false, false)) return by_rule(*deny);
  const bool local = named.address && !named.address->is_public();
  if (const HostRule* allow = find_rule(rules, named, true, local)) return by_rule(*allow);
  if (local) return {false, "it is a local address, and no rule names it", named.text()};
  return {false, "no rule allows it", named.text(named.host == "localhost" ? 0 : named.port)};
}

HostVerdict decide_address(std::span<const HostRule> rules, const Destination& named,
                           const IpAddress& address, bool own) {
  const Destination reached{address.text(), address, named.port};
  if (const HostRule* deny = find_rule(rules, reached, false, false)) return by_rule(*deny);
  const bool own_machine = named.host == "localhost" && address.is_loopback();
  if ((address.is_public() && !own) || find_rule(rules, reached, true, true) ||
      (own_machine && find_rule(rules, named, true, true))) {
    return {true};
  }
  return {false,
          fmt::format("it resolves to the local address {}, and no rule names that", reached.host),
          reached.text()};
}

}  // namespace cordon
