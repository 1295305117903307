#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "policy/git_repository.h"

// What a command that may commit can leave for git outside, and no file rule can prevent. cordon
// looks before the launch and after it.
namespace cordon {

struct GitTrap {
  enum Kind {
    link,        // In a git folder. git writes through it.
    repository,  // A `.git` that the index leads to, or a link on the way. git obeys its config.
    index,       // One that git would not have written.
    unchecked,   // It cannot be read, or lies too deep.
  };

  Kind kind;
  Path path;
  Path target;  // Where a link leads, or the `.git` that is reached.

  std::string text() const;
  friend auto operator<=>(const GitTrap&, const GitTrap&) = default;
};

// Finds only what `policy` lets a command change. `is_old` gets each, and says whether it was there
// before the launch, in which case a repository's own index is searched too.
void find_git_traps(const std::vector<Repository>& repositories, const Policy& policy,
                    FileView& files, const std::function<bool(const GitTrap&)>& is_old);

// The repositories that a launch opens, as it found them.
struct GitWatch {
  std::vector<Repository> repositories;
  std::set<GitTrap> old_traps;
  std::vector<std::string> warnings;  // About those that no rule names.
};

// No more lines than this tell of traps.
inline constexpr size_t most_traps_named = 10;

}  // namespace cordon
