#include "policy/submodules.h"

#include <set>

#include "policy/defaults.h"
#include "policy/gitlinks.h"

namespace cordon {
namespace {

constexpr size_t most_submodules = 10'000;

// ERROR_SHARING_VIOLATION or ERROR_LOCK_VIOLATION, which a running command can cause at will.
bool is_locked(const Error& error) {
  return host_path_style == PathStyle::windows && (error.os_code == 32 || error.os_code == 33);
}

class Guard {
 public:
  Guard(RuleBuilder& rules, Policy& policy, FileView& files)
      : rules_(rules), policy_(policy), files_(files) {}

  // Not only the nearest repository counts, since an earlier command may have made that one.
  Result<std::vector<Repository>> run() && {
    for (Path at : policy_.writable_folders()) {
      while (add_top(at)) at = at.parent();
    }
    while (!unsearched_.empty()) {
      const Path top = std::move(unsearched_.back());
      unsearched_.pop_back();
      CORDON_TRY(search(top));
    }
    return std::move(repositories_);
  }

 private:
  bool writable(const Path& path) const { return policy_.decide(path).access == Access::write; }

  bool add_top(const Path& top) {
    if (!tops_.insert(top).second) return false;
    const auto found = files_.info(top.child(".git"));
    if (!found || found->kind != FileKind::missing) unsearched_.push_back(top);
    return true;
  }

  // What cordon may not read in another user's repository, git may not either.
  bool is_anothers(const Path& top, const Error& error) {
    return is_forbidden(error) && !files_.peek(top).own;
  }

  Result<> search(const Path& top) {
    const auto git_folder = find_git_folder(top, files_);
    if (!git_folder) {
      const Error& error = git_folder.error();
      // git cannot use a `.git` that cannot be followed either.
      if (is_forbidden(error) ? is_anothers(top, error) : !is_locked(error)) return {};
      return Failure(error);
    }
    CORDON_TRY(check_not_hidden(*git_folder, files_));
    if (git_folder->info.kind != FileKind::folder) return {};
    if (writable(git_folder->path)) {
      tops_.erase(top);  // It may yet turn out to be a submodule.
      return {};
    }
    Repository repository{top, git_folder->path, git_folder->path};
    if (repository.own != top.child(".git")) {
      CORDON_ASSIGN(repository.common, protect_common_folder(repository.own));
    }
    if (!git_folder->info.placeholder) repositories_.push_back(std::move(repository));
    // The index is what git goes by. `.gitmodules` is writable, and need not list them all.
    const auto names = find_gitlinks(git_folder->path, policy_, files_);
    if (!names && is_anothers(top, names.error())) return {};
    if (!names) return Failure(names.error());
    for (const std::string& name : *names) {
      const auto folder = top.join(name);
      if (!folder) return in_context(fmt::format("a submodule of {}", top), folder.error());
      if (!writable(*folder)) continue;
      if (++count_ > most_submodules)
        return fail("{} has over {} submodules, which is cordon's limit", top, most_submodules);
      CORDON_TRY(protect(name.ends_with('/') ? outermost_missing(*folder) : *folder));
    }
    return {};
  }

  // A linked worktree has its config there.
  Result<Path> protect_common_folder(const Path& git_folder) {
    CORDON_ASSIGN(const Resolved file, files_.resolve(git_folder.child("commondir")));
    CORDON_TRY(check_not_hidden(file, files_));
    CORDON_ASSIGN(const auto named, read_git_pointer(file.path, git_folder, files_));
    if (!named || !writable(*named)) return named.value_or(git_folder);
    CORDON_ASSIGN(const Resolved common, rules_.locate(*named));
    rules_.narrow(common, Access::read, Role::protected_name,
                  fmt::format("default: the git folder that {} names", file.path));
    return common.path;
  }

  // If git outside saw a placeholder for what a sparse checkout leaves out, it would take that back
  // into the checkout, and later report it as deleted. One further up hides it.
  Path outermost_missing(Path folder) {
    if (files_.peek(folder).kind != FileKind::missing) return folder;
    for (Path up = folder.parent(); !policy_.rules.contains(up); up = up.parent()) {
      if (up.is_root() || files_.peek(up.child(".git")).kind != FileKind::missing) break;
      const FileInfo found = files_.peek(up);
      if (found.kind != FileKind::missing && !found.placeholder) break;
      folder = up;
    }
    return folder;
  }

  Result<> protect(const Path& written) {
    CORDON_ASSIGN(const auto folder, rules_.locate_unless_cycle(written));
    if (!folder) return {};
    if (files_.peek(folder->path.child(".git")).kind == FileKind::missing) {
      // A placeholder for its `.git` would make `git status` fail outside.
      rules_.narrow(*folder, Access::read, Role::protected_name,
                    "default: a submodule that is not checked out");
      return {};
    }
    add_top(folder->path);
    return protect_dot_git(folder->path, "default: git takes orders from a submodule's .git",
                           rules_, policy_, files_);
  }

  RuleBuilder& rules_;
  Policy& policy_;
  FileView& files_;
  std::set<Path> tops_;
  std::vector<Path> unsearched_;
  std::vector<Repository> repositories_;
  size_t count_ = 0;
};

}  // namespace

Result<std::vector<Repository>> protect_submodules(RuleBuilder& rules, Policy& policy,
                                                   FileView& files) {
  return Guard(rules, policy, files).run();
}

}  // namespace cordon
