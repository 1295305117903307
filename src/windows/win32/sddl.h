#pragma once

#include <windows.h>
// After windows.h, which it needs.
#include <sddl.h>

#include <memory>
#include <string>

#include "base/result.h"
#include "base/win32/wide.h"

namespace cordon::windows {

// The self-relative descriptor that Windows makes of `sddl`. Unlike `Descriptor::bytes`, it has
// only the parts that are named.
inline Result<std::string> parse_sddl(const std::string& sddl) {
  const std::wstring text = widen(sddl);
  PSECURITY_DESCRIPTOR parsed = nullptr;
  ULONG size = 0;
  if (!::ConvertStringSecurityDescriptorToSecurityDescriptorW(text.c_str(), SDDL_REVISION_1,
                                                              &parsed, &size)) {
    return last_error("read the descriptor", sddl);
  }
  const std::unique_ptr<void, decltype(&::LocalFree)> owner(parsed, &::LocalFree);
  return std::string(static_cast<const char*>(parsed), size);
}

}  // namespace cordon::windows
