#pragma once

#include <vector>

#include "base/notify.h"
#include "windows/setup/options.h"

namespace cordon {

// Undoes all that setup and launches made, the state folder included, and the default home if
// that leaves it empty. Refuses while a command runs. For another user, only what setup made.
Result<std::vector<Step>> uninstall(const windows::setup::SetupOptions& options,
                                    const Notify& notify);

}  // namespace cordon
