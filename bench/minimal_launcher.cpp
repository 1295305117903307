// The least that an unelevated sandbox can do: a write-restricted token, a job and a desktop.
// It runs the command line in its last argument, and exits with that command's status. The command
// shares the caller's console, or after `--console` has one of its own, as under cordon.

#include <windows.h>

namespace {

void must(bool succeeded) {
  if (!succeeded) ::ExitProcess(125);
}

HANDLE restricted_token() {
  HANDLE own = nullptr;
  must(::OpenProcessToken(::GetCurrentProcess(), TOKEN_ALL_ACCESS, &own));
  SID everyone{SID_REVISION, 1, SECURITY_WORLD_SID_AUTHORITY, {SECURITY_WORLD_RID}};
  SID_AND_ATTRIBUTES restricting{&everyone, 0};
  HANDLE token = nullptr;
  must(::CreateRestrictedToken(own, DISABLE_MAX_PRIVILEGE | LUA_TOKEN | WRITE_RESTRICTED, 0,
                               nullptr, 0, nullptr, 1, &restricting, &token));
  return token;
}

HANDLE job_that_kills() {
  HANDLE job = ::CreateJobObjectW(nullptr, nullptr);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  must(::SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits));
  return job;
}

LPPROC_THREAD_ATTRIBUTE_LIST new_console() {
  HANDLE keyboard[2] = {};
  HANDLE screen[2] = {};
  must(::CreatePipe(&keyboard[0], &keyboard[1], nullptr, 0));
  must(::CreatePipe(&screen[0], &screen[1], nullptr, 0));
  HPCON console = nullptr;
  must(SUCCEEDED(::CreatePseudoConsole({80, 24}, keyboard[0], screen[1], 0, &console)));
  static void* storage[32];
  SIZE_T size = sizeof storage;
  auto* list = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(storage);
  must(::InitializeProcThreadAttributeList(list, 1, 0, &size));
  must(::UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, console,
                                   sizeof console, nullptr, nullptr));
  return list;
}

}  // namespace

int wmain(int count, wchar_t** arguments) {
  must(count == 2 || count == 3);
  wchar_t desktop[] = L"minimal-launcher";
  must(::CreateDesktopW(desktop, nullptr, nullptr, 0, GENERIC_ALL, nullptr) != nullptr);
  STARTUPINFOEXW startup{{.cb = sizeof startup,
                          .lpDesktop = desktop,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = ::GetStdHandle(STD_INPUT_HANDLE),
                          .hStdOutput = ::GetStdHandle(STD_OUTPUT_HANDLE),
                          .hStdError = ::GetStdHandle(STD_ERROR_HANDLE)},
                         count == 3 ? new_console() : nullptr};
  PROCESS_INFORMATION command{};
  must(::CreateProcessAsUserW(restricted_token(), nullptr, arguments[count - 1], nullptr, nullptr,
                              TRUE, CREATE_SUSPENDED | EXTENDED_STARTUPINFO_PRESENT, nullptr,
                              nullptr, &startup.StartupInfo, &command));
  must(::AssignProcessToJobObject(job_that_kills(), command.hProcess));
  ::ResumeThread(command.hThread);
  ::WaitForSingleObject(command.hProcess, INFINITE);
  DWORD status = 125;
  ::GetExitCodeProcess(command.hProcess, &status);
  return static_cast<int>(status);
}
