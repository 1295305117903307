#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"

// Reading a command's words, which are hostile.
namespace cordon {

struct OutputLine {
  // Whether it has one of `phrases`, which are in lower case with `|` between them. A phrase that
  // opens a quotation does not count: a failed test or a compiler shows those from the source.
  bool says(std::string_view phrases) const { return find(phrases) != std::string::npos; }
  size_t find(std::string_view phrases) const;

  std::string text;
  std::string lower;
};

// The last lines that could report an error, the latest first, without terminal sequences.
std::vector<OutputLine> last_lines(std::string_view output);

// What could be a path in a message whose complaint starts at `complaint`, the likeliest first.
std::vector<std::string_view> paths_in_message(std::string_view line, size_t complaint,
                                               PathStyle style);

// The same for an argument, which may be an option with a value, or a shell's script.
std::vector<std::string_view> paths_in_argument(std::string_view argument, PathStyle style);

// Whether it is short, valid UTF-8, and free of what drives a terminal or reorders a line.
bool is_showable(std::string_view text);

// `path` as a word that is safe to paste into any shell, or else `PATH`.
std::string as_flag_value(const Path& path);

}  // namespace cordon
