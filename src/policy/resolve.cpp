#include "policy/resolve.h"

#include <algorithm>

#include "base/digest.h"
#include "policy/binder.h"
#include "policy/caches.h"
#include "policy/commits.h"
#include "policy/config.h"
#include "policy/defaults.h"
#include "policy/git_orders.h"
#include "policy/network.h"
#include "policy/overrides.h"
#include "policy/saved_text.h"
#include "policy/submodules.h"

namespace cordon {
namespace {

constexpr size_t max_config_size = 8 << 20;
constexpr size_t max_workspace_roots = 100'000;

// What the user wrote, and the files that it came from.
struct Sources {
  Config config;
  Profile profile;
  std::vector<Path> files;
};

Result<std::string> read_text(const Path& file, FileView& files) {
  CORDON_ASSIGN(std::string text, files.read(file, max_config_size));
  return decode_text(std::move(text), file.text());
}

Result<Sources> load_sources(const PolicyRequest& request, const Host& host,
                             const Path& cordon_home, FileView& files) {
  Sources sources;
  std::optional<Path> config_file;
  if (request.config_file) {
    CORDON_ASSIGN(config_file, expand_path(*request.config_file, host.home, host.cwd));
  } else {
    CORDON_ASSIGN(const Resolved folder, files.resolve(cordon_home));
    const Path usual = folder.path.child("config.toml");
    CORDON_ASSIGN(const Resolved found, files.resolve(usual));
    // A config that is a dangling link, or out of reach, is an error and not an empty one.
    const bool absent =
        found.info.kind == FileKind::missing && found.path == usual && found.closed_folder.empty();
    if (!absent && !found.info.placeholder) config_file = usual;
  }
  if (config_file) {
    CORDON_ASSIGN(const std::string text, read_text(*config_file, files));
    CORDON_ASSIGN(sources.config, parse_config(text, *config_file));
    sources.files.push_back(*config_file);
  }

  if (request.profile.has_value() + request.profile_json_file.has_value() +
          request.profile_json.has_value() >
      1) {
    return fail("a profile's name and a PermissionProfile both choose the profile; give one");
  }
  if (request.profile_json) {
    if (request.profile_json->size() > max_config_size)
      return fail("the permission profile is over {} bytes", max_config_size);
    CORDON_ASSIGN(sources.profile,
                  parse_profile_json(*request.profile_json, "the permission profile"));
  } else if (request.profile_json_file) {
    CORDON_ASSIGN(const Path file, expand_path(*request.profile_json_file, host.home, host.cwd));
    CORDON_ASSIGN(const std::string text, read_text(file, files));
    CORDON_ASSIGN(sources.profile, parse_profile_json(text, file.text()));
    sources.files.push_back(file);
  } else {
    CORDON_ASSIGN(sources.profile, select_profile(sources.config, request.profile, files.style()));
  }
  if (const auto& key = sources.profile.unsupported) {
    return fail("{}: cordon does not implement `{}`; remove it", key->origin, key->value);
  }
  for (const auto& [paths, access] :
       {std::pair(&request.read, Access::read), std::pair(&request.write, Access::write),
        std::pair(&request.deny, Access::deny)}) {
    for (const std::string& path : *paths) {
      sources.profile.entries.push_back({path, std::nullopt, access,
                                         fmt::format("--{} {}", name_of(access), path),
                                         Entry::Syntax::flag});
    }
  }
  if (request.allow_commit) sources.profile.allow_commit = {true, "--allow-commit"};
  replace_roots(request.codex, sources.profile);
  return sources;
}

Result<Path> existing_folder(const Result<Path>& path, std::string_view what, RuleBuilder& rules) {
  if (!path) return in_context(what, path.error());
  CORDON_ASSIGN(Resolved found, rules.locate_grant(*path, std::string(what)));
  if (found.info.kind == FileKind::folder) return std::move(found.path);
  if (!found.closed_folder.empty()) {
    return fail("{} {} is out of reach: you may not enter {}", what, *path, found.closed_folder);
  }
  return fail("{} {} {}; name a folder that exists", what, *path,
              found.info.kind == FileKind::missing ? "does not exist" : "is not a folder");
}

Result<> find_workspaces(const PolicyRequest& request, const Host& host, const Profile& profile,
                         RuleBuilder& rules, Policy& policy) {
  const auto cwd = request.cwd ? expand_path(*request.cwd, host.home, host.cwd) : host.cwd;
  CORDON_ASSIGN(policy.cwd, existing_folder(cwd, "the working directory", rules));
  for (const std::string& text : request.workspaces) {
    CORDON_ASSIGN(Path root, existing_folder(expand_path(text, host.home, policy.cwd),
                                             "the workspace", rules));
    policy.workspaces.push_back(std::move(root));
  }
  if (request.workspaces.empty()) {
    policy.workspaces.push_back(policy.cwd);
  }

  std::ranges::sort(policy.workspaces);
  policy.workspaces.erase(std::ranges::unique(policy.workspaces).begin(), policy.workspaces.end());
  std::string identity;
  for (const Path& root : policy.workspaces) identity.append(root.key()).push_back('\0');
  policy.temp = policy.state.temps.child(digest_name(identity));

  if (profile.workspace_roots.size() > max_workspace_roots)
    return fail("there are over {} workspace roots", max_workspace_roots);
  for (const WorkspaceRoot& root : profile.workspace_roots) {
    if (!root.enabled) continue;
    const auto path = expand_path(root.path, host.home, policy.cwd);
    if (!path) return in_context(root.origin, path.error());
    policy.workspaces.push_back(*path);
  }
  return {};
}

// The working directory is the workspace unasked, so it must not be a place that needs asking.
Result<> check_implied_workspace(const Profile& profile, const Host& host,
                                 const std::vector<Credential>& credentials, const Policy& policy) {
  const bool granted = std::ranges::any_of(profile.entries, [](const Entry& entry) {
    return names_workspaces(entry.path) && entry.access != Access::deny;
  });
  const Path& cwd = policy.cwd;
  const char* const problem =
      cwd.is_root()                                           ? "is a root"
      : cwd == policy.home || cwd.contains(host.account_home) ? "holds your whole home"
      : std::ranges::any_of(credentials,
                            [&](const Credential& one) { return one.target.path.contains(cwd); })
          ? "holds credentials"
          : nullptr;
  if (!granted || !problem) return {};
  return fail(
      "the working directory {0} {1}; change to a project's folder, or pass --workspace {0} if you "
      "mean it",
      cwd, problem);
}

Result<> check_limits(const Limits& limits) {
  using namespace std::chrono;
  if (limits.timeout && (*limits.timeout < 1ms || *limits.timeout > days(3650)))
    return fail("the timeout must be from 1 ms to 3650 days");
  if (limits.memory_bytes && (*limits.memory_bytes < 1 << 20 || *limits.memory_bytes > 1ULL << 50))
    return fail("the memory limit must be from 1M to 1024T");
  if (limits.processes == 0U) return fail("the limit on processes must be at least 1");
  return {};
}

Result<Path> default_cordon_home(const Host& host) {
  const PathStyle style = host.home.style();
  const std::string* local = host.environment.find("LOCALAPPDATA");
  if (style == PathStyle::posix || !local || !is_absolute(*local, style))
    return host.home.join(usual_cordon_home(style));
  return Path::parse(*local + "/cordon", PathStyle::windows);
}

Result<Path> account_cordon_home(const Host& host) {
  if (host.home.style() == PathStyle::posix || host.account_home.empty()) {
    return default_cordon_home(host);
  }
  return host.account_home.join(usual_cordon_home(PathStyle::windows));
}

Result<StateFolders> state_in(const Path& cordon_home, FileView& files) {
  CORDON_ASSIGN(const Resolved root, files.resolve(StateFolders::in(cordon_home).root));
  return StateFolders::at(root.path);
}

Result<Path> find_cordon_home(const Host& host) {
  const std::string* chosen = host.environment.find("CORDON_HOME");
  auto home = chosen && !chosen->empty() ? expand_path(*chosen, host.home, host.cwd)
                                         : default_cordon_home(host);
  if (!home) return in_context("CORDON_HOME", home.error());
  return home;
}

Result<> protect_own_files(RuleBuilder& rules, const Host& host, const Path& cordon_home,
                           const Sources& sources) {
  CORDON_ASSIGN(const Path usual_home, default_cordon_home(host));
  if (usual_home != cordon_home) CORDON_TRY(protect_cordon_home(rules, usual_home, false));
  CORDON_ASSIGN(const Path own_home, account_cordon_home(host));
  if (own_home != usual_home && own_home != cordon_home) {
    CORDON_TRY(protect_cordon_home(rules, own_home, false));
  }
  CORDON_TRY(protect_cordon_home(rules, cordon_home, true));
  for (const Path& file : sources.files) {
    CORDON_ASSIGN(const Resolved target, rules.locate(file));
    rules.seal(target, Access::read, Role::own_file, "default: the config in use");
  }
  if (!host.executable.empty()) {
    CORDON_ASSIGN(const Resolved target, rules.locate(host.executable));
    rules.seal(target, Access::read, Role::own_file, "default: cordon's executable");
  }
  return {};
}

// Points the temp variables at the workspace's own folder, unless a rule opens the shared one.
// Returns the workspace's own, as the command sees it.
Result<Path> provide_temp(bool inherits, RuleBuilder& rules, const Profile& profile,
                          const Host& host, FileView& files, Policy& policy) {
  Path own = policy.temp;
  std::string folder = own.text();
  bool needs_rule = true;
  if (files.style() == PathStyle::posix) {
    CORDON_ASSIGN(const Resolved slash_tmp, files.resolve(*Path::parse("/tmp", PathStyle::posix)));
    const Rule& rule = policy.decide(slash_tmp.path);
    needs_rule = rule.role != Role::replaced;
    if (!needs_rule) own = slash_tmp.path;
    if (!needs_rule || rule.access == Access::write) folder = "/tmp";
  }
  if (needs_rule) {
    rules.put({policy.temp, Access::write, Role::temp, FileKind::folder,
               "default: this workspace's temp folder"});
  }
  const bool shared = std::ranges::any_of(profile.entries, [](const Entry& entry) {
    return entry.path == ":tmpdir" && entry.access == Access::write;
  });
  for (const char* name : {"TMPDIR", "TEMP", "TMP"}) {
    const std::string* value = policy.environment.find(name);
    const std::string* inherited = host.environment.find(name);
    if (inherits && value && (!inherited || *inherited != *value))
      continue;  // Set by a flag or the config.
    // An inherited value is of use only where a rule makes it writable.
    if (value && (shared || !inherits)) {
      const auto path = Path::parse(*value, files.style());
      const auto target = path ? files.resolve(*path) : Failure(path.error());
      if (target && policy.decide(target->path).access == Access::write) continue;
    }
    policy.environment.set(name, folder);
  }
  return own;
}

}  // namespace

Result<StateFolders> find_state_folders(const Host& host, FileView& files) {
  CORDON_ASSIGN(const Path cordon_home, find_cordon_home(host));
  return state_in(cordon_home, files);
}

Result<StateFolders> find_account_state(const Host& host, FileView& files) {
  CORDON_ASSIGN(const Path cordon_home, account_cordon_home(host));
  return state_in(cordon_home, files);
}

Result<Policy> resolve_policy(const PolicyRequest& request, const Host& host, FileView& files,
                              const NetworkChosen& network_chosen) {
  CORDON_ASSIGN(const Path cordon_home, find_cordon_home(host));
  CORDON_ASSIGN(const Sources sources, load_sources(request, host, cordon_home, files));

  Policy policy;
  policy.everything.origin = "default: no rule allows it";
  CORDON_TRY(check_limits(request.limits));
  policy.limits = request.limits;
  policy.windows = sources.config.windows;
  if (request.codex.desktop) CORDON_TRY(name_desktop(*request.codex.desktop, policy.windows));
  policy.windows.proxy_sid = request.codex.proxy_sid;
  CORDON_TRY(choose_network(request, sources.config, sources.profile, host, policy));
  const VariableRules no_variables{VariableRules::Inherit::none};
  CORDON_ASSIGN(
      policy.environment,
      choose_variables(host.environment,
                       request.inherit_environment ? sources.config.variables : no_variables,
                       request.environment, files.style()));
  if (request.codex.own_proxy) CORDON_TRY(use_own_proxy(policy));
  if (network_chosen) CORDON_TRY(network_chosen(policy.network));
  RuleBuilder rules(policy, files);
  CORDON_ASSIGN(const Resolved home, rules.locate(host.home));
  policy.home = home.path;
  CORDON_ASSIGN(policy.state, find_state_folders(host, files));
  policy.account_state = policy.state;
  if (files.style() == PathStyle::windows) {
    CORDON_ASSIGN(policy.account_state, find_account_state(host, files));
  }
  CORDON_TRY(find_workspaces(request, host, sources.profile, rules, policy));
  if (policy.environment.find("PWD")) policy.environment.set("PWD", policy.cwd.text());
  CORDON_TRY(rules.note_workspaces());

  CORDON_ASSIGN(const auto credentials, find_credentials(rules, files, host));
  if (request.workspaces.empty())
    CORDON_TRY(check_implied_workspace(sources.profile, host, credentials, policy));

  Binder binder(rules, policy, host, files, sources.profile.glob_scan_max_depth);
  for (const Entry& entry : sources.profile.entries) CORDON_TRY(binder.bind(entry));
  CORDON_TRY(allow_sockets(request, sources.config, sources.profile, rules, policy));
  const bool for_linux =
      request.backend == Backend::automatic || request.backend == Backend::linux_namespaces;
  if (files.style() == PathStyle::posix && for_linux)
    CORDON_TRY(replace_system_folders(rules, policy));
  std::vector<Repository> repositories;
  if (const auto& commits = sources.profile.allow_commit; commits && commits->value) {
    CORDON_ASSIGN(repositories,
                  open_repositories(rules, policy, files, credentials, commits->origin));
  }
  CORDON_TRY(binder.hide_glob_matches());
  CORDON_TRY(add_restrictions(request.codex, files.style(), rules));
  for (const Credential& found : credentials)
    rules.narrow(found.target, Access::deny, Role::credential, found.origin);
  CORDON_TRY(protect_own_files(rules, host, cordon_home, sources));
  CORDON_TRY(protect_names(rules, policy, files));
  CORDON_ASSIGN(const auto closed, protect_submodules(rules, policy, files));
  CORDON_TRY(protect_git_orders(closed, {rules, policy, files, host}));
  CORDON_TRY(protect_repositories(repositories, rules, policy, files, host));
  CORDON_TRY(rules.cover_aliases());
  CORDON_ASSIGN(const Path temp, provide_temp(request.inherit_environment, rules, sources.profile,
                                              host, files, policy));
  if (!writes_workspace(policy) && files.style() == PathStyle::windows) {
    CORDON_ASSIGN(const Resolved caches, rules.locate(temp.child(cache_folder)));
    rules.narrow(caches, Access::read, Role::protected_name, "default: the workspace's caches");
  }
  const auto may_set = [&](std::string_view name) {
    return is_left_open(name, sources.config.variables, request.environment);
  };
  if (request.inherit_environment) provide_caches(temp, may_set, files, policy);
  CORDON_TRY(rules.finish());
  CORDON_TRY(check_sockets(policy));
  return policy;
}

}  // namespace cordon
