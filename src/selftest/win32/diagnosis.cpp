#include "selftest/diagnosis.h"

#include <windows.h>

#include "base/win32/wine.h"
#include "sandbox/sandbox.h"
#include "windows/mxc/system.h"
#include "windows/plan/layout.h"
#include "windows/service/win32/control.h"
#include "windows/setup/win32/launch_access.h"
#include "windows/win32/security.h"
#include "windows/win32/token.h"

namespace cordon::selftest {
namespace {

using State = Condition::State;
using namespace windows;

// The enforcement check of a launch.
Result<> try_token() {
  CORDON_ASSIGN(const Identity caller, current_identity());
  CORDON_TRY(checked_token(unelevated_token(caller, {}, true), /*skip_enforcement_check=*/false));
  return {};
}

bool is_secondary_logon_disabled() {
  DWORD start = 0;
  DWORD size = sizeof start;
  return ::RegGetValueW(HKEY_LOCAL_MACHINE, LR"(SYSTEM\CurrentControlSet\Services\seclogon)",
                        L"Start", RRF_RT_REG_DWORD, nullptr, &start, &size) == ERROR_SUCCESS &&
         start == SERVICE_DISABLED;
}

// It tries no logon, which would count towards locking the account if it failed.
Result<Installation> check_setup() {
  CORDON_ASSIGN(Installation installation, load_installation());
  CORDON_ASSIGN(const FileInfo runner, host_file_view()->info(installation.executable));
  if (runner.kind != FileKind::file)
    return fail("the runner {} is missing; run `cordon setup`", installation.executable);
  if (is_secondary_logon_disabled()) {
    return fail(
        "the Secondary Logon service is disabled; run `sc.exe config seclogon start= demand` as an "
        "administrator");
  }
  return installation;
}

Condition setup_state() {
  const Result<Installation> installation = check_setup();
  if (!installation) return condition_of("setup", installation.error(), State::limited);
  return {"setup", State::fine,
          fmt::format("accounts {} and {}, proxy ports {}-{}{}", installation->offline.name,
                      installation->online.name, installation->proxy_ports.first,
                      installation->proxy_ports.last,
                      service::is_running().value_or(false) ? ", with the service" : "")};
}

Result<Condition> examine_volume(const Path& folder) {
  CORDON_ASSIGN(const FileInfo info, host_file_view()->info(folder));
  if (can_hold_rules(folder, info))
    return Condition{"volume", State::fine, folder.text() + " is on one that keeps ACLs"};
  return fail("{} is on a network share, or on a volume without ACLs; move it to NTFS or ReFS",
              folder);
}

}  // namespace

Result<> try_backend(Backend backend) {
  if (backend == Backend::linux_namespaces)
    return fail("it needs Linux; run cordon's Linux build in WSL");
  if (backend == Backend::mxc) {
    CORDON_TRY(current_identity());
    if (const auto system = probe_mxc(); !system) {
      return fail("{}; it needs Windows 11 from build 26100.9278, with the feature on",
                  system.error().message);
    }
    return {};
  }
  CORDON_TRY(try_token());
  if (backend == Backend::elevated) CORDON_TRY(check_setup());
  return {};
}

std::vector<Condition> examine_machine(const PolicyRequest& request) {
  std::vector<Condition> found{setup_state()};
  if (is_wine()) {
    found.push_back(
        {"Wine", State::blocked, "it enforces no token or ACL", "use cordon's Linux build"});
  }
  if (const auto policy = resolve(request).value_or(nullptr)) {
    for (const Path& folder : policy->workspaces) {
      const Result<Condition> volume = examine_volume(folder);
      found.push_back(volume ? *volume : condition_of("volume", volume.error(), State::blocked));
    }
  }
  return found;
}

}  // namespace cordon::selftest
