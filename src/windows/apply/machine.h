#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/digest.h"
#include "base/file_view.h"
#include "base/notify.h"
#include "windows/plan/acl.h"

// All that applying a plan does to the system. Win32 implements it, and so does the tests' model.
namespace cordon::windows {

// An open file, folder or link. It stays the same object whatever happens to its name.
class Node {
 public:
  using Visitor = std::function<void(std::string_view name, Result<std::unique_ptr<Node>> child)>;

  virtual ~Node() = default;

  virtual FileKind kind() const = 0;
  virtual std::uint64_t hard_links() const = 0;  // Of a file.
  virtual Result<FileId> id() = 0;
  virtual Result<Descriptor> read() = 0;
  virtual bool may_write_dacl() = 0;
  // Each stores its part exactly as given, on this object alone. The second needs WRITE_OWNER.
  virtual Result<> write_dacl(const Descriptor& descriptor) = 0;
  virtual Result<> write_labels(const Descriptor& descriptor) = 0;
  // Opens each child in turn, without following links.
  virtual Result<> visit_children(const Visitor& visit) = 0;
};

// Always the same name, which the state's lock makes safe, so that what a kill leaves can be found.
inline Path draft_of(const Path& file) {
  return file.parent().child(std::string(file.name()) + ".cordon-draft");
}

class Machine {
 public:
  virtual ~Machine() = default;

  // Null if it is missing. Fails as stale if the way to it leads through a link.
  virtual Result<std::unique_ptr<Node>> open(const Path& path) = 0;
  // Where the object is that was at `path`, if it still exists.
  virtual std::optional<Path> locate(const FileId& id, const Path& path) = 0;

  virtual Result<> make_folders(const Path& folder) = 0;
  // Leaves anything but an empty folder alone. Returns whether the path is free now.
  virtual Result<bool> remove_empty_folder(const Path& folder) = 0;
  virtual Result<> remove_tree(const Path& path) = 0;
  // Nothing if the file is missing.
  virtual Result<std::optional<std::string>> load(const Path& file) = 0;
  // Atomic, by way of `draft_of(file)`. Without `flush`, a power cut may leave the file damaged.
  virtual Result<> save(const Path& file, std::string_view bytes, bool flush) = 0;

  virtual bool is_live(const Sid& launch) = 0;
  virtual Result<Digest> random() = 0;
  virtual std::string account_name(const Sid& sid) = 0;
};

}  // namespace cordon::windows
