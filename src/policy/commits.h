#pragma once

#include <string>
#include <vector>

#include "base/host.h"
#include "policy/defaults.h"
#include "policy/git_repository.h"

// `--allow-commit`. git replaces HEAD and the index by renaming new files over them, so their whole
// folder is made writable, and then each part that git takes orders from is made read-only again.
namespace cordon {

// Makes the git folders of the writable workspaces writable. Comes right after the user's rules.
Result<std::vector<Repository>> open_repositories(RuleBuilder& rules, Policy& policy,
                                                  FileView& files,
                                                  const std::vector<Credential>& credentials,
                                                  const std::string& origin);

// Comes after every rule that widens access. Sets `Policy::git_watch`.
Result<> protect_repositories(const std::vector<Repository>& repositories, RuleBuilder& rules,
                              Policy& policy, FileView& files, const Host& host);

}  // namespace cordon
