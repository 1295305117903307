#pragma once

// A launch has three processes at work. On two cores the kernel often leaves one of them waiting
// beside an idle core, for longer than it needs to run.
namespace cordon::linux_backend {

enum class Core { callers, other };

// Does nothing unless the caller has just two cores. The process must start no other meanwhile,
// since that would inherit a single core.
void move_to_core(int process, Core core);

}  // namespace cordon::linux_backend
