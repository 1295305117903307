#include "policy/network.h"

#include <algorithm>
#include <iterator>

#include "policy/binder.h"

namespace cordon {
namespace {

constexpr size_t max_host_rules = 10'000;
constexpr size_t max_ports = 100;

Result<> add_host_rule(std::string_view pattern, bool allow, const std::string& origin,
                       Policy& policy) {
  auto rule = HostRule::parse(pattern, allow, origin);
  if (!rule) return in_context(origin, rule.error());
  if (policy.proxy.hosts.size() == max_host_rules)
    return fail("{}: there are over {} host rules", origin, max_host_rules);
  policy.proxy.hosts.push_back(*std::move(rule));
  return {};
}

Result<> choose_mode(const PolicyRequest& request, const Config& config, const Profile& profile,
                     Policy& policy) {
  if (request.network == Network::proxy) return fail("ask for the proxy by allowing a host");
  Traced<bool> enabled = profile.network.enabled.value_or(Traced<bool>{false, "default"});
  const NetworkKeys& shared = config.proxy_defaults;
  const bool shared_applies = !shared.enabled || shared.enabled->value;
  const auto& listed =
      profile.network.domains.empty() && shared_applies ? shared.domains : profile.network.domains;
  if (!profile.network.enabled && !profile.network.domains.empty())
    enabled = {true, listed.front().origin};
  if (request.network)
    enabled = {request.network == Network::on, fmt::format("--net {}", name_of(*request.network))};

  const auto choose = [&](Network network, const std::string& origin) {
    policy.network = network;
    policy.network_origin = origin;
  };
  choose(enabled.value ? Network::on : Network::off, enabled.origin);
  // The feature alone blocks every host, which is not what `--net on` asks for.
  if (enabled.value && !request.network && shared.enabled && shared.enabled->value)
    choose(Network::proxy, shared.enabled->origin);
  if (enabled.value && !listed.empty()) choose(Network::proxy, listed.front().origin);
  if (request.allowed_domains.empty()) return {};
  if (request.network == Network::off)
    return fail("--net off and --allow-domain contradict each other; give one");
  choose(Network::proxy, "--allow-domain");
  return {};
}

// A table that is switched off opens nothing, and its denies still hold. The feature's table and
// the profile's both apply, so neither can undo a deny of the other.
std::vector<NetworkEntry> entries_in_force(std::vector<NetworkEntry> NetworkKeys::* list,
                                           const PolicyRequest& request, const Config& config,
                                           const Profile& profile) {
  const auto is_off = [](const NetworkKeys& keys) { return keys.enabled && !keys.enabled->value; };
  const bool profile_off =
      request.network ? request.network == Network::off : is_off(profile.network);
  std::vector<NetworkEntry> entries;
  for (const NetworkKeys* keys : {&config.proxy_defaults, &profile.network}) {
    const bool off = profile_off || (keys == &config.proxy_defaults && is_off(*keys));
    std::ranges::copy_if(keys->*list, std::back_inserter(entries),
                         [&](const NetworkEntry& entry) { return !off || !entry.allow; });
  }
  return entries;
}

Result<> choose_ports(const PolicyRequest& request, Policy& policy) {
  if (policy.network == Network::on) return {};  // The command shares the host's loopback.
  for (auto [given, kept] : {std::pair(&request.allowed_ports, &policy.host_ports),
                             std::pair(&request.published_ports, &policy.published_ports)}) {
    *kept = {given->begin(), given->end()};
    if (kept->contains(0)) return fail("0 is not a port");
    if (kept->size() > max_ports)
      return fail("more than {} ports are allowed or published", max_ports);
  }
  for (const std::uint16_t port : policy.host_ports) {
    if (policy.published_ports.contains(port))
      return fail("port {} is both allowed and published; give one", port);
  }
  return {};
}

}  // namespace

Result<> choose_network(const PolicyRequest& request, const Config& config, const Profile& profile,
                        const Host& host, Policy& policy) {
  CORDON_TRY(choose_mode(request, config, profile, policy));
  CORDON_TRY(choose_ports(request, policy));
  const NetworkKeys keys = merged(config.proxy_defaults, profile.network);
  policy.local_binding = keys.local_binding;
  for (const auto& [key, asks] : keys.unsupported) {
    // With no proxy, where it would listen is beside the point.
    const bool matters = policy.network == Network::proxy ||
                         (policy.network == Network::on && !key.ends_with("_url"));
    if (asks.value && matters)
      return fail("{}: cordon does not implement `{}`; remove it", asks.origin, key);
  }
  if (policy.network != Network::proxy) return {};

  for (const NetworkEntry& entry :
       entries_in_force(&NetworkKeys::domains, request, config, profile))
    CORDON_TRY(add_host_rule(entry.name, entry.allow, entry.origin, policy));
  for (const std::string& pattern : request.allowed_domains)
    CORDON_TRY(add_host_rule(pattern, true, "--allow-domain", policy));
  policy.proxy.socks = keys.socks.value_or(true);
  if (!keys.upstream.value_or(true)) return {};
  CORDON_ASSIGN(policy.proxy.upstream, Upstreams::from(host.environment));
  return {};
}

Result<> allow_sockets(const PolicyRequest& request, const Config& config, const Profile& profile,
                       RuleBuilder& rules, Policy& policy) {
  std::vector<NetworkEntry> entries =
      entries_in_force(&NetworkKeys::unix_sockets, request, config, profile);
  const size_t from_config = entries.size();
  for (const std::string& path : request.allowed_sockets)
    entries.push_back({path, true, "--allow-socket " + path});
  std::vector<Path> denied;
  for (size_t i = 0; i < entries.size(); ++i) {
    const NetworkEntry& entry = entries[i];
    const auto path = expand_path(entry.name, policy.home, i < from_config ? Path() : policy.cwd);
    if (!path) return in_context(entry.origin, path.error());
    CORDON_ASSIGN(const Resolved target, rules.locate(*path));
    if (!entry.allow) denied.push_back(target.path);
    // As with a missing folder to write, so that one config serves many machines.
    if (!entry.allow || target.info.kind == FileKind::missing) continue;
    if (target.info.kind != FileKind::special)
      return fail("{}: {} is not a socket", entry.origin, *path);
    CORDON_TRY(rules.add(*path, Access::read, Role::written, entry.origin));
    policy.unix_sockets.emplace(target.path, entry.origin);
  }
  for (const Path& path : denied) policy.unix_sockets.erase(path);
  return {};
}

Result<> check_sockets(const Policy& policy) {
  for (const auto& [path, origin] : policy.unix_sockets) {
    const Rule& rule = policy.decide(path);
    if (rule.access == Access::deny)
      return fail("{}: the socket {} is hidden ({})", origin, path, rule.origin);
  }
  return {};
}

}  // namespace cordon
