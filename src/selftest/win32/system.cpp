#include "selftest/system.h"

#include <windows.h>

#include "base/files.h"
#include "base/win32/file_handle.h"
#include "base/win32/system_path.h"
#include "base/win32/wide.h"
#include "selftest/win32/descriptors.h"
#include "windows/win32/create_process.h"
#include "windows/win32/desktop.h"
#include "windows/win32/machine.h"
#include "windows/win32/security.h"
#include "windows/win32/token.h"

namespace cordon::selftest {
namespace {

using namespace windows;

Result<std::string> describe_token() {
  CORDON_ASSIGN(const Handle token, open_token(::GetCurrentProcess(), TOKEN_QUERY));
  CORDON_ASSIGN(const Sid user, token_user(token.get()));
  CORDON_ASSIGN(const TokenFacts facts, query_token(token.get()));
  CORDON_ASSIGN(const auto statistics, token_information(token.get(), TokenStatistics));
  const LUID logon = reinterpret_cast<const TOKEN_STATISTICS*>(statistics.data())->AuthenticationId;
  return fmt::format(
      "logon {:x}:{:x}, user {}, integrity {}, {} privileges, restricting SIDs [{}], groups that "
      "are not deny-only [{}]",
      logon.HighPart, logon.LowPart, user.text(), facts.integrity.text(), facts.privileges.size(),
      joined(facts.restricting), joined(facts.groups));
}

}  // namespace

// It begins with the logon session, up to the first comma.
std::string describe_confinement() {
  const Result<std::string> token = describe_token();
  wchar_t desktop[MAX_PATH] = L"";
  ::GetUserObjectInformationW(::GetThreadDesktop(::GetCurrentThreadId()), UOI_NAME, desktop,
                              sizeof desktop, nullptr);
  return fmt::format("{}, desktop {}\\{}", token ? *token : token.error().message,
                     narrow(station_name().value_or(L"")), narrow(desktop));
}

Result<std::string> permissions_of(const Path& path) {
  const auto machine = host_machine();
  CORDON_ASSIGN(const auto node, machine->open(path));
  if (!node) return fail("{} is missing", path);
  CORDON_ASSIGN(const Descriptor descriptor, node->read());
  return sddl_of(descriptor);
}

Result<Path> usual_scratch_parent() {
  return system_path("find the temp folder",
                     [](wchar_t* to, DWORD room) { return ::GetTempPathW(room, to); });
}

Result<> make_folder(const Path& folder, OpenTo whom) {
  CORDON_ASSIGN(const Identity caller, current_identity());
  Acl dacl;
  for (const Sid& sid : {caller.user, sids::system()})
    dacl.push_back({AceType::allow, inherit::all, rights::full_control, sid});
  if (whom == OpenTo::everyone)
    dacl.push_back({AceType::allow, inherit::all, rights::full_control, sids::everyone()});
  return make_folder_with(folder, "D:P" + sddl(dacl));
}

// A sandbox account may be unable to read the original. A copy in the profile is also where many
// of a user's tools are.
Result<Path> provide_agent(const Path& executable, const Path& home) {
  Path copy = home.child("tools").child("cordon.exe");
  CORDON_ASSIGN(const std::string bytes, host_file_view()->read(executable, size_t{1} << 30));
  CORDON_TRY(replace_file(copy, bytes, /*flush=*/false));
  return copy;
}

void set_variable(const char* name, const std::string& value) {
  ::SetEnvironmentVariableW(widen(name).c_str(), value.empty() ? nullptr : widen(value).c_str());
}

Result<Child> Child::start(const Path& program, const std::vector<std::string>& arguments,
                           RawHandle input, RawHandle output, Console console) {
  CORDON_ASSIGN(const Host host, current_host());
  CORDON_ASSIGN(const Path system, system_folder());
  Invocation invocation{.cwd = host.cwd};
  CORDON_ASSIGN(invocation.command_line, make_command_line(program, arguments, system));
  CORDON_ASSIGN(invocation.environment_block, environment_block(host.environment, system));
  Creation creation{.streams = {input, output, output}};
  if (console == Console::none) creation.flags = DETACHED_PROCESS;
  Result<Handle> process = create_process(invocation, std::move(creation));
  if (!process) return with_kind(ErrorKind::refused, Failure(process.error()));
  return Child(*std::move(process));
}

Child::~Child() {
  if (!process_) return;
  kill();
  wait();
}

int Child::wait() const {
  DWORD status = 0;
  ::WaitForSingleObject(process_.get(), INFINITE);
  ::GetExitCodeProcess(process_.get(), &status);
  return static_cast<int>(status);
}

void Child::kill() const { ::TerminateProcess(process_.get(), 1); }

unsigned own_process_id() { return ::GetCurrentProcessId(); }

}  // namespace cordon::selftest
