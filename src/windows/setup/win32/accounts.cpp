#include "windows/setup/win32/late_binding.h"
// After windows.h, which they need.
#include <lm.h>
#include <wtsapi32.h>

#include <array>
#include <map>
#include <memory>
#include <span>

#include "base/win32/wide.h"
#include "windows/setup/win32/host.h"
#include "windows/win32/security.h"

namespace cordon::windows::setup {
namespace {

constexpr DWORD wanted_flags =
    UF_SCRIPT | UF_NORMAL_ACCOUNT | UF_DONT_EXPIRE_PASSWD | UF_PASSWD_CANT_CHANGE;
constexpr DWORD unwanted_flags = UF_ACCOUNTDISABLE | UF_LOCKOUT | UF_SMARTCARD_REQUIRED;
constexpr DWORD exit_wait_ms = 10'000;

// What a network management call allocates.
class NetBuffer {
 public:
  NetBuffer() = default;
  NetBuffer(const NetBuffer&) = delete;
  NetBuffer& operator=(const NetBuffer&) = delete;
  ~NetBuffer() {
    if (bytes_ != nullptr) CORDON_LATE(netapi32, NetApiBufferFree)(bytes_);
  }

  BYTE** out() { return &bytes_; }
  template <class Info>
  const Info* as() const {
    return reinterpret_cast<const Info*>(bytes_);
  }

 private:
  BYTE* bytes_ = nullptr;
};

template <class Info>
BYTE* bytes_of(Info& info) {
  return reinterpret_cast<BYTE*>(&info);
}

std::string text_of(const wchar_t* text) { return text != nullptr ? narrow(text) : std::string(); }

// The system has no text for the NERR codes.
Result<> check_account_change(DWORD status, std::string_view action, const std::string& name) {
  if (status == NERR_PasswordTooShort) {
    return fail("cannot {} {}: group policy rejects a random password of 36 characters", action,
                name);
  }
  return check_status(status, action, name);
}

Result<Sid> sid_named(const std::string& name) {
  std::array<char, SECURITY_MAX_SID_SIZE> sid{};
  std::array<wchar_t, 257> domain{};
  auto sid_size = static_cast<DWORD>(sid.size());
  auto domain_size = static_cast<DWORD>(domain.size());
  SID_NAME_USE use{};
  const std::wstring wide = widen(name);
  if (!CORDON_LATE(advapi32, LookupAccountNameW)(nullptr, wide.c_str(), sid.data(), &sid_size,
                                                 domain.data(), &domain_size, &use)) {
    return last_error("find the account", name);
  }
  return from_native(sid.data());
}

// A runner's process does not admit administrators. If this fails, so will opening it.
void enable_debug_privilege() {
  const Result<Handle> token = open_token(::GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES);
  if (!token) return;
  TOKEN_PRIVILEGES wanted{1, {{{}, SE_PRIVILEGE_ENABLED}}};
  if (::LookupPrivilegeValueW(nullptr, SE_DEBUG_NAME, &wanted.Privileges[0].Luid)) {
    ::AdjustTokenPrivileges(token->get(), FALSE, &wanted, 0, nullptr, nullptr);
  }
}

// By process ID.
Result<std::map<DWORD, std::string>> processes_of(const Sid& account) {
  enable_debug_privilege();  // A process that cannot be opened is listed without its user.
  WTS_PROCESS_INFOW* list = nullptr;
  DWORD count = 0;
  if (!CORDON_LATE(wtsapi32, WTSEnumerateProcessesW)(WTS_CURRENT_SERVER_HANDLE, 0, 1, &list,
                                                     &count)) {
    return last_error("list the processes");
  }
  std::map<DWORD, std::string> found;
  for (const WTS_PROCESS_INFOW& process : std::span(list, count)) {
    if (process.pUserSid != nullptr && from_native(process.pUserSid) == account) {
      found.emplace(process.ProcessId, text_of(process.pProcessName));
    }
  }
  CORDON_LATE(wtsapi32, WTSFreeMemory)(list);
  return found;
}

class LocalAccounts final : public Accounts {
 public:
  Result<Name> look_up(const std::string& name_or_sid) override {
    Result<Sid> parsed = Sid::parse(name_or_sid);
    CORDON_ASSIGN(Sid sid, parsed ? std::move(parsed) : sid_named(name_or_sid));
    std::array<wchar_t, 257> name{};
    std::array<wchar_t, 257> domain{};
    auto name_size = static_cast<DWORD>(name.size());
    auto domain_size = static_cast<DWORD>(domain.size());
    SID_NAME_USE use{};
    if (!::LookupAccountSidW(nullptr, native(sid), name.data(), &name_size, domain.data(),
                             &domain_size, &use)) {
      return last_error("find the account", name_or_sid);
    }
    return Name{{narrow(name.data()), std::move(sid)}, use == SidTypeUser};
  }

  Result<std::optional<Entry>> find_group(const std::string& name) override {
    NetBuffer info;
    const DWORD status =
        CORDON_LATE(netapi32, NetLocalGroupGetInfo)(nullptr, widen(name).c_str(), 1, info.out());
    if (status == NERR_GroupNotFound || status == ERROR_NO_SUCH_ALIAS) return std::nullopt;
    CORDON_TRY(check_status(status, "read the group", name));
    // Local names are tried before any domain's.
    CORDON_ASSIGN(Sid sid, sid_named(name));
    return Entry{std::move(sid), text_of(info.as<LOCALGROUP_INFO_1>()->lgrpi1_comment)};
  }

  Result<> add_group(const std::string& name, const std::string& comment) override {
    std::wstring wide_name = widen(name);
    std::wstring wide_comment = widen(comment);
    LOCALGROUP_INFO_1 info{wide_name.data(), wide_comment.data()};
    return check_status(
        CORDON_LATE(netapi32, NetLocalGroupAdd)(nullptr, 1, bytes_of(info), nullptr),
        "add the group", name);
  }

  Result<> remove_group(const std::string& name) override {
    return check_status(CORDON_LATE(netapi32, NetLocalGroupDel)(nullptr, widen(name).c_str()),
                        "remove the group", name);
  }

  Result<std::set<std::string>> groups_of(const std::string& account) override {
    NetBuffer list;
    DWORD count = 0;
    DWORD total = 0;
    CORDON_TRY(check_status(CORDON_LATE(netapi32, NetUserGetLocalGroups)(
                                nullptr, widen(account).c_str(), 0, 0, list.out(),
                                MAX_PREFERRED_LENGTH, &count, &total),
                            "list the groups of", account));
    std::set<std::string> names;
    for (const auto& group : std::span(list.as<LOCALGROUP_USERS_INFO_0>(), count)) {
      names.insert(text_of(group.lgrui0_name));
    }
    return names;
  }

  Result<> add_member(const std::string& group, const Sid& account) override {
    LOCALGROUP_MEMBERS_INFO_0 member{native(account)};
    return check_status(CORDON_LATE(netapi32, NetLocalGroupAddMembers)(
                            nullptr, widen(group).c_str(), 0, bytes_of(member), 1),
                        "add a member to", group);
  }

  Result<std::optional<Entry>> find_account(const std::string& name) override {
    NetBuffer buffer;
    const DWORD status =
        CORDON_LATE(netapi32, NetUserGetInfo)(nullptr, widen(name).c_str(), 23, buffer.out());
    if (status == NERR_UserNotFound) return std::nullopt;
    CORDON_TRY(check_status(status, "read the account", name));
    const auto* info = buffer.as<USER_INFO_23>();
    const DWORD flags = info->usri23_flags & (UF_DONT_EXPIRE_PASSWD | unwanted_flags);
    return Entry{from_native(info->usri23_user_sid), text_of(info->usri23_comment),
                 flags == UF_DONT_EXPIRE_PASSWD};
  }

  Result<> add_account(const std::string& name, const std::string& password,
                       const std::string& comment) override {
    std::wstring wide_name = widen(name);
    std::wstring wide_password = widen(password);
    std::wstring wide_comment = widen(comment);
    USER_INFO_1 info{.usri1_name = wide_name.data(),
                     .usri1_password = wide_password.data(),
                     .usri1_priv = USER_PRIV_USER,
                     .usri1_comment = wide_comment.data(),
                     .usri1_flags = wanted_flags};
    return check_account_change(
        CORDON_LATE(netapi32, NetUserAdd)(nullptr, 1, bytes_of(info), nullptr), "add the account",
        name);
  }

  Result<> make_usable(const std::string& name) override {
    USER_INFO_1008 info{wanted_flags};
    return set_info(name, 1008, bytes_of(info), "enable the account");
  }

  Result<> set_password(const std::string& name, const std::string& password) override {
    std::wstring wide = widen(password);
    USER_INFO_1003 info{wide.data()};
    return set_info(name, 1003, bytes_of(info), "set the password of");
  }

  Result<> try_logon(const std::string& name, const std::string& password) override {
    const std::wstring wide_name = widen(name);
    const std::wstring wide_password = widen(password);
    HANDLE raw = nullptr;
    if (!CORDON_LATE(advapi32, LogonUserW)(wide_name.c_str(), L".", wide_password.c_str(),
                                           LOGON32_LOGON_INTERACTIVE, LOGON32_PROVIDER_DEFAULT,
                                           &raw)) {
      return last_error("log on as", name);
    }
    const Handle token(raw);
    return {};
  }

  // No launch loads a profile. One that exists is a plain user's work, and not safe to delete.
  Result<> remove_account(const Principal& account) override {
    return check_status(CORDON_LATE(netapi32, NetUserDel)(nullptr, widen(account.name).c_str()),
                        "remove the account", account.name);
  }

  Result<std::vector<std::string>> programs_of(const Sid& account) override {
    CORDON_ASSIGN(const auto processes, processes_of(account));
    std::vector<std::string> names;
    names.reserve(processes.size());
    for (const auto& [id, name] : processes) names.push_back(name);
    return names;
  }

  Result<> end_processes(const Sid& account) override {
    std::map<DWORD, Handle> opened;
    for (int round = 0; round < 20; ++round) {
      CORDON_ASSIGN(const auto processes, processes_of(account));
      if (processes.empty()) return {};
      // An ID may pass to another process until it is held open, so each is ended a round later.
      for (const auto& [id, name] : processes) {
        Handle& process = opened[id];
        if (process) {
          ::TerminateProcess(process.get(), 1);
          ::WaitForSingleObject(process.get(), exit_wait_ms);
        } else {
          process = Handle(::OpenProcess(PROCESS_TERMINATE | SYNCHRONIZE, FALSE, id));
        }
      }
    }
    return fail("cannot end the processes of {}; restart the machine", account.text());
  }

 private:
  static Result<> set_info(const std::string& name, DWORD level, BYTE* info, const char* action) {
    return check_account_change(
        CORDON_LATE(netapi32, NetUserSetInfo)(nullptr, widen(name).c_str(), level, info, nullptr),
        action, name);
  }
};

}  // namespace

Accounts& host_accounts() {
  static LocalAccounts accounts;
  return accounts;
}

}  // namespace cordon::windows::setup
