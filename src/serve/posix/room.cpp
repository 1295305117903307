#include "serve/room.h"

#include <fcntl.h>
#include <malloc.h>

#include "linux/init_process.h"

namespace cordon::serve {

void make_room(RawHandle answers) {
  // A pipe holds less than one frame at first. Any other kind of stream refuses, which is fine.
  ::fcntl(answers, F_SETPIPE_SZ, 1 << 20);
  // Or the heap shrinks after each frame, and faulting it in again takes as long as encoding.
  ::mallopt(M_TRIM_THRESHOLD, 1 << 20);
  // Each command takes a dozen descriptors or more, and the usual soft limit is 1,024.
  linux_backend::make_room_for(SIZE_MAX);
}

}  // namespace cordon::serve
