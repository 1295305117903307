#include "policy/toml_size.h"

#include <algorithm>
#include <vector>

namespace cordon {
namespace {

constexpr size_t most_dotted_parts = 1000;
constexpr size_t most_tables = 200'000;
constexpr size_t most_values = 500'000;

// The index after the string that begins at `at`.
size_t skip_string(std::string_view text, size_t at) {
  const char quote = text[at];
  const std::string_view triple = quote == '"' ? R"(""")" : "'''";
  const std::string_view end = triple.substr(0, text.substr(at).starts_with(triple) ? 3 : 1);
  for (at += end.size(); at < text.size() && !text.substr(at).starts_with(end); ++at) {
    if (quote == '"' && text[at] == '\\') ++at;
  }
  // A long string may end in quotes of its own.
  return end == triple ? text.find_first_not_of(quote, at) : at + 1;
}

}  // namespace

Result<> check_toml_size(std::string_view text) {
  size_t tables = 0;
  size_t values = 0;
  size_t parts = 0;
  std::vector<size_t> parts_outside;  // For each open bracket.
  for (size_t at = 0; at < text.size();) {
    const char c = text[at];
    at = c == '"' || c == '\'' ? skip_string(text, at) : c == '#' ? text.find('\n', at) : at + 1;
    if (c == '[' || c == '{') parts_outside.push_back(parts);
    if ((c == ']' || c == '}') && !parts_outside.empty()) parts_outside.pop_back();
    if (c == ',' || c == '\n') parts = parts_outside.empty() ? 0 : parts_outside.back();
    if (c == '.' && ++parts >= most_dotted_parts)
      return fail("a key has more than {} dotted parts", most_dotted_parts);
    if ((c == '.' || c == '[' || c == '{') && ++tables > most_tables)
      return fail("it has over {} brackets, braces and dots in keys", most_tables);
    if ((c == '=' || c == ',') && ++values > most_values)
      return fail("it has over {} values", most_values);
  }
  return {};
}

}  // namespace cordon
