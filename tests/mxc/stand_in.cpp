// A processmodel.dll for Wine. It confines nothing: it checks how it is called, records that, and
// fails on demand. Wine knows neither MXC's API set nor its process attribute, so it also takes
// over those imports of the program that loads it.
//
//   STAND_IN_LOG       a folder for `events` and the last request; without it the DLL does not load
//   STAND_IN_FEATURES  the support bits, in hex
//   STAND_IN_LACKS     an export, or `api-set`, or `container` to leave the token to Wine
//   STAND_IN_FAILS     STEP=HEX, with query, trial, create, attribute or launch as the step

#include <mxc_generated.h>
#include <winsock2.h>
// After winsock2.h, which it needs.
#include <iphlpapi.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace {

constexpr DWORD_PTR environment_attribute = 0x20023;

struct Started {
  DWORD id;
  ULONGLONG time;
};

struct State {
  std::mutex mutex;
  HMODULE self = nullptr;
  ULONG_PTR created = 0;
  std::map<HANDLE, std::vector<Started>> environments;
  std::map<LPPROC_THREAD_ATTRIBUTE_LIST, const HANDLE*> lists;
} state;

std::string setting(const char* name) {
  std::string value(MAX_PATH, '\0');
  value.resize(::GetEnvironmentVariableA(name, value.data(), MAX_PATH));
  return value;
}

void store(const char* name, const void* bytes, size_t size, bool append) {
  const std::string path = setting("STAND_IN_LOG") + '\\' + name;
  HANDLE file = ::CreateFileA(path.c_str(), append ? FILE_APPEND_DATA : GENERIC_WRITE,
                              FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr,
                              append ? OPEN_ALWAYS : CREATE_ALWAYS, 0, nullptr);
  DWORD written = 0;
  ::WriteFile(file, bytes, static_cast<DWORD>(size), &written, nullptr);
  ::CloseHandle(file);
}

void record(const std::string& event) {
  store("events", (event + '\n').c_str(), event.size() + 1, true);
}

HRESULT reject(const std::string& why, DWORD code = ERROR_INVALID_PARAMETER) {
  record("misuse: " + why);
  ::SetLastError(code);
  return HRESULT_FROM_WIN32(code);
}

std::optional<DWORD> failure_of(const std::string& step) {
  const std::string asked = setting("STAND_IN_FAILS");
  if (!asked.starts_with(step + '=')) return std::nullopt;
  const DWORD code = std::stoul(asked.substr(step.size() + 1), nullptr, 16);
  ::SetLastError(code);
  return code;
}

bool lacks(const char* name) { return setting("STAND_IN_LACKS") == name; }

UINT64 features() {
  const std::string bits = setting("STAND_IN_FEATURES");
  return bits.empty() ? 0xf : std::stoull(bits, nullptr, 16);
}

ULONGLONG start_time(HANDLE process) {
  FILETIME times[4]{};
  ::GetProcessTimes(process, &times[0], &times[1], &times[2], &times[3]);
  return ULONGLONG{times[0].dwHighDateTime} << 32 | times[0].dwLowDateTime;
}

bool parent_exists(const std::string& path) {
  std::wstring wide(path.size(), L'\0');
  wide.resize(::MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path.data(),
                                    static_cast<int>(path.rfind('\\') + 1), wide.data(),
                                    static_cast<int>(wide.size())));
  return ::GetFileAttributesW(wide.c_str()) != INVALID_FILE_ATTRIBUTES;
}

HRESULT check(const psec::Request& request) {
  const psec::Network* network = request.network_policy();
  if (network == nullptr) return reject("no network policy");
  const bool needs_1_1 = request.fs_enumerate() != nullptr || network->ingress() != nullptr;
  if (request.version()->major() != 1 || request.version()->minor() != (needs_1_1 ? 1 : 0) ||
      (needs_1_1 && lacks("IsProcessSecurityEnvironmentVersionSupported"))) {
    return reject("the version");
  }
  const UINT64 used = (request.fs_deny() ? 1 : 0) | (network->proxy() ? 2 : 0) |
                      (request.fs_enumerate() ? 4 : 0) | (network->ingress() ? 8 : 0);
  if ((used & ~features()) != 0) return reject("a missing feature");
  if (network->proxy() && (network->egress() || network->ingress())) {
    return reject("a proxy beside rules");
  }
  for (const auto* list : {request.fs_read_write(), request.fs_read_only(), request.fs_deny(),
                           request.fs_enumerate()}) {
    if (list == nullptr) continue;
    if (list->size() == 0) return reject("an empty list");
    for (const flatbuffers::String* entry : *list) {
      const std::string path = entry->str();
      if (path.find(":\\") != 1 || path.contains('*')) return reject("the path " + path);
      if (!parent_exists(path)) return reject("the parent of " + path, ERROR_PATH_NOT_FOUND);
    }
  }
  return S_OK;
}

BOOL WINAPI is_api_set_implemented(PCSTR name) {
  return !lacks("api-set") &&
         std::strcmp(name, "api-win-appmodel-processmodel~securityenvironment") == 0;
}

// Wine lists the connections without their owners. Each gets the one that the file `owner` names.
DWORD WINAPI get_tcp_table(void* table, DWORD* size, BOOL sorted, ULONG family,
                           TCP_TABLE_CLASS kind, ULONG reserved) {
  const DWORD status = ::GetExtendedTcpTable(table, size, sorted, family, kind, reserved);
  if (status != NO_ERROR || family != AF_INET) return status;
  char owner[16] = {};
  if (std::FILE* file = std::fopen((setting("STAND_IN_LOG") + "\\owner").c_str(), "r")) {
    std::fgets(owner, sizeof owner, file);
    std::fclose(file);
  }
  auto* rows = static_cast<MIB_TCPTABLE_OWNER_PID*>(table);
  for (auto& row : std::span(&rows->table[0], rows->dwNumEntries)) {
    row.dwOwningPid = std::strtoul(owner, nullptr, 10);
  }
  return status;
}

void* WINAPI get_proc_address(HMODULE module, LPCSTR name) {
  if (IS_INTRESOURCE(name)) return reinterpret_cast<void*>(::GetProcAddress(module, name));
  if (module == state.self && lacks(name)) return nullptr;
  if (std::strcmp(name, "GetExtendedTcpTable") == 0) return reinterpret_cast<void*>(get_tcp_table);
  return std::strcmp(name, "IsApiSetImplemented") == 0
             ? reinterpret_cast<void*>(is_api_set_implemented)
             : reinterpret_cast<void*>(::GetProcAddress(module, name));
}

BOOL WINAPI update_attribute(LPPROC_THREAD_ATTRIBUTE_LIST list, DWORD flags, DWORD_PTR attribute,
                             void* value, SIZE_T size, void* previous, SIZE_T* returned) {
  if (attribute != environment_attribute) {
    return ::UpdateProcThreadAttribute(list, flags, attribute, value, size, previous, returned);
  }
  if (failure_of("attribute")) return FALSE;
  if (size != sizeof(HANDLE)) return SUCCEEDED(reject("the attribute's size", ERROR_BAD_LENGTH));
  // Another attribute takes its place, so that a list with no room for it fails.
  constexpr DWORD_PTR child_process_policy = 0x2000e;
  static DWORD none = 0;
  if (!::UpdateProcThreadAttribute(list, 0, child_process_policy, &none, sizeof none, nullptr,
                                   nullptr)) {
    return FALSE;
  }
  const std::scoped_lock lock(state.mutex);
  state.lists[list] = static_cast<const HANDLE*>(value);
  return TRUE;
}

void WINAPI delete_attributes(LPPROC_THREAD_ATTRIBUTE_LIST list) {
  const std::scoped_lock lock(state.mutex);
  state.lists.erase(list);
  ::DeleteProcThreadAttributeList(list);
}

bool has_variable(const wchar_t* block, const std::wstring& prefix) {
  for (; block != nullptr && *block != 0; block += std::wcslen(block) + 1) {
    if (::_wcsnicmp(block, prefix.c_str(), prefix.size()) == 0) return true;
  }
  return false;
}

BOOL WINAPI create_process(LPCWSTR image, LPWSTR line, SECURITY_ATTRIBUTES* of_process,
                           SECURITY_ATTRIBUTES* of_thread, BOOL inherit, DWORD flags, void* block,
                           LPCWSTR cwd, STARTUPINFOW* startup, PROCESS_INFORMATION* created) {
  const auto create = [&] {
    return ::CreateProcessW(image, line, of_process, of_thread, inherit, flags, block, cwd, startup,
                            created);
  };
  if ((flags & EXTENDED_STARTUPINFO_PRESENT) == 0) return create();
  const std::scoped_lock lock(state.mutex);
  const auto list = state.lists.find(reinterpret_cast<STARTUPINFOEXW*>(startup)->lpAttributeList);
  if (list == state.lists.end()) {
    // Selftest starts its controls outside any sandbox, and does not suspend them.
    if ((flags & CREATE_SUSPENDED) == 0) return create();
    return SUCCEEDED(reject("a launch outside any environment"));
  }
  // The handle is read only now, as Windows reads it.
  const auto environment = state.environments.find(*list->second);
  if (environment == state.environments.end()) {
    return SUCCEEDED(reject("a launch in a closed environment", ERROR_INVALID_HANDLE));
  }
  const auto* variables = static_cast<const wchar_t*>(block);
  if ((flags & CREATE_UNICODE_ENVIRONMENT) == 0 || !has_variable(variables, L"SYSTEMROOT=") ||
      !has_variable(variables, L"LOCALAPPDATA=")) {
    return SUCCEEDED(reject("a missing variable", ERROR_ENVVAR_NOT_FOUND));
  }
  if (failure_of("launch") || !create()) return FALSE;
  environment->second.push_back({created->dwProcessId, start_time(created->hProcess)});
  record("launch");
  return TRUE;
}

BOOL WINAPI get_token_information(HANDLE token, TOKEN_INFORMATION_CLASS kind, void* answer,
                                  DWORD room, DWORD* size) {
  if (!::GetTokenInformation(token, kind, answer, room, size)) return FALSE;
  if (kind == TokenIsAppContainer && !lacks("container")) *static_cast<DWORD*>(answer) = 1;
  return TRUE;
}

void take_over_imports() {
  const std::map<std::string, void*> own{
      {"CreateProcessW", reinterpret_cast<void*>(create_process)},
      {"DeleteProcThreadAttributeList", reinterpret_cast<void*>(delete_attributes)},
      {"GetProcAddress", reinterpret_cast<void*>(get_proc_address)},
      {"GetTokenInformation", reinterpret_cast<void*>(get_token_information)},
      {"UpdateProcThreadAttribute", reinterpret_cast<void*>(update_attribute)}};
  char* const base = reinterpret_cast<char*>(::GetModuleHandleW(nullptr));
  const auto* headers = reinterpret_cast<IMAGE_NT_HEADERS*>(
      base + reinterpret_cast<IMAGE_DOS_HEADER*>(base)->e_lfanew);
  const DWORD imports =
      headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  for (auto* dll = reinterpret_cast<IMAGE_IMPORT_DESCRIPTOR*>(base + imports); dll->Name; ++dll) {
    auto** slot = reinterpret_cast<void**>(base + dll->FirstThunk);
    for (auto* name = reinterpret_cast<ULONG_PTR*>(base + dll->OriginalFirstThunk); *name != 0;
         ++name, ++slot) {
      if (IMAGE_SNAP_BY_ORDINAL(*name)) continue;
      const auto found = own.find(base + *name + offsetof(IMAGE_IMPORT_BY_NAME, Name));
      if (found == own.end()) continue;
      DWORD protection = 0;
      ::VirtualProtect(slot, sizeof *slot, PAGE_READWRITE, &protection);
      *slot = found->second;
      ::VirtualProtect(slot, sizeof *slot, protection, &protection);
    }
  }
}

}  // namespace

extern "C" {

__declspec(dllexport) HRESULT WINAPI CreateProcessSecurityEnvironment(const BYTE* bytes, DWORD size,
                                                                      DWORD flags, HANDLE* made) {
  const std::scoped_lock lock(state.mutex);
  flatbuffers::Verifier verifier(bytes, size);
  if (flags > 1 || !psec::VerifyRequestBuffer(verifier)) return reject("a malformed request");
  const psec::Request& request = *psec::GetRequest(bytes);
  if (const HRESULT status = check(request); FAILED(status)) return status;
  const char* step = request.fs_read_write() == nullptr ? "trial" : "create";
  *made = nullptr;
  if (const auto code = failure_of(step)) return static_cast<HRESULT>(*code);
  // Not a kernel handle, so CloseHandle would not do.
  *made = reinterpret_cast<HANDLE>(0x5ec0'0000 + ++state.created);
  state.environments[*made];
  store("request.bin", bytes, size, false);
  record(step);
  return S_OK;
}

__declspec(dllexport) void WINAPI CloseProcessSecurityEnvironment(HANDLE environment) {
  const std::scoped_lock lock(state.mutex);
  const auto closed = state.environments.extract(environment);
  if (!closed) return static_cast<void>(reject("a close of no environment"));
  for (const Started& started : closed.mapped()) {
    HANDLE process =
        ::OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE, started.id);
    if (process == nullptr) continue;
    if (start_time(process) == started.time && ::WaitForSingleObject(process, 0) == WAIT_TIMEOUT) {
      reject("a close with a live process");
    }
    ::CloseHandle(process);
  }
  record("close");
}

__declspec(dllexport) HRESULT WINAPI QueryProcessSecurityEnvironmentSupport(UINT64* bits) {
  if (*bits != 0) return reject("support bits that were not zeroed");
  if (const auto code = failure_of("query")) return static_cast<HRESULT>(*code);
  *bits = features();
  return S_OK;
}

__declspec(dllexport) HRESULT WINAPI
IsProcessSecurityEnvironmentVersionSupported(DWORD major, BOOLEAN* available, DWORD* minor) {
  *available = major == 1;
  *minor = major == 1 ? 1 : 0;
  return S_OK;
}

BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void* /*reserved*/) {
  if (reason != DLL_PROCESS_ATTACH) return TRUE;
  if (setting("STAND_IN_LOG").empty()) return FALSE;
  state.self = self;
  take_over_imports();
  return TRUE;
}
}
