#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/host.h"
#include "base/notify.h"
#include "base/result.h"
#include "cordon/process.h"
#include "cordon/streams.h"
#include "policy/policy.h"
#include "policy/report.h"
#include "windows/plan/file_plan.h"
#include "windows/plan/runner_plan.h"

// The file rules on the real machine.
namespace cordon::windows {

// Keeps one launch's entries, placeholders and temp folder from `clean` and from other launches.
//
// The launch is live while anyone holds a handle to `job()`, or any process has a token with its
// `capabilities()`. So the command must be created in `job()` itself, and the lease must be
// destroyed after every other handle to that job. If the job is empty by then, the placeholders
// go at once; else the first launch or `clean` after the tree has ended removes them.
class FileLease {
 public:
  virtual ~FileLease() = default;

  // A new, empty job with no limits, borrowed, with all access.
  virtual RawHandle job() const = 0;
  // For `unelevated_token`.
  virtual const std::vector<Sid>& capabilities() const = 0;
  // The command's variables: the policy's, with the no-network ones where they apply.
  virtual const Environment& environment() const = 0;
};

// Journals and makes the folders, entries and labels that `policy` needs, and checks that the
// system kept them. On failure the launch's changes are undone. Call `check_unelevated` and try
// the token first, since neither changes anything.
Result<std::unique_ptr<FileLease>> apply_unelevated_files(const Policy& policy,
                                                          const Identity& caller,
                                                          const Command& command);

// As above, for a plan with folders and no entries. `planner` is called under the state's lock, so
// that no placeholder comes or goes meanwhile.
Result<std::unique_ptr<FileLease>> apply_folders(
    const Policy& policy, const Identity& caller, const Command& command,
    const std::function<Result<FilePlan>(FileView&)>& planner);

struct ElevatedLease {
  std::shared_ptr<FileLease> files;
  LaunchSids sids;
  std::vector<Variable> variables;  // To set on top of the policy's.
};

// As `apply_unelevated_files`, with a read group leased, in the journal of `policy.account_state`.
Result<ElevatedLease> apply_elevated_files(const Policy& policy, const ElevatedSetup& setup,
                                           const Command& command);

Result<bool> has_live_elevated_launch(const StateFolders& state);

// Removes entries, labels, placeholders and temp folders, at and under `below` or everywhere, but
// for what a live launch uses. Returns what it did, or with `dry_run` would do.
Result<std::vector<Step>> clean(const StateFolders& state, const std::optional<Path>& below,
                                bool dry_run, const Notify& notify = {});

}  // namespace cordon::windows
