#include "base/path.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "base/windows_path.h"

namespace cordon {

bool is_absolute(std::string_view text, PathStyle style) {
  return style == PathStyle::posix ? text.starts_with('/') : is_absolute_on_windows(text);
}

Path::Path(std::string text, size_t root_size, PathStyle style)
    : text_(std::move(text)), root_size_(root_size), style_(style) {
  if (style_ == PathStyle::windows) folded_ = fold_case(text_);
}

Result<Path> Path::parse(std::string_view text, PathStyle style) {
  if (!is_absolute(text, style)) {
    if (is_absolute_on_windows(text)) {
      return fail("`{}` is a Windows path, and this machine's paths begin with /", text);
    }
    return fail("`{}` is not an absolute path", text);
  }
  if (style == PathStyle::posix) return Path("/", 1, style).descend(text, false);
  CORDON_ASSIGN(const WindowsRoot root, split_windows_root(text));
  return Path(root.root, root.root.size(), style).descend(root.rest, root.verbatim);
}

Result<Path> Path::join(std::string_view text) const {
  if (is_absolute(text, style_)) return parse(text, style_);
  if (style_ == PathStyle::windows && starts_with_drive(text)) {
    return fail("`{}` depends on that drive's current folder; put a \\ after the colon", text);
  }
  if (style_ == PathStyle::windows && text.find_first_of(separators(style_)) == 0) {
    return Path(text_.substr(0, root_size_), root_size_, style_).descend(text, false);
  }
  return descend(text, false);
}

Result<Path> Path::descend(std::string_view names, bool verbatim) const {
  if (names.contains('\0')) return fail("the path `{}` holds a NUL character", names);
  std::string text = text_;
  for (std::string_view name : split(names, separators(style_))) {
    if (name == "..") {
      text.resize(std::max(root_size_, text.rfind(separator())));
      continue;
    }
    if (name == ".") continue;
    if (style_ == PathStyle::windows) {
      CORDON_ASSIGN(name, windows_name(name, verbatim));
    }
    if (text.size() > root_size_) text += separator();
    text += name;
  }
  return Path(std::move(text), root_size_, style_);
}

Path Path::child(std::string_view name) const {
  std::string text;
  text.reserve(text_.size() + 1 + name.size());
  text += text_;
  if (!is_root()) text += separator();
  text += name;
  return {std::move(text), root_size_, style_};
}

Path Path::parent() const {
  return {text_.substr(0, std::max(root_size_, text_.rfind(separator()))), root_size_, style_};
}

Path Path::common_ancestor(const Path& other) const {
  if (contains(other)) return *this;
  if (other.contains(*this)) return other;
  const auto differs = std::ranges::mismatch(key(), other.key()).in1;
  size_t end = 0;
  for (auto shared = std::count(key().begin(), differs, separator()); shared > 0; --shared) {
    end = text_.find(separator(), end) + 1;
  }
  if (end < root_size_) return {};
  return {text_.substr(0, std::max(root_size_, end - 1)), root_size_, style_};
}

Path Path::rebased(const Path& from, const Path& to) const {
  const std::string_view names = below(from);
  return names.empty() ? to : to.child(names);
}

std::string_view Path::name() const {
  return std::string_view(text_).substr(text_.rfind(separator()) + 1);
}

std::string_view Path::below(const Path& ancestor) const {
  if (*this == ancestor) return {};
  // Counted in names: two spellings of the ancestor can differ in length.
  auto names = std::ranges::count(ancestor.text_, separator()) + (ancestor.is_root() ? 0 : 1);
  size_t start = 0;
  while (names-- > 0) start = text_.find(separator(), start) + 1;
  return std::string_view(text_).substr(start);
}

bool Path::contains(const Path& other) const {
  const std::string& outer = key();
  const std::string& inner = other.key();
  return !empty() && inner.starts_with(outer) &&
         (inner.size() == outer.size() || is_root() || inner[outer.size()] == separator());
}

std::strong_ordering operator<=>(const Path& path, Path::Key key) {
  const std::string_view left = path.key();
  const std::string_view right = key.text;
  const size_t shorter = std::min(left.size(), right.size());
  size_t same = 0;
  // Neighbours in a sorted list share most of their length.
  while (same + 8 <= shorter && std::memcmp(&left[same], &right[same], 8) == 0) same += 8;
  while (same < shorter && left[same] == right[same]) ++same;
  if (same == shorter) return left.size() <=> right.size();
  const auto rank = [separator = path.separator()](char c) {
    return c == separator ? -1 : static_cast<unsigned char>(c);
  };
  return rank(left[same]) <=> rank(right[same]);
}

}  // namespace cordon
