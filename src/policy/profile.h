#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/settings.h"

namespace cordon {

// One rule as the user wrote it.
struct Entry {
  enum class Syntax {
    key,      // Of a config: `:name`, `~/x` or an absolute path, with wildcards or without.
    flag,     // As `key`, or a relative path.
    literal,  // An absolute path in which nothing is a wildcard.
  };

  std::string path;
  std::optional<std::string> subpath;  // Present for the entries of a subpath table.
  Access access = Access::deny;
  std::string origin;
  Syntax syntax = Syntax::key;
  bool skip_if_missing = false;
  bool only_narrows = false;  // It opens nothing, and comes after all entries that do.
};

inline bool names_workspaces(std::string_view path) {
  return path == ":workspace_roots" || path == ":project_roots";
}

struct WorkspaceRoot {
  std::string path;
  bool enabled = true;
  std::string origin;
};

// A setting, and the line that made it.
template <class T>
struct Traced {
  T value{};
  std::string origin;
};

// A line of `domains` or `unix_sockets`.
struct NetworkEntry {
  std::string name;
  bool allow = false;
  std::string origin;
};

struct NetworkKeys {
  std::optional<Traced<bool>> enabled;
  std::vector<NetworkEntry> domains;
  std::vector<NetworkEntry> unix_sockets;
  std::optional<bool> local_binding;
  std::optional<bool> socks;
  std::optional<bool> upstream;
  // Keys that cordon knows and does not implement: true where the value asks for something.
  std::map<std::string, Traced<bool>> unsupported;
};

// Key by key, and the child's value wins.
NetworkKeys merged(NetworkKeys base, const NetworkKeys& child);

// What the user wrote: nothing in it has been looked up on a disk. A setting that is absent is
// inherited from the profile that this one extends.
struct Profile {
  std::optional<Traced<std::string>> extends;
  std::vector<Entry> entries;
  std::vector<WorkspaceRoot> workspace_roots;
  std::optional<std::uint32_t> glob_scan_max_depth;
  std::optional<Traced<bool>> allow_commit;
  NetworkKeys network;
  // A key that cordon knows and does not implement. It is refused once the profile is used.
  std::optional<Traced<std::string>> unsupported;
};

}  // namespace cordon
