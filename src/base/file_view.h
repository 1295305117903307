#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"
#include "base/result.h"

namespace cordon {

// A link is a symbolic link or a junction. `special` is a device, FIFO or socket.
enum class FileKind { missing, file, folder, link, special };

struct FileId {
  std::uint64_t volume = 0;
  std::array<std::uint64_t, 2> file{};

  friend bool operator==(const FileId&, const FileId&) = default;
};

struct FileInfo {
  FileKind kind = FileKind::missing;
  FileId id;
  std::uint64_t hard_links = 0;  // Of a file.
  // A folder with the mark that placeholders bear: another launch may remove it at any moment.
  bool placeholder = false;
  bool own = false;        // Linux: this user owns it, so a command could change its mode.
  bool keeps_acls = true;  // False on a Windows volume without them, such as FAT.
  // Of a file: its size and its time of change in one, which differs once it has been written.
  std::uint64_t stamp = 0;

  friend bool operator==(const FileInfo&, const FileInfo&) = default;
};

struct Resolved {
  // Free of links, short names and substituted drives. The names from the first missing one on are
  // kept as written, and a dangling link leads to its missing target.
  Path path;
  FileInfo info;  // On Windows, only the kind unless it is a file.
  // Each link that was followed, by its own resolved location, and each other folder that a link's
  // `..` led out of.
  std::vector<Path> links;
  // Set where a folder on the way has a mode that forbids searching it. `path` then counts as
  // missing, although the folder's owner could open it up.
  Path closed_folder;
};

// All that resolving a policy and planning may learn about the disk. A view belongs to one launch
// and one thread, and may remember what it saw.
class FileView {
 public:
  using Visitor = std::function<void(std::string_view name, FileKind kind)>;

  virtual ~FileView() = default;

  virtual PathStyle style() const = 0;
  // Does not follow a link at the last name. A missing path is not an error.
  virtual Result<FileInfo> info(const Path& path) = 0;
  // As `info`, for a guess: what cannot be looked at counts as missing.
  FileInfo peek(const Path& path) { return info(path).value_or(FileInfo()); }
  // Fails for a cycle of links.
  virtual Result<Resolved> resolve(const Path& path) = 0;
  // The links that `resolve` follows before it ends or gives up.
  virtual std::vector<Path> links_on_the_way(const Path& /*path*/) { return {}; }
  // Every entry but `.` and `..`, without following links. Fails where they cannot be looked at.
  virtual Result<> list(const Path& folder, const Visitor& visit) = 0;
  // Whether many threads may call `list` at once, while nothing else is called.
  virtual bool lists_in_parallel() const { return false; }
  // Fails for a file of more than `limit` bytes.
  virtual Result<std::string> read(const Path& file, size_t limit) = 0;
  // Other places where a second mount shows the resolved `path`, or a part of it.
  virtual Result<std::vector<Path>> aliases(const Path& path) = 0;

  // Whether a new view of the same kind would give every answer that this one has given so far.
  using Recheck = std::function<bool(FileView&)>;
  // Empty if only asking again could tell.
  virtual Recheck recheck() const { return {}; }
};

std::unique_ptr<FileView> host_file_view();

}  // namespace cordon
