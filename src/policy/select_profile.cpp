#include <algorithm>
#include <iterator>
#include <set>

#include "base/text.h"
#include "policy/config.h"
#include "policy/spelling.h"

namespace cordon {
namespace {

constexpr size_t max_extends_depth = 100;

// Equal for two spellings of one key, so that a child overrides its parent however it is written.
std::string identity(std::string_view key, PathStyle style) {
  std::string text = is_absolute(key, style) ? "/" : "";
  for (const std::string_view name : split(key, separators(style))) {
    if (name != ".") text.append(name).push_back('/');
  }
  return style == PathStyle::windows ? fold_case(text) : text;
}

// Two subpath tables merge; a plain access and a table replace each other.
void override_entries(std::vector<Entry>& base, const std::vector<Entry>& child, PathStyle style) {
  std::set<std::string> keys;
  std::set<std::string> plain_keys;
  std::set<std::pair<std::string, std::string>> subpaths;
  for (const Entry& entry : child) {
    const std::string key = identity(entry.path, style);
    keys.insert(key);
    if (entry.subpath) {
      subpaths.emplace(key, identity(*entry.subpath, style));
    } else {
      plain_keys.insert(key);
    }
  }
  std::erase_if(base, [&](const Entry& entry) {
    const std::string key = identity(entry.path, style);
    if (!entry.subpath) return keys.contains(key);
    return plain_keys.contains(key) || subpaths.contains({key, identity(*entry.subpath, style)});
  });
  base.insert(base.end(), child.begin(), child.end());
}

Profile merge(Profile base, const Profile& child, PathStyle style) {
  override_entries(base.entries, child.entries, style);
  std::set<std::string> roots;
  for (const WorkspaceRoot& root : child.workspace_roots) roots.insert(identity(root.path, style));
  std::erase_if(base.workspace_roots, [&](const WorkspaceRoot& root) {
    return roots.contains(identity(root.path, style));
  });
  std::ranges::copy(child.workspace_roots, std::back_inserter(base.workspace_roots));
  if (child.glob_scan_max_depth) base.glob_scan_max_depth = child.glob_scan_max_depth;
  if (child.allow_commit) base.allow_commit = child.allow_commit;
  base.network = merged(std::move(base.network), child.network);
  if (child.unsupported) base.unsupported = child.unsupported;
  return base;
}

Result<Profile> built_in(const Traced<std::string>& name) {
  if (name.value == ":danger-full-access") {
    return fail(
        "{}: danger-full-access means no sandbox, and cordon runs nothing unconfined; use "
        "`:workspace` and name the other folders to write",
        name.origin);
  }
  const std::string origin = "profile " + name.value;
  Profile profile;
  profile.entries.push_back({":root", std::nullopt, Access::read, origin});
  if (name.value == ":workspace") {
    profile.entries.push_back({":workspace_roots", ".", Access::write, origin});
  }
  return profile;
}

Result<Profile> named(const Config& config, const Traced<std::string>& name, PathStyle style,
                      std::vector<std::string>& chain) {
  if (is_one_of(name.value, ":read-only :workspace :danger-full-access")) return built_in(name);
  const auto found = config.profiles.find(name.value);
  if (found == config.profiles.end()) {
    std::string known = ":read-only :workspace";
    for (const auto& [other, profile] : config.profiles) known += " " + other;
    return fail("{}: there is no profile `{}`; {}", name.origin, name.value,
                suggest(name.value, known));
  }
  if (std::ranges::count(chain, name.value) != 0) {
    return fail("{}: the profile `{}` extends itself; remove one `extends` of the cycle",
                name.origin, name.value);
  }
  if (chain.size() == max_extends_depth) {
    return fail("{}: more than {} profiles extend one another", name.origin, max_extends_depth);
  }
  chain.push_back(name.value);
  const Profile& profile = found->second;
  if (!profile.extends) return profile;
  CORDON_ASSIGN(Profile base, named(config, *profile.extends, style, chain));
  return merge(std::move(base), profile, style);
}

}  // namespace

NetworkKeys merged(NetworkKeys base, const NetworkKeys& child) {
  for (const auto list : {&NetworkKeys::domains, &NetworkKeys::unix_sockets}) {
    std::set<std::string_view> names;
    for (const NetworkEntry& entry : child.*list) names.insert(entry.name);
    std::erase_if(base.*list,
                  [&](const NetworkEntry& entry) { return names.contains(entry.name); });
    std::ranges::copy(child.*list, std::back_inserter(base.*list));
  }
  for (const auto flag :
       {&NetworkKeys::local_binding, &NetworkKeys::socks, &NetworkKeys::upstream}) {
    if (child.*flag) base.*flag = child.*flag;
  }
  if (child.enabled) base.enabled = child.enabled;
  for (const auto& [key, asks] : child.unsupported) base.unsupported[key] = asks;
  return base;
}

Result<Profile> select_profile(const Config& config, const std::optional<std::string>& name,
                               PathStyle style) {
  std::vector<std::string> chain;
  if (name) return named(config, {*name, "--profile"}, style, chain);
  if (config.default_permissions) return named(config, *config.default_permissions, style, chain);
  if (!config.profiles.empty()) {
    return fail(
        "{}: it has profiles and does not say which to use; set `default_permissions` or "
        "pass -P {}",
        config.file, config.profiles.begin()->first);
  }
  const auto mode = config.sandbox_mode.value_or(Traced<std::string>{":workspace", ""});
  CORDON_ASSIGN(Profile profile, built_in(mode));
  if (mode.value != ":workspace") return profile;
  return merge(std::move(profile), config.workspace_write, style);
}

}  // namespace cordon
