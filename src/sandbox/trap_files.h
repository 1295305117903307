#pragma once

#include <string_view>

#include "base/path.h"

// Changes where a command could write. None follows a link, since the command's descendants may
// still be making them. Each returns whether it worked.
namespace cordon {

// Gives a folder's owner every right that its mode can. A DACL is left as it is.
bool open_up(const Path& folder);

bool remove_link(const Path& link);

// Within its folder.
bool rename_to(const Path& path, std::string_view name);

}  // namespace cordon
