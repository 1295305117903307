#pragma once

#include <string>

#include "policy/policy.h"

namespace cordon {

// For the end of a launch that allowed commits: undoes each trap for git that is new, or on Windows
// only names it. Returns what the user must be told, which is empty if there was none.
std::string disarm_git_traps(const Policy& policy);

}  // namespace cordon
