#pragma once

#include <optional>
#include <string>

#include "policy/policy.h"
#include "windows/plan/acl.h"

namespace cordon::windows {

// Windows on one desktop can hook and message each other, so each policy gets its own.
struct DesktopPlan {
  std::string name;  // The same for the same accounts and the same effective policy.
  Acl dacl;
  Acl labels;

  friend bool operator==(const DesktopPlan&, const DesktopPlan&) = default;
};

// `user` controls the desktop. `participant`, which must be among the token's restricting SIDs, may
// use it. `integrity` is the token's.
DesktopPlan plan_desktop(const Policy& policy, const Sid& user, const Sid& participant,
                         const std::optional<Sid>& integrity);

}  // namespace cordon::windows
