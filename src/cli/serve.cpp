#include "cli/commands.h"
#include "cli/output.h"
#include "serve/server.h"

namespace cordon::cli {

Result<int> serve(const Options& options) {
  if (!options.operands.empty())
    return fail("`cordon serve` takes its commands on stdin, and no operands");
  if (is_terminal(standard_handle(0)))
    return fail("`cordon serve` is for programs, over pipes; try `cordon run`");
  announce_skipped_check(options.skip_enforcement_check);
  CORDON_TRY(cordon::serve::run_server(
      {standard_handle(0), standard_handle(1), options.skip_enforcement_check, say}));
  return 0;
}

}  // namespace cordon::cli
