#include "cli/attach.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace cordon::cli {

namespace {

void list_blocked(const std::vector<BlockedHost>& blocked) {
  constexpr size_t most_shown = 20;
  for (size_t i = 0; i < blocked.size() && i < most_shown; ++i) {
    const auto& [host, reason, remedy] = blocked[i];
    say(fmt::format("blocked {}: {}{}{}", host, reason,
                    remedy.empty() ? "" : "; allow it with --allow-domain ", remedy));
  }
  if (blocked.size() > most_shown)
    say(fmt::format("blocked {} more, which the log lists", blocked.size() - most_shown));
}

}  // namespace

Result<int> run(const Options& options) {
  if (options.operands.empty()) return fail("name a command to run, as in `cordon run -- make`");
  announce_skipped_check(options.skip_enforcement_check);
  Command command{.arguments = options.operands,
                  .notify = say,
                  .skip_enforcement_check = options.skip_enforcement_check};
  CORDON_ASSIGN(const Outcome outcome, run_attached(Sandbox(options.policy, Sandbox::Launches::one),
                                                    std::move(command), options.tty));
  if ((outcome.hint || !outcome.blocked.empty()) && is_terminal(standard_handle(2))) {
    list_blocked(outcome.blocked);
    if (outcome.hint) say("hint: " + outcome.hint->text);
  }
  if (!outcome.problem.empty() && outcome.ending != Ending::over_limit) say(outcome.problem);
  switch (outcome.ending) {
    case Ending::exited:
      return outcome.code;
    case Ending::signalled:
      return 128 + outcome.code;
    case Ending::timed_out:
      say("the command timed out, and its process tree was killed");
      return 124;
    case Ending::over_limit:
      say(fmt::format("the command ran into {}", outcome.problem));
      return outcome.code;
    case Ending::cancelled:
      break;
  }
  return fail("the command was cancelled");
}

}  // namespace cordon::cli
