#pragma once

#include <optional>
#include <set>
#include <vector>

#include "policy/policy.h"
#include "policy/report.h"
#include "windows/apply/inspector.h"
#include "windows/apply/journal.h"
#include "windows/apply/walk.h"
#include "windows/plan/file_plan.h"

namespace cordon::windows {

// The journal together with the machine that it describes: the only code that changes ACLs.
// The caller holds the state's lock from `open` until the ledger is destroyed, and plans under it,
// so that no placeholder comes or goes meanwhile.
class Ledger {
 public:
  // Changes nothing. Launches that have ended no longer count as users of anything.
  static Result<Ledger> open(Machine& machine, const StateFolders& state, Sid user, Notify notify);

  const Capabilities& capabilities() const { return capabilities_; }
  const Journal& journal() const { return journal_; }
  // A SID that no other launch has.
  Result<Sid> new_launch();

  // Takes out of `plan` each grant that is not needed or cannot be made, with all that serves only
  // that grant, and tells the user of the second kind. Changes nothing.
  Result<> narrow(FilePlan& plan);

  struct Options {
    std::set<Entry> retire;  // Entries of idle launches, to remove on the way.
    bool check = true;       // Without it the journal is believed, and no ACL is read back.
  };
  // Makes `plan` true for `launch`, which must be live already. On failure, undoes what it added.
  Result<> apply(const FilePlan& plan, const Sid& launch, const Options& options);

  // Records that `launch` has ended, and removes the placeholders that no live launch needs.
  Result<> release(const Sid& launch);

  Result<std::vector<Step>> clean(const std::optional<Path>& below, bool dry_run);

 private:
  Ledger(Machine& machine, Journal journal, Sid user, Notify notify);

  Composer composer() const;
  struct Missing {
    std::set<Entry> entries;  // Those that their own objects lack.
    std::set<Path> folders;   // Yet to be made, or for `temp`, to be made in place of a link.
  };
  Result<Missing> find_missing(const std::set<Entry>& entries, Inspector inspector);
  Result<> make_folders(const FilePlan& plan, const Missing& missing);
  // Whether its path leads to no volume now, or to another.
  bool is_detached(const Entry& entry) const;
  Result<> spread(const std::set<Entry>& adding, const std::set<Entry>& removing, bool check);
  void report_exceptions(const std::vector<Shortfall>& shortfalls);
  void roll_back(const std::set<Entry>& added, const Sid& launch);
  // Walks for both sets, and forgets those of `removing` that are gone from the disk. What a
  // shortfall lists as missing is a part of `adding`.
  std::vector<Shortfall> walk(const std::set<Entry>& adding, const std::set<Entry>& removing);
  void remove_idle_placeholders(const std::optional<Path>& below);
  void forget_entries_under(const Path& folder);

  Machine* machine_;
  Journal journal_;
  Capabilities capabilities_;
  Sid user_;
  Notify notify_;
  std::optional<Inspector> inspector_;  // What `narrow` has read, until `apply` uses it.
};

}  // namespace cordon::windows
