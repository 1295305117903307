#pragma once

#include <string>

#include "windows/setup/machine.h"
#include "windows/setup/setup_plan.h"

// Setup and uninstall, as an administrator. The caller holds the machine's setup lock.
namespace cordon::windows::setup {

// The SID of a person's account. Refuses a group, a built-in identity and a sandbox account.
Result<Sid> real_user(Accounts& accounts, const std::string& name_or_sid);

// From where only administrators write, unlike the environment.
Result<Path> find_program_files(Registry& registry);

// Nothing if the user has no record. For a damaged one, all that it usually holds.
Result<std::optional<SetupJournal>> load_journal(Registry& registry, const Sid& user);

// The service can neither replace nor remove itself.
enum class ServiceChange { none, keep_current, add };

// Makes what is missing or wrong, and nothing else. The marker is away from the first change to
// the last, so a launch never sees half a setup.
Outcome provision(const SetupMachine& machine, const Sid& user,
                  const std::optional<PortRange>& proxy_ports, ServiceChange service);

// Removes what the journal lists, and then the record. Refuses while a command runs as one of the
// accounts. After a failure, the journal still lists what is left.
Outcome deprovision(const SetupMachine& machine, const Sid& user, ServiceChange service);

// What those two would do. They need no more than the user's own rights.
Result<SetupPlan> plan_provision(Registry& registry, const Sid& user,
                                 const std::optional<PortRange>& proxy_ports,
                                 ServiceChange service);
Outcome plan_deprovision(Registry& registry, const Sid& user);

}  // namespace cordon::windows::setup
