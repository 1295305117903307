#pragma once

#include <functional>
#include <string_view>

#include "base/file_view.h"
#include "policy/policy.h"

namespace cordon {

// In the temp folder. Builds run what it holds, so only a launch that may write the workspace may
// write it. The others have a folder of their own.
inline constexpr std::string_view cache_folder = ".cordon-cache";
bool writes_workspace(const Policy& policy);

using MaySet = std::function<bool(std::string_view variable)>;

// Points tools at caches below `temp`, the workspace's temp folder as the command sees it, so that
// they need not write the user's. Comes after all rules. docs/tools.md says who gets one when.
void provide_caches(const Path& temp, const MaySet& may_set, FileView& files, Policy& policy);

}  // namespace cordon
