// A program of a few kilobytes, which cordon embeds. Init turns into it when descendants outlive
// the command, and so stops holding on to the caller's memory.
#include "linux/init/connector.h"
#include "linux/init/release.h"
#include "linux/init/task_files.h"

// At entry the stack holds the argument count, the arguments, a null, and the variables. The only
// variable is the number of seccomp's listener, if there is one.
extern "C" [[noreturn, gnu::used]] void cordon_linger(const char* const* stack) {
  using namespace cordon::linux_backend;
  const char* listener = stack[*reinterpret_cast<const long*>(stack) + 2];
  if (listener != nullptr) answer_socket_calls(take_number(listener));
  outlive_tree(stack + 2);
}

#ifdef __x86_64__
asm(".text\n.globl _start\n_start: mov %rsp, %rdi\ncall cordon_linger");
#else
asm(".text\n.globl _start\n_start: mov x0, sp\nbl cordon_linger");
#endif
