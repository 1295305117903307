#pragma once

#include "process/output.h"

namespace cordon {

// As `wait_with_output`, with a hint that draws on the output. Stderr's sink comes last.
Result<Outcome> wait_with_hint(Process& process, std::span<const OutputSink> sinks);

}  // namespace cordon
