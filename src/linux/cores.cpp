#include "linux/cores.h"

#include <cstring>

namespace cordon::linux_backend {

Cores::Cores() { ::sched_getaffinity(0, sizeof allowed_, &allowed_); }

void Cores::move(int process, bool here) const {
  if (CPU_COUNT(&allowed_) != 2) return;
  cpu_set_t cores{};
  CPU_SET(::sched_getcpu(), &cores);
  if (!here) CPU_XOR(&cores, &cores, &allowed_);
  if (::sched_setaffinity(process, sizeof cores, &cores) != 0) return;
  // The kernel remembers what was asked for. Asking for every core lets the command use those that
  // its cpuset gains later, so the caller's own choice is repeated only if it has made one.
  std::memset(&cores, 0xff, sizeof cores);
  ::sched_setaffinity(process, sizeof cores, &cores);
  if (::sched_getaffinity(process, sizeof cores, &cores) != 0 || !CPU_EQUAL(&cores, &allowed_))
    ::sched_setaffinity(process, sizeof allowed_, &allowed_);
}

}  // namespace cordon::linux_backend
