#pragma once

#include <unistd.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>

#include "base/file_view.h"
#include "base/posix/mount_table.h"

namespace cordon {

class PosixFileView final : public FileView {
 public:
  PathStyle style() const override { return PathStyle::posix; }
  Result<FileInfo> info(const Path& path) override;
  Result<Resolved> resolve(const Path& path) override;
  std::vector<Path> links_on_the_way(const Path& path) override;
  Result<> list(const Path& folder, const Visitor& visit) override;
  Result<std::string> read(const Path& file, size_t limit) override;
  Result<std::vector<Path>> aliases(const Path& path) override;
  bool lists_in_parallel() const override { return true; }
  Recheck recheck() const override;

  Result<const MountTable*> mount_table();

  // Fails if descriptors or memory ran out for any look so far. Some readers pass over a file that
  // cannot be read, and what they concluded must then not be used.
  Result<> saw_everything() const { return saw_everything_; }

 private:
  struct Reading {
    Path file;
    size_t limit;
    Result<std::string> text;
  };

  struct Seen {
    // Dozens of paths share their ancestors, and each is looked at once.
    std::unordered_map<std::string, FileInfo> infos;
    std::map<std::string, std::string> link_targets;
    std::vector<Reading> readings;
    std::shared_ptr<const MountTable> mount_table;
  };

  template <class T>
  Result<T> noted(Result<T> result);
  Result<> walk(const Path& path, Resolved& result);
  bool confirm(const std::shared_ptr<const Seen>& earlier);

  Seen seen_;
  std::atomic<bool> seen_is_complete_ = true;
  std::shared_ptr<const Seen> confirmed_;
  std::set<std::string, std::less<>> plain_folders_;  // They exist, with no link on the way.
  uid_t user_ = ::geteuid();
  Result<> saw_everything_;
  std::mutex failed_listings_;
};

}  // namespace cordon
