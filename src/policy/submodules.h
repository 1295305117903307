#pragma once

#include "policy/git_repository.h"
#include "policy/rule_builder.h"

namespace cordon {

// Even `git status` runs git in each submodule's folder, which obeys the config that it finds
// there. So each one's `.git` is protected like a root's. Passes over a repository that is
// writable.
// Returns the others that it met: those at or above a writable folder, and the submodules.
Result<std::vector<Repository>> protect_submodules(RuleBuilder& rules, Policy& policy,
                                                   FileView& files);

}  // namespace cordon
