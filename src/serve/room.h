#pragma once

#include "cordon/streams.h"

namespace cordon::serve {

// Raises the system's limits that suit one command, and not a server of many.
#ifdef _WIN32
inline void make_room(RawHandle /*answers*/) {}
#else
void make_room(RawHandle answers);
#endif

}  // namespace cordon::serve
