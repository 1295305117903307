#pragma once

#include <set>
#include <string>

#include "base/result.h"
#include "cordon/streams.h"
#include "policy/policy.h"

namespace cordon::linux_backend {

// What the launches of one workspace may have left on the disk. Entries are only ever added, so a
// warm launch writes nothing. Each live process tree holds a shared lock on the file.
class Journal {
 public:
  // The letter that begins an entry. A path follows it, and a NUL ends it.
  enum Kind : char { workspace = 'w', placeholder = 'p', stand_in = 's', cgroup_parent = 'c' };

  static Path folder_in(const StateFolders& state);
  static Path file_for(const Policy& policy);

  static Result<Journal> open_for_launch(const Policy& policy);
  // Unless it is in use, holds off launches of that workspace for as long as it is open.
  static Result<Journal> open_for_cleaning(const Path& file, bool dry_run);
  bool in_use() const { return in_use_; }

  void add(Kind kind, const Path& path);
  // Comes before the changes that `add` announced.
  Result<> write();

  // For every copy of the descriptor.
  void unlock() const;

  std::vector<Path> paths(Kind kind) const;
  int descriptor() const { return file_.get(); }

 private:
  Result<> read();

  Path path_;
  Handle file_;
  bool in_use_ = false;
  std::set<std::string, std::less<>> entries_;
  std::string unwritten_;
};

}  // namespace cordon::linux_backend
