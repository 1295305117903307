#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_view.h"

namespace cordon {

// Refuses names that were hardly meant as they stand, such as one with a tab from `"C:\temp"`.
// In a glob, `\` may also take the meaning from a bracket or brace.
Result<> check_names(std::string_view names, PathStyle style, bool glob = false);

// A rule on a missing path is valid, so a path that was spoilt in saving would silently protect
// nothing. A name that exists is always taken as it stands.
class PathTypos {
 public:
  explicit PathTypos(FileView& files) : files_(files) {}

  Result<> check(const Path& path);

 private:
  Result<> check_accents(const Path& folder, std::string_view name);

  FileView& files_;
  // For each folder listed, its names by their letters without accents.
  std::map<Path, std::multimap<std::u32string, std::string>> folders_;
};

}  // namespace cordon
