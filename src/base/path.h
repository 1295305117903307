#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "base/result.h"

namespace cordon {

enum class PathStyle { posix, windows };

#ifdef _WIN32
inline constexpr PathStyle host_path_style = PathStyle::windows;
#else
inline constexpr PathStyle host_path_style = PathStyle::posix;
#endif

// The characters that separate names in what a user types.
constexpr std::string_view separators(PathStyle style) {
  return style == PathStyle::windows ? "\\/" : "/";
}

// An absolute path of either style, on any host, in normal form: `/a/b`, `C:\a\b` or
// `\\server\share\a`. Only a root ends in a separator. Windows paths compare without case.
// Sorted paths have each folder directly before everything below it.
class Path {
 public:
  Path() = default;  // Names nothing: see `empty`.

  // Folds `.`, `..` and repeated separators without asking the file system.
  static Result<Path> parse(std::string_view text, PathStyle style);
  // As `parse`, with a relative `text` taken from this folder.
  Result<Path> join(std::string_view text) const;
  // `name` is one name as a folder lists it, and is taken as it stands.
  Path child(std::string_view name) const;
  // The parent of a root is that root.
  Path parent() const;
  // The deepest folder that contains both; empty on different volumes.
  Path common_ancestor(const Path& other) const;
  // This path with `to` in place of its ancestor `from`.
  Path rebased(const Path& from, const Path& to) const;

  const std::string& text() const { return text_; }
  const char* c_str() const { return text_.c_str(); }
  // Equal for all spellings of one path.
  const std::string& key() const { return style_ == PathStyle::posix ? text_ : folded_; }
  // The last name; empty for a root.
  std::string_view name() const;
  // The names below `ancestor`, which contains this path; empty if the two are equal.
  std::string_view below(const Path& ancestor) const;
  PathStyle style() const { return style_; }
  bool empty() const { return text_.empty(); }
  bool is_root() const { return text_.size() == root_size_; }
  // Whether `other` is this path or lies below it.
  bool contains(const Path& other) const;

  friend bool operator==(const Path& a, const Path& b) { return a.key() == b.key(); }
  friend std::strong_ordering operator<=>(const Path& a, const Path& b) {
    return a <=> Key{b.key()};
  }

  // A key or the start of one, to search sorted paths by.
  struct Key {
    std::string_view text;
  };
  friend std::strong_ordering operator<=>(const Path& path, Key key);

 private:
  Path(std::string text, size_t root_size, PathStyle style);
  char separator() const { return separators(style_).front(); }
  Result<Path> descend(std::string_view names, bool verbatim) const;

  std::string text_;
  std::string folded_;
  size_t root_size_ = 0;
  PathStyle style_ = PathStyle::posix;
};

bool is_absolute(std::string_view text, PathStyle style);

}  // namespace cordon

template <>
struct fmt::formatter<cordon::Path> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const cordon::Path& path, format_context& context) {
    auto out = context.out();
    for (const char c : path.text()) *out++ = c;
    return out;
  }
};
