#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

// What editors, shells and web pages do to a config on its way here.
namespace cordon {

// A file's text as UTF-8. It may be saved as that, or as UTF-16 with a byte order mark.
Result<std::string> decode_text(std::string bytes, std::string_view file);

// Bytes that are not UTF-8 become U+FFFD.
std::u32string code_points(std::string_view text);

// Names the first character that cannot be seen or told from a space; empty if there is none.
std::string describe_invisible(std::string_view text);

// What probably made a parser stop in the line with that number, as a clause to end its message
// with. Empty if nothing stands out.
std::string likely_cause(std::string_view text, size_t line_number);

}  // namespace cordon
