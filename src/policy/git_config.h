#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon {

struct GitSetting {
  // In the form of `fold_case`. Any subsection is left out: `[includeIf "x"] path` is
  // INCLUDEIF.PATH.
  std::string key;
  std::string value;
};

// The settings of one file, in order, as git-config(1) reads them. What git would refuse to read
// gives no error, since git then runs nothing.
std::vector<GitSetting> parse_git_config(std::string_view text);

}  // namespace cordon
