// Mounts carry the policy. Landlock closes what a read-only mount leaves open: writing to a FIFO,
// connecting to a socket, and signalling outside.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/posix/folder.h"
#include "linux/init/raw_syscall.h"
#include "linux/init/setup.h"

namespace cordon::linux_backend {
namespace {

// From the kernel's include/uapi/linux/landlock.h, which distributions' headers lag behind.
constexpr std::uint64_t write_file = 1 << 1;
constexpr std::uint64_t remove_and_make = 0x1ff << 4;
constexpr std::uint64_t refer = 1 << 13;                         // ABI 2.
constexpr std::uint64_t truncate = 1 << 14;                      // ABI 3.
constexpr std::uint64_t resolve_unix = 1 << 16;                  // ABI 9.
constexpr std::uint64_t scope_abstract_sockets_and_signals = 3;  // ABI 6.
constexpr unsigned query_version = 1;
constexpr int path_beneath = 1;

struct RulesetAttributes {
  std::uint64_t files;
  std::uint64_t network;
  std::uint64_t scoped;
};

struct [[gnu::packed]] PathRule {
  std::uint64_t allowed;
  std::int32_t fd;
};

std::uint64_t write_rights(int abi, bool folder) {
  return write_file | (abi >= 3 ? truncate : 0) | (folder ? remove_and_make | refer : 0);
}

bool add_rule(Setup& setup, const PathRule& rule) {
  // EBADFD: a file with no place in the tree, such as a memfd, which Landlock does not restrict.
  return ::syscall(SYS_landlock_add_rule, setup.ruleset, path_beneath, &rule, 0) == 0 ||
         errno == EBADFD || setup.fail("add", "a Landlock rule");
}

}  // namespace

Kernel Kernel::probe() {
  const long abi = ::syscall(SYS_landlock_create_ruleset, nullptr, 0, query_version);
  return {abi < 0 ? 0 : static_cast<int>(abi), ::geteuid() == 0};
}

bool create_ruleset(Setup& setup) {
  const int abi = setup.kernel.usable_landlock_abi();
  if (abi == 0) return true;
  // Sockets that were made inside need no rule.
  const RulesetAttributes attributes{
      write_rights(abi, true) | (setup.kernel.confines_unix_sockets() ? resolve_unix : 0), 0,
      abi >= 6 ? scope_abstract_sockets_and_signals : 0};
  setup.ruleset =
      static_cast<int>(raw_syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes));
  return setup.check(setup.ruleset, "create", "a Landlock ruleset");
}

bool allow_writes(Setup& setup, int fd, bool folder) {
  return setup.ruleset < 0 ||
         add_rule(setup, {write_rights(setup.kernel.usable_landlock_abi(), folder), fd});
}

bool allow_sockets(Setup& setup) {
  for (const Path& path : setup.plan->unix_sockets) {
    Handle socket = open_without_links(AT_FDCWD, path.c_str(), O_PATH);
    if (!socket) return setup.fail("open", path.c_str());
    if (setup.kernel.confines_unix_sockets()) {
      if (!add_rule(setup, {resolve_unix, socket.get()})) return false;
    } else if (setup.job.socket_calls < 0) {
      return setup.fail(names_sockets, path.c_str());
    } else {  // The connector allows a socket whose file init holds.
      ::fcntl(socket.get(), F_SETFD, 0);
      setup.kept.push_back(socket.release());
    }
  }
  return true;
}

}  // namespace cordon::linux_backend
