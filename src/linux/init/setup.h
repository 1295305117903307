#pragma once

#include <sys/resource.h>

#include <atomic>
#include <cerrno>
#include <optional>
#include <string>
#include <vector>

#include "linux/init/supervisor.h"
#include "linux/limit_plan.h"
#include "linux/plan.h"
#include "linux/streams.h"

namespace cordon::linux_backend {

// A port of the command's loopback that the caller serves.
struct Listener {
  std::uint16_t port = 0;
  bool version_6 = false;
  bool is_proxy = false;
  int fd = -1;  // Init's. It stays -1 for IPv6 where the kernel has none.
};

// What the caller, init and the command's process share until `execve`. All three run in the
// caller's memory, on its thread-local storage, in two phases:
//
// - Early, they run at once: the caller resolves the policy while the others do what does not
//   depend on it. Init and the command's process then make only raw system calls.
// - Late, they run in turn, and may use the C library.
//
// Neither allocates. Killed at the wrong moment, it would leave the caller's heap locked.
struct Setup {
  // Records the first step that failed, with errno. Returns false.
  bool fail(const char* action, const char* subject = "") {
    return fail_with(errno, action, subject);
  }
  // Whether a raw system call worked; if not, as `fail`.
  bool check(long result, const char* action, const char* subject = "") {
    return result >= 0 || fail_with(static_cast<int>(-result), action, subject);
  }
  bool fail_with(int code, const char* action, const char* subject) {
    if (const char* none = nullptr; failed_action.compare_exchange_strong(none, action)) {
      failed_subject = subject;
      failed_code = code;
    }
    return false;
  }

  // Root needs no capability to change the host's network settings in /proc/PID/net.
  bool all_proc_is_read_only() const { return kernel.root && !private_network; }

  // From the caller, for the early phase.
  Kernel kernel;
  bool private_network = true;
  std::optional<TerminalRequest> terminal;
  std::vector<int> inherited;  // Sorted. Init closes every other descriptor.
  std::string user_map;
  std::string group_map;
  rlimit open_files{};  // The command's limit.
  char* command_stack = nullptr;

  // From the caller, for the late phase.
  const Plan* plan = nullptr;
  const LimitPlan* limits = nullptr;
  Streams streams;
  std::vector<int> cgroup_entrances;
  // The caller's descriptors, and where init writes its own number for each as it arrives. One with
  // no `number` is a lock, which init keeps until the tree is empty.
  struct Arrival {
    int* number = nullptr;
    char* record = nullptr;
  };
  std::vector<int> passed;
  std::vector<Arrival> arrivals;
  std::vector<int> kept;  // Room for init's list of what it does not close.
  std::vector<Listener> listeners;
  std::string program_name;
  std::vector<const char*> programs;
  std::vector<const char*> arguments;  // Begins with a spare slot, for running a script with `sh`.
  std::vector<const char*> variables;
  std::vector<int> sources;  // Room for a tree for each of the plan's mounts.

  Supervision
      job;  // The caller sets `control`, `socket_requests`, `timeout_ms` and `linger_arguments`.

  // Init's own.
  int scratch = -1;
  int proc = -1;
  int devpts = -1;
  int dev = -1;
  int terminal_master = -1;
  int ruleset = -1;
  std::array<int, 3> stream_fds{-1, -1, -1};
  // Of the command's process. The kernel writes `gone` when it executes or ends.
  enum Stage : int { gone, preparing, ready, released };
  std::atomic<Stage> stage = preparing;
  std::atomic<bool> command_exists = false;

  std::atomic<const char*> failed_action = nullptr;
  const char* failed_subject = "";
  int failed_code = 0;
};

// Values of `Setup::failed_action` that have a message of their own.
inline constexpr char ignores_case[] = "ignores case";
inline constexpr char uses_namespaces[] = "uses namespaces";
inline constexpr char names_sockets[] = "names sockets";
inline constexpr char executes[] = "executes";

// The first process of the new namespaces, and the command's. `argument` is a `Setup*`.
int init_main(void* argument);
int command_main(void* argument);

void advance(Setup& setup, Setup::Stage stage);
void wait_while(Setup& setup, Setup::Stage stage);

// Init's steps. Each returns false after `Setup::fail`.
bool mount_own_file_systems(Setup& setup);  // Early.
bool create_ruleset(Setup& setup);          // Early.
bool build_file_tree(Setup& setup);
bool allow_writes(Setup& setup, int fd, bool folder);
bool allow_sockets(Setup& setup);

}  // namespace cordon::linux_backend
