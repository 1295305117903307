#pragma once

#include "base/file_view.h"
#include "policy/policy.h"

namespace cordon {

// Cargo keeps its config and its downloads in one folder. Whether a command would miss either in
// any folder but `home`, the user's. `online` says that it can download from crates.io.
bool needs_cargo_home(const Path& home, const Policy& policy, bool online, FileView& files);

}  // namespace cordon
