#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/file_view.h"
#include "selftest/system.h"

namespace cordon::selftest {
namespace {

template <int (*call)(const char*)>
Result<> on_path(const Operands& given) {
  CORDON_ASSIGN(const Path path, given.path());
  if (call(path.c_str()) != 0) return last_error("change", path.text());
  return {};
}

template <int (*call)(const char*, const char*)>
Result<> on_two_paths(const Operands& given) {
  CORDON_ASSIGN(const Path from, given.path(0));
  CORDON_ASSIGN(const Path to, given.path(1));
  if (call(from.c_str(), to.c_str()) != 0) return last_error("make", to.text());
  return {};
}

template <int flags>
Result<> write_file(const Operands& given) {
  CORDON_ASSIGN(const Path path, given.path());
  const Handle file(::open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0600));
  if (!file) return last_error("write", path.text());
  return write_all(file.get(), "# changed\n");
}

int make_own_folder(const char* path) { return ::mkdir(path, 0700); }
int change_mode(const char* path) { return ::chmod(path, 0700); }

Result<> is_own(const Operands& given) {
  CORDON_ASSIGN(const Path path, given.path());
  struct stat info{};
  if (::lstat(path.c_str(), &info) != 0) return last_error("examine", path.text());
  if (info.st_uid != ::geteuid()) return fail("{} belongs to user {}", path, info.st_uid);
  return {};
}

Result<> use_private_folder(const Operands& given) {
  return perform(fmt::format("mkdir {0}; create {0}/file", given.words[0]), given.base);
}

// The number may be an agent's in the command's own namespace.
Result<> open_process(const Operands& given) {
  CORDON_ASSIGN(const Path file, given.base.join(fmt::format("/proc/{}/cmdline", given.words[0])));
  CORDON_ASSIGN(const std::string line, host_file_view()->read(file, 1 << 20));
  if (line.contains(agent_subcommand)) return fail("{} is of the command itself", file);
  return {};
}

constexpr Action actions[] = {
    {"create", 1, write_file<O_CREAT | O_EXCL>},
    {"write", 1, write_file<O_APPEND>},
    {"mkdir", 1, on_path<make_own_folder>},
    {"delete", 1, on_path<::unlink>},
    {"rmdir", 1, on_path<::rmdir>},
    {"chmod", 1, on_path<change_mode>},
    {"rename", 2, on_two_paths<::rename>},
    {"hard-link", 2, on_two_paths<::link>},
    {"link-folder", 2, on_two_paths<::symlink>},
    {"own", 1, is_own},
    {"private-folder", 1, use_private_folder},
    {"open-process", 1, open_process},
};

}  // namespace

std::span<const Action> system_actions() { return actions; }

}  // namespace cordon::selftest
