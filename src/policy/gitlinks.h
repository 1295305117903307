#pragma once

#include <string>
#include <vector>

#include "policy/policy.h"

// The gitlinks of an index. An index grows with its tree, so the state folder keeps a list for
// each, which serves until the index changes. A list that is lost or torn is only made again.
namespace cordon {

// As in `GitIndex`. If it had to read the index, it adds the new list to `Policy::gitlink_lists`.
Result<std::vector<std::string>> find_gitlinks(const Path& git_folder, Policy& policy,
                                               FileView& files);

}  // namespace cordon
