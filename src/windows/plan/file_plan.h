#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/file_view.h"
#include "base/host.h"
#include "policy/policy.h"
#include "policy/report.h"
#include "windows/plan/capabilities.h"
#include "windows/plan/entry.h"
#include "windows/plan/layout.h"
#include "windows/plan/token_plan.h"

namespace cordon::windows {

// All that one launch needs on disk.
struct FilePlan {
  std::set<Entry> entries;
  std::set<Path> unless_open;  // No read entry is needed on these if every account reads them.
  std::set<Path> placeholders;
  std::map<Path, std::string> stand_ins;  // A placeholder that is named here is a file.
  std::set<Path> relied_on;  // Have rules but no entries. Any placeholder at or above one stays.
  Path temp;
  Path workspace;  // Whose temp folder it is.
  std::map<Path, std::string> scripts;
  std::vector<Variable> variables;  // Set on top of the policy's.
  Report report;                    // Without steps.

  void add(const Target& target, Purpose purpose, const Sid& trustee);
  // The restricting SIDs that the entries speak of.
  std::vector<Sid> restricting(const Capabilities& capabilities) const;
};

inline constexpr size_t most_capabilities = 1000;

// The folders to make, and no entries.
FilePlan plan_folders(const Policy& policy, const Layout& layout);

// What both token backends share: the folders to make, and the entries for each rule's own SID.
Result<FilePlan> plan_writes(const Policy& policy, const Layout& layout,
                             const std::vector<Target>& read_only,
                             const Capabilities& capabilities);

Result<FilePlan> plan_unelevated(const Policy& policy, FileView& files,
                                 const Capabilities& capabilities);

struct ElevatedSetup {
  Sid user;
  SandboxAccounts accounts;
  std::vector<Path> helper_folders;  // The runner's, which the accounts read under any policy.
};

// The launch's own read entries name the first group of the pool, until one is leased.
Result<FilePlan> plan_elevated(const Policy& policy, FileView& files,
                               const Capabilities& capabilities, const ElevatedSetup& setup);

// The read groups that the plan grants anything to, for `elevated_token`.
std::vector<Sid> groups_used(const FilePlan& plan, const SandboxAccounts& accounts);

}  // namespace cordon::windows
