// The least that an unelevated sandbox can do: a write-restricted token, a job and a desktop.
// It runs the command line in its one argument, and exits with that command's status.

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

}  // namespace

int wmain(int count, wchar_t** arguments) {
  must(count == 2);
  wchar_t desktop[] = L"minimal-launcher";
  must(::CreateDesktopW(desktop, nullptr, nullptr, 0, GENERIC_ALL, nullptr) != nullptr);
  STARTUPINFOW startup{.cb = sizeof startup,
                       .lpDesktop = desktop,
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdInput = ::GetStdHandle(STD_INPUT_HANDLE),
                       .hStdOutput = ::GetStdHandle(STD_OUTPUT_HANDLE),
                       .hStdError = ::GetStdHandle(STD_ERROR_HANDLE)};
  PROCESS_INFORMATION command{};
  must(::CreateProcessAsUserW(restricted_token(), nullptr, arguments[1], nullptr, nullptr, TRUE,
                              CREATE_SUSPENDED, nullptr, nullptr, &startup, &command));
  must(::AssignProcessToJobObject(job_that_kills(), command.hProcess));
  ::ResumeThread(command.hThread);
  ::WaitForSingleObject(command.hProcess, INFINITE);
  DWORD status = 125;
  ::GetExitCodeProcess(command.hProcess, &status);
  return static_cast<int>(status);
}
