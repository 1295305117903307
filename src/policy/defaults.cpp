#include "policy/defaults.h"

#include <algorithm>

#include "base/text.h"
#include "policy/git_repository.h"
#include "policy/ssh_config.h"

namespace cordon {
namespace {

constexpr std::string_view credentials_everywhere =
    ".ssh .tsh .brev .gnupg .aws .azure .kube .docker .npm .pki .terraform.d "
    ".netrc .git-credentials .npmrc .pypirc .vault-token .cargo/credentials "
    ".cargo/credentials.toml .gem/credentials .codex/auth.json .claude/.credentials.json";
constexpr std::string_view credentials_on_windows = ".config _netrc";
// Linux tools keep their ordinary settings under .config too.
constexpr std::string_view credentials_on_linux =
    ".pgpass .my.cnf .password-store .mozilla .local/share/keyrings .config/gh .config/glab-cli "
    ".config/hub .config/git/credentials .config/github-copilot .config/gcloud .config/doctl "
    ".config/op .config/rclone .config/sops .config/containers/auth.json .config/google-chrome "
    ".config/chromium";

// Returns what is there, unless it is a cycle of links.
Result<std::optional<Resolved>> protect(const Path& path, const std::string& origin,
                                        RuleBuilder& rules) {
  CORDON_ASSIGN(auto target, rules.locate_unless_cycle(path));
  if (target) rules.narrow(*target, Access::read, Role::protected_name, origin);
  return target;
}

}  // namespace

Result<> replace_system_folders(RuleBuilder& rules, const Policy& policy) {
  for (const char* name : {"/tmp", "/dev", "/proc"}) {
    CORDON_ASSIGN(const Path written, Path::parse(name, PathStyle::posix));
    CORDON_ASSIGN(const Resolved folder, rules.locate(written));
    const bool is_temp = written.name() == "tmp";
    if (folder.info.kind != FileKind::folder) continue;

    // The folders that the command works in keep the access that they had.
    std::vector<Path> kept = policy.workspaces;
    kept.push_back(policy.cwd);
    for (const Path& path : kept) {
      const Rule& rule = policy.decide(path);
      const bool inside = folder.path.contains(path) && (is_temp || path != folder.path);
      if (inside && !folder.path.contains(rule.path) && rule.access != Access::deny) {
        CORDON_TRY(rules.add(path, rule.access, rule.role, rule.origin));
      }
    }

    if (const auto own = policy.rules.find(folder.path); own != policy.rules.end()) {
      const Rule& rule = own->second;
      if (is_temp && rule.access != Access::deny) continue;
      if (rule.access == Access::write) {
        return fail(
            "{}: the command has a {} of its own, and cannot write the host's; name one "
            "path below it",
            rule.origin, name);
      }
    }
    rules.put({folder.path, Access::deny, Role::replaced, FileKind::folder,
               fmt::format("default: the command has a {} of its own", name)});
  }
  return {};
}

Result<std::vector<Credential>> find_credentials(RuleBuilder& rules, FileView& files,
                                                 const Host& host) {
  std::vector<Path> homes{host.home};
  if (!host.account_home.empty() && host.account_home != host.home)
    homes.push_back(host.account_home);
  const bool windows = files.style() == PathStyle::windows;
  std::vector<Credential> found;
  found.reserve(64 * homes.size());
  for (const Path& home : homes) {
    for (const auto list :
         {credentials_everywhere, windows ? credentials_on_windows : credentials_on_linux}) {
      for (const std::string_view name : split(list, " ")) {
        CORDON_ASSIGN(const Path path, home.join(name));
        CORDON_ASSIGN(auto target, rules.locate_unless_cycle(path));
        if (target) found.push_back({*std::move(target), "default: credentials"});
      }
    }
    for (const Path& path : files_in_ssh_config(home, files)) {
      CORDON_ASSIGN(Resolved target, rules.locate(path));
      found.push_back({std::move(target), "default: named by the SSH config"});
    }
  }
  return found;
}

Result<> protect_dot_git(const Path& top, const std::string& origin, RuleBuilder& rules,
                         const Policy& policy, FileView& files) {
  CORDON_ASSIGN(const auto target, protect(top.child(".git"), origin, rules));
  if (!target || target->info.kind != FileKind::file ||
      policy.decide(target->path).access == Access::write) {
    return {};
  }
  // A worktree's or submodule's `.git` is a file that names the real folder.
  CORDON_ASSIGN(const auto named, read_git_pointer(target->path, top, files, "gitdir:"));
  if (!named) return {};
  CORDON_TRY(
      protect(*named, fmt::format("default: the git folder that {} names", target->path), rules));
  return {};
}

Result<> protect_names(RuleBuilder& rules, const Policy& policy, FileView& files) {
  const std::string origin = "default: a protected name";
  for (const Path& root : policy.writable_folders()) {
    CORDON_TRY(protect_dot_git(root, origin, rules, policy, files));
    for (const std::string_view name : {".codex", ".agents", ".aws"})
      CORDON_TRY(protect(root.child(name), origin, rules));
  }
  return {};
}

Result<> protect_cordon_home(RuleBuilder& rules, const Path& cordon_home, bool in_use) {
  CORDON_ASSIGN(Resolved home, rules.locate(cordon_home));
  CORDON_ASSIGN(Resolved state, rules.locate(StateFolders::in(cordon_home).root));
  if (in_use) home.info.kind = state.info.kind = FileKind::folder;
  rules.narrow(home, Access::read, Role::own_file, "default: cordon's home");
  rules.seal(state, Access::deny, Role::own_file, "default: cordon's state");
  // Even when this launch reads another config, a later one may read this.
  CORDON_ASSIGN(const Resolved config, rules.locate(cordon_home.child("config.toml")));
  rules.seal(config, Access::read, Role::own_file, "default: cordon's config");
  return {};
}

}  // namespace cordon
