#include "linux/plan.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>
#include <set>

#include "base/text.h"
#include "linux/init/own_devices.h"
#include "policy/caches.h"
#include "policy/git_repository.h"

namespace cordon::linux_backend {
namespace {

constexpr unsigned search_only = 0111;

// File systems whose names the kernel looks up itself, so that one file has one place to mount on.
bool has_exact_names(std::string_view type) {
  constexpr std::string_view types =
      " ext4 ext3 ext2 xfs btrfs f2fs zfs bcachefs tmpfs overlay devtmpfs ";
  return types.contains(fmt::format(" {} ", type));
}

std::string other_spelling(const Path& path) {
  std::string text = path.text();
  const auto letter = std::ranges::find_if(text.rbegin(), text.rend(),
                                           [](unsigned char c) { return std::isalpha(c); });
  if (letter == text.rend()) return {};
  *letter ^= 0x20;
  return text;
}

class Planner {
 public:
  Planner(const Policy& policy, FileView& files, const MountTable& table)
      : policy_(policy), files_(files), table_(table) {}

  Result<Plan> run() && {
    plan_.cwd = policy_.cwd;
    for (const auto& [path, origin] : policy_.unix_sockets) plan_.unix_sockets.push_back(path);
    const Path root = *Path::parse("/", PathStyle::posix);
    const bool own_root = policy_.everything.access == Access::deny;
    mounts_[root] = {own_root ? Mount::Kind::hide : Mount::Kind::read, root,
                     own_root ? empty_folder : "/"};

    plan_.mounts.reserve(policy_.rules.size() + own_devices.size() + 8);
    for (const auto& [path, rule] : policy_.rules) CORDON_TRY(add(rule));
    for (const Path& anchor : policy_.anchors) CORDON_TRY(keep(anchor));
    for (auto& [file, text] : excludes_for_denied_paths(policy_, files_)) {
      const std::string name = std::to_string(plan_.nodes.size());
      add_node({Node::Kind::file, name, 0444, std::move(text)});
      place({Mount::Kind::hide, file, name, false});
    }
    if (!writes_workspace(policy_)) hide_caches();
    make_reachable(policy_.cwd, Node::Kind::folder);

    if (own_root) plan_.own_root = mounts_[root].source;
    mounts_.erase(root);
    plan_.pins.reserve(pins_.size());
    for (auto at = pins_.rbegin(); at != pins_.rend(); ++at) {
      if (!mounts_.contains(at->first)) plan_.pins.push_back({at->first, at->second});
    }
    for (const auto& [path, may_create] : guarded_) plan_.guarded.push_back({path, may_create});
    // The files that globs match are there already. They go last, since nothing lies below them.
    for (auto& [path, mount] : mounts_) plan_.mounts.push_back(std::move(mount));
    std::ranges::rotate(plan_.mounts, plan_.mounts.end() - std::ssize(mounts_));
    return std::move(plan_);
  }

 private:
  bool in_writable_folder(const Path& path) const {
    return policy_.decide_above(path).access == Access::write;
  }

  // The innermost mount planned so far that holds `path` itself or a folder above it.
  Mount& mount_holding(Path path) {
    while (!mounts_.contains(path)) path = path.parent();
    return mounts_[path];
  }

  Result<> add(const Rule& rule) {
    if (rule.role == Role::replaced) return replace(rule.path);
    const Rule& above = policy_.decide_above(rule.path);
    if (above.role == Role::replaced && above.path.name() == "proc") {
      return fail("{}: the command has a /proc of its own, so no rule can name a part of it",
                  rule.origin);
    }
    const bool shows_own_device = mounts_.contains(rule.path);
    if (shows_own_device ? rule.access != Access::deny : rule.access == above.access) return {};

    const bool narrows_writable = above.access == Access::write;
    bool folder = rule.kind == FileKind::folder;
    const bool stands_in = narrows_writable && policy_.stand_ins.contains(rule.path);
    if (rule.kind == FileKind::missing) {
      if (!narrows_writable || !can_be_made(rule.path)) return pin_ancestors(rule.path);
      folder = !stands_in;
    }
    if (stands_in) guarded_[rule.path] = true;
    if (folder && rule.role != Role::temp) {
      CORDON_TRY(
          guard(rule.path, narrows_writable && rule.role != Role::glob_match, narrows_writable));
    }
    const bool matched_file = rule.role == Role::glob_match && !folder;
    CORDON_TRY(pin_ancestors(rule.path, matched_file       ? Ancestors::listed
                                        : narrows_writable ? Ancestors::made_if_missing
                                                           : Ancestors::existing));

    Mount mount{Mount::Kind::read, rule.path, {}, folder};
    if (rule.access != Access::deny) mount.source = rule.path.text();
    if (rule.access == Access::deny) {
      mount.kind = Mount::Kind::hide;
      mount.source = folder ? empty_folder : empty_file;
    } else if (rule.access == Access::write) {
      const bool under_dev = above.role == Role::replaced && above.path.name() == "dev";
      const bool device = under_dev && !rule.path.text().starts_with("/dev/shm");
      mount.kind = device ? Mount::Kind::device : Mount::Kind::write;
    } else if (folder && narrows_writable && is_in_gits_way(rule, above)) {
      mount.kind = Mount::Kind::hide;
      mount.source = ignored_folder;
    }
    if (rule.access < above.access) {
      const MountTable::Mount* holder = table_.find(rule.path);
      if (holder && !has_exact_names(holder->type))
        mount.other_spelling = other_spelling(rule.path);
    }
    if (matched_file) {
      make_reachable(mount.target, Node::Kind::file);
      plan_.mounts.push_back(std::move(mount));
    } else {
      place(std::move(mount));
    }
    return {};
  }

  // `git clean` and `git stash -u` fail on an empty folder that they cannot remove, and pass over
  // one with an ignored file.
  bool is_in_gits_way(const Rule& rule, const Rule& above) {
    if (rule.path.name() == ".git" || above.role == Role::protected_name) return false;
    const auto next = policy_.rules.upper_bound(rule.path);
    if (next != policy_.rules.end() && rule.path.contains(next->first)) return false;
    if (rule.kind == FileKind::missing) return true;
    return files_.peek(rule.path).placeholder && is_empty_folder(rule.path, files_).value_or(false);
  }

  // Wherever the temp folder shows.
  void hide_caches() {
    plan_.temp_mount_points.push_back({std::string(cache_folder)});
    for (const Path& temp : {temp_, policy_.temp}) {
      const auto shown = mounts_.find(temp);
      if (shown == mounts_.end() || shown->second.kind != Mount::Kind::write) continue;
      const Path caches = temp.child(cache_folder);
      mounts_[caches] = {Mount::Kind::hide, caches, empty_folder};
    }
  }

  Result<> replace(const Path& folder) {
    if (folder.name() == "proc") {
      place({Mount::Kind::proc, folder});
    } else if (folder.name() != "dev") {
      temp_ = folder;
      place({Mount::Kind::write, folder, policy_.temp.text()});
    } else {
      node_names_.insert({own_terminals, own_shared_memory});
      for (const OwnLink& link : own_links) node_names_.insert(link.name);
      place({Mount::Kind::dev, folder, own_dev});
      for (const char* device : own_devices) {
        node_names_.insert(device + 1);
        const Path path = folder.child(std::strrchr(device, '/') + 1);
        mounts_[path] = {Mount::Kind::own_device, path, {}, false};
      }
      mounts_[folder.child("pts")] = {Mount::Kind::terminals, folder.child("pts")};
    }
    return {};
  }

  void place(Mount mount) {
    make_reachable(mount.target, mount.folder ? Node::Kind::folder : Node::Kind::file);
    const Path target = mount.target;
    mounts_[target] = std::move(mount);
  }

  void add_node(Node node) {
    if (node_names_.insert(node.name).second) plan_.nodes.push_back(std::move(node));
  }

  // Where the host's tree is not what shows, makes `path` and the folders on the way to it.
  void make_reachable(const Path& path, Node::Kind kind, const std::string& link_target = {}) {
    Mount& holder = mount_holding(path);
    const std::string_view below = path.below(holder.target);
    if (below.empty()) return;
    if (holder.target == temp_) {
      if (kind != Node::Kind::link)
        plan_.temp_mount_points.push_back({std::string(below), kind == Node::Kind::folder});
      return;
    }
    if (holder.kind != Mount::Kind::hide && holder.kind != Mount::Kind::dev) return;
    if (holder.source == empty_folder) {
      holder.source = std::to_string(plan_.nodes.size());
      add_node({Node::Kind::folder, holder.source, search_only});
    }
    const unsigned mode = holder.kind == Mount::Kind::dev ? 0755 : search_only;
    for (size_t end = 0; (end = below.find('/', end + 1)) != std::string_view::npos;) {
      add_node(
          {Node::Kind::folder, fmt::format("{}/{}", holder.source, below.substr(0, end)), mode});
    }
    add_node({kind, fmt::format("{}/{}", holder.source, below),
              kind == Node::Kind::folder ? mode : 0, link_target});
  }

  // A link or file on the way to a rule stays where it is, and a link works from a hidden folder.
  Result<> keep(const Path& anchor) {
    CORDON_ASSIGN(const FileInfo found, files_.info(anchor));
    CORDON_TRY(pin_ancestors(anchor));
    if (in_writable_folder(anchor)) pins_.emplace(anchor, found.kind == FileKind::folder);
    if (policy_.decide(anchor).access != Access::deny || !mount_holding(anchor).folder) return {};
    if (found.kind != FileKind::link) return {};
    if (const auto target = files_.resolve(anchor))
      make_reachable(anchor, Node::Kind::link, target->path.text());
    return {};
  }

  // False where a file stands in the way, which is an anchor and so stays there.
  bool can_be_made(Path path) {
    for (;; path = path.parent()) {
      const auto found = files_.info(path);
      if (!found || found->kind != FileKind::missing)
        return found && found->kind == FileKind::folder;
    }
  }

  // Some file systems drop a placeholder's mark, so `always` locks a folder that has none too.
  Result<> guard(const Path& folder, bool always, bool may_create) {
    CORDON_ASSIGN(const FileInfo found, files_.info(folder));
    if (found.kind == FileKind::missing && !may_create) return {};
    const bool transient = found.kind == FileKind::missing || found.placeholder;
    if (transient || always) guarded_[folder] |= transient && may_create;
    return {};
  }

  // `listed` ones have a file below them, so they are folders that no launch can remove as
  // placeholders, and need no look.
  enum class Ancestors { existing, made_if_missing, listed };

  Result<> pin_ancestors(const Path& path, Ancestors which = Ancestors::existing) {
    Path at = path.parent();
    // Rules come in order, and dozens share a folder.
    if (std::pair next(at, which); std::exchange(last_pinned_, next) == next) return {};
    for (; !at.is_root() && !pins_.contains(at); at = at.parent()) {
      if (!in_writable_folder(at)) continue;
      if (which != Ancestors::listed) {
        CORDON_ASSIGN(const FileInfo found, files_.info(at));
        const bool made = found.kind == FileKind::missing && which == Ancestors::made_if_missing;
        if (!made && found.kind != FileKind::folder) continue;
        CORDON_TRY(guard(at, false, true));
      }
      pins_.emplace(at, true);
    }
    return {};
  }

  const Policy& policy_;
  FileView& files_;
  const MountTable& table_;
  Plan plan_;
  Path temp_;
  std::map<Path, Mount> mounts_;
  std::pair<Path, Ancestors> last_pinned_;
  std::map<Path, bool> pins_;
  std::map<Path, bool> guarded_;
  std::set<std::string> node_names_;
};

}  // namespace

Result<Plan> make_plan(const Policy& policy, FileView& files, const MountTable& mounts) {
  return Planner(policy, files, mounts).run();
}

}  // namespace cordon::linux_backend
