#pragma once

#include <functional>
#include <string_view>

namespace cordon {

// Tells the user something while work goes on.
using Notify = std::function<void(std::string_view)>;

}  // namespace cordon
