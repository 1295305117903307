// The address sanitizer's settings. They are linked in, since the tests choose cordon's variables.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

namespace {

bool is_scarce(int resource) {
  rlimit limit{};
  return ::syscall(SYS_getrlimit, resource, &limit) == 0 && limit.rlim_max < 256;
}

// As selftest's agent is, where a cgroup may bound its processes.
bool is_confined() { return ::prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 && ::getsid(0) == 1; }

bool is_traced() {
  char status[512] = {};
  const int file = ::open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  return ::read(file, status, sizeof status - 1) <= 0 || !std::strstr(status, "TracerPid:\t0\n");
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizers and the linker set these names.
extern "C" {

// Freed memory is held back, and a test bounds how much is in use.
const char* __asan_default_options() { return CORDON_OPTIONS ":quarantine_size_mb=8"; }
const char* __ubsan_default_options() { return CORDON_OPTIONS ":print_stacktrace=1"; }

// The check of an object's type needs a pipe, and reports a fault if it gets none.
void __real___ubsan_handle_dynamic_type_cache_miss_abort(void* check, void* object, void* hash);
void __wrap___ubsan_handle_dynamic_type_cache_miss_abort(void* check, void* object, void* hash) {
  if (!is_scarce(RLIMIT_NOFILE))
    __real___ubsan_handle_dynamic_type_cache_miss_abort(check, object, hash);
}

// The search for leaks starts a process that traces this one.
int __lsan_is_turned_off() {
  return is_scarce(RLIMIT_NPROC) || is_scarce(RLIMIT_NOFILE) || is_confined() || is_traced();
}
}
// NOLINTEND(bugprone-reserved-identifier)
