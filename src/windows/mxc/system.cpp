#include "windows/mxc/system.h"

#include <windows.h>

#include <mutex>
#include <optional>

#include "base/win32/wide.h"
#include "windows/plan/mxc_advice.h"
#include "windows/win32/create_process.h"

namespace cordon::windows {
namespace {

// PROCESS_SECURITY_ENVIRONMENT_SUPPORT_FLAGS. Microsoft's page gives the order, and no values.
constexpr UINT64 supports_deny = 0x1;
constexpr UINT64 supports_proxy = 0x2;
constexpr UINT64 supports_enumerate = 0x4;
constexpr UINT64 supports_ingress = 0x8;

struct Exports {
  HRESULT(WINAPI* create)(const void* request, DWORD size, DWORD flags, HANDLE* environment);
  HRESULT(WINAPI* query)(UINT64* features);
  void(WINAPI* close)(HANDLE environment);
  // Absent where the only contract is 1.0.
  HRESULT(WINAPI* has_version)(DWORD major, BOOLEAN* available, DWORD* highest_minor);
};

// It stays loaded for good.
HMODULE load_from_system(const wchar_t* name) {
  return ::LoadLibraryExW(name, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
}

template <class Function>
Result<> find(HMODULE module, const char* name, Function*& function) {
  function =
      reinterpret_cast<Function*>(reinterpret_cast<void (*)()>(::GetProcAddress(module, name)));
  if (function == nullptr) return fail("this Windows' processmodel.dll lacks {}", name);
  return {};
}

bool has_api_set() {
  const HMODULE module = load_from_system(L"api-ms-win-core-apiquery-l2-1-0.dll");
  BOOL(WINAPI * is_implemented)(PCSTR contract) = nullptr;
  return module != nullptr && find(module, "IsApiSetImplemented", is_implemented) &&
         is_implemented("api-win-appmodel-processmodel~securityenvironment");
}

Result<Exports> load_exports() {
  const HMODULE module = load_from_system(L"processmodel.dll");
  if (module == nullptr) return last_error("load", "processmodel.dll");
  if (!has_api_set()) return fail("this Windows does not implement MXC's API set");
  Exports found{};
  CORDON_TRY(find(module, "CreateProcessSecurityEnvironment", found.create));
  CORDON_TRY(find(module, "QueryProcessSecurityEnvironmentSupport", found.query));
  CORDON_TRY(find(module, "CloseProcessSecurityEnvironment", found.close));
  static_cast<void>(
      find(module, "IsProcessSecurityEnvironmentVersionSupported", found.has_version));
  return found;
}

const Result<Exports>& exports() {
  static const Result<Exports> loaded = load_exports();
  return loaded;
}

Failure mxc_error(HRESULT status, std::string_view action) {
  return explain_mxc_error(os_error(status, action).error());
}

Result<MxcSystem> query_features() {
  CORDON_ASSIGN(const Exports api, exports());
  UINT64 bits = 0;
  if (const HRESULT status = api.query(&bits); FAILED(status)) {
    return mxc_error(status, "ask for MXC's features");
  }
  BOOLEAN available = FALSE;
  DWORD minor = 0;
  const bool has_1_1 = api.has_version != nullptr &&
                       SUCCEEDED(api.has_version(1, &available, &minor)) && available && minor >= 1;

  // Some builds have every export, and the feature switched off.
  CORDON_ASSIGN(const auto trial, create_environment(MxcRequest().bytes()));
  if (const auto taken = try_security_environment(trial.get()); !taken) {
    return explain_mxc_error(taken.error());
  }
  return MxcSystem{.deny = (bits & supports_deny) != 0,
                   .proxy = (bits & supports_proxy) != 0,
                   .enumerate = has_1_1 && (bits & supports_enumerate) != 0,
                   .ingress = has_1_1 && (bits & supports_ingress) != 0};
}

// One drive that is empty or locked would make the system refuse the whole request, and a mapped
// one whose server is gone would stall every launch.
std::vector<Path> ready_drives() {
  const DWORD error_mode = ::GetThreadErrorMode();
  ::SetThreadErrorMode(error_mode | SEM_FAILCRITICALERRORS, nullptr);
  std::vector<Path> drives;
  const DWORD present = ::GetLogicalDrives();
  for (char letter = 'A'; letter <= 'Z'; ++letter) {
    if ((present >> (letter - 'A') & 1) == 0) continue;
    const std::string root{letter, ':', '\\'};
    const std::wstring name = widen(root);
    if (::GetDriveTypeW(name.c_str()) != DRIVE_REMOTE &&
        ::GetFileAttributesW(name.c_str()) != INVALID_FILE_ATTRIBUTES) {
      drives.push_back(*Path::parse(root, PathStyle::windows));
    }
  }
  ::SetThreadErrorMode(error_mode, nullptr);
  return drives;
}

}  // namespace

Result<MxcSystem> probe_mxc() {
  static std::mutex mutex;
  static std::optional<MxcSystem> known;  // A failure may pass, so only success is kept.
  const std::scoped_lock lock(mutex);
  if (!known) {
    CORDON_ASSIGN(known, query_features());
  }
  MxcSystem system = *known;
  system.drives = ready_drives();
  return system;
}

Result<std::shared_ptr<void>> create_environment(const std::string& request) {
  CORDON_ASSIGN(const Exports api, exports());
  HANDLE environment = nullptr;
  const HRESULT status =
      api.create(request.data(), static_cast<DWORD>(request.size()), 0, &environment);
  if (FAILED(status)) return mxc_error(status, "create a process security environment");
  if (environment == nullptr) {
    return fail("Windows reported a process security environment, and gave none");
  }
  return std::shared_ptr<void>(environment, api.close);
}

}  // namespace cordon::windows
