#pragma once

namespace cordon {

// Unlike `std::tolower`, it ignores the locale of a program that embeds cordon.
constexpr char ascii_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

}  // namespace cordon
