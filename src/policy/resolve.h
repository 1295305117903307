#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/file_view.h"
#include "base/host.h"
#include "policy/policy.h"

namespace cordon {

// `CORDON_HOME`'s default, from the user's home.
constexpr std::string_view usual_cordon_home(PathStyle style) {
  return style == PathStyle::posix ? ".cordon" : "AppData/Local/cordon";
}

// Below `CORDON_HOME`, or its default for this user.
Result<StateFolders> find_state_folders(const Host& host, FileView& files);
// See `Policy::account_state`.
Result<StateFolders> find_account_state(const Host& host, FileView& files);

// Called as soon as the network setting is known, so that a backend can begin meanwhile.
using NetworkChosen = std::function<Result<>(Network)>;

// Reads the config and the disk, and changes nothing.
Result<Policy> resolve_policy(const PolicyRequest& request, const Host& host, FileView& files,
                              const NetworkChosen& network_chosen = {});

}  // namespace cordon
