#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace cordon {

// The end of what a command wrote to one stream, which is all that a hint is drawn from.
class OutputTail {
 public:
  static constexpr size_t most = 8 << 10;

  static std::string_view of(std::string_view text) {
    return text.substr(text.size() - std::min(text.size(), most));
  }

  void add(std::string_view bytes) {
    if (bytes.size() >= most) text_.clear();
    if (text_.size() > 2 * most) text_.erase(0, text_.size() - most);
    text_ += of(bytes);
  }

  std::string_view text() const { return of(text_); }

 private:
  std::string text_;
};

}  // namespace cordon
