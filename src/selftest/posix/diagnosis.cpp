#include "selftest/diagnosis.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <charconv>

#include "base/text.h"
#include "linux/failure.h"
#include "linux/init_process.h"
#include "sandbox/sandbox.h"

namespace cordon::selftest {
namespace {

using State = Condition::State;
using namespace linux_backend;

std::string kernel_release() {
  utsname names{};
  ::uname(&names);
  return names.release;
}

bool is_new_enough(std::string_view release) {
  std::array<int, 2> version{};
  const auto parts = split(release, ".");
  for (size_t i = 0; i < version.size() && i < parts.size(); ++i)
    std::from_chars(parts[i].data(), parts[i].data() + parts[i].size(), version[i]);
  return version >= std::array{5, 14};
}

// A launch up to where it needs a policy: the namespaces, the first mounts and the filter.
Result<> try_namespaces() {
  CORDON_ASSIGN(const auto init,
                InitProcess::begin(Kernel::probe(), {}, InitProcess::Parent::this_thread));
  init->choose_network(true);
  const Setup& setup = init->memory().setup;
  for (pollfd ended{init->control(), POLLIN, 0};
       setup.stage == Setup::preparing && ::poll(&ended, 1, 1) <= 0;) {
  }
  init->end();
  if (setup.failed_action != nullptr || setup.stage == Setup::preparing)
    return explain_failure(setup);
  return {};
}

Condition landlock() {
  const Kernel kernel = Kernel::probe();
  if (kernel.usable_landlock_abi() != 0)
    return {"Landlock", State::fine, fmt::format("ABI {}", kernel.landlock_abi)};
  return {"Landlock", State::limited,
          "ABI 2 or later is missing, so a FIFO in a readable folder can be written",
          "use Linux 5.19 or later, with `landlock` in its `lsm=` boot option"};
}

Condition limit(const char* flag, PolicyRequest request, const Limits& limits) {
  request.limits = limits;
  request.backend = Backend::linux_namespaces;
  const Result<PlannedLaunch> planned = plan(request);
  if (!planned) return condition_of(flag, planned.error(), State::limited);
  for (const std::string& note : planned->report.notes) {
    if (note.contains("is advisory")) {
      return {flag, State::limited, "no cgroup is delegated, so each process alone is bounded",
              "start cordon with `systemd-run --user --scope cordon ...`"};
    }
  }
  return {flag, State::fine, "it bounds the whole tree"};
}

}  // namespace

Result<> try_backend(Backend backend) {
  if (backend != Backend::linux_namespaces) return fail("it needs Windows");
  const std::string release = kernel_release();
  if (release.ends_with("-Microsoft"))
    return fail("WSL 1 has no Linux kernel; run `wsl --set-version DISTRIBUTION 2` in Windows");
  if (!is_new_enough(release)) {
    return fail("the kernel is {}; {}", release,
                release.contains("microsoft") ? "run `wsl --update` in Windows"
                                              : "update it to 5.14 or later");
  }
  return try_namespaces();
}

std::vector<Condition> examine_machine(const PolicyRequest& request) {
  const std::string release = kernel_release();
  std::vector<Condition> found{
      {"kernel", is_new_enough(release) ? State::fine : State::blocked, "Linux " + release},
      landlock()};
  if (release.contains("microsoft")) {
    found.push_back({"WSL", State::limited,
                     "commands cannot start Windows programs, and a workspace on a Windows drive "
                     "is refused where it ignores letter case",
                     "keep the workspace on a Linux file system"});
  }
  if (::prctl(PR_GET_SECCOMP) > 0) {
    found.push_back({"seccomp", State::limited,
                     "cordon itself runs under a filter, as in a container or inside a sandbox"});
  }
  if (plan(request)) {
    found.push_back(limit("--memory", request, {.memory_bytes = 1 << 30}));
    found.push_back(limit("--max-processes", request, {.processes = 100}));
  }
  return found;
}

}  // namespace cordon::selftest
