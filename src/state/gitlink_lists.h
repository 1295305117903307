#pragma once

#include "policy/policy.h"

namespace cordon {

// Stores `Policy::gitlink_lists`. A list only saves time, so no launch fails for one.
void keep_gitlink_lists(const Policy& policy);

}  // namespace cordon
