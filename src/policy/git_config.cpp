#include "policy/git_config.h"

#include <algorithm>

#include "base/text.h"

namespace cordon {
namespace {

constexpr std::string_view blanks = " \t\r";

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(without_byte_order_mark(text)) {}

  std::vector<GitSetting> run() && {
    std::vector<GitSetting> settings;
    std::string section;
    while (!rest_.empty()) {
      const char c = rest_.front();
      if (c == '\n' || blanks.contains(c)) {
        next();
      } else if (c == '#' || c == ';') {
        take_until("\n");
      } else if (c == '[') {
        next();
        section = fold_case(take_until(". \t]\n").substr(0, longest_section));
        skip_subsection();
      } else {
        std::string key = section + '.' + fold_case(trim(take_until("=\n")));
        if (next() == '=') settings.push_back({std::move(key), value()});
      }
    }
    return settings;
  }

 private:
  static constexpr size_t longest_section = 64;  // Each key holds a copy.

  // The text ends in a newline, whether or not it has one.
  char next() {
    if (rest_.starts_with("\r\n")) rest_.remove_prefix(1);
    if (rest_.empty()) return '\n';
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  std::string_view take_until(std::string_view ends) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_subsection() {
    bool quoted = false;
    for (char c = next(); c != '\n' && (quoted || c != ']'); c = next()) {
      if (c == '"') quoted = !quoted;
      if (c == '\\') next();
    }
  }

  std::string value() {
    std::string text;
    size_t kept = 0;  // Without blanks at the end.
    bool quoted = false;
    for (char c = next(); c != '\n'; c = next()) {
      if (!quoted && (c == '#' || c == ';')) {
        take_until("\n");
      } else if (!quoted && blanks.contains(c)) {
        if (!text.empty()) text += c;
      } else {
        if (c == '"') quoted = !quoted;
        if (c == '\\') text += escaped(next());
        if (c != '"' && c != '\\') text += c;
        kept = text.size();
      }
    }
    text.resize(kept);
    return text;
  }

  static std::string escaped(char c) {
    if (c == '\n') return {};
    return {c == 'n' ? '\n' : c == 't' ? '\t' : c == 'b' ? '\b' : c};
  }

  std::string_view rest_;
};

}  // namespace

std::vector<GitSetting> parse_git_config(std::string_view text) { return Parser(text).run(); }

}  // namespace cordon
