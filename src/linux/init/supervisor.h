#pragma once

#include "linux/init/channel.h"

namespace cordon::linux_backend {

// The kernel's `struct termios`, which is not the C library's.
struct KernelModes {
  unsigned input, output, control, local;
  unsigned char characters[20];
};

// Each descriptor is -1 where there is none.
struct Supervision {
  int command = 0;
  int control = -1;
  int child_events = -1;
  int socket_requests = -1;
  int socket_calls = -1;  // Seccomp's listener.
  char* connector_stack = nullptr;
  bool counts_threads = false;  // RLIMIT_NPROC has room for the connector, so it starts at once.
  int terminal = -1;
  int callers_terminal = -1;
  KernelModes callers_modes{};
  bool awaits_demand = false;  // The command is a background job until it needs the keyboard.
  long timeout_ms = -1;
  // Stdin as the caller has it and as the command does: the caller's offset follows at the end.
  int given_input = -1;
  int reopened_input = -1;
  // What to unmount before the caller removes the placeholders: everything, or else this mount.
  bool unmounts_all = false;
  int workspace = -1;
  // A program name, then the records of the held folders.
  const char* const* linger_arguments = nullptr;
};

// Init's life after the command has started. It tells the caller so, and from then on uses only
// its own stack and `linger_arguments`, and no C library.
[[noreturn]] void supervise(const Supervision& job, const Attached& for_caller);

}  // namespace cordon::linux_backend
