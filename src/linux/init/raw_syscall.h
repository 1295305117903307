#pragma once

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>

#include <type_traits>

namespace cordon::linux_backend {

// A system call that returns -errno. Init shares the caller's memory and has no thread-local
// storage of its own, so once the caller's thread has moved on it cannot use the C library.
inline long enter_kernel(long number, long a, long b, long c, long d, long e) {
#if defined(__x86_64__)
  register long fourth asm("r10") = d;
  register long fifth asm("r8") = e;
  register long sixth asm("r9") = 0;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  register long x5 asm("x5") = 0;
  asm volatile("svc 0"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
               : "memory");
  return x0;
#else
#error "cordon runs on x86-64 and AArch64"
#endif
}

template <class T>
long as_word(T value) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

template <class A = long, class B = long, class C = long, class D = long, class E = long>
long raw_syscall(long number, A a = 0, B b = 0, C c = 0, D d = 0, E e = 0) {
  return enter_kernel(number, as_word(a), as_word(b), as_word(c), as_word(d), as_word(e));
}

// Starts a thread that runs `body`, which never returns, on the stack that ends at `stack`.
inline long raw_thread(char* stack, void (*body)(void*), void* argument) {
  constexpr long flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
#if defined(__x86_64__)
  long result = SYS_clone;
  asm volatile("syscall; test %%rax, %%rax; jnz 1f; mov %%rbx, %%rdi; call *%%rdx; 1:"
               : "+a"(result)
               : "D"(flags), "S"(stack), "d"(body), "b"(argument)
               : "rcx", "r11", "memory");
#else
  register long x8 asm("x8") = SYS_clone;
  register long result asm("x0") = flags;
  register char* x1 asm("x1") = stack;
  register auto x9 asm("x9") = body;
  register void* x10 asm("x10") = argument;
  asm volatile("svc 0; cbnz x0, 1f; mov x0, x10; blr x9; 1:"
               : "+r"(result)
               : "r"(x8), "r"(x1), "r"(x9), "r"(x10)
               : "memory");
#endif
  return result;
}

inline int raw_open(int from, const char* path, int flags) {
  return static_cast<int>(raw_syscall(SYS_openat, from, path, flags | O_CLOEXEC));
}

}  // namespace cordon::linux_backend
