#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon {

// The pieces between any of `separators`. Empty pieces are left out.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

std::string_view trim(std::string_view text);

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

// UTF-8 in upper case, one character for one, which is how Windows compares names.
std::string fold_case(std::string_view text);

// `text` with its control characters escaped, so that it cannot forge a line or drive a terminal.
std::string printable(std::string_view text);

}  // namespace cordon
