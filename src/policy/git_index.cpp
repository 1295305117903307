#include "policy/git_index.h"

#include <algorithm>
#include <cstdint>
#include <functional>

#include "base/ascii.h"

namespace cordon {
namespace {

constexpr size_t header_size = 12;
constexpr size_t mode_offset = 24;
constexpr size_t hash_offset = 40;
constexpr size_t long_name = 0xfff;
constexpr size_t has_more_flags = 0x4000;
constexpr size_t skips_worktree = 0x4000;  // Among those.
constexpr size_t most_entries = 1 << 24;
constexpr size_t most_gitlinks = 100'000;
// Each name of version 4 may repeat the whole of the one before.
constexpr size_t most_name_bytes = 1 << 30;
constexpr size_t most_name_bytes_per_byte = 128;
constexpr size_t most_gitlink_bytes = 8 << 20;

size_t big_endian(std::string_view bytes) {
  size_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

// With the spellings that Windows' drives take for `.git`.
bool leads_astray(std::string_view name) {
  if (name.empty() || name == "." || name == "..") return true;
  if (!std::string_view(".gG").contains(name.front())) return false;
  name = name.substr(0, name.find(':'));
  name = name.substr(0, name.find_last_not_of(". ") + 1);
  return std::ranges::equal(name, std::string_view(".git"), {}, ascii_lower) ||
         std::ranges::equal(name, std::string_view("git~1"), {}, ascii_lower);
}

class Parser {
 public:
  using Change = GitIndex::Change;

  Parser(std::string_view bytes, const IndexFormat& format, std::span<const Change> changes)
      : bytes_(bytes.substr(0, bytes.size() - format.hash_size)),
        format_(format),
        changes_(changes) {}

  std::optional<GitIndex> run() && {
    version_ = number(4);
    size_t count = number(4);
    sound_ = version_ >= 2 && version_ <= 4;
    while (sound_ && count-- > 0) entry();
    // git may look for the extensions where this last one says that they are.
    const size_t last = bytes_.size() - std::min<size_t>(bytes_.size(), 32);
    if (bytes_.substr(last).starts_with(std::string_view("EOIE\0\0\0\x18", 8)))
      sound_ &= big_endian(bytes_.substr(last + 8).substr(0, 4)) == at_;
    while (sound_ && at_ < bytes_.size()) extension();
    if (!sound_ || (!replacements_.empty() && index_.shared.empty())) return std::nullopt;
    return std::move(index_);
  }

 private:
  std::string_view take(size_t size) {
    const std::string_view taken = bytes_.substr(at_, size);
    sound_ &= taken.size() == size;
    at_ += taken.size();
    return taken;
  }

  size_t number(size_t size) { return big_endian(take(size)); }

  void drop_end_of_name() {
    size_t dropped = 0;
    for (size_t byte = 0x80; sound_ && byte >= 0x80; sound_ &= dropped <= name_.size()) {
      byte = number(1);
      dropped = (dropped << 7) + (byte & 0x7f) + (byte >> 7);
    }
    if (sound_) name_.resize(name_.size() - dropped);
  }

  void entry() {
    const size_t start = at_;
    const std::string_view fixed = take(hash_offset + format_.hash_size);
    const size_t flags = number(2);
    const bool skipped = (flags & has_more_flags) != 0 && (number(2) & skips_worktree) != 0;
    if (version_ == 4) drop_end_of_name();
    if (version_ != 4) name_.clear();
    starts_.push_back(name_.empty() ? static_cast<std::uint32_t>(start) : 0);
    name_ += take(bytes_.substr(at_).find('\0'));
    take(version_ == 4 ? 1 : 8 - (at_ - start) % 8);
    name_bytes_ += name_.size();
    sound_ &= (flags & long_name) == std::min(name_.size(), long_name) &&
              name_bytes_ <= most_name_bytes && name_bytes_ / most_name_bytes_per_byte <= at_;
    if (sound_) note(big_endian(fixed.substr(mode_offset, 4)) >> 12 & 0xf, skipped);
  }

  void note(size_t type, bool skipped) {
    constexpr size_t folder = 004;  // Of a sparse index.
    constexpr size_t gitlink = 016;
    Change change = skipped ? Change::to_skipped_gitlink : Change::to_gitlink;
    if (type != gitlink) change = Change::to_other;
    const size_t position = starts_.size() - 1;
    if (name_.empty()) {
      sound_ &= replacements_.size() == position;
      replacements_.push_back(change);
      return;
    }
    std::string_view path = name_;
    if (type == folder && path.ends_with('/')) path.remove_suffix(1);
    if (format_.checks_names) check_names(path);
    if (position < changes_.size() && changes_[position] != Change::none)
      change = changes_[position];
    if (change == Change::to_other) return;
    index_.gitlinks.emplace_back(path).append(change == Change::to_skipped_gitlink ? "/" : "");
    gitlink_bytes_ += path.size();
    sound_ &= index_.gitlinks.size() <= most_gitlinks && gitlink_bytes_ <= most_gitlink_bytes;
  }

  void check_names(std::string_view path) {
    const char other_separator = separators(format_.style).front();
    for (size_t begin = 0, end = 0; end <= path.size(); ++end) {
      if (end != path.size() && path[end] != '/' && path[end] != other_separator) continue;
      sound_ &= !leads_astray(path.substr(begin, end - begin));
      begin = end + 1;
    }
    if (format_.style == PathStyle::windows) sound_ &= !path.contains(':');
  }

  void extension() {
    const std::string_view signature = take(4);
    const size_t size = number(4);
    if (signature == "link") {
      const size_t end = at_ + size;
      link(size > format_.hash_size);
      sound_ &= at_ == end;
      return;
    }
    const std::string_view data = take(size);
    if (signature == "IEOT") check_blocks(data);
  }

  void link(bool has_bitmaps) {
    sound_ &= index_.shared.empty();
    index_.shared = "sharedindex.";
    for (const unsigned char byte : take(format_.hash_size))
      index_.shared += fmt::format("{:02x}", byte);
    size_t used = 0;
    if (has_bitmaps) {
      changes_in_bitmap([] { return Change::to_other; });  // Those that are removed.
      changes_in_bitmap(
          [&] { return used < replacements_.size() ? replacements_[used++] : Change::none; });
    }
    sound_ &= used == replacements_.size();
  }

  // An EWAH bitmap, after git's bitmap-format: a word gives a run of equal bits, and says how many
  // plain words follow it. `next` gives the change for each bit that is set.
  void changes_in_bitmap(const std::function<Change()>& next) {
    std::vector<Change>& changes = index_.changes;
    size_t position = 0;
    const auto add = [&](std::uint64_t word) {
      sound_ &= position < most_entries;
      for (size_t at = position; sound_ && word != 0; word >>= 1, ++at) {
        if ((word & 1) == 0) continue;
        changes.resize(std::max(changes.size(), at + 1));
        sound_ = changes[at] == Change::none;
        changes[at] = next();
        sound_ &= changes[at] != Change::none;
      }
      position += 64;
    };
    take(4);
    for (size_t words = number(4); sound_ && words-- > 0;) {
      const std::uint64_t head = number(8);
      for (size_t run = head >> 1 & 0xffff'ffff; sound_ && run-- > 0;) add(0 - (head & 1));
      sound_ &= head >> 33 <= words;
      for (size_t plain = head >> 33; sound_ && plain-- > 0; --words) add(number(8));
    }
    take(4);
  }

  // git's threads read the entries from where this table says that they are.
  void check_blocks(std::string_view table) {
    size_t first = 0;
    for (size_t at = 4; sound_ && at + 8 <= table.size(); at += 8) {
      const size_t offset = big_endian(table.substr(at, 4));
      sound_ = first < starts_.size() && offset != 0 && offset == starts_[first];
      first += big_endian(table.substr(at + 4, 4));
    }
    sound_ &= first == starts_.size();
  }

  std::string_view bytes_;
  IndexFormat format_;
  std::span<const Change> changes_;
  size_t at_ = 4;
  size_t version_ = 0;
  size_t name_bytes_ = 0;
  size_t gitlink_bytes_ = 0;
  bool sound_ = true;
  std::string name_;
  std::vector<std::uint32_t> starts_;  // 0 for an entry whose name builds on the one before.
  std::vector<Change> replacements_;   // A split index begins with these, which have no names.
  GitIndex index_;
};

}  // namespace

std::optional<GitIndex> parse_git_index(std::string_view bytes, const IndexFormat& format,
                                        std::span<const GitIndex::Change> changes) {
  // git itself refuses such a file.
  if (bytes.size() < header_size + format.hash_size || !bytes.starts_with("DIRC"))
    return GitIndex();
  return Parser(bytes, format, changes).run();
}

}  // namespace cordon
