#include "windows/win32/desktop.h"

#include <windows.h>

#include <aclapi.h>

#include <mutex>

#include "base/win32/wide.h"
#include "base/win32/wine.h"

namespace cordon::windows {
namespace {

// Set after opening, since one that already had the name would keep the descriptor of its maker.
Result<> secure(HDESK desktop, const DesktopPlan& plan) {
  Acl entries = plan.dacl;
  // Windows connects a process with the rights that it may have. Wine insists on all of them.
  if (is_wine()) entries.front().mask |= DESKTOP_SWITCHDESKTOP;
  CORDON_ASSIGN(std::string dacl, acl_bytes(entries));
  CORDON_ASSIGN(std::string labels, acl_bytes(plan.labels));
  const SECURITY_INFORMATION parts =
      DACL_SECURITY_INFORMATION | (plan.labels.empty() ? 0 : LABEL_SECURITY_INFORMATION);
  const DWORD error =
      ::SetSecurityInfo(desktop, SE_WINDOW_OBJECT, parts, nullptr, nullptr,
                        reinterpret_cast<PACL>(dacl.data()), reinterpret_cast<PACL>(labels.data()));
  if (error != ERROR_SUCCESS) return os_error(static_cast<int>(error), "secure", plan.name);
  return {};
}

Result<Desktop> create_desktop(const DesktopPlan& plan) {
  const std::wstring name = widen(plan.name);
  CORDON_ASSIGN(const std::wstring station, station_name());
  constexpr ACCESS_MASK access = DESKTOP_CREATEWINDOW | DESKTOP_READOBJECTS | DESKTOP_WRITEOBJECTS |
                                 READ_CONTROL | WRITE_DAC | WRITE_OWNER;
  HDESK handle = ::CreateDesktopW(name.c_str(), nullptr, nullptr, 0, access, nullptr);
  if (handle == nullptr) {
    return last_error("create a private desktop",
                      "(windows.sandbox_private_desktop = false does without one)");
  }
  std::shared_ptr<void> owner(handle, ::CloseDesktop);
  CORDON_TRY(secure(handle, plan));
  return Desktop{station + L'\\' + name, std::move(owner)};
}

}  // namespace

Result<std::wstring> station_name() {
  wchar_t name[MAX_PATH];
  if (!::GetUserObjectInformationW(::GetProcessWindowStation(), UOI_NAME, name, sizeof name,
                                   nullptr)) {
    return last_error("name this process's window station");
  }
  return name;
}

Result<Desktop> hold_desktop(const std::wstring& full_name) {
  const std::wstring name = full_name.substr(full_name.find(L'\\') + 1);
  HDESK handle = ::OpenDesktopW(name.c_str(), 0, FALSE, DESKTOP_READOBJECTS);
  if (handle == nullptr) return last_error("open the command's desktop");
  return Desktop{full_name, std::shared_ptr<void>(handle, ::CloseDesktop)};
}

Result<Desktop> open_desktop(const DesktopPlan& plan) {
  // Only the latest is kept for the next launch: a session has room for few desktops.
  static std::mutex mutex;
  static Desktop latest;
  static DesktopPlan latest_plan;
  const std::lock_guard lock(mutex);
  if (!latest.handle || plan != latest_plan) {
    CORDON_ASSIGN(latest, create_desktop(plan));
    latest_plan = plan;
  }
  return latest;
}

}  // namespace cordon::windows
