#pragma once

#include <map>
#include <memory>

#include "windows/apply/journal.h"
#include "windows/apply/machine.h"

namespace cordon::windows {

// Reads the objects that entries are for, each once. So one must not outlive a change to the disk.
class Inspector {
 public:
  struct Object {
    FileKind kind = FileKind::missing;  // Missing for what the launch has yet to make.
    FileId id;                          // Known only if the entry names one.
    Descriptor descriptor;

    bool exists() const { return kind != FileKind::missing; }
    bool is_folder() const { return kind == FileKind::folder; }
  };

  // A link at `temp` counts as missing, since the launch replaces it.
  Inspector(Machine& machine, Path temp) : machine_(&machine), temp_(std::move(temp)) {}

  // Fails as stale if it is not the object that was planned for.
  Result<const Object*> object_of(const Entry& entry, const Journal& journal);
  // Whether the user may change the DACL of the object that was read last.
  bool may_write_dacl();

 private:
  Result<Object> read(const Entry& entry);

  Machine* machine_;
  Path temp_;
  std::map<Path, Object> objects_;
  std::unique_ptr<Node> last_;
  bool last_is_writable_ = false;
};

}  // namespace cordon::windows
