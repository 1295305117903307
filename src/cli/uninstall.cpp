#include "sandbox/uninstall.h"

#include "cli/commands.h"
#include "cli/output.h"

namespace cordon::cli {

Result<int> uninstall(const Options& options) {
  if (!options.operands.empty()) {
    return fail("`cordon uninstall` takes no `{}`; `cordon clean PATH` cleans one folder",
                options.operands.front());
  }
  CORDON_ASSIGN(auto steps, cordon::uninstall({.request = {.uninstall = true},
                                               .user = options.user,
                                               .dry_run = options.dry_run,
                                               .reply_to = options.reply_to},
                                              say));
  if (options.user) {
    steps.push_back(
        {"note", "what that user's launches left goes when they run `cordon uninstall`"});
  }
  return print_changes(steps, options.dry_run, "Nothing to remove.");
}

}  // namespace cordon::cli
