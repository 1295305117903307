#include "sandbox/sandbox.h"

#include <algorithm>
#include <iterator>
#include <mutex>

#include "base/files.h"
#include "policy/binder.h"
#include "policy/git_traps.h"
#include "sandbox/backend_choice.h"
#include "sandbox/managed_process.h"
#include "sandbox/snapshot.h"
#include "state/gitlink_lists.h"
#include "windows/plan/describe.h"
#include "windows/plan/mxc_report.h"

#ifdef _WIN32
#include "windows/elevated/launch.h"
#include "windows/elevated/runner_list.h"
#include "windows/mxc/launch.h"
#include "windows/mxc/system.h"
#include "windows/setup/win32/launch_access.h"
#include "windows/unelevated/launch.h"
#include "windows/win32/file_rules.h"
#else
#include "linux/backend.h"
#include "linux/spares.h"
#endif

namespace cordon {

struct Readiness {
  LastPolicy last_policy;
#ifndef _WIN32
  linux_backend::Spares spares;
#endif
};

namespace {

// Each is a fresh look at the disk, after a path changed under the one before.
constexpr int max_attempts = 20;

#ifdef _WIN32
using windows::is_set_up;
using windows::probe_mxc;
#else
bool is_set_up() { return false; }
Result<windows::MxcSystem> probe_mxc() { return fail("this is Linux"); }
#endif

Result<BackendChoice> backend_for(const PolicyRequest& request, const Snapshot& snapshot) {
  const Policy& policy = *snapshot.policy;
  const auto check_mxc = [&]() -> Result<> {
    CORDON_ASSIGN(const windows::MxcSystem system, probe_mxc());
    CORDON_TRY(windows::plan_mxc(policy, *snapshot.files, system));
    return {};
  };
  CORDON_ASSIGN(BackendChoice choice, choose_backend(request.backend, policy.windows,
                                                     {host_path_style, is_set_up, check_mxc}));
  const Backend backend = choice.backend;
  if (backend != Backend::elevated && !policy.proxy.callers_ports.empty()) {
    return fail("--proxy-enforced needs the elevated backend, and this is the {} one",
                name_of(backend));
  }
  if (backend == Backend::linux_namespaces) return choice;
  const char* const flag = !policy.host_ports.empty()        ? "--allow-port"
                           : !policy.published_ports.empty() ? "--publish"
                                                             : nullptr;
  if (flag) {
    return fail(
        "the {} backend cannot enforce {}; use --allow-domain localhost:PORT, or "
        "`allow_local_binding` for the whole loopback",
        name_of(backend), flag);
  }
  if (!policy.unix_sockets.empty()) {
    return fail("{}: the {} backend cannot allow one Unix socket; remove the rule",
                policy.unix_sockets.begin()->second, name_of(backend));
  }
  return choice;
}

Failure not_available(Backend backend) {
  return fail("this system does not have the {} backend", name_of(backend));
}

#ifndef _WIN32
PosixFileView& posix_view(const Snapshot& snapshot) {
  return static_cast<PosixFileView&>(*snapshot.files);
}
#endif

Result<Report> describe(Backend backend, const Snapshot& snapshot) {
  if (backend == Backend::unelevated) {
    return windows::describe_unelevated(*snapshot.policy, *snapshot.files);
  }
  if (backend == Backend::elevated) {
    return windows::describe_elevated(*snapshot.policy, *snapshot.files);
  }
  if (backend == Backend::mxc) {
    return windows::describe_mxc(*snapshot.policy, *snapshot.files, probe_mxc());
  }
#ifndef _WIN32
  if (backend == Backend::linux_namespaces) {
    return linux_backend::describe(*snapshot.policy, linux_backend::Kernel::probe(),
                                   posix_view(snapshot));
  }
#endif
  return not_available(backend);
}

#ifdef _WIN32
Result<std::unique_ptr<Process>> launch(Backend backend, const Snapshot& snapshot,
                                        const Command& command, proxy::Proxy* proxy) {
  const Policy& policy = *snapshot.policy;
  FileView& files = *snapshot.files;
  if (backend == Backend::unelevated) return windows::launch_unelevated(policy, command, files);
  if (backend == Backend::mxc) return windows::launch_mxc(policy, command, files, proxy);
  if (backend == Backend::elevated) return windows::launch_elevated(policy, command, files, proxy);
  return not_available(backend);
}
#endif

Result<std::unique_ptr<Process>> spawn_once(const PolicyRequest& request, Command command,
                                            [[maybe_unused]] Readiness* readiness) {
  Snapshot snapshot;
  command.before_changes = [&, callers = command.before_changes]() -> Result<> {
    if (callers) CORDON_TRY(callers());
    if (snapshot.policy->git_watch && command.notify)
      std::ranges::for_each(snapshot.policy->git_watch->warnings, command.notify);
    keep_gitlink_lists(*snapshot.policy);
    return add_link_records(snapshot.new_records);
  };
#ifdef _WIN32
  CORDON_ASSIGN(snapshot, take_snapshot(request));
  CORDON_ASSIGN(const BackendChoice choice, backend_for(request, snapshot));
  Management management(*snapshot.policy);
  CORDON_ASSIGN(auto process, launch(choice.backend, snapshot, command, management.proxy()));
#else
  if (request.backend != Backend::automatic && request.backend != Backend::linux_namespaces) {
    return fail(
        "the {0} backend needs Windows, and this is Linux; leave --backend out, or see what "
        "it would do with `cordon plan --backend {0}`",
        name_of(request.backend));
  }
  linux_backend::Launch launch(linux_backend::Kernel::probe(), command,
                               readiness ? &readiness->spares : nullptr);
  CORDON_TRY(launch.begin());
  CORDON_ASSIGN(snapshot,
                take_snapshot(
                    request, [&](Network network) { return launch.choose_network(network); },
                    readiness ? &readiness->last_policy : nullptr));
  CORDON_ASSIGN(const BackendChoice choice, backend_for(request, snapshot));
  Management management(*snapshot.policy);
  CORDON_ASSIGN(auto process,
                launch.finish(*snapshot.policy, posix_view(snapshot), management.proxy()));
#endif
  LaunchLog log(*snapshot.policy, snapshot.callers_variables, choice.backend, command.arguments,
                *snapshot.files);
  management.remember({snapshot.policy, choice.backend, command.arguments});
  return std::move(management).attach(std::move(process), std::move(log));
}

}  // namespace

Result<std::shared_ptr<const Policy>> resolve(const PolicyRequest& request) {
  CORDON_ASSIGN(Snapshot snapshot, take_snapshot(request));
  return std::move(snapshot.policy);
}

Result<PlannedLaunch> plan(const PolicyRequest& request) {
  CORDON_ASSIGN(Snapshot snapshot, take_snapshot(request));
  CORDON_ASSIGN(BackendChoice choice, backend_for(request, snapshot));
  CORDON_ASSIGN(Report report, describe(choice.backend, snapshot));
  const StateFolders& state = snapshot.policy->state;
  if (!snapshot.new_records.empty()) {
    report.steps.push_back({"record what is writable in", link_records(state).text(), true});
  }
  if (!snapshot.policy->gitlink_lists.empty())
    report.steps.push_back({"list the submodules in", state.gitlinks.text(), true});
  report.steps.push_back({"log the launch in", state.logs.text(), true});
  std::ranges::copy(snapshot.policy->notes, std::back_inserter(report.notes));
  return PlannedLaunch{snapshot.policy, choice.backend, std::move(report),
                       std::move(choice.verdicts)};
}

std::shared_ptr<Readiness> shared_readiness() {
  static std::mutex mutex;
  static std::weak_ptr<Readiness> in_use;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Readiness> readiness = in_use.lock();
  if (!readiness) in_use = readiness = std::make_shared<Readiness>();
  return readiness;
}

Result<std::unique_ptr<Process>> spawn(const PolicyRequest& request, const Command& command,
                                       Readiness* readiness) {
  if (command.arguments.empty()) return fail("there is no command to run");
  if (std::ranges::any_of(command.arguments,
                          [](const std::string& text) { return text.contains('\0'); })) {
    return fail("an argument of the command holds a NUL character");
  }
  for (int attempt = 1;; ++attempt) {
    auto process = spawn_once(request, command, readiness);
    if (process || process.error().kind != ErrorKind::stale || attempt == max_attempts)
      return process;
  }
}

Result<std::vector<Step>> clean(const std::optional<std::string>& below, bool dry_run,
                                [[maybe_unused]] const Notify& notify) {
  const auto files = host_file_view();
  CORDON_ASSIGN(const Host host, current_host());
  CORDON_ASSIGN(const StateFolders state, find_state_folders(host, *files));
  std::optional<Path> scope;
  if (below) {
    CORDON_ASSIGN(const Path written, expand_path(*below, host.home, host.cwd));
    CORDON_ASSIGN(const Resolved target, files->resolve(written));
    scope = target.path;
  }
#ifdef _WIN32
  CORDON_ASSIGN(auto steps, windows::clean(state, scope, dry_run, notify));
  CORDON_ASSIGN(const StateFolders elevated, find_account_state(host, *files));
  if (elevated.root != state.root) {
    CORDON_ASSIGN(const auto more, windows::clean(elevated, scope, dry_run, notify));
    steps.insert(steps.end(), more.begin(), more.end());
  }
  if (!scope) {
    CORDON_ASSIGN(const auto more, windows::clean_runners(elevated, dry_run));
    steps.insert(steps.end(), more.begin(), more.end());
  }
#else
  CORDON_ASSIGN(auto steps, linux_backend::clean(state, scope, dry_run));
#endif
  if (dry_run) return steps;
  CORDON_TRY(forget_vanished_paths(state));
  // A launch may be adding one, and none needs them.
  static_cast<void>(remove_tree(state.gitlinks));
  return steps;
}

}  // namespace cordon
