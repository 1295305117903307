#include "policy/saved_text.h"

#include <algorithm>
#include <boost/nowide/utf/convert.hpp>

#include "base/text.h"

namespace cordon {
namespace {

namespace utf = boost::nowide::utf;

std::string from_utf16(std::string_view bytes) {
  const size_t high = bytes.front() == '\xfe' ? 0 : 1;
  std::u16string units;
  for (size_t i = 2; i + 1 < bytes.size(); i += 2) {
    units += static_cast<char16_t>(static_cast<unsigned char>(bytes[i + high]) << 8 |
                                   static_cast<unsigned char>(bytes[i + 1 - high]));
  }
  return utf::convert_string<char>(units.data(), units.data() + units.size());
}

// The joiners U+200C and U+200D are left out: Persian and emoji need them.
bool is_invisible(char32_t c) {
  return c == 0xa0 || c == 0xad || (c >= 0x2000 && c <= 0x200b) || c == 0x200e || c == 0x200f ||
         (c >= 0x2028 && c <= 0x202f) || c == 0x2060 || c == 0x3000 || c == 0xfeff;
}

std::string_view line_of(std::string_view text, size_t number) {
  for (; number > 1 && text.contains('\n'); --number) text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, text.find('\n'));
}

}  // namespace

Result<std::string> decode_text(std::string bytes, std::string_view file) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    if (bytes.size() % 2 != 0)
      return fail("{} is UTF-16 that was cut short or added to; save it as UTF-8", file);
    bytes = from_utf16(bytes);
  }
  for (auto at = bytes.cbegin(); at != bytes.cend();) {
    const auto start = at;
    const utf::code_point c = utf::utf_traits<char>::decode(at, bytes.cend());
    if (c != 0 && c != utf::illegal && c != utf::incomplete) continue;
    return fail("{}:{}: {}; save it as UTF-8", file, std::count(bytes.cbegin(), start, '\n') + 1,
                c == 0 ? "it has NUL bytes, so it is damaged, or UTF-16 or UTF-32 in whole or part"
                       : "this is not UTF-8, but perhaps a code page such as Windows-1252");
  }
  return bytes;
}

std::u32string code_points(std::string_view text) {
  return utf::convert_string<char32_t>(text.data(), text.data() + text.size());
}

std::string describe_invisible(std::string_view text) {
  for (const char32_t c : code_points(text)) {
    if (is_invisible(c)) {
      return fmt::format("an invisible character or special space, U+{:04X}",
                         static_cast<std::uint32_t>(c));
    }
  }
  return {};
}

std::string likely_cause(std::string_view text, size_t line_number) {
  const std::string_view line = trim(line_of(without_byte_order_mark(text), line_number));
  const auto has_any = [&](std::initializer_list<std::string_view> pieces) {
    return std::ranges::any_of(pieces,
                               [&](std::string_view piece) { return line.contains(piece); });
  };
  if (line.starts_with("```")) return "; remove the code fence";
  if (line.contains('\r')) return "; its lines end in CR alone, so save it with LF or CRLF";
  if (has_any({"\xe2\x80\x9c", "\xe2\x80\x9d", "\xe2\x80\x9e", "\xe2\x80\x98", "\xe2\x80\x99"}))
    return "; the line has curly quotes, so type straight ones";
  if (const std::string found = describe_invisible(line); !found.empty())
    return fmt::format("; the line has {}, so type it again", found);
  if (line.contains('\\'))
    return "; write a Windows path with / or \\\\, or in TOML put it in 'single quotes'";
  return {};
}

}  // namespace cordon
