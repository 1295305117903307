#include "policy/submodules.h"

#include <set>

#include "policy/defaults.h"
#include "policy/git_repository.h"
#include "policy/gitlinks.h"

namespace cordon {
namespace {

constexpr size_t most_submodules = 10'000;

class Guard {
 public:
  Guard(RuleBuilder& rules, Policy& policy, FileView& files)
      : rules_(rules), policy_(policy), files_(files) {}

  // Not only the nearest repository counts, since an earlier command may have made that one.
  Result<> run() && {
    for (Path at : policy_.writable_folders()) {
      while (add_top(at)) at = at.parent();
    }
    while (!unsearched_.empty()) {
      const Path top = std::move(unsearched_.back());
      unsearched_.pop_back();
      CORDON_TRY(search(top));
    }
    return {};
  }

 private:
  bool writable(const Path& path) const { return policy_.decide(path).access == Access::write; }

  bool add_top(const Path& top) {
    if (!tops_.insert(top).second) return false;
    if (files_.peek(top.child(".git")).kind != FileKind::missing) unsearched_.push_back(top);
    return true;
  }

  Result<> search(const Path& top) {
    // git cannot use a `.git` that cannot be followed either.
    const auto git_folder = find_git_folder(top, files_).value_or(std::nullopt);
    if (!git_folder || writable(*git_folder)) return {};
    // The index is what git goes by. `.gitmodules` is writable, and need not list them all.
    CORDON_ASSIGN(const auto names, find_gitlinks(*git_folder, policy_, files_));
    for (const std::string& name : names) {
      const auto folder = top.join(name);
      if (!folder) return in_context(fmt::format("a submodule of {}", top), folder.error());
      if (!writable(*folder)) continue;
      if (++count_ > most_submodules)
        return fail("{} has over {} submodules, which is cordon's limit", top, most_submodules);
      CORDON_TRY(protect(*folder));
    }
    return {};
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
  size_t count_ = 0;
};

}  // namespace

Result<> protect_submodules(RuleBuilder& rules, Policy& policy, FileView& files) {
  return Guard(rules, policy, files).run();
}

}  // namespace cordon
