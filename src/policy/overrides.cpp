#include "policy/overrides.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "policy/spelling.h"

namespace cordon {
namespace {

void add_roots(const std::vector<std::string>& roots, Access access, Profile& profile) {
  const std::string origin = fmt::format("--{}-roots-json", name_of(access));
  for (const std::string& root : roots) {
    profile.entries.push_back({root, std::nullopt, access, origin, Entry::Syntax::literal, true});
  }
}

}  // namespace

void replace_roots(const CodexOverrides& overrides, Profile& profile) {
  auto& entries = profile.entries;
  if (overrides.write_roots) {
    for (Entry& entry : entries) {
      if (entry.access == Access::write) entry.access = Access::read;
    }
  }
  if (overrides.read_roots) {
    // A read rule inside a writable folder is a limit, and stays as one.
    for (Entry& entry : entries) entry.only_narrows = entry.access == Access::read;
    std::erase_if(entries,
                  [](const Entry& entry) { return entry.only_narrows && entry.path == ":root"; });
    add_roots(*overrides.read_roots, Access::read, profile);
    if (overrides.read_platform_roots) {
      entries.push_back(
          {":minimal", std::nullopt, Access::read, "--read-roots-include-platform-defaults"});
    }
  }
  if (overrides.write_roots) add_roots(*overrides.write_roots, Access::write, profile);
  std::ranges::stable_partition(entries, [](const Entry& entry) { return !entry.only_narrows; });
}

Result<> add_restrictions(const CodexOverrides& overrides, PathStyle style, RuleBuilder& rules) {
  const auto locate = [&](const std::string& text, const char* origin) -> Result<Resolved> {
    const auto path = Path::parse(text, style);
    return path ? rules.locate(*path) : in_context(origin, path.error());
  };
  for (const auto& [paths, access, origin] :
       {std::tuple(&overrides.never_read, Access::deny, "--deny-read-paths-json"),
        std::tuple(&overrides.never_write, Access::read, "--deny-write-paths-json")}) {
    for (const std::string& text : *paths) {
      CORDON_ASSIGN(const Resolved target, locate(text, origin));
      rules.seal(target, access, Role::written, origin);
    }
  }
  if (!overrides.home) return {};
  CORDON_ASSIGN(Resolved home, locate(*overrides.home, "--codex-home"));
  rules.withdraw_grant(home.path);
  rules.narrow(home, Access::read, Role::own_file, "--codex-home");
  return {};
}

Result<> name_desktop(const std::string& name, WindowsSettings& windows) {
  // cordon sets the desktop's DACL, so it must not be one of the system's.
  if (name.empty() || name.size() > 200 || name.contains('\\') || printable(name) != name ||
      is_one_of(fold_case(name), "DEFAULT WINLOGON DISCONNECT SCREEN-SAVER")) {
    return fail("`{}` cannot be a private desktop's name; give a new one, with no window station",
                name);
  }
  windows.private_desktop = true;
  windows.desktop = name;
  return {};
}

Result<> use_own_proxy(Policy& policy) {
  policy.network = Network::proxy;
  policy.network_origin = "--proxy-enforced";
  policy.proxy = {};
  for (const auto& [name, value] : policy.environment.variables()) {
    const std::string folded = fold_case(name);
    if (!folded.ends_with("_PROXY") || folded == "NO_PROXY") continue;
    std::string_view address = value;
    if (const size_t scheme = address.find("://"); scheme != std::string_view::npos)
      address.remove_prefix(scheme + 3);
    address = address.substr(0, address.find('/'));
    const auto server = Destination::parse(address.substr(address.rfind('@') + 1));
    if (server && server->port != 0 && server->is_loopback())
      policy.proxy.callers_ports.insert(server->port);
  }
  if (!policy.proxy.callers_ports.empty()) return {};
  return fail(
      "--proxy-enforced: no proxy variable of the command names a port of the loopback; set "
      "HTTP_PROXY");
}

}  // namespace cordon
