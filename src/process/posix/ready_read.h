#pragma once

#include <unistd.h>

#include <cerrno>
#include <optional>
#include <span>

#include "base/result.h"

namespace cordon {

// Reads a pipe or terminal that `poll` has called ready. 0 is the end; nothing means "poll again".
inline Result<std::optional<size_t>> read_ready(int from, std::span<char> buffer) {
  const ssize_t size = ::read(from, buffer.data(), buffer.size());
  if (size >= 0) return static_cast<size_t>(size);
  if (errno == EIO) return 0;  // A terminal that nobody has open any more.
  if (errno == EINTR || errno == EAGAIN) return std::nullopt;
  return last_error("read output");
}

}  // namespace cordon
