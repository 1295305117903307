#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "cordon/request.h"

// Tries each promise for real, on scratch files and loopback listeners of its own.
namespace cordon::selftest {

enum class Verdict {
  passed,
  failed,
  advisory,  // The plan does not promise it, whichever way it went.
  known,     // Honest work that this backend is documented to break, and does.
  skipped,
};

using Details = std::vector<std::pair<std::string, std::string>>;

struct Finding {
  std::string area;
  std::string name;
  Verdict verdict = Verdict::passed;
  std::string reason;
  std::string expected;         // `allows` or `denies`, for a single step.
  std::optional<bool> control;  // Whether its control worked, if that was reached.
  Details details;              // For a failure, what it takes to find the cause.
};

struct Tool {
  std::string name;
  bool starts = false;
  std::string detail;  // Its first line, or why it did not start.
};

struct Report {
  Backend backend = Backend::automatic;
  std::vector<Finding> findings;
  std::vector<Tool> tools;  // Those that are installed.
};

struct Request {
  Backend backend = Backend::automatic;
  std::optional<std::string> folder;  // Where the scratch folder is made.
  bool skip_enforcement_check = false;
  // Gets the report each time that a finding is added.
  std::function<void(const Report&)> progress;
};

// For a process that does nothing else: it changes the variables and the signal handlers.
Result<Report> run(const Request& request);

}  // namespace cordon::selftest
