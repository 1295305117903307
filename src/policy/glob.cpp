#include "policy/glob.h"

#include <algorithm>

#include "base/text.h"

namespace cordon {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t max_pattern_size = 4096;
constexpr size_t max_choices = 1000;

// Takes one UTF-8 character. Its bytes sort as its code point does.
std::string_view take_character(std::string_view& text) {
  size_t size = 1;
  while (size < text.size() && (text[size] & 0xc0) == 0x80) ++size;
  const std::string_view character = text.substr(0, size);
  text.remove_prefix(size);
  return character;
}

// Whether it stands for itself and is a whole character, and so can be searched for.
bool is_plain(char c) { return (c & 0x80) == 0 && c != '*' && c != '?' && c != '[' && c != '\\'; }

// Where the class that `text` begins with closes. A `]` that comes first is a member.
size_t class_end(std::string_view text) {
  const bool negated = text.starts_with("[!") || text.starts_with("[^");
  return text.find(']', negated ? 3 : 2);
}

bool in_class(std::string_view members, std::string_view character) {
  const bool negated = members.starts_with('!') || members.starts_with('^');
  if (negated) members.remove_prefix(1);
  while (!members.empty()) {
    const std::string_view low = take_character(members);
    std::string_view high = low;
    if (members.size() > 1 && members.front() == '-') {
      members.remove_prefix(1);
      high = take_character(members);
    }
    if (low <= character && character <= high) return !negated;
  }
  return negated;
}

// Takes one element other than `*` from `pattern` and what it covers from `name`.
bool take_match(std::string_view& pattern, std::string_view& name) {
  if (pattern.front() == '?') {
    pattern.remove_prefix(1);
    take_character(name);
    return true;
  }
  if (const size_t end = pattern.front() == '[' ? class_end(pattern) : npos; end != npos) {
    const std::string_view members = pattern.substr(1, end - 1);
    pattern.remove_prefix(end + 1);
    return in_class(members, take_character(name));
  }
  if (pattern.front() == '\\' && pattern.size() > 1) pattern.remove_prefix(1);
  const bool same = pattern.front() == name.front();
  pattern.remove_prefix(1);
  name.remove_prefix(1);
  return same;
}

// The offsets of the first brace list's `{`, its own commas and its `}`; empty if there is none.
Result<std::vector<size_t>> first_list(std::string_view pattern, PathStyle style) {
  std::vector<size_t> marks;
  int depth = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '\\' && style == PathStyle::posix) {
      ++i;
    } else if (c == '[') {
      const size_t end = class_end(pattern.substr(i));
      if (end == npos) return fail("a `[` is not closed; write `[[]` for the character itself");
      i += end;
    } else if (c == '{') {
      if (++depth == 1) marks.push_back(i);
    } else if ((c == ',' || c == '}') && depth == 1) {
      marks.push_back(i);
      if (c == '}') return marks;
    } else if (c == '}' && depth > 1) {
      --depth;
    }
  }
  if (depth > 0) return fail("a `{{` is not closed; write `[{{]` for the character itself");
  return marks;
}

Result<std::vector<std::string>> expand_lists(std::string_view pattern, PathStyle style) {
  std::vector<std::string> done;
  std::vector<std::string> pending{std::string(pattern)};
  while (!pending.empty()) {
    std::string text = std::move(pending.back());
    pending.pop_back();
    CORDON_ASSIGN(const auto marks, first_list(text, style));
    for (size_t i = 1; i < marks.size(); ++i) {
      pending.push_back(text.substr(0, marks.front()) +
                        text.substr(marks[i - 1] + 1, marks[i] - marks[i - 1] - 1) +
                        text.substr(marks.back() + 1));
    }
    if (marks.empty()) done.push_back(std::move(text));
    if (done.size() + pending.size() > max_choices) {
      return fail("its brace lists make more than {} patterns", max_choices);
    }
  }
  return done;
}

}  // namespace

size_t literal_prefix_size(std::string_view pattern, PathStyle style) {
  const bool verbatim = style == PathStyle::windows &&
                        (pattern.starts_with(R"(\\?\)") || pattern.starts_with("//?/"));
  size_t wildcard = pattern.find_first_of("*?[", verbatim ? 4 : 0);
  // `{GUID}` is a common folder name; only a list has a comma.
  for (size_t open = pattern.find('{'); open < wildcard;) {
    const size_t next = pattern.find_first_of(",}", open);
    if (next != npos && pattern[next] == ',') wildcard = open;
    open = pattern.find('{', next);
  }
  if (wildcard == npos) return npos;
  return pattern.find_last_of(separators(style), wildcard) + 1;
}

Result<std::vector<Glob>> parse_glob(const Path& base, std::string_view pattern,
                                     std::optional<std::uint32_t> max_depth) {
  if (pattern.size() > max_pattern_size) return fail("it is over {} bytes long", max_pattern_size);
  if (pattern.contains('\0')) return fail("it holds a NUL character");
  const PathStyle style = base.style();
  CORDON_ASSIGN(const auto choices, expand_lists(pattern, style));
  std::vector<Glob> globs;
  for (const std::string& choice : choices) {
    Glob glob{base};
    for (const std::string_view name : split(choice, separators(style))) {
      if (name == "..") return fail("`..` cannot follow a wildcard");
      if (name == "." || (name == "**" && !glob.names.empty() && glob.names.back() == "**"))
        continue;
      glob.names.push_back(style == PathStyle::windows ? fold_case(name) : std::string(name));
    }
    // A matching folder is hidden whole, so `x/**` says no more than `x`.
    if (!glob.names.empty() && glob.names.back() == "**") glob.names.pop_back();
    if (std::ranges::count(glob.names, "**") != 0) glob.max_depth = max_depth;
    globs.push_back(std::move(glob));
  }
  return globs;
}

bool matches_name(std::string_view pattern, std::string_view name) {
  // Most names fail on their last byte, as they do against `*.env`.
  if (!pattern.empty() && !name.empty() && pattern.back() != name.back() && pattern.back() != '*' &&
      pattern.back() != '?' && pattern.back() != ']') {
    return false;
  }
  // On a mismatch the latest `*` takes one more character; earlier ones never need to.
  std::optional<std::string_view> after_star;
  std::string_view retry;
  while (!name.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      after_star = pattern;
      retry = name;
    } else if (pattern.empty() || !take_match(pattern, name)) {
      if (!after_star) return false;
      take_character(retry);
      if (!after_star->empty() && is_plain(after_star->front()))
        retry.remove_prefix(std::min(retry.find(after_star->front()), retry.size()));
      pattern = *after_star;
      name = retry;
    }
  }
  return pattern.find_first_not_of('*') == npos;
}

}  // namespace cordon
