// Wine lists each TCP connection with 0 for its process. This finds the process that holds it.

#include <winsock2.h>
// After winsock2.h, which they need.
#include <ws2ipdef.h>

#include <iphlpapi.h>
#include <tlhelp32.h>

#include <map>
#include <span>
#include <string_view>

#include "base/result.h"
#include "cordon/streams.h"
#include "windows/setup/win32/late_binding.h"

namespace {

using cordon::Handle;

void add_sockets_of(DWORD id, std::map<u_short, DWORD>& owners) {
  const Handle process(::OpenProcess(PROCESS_DUP_HANDLE, FALSE, id));
  for (std::uintptr_t number = 4; process && number < 0x400; number += 4) {
    HANDLE raw = nullptr;
    ::DuplicateHandle(process.get(), reinterpret_cast<HANDLE>(number), ::GetCurrentProcess(), &raw,
                      0, FALSE, DUPLICATE_SAME_ACCESS);
    const Handle copy(raw);
    // Large enough for both families, which keep the port in the same place.
    sockaddr_in6 address{};
    int size = sizeof address;
    if (copy && ::GetFileType(raw) == FILE_TYPE_PIPE &&
        ::getsockname(reinterpret_cast<SOCKET>(raw), reinterpret_cast<sockaddr*>(&address),
                      &size) == 0) {
      owners[address.sin6_port] = id;
    }
  }
}

template <class Table>
void fill_in_owners(void* buffer) {
  std::map<u_short, DWORD> owners;
  const Handle snapshot(::CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
  PROCESSENTRY32W entry{.dwSize = sizeof entry};
  for (BOOL more = ::Process32FirstW(snapshot.get(), &entry); more;
       more = ::Process32NextW(snapshot.get(), &entry)) {
    add_sockets_of(entry.th32ProcessID, owners);
  }
  auto* table = static_cast<Table*>(buffer);
  for (auto& row : std::span(&table->table[0], table->dwNumEntries)) {
    if (row.dwOwningPid == 0) row.dwOwningPid = owners[static_cast<u_short>(row.dwLocalPort)];
  }
}

DWORD WINAPI get_tcp_table(void* buffer, DWORD* size, BOOL sorted, ULONG family,
                           TCP_TABLE_CLASS kind, ULONG reserved) {
  if (kind != TCP_TABLE_OWNER_PID_CONNECTIONS) return ERROR_INVALID_PARAMETER;
  const DWORD error = ::GetExtendedTcpTable(buffer, size, sorted, family, kind, reserved);
  if (error != NO_ERROR) return error;
  if (family == AF_INET) fill_in_owners<MIB_TCPTABLE_OWNER_PID>(buffer);
  if (family == AF_INET6) fill_in_owners<MIB_TCP6TABLE_OWNER_PID>(buffer);
  return NO_ERROR;
}

}  // namespace

// Takes the place of the library's.
FARPROC cordon::windows::setup::find_system_function(const wchar_t* library, const char* name) {
  if (std::string_view(name) != "GetExtendedTcpTable") {
    return ::GetProcAddress(::LoadLibraryW(library), name);
  }
  return reinterpret_cast<FARPROC>(reinterpret_cast<void (*)()>(get_tcp_table));
}
