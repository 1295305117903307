#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/file_view.h"
#include "policy/policy.h"
#include "policy/report.h"

namespace cordon::windows {

// A file or folder that gets entries.
struct Target {
  Path path;
  FileKind kind = FileKind::folder;
  FileId id;  // All zero if the launch makes it.
};

// Where a policy's rules fall on the disk, whichever backend holds them.
class Layout {
 public:
  enum class VolumeRoots { whole, by_child };  // How a write rule on one is granted.

  // Refuses a rule that no ACL can hold.
  static Result<Layout> of(const Policy& policy, FileView& files,
                           VolumeRoots volume_roots = VolumeRoots::whole);

  // What stands at `path` once the launch has made its folders; its kind may be `missing`.
  Result<Target> find(const Path& path) const;
  // `path`, or its children one by one if it holds the profile or a system folder, whose ACLs stay
  // as they are. Leaves out links, registry hives and whatever has a rule of its own.
  Result<std::vector<Target>> grantable(const Path& path) const;
  bool is_writable(const Path& path) const;
  bool holds_system_folder(const Path& path) const;

  std::vector<Target> writable;
  std::vector<Target> read_only;  // Each directly inside something writable.
  std::map<Path, Target> pinned;  // Renaming one would carry a rule's path away.
  std::vector<Target> links;      // On the way to a rule.
  std::set<Path> placeholders;    // Folders, but for the policy's stand-ins.
  std::map<Path, Enforcement> stricter;

 private:
  Layout(const Policy& policy, FileView& files);
  Result<> add_write_rule(const Rule& rule);
  Result<> protect(const Path& path);
  Result<> pin_ancestors(const Path& path);

  const Policy* policy_;
  FileView* files_;
  VolumeRoots volume_roots_ = VolumeRoots::whole;
  std::set<Path> system_folders_;
  std::map<Path, bool> may_write_;  // The rules, with `grantable` applied.
};

Path volume_of(Path path);

// Whether the system that checks access to `path` sees the token and the entries.
bool can_hold_rules(const Path& path, const FileInfo& info);

}  // namespace cordon::windows
