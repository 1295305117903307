#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"

namespace cordon {

// What cordon needs of git's index, after gitformat-index(5).
struct GitIndex {
  enum class Change : char { none, to_gitlink, to_skipped_gitlink, to_other };

  // Folders that git takes for repositories of their own. One that a sparse checkout leaves out
  // ends in a slash.
  std::vector<std::string> gitlinks;
  std::string shared;           // The name of the file that a split index builds on.
  std::vector<Change> changes;  // To that file's entries, by position.
};

struct IndexFormat {
  PathStyle style = PathStyle::posix;
  size_t hash_size = 20;
  // git checks little as it reads an index, and then writes or removes even `../x` and `.git/x`.
  bool checks_names = true;
};

// Nothing for an index that git would not have written. `changes` are those of a split index.
std::optional<GitIndex> parse_git_index(std::string_view bytes, const IndexFormat& format,
                                        std::span<const GitIndex::Change> changes = {});

}  // namespace cordon
