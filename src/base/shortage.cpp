#include "base/shortage.h"

#include <cerrno>
#include <system_error>

namespace cordon {

bool is_shortage(int code) { return code == EMFILE || code == ENFILE || code == ENOMEM; }

Failure explain_exception(const std::exception& error) {
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  if (system && system->code() == std::errc::resource_unavailable_try_again)
    return fail("cannot start a thread: {}", no_more_processes);
  return fail("cannot go on: {}", error.what());
}

}  // namespace cordon
