#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "base/result.h"
#include "cordon/process.h"

namespace cordon {

inline constexpr size_t output_piece = 64 << 10;

struct OutputSink {
  RawHandle from;  // Borrowed: a pipe's read end, or the command's terminal.
  std::function<void(std::string_view)> take;  // May block, and may run beside another sink's.
};

// Waits for the process, and returns once all that it wrote has gone to the sinks.
Result<Outcome> wait_with_output(Process& process, std::span<const OutputSink> sinks);

// Gives `sink` the rest of what `reader` has.
Result<> pass_on_output(OutputReader& reader, const OutputSink& sink);

}  // namespace cordon
