// Keeps init out of the thread sanitizer's sight. The linker's --wrap sends the calls here.
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer and the linker set these names.
extern "C" {
const char* __tsan_default_options() { return CORDON_OPTIONS ":atexit_sleep_ms=0"; }
void __tsan_ignore_thread_begin();
void __tsan_ignore_thread_end();
// These names are not intercepted.
decltype(clone) __clone;
decltype(sigaction) __sigaction;
}

namespace {

const long caller = ::getpid();

struct Loan {
  std::atomic<void*> storage = nullptr;
  std::atomic<int> init = 0;
};

// The sanitizer keeps a thread's state in its storage, so init gets that of one that does nothing.
void* lend_storage(void* argument) {
  auto* const loan = static_cast<Loan*>(argument);
  __tsan_ignore_thread_begin();
  loan->storage = __builtin_thread_pointer();
  while (loan->init == 0) ::syscall(SYS_sched_yield);
  siginfo_t status{};
  ::syscall(SYS_waitid, P_PID, loan->init.load(), &status, WEXITED | WNOWAIT | __WALL, nullptr);
  delete loan;
  __tsan_ignore_thread_end();
  return nullptr;
}

}  // namespace

// Init has descriptors of its own, which the sanitizer would take for the caller's.
#define CORDON_UNSEEN_IN_INIT(name)                                             \
  extern "C" long __real_##name(long, long, long, long);                        \
  extern "C" long __wrap_##name(long a, long b, long c, long d) {               \
    return ::syscall(SYS_getpid) == caller ? __real_##name(a, b, c, d)          \
                                           : ::syscall(SYS_##name, a, b, c, d); \
  }
CORDON_UNSEEN_IN_INIT(bind)
CORDON_UNSEEN_IN_INIT(close)
CORDON_UNSEEN_IN_INIT(dup2)
CORDON_UNSEEN_IN_INIT(fstat)
CORDON_UNSEEN_IN_INIT(listen)
CORDON_UNSEEN_IN_INIT(open)
CORDON_UNSEEN_IN_INIT(socket)
CORDON_UNSEEN_IN_INIT(write)

// The sanitizer takes every `clone` for a fork.
extern "C" int __wrap_clone(int (*body)(void*), void* stack, int flags, void* argument,
                            void* parent_id, void* storage, void* child_id) {
  if ((flags & CLONE_NEWUSER) == 0)
    return __clone(body, stack, flags, argument, parent_id, storage, child_id);
  auto* const loan = new Loan;
  pthread_t lender{};
  errno = ::pthread_create(&lender, nullptr, lend_storage, loan);
  if (errno != 0) return -1;
  ::pthread_detach(lender);
  while (loan->storage == nullptr) ::syscall(SYS_sched_yield);
  return loan->init =
             __clone(body, stack, flags | CLONE_SETTLS, argument, parent_id, loan->storage.load());
}

// It would hold a signal back until the raw system call that waits for init returns.
extern "C" int __wrap_sigaction(int number, const struct sigaction* now, struct sigaction* before) {
  return __sigaction(number, now, before);
}
// NOLINTEND(bugprone-reserved-identifier)
