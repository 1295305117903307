#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file_view.h"
#include "base/posix/mount_table.h"
#include "policy/policy.h"
#include "policy/report.h"

namespace cordon::linux_backend {

// What this kernel and account offer.
struct Kernel {
  int landlock_abi = 0;  // 0 where there is no Landlock.
  bool root = false;

  static Kernel probe();
  // The first version of Landlock forbids every rename between folders.
  int usable_landlock_abi() const { return landlock_abi >= 2 ? landlock_abi : 0; }
  // Else init makes each connection, and only to a socket of the command's own.
  bool confines_unix_sockets() const { return landlock_abi >= 9; }
};

// An entry that the policy adds to the scratch file system, which supplies /dev and everything that
// hides a path.
struct Node {
  enum class Kind { folder, file, link };

  Kind kind;
  std::string name;  // Relative to its root.
  unsigned mode = 0;
  std::string text;  // A link's target, or a file's content.
};

struct Mount {
  enum class Kind {
    read,        // The host's `source`, read-only.
    write,       // The host's `source`.
    device,      // The host's `source`, a device that can be used and not altered.
    hide,        // The scratch entry `source`, read-only.
    dev,         // The scratch folder `source`, writable.
    own_device,  // A device that comes with `dev`.
    terminals,   // A new devpts, which comes with `dev`.
    proc,        // A new procfs.
  };

  Kind kind;
  Path target;
  std::string source;
  bool folder = true;
  // The target in other letter case, where the file system may take that for the same name.
  std::string other_spelling;
};

// A path that the command cannot rename or remove, although it may write the folder it is in.
struct Pin {
  Path path;
  bool folder = true;
};

// A folder, or one of the policy's stand-ins, that must exist for as long as the process tree does.
struct Guarded {
  Path path;
  bool may_create = false;  // It is missing, or another launch's placeholder.
};

// Something to mount on, inside the workspace's temp folder.
struct MountPoint {
  std::string name;  // Relative to that folder.
  bool folder = true;
};

struct Plan {
  std::vector<Guarded> guarded;  // Parents first.
  std::vector<MountPoint> temp_mount_points;
  std::vector<Node> nodes;
  std::vector<Pin> pins;                // Children first.
  std::optional<std::string> own_root;  // The scratch folder that is `/`, if not the host's.
  std::vector<Mount> mounts;            // Parents first.
  Path cwd;
  std::vector<Path> unix_sockets;
};

// The scratch entries that hide a path with nothing open below it.
inline constexpr const char* empty_folder = "empty";
inline constexpr const char* empty_file = "nothing";
// It holds only a `.gitignore` that ignores everything.
inline constexpr const char* ignored_folder = "ignored";

Result<Plan> make_plan(const Policy& policy, FileView& files, const MountTable& mounts);

}  // namespace cordon::linux_backend
