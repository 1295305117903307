#include "linux/cgroups.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"

namespace cordon::linux_backend {

Result<Cgroups> Cgroups::create(const LimitPlan& plan, Journal& journal, HeldFolders& held) {
  Cgroups cgroups;
  for (const CgroupPlan& cgroup : plan.cgroups) {
    journal.add(Journal::cgroup_parent, cgroup.parent);
    CORDON_TRY(journal.write());
    if (auto added = cgroups.add(cgroup, held); !added) {
      // `clean` in another workspace may remove it before it is locked.
      if (added.error().os_code == ENOENT) added.error().kind = ErrorKind::stale;
      return Failure(added.error());
    }
  }
  return cgroups;
}

Result<> Cgroups::add(const CgroupPlan& plan, HeldFolders& held) {
  std::uint64_t serial = 0;
  if (::getrandom(&serial, sizeof serial, 0) < 0) return last_error("get random bytes");
  const Path path = plan.parent.child(fmt::format("{}{:016x}", cgroup_prefix, serial));
  if (::mkdir(path.c_str(), 0755) != 0) return last_error("create", path.text());
  Handle handle(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!handle || ::flock(handle.get(), LOCK_SH) != 0) {
    Failure failure = last_error("lock", path.text());
    ::rmdir(path.c_str());
    return failure;
  }
  const int folder = handle.get();
  held.adopt(std::move(handle), path.name());

  const auto open = [&](const char* name, int mode) -> Result<Handle> {
    Handle file(::openat(folder, name, mode | O_CLOEXEC));
    if (const int code = errno; !file) return os_error(code, "open", path.child(name).text());
    return file;
  };
  const auto set = [&](const char* name, const auto& value) -> Result<> {
    CORDON_ASSIGN(const Handle file, open(name, O_WRONLY));
    const auto written = write_all(file.get(), fmt::format("{}", value));
    return written ? written : in_context(path.child(name).text(), written.error());
  };
  for (const auto& [name, text] : plan.callers_limits) CORDON_TRY(set(name.c_str(), text));
  if (plan.memory_bytes) {
    CORDON_TRY(set(plan.version_2 ? "memory.max" : "memory.limit_in_bytes", *plan.memory_bytes));
    // The file is missing where the kernel does not count swap.
    const auto swap = plan.version_2 ? set("memory.swap.max", 0)
                                     : set("memory.memsw.limit_in_bytes", *plan.memory_bytes);
    if (!swap && swap.error().os_code != ENOENT) return swap;
    CORDON_ASSIGN(Handle events,
                  open(plan.version_2 ? "memory.events" : "memory.oom_control", O_RDONLY));
    counters_.push_back({std::move(events), "oom_kill", "the memory limit"});
  }
  if (plan.processes) {
    constexpr std::uint64_t most_the_kernel_takes = 4 << 20;
    CORDON_TRY(set("pids.max", std::min(*plan.processes, most_the_kernel_takes)));
    CORDON_ASSIGN(Handle events, open("pids.events", O_RDONLY));
    counters_.push_back({std::move(events), "max", "the process limit"});
  }
  CORDON_ASSIGN(Handle entrance, open("cgroup.procs", O_WRONLY));
  entrances_.push_back(std::move(entrance));
  return {};
}

std::string Cgroups::limit_reached() const {
  for (const Counter& counter : counters_) {
    std::array<char, 1024> buffer;
    const auto words =
        split({buffer.data(), read_some(counter.file.get(), buffer).value_or(0)}, " \n");
    const auto key = std::ranges::find(words, counter.key);
    if (words.end() - key > 1 && key[1] != "0") return std::string(counter.meaning);
  }
  return {};
}

}  // namespace cordon::linux_backend
