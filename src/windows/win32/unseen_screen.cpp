#include "windows/win32/unseen_screen.h"

#include <array>
#include <string_view>

namespace cordon::windows {
namespace {

void discard(OutputReader& screen, RawHandle keyboard) {
  std::array<char, 1 << 14> buffer{};
  bool answered = false;
  while (const size_t size = screen.read(buffer).value_or(0)) {
    // Some hosts ask what terminal this is, and hold the command for three seconds unless told.
    // Only once, or a command that kept asking would fill the keyboard's pipe.
    if (!answered && std::string_view(buffer.data(), size).contains("\x1b[c")) {
      answered = true;
      static_cast<void>(write_all(keyboard, "\x1b[?61c"));
    }
  }
}

}  // namespace

Result<std::unique_ptr<OutputThread>> attach_unseen_screen(const PseudoConsole& console) {
  auto thread = std::make_unique<OutputThread>();
  CORDON_TRY(thread->start(console.screen(), [keyboard = console.keyboard()](OutputReader& screen) {
    discard(screen, keyboard);
  }));
  return thread;
}

}  // namespace cordon::windows
