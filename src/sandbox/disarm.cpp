#include "sandbox/disarm.h"

#include <map>

#include "base/text.h"
#include "policy/git_traps.h"

#ifndef _WIN32
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/posix/folder.h"
#endif

namespace cordon {
namespace {

// Opening one folder may show another that is closed.
constexpr int max_rounds = 150;

#ifdef _WIN32
std::string undo(const GitTrap& /*trap*/) { return {}; }
#else
// No link is followed, since the command's descendants may still be making them.
Handle open_up(const Path& path) {
  Handle folder = open_without_links(AT_FDCWD, path.c_str(), O_PATH | O_DIRECTORY);
  struct stat status{};
  if (folder && ::fstat(folder.get(), &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
    ::chmod(fmt::format("/proc/self/fd/{}", folder.get()).c_str(), status.st_mode | S_IRWXU);
  return folder;
}

// Says what it did. Nothing is lost: the message has a link's target, and the rest is renamed.
std::string undo(const GitTrap& trap) {
  if (trap.kind == GitTrap::unchecked) {
    if (!open_up(trap.path) && open_up(trap.path.parent())) open_up(trap.path);
    return "cordon opened it";
  }
  const Handle folder = open_up(trap.path.parent());
  const std::string name(trap.path.name());
  if (trap.kind == GitTrap::link)
    return ::unlinkat(folder.get(), name.c_str(), 0) == 0 ? "cordon removed the link" : "";
  const std::string_view stem = trap.path.name().substr(0, 200);
  std::string aside = fmt::format("{}.suspect", stem);
  struct stat status{};
  for (long n = 2; ::fstatat(folder.get(), aside.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0; ++n)
    aside = fmt::format("{}.suspect-{}", stem, n);
  if (::renameat(folder.get(), name.c_str(), folder.get(), aside.c_str()) != 0) return {};
  return fmt::format("cordon renamed it to {}{}", printable(aside),
                     trap.kind == GitTrap::index ? ", and `git reset` makes a new one"
                                                 : ", which you can undo if you trust it");
}
#endif

}  // namespace

std::string disarm_git_traps(const Policy& policy) {
  const GitWatch& watch = *policy.git_watch;
  std::map<GitTrap, std::string> done;
  std::set<GitTrap> left;
  for (int round = 1;; ++round) {
    left.clear();
    find_git_traps(watch.repositories, policy, *host_file_view(), [&](const GitTrap& trap) {
      const bool old = watch.old_traps.contains(trap);
      if (!old) left.insert(trap);
      return old;
    });
    if (round == max_rounds) break;
    const size_t before = done.size();
    for (const GitTrap& trap : left) {
      if (!done.contains(trap)) done[trap] = undo(trap);
    }
    if (done.size() == before) break;
  }

  std::string text;
  size_t count = 0;
  const auto tell = [&](const GitTrap& trap, std::string_view result) {
    if (++count <= most_traps_named)
      text += fmt::format("{}{}: {}", text.empty() ? "" : "; ", trap.text(), result);
  };
  for (const GitTrap& trap : left) tell(trap, "look at it before you use git there");
  for (const auto& [trap, result] : done) {
    if (!left.contains(trap) && !result.empty()) tell(trap, result);
  }
  if (count > most_traps_named) text += fmt::format("; and {} more", count - most_traps_named);
  return text.empty() ? text : "after the command, " + text;
}

}  // namespace cordon
