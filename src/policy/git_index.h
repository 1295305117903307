#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"

namespace cordon {

// What cordon needs of git's index, after gitformat-index(5).
struct GitIndex {
  std::vector<std::string> gitlinks;  // Folders that git takes for repositories of their own.
  std::string shared;                 // The name of the file that a split index builds on.
  bool relinks_shared = false;        // It makes a gitlink of some entry there.
};

struct IndexFormat {
  PathStyle style = PathStyle::posix;
  size_t hash_size = 20;
  bool all_are_gitlinks = false;
};

// Nothing for an index that git would not have written. git checks little as it reads one, and
// then writes or removes even `../name` and `.git/name`.
std::optional<GitIndex> parse_git_index(std::string_view bytes, const IndexFormat& format);

}  // namespace cordon
