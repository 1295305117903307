#include "windows/plan/layout.h"

#include <algorithm>

#include "windows/plan/entry.h"

namespace cordon::windows {
namespace {

bool is_on_share(const Path& path) { return path.text().starts_with(R"(\\)"); }

}  // namespace

Path volume_of(Path path) {
  while (!path.is_root()) path = path.parent();
  return path;
}

bool can_hold_rules(const Path& path, const FileInfo& info) {
  return info.keeps_acls && !is_on_share(path);
}

Layout::Layout(const Policy& policy, FileView& files) : policy_(&policy), files_(&files) {
  std::vector<std::string> folders{R"(C:\Windows)", R"(C:\Program Files)",
                                   R"(C:\Program Files (x86))", R"(C:\ProgramData)"};
  for (const char* name : {"SystemRoot", "ProgramFiles", "ProgramFiles(x86)", "ProgramData"}) {
    if (const std::string* value = policy.environment.find(name)) folders.push_back(*value);
  }
  for (const std::string& folder : folders) {
    if (auto path = Path::parse(folder, files.style())) system_folders_.insert(*std::move(path));
  }
}

Result<Layout> Layout::of(const Policy& policy, FileView& files, VolumeRoots volume_roots) {
  Layout layout(policy, files);
  layout.volume_roots_ = volume_roots;
  for (const auto& [path, rule] : policy.rules) {
    layout.may_write_.emplace(path, false);
    if (rule.access == Access::write) CORDON_TRY(layout.add_write_rule(rule));
  }
  for (const auto& [path, writable] : layout.may_write_) {
    if (!writable && !path.is_root() && layout.is_writable(path.parent())) {
      CORDON_TRY(layout.protect(path));
    }
    CORDON_TRY(layout.pin_ancestors(path));
  }
  for (const Path& anchor : policy.anchors) {
    if (!layout.is_writable(anchor)) continue;
    CORDON_ASSIGN(Target target, layout.find(anchor));
    if (target.kind == FileKind::link) {
      layout.links.push_back(std::move(target));
    } else if (target.kind != FileKind::missing) {
      layout.pinned.emplace(anchor, std::move(target));
    }
    CORDON_TRY(layout.pin_ancestors(anchor));
  }
  return layout;
}

Result<Target> Layout::find(const Path& path) const {
  CORDON_ASSIGN(const FileInfo info, files_->info(path));
  // A command can turn its empty temp folder into a junction, which the next launch replaces.
  if (info.kind == FileKind::missing || (info.kind == FileKind::link && path == policy_->temp)) {
    const bool is_made = placeholders.contains(path) || path.contains(policy_->temp) ||
                         path == policy_->state.secrets;
    if (is_made && policy_->stand_ins.contains(path)) return Target{path, FileKind::file};
    return Target{path, is_made ? FileKind::folder : FileKind::missing};
  }
  // Disk clean-up may remove the temp folder, and its successor should need no new SID.
  return Target{path, info.kind, path == policy_->temp ? FileId{} : info.id};
}

bool Layout::is_writable(const Path& path) const {
  for (Path at = path;; at = at.parent()) {
    if (const auto found = may_write_.find(at); found != may_write_.end()) return found->second;
    if (at.is_root()) return false;
  }
}

bool Layout::holds_system_folder(const Path& path) const {
  const auto next = system_folders_.lower_bound(path);
  return next != system_folders_.end() && path.contains(*next);
}

Result<std::vector<Target>> Layout::grantable(const Path& path) const {
  std::vector<Target> targets;
  if (system_folders_.contains(path)) return targets;
  CORDON_ASSIGN(Target target, find(path));
  if (target.kind != FileKind::folder) {
    if (target.kind == FileKind::file && !is_registry_hive(path)) targets.push_back(target);
    return targets;
  }
  const bool by_child = path.contains(policy_->home) || holds_system_folder(path) ||
                        (path.is_root() && volume_roots_ == VolumeRoots::by_child);
  if (!by_child) return std::vector{target};

  std::set<Path> children;
  const auto listed = files_->list(
      path, [&](std::string_view name, FileKind) { children.insert(path.child(name)); });
  if (!listed) {
    return in_context(fmt::format("{} is granted child by child, never whole", path),
                      listed.error());
  }
  for (const Path& child : children) {
    // Windows keeps some children, such as the paging file, from everybody.
    if (policy_->rules.contains(child) || !files_->info(child)) continue;
    CORDON_ASSIGN(const std::vector<Target> found, grantable(child));
    targets.insert(targets.end(), found.begin(), found.end());
  }
  return targets;
}

Result<> Layout::add_write_rule(const Rule& rule) {
  const Path& path = rule.path;
  if (system_folders_.contains(path)) {
    return fail("cannot make the system folder {} writable ({}); name a folder inside it", path,
                rule.origin);
  }
  CORDON_ASSIGN(const Target target, find(path));
  if (target.kind == FileKind::missing || target.kind == FileKind::link) {
    return with_kind(ErrorKind::stale, fail("{} was removed or replaced by a link", path));
  }
  const Path volume = volume_of(path);
  // The temp folder may be yet to come, on the volume of the nearest folder that is there.
  FileInfo info;
  for (Path at = path; info.kind != target.kind; at = at.parent()) {
    CORDON_ASSIGN(info, files_->info(at));
    if (at.is_root()) break;
  }
  if (!can_hold_rules(path, info)) {
    return fail("cannot make {} writable ({}): {} {}; use a folder on a local NTFS or ReFS volume",
                path, rule.origin, volume,
                is_on_share(path) ? "is a network share, whose server never sees the sandbox"
                                  : "keeps no ACLs there");
  }
  CORDON_ASSIGN(const std::vector<Target> roots, grantable(path));
  for (const Target& root : roots) {
    may_write_[root.path] = true;
    writable.push_back(root);
  }
  if (!may_write_[path]) {
    stricter[path].note =
        target.kind == FileKind::file ? "a registry hive is never granted"
        : !path.contains(policy_->home)
            ? "granted child by child: nothing can be added to it, and links and system folders "
              "are left out"
            : "granted child by child: nothing can be added to the profile or the folders above "
              "it, and links, registry hives and system folders are left out";
  }
  return {};
}

Result<> Layout::protect(const Path& path) {
  std::vector<Path> missing;
  for (Path at = path;; at = at.parent()) {
    CORDON_ASSIGN(const Target found, find(at));
    if (found.kind == FileKind::link) {
      return with_kind(ErrorKind::stale, fail("{} was replaced by a link", at));
    }
    // A file where a folder would have to be is an anchor, which keeps the path from being made.
    if (at != path && found.kind == FileKind::file) return {};
    if (found.kind != FileKind::missing || at.is_root()) break;
    missing.push_back(at);
  }
  placeholders.insert(missing.begin(), missing.end());
  CORDON_ASSIGN(Target target, find(path));
  read_only.push_back(std::move(target));
  return {};
}

Result<> Layout::pin_ancestors(const Path& path) {
  for (Path at = path.parent(); !may_write_.contains(at) && !pinned.contains(at) && is_writable(at);
       at = at.parent()) {
    CORDON_ASSIGN(Target target, find(at));
    if (target.kind != FileKind::missing) pinned.emplace(at, std::move(target));
  }
  return {};
}

}  // namespace cordon::windows
