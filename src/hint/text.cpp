#include "hint/text.h"

#include <algorithm>
#include <bit>
#include <cctype>

#include "base/ascii.h"
#include "base/text.h"
#include "process/output_tail.h"

namespace cordon {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t most_lines = 60;
constexpr size_t most_paths = 12;
constexpr size_t longest_shown = 300;
constexpr std::string_view quotes = "'\"`";

// Of ECMA-48's sequences, those that move the cursor stand for a gap or a new line.
std::string without_sequences(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    if (rest.starts_with("\x1b[")) {
      for (i += 2; i < text.size() && text[i] >= ' ' && text[i] < '@';) ++i;
      if (i < text.size() && text[i] == 'C') plain += ' ';
      if (i < text.size() && text[i] == 'H') plain += '\n';
    } else if (rest.starts_with("\x1b]")) {
      i = std::min(text.find_first_of("\a\x1b", i + 2), text.size());
      if (text.substr(i).starts_with("\x1b\\")) ++i;
    } else if (rest.starts_with("\xe2\x80\x98") || rest.starts_with("\xe2\x80\x99")) {
      plain += '\'';  // GNU's quotation marks.
      i += 2;
    } else {
      plain += text[i];
    }
  }
  return plain;
}

// As compilers and test runners show source and values: `12 | code`, `> code`, `E  + value`.
bool quotes_source(const OutputLine& line) {
  const size_t start =
      line.text.find_first_not_of("0123456789 ", line.text.starts_with("E ") ? 1 : 0);
  if (start == npos) return true;
  const std::string_view rest = std::string_view(line.text).substr(start);
  return rest[0] == '|' || rest[0] == '>' || rest.starts_with("+ ") || rest.starts_with("- ") ||
         line.says("assert|assertion|assertionerror|expected|received|actual") ||
         line.lower.contains(".assert");
}

bool has_separator(std::string_view word, PathStyle style) {
  return word.find_first_of(separators(style)) != npos;
}

void add(std::string_view word, PathStyle style, std::vector<std::string_view>& paths) {
  word = trim(word);
  if (word.starts_with("unix:")) word.remove_prefix(word.starts_with("unix://") ? 7 : 5);
  if (word.contains("://") || (style == PathStyle::windows && word.starts_with('/'))) return;
  if (!word.empty() && is_showable(word) && paths.size() < most_paths &&
      std::ranges::count(paths, word) == 0) {
    paths.push_back(word);
  }
}

// An apostrophe within a word opens nothing.
std::vector<std::string_view> quotations(std::string_view text) {
  std::vector<std::string_view> found;
  for (size_t at = 0; (at = text.find_first_of(quotes, at)) != npos; ++at) {
    if (at > 0 && std::isalnum(static_cast<unsigned char>(text[at - 1]))) continue;
    const size_t end = text.find_first_of(text[at] == '`' ? "`'" : text.substr(at, 1), at + 1);
    if (end == npos) break;
    found.push_back(text.substr(at + 1, end - at - 1));
    at = end;
  }
  return found;
}

}  // namespace

size_t OutputLine::find(std::string_view phrases) const {
  for (const std::string_view phrase : split(phrases, "|")) {
    const size_t at = lower.find(phrase);
    if (at == npos) continue;
    const auto is_letter = [&](size_t i) {
      return i < lower.size() && std::isalpha(static_cast<unsigned char>(lower[i]));
    };
    const bool opens_quotation = at > 0 && quotes.contains(lower[at - 1]);
    if (!opens_quotation && !is_letter(at - 1) && !is_letter(at + phrase.size())) return at;
  }
  return npos;
}

std::vector<OutputLine> last_lines(std::string_view output) {
  // Room for the tails of two streams.
  output.remove_prefix(output.size() - std::min(output.size(), 2 * (OutputTail::most + 1)));
  const std::string plain = without_sequences(output);
  const auto all = split(plain, "\r\n");
  std::vector<OutputLine> lines;
  for (auto at = all.rbegin(); at != all.rend() && lines.size() < most_lines; ++at) {
    OutputLine line{std::string(trim(*at))};
    for (const char c : line.text) line.lower += ascii_lower(c);
    // Chromium reports at every start that it has no D-Bus, and goes on.
    if (quotes_source(line) || line.says("warning|warn|bus.cc")) line = {};
    lines.push_back(std::move(line));
  }
  return lines;
}

std::vector<std::string_view> paths_in_message(std::string_view line, size_t complaint,
                                               PathStyle style) {
  std::vector<std::string_view> paths;
  const auto quoted = quotations(line);
  for (auto at = quoted.rbegin(); at != quoted.rend(); ++at) add(*at, style, paths);
  if (!paths.empty()) return paths;

  // `tool: cannot open /some path: complaint`
  std::string_view before = line.substr(0, complaint);
  if (complaint != npos && before.ends_with(": ")) {
    before.remove_suffix(2);
    const size_t field = before.rfind(": ");
    const std::string_view last = before.substr(field == npos ? 0 : field + 2);
    for (const std::string_view word : split(last, " ")) {
      if (is_absolute(word, style)) add(last.substr(word.data() - last.data()), style, paths);
    }
    if (field != npos) add(last.substr(last.rfind(' ') + 1), style, paths);
  }
  const auto words = split(line, " \t,;()[]<>=");
  // The first word is the name of the program that complains.
  for (size_t i = words.size(); i-- > 1;) {
    const std::string_view word = words[i].substr(0, words[i].find_last_not_of(".:") + 1);
    if (has_separator(word, style)) add(word, style, paths);
  }
  return paths;
}

std::vector<std::string_view> paths_in_argument(std::string_view argument, PathStyle style) {
  argument = argument.substr(0, OutputTail::most);
  std::vector<std::string_view> paths;
  const auto words = split(argument, " \t\n;|&()<>='\"");
  if (!argument.starts_with('-') && (words.size() == 1 || is_absolute(argument, style)))
    add(argument, style, paths);
  for (const std::string_view text : quotations(argument)) {
    if (is_absolute(text, style)) add(text, style, paths);
  }
  for (const std::string_view word : words) {
    if (has_separator(word, style) || word.starts_with('.')) add(word, style, paths);
  }
  return paths;
}

bool is_showable(std::string_view text) {
  for (size_t i = 0; i < text.size() && text.size() <= longest_shown;) {
    const auto first = static_cast<unsigned char>(text[i++]);
    const int length = std::countl_one(first);
    if (length == 1 || length > 4) return false;
    char32_t point = first & (0x7fU >> length);
    for (int more = length - 1; more > 0; --more, ++i) {
      if (i == text.size() || (text[i] & 0xc0) != 0x80) return false;
      point = point << 6 | (text[i] & 0x3fU);
    }
    constexpr char32_t least[] = {0x20, 0, 0xa0, 0x800, 0x10000};
    const bool formats = point == 0x61c || (point >= 0x2000 && point < 0x2070) || point == 0xfeff;
    if (point < least[length] || point == 0x7f || formats || (point >= 0xd800 && point < 0xe000) ||
        point >= 0xe0000) {
      return false;
    }
  }
  return text.size() <= longest_shown;
}

std::string as_flag_value(const Path& path) {
  const std::string_view marks = path.style() == PathStyle::windows ? "\\:._-+@~ " : "/:._-+@~ ";
  const bool plain = std::ranges::all_of(path.text(), [&](unsigned char c) {
    return c >= 0x80 || std::isalnum(c) || marks.contains(static_cast<char>(c));
  });
  if (!plain || !is_showable(path.text())) return "PATH";
  return path.text().contains(' ') ? fmt::format("\"{}\"", path) : path.text();
}

}  // namespace cordon
