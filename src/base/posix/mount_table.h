#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"

namespace cordon {

// The mounts of /proc/self/mountinfo that no other covers.
class MountTable {
 public:
  struct Mount {
    std::string id;
    std::string parent_id;
    std::string device;
    Path root;  // The folder of the file system that is mounted.
    Path point;
    std::string type;
    std::string options;  // The file system's own.
  };

  explicit MountTable(std::string_view mountinfo);
  // Parses only a text that differs from the one before.
  static std::shared_ptr<const MountTable> shared(const std::string& mountinfo);

  const std::vector<Mount>& mounts() const { return mounts_; }
  // The mount that holds a resolved path; null in a chroot that lists none.
  const Mount* find(const Path& path) const;
  // Where else the same file system shows `path`, or a part of it.
  std::vector<Path> aliases(const Path& path) const;

 private:
  std::vector<Mount> mounts_;
  std::map<Path, size_t> by_point_;
  std::multimap<std::string, size_t> by_device_;
  bool repeats_a_device_ = false;
};

}  // namespace cordon
