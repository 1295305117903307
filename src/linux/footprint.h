#pragma once

#include <set>
#include <string>
#include <vector>

#include "linux/journal.h"
#include "linux/plan.h"

namespace cordon::linux_backend {

// Folders that a process tree needs on the host. Each is held under a shared lock, and whoever lets
// go last removes those that cordon made. Removing one sooner would undo the mount on it.
class HeldFolders {
 public:
  HeldFolders() = default;
  HeldFolders(const HeldFolders&) = delete;
  ~HeldFolders();

  // Returns false if the folder is missing and the command could not create it either.
  // `ours` says that cordon made it, marked or not.
  Result<bool> hold(const Guarded& folder, bool ours = false);
  // The same for a file. If it is missing, makes it with `text`, unless that is null.
  Result<bool> hold_file(const Path& file, const std::string* text);
  // Takes a folder that the caller made and locked.
  void adopt(Handle folder, std::string_view name);
  // Leaves the letting go to a process that has copies of the descriptors.
  void abandon() { folders_.clear(); }

  struct Folder {
    Handle lock;
    std::string record;  // For `release_folder`; empty if cordon did not make it.
  };
  const std::vector<Folder>& folders() const { return folders_; }  // Parents first.

 private:
  std::vector<Folder> folders_;
};

// Where a placeholder that is a file is written before it gets its name.
Path draft_of(const Path& file);

// Makes all that a plan needs on the host, journalled first. Takes out of the plan each path that
// turned out to need no cover.
Result<> prepare_host(const Policy& policy, Plan& plan, Journal& journal, HeldFolders& held);

}  // namespace cordon::linux_backend
