#pragma once

#include <linux/capability.h>

// Before Landlock ABI 9 the kernel cannot tell the command's Unix sockets from the host's. So
// seccomp hands `connect` and `listen` to init, which makes each connection itself.
// Nothing here uses the C library.
namespace cordon::linux_backend {

// What init needs once the command runs: to unmount at the end, and to reach a task's sockets.
// Having one that the command lacks also keeps the command from tracing it.
inline constexpr unsigned kept_capabilities =
    1U << CAP_SYS_ADMIN | 1U << CAP_SYS_PTRACE | 1U << CAP_NET_ADMIN;

// Answers the calls that come on seccomp's `listener`. Returns when no process has the filter, or
// when `stop` is readable and no call is waiting.
void answer_socket_calls(int listener, int stop = -1);

}  // namespace cordon::linux_backend
