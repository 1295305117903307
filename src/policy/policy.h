#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/file_view.h"
#include "base/host.h"
#include "base/path.h"
#include "policy/proxy_settings.h"
#include "policy/settings.h"

namespace cordon {

// Why a rule exists. It never affects the answer of `decide`, but a backend that cannot enforce a
// rule refuses one that the user wrote, and may mark a default as advisory.
enum class Role {
  written,         // A path in the profile or a flag, the built-in profiles included.
  glob_match,      // Found by a deny glob.
  platform,        // A system folder of `:minimal`.
  protected_name,  // `.git` and its kin, or what one points to. Writable only for commits.
  credential,      // In the home directory.
  own_file,        // cordon's config, executable or state.
  temp,            // This workspace's temp folder, at its real place in the state folder.
  replaced,        // Linux's /tmp, /dev or /proc: the host's is denied, the command has its own.
};

struct Rule {
  Path path;  // Resolved.
  Access access = Access::deny;
  Role role = Role::written;
  FileKind kind = FileKind::folder;  // At launch; never a link.
  std::string origin;                // `FILE:LINE`, a flag, or the name of a default.
};

// A read or write rule, or a workspace, that was named through links.
struct LinkedGrant {
  Path written;
  Path resolved;
  std::vector<Path> links;
  std::string origin;
};

// The folders of one installation. None need exist yet.
struct StateFolders {
  Path root;     // Never writable or readable by a command, but for its own temp folder.
  Path secrets;  // Below `root`, as are the others.
  Path temps;
  Path logs;
  Path gitlinks;

  static StateFolders at(const Path& root);
  static StateFolders in(const Path& cordon_home) { return at(cordon_home.child("state")); }
};

struct GitWatch;

// One launch's snapshot of what the command may do.
struct Policy {
  // The rule that decides a resolved path: the deepest that contains it, else `everything`.
  // All other precedence was settled when the policy was resolved.
  const Rule& decide(const Path& path) const;
  // As above, unless the way there is through a link that the command cannot see.
  const Rule& decide(const Resolved& target) const;
  // What would decide `path` if it had no rule of its own.
  const Rule& decide_above(const Path& path) const;
  // Those that a write rule names, but for the temp folder.
  std::vector<Path> writable_folders() const;

  Rule everything;  // `:root`, on every volume. Its path is empty and its access is never write.
  // One rule a path. A write rule's path exists, save the temp folder's on a first launch. Any
  // other rule's path may be missing, and then must not be created.
  std::map<Path, Rule, std::less<>> rules;
  // Links on the way to a rule, folders that such a link passes through, and files that stand where
  // a missing rule's folder would be. Replacing one would change what the rule means at the next
  // launch.
  std::vector<Path> anchors;  // Sorted.
  std::vector<LinkedGrant> linked_grants;
  // Rules whose placeholder is a file with this text, and not an empty folder.
  std::map<Path, std::string> stand_ins;
  std::shared_ptr<const GitWatch> git_watch;  // Null unless a repository takes commits.
  // Files for `state.gitlinks`, with their text, that spare later launches the reading of an index.
  std::map<Path, std::string> gitlink_lists;
  std::vector<std::string> notes;  // For the plan, on every backend.

  Network network = Network::off;
  std::string network_origin;
  ProxySettings proxy;                       // For `Network::proxy`.
  std::set<std::uint16_t> host_ports;        // Of the host's loopback, which the command may reach.
  std::set<std::uint16_t> published_ports;   // Of the command's, which the host may reach.
  std::optional<bool> local_binding;         // `allow_local_binding`, if it is set.
  std::map<Path, std::string> unix_sockets;  // The host's that it may connect to, with origins.
  Limits limits;
  WindowsSettings windows;
  Environment environment;  // The command's.
  Path cwd;
  std::vector<Path> workspaces;
  Path home;
  Path temp;  // This workspace's temp folder. The launch makes it if it is missing.
  StateFolders state;
  // Windows: that of the account's own cordon home, which no variable moves. The elevated backend
  // keeps its journal there, since the groups that it leases belong to the user.
  StateFolders account_state;
};

}  // namespace cordon
