#pragma once

#include <exception>
#include <string_view>

#include "base/result.h"

namespace cordon {

// What EAGAIN means from a call that starts a process or a thread.
inline constexpr std::string_view no_more_processes =
    "the limit on processes and threads is reached; end some, or raise it";

// Whether an errno says that descriptors or memory ran out, and so nothing about the file.
bool is_shortage(int code);

// The standard library throws when memory or threads run out.
Failure explain_exception(const std::exception& error);

}  // namespace cordon
