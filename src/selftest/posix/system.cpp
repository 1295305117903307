#include "selftest/system.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/file_view.h"
#include "base/text.h"

namespace cordon::selftest {
namespace {

int wait_for(int pidfd, int flags) {
  siginfo_t status{};
  while (::waitid(P_PIDFD, pidfd, &status, WEXITED | flags) != 0 && errno == EINTR) {
  }
  return status.si_status + (status.si_code == CLD_EXITED ? 0 : 128);
}

}  // namespace

std::string describe_confinement() {
  const std::string status =
      host_file_view()
          ->read(*Path::parse("/proc/self/status", PathStyle::posix), 1 << 16)
          .value_or("");
  std::string text = fmt::format("uid {}", ::geteuid());
  for (const std::string_view line : split(status, "\n")) {
    const auto words = split(line, ":\t");
    if (words.size() == 2 && (words[0] == "CapEff" || words[0] == "NoNewPrivs" ||
                              words[0] == "Seccomp" || words[0] == "NSpid")) {
      text += fmt::format(", {} {}", words[0], words[1]);
    }
  }
  return text;
}

Result<std::string> permissions_of(const Path& path) {
  struct stat info{};
  if (::lstat(path.c_str(), &info) != 0) return last_error("examine", path.text());
  return fmt::format("mode {:o}, owner {}:{}", info.st_mode, info.st_uid, info.st_gid);
}

// Not /tmp, where a command sees a folder of its own.
Result<Path> usual_scratch_parent() { return Path::parse("/var/tmp", PathStyle::posix); }

Result<> make_folder(const Path& folder, OpenTo whom) {
  if (::mkdir(folder.c_str(), 0700) != 0 ||
      (whom == OpenTo::everyone && ::chmod(folder.c_str(), 0777) != 0)) {
    return last_error("make the folder", folder.text());
  }
  return {};
}

Result<Path> provide_agent(const Path& executable, const Path& /*home*/) { return executable; }

void set_variable(const char* name, const std::string& value) {
  value.empty() ? ::unsetenv(name) : ::setenv(name, value.c_str(), 1);
}

Result<Child> Child::start(const Path& program, const std::vector<std::string>& arguments,
                           RawHandle input, RawHandle output, Console console) {
  std::vector<char*> words{const_cast<char*>(program.c_str())};
  for (const std::string& word : arguments) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  posix_spawn_file_actions_t streams;
  ::posix_spawn_file_actions_init(&streams);
  for (const int target : {0, 1, 2})
    ::posix_spawn_file_actions_adddup2(&streams, target == 0 ? input : output, target);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  if (console == Console::none) ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t id = 0;
  const int code =
      ::posix_spawn(&id, program.c_str(), &streams, &attributes, words.data(), environ);
  ::posix_spawn_file_actions_destroy(&streams);
  ::posix_spawnattr_destroy(&attributes);
  if (code != 0) return os_error(code, "start", program.text());
  Handle process(static_cast<int>(::syscall(SYS_pidfd_open, id, 0)));
  if (!process) return last_error("watch", program.text());
  return Child(std::move(process));
}

Child::~Child() {
  if (!process_) return;
  kill();
  wait_for(process_.get(), 0);
}

int Child::wait() const { return wait_for(process_.get(), WNOWAIT); }

void Child::kill() const { ::syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0); }

unsigned own_process_id() { return ::getpid(); }

}  // namespace cordon::selftest
