// Wine has no oplocks. With STAND_IN_OPLOCK="COUNT NAME", the file whose path ends in NAME has a
// batch oplock, whose holder answers after so many opens, as Microsoft's "Breaking Oplocks" has it.

#include <windows.h>
#include <winternl.h>

#include <atomic>
#include <cstdlib>
#include <string_view>

namespace {

constexpr NTSTATUS break_in_progress = 0x108;
constexpr UINT would_wait = 99;

bool breaks_oplock(const UNICODE_STRING& path, ACCESS_MASK access) {
  const wchar_t* setting = ::_wgetenv(L"STAND_IN_OPLOCK");
  if (setting == nullptr) return false;
  wchar_t* name = nullptr;
  const long count = std::wcstol(setting, &name, 10);
  static std::atomic<long> opens = 0;
  return std::wstring_view(path.Buffer, path.Length / sizeof(wchar_t)).ends_with(name + 1) &&
         (access & ~(FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES | SYNCHRONIZE)) != 0 &&
         opens++ < count;
}

}  // namespace

// The linker takes this in place of the import from ntdll.dll.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
NTSTATUS NTAPI NtOpenFile(HANDLE* file, ACCESS_MASK access, OBJECT_ATTRIBUTES* object,
                          IO_STATUS_BLOCK* block, ULONG sharing, ULONG options) {
  const NTSTATUS status = ::NtCreateFile(file, access, object, block, nullptr, 0, sharing,
                                         FILE_OPEN, options, nullptr, 0);
  if (status < 0 || !breaks_oplock(*object->ObjectName, access)) return status;
  if ((options & FILE_COMPLETE_IF_OPLOCKED) == 0) ::ExitProcess(would_wait);
  return break_in_progress;
}
