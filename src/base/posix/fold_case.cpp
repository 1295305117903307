#include <algorithm>
#include <array>
#include <climits>
#include <clocale>
#include <cwchar>
#include <cwctype>

#include "base/text.h"

namespace cordon {

std::string fold_case(std::string_view text) {
  std::string folded;
  // Loading a locale costs more than a tenth of a launch, and ASCII needs none.
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) {
    folded = text;
    for (char& c : folded) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c;
    return folded;
  }
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = ::uselocale(utf8);
  while (!text.empty()) {
    std::mbstate_t state{};
    wchar_t character = 0;
    size_t size = std::mbrtowc(&character, text.data(), text.size(), &state);
    if (size == 0 || size > text.size()) size = 1, character = WCHAR_MAX;
    if (character > 0xffff) {  // Windows folds single UTF-16 units only.
      folded += text.substr(0, size);
    } else {
      std::array<char, MB_LEN_MAX> bytes{};
      const auto upper = static_cast<wchar_t>(std::towupper(character));
      folded.append(bytes.data(), std::wcrtomb(bytes.data(), upper, &state));
    }
    text.remove_prefix(size);
  }
  ::uselocale(previous);
  return folded;
}

}  // namespace cordon
