#include "selftest/win32/descriptors.h"

#include <windows.h>

#include "base/win32/file_handle.h"
#include "windows/win32/sddl.h"

namespace cordon::selftest {

std::string sddl_of(const windows::Descriptor& descriptor) {
  return fmt::format("O:{}D:{}{}{}{}", descriptor.owner.text(),
                     descriptor.is_protected() ? "P" : "",
                     descriptor.dacl ? windows::sddl(*descriptor.dacl) : "NO_ACCESS_CONTROL",
                     descriptor.labels.empty() ? "" : "S:", windows::sddl(descriptor.labels));
}

Result<> make_folder_with(const Path& folder, const std::string& sddl) {
  CORDON_ASSIGN(std::string descriptor, windows::parse_sddl(sddl));
  SECURITY_ATTRIBUTES attributes{sizeof attributes, descriptor.data(), FALSE};
  const std::wstring name = native_path(folder);
  if (::CreateDirectoryW(name.c_str(), &attributes)) return {};
  return last_error("make the folder", folder.text());
}

}  // namespace cordon::selftest
