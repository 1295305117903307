#include "linux/failure.h"

#include <unistd.h>

#include "base/posix/file_view.h"
#include "base/shortage.h"
#include "base/text.h"
#include "linux/program.h"

namespace cordon::linux_backend {
namespace {

bool sysctl_is(std::string_view name, std::string_view value) {
  const auto text =
      PosixFileView().read(*Path::parse(fmt::format("/proc/sys/{}", name), PathStyle::posix), 4096);
  return text && trim(*text) == value;
}

std::string_view how_to_get_namespaces() {
  if (sysctl_is("kernel/apparmor_restrict_unprivileged_userns", "1")) {
    return "AppArmor restricts user namespaces here; give cordon a profile with `userns,` or run "
           "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`";
  }
  if (sysctl_is("kernel/unprivileged_userns_clone", "0")) {
    return "run `sudo sysctl kernel.unprivileged_userns_clone=1`";
  }
  if (sysctl_is("user/max_user_namespaces", "0"))
    return "run `sudo sysctl user.max_user_namespaces=15000`";
  return "cordon needs user namespaces and mounts, and cannot run inside cordon; start a container "
         "with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
         "--security-opt systempaths=unconfined`";
}

Failure with_advice(const Failure& failure, std::string_view advice) {
  return fail("{}; {}", failure.error().message, advice);
}

}  // namespace

Failure explain_failure(const Setup& setup) {
  const int code = setup.failed_code;
  if (setup.failed_action == nullptr)
    return fail("the sandbox was killed before the command started");
  if (setup.failed_action == executes) return cannot_run(setup.program_name, code);
  if (setup.failed_action == ignores_case) {
    return fail(
        "{} is on a file system that ignores letter case, where another spelling would get "
        "round its rule; work on a Linux file system, or on WSL make the folder "
        "case-sensitive with `fsutil file setCaseSensitiveInfo`",
        setup.failed_subject);
  }
  if (setup.failed_action == names_sockets) {
    return fail(
        "cannot allow the socket {}: that needs Landlock ABI 9, or else seccomp's listener and "
        "`kernel.yama.ptrace_scope` below 3; remove the rule, or reach the service by --allow-port",
        setup.failed_subject);
  }
  if (code == EAGAIN && setup.failed_subject[0] != '/')
    return fail("cannot start the sandbox: {}", no_more_processes);
  if (setup.failed_action == uses_namespaces) {
    const Failure failure = os_error(code, "create", "the sandbox's namespaces");
    return is_shortage(code) ? failure : with_advice(failure, how_to_get_namespaces());
  }
  Failure failure = os_error(code, setup.failed_action.load(), setup.failed_subject);
  switch (code) {
    case ENOENT:
    case ENOTDIR:
    case ELOOP:
    case EINVAL:  // A file was to be mounted on what has become a folder, or the reverse.
      return with_kind(ErrorKind::stale, std::move(failure));
    case EPERM:
      return with_advice(failure, how_to_get_namespaces());
    case EACCES:
      return ::geteuid() == 0 ? with_advice(failure,
                                            "in the sandbox root has no power over other users' "
                                            "files, so run as their owner")
                              : failure;
    case ENOSYS:
      return with_advice(failure, "cordon needs Linux 5.14 or later");
    case ENOSPC:
      return with_advice(failure, "the policy needs more mounts than `fs.mount-max` allows");
    default:
      return failure;
  }
}

}  // namespace cordon::linux_backend
