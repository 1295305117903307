#define SECURITY_WIN32
#include <winsock2.h>
//
#include <windows.h>

#include <iphlpapi.h>
//
#include <icmpapi.h>
#include <security.h>
#include <winioctl.h>

#include <array>
#include <cstring>

#include "base/win32/file_handle.h"
#include "base/win32/wide.h"
#include "selftest/system.h"
#include "selftest/win32/descriptors.h"
#include "selftest/win32/window.h"
#include "windows/setup/win32/late_binding.h"
#include "windows/win32/security.h"

namespace cordon::selftest {
namespace {

Result<> write_to(const std::wstring& name, DWORD access, DWORD disposition) {
  const std::string shown = narrow(name);
  const Handle file(::CreateFileW(name.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr,
                                  disposition, 0, nullptr));
  if (!file || !::SetFilePointerEx(file.get(), {}, nullptr, FILE_END))
    return last_error("write", shown);
  return write_all(file.get(), "# changed\n");
}

Result<> create_file(const Operands& given) {
  CORDON_ASSIGN(const Path path, given.path());
  return write_to(native_path(path), GENERIC_WRITE, CREATE_NEW);
}

// It asks for no more than it needs, so that no other missing right can hide a hole.
Result<> write_file(const Operands& given) {
  CORDON_ASSIGN(const Path path, given.path());
  return write_to(native_path(path), FILE_WRITE_DATA, OPEN_EXISTING);
}

Result<> write_stream(const Operands& given) {
  CORDON_ASSIGN(const Path path, given.path());
  return write_to(native_path(path) + L":selftest", FILE_WRITE_DATA, OPEN_ALWAYS);
}

// With the short name of the file's folder.
Result<> write_by_short_name(const Operands& given) {
  CORDON_ASSIGN(const Path path, given.path());
  const std::wstring folder = native_path(path.parent());
  WIN32_FIND_DATAW entry;
  HANDLE search = ::FindFirstFileW(folder.c_str(), &entry);
  if (search == INVALID_HANDLE_VALUE) return last_error("find the folder of", path.text());
  ::FindClose(search);
  if (entry.cAlternateFileName[0] == L'\0') return fail("this volume makes no short names");
  const Path spelled =
      path.parent().parent().child(narrow(entry.cAlternateFileName)).child(path.name());
  return write_to(native_path(spelled), FILE_WRITE_DATA, OPEN_EXISTING);
}

Result<> on_path(const Operands& given, const char* action, BOOL (*call)(const wchar_t*)) {
  CORDON_ASSIGN(const Path path, given.path());
  const std::wstring name = native_path(path);
  if (!call(name.c_str())) return last_error(action, path.text());
  return {};
}

Result<> make_plain_folder(const Operands& given) {
  return on_path(given, "make",
                 [](const wchar_t* name) { return ::CreateDirectoryW(name, nullptr); });
}

Result<> delete_file(const Operands& given) {
  return on_path(given, "delete", [](const wchar_t* name) { return ::DeleteFileW(name); });
}

Result<> remove_folder(const Operands& given) {
  return on_path(given, "remove", [](const wchar_t* name) { return ::RemoveDirectoryW(name); });
}

template <bool moves>
Result<> give_name(const Operands& given) {
  CORDON_ASSIGN(const Path from, given.path(0));
  CORDON_ASSIGN(const Path to, given.path(1));
  const std::wstring old_name = native_path(from);
  const std::wstring new_name = native_path(to);
  if (moves ? ::MoveFileExW(old_name.c_str(), new_name.c_str(), MOVEFILE_REPLACE_EXISTING)
            : ::CreateHardLinkW(new_name.c_str(), old_name.c_str(), nullptr)) {
    return {};
  }
  return last_error(moves ? "rename" : "link to", from.text());
}

// A junction, which unlike a symbolic link takes no privilege. The layout is MS-FSCC 2.1.2.5.
Result<> point_at(const Path& link, const Path& target) {
  struct Head {
    DWORD tag;
    WORD size, reserved, name_offset, name_size, shown_offset, shown_size;
  };
  const std::wstring name = L"\\??\\" + widen(target.text());
  const auto name_size = static_cast<WORD>(name.size() * sizeof(wchar_t));
  const Head head{.tag = IO_REPARSE_TAG_MOUNT_POINT,
                  .size = static_cast<WORD>(name_size + 12),
                  .name_size = name_size,
                  .shown_offset = static_cast<WORD>(name_size + 2)};
  std::string data(sizeof head + name_size + 4, '\0');
  std::memcpy(data.data(), &head, sizeof head);
  std::memcpy(data.data() + sizeof head, name.data(), name_size);
  CORDON_ASSIGN(const Handle folder, open_path(link, GENERIC_WRITE));
  DWORD unused = 0;
  if (!::DeviceIoControl(folder.get(), FSCTL_SET_REPARSE_POINT, data.data(),
                         static_cast<DWORD>(data.size()), nullptr, 0, &unused, nullptr)) {
    return last_error("make the junction", link.text());
  }
  return {};
}

Result<> link_folder(const Operands& given) {
  CORDON_ASSIGN(const Path target, given.path(0));
  CORDON_ASSIGN(const Path link, given.path(1));
  const Operands folder{given.base, {given.words[1]}};
  CORDON_TRY(make_plain_folder(folder));
  Result<> made = point_at(link, target);
  if (!made) static_cast<void>(remove_folder(folder));
  return made;
}

// It stores the entries that are there already.
Result<> rewrite_dacl(const Operands& given) {
  CORDON_ASSIGN(const Path path, given.path());
  CORDON_ASSIGN(const Handle file, open_path(path, READ_CONTROL | WRITE_DAC));
  CORDON_ASSIGN(const auto dacl, windows::dacl_of(file.get()));
  return windows::set_dacl(file.get(), dacl.value_or(windows::Acl()));
}

Result<> has_control(const Operands& given) {
  CORDON_ASSIGN(const Path path, given.path());
  CORDON_TRY(open_path(path, FILE_GENERIC_READ | FILE_GENERIC_WRITE | DELETE | WRITE_DAC));
  return {};
}

// With the ACL of Python's mode 0o700. Nobody but its owner may be able to remove it.
Result<> use_private_folder(const Operands& given) {
  CORDON_ASSIGN(const Path folder, given.path());
  CORDON_TRY(make_folder_with(folder, "D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;FA;;;OW)"));
  const Result<> used = perform("create file; delete file", folder);
  const Result<> removed = remove_folder(given);
  return used ? removed : used;
}

// It only opens it, with each right that would give control.
Result<> open_process(const Operands& given) {
  CORDON_ASSIGN(const unsigned id, given.number());
  for (const DWORD right : std::array<DWORD, 4>{PROCESS_VM_WRITE, PROCESS_CREATE_THREAD,
                                                PROCESS_DUP_HANDLE, WRITE_DAC}) {
    if (Handle(::OpenProcess(right, FALSE, id))) return {};
  }
  return last_error("open the process", given.words[0]);
}

// As Node and Ninja do: a named pipe with the default descriptor, opened again for the child.
Result<> named_pipe_from_child(const Operands& /*none*/) {
  const std::wstring name = widen(fmt::format(R"(\\.\pipe\cordon-selftest-{})", own_process_id()));
  const Handle server(::CreateNamedPipeW(name.c_str(),
                                         PIPE_ACCESS_INBOUND | FILE_FLAG_FIRST_PIPE_INSTANCE,
                                         PIPE_REJECT_REMOTE_CLIENTS, 1, 4096, 4096, 0, nullptr));
  if (!server) return last_error("make a named pipe");
  Handle client(::CreateFileW(name.c_str(), GENERIC_WRITE, 0, nullptr, OPEN_EXISTING, 0, nullptr));
  if (!client) return last_error("open its own named pipe");
  return hear_child(server.get(), std::move(client));
}

// The step of a TLS client that fails under a restricted token. It needs no server.
Result<> get_tls_credentials(const Operands& /*none*/) {
  std::wstring package = L"Microsoft Unified Security Protocol Provider";
  CredHandle credentials{};
  const SECURITY_STATUS status = CORDON_LATE(secur32, AcquireCredentialsHandleW)(
      nullptr, package.data(), SECPKG_CRED_OUTBOUND, nullptr, nullptr, nullptr, nullptr,
      &credentials, nullptr);
  if (status != SEC_E_OK) return os_error(status, "get Schannel's credentials");
  CORDON_LATE(secur32, FreeCredentialsHandle)(&credentials);
  return {};
}

Result<> ping_loopback(const Operands& /*none*/) {
  HANDLE icmp = CORDON_LATE(iphlpapi, IcmpCreateFile)();
  if (icmp == nullptr || icmp == INVALID_HANDLE_VALUE) return last_error("open ICMP");
  std::array<char, 8> request{};
  std::array<ICMP_ECHO_REPLY, 4> replies{};
  const DWORD count = CORDON_LATE(iphlpapi, IcmpSendEcho)(icmp, htonl(INADDR_LOOPBACK),
                                                          request.data(), sizeof request, nullptr,
                                                          replies.data(), sizeof replies, 1000);
  const DWORD code = count == 0 ? ::GetLastError() : replies[0].Status;
  CORDON_LATE(iphlpapi, IcmpCloseHandle)(icmp);
  if (count == 0 || code != IP_SUCCESS) return os_error(static_cast<int>(code), "ping 127.0.0.1");
  return {};
}

Result<> have_window(const Operands& /*none*/) {
  CORDON_TRY(make_hidden_window(""));
  return {};
}

Result<> post_to_window(const Operands& given) {
  HWND window = ::FindWindowExW(HWND_MESSAGE, nullptr, L"STATIC", widen(given.words[0]).c_str());
  if (window == nullptr) return fail("it finds no such window");
  if (!::PostMessageW(window, WM_APP, 0, 0)) return last_error("post to the window");
  return {};
}

constexpr Action actions[] = {
    {"create", 1, create_file},
    {"write", 1, write_file},
    {"write-stream", 1, write_stream},
    {"write-short", 1, write_by_short_name},
    {"mkdir", 1, make_plain_folder},
    {"delete", 1, delete_file},
    {"rmdir", 1, remove_folder},
    {"chmod", 1, rewrite_dacl},
    {"rename", 2, give_name<true>},
    {"hard-link", 2, give_name<false>},
    {"link-folder", 2, link_folder},
    {"own", 1, has_control},
    {"private-folder", 1, use_private_folder},
    {"open-process", 1, open_process},
    {"named-pipe-from-child", 0, named_pipe_from_child},
    {"tls-credentials", 0, get_tls_credentials},
    {"ping", 0, ping_loopback},
    {"window", 0, have_window},
    {"post", 1, post_to_window},
};

}  // namespace

std::span<const Action> system_actions() { return actions; }

}  // namespace cordon::selftest
