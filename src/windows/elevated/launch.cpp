#include "windows/elevated/launch.h"

#include "base/win32/system_path.h"
#include "base/win32/wide.h"
#include "policy/proxy_variables.h"
#include "windows/elevated/peer_check.h"
#include "windows/elevated/remote_process.h"
#include "windows/elevated/runner_list.h"
#include "windows/plan/refusals.h"
#include "windows/setup/win32/launch_access.h"
#include "windows/win32/create_process.h"
#include "windows/win32/process_tree.h"
#include "windows/win32/security.h"
#include "windows/win32/token.h"

namespace cordon::windows {
namespace {

using Started = Result<std::unique_ptr<Process>>;

// The runner opens the program, with every read group and without the caller's drive letters.
Result<> locate_program(const Policy& policy, FileView& files, Path& image) {
  CORDON_ASSIGN(const Resolved program, files.resolve(image));
  if (const Rule& rule = policy.decide(program); rule.access == Access::deny) {
    return with_kind(
        ErrorKind::command_not_runnable,
        fail("cannot run {}: the policy does not let it be read ({})", image, rule.origin));
  }
  if (program.links.empty()) image = program.path;
  return {};
}

class Launch {
 public:
  Launch(const Policy& policy, const Command& command, proxy::Proxy* proxy)
      : policy_(policy),
        command_(command),
        proxy_(proxy),
        account_(policy.network == Network::on ? Account::online : Account::offline) {}

  // All that can refuse without changing the machine.
  Result<> check(const Installation& installation, FileView& files) {
    CORDON_TRY(check_elevated(policy_));
    const PortRange opened = installation.proxy_ports;
    for (const std::uint16_t port : policy_.proxy.callers_ports) {
      if (opened.contains(port)) continue;
      return fail(
          "your proxy's port {} is outside {}-{}, the range that setup opened; use one of those",
          port, opened.first, opened.last);
    }
    CORDON_TRY(check_streams(command_));
    CORDON_ASSIGN(system_, system_folder());
    CORDON_ASSIGN(invocation_, plan_invocation(command_.arguments, policy_.environment, policy_.cwd,
                                               system_, files));
    CORDON_TRY(check_runnable(invocation_.command_line));
    CORDON_TRY(locate_program(policy_, files, invocation_.command_line.image));
    CORDON_ASSIGN(caller_, current_identity());
    CORDON_TRY(
        checked_token(unelevated_token(caller_, {}, false), command_.skip_enforcement_check));
    return {};
  }

  Started attempt(const Installation& installation) {
    const SandboxAccounts accounts = installation.accounts(account_);
    CORDON_ASSIGN(const ElevatedLease lease,
                  apply_elevated_files(policy_, {caller_.user, accounts}, command_));
    const CommandPlan plan =
        plan_command(policy_, caller_, accounts, installation.local_binding_group, lease.sids);
    CORDON_ASSIGN(const Desktop desktop, open_desktop(plan.desktop));
    protocol::PreparedLaunch launch{.invocation = invocation_,
                                    .token = plan.token,
                                    .desktop = narrow(desktop.full_name),
                                    .limits = policy_.limits};
    CORDON_ASSIGN(const Environment environment, environment_for(installation, lease));
    CORDON_ASSIGN(launch.invocation.environment_block, environment_block(environment, system_));
    if (account_ == Account::offline) {
      launch.proof = {installation.proxy_ports.first, installation.proxy_ports.last,
                      installation.local_binding_group};
    }
    return start(installation, launch, lease.files);
  }

  // After a failed attempt: whether the command has not run, and a new logon may let it.
  bool wants_new_logon() const { return wants_new_logon_; }

 private:
  Result<Environment> environment_for(const Installation& installation,
                                      const ElevatedLease& lease) const {
    Environment environment = policy_.environment;
    if (policy_.network == Network::proxy && policy_.proxy.callers_ports.empty()) {
      if (proxy_ == nullptr) return fail("the policy needs the proxy, and there is none");
      const auto admits = [files = std::weak_ptr(lease.files), launch = lease.sids.launch,
                           skip = command_.skip_enforcement_check](auto peer_port, auto own_port) {
        const std::shared_ptr<FileLease> held = files.lock();
        return held && is_peer_of_launch(peer_port, own_port, held->job(), launch, skip);
      };
      const PortRange ports = installation.proxy_ports;
      CORDON_ASSIGN(const std::uint16_t port,
                    proxy_->serve_on_host(ports.first, ports.last, admits));
      environment = with_proxy_variables(policy_, port);
    }
    for (const auto& [name, value] : lease.variables) environment.set(name, value);
    return environment;
  }

  Started start(const Installation& installation, const protocol::PreparedLaunch& launch,
                const std::shared_ptr<FileLease>& lease) {
    // A warm runner may leave just as we connect. The next is new, and stays.
    for (bool is_first = true;; is_first = false) {
      Result<RunnerLink> link =
          reach_runner(policy_.account_state, installation, account_, caller_, unfit_runner_);
      if (!link) {
        wants_new_logon_ = needs_new_logon(link.error().os_code);
        return Failure(link.error());
      }
      const std::string name = link->name;
      auto process = start_through_runner(*std::move(link), launch, command_, lease);
      if (process) return *std::move(process);
      auto& [error, kind] = process.error();
      unfit_runner_ = name;
      if (kind == RunnerFailure::Kind::runner_left && is_first) continue;
      if (kind == RunnerFailure::Kind::cannot_start) {
        wants_new_logon_ = needs_new_logon(error.os_code, invocation_.command_line.image);
        constexpr int access_denied = 5;
        if (error.kind == ErrorKind::command_not_runnable && error.os_code == access_denied) {
          error.message += "; if the sandbox account cannot read it, name its folder with --read";
        }
      }
      return Failure(error);
    }
  }

  const Policy& policy_;
  const Command& command_;
  proxy::Proxy* proxy_;
  Account account_;
  Path system_;
  Invocation invocation_;
  Identity caller_;
  std::string unfit_runner_;
  bool wants_new_logon_ = false;
};

}  // namespace

Started launch_elevated(const Policy& policy, const Command& command, FileView& files,
                        proxy::Proxy* proxy) {
  CORDON_ASSIGN(const Installation installation, load_installation());
  Launch launch(policy, command, proxy);
  CORDON_TRY(launch.check(installation, files));
  Started process = launch.attempt(installation);
  if (process || !launch.wants_new_logon()) return process;
  CORDON_ASSIGN(const Installation refreshed, refresh_credentials(installation, process.error()));
  return launch.attempt(refreshed);
}

}  // namespace cordon::windows
