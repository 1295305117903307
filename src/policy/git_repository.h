#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file_view.h"
#include "policy/git_config.h"
#include "policy/policy.h"

// Where git keeps things, after gitrepository-layout(5).
namespace cordon {

// All paths are resolved.
struct Repository {
  Path top;     // Of the working tree.
  Path own;     // Has its HEAD and index.
  Path common;  // Has the objects, refs, config and hooks. It differs in a linked worktree.
};

// The repository that git would use in `folder`. There is none past a `.git` that is damaged.
Result<std::optional<Repository>> find_repository(const Path& folder, FileView& files);

// What `top/.git` is or names, which may be no folder.
Result<Resolved> find_git_folder(const Path& top, FileView& files);

// Fails if `found` lies in a closed folder of this user's. A running command may have closed it for
// a moment, to hide what is there.
Result<> check_not_hidden(const Resolved& found, FileView& files);

struct IndexReading {
  std::vector<std::string> gitlinks;
  Path file;  // The last that was read: the index, or the one that a split index builds on.
  bool found = false;  // That file.
  Result<bool> sound;  // Whether git may have written it. Fails if it cannot be read.
};

IndexReading read_git_index(const Path& git_folder, bool checks_names, FileView& files);

// Nothing for what is no file: a FIFO would never end, and a placeholder may go at any moment.
Result<std::optional<std::string>> read_git_file(const Path& file, size_t limit, FileView& files);

// The path that a one-line file such as `commondir` names, from `base`. Nothing if the file is
// missing or does not begin with `prefix`.
Result<std::optional<Path>> read_git_pointer(const Path& file, const Path& base, FileView& files,
                                             std::string_view prefix = {});

// Empty if the file is missing.
Result<std::vector<GitSetting>> read_git_config(const Path& file, FileView& files);

// The resolved `core.worktree` of a git folder, if it has one.
Result<std::optional<Path>> configured_worktree(const Path& git_folder, FileView& files);

// ENOENT and ERROR_FILE_NOT_FOUND are one number.
inline bool is_not_found(const Error& error) { return error.os_code == 2; }
// EACCES, or ERROR_ACCESS_DENIED.
inline bool is_forbidden(const Error& error) {
  return error.os_code == (host_path_style == PathStyle::posix ? 13 : 5);
}

Result<bool> is_empty_folder(const Path& folder, FileView& files);

// For each workspace with denied paths, its repository's `info/exclude` and a text for it that adds
// them. git gives up on an untracked file that it cannot read, unless it is to ignore it.
std::map<Path, std::string> excludes_for_denied_paths(const Policy& policy, FileView& files);

}  // namespace cordon
