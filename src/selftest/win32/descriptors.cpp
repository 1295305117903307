#include "selftest/win32/descriptors.h"

#include <windows.h>

#include <sddl.h>

#include "base/win32/file_handle.h"
#include "base/win32/wide.h"

namespace cordon::selftest {

std::string sddl_of(const windows::Descriptor& descriptor) {
  return fmt::format("O:{}D:{}{}{}{}", descriptor.owner.text(),
                     descriptor.is_protected() ? "P" : "",
                     descriptor.dacl ? windows::sddl(*descriptor.dacl) : "NO_ACCESS_CONTROL",
                     descriptor.labels.empty() ? "" : "S:", windows::sddl(descriptor.labels));
}

Result<std::shared_ptr<void>> parse_sddl(const std::string& sddl) {
  const std::wstring text = widen(sddl);
  PSECURITY_DESCRIPTOR parsed = nullptr;
  if (!::ConvertStringSecurityDescriptorToSecurityDescriptorW(text.c_str(), SDDL_REVISION_1,
                                                              &parsed, nullptr)) {
    return last_error("read the descriptor", sddl);
  }
  return std::shared_ptr<void>(parsed, ::LocalFree);
}

Result<> make_folder_with(const Path& folder, const std::string& sddl) {
  CORDON_ASSIGN(const auto descriptor, parse_sddl(sddl));
  SECURITY_ATTRIBUTES attributes{sizeof attributes, descriptor.get(), FALSE};
  const std::wstring name = native_path(folder);
  if (::CreateDirectoryW(name.c_str(), &attributes)) return {};
  return last_error("make the folder", folder.text());
}

}  // namespace cordon::selftest
