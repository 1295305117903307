#pragma once

#include "base/file_view.h"
#include "base/host.h"
#include "policy/rule_builder.h"

// What every policy gets on top of the user's rules.
namespace cordon {

// Gives the command a /tmp, /dev and /proc of its own, as the Linux backend does.
Result<> replace_system_folders(RuleBuilder& rules, const Policy& policy);

struct Credential {
  Resolved target;
  std::string origin;
};

// In the home directory, and in the account's own if that is another.
Result<std::vector<Credential>> find_credentials(RuleBuilder& rules, FileView& files,
                                                 const Host& host);

// `top/.git`, and the folder that it names if it is a file.
Result<> protect_dot_git(const Path& top, const std::string& origin, RuleBuilder& rules,
                         const Policy& policy, FileView& files);

// `.git` and its kin, under every writable folder.
Result<> protect_names(RuleBuilder& rules, const Policy& policy, FileView& files);

// `in_use` says that the launch makes the folder and its state if they are missing.
Result<> protect_cordon_home(RuleBuilder& rules, const Path& cordon_home, bool in_use);

}  // namespace cordon
