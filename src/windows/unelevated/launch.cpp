#include "windows/unelevated/launch.h"

#include "base/win32/system_path.h"
#include "windows/plan/refusals.h"
#include "windows/win32/create_process.h"
#include "windows/win32/file_rules.h"
#include "windows/win32/process_tree.h"
#include "windows/win32/security.h"
#include "windows/win32/token.h"

namespace cordon::windows {

Result<std::unique_ptr<Process>> launch_unelevated(const Policy& policy, const Command& command,
                                                   FileView& files) {
  // All that can refuse without changing the machine comes first.
  CORDON_TRY(check_unelevated(policy));
  CORDON_TRY(check_streams(command));
  PendingConsole console = command.terminal ? PendingConsole() : start_unseen_console();
  CORDON_ASSIGN(const Path system, system_folder());
  CORDON_ASSIGN(Invocation invocation,
                plan_invocation(command.arguments, policy.environment, policy.cwd, system, files));
  CORDON_TRY(check_runnable(invocation.command_line));
  CORDON_ASSIGN(const Identity caller, current_identity());
  const bool low = policy.windows.low_integrity;
  const TokenPlan trial = unelevated_token(caller, {}, low);
  CORDON_TRY(checked_token(trial, command.skip_enforcement_check));
  Desktop desktop;
  if (policy.windows.private_desktop) {
    CORDON_ASSIGN(desktop,
                  open_desktop(plan_desktop(policy, caller.user, caller.logon, trial.integrity)));
  }
  CORDON_ASSIGN(Job job, Job::create(policy.limits));

  CORDON_ASSIGN(const std::shared_ptr<FileLease> lease,
                apply_unelevated_files(policy, caller, command));
  CORDON_ASSIGN(invocation.environment_block, environment_block(lease->environment(), system));
  CORDON_ASSIGN(Handle token, checked_token(unelevated_token(caller, lease->capabilities(), low),
                                            command.skip_enforcement_check));
  return start_process_tree(invocation, command,
                            {.lease = lease,
                             .lease_job = lease->job(),
                             .job = std::move(job),
                             .token = std::move(token),
                             .desktop = std::move(desktop),
                             .timeout = policy.limits.timeout,
                             .unseen_console = std::move(console)});
}

}  // namespace cordon::windows
