#include "runner/stand_in.h"

#include <algorithm>

#include "base/host.h"
#include "base/text.h"
#include "base/win32/wide.h"
#include "base/win32/wine.h"
#include "windows/elevated/session_entries.h"
#include "windows/plan/runner_plan.h"
#include "windows/setup/names.h"
#include "windows/setup/win32/host.h"
#include "windows/setup/win32/late_binding.h"
#include "windows/win32/desktop.h"
#include "windows/win32/security.h"

namespace cordon::windows::stand_in {
namespace {

constexpr const char* state_key = R"(SOFTWARE\cordon-test-logons)";
constexpr auto text = setup::Registry::Type::text;

std::string get(const std::string& name) {
  return setup::machine_registry().read(state_key, name).value().value_or("");
}

void put(const std::string& name, const std::string& value) {
  setup::machine_registry().write(state_key, name, text, value).value();
}

Path beside_this_program(std::string_view name) {
  return current_host().value().executable.parent().child(name);
}

std::string next_word() {
  const std::string words = get("script");
  const size_t end = std::min(words.find(' '), words.size());
  put("script", words.substr(std::min(end + 1, words.size())));
  return words.empty() ? "real" : words.substr(0, end);
}

// "The application must add permission for the specified user account to the specified window
// station and desktop". Without it the call succeeds, and the program fails to initialise.
bool may_use_desktop(const wchar_t* desktop) {
  const SessionPlace here = current_place().value();
  const std::wstring station_name = widen(here.station);
  HWINSTA station = ::OpenWindowStationW(station_name.c_str(), FALSE, READ_CONTROL);
  const std::optional<Acl> dacl = dacl_of(station).value();
  ::CloseWindowStation(station);
  return desktop != nullptr && std::wstring_view(desktop).starts_with(station_name + L'\\') &&
         hold_desktop(desktop) &&
         (!dacl || std::ranges::count(*dacl, station_entry(current_identity().value().user)) > 0);
}

BOOL refuse(DWORD error) {
  ::SetLastError(error);
  return FALSE;
}

BOOL WINAPI log_on(LPCWSTR name, LPCWSTR domain, LPCWSTR password, DWORD logon_flags, LPCWSTR image,
                   LPWSTR line, DWORD flags, void* environment, LPCWSTR cwd, STARTUPINFOW* startup,
                   PROCESS_INFORMATION* created) {
  if (!is_wine()) {
    using Real = decltype(&log_on);
    return setup::late(Real(), L"advapi32.dll", "CreateProcessWithLogonW")(
        name, domain, password, logon_flags, image, line, flags, environment, cwd, startup,
        created);
  }
  constexpr DWORD known_flags = CREATE_NO_WINDOW | CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT;
  if (!name || !domain || !password || !image || !line || !cwd || logon_flags != 0 ||
      (flags & ~known_flags) || ::lstrlenW(line) > 1024 || startup->cb != sizeof *startup) {
    return refuse(ERROR_INVALID_PARAMETER);
  }
  const std::string account = narrow(name);
  put("logons", fmt::format("{} {}", get("logons"), account));
  if (narrow(domain) != "." || get(account).empty() || get(account) != narrow(password)) {
    return refuse(ERROR_LOGON_FAILURE);
  }
  const std::string word = may_use_desktop(startup->lpDesktop) ? next_word() : "no-desktop";
  if (word[0] >= '0' && word[0] <= '9') return refuse(std::stoul(word));

  std::wstring program = image;
  std::wstring command = line;
  if (word == "brief") {
    command = command.substr(0, command.rfind(L' ')) + L" 2000";
  } else if (word != "real") {
    const size_t pipe = command.rfind(L"cordon-runner-");
    program = widen(beside_this_program("runner_tests.exe").text());
    command = L"x faulty-runner " + widen(word) + L' ' +
              command.substr(pipe, command.find(L' ', pipe) - pipe);
  }
  if (!::CreateProcessW(program.c_str(), command.data(), nullptr, nullptr, FALSE,
                        flags | CREATE_NEW_PROCESS_GROUP, environment, cwd, startup, created)) {
    return FALSE;
  }
  put("runner", std::to_string(created->dwProcessId));
  return TRUE;
}

}  // namespace

Installation install(const std::function<void(Installation&)>& change) {
  const Sid user = current_identity().value().user;
  const auto group = [](std::uint32_t number) { return Sid(5, {21, 9, 9, 9, number}); };
  Installation installation{.user = user,
                            .generation = setup::host_secrets().random().value(),
                            .executable = beside_this_program("cordon.exe"),
                            .proxy_ports = {24300, 24307},
                            .offline = {"offline", user},
                            .online = {"online", user},
                            .group = group(1),
                            .profile_group = group(2),
                            .local_binding_group = group(3),
                            .read_groups = {group(4), group(5), group(6)}};
  if (change) change(installation);
  setup::Registry& registry = setup::machine_registry();
  const std::string key = setup::record_key(user);
  uninstall();
  registry.make_key(key, std::nullopt).value();
  registry.make_key(state_key, std::nullopt).value();
  for (const Account account : {Account::offline, Account::online}) {
    const std::string password = setup::host_secrets().random().value() + "\u00e9";
    put(installation.account(account).name, password);
    registry
        .write(key, setup::password_value(account), setup::Registry::Type::binary,
               setup::host_secrets().protect(password).value())
        .value();
  }
  registry.write(key, setup::marker_value, text, setup::encode(installation)).value();
  return installation;
}

void uninstall() {
  for (const std::string& key :
       {setup::record_key(current_identity().value().user), std::string(state_key)}) {
    if (setup::machine_registry().has_key(key).value()) {
      setup::machine_registry().remove_key(key).value();
    }
  }
  setup::current_user_side().value().remove_notes().value();
}

void script(const std::vector<std::string>& words) {
  std::string joined;
  for (const std::string& word : words) joined += (joined.empty() ? "" : " ") + word;
  put("script", joined);
}

void reset_passwords() {
  for (const char* account : {"offline", "online"}) put(account, "another");
}

std::vector<std::string> logons() {
  const std::string all = get("logons");
  const auto names = split(all, " ");
  return {names.begin(), names.end()};
}

unsigned long latest_runner() { return std::stoul(get("runner")); }

}  // namespace cordon::windows::stand_in

// The linker takes this in place of the import from advapi32.dll.
extern "C" {
// NOLINTNEXTLINE(bugprone-reserved-identifier)
auto* __imp_CreateProcessWithLogonW = cordon::windows::stand_in::log_on;
}
