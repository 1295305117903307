#pragma once

#include <windows.h>

#include <memory>
#include <string_view>

#include "base/result.h"
#include "base/win32/wide.h"

namespace cordon::selftest {

// A window for messages alone, which is never shown. This thread must destroy it.
inline Result<std::shared_ptr<void>> make_hidden_window(std::string_view title) {
  const std::wstring name = widen(title);
  HWND window = ::CreateWindowExW(0, L"STATIC", name.c_str(), 0, 0, 0, 0, 0, HWND_MESSAGE, nullptr,
                                  nullptr, nullptr);
  if (window == nullptr) return last_error("make a window");
  return std::shared_ptr<void>(window, ::DestroyWindow);
}

}  // namespace cordon::selftest
