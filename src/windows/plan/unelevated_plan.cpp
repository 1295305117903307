#include "windows/plan/file_plan.h"
#include "windows/plan/refusals.h"

namespace cordon::windows {
namespace {

// An ordinary account can set no firewall rule, so this only asks programs to stay offline.
void discourage_network(const Policy& policy, FilePlan& plan) {
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}) {
    plan.variables.push_back({name, "http://127.0.0.1:9"});
  }
  const Path scripts = policy.state.root.child("no-network");
  for (const std::string_view program : {"scp", "ssh"}) {
    plan.scripts[scripts.child(fmt::format("{}.cmd", program))] = fmt::format(
        "@echo cordon: {} is not available while the network is off 1>&2\r\n@exit /b 1\r\n",
        program);
  }
  const std::string* path = policy.environment.find("PATH");
  plan.variables.insert(plan.variables.end(),
                        {{"NO_PROXY", "localhost,127.0.0.1,::1"},
                         {"PIP_NO_INDEX", "1"},
                         {"PIP_DISABLE_PIP_VERSION_CHECK", "1"},
                         {"NPM_CONFIG_OFFLINE", "true"},
                         {"CARGO_NET_OFFLINE", "true"},
                         {"GIT_ALLOW_PROTOCOL", "file"},
                         {"GIT_SSH_COMMAND", "exit 1"},
                         {"PATH", path ? scripts.text() + ';' + *path : scripts.text()}});
  plan.report.network = {false, "only variables are set; a program that ignores them connects"};
}

// A write-restricted token does not check FILE_DELETE_CHILD, and has to carry Everyone. A Low token
// closes both holes wherever there is no Low label, and the entries here close them under one.
Result<> add_labels(const Policy& policy, const Layout& layout, const Capabilities& capabilities,
                    FilePlan& plan) {
  const Sid fence = capabilities.derive(name_of(Purpose::fence), {});
  const auto guard = [&](const Target& target) {
    plan.add(target, Purpose::no_delete_child, sids::everyone());
    plan.add(target, Purpose::fence, fence);
  };
  for (const Target& root : layout.writable) {
    guard(root);
    plan.add(root, Purpose::low_label, sids::low_integrity());
  }
  // Windows labels this one itself.
  const auto local_low = layout.find(policy.home.child("AppData").child("LocalLow"));
  if (local_low && local_low->kind == FileKind::folder) guard(*local_low);

  CORDON_ASSIGN(const Target secrets, layout.find(policy.state.secrets));
  plan.add(secrets, Purpose::secret_label, sids::medium_integrity());
  plan.report.notes.insert(
      plan.report.notes.end(),
      {"Until `cordon clean`, programs stored under a writable path start at Low integrity outside "
       "the sandbox too. `windows.low_integrity = false` avoids that, and leaves deletes open.",
       "Files under a folder that another program has labelled Low can be deleted."});
  return {};
}

void mark_advisory(const Policy& policy, Report& report) {
  const Enforcement deletes{false,
                            "without Low integrity the command can delete or rename whatever lies "
                            "in a folder that you fully control, and write wherever Everyone can"};
  if (!policy.windows.low_integrity) report.everything = deletes;
  for (const auto& [path, rule] : policy.rules) {
    if (rule.access == Access::write) continue;
    if (rule.access == Access::deny) {
      report.rules[path] = {false, policy.windows.low_integrity
                                       ? "it can be read, but not changed"
                                       : "it can be read; " + deletes.note};
    } else if (!policy.windows.low_integrity) {
      report.rules[path] = deletes;
    }
  }
}

}  // namespace

Result<FilePlan> plan_unelevated(const Policy& policy, FileView& files,
                                 const Capabilities& capabilities) {
  CORDON_TRY(check_unelevated(policy));
  CORDON_ASSIGN(const Layout layout, Layout::of(policy, files));
  CORDON_ASSIGN(FilePlan plan, plan_writes(policy, layout, layout.read_only, capabilities));
  if (policy.windows.low_integrity) CORDON_TRY(add_labels(policy, layout, capabilities, plan));
  if (policy.network == Network::off) discourage_network(policy, plan);
  mark_advisory(policy, plan.report);
  plan.report.notes.emplace_back(
      "Launches that run at the same time share your account: a command can take control of "
      "another's processes, and so write what that one may. It can also end any process of yours.");
  return plan;
}

}  // namespace cordon::windows
