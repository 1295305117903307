#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/file_view.h"
#include "policy/glob.h"

namespace cordon {

struct GlobMatch {
  Path path;  // Resolved but for the last name, which may be a link.
  FileKind kind;
  const Glob* glob;
};

struct GlobScan {
  std::vector<GlobMatch> matches;
  std::vector<Path> links;  // Each leads out of a glob's base, to a folder with a match in it.
};

// Finds what exists now and matches, in one walk for all of `globs`, whose bases are resolved
// folders. A folder that cannot be listed counts as a match. Links to folders are followed.
// Folders for which `skip` is true are not entered; many threads may call it at once.
Result<GlobScan> scan_globs(std::span<const Glob> globs, FileView& files,
                            const std::function<bool(const Path&)>& skip);

}  // namespace cordon
