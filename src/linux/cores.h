#pragma once

#include <sched.h>

namespace cordon::linux_backend {

// A launch has three processes at work. On two cores the kernel often leaves one of them waiting
// beside an idle core, for longer than it needs to run. On any other number this does nothing.
class Cores {
 public:
  Cores();

  // The process must start no other during either call, since that would inherit a single core.
  void send_away(int process) const { move(process, false); }
  void bring_here(int process) const { move(process, true); }

 private:
  void move(int process, bool here) const;

  cpu_set_t allowed_{};
};

}  // namespace cordon::linux_backend
