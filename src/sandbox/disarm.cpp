#include "sandbox/disarm.h"

#include <map>

#include "base/text.h"
#include "policy/git_traps.h"
#include "sandbox/trap_files.h"

namespace cordon {
namespace {

// Opening one folder may show another that is closed.
constexpr int max_rounds = 150;

// Says what it did. Nothing is lost: the message has a link's target, and the rest is renamed.
std::string undo(const GitTrap& trap) {
  const Path folder = trap.path.parent();
  if (trap.kind == GitTrap::unchecked) {
    const bool opened = open_up(trap.path) || (open_up(folder) && open_up(trap.path));
    return opened ? "cordon opened it" : "";
  }
  open_up(folder);
  if (trap.kind == GitTrap::link) return remove_link(trap.path) ? "cordon removed the link" : "";
  const auto files = host_file_view();
  const std::string_view stem = trap.path.name().substr(0, 200);
  std::string aside = fmt::format("{}.suspect", stem);
  for (long n = 2; files->peek(folder.child(aside)).kind != FileKind::missing; ++n)
    aside = fmt::format("{}.suspect-{}", stem, n);
  if (!rename_to(trap.path, aside)) return {};
  return fmt::format("cordon renamed it to {}{}", printable(aside),
                     trap.kind == GitTrap::index ? ", and `git reset` makes a new one"
                                                 : ", which you can undo if you trust it");
}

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
