#include "policy/commits.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "policy/binder.h"
#include "policy/git_orders.h"
#include "policy/git_traps.h"

namespace cordon {
namespace {

constexpr int deepest_module = 32;
// A `commondir` that names its own folder means the same as none. libgit2 needs the slash.
constexpr std::string_view own_folder = "./\n";

constexpr std::string_view limits =
    "Commits are allowed, so the command can add a repository of its own to the index, put links "
    "in the git folder, or begin a rebase. git outside may then run what the command chose. cordon "
    "looks for the first two when the command ends.";

// Whoever can write a working tree can make its `.git` name any repository. So a git folder that is
// not writable anyway must name the working tree in turn.
Result<> check_ownership(const Repository& repository, const Policy& policy, FileView& files) {
  const auto& [top, own, common] = repository;
  if (common.contains(top)) {
    return fail("the git folder {} holds the working tree and whatever lies beside it; move {} out",
                common, top);
  }
  bool belongs = own == top.child(".git") || policy.decide(own).access == Access::write;
  if (own != common) {
    CORDON_ASSIGN(const auto back, read_git_pointer(own.child("gitdir"), own, files));
    CORDON_ASSIGN(const Resolved tree, files.resolve(back.value_or(own).parent()));
    belongs = own.parent() == common.child("worktrees") && back && tree.path == top;
  } else {
    CORDON_ASSIGN(const auto tree, configured_worktree(own, files));
    // git passes over `core.worktree` while there is a `commondir`.
    if (tree && *tree != top) {
      return fail(
          "the repository in {} has its working tree elsewhere, in {}; remove its "
          "`core.worktree`, or do without commits",
          top, *tree);
    }
    belongs |= tree.has_value();
  }
  if (belongs) return {};
  return fail("{} leads to {}, which does not lead back; {}", top.child(".git"), own,
              own != common ? "run `git worktree repair` if it is your worktree"
                            : "if it is this folder's repository, make it writable with --write");
}

Result<> open_folder(const Path& folder, RuleBuilder& rules, const Policy& policy,
                     const std::vector<Credential>& credentials, const std::string& origin) {
  const Rule& rule = policy.decide(folder);
  const bool denied =
      rule.access == Access::deny && !rule.path.empty() && rule.role != Role::replaced;
  if (denied || (rule.path == folder && rule.access == Access::read)) {
    return fail("commits need to write {}, and {} forbids that; remove one of the two", folder,
                rule.origin);
  }
  if (std::ranges::any_of(
          credentials, [&](const Credential& one) { return one.target.path.contains(folder); }) &&
      rule.access != Access::write) {
    return fail("{} lies among your credentials; make it writable with --write if you mean it",
                folder);
  }
  return rules.add(folder, Access::write, Role::protected_name, origin);
}

// For one repository.
class Protector {
 public:
  Protector(RuleBuilder& rules, const Policy& policy, FileView& files, const Host& host)
      : rules_(rules), policy_(policy), files_(files), orders_(rules, policy, files, host) {}

  // `main_is_open` says that commits are allowed in the main worktree.
  Result<> protect(const Repository& repository, bool main_is_open) {
    const auto& [top, own, common] = repository;
    tops_ = {top};
    CORDON_TRY(protect_shared(common));
    CORDON_TRY(protect_state(common));
    if (own != common) CORDON_TRY(protect_state(own));
    if (!main_is_open) {
      for (const char* name : {"HEAD", "index"}) CORDON_TRY(if_present(common.child(name)));
    }
    if (common.name() == ".git") tops_.insert(common.parent());
    for (const Path& tree : tops_) CORDON_TRY(keep_from_becoming_a_repository(tree));
    CORDON_TRY(protect_other_worktrees(common));
    CORDON_TRY(orders_.protect_users_configs());
    return protect_hooks(repository);
  }

 private:
  Result<> if_present(const Path& path) {
    CORDON_ASSIGN(const Resolved target, files_.resolve(path));
    if (target.info.kind != FileKind::missing) CORDON_TRY(orders_.protect(path));
    return {};
  }

  Result<std::vector<Path>> children(const Path& folder, FileKind wanted) {
    CORDON_ASSIGN(const Resolved target, files_.resolve(folder));
    std::vector<Path> found;
    if (target.info.kind != FileKind::folder) return found;
    const auto listed = files_.list(target.path, [&](std::string_view name, FileKind kind) {
      if (kind == wanted) found.push_back(target.path.child(name));
    });
    if (!listed && !is_not_found(listed.error())) return Failure(listed.error());
    return found;
  }

  Result<> protect_shared(const Path& common) {
    for (const char* name : {"worktrees", "remotes", "branches"})
      CORDON_TRY(orders_.protect(common.child(name)));
    CORDON_TRY(orders_.protect_file(common.child("objects").child("info").child("alternates")));
    CORDON_TRY(if_present(common.child("info").child("exclude")));
    CORDON_TRY(lock(common.child("config")));
    return orders_.protect_config(common.child("config"));
  }

  // What each worktree has for itself.
  Result<> protect_state(const Path& folder) {
    CORDON_TRY(orders_.protect_file(folder.child("commondir"), own_folder));
    // A placeholder for one of the last three would stop git outside, or look like work under way.
    for (const char* name : {"gitdir", "rebase-merge", "rebase-apply", "sequencer"})
      CORDON_TRY(if_present(folder.child(name)));
    CORDON_TRY(lock(folder.child("config.worktree")));
    CORDON_TRY(orders_.protect_config(folder.child("config.worktree")));
    CORDON_TRY(orders_.protect(folder.child("modules")));
    return protect_submodules(folder.child("modules"), 0);
  }

  // git outside would write the new config where the command can change it, and then rename it
  // over the protected one, which ends the protection.
  Result<> lock(const Path& config_file) {
    CORDON_ASSIGN(const Resolved real, files_.resolve(config_file));
    const Path path = real.path.parent().child(fmt::format("{}.lock", real.path.name()));
    CORDON_ASSIGN(const Resolved target, orders_.protect(path));
    if (target.info.kind != FileKind::file || rules_.is_named(path)) return {};
    return with_kind(
        ErrorKind::stale,
        fail("git is changing {}; try again, or remove {} if no git is running", real.path, path));
  }

  Result<> protect_hooks(const Repository& repository) {
    // The hooks of a push run in the git folder, and a relative path starts there.
    tops_.insert({repository.common, repository.own});
    CORDON_ASSIGN(auto folders, orders_.protect_hook_folders(tops_));
    CORDON_ASSIGN(folders.emplace_back(), orders_.protect(repository.common.child("hooks")));
    for (const Resolved& target : folders) {
      if (std::ranges::count(policy_.workspaces, target.path) != 0 &&
          policy_.decide(target.path).access == Access::write) {
        return fail("git runs hooks from the workspace {} itself; give them a folder of their own",
                    target.path);
      }
      CORDON_ASSIGN(const auto links, children(target.path, FileKind::link));
      for (const Path& link : links) CORDON_TRY(orders_.protect_file(link));
    }
    return {};
  }

  Result<> protect_other_worktrees(const Path& common) {
    CORDON_ASSIGN(const auto folders, children(common.child("worktrees"), FileKind::folder));
    for (const Path& folder : folders) {
      CORDON_TRY(orders_.protect_config(folder.child("config.worktree")));
      CORDON_ASSIGN(const auto pointer, read_git_pointer(folder.child("gitdir"), folder, files_));
      if (!pointer) continue;
      CORDON_ASSIGN(const Resolved found, files_.resolve(*pointer));
      if (found.info.kind != FileKind::file) continue;
      CORDON_TRY(orders_.protect(common.contains(found.path) ? pointer->parent() : *pointer));
      tops_.insert(pointer->parent());
    }
    return {};
  }

  // The `.git` file of each. A submodule's name may have slashes, and it may have submodules.
  Result<> protect_submodules(const Path& parent, int depth) {
    if (depth > deepest_module) return {};
    CORDON_ASSIGN(const auto folders, children(parent, FileKind::folder));
    for (const Path& folder : folders) {
      CORDON_ASSIGN(const FileInfo head, files_.info(folder.child("HEAD")));
      const bool is_git_folder = head.kind == FileKind::file;
      CORDON_TRY(protect_submodules(is_git_folder ? folder.child("modules") : folder, depth + 1));
      if (!is_git_folder) continue;
      CORDON_ASSIGN(const auto top, configured_worktree(folder, files_));
      if (top) CORDON_TRY(if_present(top->child(".git")));
    }
    return {};
  }

  // If HEAD is spoilt, git asks whether the working tree is itself a bare repository. That takes a
  // `commondir`, or both `refs` and `objects`. A placeholder for `HEAD` would make that word
  // ambiguous in every git command.
  Result<> keep_from_becoming_a_repository(const Path& top) {
    CORDON_ASSIGN(const Resolved dot_git, files_.resolve(top.child(".git")));
    // git goes no further than a `.git` file.
    if (dot_git.info.kind != FileKind::folder || policy_.decide(top).access != Access::write)
      return {};
    CORDON_ASSIGN(const Resolved redirect, orders_.protect(top.child("commondir")));
    bool closed = false;
    for (const char* name : {"refs", "objects"}) {
      CORDON_ASSIGN(const FileInfo found, files_.info(top.child(name)));
      CORDON_ASSIGN(const bool empty, is_empty_folder(top.child(name), files_));
      if (found.kind != FileKind::missing && !empty) continue;
      CORDON_TRY(orders_.protect(top.child(name)));
      closed = true;
      // An empty folder without the mark may be a placeholder, or may stay.
      if (found.kind == FileKind::missing || found.placeholder) break;
    }
    if (closed && redirect.info.kind != FileKind::file) return {};
    return fail("{} has {}, so a command could make git take it for a bare repository; rename {}",
                top, closed ? "a file `commondir`" : "both `refs` and `objects`",
                closed ? "it" : "one");
  }

  RuleBuilder& rules_;
  const Policy& policy_;
  FileView& files_;
  GitOrders orders_;
  std::set<Path> tops_;
};

// It may be the user's own, so it stays. A repository can at least be kept from changing.
Result<> accept_old_trap(const GitTrap& trap, RuleBuilder& rules, FileView& files) {
  if (trap.kind != GitTrap::repository) return {};
  CORDON_TRY(rules.locate(trap.path));
  const auto named = read_git_pointer(trap.target, trap.target.parent(), files, "gitdir:");
  for (const Path& path : {trap.target, named.value_or(std::nullopt).value_or(trap.target)}) {
    CORDON_ASSIGN(const auto found, rules.locate_unless_cycle(path));
    if (found && found->info.kind != FileKind::missing)
      rules.narrow(*found, Access::read, Role::protected_name, std::string(git_takes_orders));
  }
  return {};
}

// One may be left from a launch that was killed, or whose descendants outlived it.
Result<> watch(const std::vector<Repository>& repositories, RuleBuilder& rules, Policy& policy,
               FileView& files) {
  auto watch = std::make_shared<GitWatch>(repositories);
  find_git_traps(repositories, policy, files, [&](const GitTrap& trap) {
    watch->old_traps.insert(trap);
    return true;
  });
  for (const GitTrap& trap : watch->old_traps) {
    CORDON_TRY(accept_old_trap(trap, rules, files));
    // No command can have made these two.
    const bool kept_by_rules = std::ranges::any_of(repositories, [&](const Repository& repository) {
      return trap.path == repository.common.child("hooks") ||
             trap.path == repository.common.child("config");
    });
    const Path& subject = trap.target.empty() ? trap.path : trap.target;
    const Rule& rule = policy.decide(subject);
    const bool vouched_for = rule.path == subject && rule.role == Role::written &&
                             rule.access != Access::deny &&
                             std::ranges::count(policy.workspaces, subject) == 0;
    if (kept_by_rules || vouched_for || watch->warnings.size() == most_traps_named) continue;
    watch->warnings.push_back(fmt::format(
        "{}; an earlier command may have left that, so remove it, or if it is yours, pass --{} {}",
        trap.text(), trap.kind == GitTrap::repository ? "read" : "write",
        printable(subject.text())));
    policy.notes.push_back(watch->warnings.back());
  }
  policy.git_watch = std::move(watch);
  return {};
}

}  // namespace

Result<std::vector<Repository>> open_repositories(RuleBuilder& rules, Policy& policy,
                                                  FileView& files,
                                                  const std::vector<Credential>& credentials,
                                                  const std::string& origin) {
  std::map<Path, Repository> by_top;
  for (const Path& written : policy.workspaces) {
    CORDON_ASSIGN(const Resolved workspace, files.resolve(written));
    if (policy.decide(workspace.path).access != Access::write) continue;
    CORDON_ASSIGN(const auto found, find_repository(workspace.path, files));
    // A repository of the whole home is not every project's.
    if (!found || (found->top != workspace.path && found->top.contains(policy.home))) continue;
    if (const auto owned = check_ownership(*found, policy, files); !owned)
      return in_context(origin, owned.error());
    by_top.emplace(found->top, *found);
  }
  std::vector<Repository> repositories;
  for (const auto& [top, repository] : by_top) {
    for (const Path& folder : {repository.common, repository.own}) {
      if (const auto opened = open_folder(folder, rules, policy, credentials, origin); !opened)
        return in_context(origin, opened.error());
    }
    repositories.push_back(repository);
  }
  policy.notes.emplace_back(
      repositories.empty()
          ? "Commits are allowed, but no writable workspace is in a git repository."
          : limits);
  return repositories;
}

Result<> protect_repositories(const std::vector<Repository>& repositories, RuleBuilder& rules,
                              Policy& policy, FileView& files, const Host& host) {
  if (repositories.empty()) return {};
  std::set<Path> opened;
  for (const Repository& repository : repositories) opened.insert(repository.own);
  for (const Repository& repository : repositories) {
    Protector protector(rules, policy, files, host);
    CORDON_TRY(protector.protect(repository, opened.contains(repository.common)));
  }
  return watch(repositories, rules, policy, files);
}

}  // namespace cordon
