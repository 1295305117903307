#pragma once

#include <set>
#include <span>
#include <string>

#include "base/host.h"
#include "policy/git_repository.h"
#include "policy/rule_builder.h"

namespace cordon {

inline constexpr std::string_view git_takes_orders = "default: git takes orders from it";

// Makes what git takes orders from read-only, wherever it lies: configs, all that they include, and
// the folders that they name for hooks.
class GitOrders {
 public:
  GitOrders(RuleBuilder& rules, const Policy& policy, FileView& files, const Host& host)
      : rules_(rules), policy_(policy), files_(files), host_(host) {}

  Result<Resolved> protect(const Path& path);
  // git fails on a folder in its place, so `text` stands in while it is missing.
  Result<> protect_file(const Path& path, std::string_view text = {});
  Result<> protect_config(const Path& path, int depth = 0);
  // The user's and the system's.
  Result<> protect_users_configs();
  // Those that the configs so far name, where a relative one counts from each of `starts`.
  Result<std::vector<Resolved>> protect_hook_folders(const std::set<Path>& starts);

 private:
  Result<Path> expand(std::string_view value, const Path& base) const;
  Result<Path> follow(Path at, std::string_view way) const;

  RuleBuilder& rules_;
  const Policy& policy_;
  FileView& files_;
  const Host& host_;
  std::set<std::string> hook_folders_;
  std::set<Path> configs_;
};

// For repositories that take no commits. Even `git status` runs a hook.
Result<> protect_git_orders(std::span<const Repository> repositories, GitOrders orders);

}  // namespace cordon
