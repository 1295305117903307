#include <fcntl.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "serve/server.h"

#ifndef _WIN32
#include "linux/init_process.h"
#endif

namespace cordon::cli {

Result<int> serve(const Options& options) {
  if (!options.operands.empty())
    return fail("`cordon serve` takes its commands on stdin, and no operands");
  if (is_terminal(standard_handle(0)))
    return fail("`cordon serve` is for programs, over pipes; try `cordon run`");
  announce_skipped_check(options.skip_enforcement_check);
#ifndef _WIN32
  // A pipe holds less than one frame at first. Any other kind of stream refuses, which is fine.
  ::fcntl(standard_handle(1), F_SETPIPE_SZ, 1 << 20);
  // Each command takes a dozen descriptors or more, and the usual soft limit is 1,024.
  linux_backend::make_room_for(SIZE_MAX);
#endif
  CORDON_TRY(cordon::serve::run_server(
      {standard_handle(0), standard_handle(1), options.skip_enforcement_check, say}));
  return 0;
}

}  // namespace cordon::cli
