#pragma once

#include <memory>

#include "base/result.h"
#include "process/output_thread.h"
#include "windows/win32/pseudo_console.h"

namespace cordon::windows {

// Stands in for the terminal of a console that nobody looks at, for as long as the result exists.
// `console` must outlive it.
Result<std::unique_ptr<OutputThread>> attach_unseen_screen(const PseudoConsole& console);

}  // namespace cordon::windows
