#include "cli/commands.h"
#include "cli/output.h"
#include "sandbox/sandbox.h"

namespace cordon::cli {

Result<int> clean(const Options& options) {
  if (options.operands.size() > 1) return fail("`cordon clean` takes one path at most");
  std::optional<std::string> below;
  if (!options.operands.empty()) below = options.operands.front();
  CORDON_ASSIGN(const auto steps, cordon::clean(below, options.dry_run, say));
  return print_changes(steps, options.dry_run, "Nothing to clean.");
}

}  // namespace cordon::cli
