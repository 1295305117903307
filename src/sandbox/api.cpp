#include "cordon/cordon.h"
#include "sandbox/explain.h"
#include "sandbox/sandbox.h"

namespace cordon {
namespace {

LaunchPlan as_data(PlannedLaunch launch) {
  const Policy& policy = *launch.policy;
  Report& report = launch.report;
  LaunchPlan plan{launch.backend, std::move(launch.verdicts), policy.cwd.text()};
  for (const Path& root : policy.workspaces) plan.workspaces.push_back(root.text());
  plan.temp = policy.temp.text();
  plan.rules.push_back(
      {":root", name_of(policy.everything.access), policy.everything.origin, report.everything});
  for (const auto& [path, rule] : policy.rules) {
    plan.rules.push_back({path.text(), access_word(rule), rule.origin, report.rules[path],
                          rule.kind == FileKind::missing, rule.role == Role::credential});
  }
  plan.network = {"network", name_of(policy.network), policy.network_origin, report.network};
  for (const HostRule& rule : policy.proxy.hosts)
    plan.hosts.push_back({rule.pattern(), rule.allow ? "allow" : "deny", rule.origin});
  plan.limits = policy.limits;
  for (const Variable& variable : policy.environment.variables())
    plan.variables.push_back(variable.name);
  plan.steps = std::move(report.steps);
  plan.notes = std::move(report.notes);
  return plan;
}

}  // namespace

Sandbox::Sandbox(PolicyRequest request, Launches launches)
    : request_(std::make_shared<const PolicyRequest>(std::move(request))),
      readiness_(launches == Launches::many ? shared_readiness() : nullptr) {}

Result<std::unique_ptr<Process>> Sandbox::spawn(const Command& command) const {
  return cordon::spawn(*request_, command, readiness_.get());
}

Result<LaunchPlan> Sandbox::plan() const {
  CORDON_ASSIGN(PlannedLaunch launch, cordon::plan(*request_));
  return as_data(std::move(launch));
}

Result<std::vector<Explanation>> Sandbox::explain(const std::vector<std::string>& subjects) const {
  CORDON_ASSIGN(const auto policy, resolve(*request_));
  const auto files = host_file_view();
  std::vector<Explanation> answers;
  for (const std::string& subject : subjects)
    CORDON_TRY(cordon::explain(subject, *policy, *files, answers));
  return answers;
}

}  // namespace cordon
