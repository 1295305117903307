#include "selftest/diagnosis.h"

#include "sandbox/sandbox.h"
#include "selftest/system.h"

namespace cordon::selftest {
namespace {

using State = Condition::State;

// People run the doctor in their home or at the root, which says nothing against their config.
// So where only the working directory is at fault, `request` moves to another.
Result<> examine_policy(PolicyRequest& request, std::vector<Condition>& conditions) {
  const auto here = resolve(request);
  if (here) {
    conditions.push_back({"config", State::fine, "it gives a policy for " + (*here)->cwd.text()});
    return {};
  }
  PolicyRequest elsewhere = request;
  CORDON_ASSIGN(const Path folder, usual_scratch_parent());
  elsewhere.cwd = folder.text();
  if (request.cwd || !resolve(elsewhere)) {
    conditions.push_back(condition_of("config", here.error(), State::blocked));
    request = {.profile = ":read-only", .cwd = folder.text()};
    return Failure(here.error());
  }
  conditions.push_back({"config", State::fine, "it gives a policy"});
  conditions.push_back(condition_of("workspace", here.error(), State::limited));
  request = std::move(elsewhere);
  return {};
}

}  // namespace

Condition condition_of(std::string subject, const Error& error, State state) {
  const size_t end = error.message.find("; ");
  return {std::move(subject), state, error.message.substr(0, end),
          end == std::string::npos ? "" : error.message.substr(end + 2)};
}

Result<Diagnosis> diagnose(const PolicyRequest& asked) {
  Diagnosis found;
  PolicyRequest request = asked;
  const bool has_policy = examine_policy(request, found.machine).has_value();
  const Result<PlannedLaunch> chosen = plan(request);

  for (const Backend backend :
       {Backend::linux_namespaces, Backend::elevated, Backend::mxc, Backend::unelevated}) {
    Result<> usable = try_backend(backend);
    PolicyRequest named = request;
    named.backend = backend;
    if (usable && has_policy) {
      if (const Result<PlannedLaunch> planned = plan(named); !planned)
        usable = in_context("it cannot hold this policy", planned.error());
    }
    if (!usable) {
      found.backends.push_back(condition_of(name_of(backend), usable.error(), State::blocked));
    } else if (backend == Backend::unelevated) {
      found.backends.push_back(
          {name_of(backend), State::limited,
           "it holds neither reads nor the network, and runs only when named"});
    } else {
      found.backends.push_back({name_of(backend), State::fine, "it can run"});
    }
    if (usable && has_policy && chosen && chosen->backend == backend) found.chosen = backend;
  }
  for (Condition& condition : examine_machine(request))
    found.machine.push_back(std::move(condition));
  return found;
}

}  // namespace cordon::selftest
