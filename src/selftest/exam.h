#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/host.h"
#include "selftest/scratch.h"
#include "selftest/selftest.h"
#include "selftest/session.h"

namespace cordon::selftest {

// How a step is judged, where that is out of the ordinary.
struct Terms {
  // The plan's words on why it is not promised; or for honest work, why it is known to break.
  std::string excuse;
  std::string control;  // In place of the step itself.
  Path control_base;    // In place of the twin of the command's working directory.
  // After the step or its control is done: whether it had its effect.
  std::function<Result<>()> confirm;
  std::string_view refusal;  // Words without which a refusal is for some other reason.
  bool may_kill = false;     // The system may refuse by ending the command.
};

// Starts launches, judges what they can do, and keeps the findings.
//
// A step's control is the same step, taken by this process in a copy of the scratch files. Unless
// that works, a refusal inside would show nothing, so the probe is skipped.
class Exam {
 public:
  Exam(const Request& request, Host user, Scratch folder, Path agent)
      : host(std::move(user)),
        scratch(std::move(folder)),
        request_(request),
        agent_(std::move(agent)) {}

  Result<> choose_backend();
  Backend backend() const { return report.backend; }
  // The default policy on the scratch workspace.
  PolicyRequest policy() const;
  // Runs the agent, or with `words`, those.
  Command command(std::vector<std::string> words = {}) const;
  const Path& agent() const { return agent_; }
  // A refusal is a failure, unless the backend is among those that may refuse this policy.
  Session launch(const PolicyRequest& request, std::initializer_list<Backend> refusing = {}) const;
  Session launch() const { return launch(policy()); }
  Session launch_cordon_run() const;

  void begin(std::string_view area) { area_ = area; }
  void allows(Session& session, std::string_view name, std::string_view step,
              const Terms& terms = {});
  void denies(Session& session, std::string_view name, std::string_view step,
              const Terms& terms = {});
  // Whether the session has begun. If not, it records `finding` with the reason.
  bool has_begun(Session& session, Finding finding);
  // For what is no single step. `session` may be null.
  void check(std::string_view name, const Result<>& held, Session* session = nullptr,
             Details details = {});
  void skip(std::string_view name, std::string reason);
  void record(Finding finding, Session* session = nullptr);

  const Host host;  // From before the variables were changed.
  const Scratch scratch;
  Report report;

 private:
  void judge(Session& session, std::string_view name, std::string_view step, const Terms& terms,
             bool should_work);

  const Request& request_;
  Path agent_;
  std::string area_;
};

// The plan's note on the rule that decides `path`, if that rule is advisory; else empty.
std::string advisory_note(const Session& session, const Path& path);
std::string advisory_note(const PlannedRule& rule);

// Each path of `before` that is otherwise in `after`, as a detail.
Details differences(const Survey& before, const Survey& after);

}  // namespace cordon::selftest
