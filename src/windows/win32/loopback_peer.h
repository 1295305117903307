#pragma once

#include <cstdint>

#include "base/result.h"
#include "cordon/streams.h"

namespace cordon::windows {

// The process in `job` that made the TCP connection from `peer_port` to `own_port` of 127.0.0.1,
// open for limited queries, which is enough to open its token. Empty if it is outside the job, or
// if that cannot be told.
Handle open_peer_in_job(std::uint16_t peer_port, std::uint16_t own_port, RawHandle job);

}  // namespace cordon::windows
