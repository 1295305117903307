#include "windows/plan/runner_plan.h"

#include <algorithm>
#include <set>

#include "base/digest.h"
#include "base/text.h"
#include "windows/plan/capabilities.h"

namespace cordon::windows {
namespace {

// Its desktops, attributes and atoms, and not its clipboard or screen.
constexpr Mask use_station = 0x163 | rights::read_control;
// To look in an object directory, and add objects and directories.
constexpr Mask use_directory = 0xf;

std::set<Path> trusted_folders(const Policy& policy) {
  std::set<Path> folders(policy.workspaces.begin(), policy.workspaces.end());
  folders.insert(policy.cwd);
  for (const auto& [path, rule] : policy.rules) {
    if (rule.access == Access::write && rule.kind == FileKind::folder) folders.insert(path);
  }
  return folders;
}

// The nearest above the working directory. Any user may make one in a volume's root.
std::optional<Path> enclosing_repository(const Path& cwd, FileView& files) {
  for (Path at = cwd; !at.is_root(); at = at.parent()) {
    if (files.peek(at.child(".git")).kind != FileKind::missing) return at;
  }
  return std::nullopt;
}

// Git compares them as text.
std::string as_git_spells(const Path& folder) {
  std::string text = folder.text();
  if (folder.style() == PathStyle::windows) std::ranges::replace(text, '\\', '/');
  return text;
}

}  // namespace

Acl runner_dacl(const Identity& caller) {
  return dacl_admitting({caller.user, caller.logon, sids::system()});
}

DesktopPlan plan_runner_desktop(const Identity& caller) {
  return plan_desktop(Policy(), caller.user, caller.logon, std::nullopt);
}

Ace station_entry(const Sid& account) { return {AceType::allow, 0, use_station, account}; }

Ace named_objects_entry(const Sid& account) { return {AceType::allow, 0, use_directory, account}; }

CommandPlan plan_command(const Policy& policy, const Identity& caller,
                         const SandboxAccounts& accounts, const Sid& local_binding_group,
                         LaunchSids own) {
  const bool local_binding = policy.local_binding.value_or(false);
  Policy unnamed = policy;
  unnamed.windows.desktop.reset();
  // A hook on a shared desktop runs inside the other launch, so only equals may share one. A
  // proxy belongs to one launch.
  const std::string equals =
      fmt::format("{} {} {} {}", plan_desktop(unnamed, caller.user, accounts.account, {}).name,
                  own.leased_group.text(), local_binding,
                  policy.network == Network::proxy ? own.launch.text() : "");
  const Sid participant = Capabilities({}).derive("desktop", equals);
  own.capabilities.push_back(participant);
  if (const auto& text = policy.windows.proxy_sid)
    own.capabilities.push_back(Sid::parse(*text).value());
  own.groups_used.push_back(own.leased_group);

  CommandPlan plan{
      elevated_token(caller, accounts, std::move(own.capabilities), own.launch, own.groups_used),
      plan_desktop(policy, caller.user, participant, std::nullopt)};
  // Each launch writes its desktop's DACL, so a given name is not enough to share one.
  if (policy.windows.desktop) plan.desktop.name += "-" + digest_name(equals);
  set_local_binding(plan.token, local_binding_group, local_binding);
  // The participant passes only the check of restricting SIDs.
  plan.desktop.dacl.push_back({AceType::allow, 0, plan.desktop.dacl.back().mask, own.leased_group});
  return plan;
}

void set_local_binding(TokenPlan& token, const Sid& group, bool allowed) {
  std::erase(token.restricting, group);
  std::erase(token.deny_only, group);
  (allowed ? token.restricting : token.deny_only).push_back(group);
}

std::vector<Variable> git_variables(const Policy& policy, FileView& files) {
  std::vector<Variable> variables;
  size_t count = 0;
  const auto add = [&](const std::string& key, const std::string& value) {
    variables.push_back({fmt::format("GIT_CONFIG_KEY_{}", count), key});
    variables.push_back({fmt::format("GIT_CONFIG_VALUE_{}", count++), value});
  };
  // A pair whose key was dropped as a secret would stop git altogether.
  const Environment& given = policy.environment;
  const std::string* given_count = given.find("GIT_CONFIG_COUNT");
  for (size_t i = 0; given_count && std::to_string(i) != *given_count; ++i) {
    const std::string* key = given.find(fmt::format("GIT_CONFIG_KEY_{}", i));
    const std::string* value = given.find(fmt::format("GIT_CONFIG_VALUE_{}", i));
    if (!key && !value) break;
    if (key && value) add(*key, *value);
  }
  const std::set<Path> folders = trusted_folders(policy);
  for (const Path& folder : folders) {
    const std::string text = as_git_spells(folder);
    add("safe.directory", text);
    add("safe.directory", text + (folder.is_root() ? "*" : "/*"));
  }
  if (const auto top = enclosing_repository(policy.cwd, files); top && !folders.contains(*top)) {
    add("safe.directory", as_git_spells(*top));
  }
  variables.push_back({"GIT_CONFIG_COUNT", std::to_string(count)});
  return variables;
}

bool needs_new_logon(int code, const Path& program) {
  constexpr int logon_failure = 1326;
  constexpr int no_such_logon_session = 1312;
  // A Store app fails so under any logon.
  const bool is_store_app = fold_case(program.text()).contains(R"(\WINDOWSAPPS\)");
  return code == logon_failure || (code == no_such_logon_session && !is_store_app);
}

void describe_runner(const Policy& policy, const Identity& caller, const Sid& account,
                     Report& report) {
  const auto add_entry = [&](const char* object, const Ace& ace) {
    report.steps.push_back(
        {"add ACE", object, true, {{"sddl", "D:" + sddl(ace)}, {"until", "sign-out or clean"}}});
  };
  add_entry("this window station", station_entry(account));
  add_entry("this session's named objects", named_objects_entry(account));
  report.steps.push_back({"start or reuse",
                          "the account's runner, which leaves when idle",
                          true,
                          {{"sddl", "D:" + sddl(runner_dacl(caller))}}});
  if (policy.network == Network::on) return;
  report.network.note = policy.local_binding.value_or(false)
                            ? "the whole loopback is open, and the system resolves names for anyone"
                            : "the system resolves names for anyone";
}

}  // namespace cordon::windows
