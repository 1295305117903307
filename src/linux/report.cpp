#include "linux/report.h"

#include "linux/doors.h"
#include "linux/journal.h"

namespace cordon::linux_backend {
namespace {

Result<Enforcement> judge(const Policy& policy, const Rule& rule, FileView& files) {
  const Access above = policy.decide_above(rule.path).access;
  if (rule.access >= above || rule.role == Role::replaced) return Enforcement{};
  if (rule.kind == FileKind::missing && above != Access::write) {
    return Enforcement{false,
                       "missing now, and readable if a program outside creates it during the run"};
  }
  if (rule.kind != FileKind::file) return Enforcement{};
  CORDON_ASSIGN(const FileInfo file, files.info(rule.path));
  if (file.hard_links > 1)
    return Enforcement{false, "the file has another hard link, which has its own access"};
  return Enforcement{false, "lapses for this launch if a program outside replaces the file"};
}

Step step_for(const Mount& mount, Access access) {
  const std::string& target = mount.target.text();
  switch (mount.kind) {
    case Mount::Kind::read:
      return {"mount read-only", target};
    case Mount::Kind::write:
      if (mount.source == target) return {"mount writable", target};
      return {"mount writable", target, false, {{"from", mount.source}}};
    case Mount::Kind::device:
    case Mount::Kind::own_device:
      return {"mount device", target};
    case Mount::Kind::hide:
      if (access == Access::deny) return {"hide", target};
      return {mount.folder ? "have git ignore" : "have git ignore denied paths, with a copy of",
              target};
    default:
      return {"mount a private", target};
  }
}

}  // namespace

Result<Report> make_report(const Policy& policy, const Kernel& kernel, const Plan& plan,
                           const LimitPlan& limits, FileView& files) {
  Report report;
  bool has_globs = false;
  for (const auto& [path, rule] : policy.rules) {
    CORDON_ASSIGN(report.rules[path], judge(policy, rule, files));
    has_globs |= rule.role == Role::glob_match;
  }

  auto& steps = report.steps;
  steps.push_back({"record the launch in", Journal::file_for(policy).text(), true});
  CORDON_ASSIGN(const FileInfo temp, files.info(policy.temp));
  if (temp.kind == FileKind::missing)
    steps.push_back({"create temp folder", policy.temp.text(), true});
  for (const MountPoint& point : plan.temp_mount_points) {
    steps.push_back({"keep a mount point at", policy.temp.child(point.name).text(), true});
  }
  for (const Guarded& folder : plan.guarded) {
    if (folder.may_create)
      steps.push_back({"hold a placeholder at",
                       folder.path.text(),
                       true,
                       {{"until", "the last process ends"}}});
  }
  describe(limits, report);
  steps.push_back({"enter namespaces", policy.network != Network::on
                                           ? "user, mount, PID, IPC, network"
                                           : "user, mount, PID, IPC"});
  if (policy.network == Network::proxy)
    steps.push_back({"serve the proxy inside at", fmt::format("127.0.0.1:{}", proxy_port(policy))});
  for (const std::uint16_t port : policy.host_ports)
    steps.push_back({"pass to the host's loopback", fmt::format("port {}", port)});
  for (const std::uint16_t port : policy.published_ports)
    steps.push_back({"publish on the host's loopback", fmt::format("port {}", port)});
  for (const Path& socket : plan.unix_sockets)
    steps.push_back({"allow connections to", socket.text()});
  steps.push_back({plan.own_root ? "hide" : "mount read-only", "/"});
  for (const Mount& mount : plan.mounts)
    steps.push_back(step_for(mount, policy.decide(mount.target).access));
  for (const Pin& pin : plan.pins) steps.push_back({"pin", pin.path.text()});
  if (kernel.root) {
    steps.push_back({"mount read-only", policy.network == Network::on
                                            ? "/proc"
                                            : "/proc, but for its process folders"});
  }
  steps.push_back({"drop", "every capability, and the means to gain one"});
  if (kernel.usable_landlock_abi() != 0)
    steps.push_back({"apply Landlock", fmt::format("ABI {}", kernel.usable_landlock_abi())});
  steps.push_back({"apply seccomp", "no terminal input injection, io_uring, mounts or keyrings"});

  if (has_globs) report.notes.emplace_back("A glob covers what exists at launch.");
  if (!kernel.confines_unix_sockets()) {
    report.notes.emplace_back(
        "Without Landlock ABI 9 the command has no Unix datagram sockets, and cordon makes its "
        "connections for it.");
  }
  report.notes.emplace_back(
      kernel.usable_landlock_abi() != 0
          ? "A FIFO in a readable folder can be read, and below a writable one, written."
          : "Without Landlock a FIFO in a readable folder can be read and written.");
  report.notes.emplace_back(
      "A rule lapses for this launch if a program outside removes its folder.");
  return report;
}

}  // namespace cordon::linux_backend
