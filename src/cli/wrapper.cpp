#include "cli/commands.h"
#include "cli/output.h"
#include "cli/wrapper_request.h"
#include "cordon/cordon.h"

namespace cordon::cli {
namespace {

Result<int> run_wrapped(std::vector<std::string> arguments) {
  CORDON_ASSIGN(const Host host, current_host());
  CORDON_ASSIGN(WrapperRequest request,
                parse_wrapper_request(std::move(arguments), host.environment));
  announce_skipped_check(request.command.skip_enforcement_check);
  request.command.notify = say;
  request.command.streams = {standard_handle(0), standard_handle(1), standard_handle(2)};
  CORDON_ASSIGN(const auto process,
                Sandbox(std::move(request.policy), Sandbox::Launches::one).spawn(request.command));
  CORDON_ASSIGN(const Outcome outcome, process->wait());
  if (!outcome.problem.empty()) say(outcome.problem);
  return outcome.code;
}

}  // namespace

int wrapper(std::vector<std::string> arguments) {
  const Result<int> status = run_wrapped(std::move(arguments));
  if (!status) say(status.error().message);
  return status.value_or(1);
}

}  // namespace cordon::cli
