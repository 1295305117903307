// How cordon.exe loads the DLLs that it imports late: from System32 alone, since a command may be
// able to write beside the program, and with Winsock started only when something needs a socket.
#include <boost/asio/detail/winsock_init.hpp>
// After Asio, which needs winsock2.h before windows.h.
#include <windows.h>

#include <delayimp.h>
#include <winsock2.h>

#include <string_view>

namespace {

// Before every other static object, some of which are Asio's and would call WSAStartup.
#ifdef _MSC_VER
#pragma init_seg(lib)
#else
[[gnu::init_priority(101)]]
#endif
const boost::asio::detail::winsock_init<>::manual winsock_is_ours;

FARPROC WINAPI load_library(unsigned event, DelayLoadInfo* import) {
  if (event != dliNotePreLoadLibrary) return nullptr;
  const HMODULE library = ::LoadLibraryExA(import->szDll, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  if (library != nullptr && std::string_view(import->szDll) == "ws2_32.dll") {
    // By address, or the call would come back here. If it fails, so does every socket call.
    const auto address = reinterpret_cast<void (*)()>(::GetProcAddress(library, "WSAStartup"));
    WSADATA details;
    reinterpret_cast<decltype(&::WSAStartup)>(address)(MAKEWORD(2, 2), &details);
  }
  return reinterpret_cast<FARPROC>(library);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier): the loader looks for it. With MSVC it is constant.
decltype(__pfnDliNotifyHook2) __pfnDliNotifyHook2 = load_library;
