#include "policy/git_traps.h"

#include <algorithm>

#include "base/text.h"

namespace cordon {
namespace {

constexpr int deepest_folder = 64;

class Finder {
 public:
  Finder(const Policy& policy, FileView& files, const std::function<bool(const GitTrap&)>& is_old)
      : policy_(policy), files_(files), is_old_(is_old) {}

  void search(const Repository& repository) {
    const auto& [top, own, common] = repository;
    for (const Path& folder : {common, own}) {
      if (walked_.insert(folder).second) find_links(folder, common, 0);
    }
    search_index(repository, 0);
    // The main worktree's index may build on a file that a linked one can write.
    if (common.name() == ".git") search_index({common.parent(), common, common}, 0);
  }

 private:
  bool writable(const Path& path) const { return policy_.decide(path).access == Access::write; }

  // Returns whether it is new.
  bool report(GitTrap::Kind kind, const Path& path, const Path& target = {}) const {
    return writable(path) && !is_old_({kind, path, target});
  }

  void find_links(const Path& folder, const Path& common, int depth) {
    if (!writable(folder)) return;
    std::vector<std::pair<Path, FileKind>> entries;
    const auto listed = files_.list(folder, [&](std::string_view name, FileKind kind) {
      if (kind == FileKind::folder || kind == FileKind::link)
        entries.emplace_back(folder.child(name), kind);
    });
    if (listed ? depth == deepest_folder : !is_not_found(listed.error())) {
      report(GitTrap::unchecked, folder);
      return;
    }
    for (const auto& [path, kind] : entries) {
      if (kind == FileKind::folder) {
        find_links(path, common, depth + 1);
        continue;
      }
      const Path target = files_.resolve(path).value_or(Resolved()).path;
      // As `core.preferSymlinkRefs` has it.
      const bool names_a_branch = depth == 0 && path.name() == "HEAD" && !target.empty() &&
                                  common.child("refs").contains(target);
      if (!names_a_branch) report(GitTrap::link, path, target);
    }
  }

  void search_index(const Repository& repository, int depth) {
    if (depth == deepest_folder || !indexes_.emplace(repository.top, repository.own).second) return;
    const IndexReading reading = read_git_index(repository.own, /*checks_names=*/true, files_);
    // A lack of descriptors is no reason to set it aside.
    if (!reading.sound) report(GitTrap::unchecked, reading.file);
    const bool followed = std::ranges::all_of(reading.gitlinks, [&](const std::string& name) {
      return follow_gitlink(name, repository, depth).has_value();
    });
    if (followed && reading.sound.value_or(true)) return;
    const Path index = repository.own.child("index");
    report(GitTrap::index, writable(index) ? index : reading.file);
  }

  Result<> follow_gitlink(const std::string& name, const Repository& holder, int depth) {
    CORDON_ASSIGN(const Path top, holder.top.join(name));
    CORDON_ASSIGN(const Resolved dot_git, files_.resolve(top.child(".git")));
    if (!dot_git.closed_folder.empty()) report(GitTrap::unchecked, dot_git.closed_folder);
    if (dot_git.info.kind == FileKind::missing) return {};
    CORDON_ASSIGN(const bool is_placeholder, is_empty_folder(dot_git.path, files_));
    if (is_placeholder) return {};

    const auto link = std::ranges::find_if(dot_git.links, [&](const Path& one) {
      return writable(one) && files_.peek(one).kind == FileKind::link;
    });
    const auto inner = find_repository(top, files_).value_or(std::nullopt);
    const bool opened = inner && inner->own == dot_git.path && is_opened(inner->own);
    if (link != dot_git.links.end()) {
      if (report(GitTrap::repository, *link, dot_git.path)) return {};
    } else if (!opened && !(inner && is_submodule(*inner, holder))) {
      if (report(GitTrap::repository, dot_git.path, dot_git.path)) return {};
    }
    if (inner) search_index(*inner, depth + 1);
    return {};
  }

  // For commits, as a workspace of its own.
  bool is_opened(const Path& git_folder) const {
    const Rule& rule = policy_.decide(git_folder);
    return rule.path == git_folder && rule.role == Role::protected_name;
  }

  // As git outside makes one. The text must be git's own to the letter, since any other spelling
  // may lead git elsewhere than it leads cordon.
  bool is_submodule(const Repository& inner, const Repository& holder) {
    if (!holder.own.child("modules").contains(inner.own) || writable(inner.own)) return false;
    const Path shared = inner.top.common_ancestor(inner.own);
    std::string relative;
    for (Path at = inner.top; !shared.empty() && at != shared; at = at.parent()) relative += "../";
    if (!shared.empty()) relative += inner.own.below(shared);
    const auto text = read_git_file(inner.top.child(".git"), 64 << 10, files_);
    for (std::string way : {relative, inner.own.text()}) {
      std::ranges::replace(way, separators(files_.style()).front(), '/');
      if (text && *text == fmt::format("gitdir: {}\n", way)) return true;
    }
    return false;
  }

  const Policy& policy_;
  FileView& files_;
  const std::function<bool(const GitTrap&)>& is_old_;
  std::set<Path> walked_;
  std::set<std::pair<Path, Path>> indexes_;
};

}  // namespace

std::string GitTrap::text() const {
  switch (kind) {
    case link:
      return printable(fmt::format("git would write through the link {}, to {}", path,
                                   target.empty() ? "nowhere" : target.text()));
    case repository:
      return printable(
          fmt::format("the index leads git to {}, whose config and hooks it would obey", path));
    case index:
      return printable(fmt::format("{} holds what git would not have put there", path));
    case unchecked:
      break;
  }
  return printable(fmt::format("{} cannot be searched for links and repositories", path));
}

void find_git_traps(const std::vector<Repository>& repositories, const Policy& policy,
                    FileView& files, const std::function<bool(const GitTrap&)>& is_old) {
  Finder finder(policy, files, is_old);
  for (const Repository& repository : repositories) finder.search(repository);
}

}  // namespace cordon
