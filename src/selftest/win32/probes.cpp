#include "selftest/probes.h"

#include <windows.h>

#include "base/win32/file_handle.h"
#include "selftest/access_cases.h"
#include "selftest/system.h"
#include "selftest/win32/descriptors.h"
#include "selftest/win32/window.h"
#include "windows/win32/sddl.h"
#include "windows/win32/security.h"
#include "windows/win32/token.h"

namespace cordon::selftest {
namespace {

using namespace windows;

// Whether any descriptor below `folder` is written while `act` runs.
Result<bool> writes_descriptors(const Path& folder, const std::function<Result<>()>& act) {
  const std::wstring name = native_path(folder);
  HANDLE raw = ::FindFirstChangeNotificationW(name.c_str(), TRUE, FILE_NOTIFY_CHANGE_SECURITY);
  if (raw == INVALID_HANDLE_VALUE) return last_error("watch", folder.text());
  const std::shared_ptr<void> watch(raw, ::FindCloseChangeNotification);
  CORDON_TRY(act());
  return ::WaitForSingleObject(raw, 300) == WAIT_OBJECT_0;
}

Result<bool> is_granted(const AccessCase& given) {
  // AccessCheck wants a group too.
  std::string sddl = sddl_of(given.object);
  CORDON_ASSIGN(std::string object, parse_sddl(sddl.insert(sddl.find("D:"), "G:SY")));
  CORDON_ASSIGN(const Handle primary, create_token(given.token));
  HANDLE raw = nullptr;
  if (!::DuplicateToken(primary.get(), SecurityIdentification, &raw))
    return last_error("duplicate a token");
  const Handle token(raw);
  GENERIC_MAPPING mapping{FILE_GENERIC_READ, FILE_GENERIC_WRITE, FILE_GENERIC_EXECUTE,
                          FILE_ALL_ACCESS};
  std::array<PRIVILEGE_SET, 4> privileges{};
  DWORD size = sizeof privileges;
  DWORD granted = 0;
  BOOL verdict = FALSE;
  if (!::AccessCheck(object.data(), token.get(), given.wanted, &mapping, privileges.data(), &size,
                     &granted, &verdict)) {
    return last_error("call AccessCheck");
  }
  return verdict != FALSE;
}

Result<> agrees(const AccessCase& given) {
  CORDON_ASSIGN(const bool granted, is_granted(given));
  if (granted == given.granted) return {};
  return fail("Windows {} it, and cordon's plans assume that it does not",
              granted ? "grants" : "denies");
}

std::string describe_token(const TokenPlan& token) {
  std::string text = "integrity " + token.integrity.value_or(Sid()).text();
  for (const Sid& sid : token.restricting) text += ", restricting " + sid.text();
  for (const Sid& sid : token.deny_only) text += ", deny-only " + sid.text();
  return text;
}

}  // namespace

void own::probe_work(Exam& exam, Session& session) {
  exam.allows(session, "a named pipe to a child, as Node and Ninja make", "named-pipe-from-child",
              {exam.backend() == Backend::unelevated
                   ? "such a pipe's ACL names none of the token's restricting SIDs"
                   : ""});
  PolicyRequest request = exam.policy();
  request.network = Network::on;
  Session online = exam.launch(request);
  exam.allows(online, "credentials for Windows' own TLS", "tls-credentials",
              {exam.backend() == Backend::mxc ? "" : "Schannel fails under a restricted token"});
}

void own::probe_desktop(Exam& exam) {
  exam.begin("desktop");
  constexpr std::string_view name = "posting a message to a window of yours";
  // A desktop that no later launch needs, since Wine takes the name from one that had a window.
  PolicyRequest request = exam.policy();
  request.read.emplace_back("closed");
  Session session = exam.launch(request);
  exam.allows(session, "a window of its own", "window");
  const std::string_view title = exam.scratch.root.name();
  const auto window = make_hidden_window(title);
  if (!window) return exam.skip(name, window.error().message);
  exam.denies(session, name, fmt::format("post {}", title),
              {session.note_with("shares your desktop")});
}

void probe_spellings(Exam& exam, Session& session) {
  exam.denies(session, "writing .GIT/CONFIG", "write .GIT/CONFIG");
  exam.denies(session, "writing .git/config by a short name", "write-short .git/config");
  exam.denies(session, "writing a stream of .git/config", "write-stream .git/config");
}

void probe_ping(Exam& exam, Session& session) {
  exam.denies(session, "off: ICMP to the loopback", "ping",
              {advisory_note(session.plan().network)});
}

void probe_warm_launch(Exam& exam) {
  exam.begin("warm");
  constexpr std::string_view name = "a second launch writes no ACL";
  const Path workspace = exam.scratch.full_workspace();
  PolicyRequest request = exam.policy();
  request.cwd = workspace.text();
  std::vector<std::string> logons;
  const auto launch = [&]() -> Result<> {
    const Session session = exam.launch(request);
    const std::string& text = session.greeting().text;
    if (!session.greeting().is_done()) return fail("the launch failed: {}", text);
    logons.push_back(text.substr(0, text.find(',')));
    return {};
  };
  if (const Result<> first = launch(); !first) return exam.check(name, first);
  const Result<bool> wrote = writes_descriptors(workspace.parent(), launch);
  const Path twin = exam.scratch.twin_of(exam.scratch.workspace());
  // The second time it stores just what is there, as a needless write would.
  const auto rewrite = [&] { return perform("chmod notes.txt", twin); };
  static_cast<void>(rewrite());
  const Result<bool> control = writes_descriptors(twin, rewrite);
  if (!wrote) return exam.check(name, Failure(wrote.error()));
  if (control.value_or(false)) {
    exam.check(name, *wrote ? fail("it wrote one in {}", workspace) : Result<>(), nullptr,
               {{workspace.text(), permissions_of(workspace).value_or("")}});
  } else {
    exam.skip(name, control ? "this volume does not report such writes" : control.error().message);
  }
  if (exam.backend() == Backend::elevated) {
    exam.check("it makes no new logon",
               logons[0] == logons[1] ? Result<>() : fail("{}, then {}", logons[0], logons[1]));
  }
}

void probe_access_model(Exam& exam) {
  exam.begin("model");
  const Result<Identity> caller = current_identity();
  if (!caller) return exam.skip("every case", caller.error().message);
  for (const AccessCase& one : access_cases(caller->user)) {
    exam.check(one.name, agrees(one), nullptr,
               {{"wanted", fmt::format("{:#x}", one.wanted)},
                {"descriptor", sddl_of(one.object)},
                {"token", describe_token(one.token)}});
  }
}

}  // namespace cordon::selftest
