#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "policy/policy.h"
#include "windows/apply/machine.h"
#include "windows/plan/entry.h"

namespace cordon::windows {

// Every lasting change, recorded before it is made. The caller holds the state's lock.
class Journal {
 public:
  static constexpr int version = 1;

  enum class Progress { adding, done, removing };
  using Launches = std::set<Sid>;

  struct EntryRecord {
    Progress progress = Progress::adding;
    Launches users;
  };
  struct FolderRecord {
    bool placeholder = false;  // Else all that is in it goes with it.
    Path workspace;            // For a temp folder.
    Launches users;
    std::optional<std::string> stand_in;  // For a placeholder that is a file, its text.
  };

  // Takes the first of two copies that is whole, and changes nothing. Refuses another version.
  static Result<Journal> load(Machine& machine, const StateFolders& state, const Notify& notify);
  // Also sets aside what `load` found damaged.
  Result<> save(Machine& machine);
  // Where only launches and their placeholders have changed. It waits for no disk: a power cut ends
  // the launches too, and can leave no more unrecorded than an empty folder.
  Result<> save_launches(Machine& machine);

  Digest secret{};
  std::map<Entry, EntryRecord> entries;
  std::map<Path, FolderRecord> folders;

 private:
  std::string text() const;
  bool parse(const std::string& text, PathStyle style);

  Path folder_;
  std::map<Path, std::string> damaged_;
  int stored_version_ = version;
  bool secret_is_stored_ = false;
  bool first_copy_is_whole_ = false;
};

}  // namespace cordon::windows
