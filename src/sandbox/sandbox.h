#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/notify.h"
#include "base/result.h"
#include "cordon/process.h"
#include "policy/report.h"
#include "policy/resolve.h"
#include "sandbox/backend_choice.h"

namespace cordon {

// The policy that a launch would have now. Changes nothing.
Result<std::shared_ptr<const Policy>> resolve(const PolicyRequest& request);

struct PlannedLaunch {
  std::shared_ptr<const Policy> policy;
  Backend backend;
  Report report;
  std::vector<BackendVerdict> verdicts;
};

// What `spawn` would do. Changes nothing, and takes a Windows backend on any host.
Result<PlannedLaunch> plan(const PolicyRequest& request);

// What makes the next launch quicker. All who hold one share it.
struct Readiness;
std::shared_ptr<Readiness> shared_readiness();

// The one way to start a command. Safe to call from many threads. `readiness` may be null.
Result<std::unique_ptr<Process>> spawn(const PolicyRequest& request, const Command& command,
                                       Readiness* readiness);

// Undoes what launches left, except for what a live one uses. With `below`, only what belongs to
// that folder and those in it.
Result<std::vector<Step>> clean(const std::optional<std::string>& below, bool dry_run,
                                const Notify& notify = {});

}  // namespace cordon
