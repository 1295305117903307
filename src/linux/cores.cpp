#include "linux/cores.h"

#include <sched.h>

#include <cstring>

namespace cordon::linux_backend {

void move_to_core(int process, Core core) {
  cpu_set_t allowed{};
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) != 2) return;
  cpu_set_t cores{};
  CPU_SET(::sched_getcpu(), &cores);
  if (core == Core::other) CPU_XOR(&cores, &cores, &allowed);
  if (::sched_setaffinity(process, sizeof cores, &cores) != 0) return;
  // The kernel remembers what was asked for. Asking for every core lets the command use those that
  // its cpuset gains later, so the caller's own choice is repeated only if it has made one.
  std::memset(&cores, 0xff, sizeof cores);
  ::sched_setaffinity(process, sizeof cores, &cores);
  if (::sched_getaffinity(process, sizeof cores, &cores) != 0 || !CPU_EQUAL(&cores, &allowed))
    ::sched_setaffinity(process, sizeof allowed, &allowed);
}

}  // namespace cordon::linux_backend
