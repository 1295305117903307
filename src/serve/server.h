#pragma once

#include "base/notify.h"
#include "cordon/streams.h"

namespace cordon::serve {

struct ServerOptions {
  RawHandle requests = no_handle;
  RawHandle answers = no_handle;
  bool skip_enforcement_check = false;
  Notify notify;
};

// Serves until the requests end, and then kills what still runs. docs/serve.md has the protocol.
Result<> run_server(const ServerOptions& options);

}  // namespace cordon::serve
