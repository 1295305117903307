#include "policy/path_typos.h"

#include <algorithm>

#include "base/text.h"
#include "policy/saved_text.h"

namespace cordon {
namespace {

constexpr size_t most_names_compared = 100;

// Combining accents, kana's voicing marks, and the vowels and finals of Hangul.
bool is_mark(char32_t c) {
  return (c >= 0x300 && c <= 0x36f) || c == 0x3099 || c == 0x309a || (c >= 0x1160 && c <= 0x11ff);
}

// Each letter with the marks that follow it.
std::vector<std::u32string> letters_of(std::string_view name) {
  std::vector<std::u32string> letters;
  for (const char32_t c : code_points(name)) {
    if (letters.empty() || !is_mark(c)) letters.emplace_back();
    letters.back() += c;
  }
  return letters;
}

bool is_plain(const std::u32string& letter) { return letter.size() == 1 && letter[0] < 0x80; }

std::u32string outline_of(std::string_view name) {
  std::u32string outline;
  for (const std::u32string& letter : letters_of(name)) outline += is_plain(letter) ? letter[0] : 0;
  return outline;
}

// Without Unicode's tables, any letter with marks may be any single character.
bool may_look_alike(std::string_view a, std::string_view b) {
  return std::ranges::equal(letters_of(a), letters_of(b), [](const auto& x, const auto& y) {
    return x == y || (x.size() == 1) != (y.size() == 1);
  });
}

bool has_stray_backslash(std::string_view name, bool glob) {
  for (size_t at = name.find('\\'); at != std::string_view::npos; at = name.find('\\', at + 2)) {
    if (!glob || at + 1 == name.size() || !std::string_view("[]{},? ").contains(name[at + 1]))
      return true;
  }
  return false;
}

bool is_variable(std::string_view name) {
  return name == "$HOME" || name.starts_with("${") || name.starts_with("$env:") ||
         (name.size() > 2 && name.starts_with('%') && name.find('%', 1) != std::string_view::npos &&
          name[1] >= 'A' && name[2] >= 'G');  // And not a byte of a URL, as %C3 is.
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

}  // namespace

Result<> check_names(std::string_view names, PathStyle style, bool glob) {
  for (const std::string_view name : split(names, separators(style))) {
    if (std::ranges::any_of(name, [](unsigned char c) { return c < 0x20; })) {
      return fail(
          "`{}` has a control character, as \\t, \\n or \\b makes in double quotes; write the path "
          "with / or \\\\",
          printable(name));
    }
    if (is_variable(name))
      return fail("`{}`: variables are not expanded; write the path in full, or from ~/", name);
    if (has_stray_backslash(name, glob))
      return fail("`{}` has a \\, which only Windows takes for a separator; write /", name);
    if (trim(name) != name) return fail("`{}` begins or ends with a space; remove it", name);
    if (is_ascii(name)) continue;
    if (const std::string found = describe_invisible(name); !found.empty())
      return fail("`{}` has {}; type it again", name, found);
    if (name.contains("\xef\xbf\xbd"))
      return fail("`{}` lost a character when it was saved; type it again, and save as UTF-8",
                  name);
  }
  return {};
}

Result<> PathTypos::check(const Path& path) {
  if (is_ascii(path.text()) && check_names(path.text(), path.style())) return {};
  const auto target = files_.resolve(path);
  // Whoever makes the rule reports what is wrong with it.
  if (!target || target->info.kind != FileKind::missing || !target->closed_folder.empty())
    return {};
  Path first_missing = target->path;
  while (!first_missing.is_root() &&
         files_.peek(first_missing.parent()).kind == FileKind::missing) {
    first_missing = first_missing.parent();
  }
  const Path folder = first_missing.parent();
  // A link's missing target is not the user's spelling.
  const std::string_view missing = target->path.below(folder);
  if (!path.text().ends_with(missing)) return {};
  CORDON_TRY(check_names(missing, path.style()));
  return check_accents(folder, first_missing.name());
}

Result<> PathTypos::check_accents(const Path& folder, std::string_view name) {
  if (is_ascii(name)) return {};
  const auto [listed, is_new] = folders_.try_emplace(folder);
  auto& siblings = listed->second;
  if (is_new) {
    static_cast<void>(files_.list(folder, [&](std::string_view sibling, FileKind) {
      if (!is_ascii(sibling)) siblings.emplace(outline_of(sibling), sibling);
    }));
  }
  auto [at, end] = siblings.equal_range(outline_of(name));
  for (size_t count = 0; at != end && count < most_names_compared; ++at, ++count) {
    if (at->second == name || !may_look_alike(name, at->second)) continue;
    return fail(
        "{} does not exist, but {} does, with its accents encoded another way; copy the name from "
        "the folder",
        folder.child(name), folder.child(at->second));
  }
  return {};
}

}  // namespace cordon
