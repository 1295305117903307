#include "base/host.h"
#include "base/shortage.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <memory>

namespace cordon {
namespace {

// getpwuid would load the host's name-service libraries into a static executable.
Result<Path> home_on_record() {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen("/etc/passwd", "re"), &std::fclose);
  if (!file && is_shortage(errno)) return last_error("read", "/etc/passwd");
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer;
  const uid_t user = ::geteuid();
  while (file && ::fgetpwent_r(file.get(), &account, buffer.data(), buffer.size(), &found) == 0) {
    if (account.pw_uid == user)
      return Path::parse(account.pw_dir, PathStyle::posix).value_or(Path());
  }
  return Path();
}

}  // namespace

Result<Host> current_host() {
  Host host;
  for (char** entry = environ; entry && *entry; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    host.environment.set(text.substr(0, equals), text.substr(equals + 1));
  }

  std::array<char, PATH_MAX> buffer;
  if (!::getcwd(buffer.data(), buffer.size())) return last_error("find the working directory");
  CORDON_ASSIGN(host.cwd, Path::parse(buffer.data(), PathStyle::posix));
  const ssize_t size = ::readlink("/proc/self/exe", buffer.data(), buffer.size());
  if (size < 0) return last_error("find cordon's own executable through", "/proc/self/exe");
  CORDON_ASSIGN(host.executable,
                Path::parse({buffer.data(), static_cast<size_t>(size)}, PathStyle::posix));

  CORDON_ASSIGN(host.account_home, home_on_record());
  const std::string* home = host.environment.find("HOME");
  host.home = Path::parse(home ? *home : "", PathStyle::posix).value_or(host.account_home);
  if (host.home.empty())
    return fail("this account has no home directory; set HOME to an absolute path");
  return host;
}

}  // namespace cordon
