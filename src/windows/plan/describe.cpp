#include "windows/plan/describe.h"

#include "windows/plan/file_plan.h"
#include "windows/plan/process_report.h"
#include "windows/plan/runner_plan.h"

namespace cordon::windows {
namespace {

Sid example_account(std::uint32_t number) { return {5, {21, 1, 1, 1, number}}; }

Identity example_caller() { return {example_account(1001), Sid(5, {5, 0, 1})}; }

Step token_step(const TokenPlan& token, std::string subject) {
  Step step{"restrict token", std::move(subject)};
  step.details = {{"flags", "DISABLE_MAX_PRIVILEGE LUA_TOKEN WRITE_RESTRICTED"},
                  {"restricting", joined(token.restricting)},
                  {"default_dacl", "D:" + sddl(token.default_dacl)}};
  if (!token.deny_only.empty()) step.details.emplace_back("deny_only", joined(token.deny_only));
  if (token.integrity) step.details.emplace_back("integrity", token.integrity->text());
  return step;
}

Step entry_step(const Entry& entry, const FilePlan& plan, const Capabilities& capabilities) {
  const Ace ace = entry.ace();
  const bool is_label = ace.type == AceType::label;
  Acl added{ace};
  if (entry.needs_tag())
    added.push_back({ace.type, ace.flags, ace.mask, capabilities.tag(ace.trustee)});
  Step step{is_label ? "add label" : "add ACE", entry.path.text(), true};
  step.details = {{"purpose", std::string(name_of(entry.purpose))},
                  {"effect", std::string(explanation_of(entry.purpose))},
                  {"sddl", (is_label ? "S:" : "D:") + sddl(added)}};
  if (entry.widens() && plan.unless_open.contains(entry.path)) {
    step.details.emplace_back("unless", "every account can read it");
  }
  return step;
}

// No token is checked on these at all.
void mark_open_volumes(FileView& files, Enforcement& everything) {
  if (files.style() != PathStyle::windows) return;
  std::string names;
  for (char letter = 'C'; letter <= 'Z'; ++letter) {
    const auto root = Path::parse(fmt::format("{}:\\", letter), PathStyle::windows);
    const auto found = root ? files.resolve(*root) : Failure(root.error());
    const auto info = found ? files.info(found->path) : Failure(found.error());
    if (info && info->kind == FileKind::folder && !can_hold_rules(found->path, *info)) {
      names += fmt::format("{}{}", names.empty() ? "" : ", ", *root);
    }
  }
  if (names.empty()) return;
  everything.enforced = false;
  everything.note += fmt::format("{}{} can be changed: no ACLs there, or a network share",
                                 everything.note.empty() ? "" : "; ", names);
}

// Not a part of the plan, since a launch would open each rule's path for nothing.
void mark_rules_on_open_volumes(const Policy& policy, FileView& files, Report& report) {
  for (const auto& [path, rule] : policy.rules) {
    if (rule.access == Access::write) continue;
    const auto info = rule.kind == FileKind::missing ? FileInfo{} : files.info(path);
    if (info && !can_hold_rules(path, *info)) {
      report.rules[path] = {false, "its volume keeps no ACLs, or is a network share"};
    }
  }
}

Report describe(const Policy& policy, FileView& files, const FilePlan& plan, Step token,
                const Capabilities& capabilities) {
  Report report = describe_files(policy, files, plan);
  report.steps.insert(report.steps.begin(), std::move(token));
  for (const Entry& entry : plan.entries) {
    report.steps.push_back(entry_step(entry, plan, capabilities));
  }
  describe_process_tree(policy, report);
  report.notes.insert(report.notes.end(),
                      {"Network shares and volumes without ACLs are not confined.",
                       "SIDs that begin S-1-5-21 or S-1-5-5 are examples: a launch takes them from "
                       "its accounts and this installation's secret."});
  return report;
}

}  // namespace

Report describe_files(const Policy& policy, FileView& files, const FilePlan& plan) {
  Report report = plan.report;
  mark_open_volumes(files, report.everything);
  report.steps = {{"write journal", policy.state.secrets.text(), true},
                  {"make temp folder", plan.temp.text(), true}};
  for (const Path& path : plan.placeholders) {
    report.steps.push_back({"make placeholder", path.text(), true});
  }
  for (const auto& [path, text] : plan.scripts) {
    report.steps.push_back({"write script", path.text(), true});
  }
  for (const auto& [name, value] : plan.variables) {
    report.steps.push_back({"set variable", name, false, {{"value", value}}});
  }
  return report;
}

Result<Report> describe_unelevated(const Policy& policy, FileView& files) {
  const Capabilities capabilities({});
  CORDON_ASSIGN(FilePlan plan, plan_unelevated(policy, files, capabilities));
  mark_rules_on_open_volumes(policy, files, plan.report);
  std::vector<Sid> restricting = plan.restricting(capabilities);
  restricting.push_back(capabilities.derive("launch", {}));
  const TokenPlan token =
      unelevated_token(example_caller(), std::move(restricting), policy.windows.low_integrity);
  return describe(policy, files, plan, token_step(token, "your own account"), capabilities);
}

Result<Report> describe_elevated(const Policy& policy, FileView& files) {
  const Capabilities capabilities({});
  const Identity caller = example_caller();
  const SandboxAccounts accounts{example_account(1002),
                                 example_account(1003),
                                 example_account(1004),
                                 {example_account(1005), example_account(1006)},
                                 example_account(1008)};
  CORDON_ASSIGN(const FilePlan plan,
                plan_elevated(policy, files, capabilities, {caller.user, accounts}));
  const LaunchSids sids{capabilities.derive("launch", {}), plan.restricting(capabilities),
                        accounts.read_groups.front(), groups_used(plan, accounts)};
  const TokenPlan token = plan_command(policy, caller, accounts, example_account(1007), sids).token;
  const char* account =
      policy.network == Network::on ? "the online account" : "the offline account";
  Report report = describe(policy, files, plan, token_step(token, account), capabilities);
  for (Step& step : report.steps) {
    if (step.action == "write journal") step.subject = policy.account_state.secrets.text();
  }
  describe_runner(policy, caller, accounts.account, report);
  return report;
}

}  // namespace cordon::windows
