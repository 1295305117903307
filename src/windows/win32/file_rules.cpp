#include "windows/win32/file_rules.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "base/win32/file_handle.h"
#include "windows/apply/ledger.h"
#include "windows/apply/read_groups.h"
#include "windows/win32/file_lock.h"
#include "windows/win32/liveness.h"
#include "windows/win32/machine.h"
#include "windows/win32/security.h"

namespace cordon::windows {
namespace {

constexpr std::chrono::seconds release_patience{30};

// The ledger, held by one thread of one process at a time.
class LockedLedger {
 public:
  static Result<LockedLedger> open(const StateFolders& state, const Sid& user, const Notify& notify,
                                   std::chrono::seconds patience = FileLock::usual_patience) {
    // Among the secrets, where no command can open it and so hold it.
    CORDON_ASSIGN(FileLock lock, FileLock::take(state.secrets.child("lock"), notify, patience));
    std::unique_ptr<Machine> machine = host_machine();
    CORDON_ASSIGN(Ledger ledger, Ledger::open(*machine, state, user, notify));
    return LockedLedger(std::move(lock), std::move(machine), std::move(ledger));
  }

  Ledger* operator->() { return &ledger_; }

 private:
  LockedLedger(FileLock lock, std::unique_ptr<Machine> machine, Ledger ledger)
      : lock_(std::move(lock)), machine_(std::move(machine)), ledger_(std::move(ledger)) {}

  FileLock lock_;
  std::unique_ptr<Machine> machine_;
  Ledger ledger_;
};

class Lease final : public FileLease {
 public:
  Lease(const Policy& policy, StateFolders state, const FilePlan& plan, Sid user, Sid launch,
        Handle job, std::vector<Sid> capabilities)
      : state_(std::move(state)),
        user_(std::move(user)),
        launch_(std::move(launch)),
        job_(std::move(job)),
        capabilities_(std::move(capabilities)),
        environment_(policy.environment) {
    capabilities_.push_back(launch_);
    for (const auto& [name, value] : plan.variables) environment_.set(name, value);
  }

  // Whatever fails here, the journal still holds, and the next launch or `clean` sees to it.
  ~Lease() override {
    if (!is_job_empty(job_.get())) return;
    if (auto ledger = LockedLedger::open(state_, user_, {}, release_patience)) {
      (void)(*ledger)->release(launch_);
    }
  }

  RawHandle job() const override { return job_.get(); }
  const std::vector<Sid>& capabilities() const override { return capabilities_; }
  const Environment& environment() const override { return environment_; }

 private:
  StateFolders state_;
  Sid user_;
  Sid launch_;
  Handle job_;
  std::vector<Sid> capabilities_;
  Environment environment_;
};

bool exists(const Path& path) { return open_path(path, 0).has_value(); }

using Planner = std::function<Result<FilePlan>(FileView&, const Capabilities&)>;

Result<std::unique_ptr<FileLease>> apply_planned(const Policy& policy, const Identity& caller,
                                                 const Command& command, const Planner& planner) {
  // Taking the lock makes the state folder, which a refused policy must not do.
  if (!exists(policy.state.secrets)) CORDON_TRY(planner(*host_file_view(), Capabilities({})));
  CORDON_ASSIGN(LockedLedger ledger, LockedLedger::open(policy.state, caller.user, command.notify));
  CORDON_ASSIGN(FilePlan plan, planner(*host_file_view(), ledger->capabilities()));
  if (command.before_changes) CORDON_TRY(command.before_changes());
  if (!plan.entries.empty()) CORDON_TRY(ledger->narrow(plan));
  CORDON_ASSIGN(const Sid launch, ledger->new_launch());
  CORDON_ASSIGN(Handle job, create_launch_job(launch));
  CORDON_TRY(ledger->apply(plan, launch, {.check = !command.skip_enforcement_check}));
  return std::make_unique<Lease>(policy, policy.state, plan, caller.user, launch, std::move(job),
                                 plan.restricting(ledger->capabilities()));
}

}  // namespace

Result<std::unique_ptr<FileLease>> apply_unelevated_files(const Policy& policy,
                                                          const Identity& caller,
                                                          const Command& command) {
  return apply_planned(policy, caller, command, [&](FileView& files, const Capabilities& own) {
    return plan_unelevated(policy, files, own);
  });
}

Result<std::unique_ptr<FileLease>> apply_folders(
    const Policy& policy, const Identity& caller, const Command& command,
    const std::function<Result<FilePlan>(FileView&)>& planner) {
  return apply_planned(policy, caller, command,
                       [&](FileView& files, const Capabilities&) { return planner(files); });
}

Result<ElevatedLease> apply_elevated_files(const Policy& policy, const ElevatedSetup& setup,
                                           const Command& command) {
  const StateFolders& state = policy.account_state;
  // A state folder must exist to be hidden, and a refused policy must not make one.
  for (const Path& secrets : {policy.state.secrets, state.secrets}) {
    if (exists(secrets)) continue;
    CORDON_TRY(plan_elevated(policy, *host_file_view(), Capabilities({}), setup));
    CORDON_TRY(make_folders(secrets));
  }
  CORDON_ASSIGN(LockedLedger ledger, LockedLedger::open(state, setup.user, command.notify));
  CORDON_ASSIGN(FilePlan plan,
                plan_elevated(policy, *host_file_view(), ledger->capabilities(), setup));
  CORDON_TRY(ledger->narrow(plan));
  CORDON_ASSIGN(const ReadLease reads,
                lease_read_group(policy, setup.accounts, ledger->journal(), plan));
  CORDON_ASSIGN(const Sid launch, ledger->new_launch());
  CORDON_ASSIGN(Handle job, create_launch_job(launch));
  CORDON_TRY(ledger->apply(plan, launch, {reads.retire, !command.skip_enforcement_check}));
  if (command.notify && !reads.stricter.empty()) {
    const size_t more = reads.stricter.size() - 1;
    command.notify(printable(fmt::format(
        "a launch that is still running denies {}{}, so this one cannot read there either",
        reads.stricter.front(), more > 0 ? fmt::format(" and {} more", more) : "")));
  }
  const LaunchSids sids{launch, plan.restricting(ledger->capabilities()), reads.group,
                        groups_used(plan, setup.accounts)};
  return ElevatedLease{std::make_shared<Lease>(policy, state, plan, setup.user, launch,
                                               std::move(job), sids.capabilities),
                       sids, plan.variables};
}

Result<bool> has_live_elevated_launch(const StateFolders& state) {
  CORDON_ASSIGN(const Identity caller, current_identity());
  CORDON_ASSIGN(LockedLedger ledger, LockedLedger::open(state, caller.user, {}));
  return std::ranges::any_of(ledger->journal().entries, [](const auto& item) {
    return item.first.purpose == Purpose::account_write && !item.second.users.empty();
  });
}

Result<std::vector<Step>> clean(const StateFolders& state, const std::optional<Path>& below,
                                bool dry_run, const Notify& notify) {
  CORDON_ASSIGN(const FileInfo secrets, host_file_view()->info(state.secrets));
  if (secrets.kind == FileKind::missing) return {};
  CORDON_ASSIGN(const Identity caller, current_identity());
  CORDON_ASSIGN(LockedLedger ledger, LockedLedger::open(state, caller.user, notify));
  return ledger->clean(below, dry_run);
}

}  // namespace cordon::windows
