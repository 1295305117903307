#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_view.h"
#include "cordon/process.h"
#include "policy/policy.h"

namespace cordon {

struct Launched {
  std::shared_ptr<const Policy> policy;
  Backend backend = Backend::automatic;
  std::vector<std::string> arguments;
};

// Whether the command gave up by itself. Nothing else gets a hint.
bool has_failed(const Outcome& outcome);

// The likely cause of a failure, if it lies with the sandbox. `output` is what the command printed,
// as far as cordon saw. It is hostile: only its end is read, and no hint tells it anything about
// a place that the policy hides.
std::optional<Hint> find_hint(const Launched& launch, const Outcome& outcome,
                              std::string_view output, FileView& files);

}  // namespace cordon
