#pragma once

#include <string_view>

#include "base/result.h"

namespace cordon {

// Refuses what toml++ has no limit for: it recurses once for each part of a dotted key, and
// searches its tables one by one.
Result<> check_toml_size(std::string_view text);

}  // namespace cordon
