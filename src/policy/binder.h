#pragma once

#include <string_view>
#include <vector>

#include "base/host.h"
#include "policy/glob.h"
#include "policy/path_typos.h"
#include "policy/profile.h"
#include "policy/rule_builder.h"

namespace cordon {

// `text` with a leading `~` as the home directory, and relative to `base` unless that is empty.
Result<Path> expand_path(std::string_view text, const Path& home, const Path& base);

// Turns a profile's entries into rules on this machine's paths.
class Binder {
 public:
  Binder(RuleBuilder& rules, const Policy& policy, const Host& host, FileView& files,
         std::optional<std::uint32_t> glob_depth)
      : rules_(rules),
        policy_(policy),
        host_(host),
        files_(files),
        typos_(files),
        glob_depth_(glob_depth) {}

  Result<> bind(const Entry& entry);
  // Comes after every entry, since a glob beats them all.
  Result<> hide_glob_matches();

 private:
  Result<std::vector<Path>> special_paths(std::string_view name) const;
  Result<> bind_special(const Entry& entry);
  Result<> bind_pattern(const Path& base, std::string_view text, const Entry& entry, Role role);
  Result<> bind_glob(const Path& base, std::string_view pattern, const Entry& entry);
  bool exists(const Result<Path>& path);

  RuleBuilder& rules_;
  const Policy& policy_;
  const Host& host_;
  FileView& files_;
  PathTypos typos_;
  std::optional<std::uint32_t> glob_depth_;
  std::vector<Glob> globs_;
  size_t bound_ = 0;
};

}  // namespace cordon
