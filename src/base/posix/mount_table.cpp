#include "base/posix/mount_table.h"

#include <algorithm>
#include <charconv>
#include <mutex>

#include "base/text.h"

namespace cordon {
namespace {

// The kernel writes a space, tab, newline or backslash as `\` and three octal digits.
Result<Path> unescape(std::string_view field) {
  std::string text;
  for (size_t i = 0; i < field.size(); ++i) {
    auto byte = static_cast<unsigned char>(field[i]);
    if (byte == '\\' && i + 3 < field.size()) {
      std::from_chars(&field[i + 1], &field[i + 1] + 3, byte, 8);
      i += 3;
    }
    text += static_cast<char>(byte);
  }
  return Path::parse(text, PathStyle::posix);
}

}  // namespace

MountTable::MountTable(std::string_view mountinfo) {
  std::map<Path, std::vector<Mount>> stacks;
  for (const std::string_view line : split(mountinfo, "\n")) {
    const auto fields = split(line, " ");
    const auto dash = std::ranges::find(fields, "-");
    if (fields.size() < 9 || fields.end() - dash < 3) continue;
    auto root = unescape(fields[3]);  // Not a path for a mounted namespace.
    const auto point = unescape(fields[4]);
    if (!root || !point) continue;
    stacks[*point].push_back({std::string(fields[0]), std::string(fields[1]),
                              std::string(fields[2]), *std::move(root), *point,
                              std::string(dash[1]), std::string(fields.back())});
  }
  for (auto& [point, stack] : stacks) {
    const Mount* below = find(point);
    auto top = below ? std::ranges::find(stack, below->id, &Mount::parent_id) : stack.begin();
    if (top == stack.end()) continue;
    for (size_t i = 1; i < stack.size(); ++i) {
      const auto above = std::ranges::find(stack, top->id, &Mount::parent_id);
      if (above != stack.end()) top = above;
    }
    by_point_.emplace(point, mounts_.size());
    repeats_a_device_ |= by_device_.contains(top->device);
    by_device_.emplace(top->device, mounts_.size());
    mounts_.push_back(std::move(*top));
  }
}

std::shared_ptr<const MountTable> MountTable::shared(const std::string& mountinfo) {
  struct Last {
    std::mutex mutex;
    std::string text;
    std::shared_ptr<const MountTable> table;
  };
  static Last& last =
      *new Last;  // Never destroyed, since launches may go on while a program exits.
  const std::scoped_lock lock(last.mutex);
  if (!last.table || last.text != mountinfo) {
    last.table = nullptr;
    last.text = mountinfo;
    last.table = std::make_shared<const MountTable>(mountinfo);
  }
  return last.table;
}

const MountTable::Mount* MountTable::find(const Path& path) const {
  for (Path at = path;; at = at.parent()) {
    if (const auto found = by_point_.find(at); found != by_point_.end())
      return &mounts_[found->second];
    if (at.is_root()) return nullptr;
  }
}

std::vector<Path> MountTable::aliases(const Path& path) const {
  std::vector<Path> found;
  const Mount* own = repeats_a_device_ ? find(path) : nullptr;
  if (!own) return found;
  const auto [first, last] = by_device_.equal_range(own->device);
  if (std::next(first) == last) return found;
  const Path inside = path.rebased(own->point, own->root);
  for (auto at = first; at != last; ++at) {
    const Mount& other = mounts_[at->second];
    Path alias;
    if (other.root.contains(inside)) {
      alias = inside.rebased(other.root, other.point);
    } else if (inside.contains(other.root)) {
      alias = other.point;
    }
    if (!alias.empty() && !path.contains(alias) && find(alias) == &other) found.push_back(alias);
  }
  return found;
}

}  // namespace cordon
