#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "cordon/request.h"

// What `cordon doctor` finds. Nothing here changes the machine.
namespace cordon::selftest {

struct Condition {
  enum class State { fine, limited, blocked };

  std::string subject;
  State state = State::fine;
  std::string detail;
  std::string fix;
};

struct Diagnosis {
  std::optional<Backend> chosen;  // What `cordon run` would use, if it would work.
  std::vector<Condition> backends;
  std::vector<Condition> machine;
};

Result<Diagnosis> diagnose(const PolicyRequest& asked);

// An error's message is its cause, and after a semicolon the way out.
Condition condition_of(std::string subject, const Error& error, Condition::State state);

// Each system has its own of these two.
Result<> try_backend(Backend backend);
std::vector<Condition> examine_machine(const PolicyRequest& request);

}  // namespace cordon::selftest
