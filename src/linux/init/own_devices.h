#pragma once

#include <array>

namespace cordon::linux_backend {

// The command's /dev, which init builds in the scratch before the policy is known. A device is
// named by the host's path, and the rest relative to the scratch.
inline constexpr const char* own_dev = "dev";
inline constexpr const char* own_terminals = "dev/pts";
inline constexpr const char* own_shared_memory = "dev/shm";
inline constexpr std::array own_devices = {"/dev/null",   "/dev/zero",    "/dev/full",
                                           "/dev/random", "/dev/urandom", "/dev/tty"};

struct OwnLink {
  const char* name;
  const char* target;
};
inline constexpr std::array<OwnLink, 5> own_links = {{{"dev/ptmx", "pts/ptmx"},
                                                      {"dev/fd", "/proc/self/fd"},
                                                      {"dev/stdin", "/proc/self/fd/0"},
                                                      {"dev/stdout", "/proc/self/fd/1"},
                                                      {"dev/stderr", "/proc/self/fd/2"}}};

}  // namespace cordon::linux_backend
