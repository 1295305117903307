#include "windows/setup/win32/elevation.h"

#include "windows/setup/win32/apartment.h"
// After windows.h, which it needs.
#include <shellapi.h>

#include "base/host.h"
#include "base/win32/file_handle.h"
#include "base/win32/system_path.h"
#include "base/win32/wide.h"
#include "protocol/frame.h"
#include "windows/service/win32/control.h"
#include "windows/service/win32/exchange.h"
#include "windows/setup/provision.h"
#include "windows/setup/win32/host.h"
#include "windows/win32/pipe_calls.h"
#include "windows/win32/security.h"

namespace cordon::windows::setup {
namespace {

std::string reply_pipe(std::string_view stamp) { return fmt::format("cordon-setup-{}", stamp); }

// False while UAC holds the group as deny-only.
bool is_administrator() {
  BOOL member = FALSE;
  return CORDON_LATE(advapi32, CheckTokenMembership)(nullptr, native(sids::administrators()),
                                                     &member) &&
         member;
}

ServiceChange service_change(const SetupOptions& options) {
  return options.service ? ServiceChange::add : ServiceChange::keep_current;
}

Outcome change_here(const SetupOptions& options, const Sid& user) {
  return with_machine([&](const SetupMachine& machine) {
    const ServiceChange service = service_change(options);
    if (options.request.uninstall) return deprovision(machine, user, service);
    return provision(machine, user, options.request.proxy_ports, service);
  });
}

// The command that an administrator would type, so the other side checks it as it would theirs.
// The user is named because another account may answer the prompt. No part needs quoting.
std::string arguments_for(const SetupOptions& options, const Sid& user) {
  const Request& request = options.request;
  std::string line =
      fmt::format("{} --user {}", request.uninstall ? "uninstall" : "setup", user.text());
  if (request.proxy_ports) line += " --proxy-ports " + to_text(*request.proxy_ports);
  if (options.service) line += " --service";
  return line;
}

Result<Handle> start_elevated(const std::string& arguments) {
  CORDON_ASSIGN(const Host host, current_host());
  // An elevated process does not see this one's drive letters.
  CORDON_ASSIGN(const Resolved executable, host_file_view()->resolve(host.executable));
  CORDON_ASSIGN(const Path folder, system_folder());
  const std::wstring file = widen(executable.path.text());
  const std::wstring parameters = widen(arguments);
  const std::wstring directory = widen(folder.text());
  SHELLEXECUTEINFOW start{.cbSize = sizeof start,
                          .fMask = SEE_MASK_NOCLOSEPROCESS | SEE_MASK_NOASYNC | SEE_MASK_FLAG_NO_UI,
                          .lpVerb = L"runas",
                          .lpFile = file.c_str(),
                          .lpParameters = parameters.c_str(),
                          .lpDirectory = directory.c_str(),
                          .nShow = SW_HIDE};
  const Apartment apartment;
  if (CORDON_LATE(shell32, ShellExecuteExW)(&start)) return Handle(start.hProcess);
  if (::GetLastError() == ERROR_CANCELLED) return fail("the UAC prompt was declined");
  if (::GetLastError() == ERROR_ACCESS_DISABLED_BY_POLICY) {
    return fail("group policy does not let this user ask for an administrator's rights");
  }
  return last_error("ask for an administrator's rights");
}

Outcome change_behind_prompt(const std::string& arguments) {
  CORDON_ASSIGN(const std::string stamp, host_secrets().random());
  const Descriptor access{
      .dacl = Acl{{AceType::allow, 0, rights::full_control, sids::administrators()}},
      .labels = {{AceType::label, 0, rights::no_write_up, sids::medium_integrity()}}};
  CORDON_ASSIGN(const Handle pipe, service::create_pipe(reply_pipe(stamp), access));
  const Result<Handle> process = start_elevated(fmt::format("{} --reply-to {}", arguments, stamp));
  const auto connected =
      process ? await_pipe_client(pipe.get(), process->get()) : Failure(process.error());
  if (!connected.value_or(false)) {
    return fail(
        "{}; an administrator can run `cordon {}` for you",
        connected ? "the elevated process ended without an answer" : connected.error().message,
        arguments);
  }
  CORDON_ASSIGN(const std::string reply,
                service::receive(pipe.get(), protocol::largest_frame, service::work_time));
  return decode_outcome(reply);
}

Outcome change_for_named_user(const SetupOptions& options, const std::string& name) {
  CORDON_ASSIGN(const Sid user, real_user(host_accounts(), name));
  if (!is_administrator()) return fail("--user needs an administrator's shell, and never prompts");
  return change_here(options, user);
}

Outcome change_and_reply(const SetupOptions& options, const std::string& stamp) {
  if (!options.user || stamp.size() != 32 ||
      stamp.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return fail("--reply-to is for cordon's own use");
  }
  CORDON_ASSIGN(const Handle pipe, service::open_pipe(reply_pipe(stamp)));
  Outcome outcome = change_for_named_user(options, *options.user);
  CORDON_TRY(service::send_last(pipe.get(), encode(outcome)));
  return outcome;
}

Outcome change_for_caller(const SetupOptions& options, const UserSide& side) {
  bool changes_service = options.service;
  if (options.request.uninstall) {
    CORDON_ASSIGN(const auto journal, load_journal(side.records, side.user));
    if (!journal) return {};
    changes_service = journal->has_service();
  }
  CORDON_TRY(real_user(host_accounts(), side.user.text()));
  const std::string arguments = arguments_for(options, side.user);
  return side.share_run(arguments, [&] {
    if (is_administrator()) return change_here(options, side.user);
    if (changes_service || !service::is_running().value_or(false)) {
      return change_behind_prompt(arguments);
    }
    return service::call(encode(options.request));
  });
}

Outcome plan_change(const SetupOptions& options, const UserSide& side) {
  CORDON_ASSIGN(const Sid user,
                options.user ? real_user(host_accounts(), *options.user) : Result<Sid>(side.user));
  if (options.request.uninstall) return plan_deprovision(side.records, user);
  CORDON_ASSIGN(
      const SetupPlan plan,
      plan_provision(side.records, user, options.request.proxy_ports, service_change(options)));
  return plan.steps();
}

}  // namespace

Outcome change_machine(const SetupOptions& options) {
  CORDON_ASSIGN(const UserSide side, current_user_side());
  if (options.dry_run) return plan_change(options, side);
  if (options.reply_to) return change_and_reply(options, *options.reply_to);
  if (options.user) return change_for_named_user(options, *options.user);
  Outcome outcome = change_for_caller(options, side);
  if (outcome && options.request.uninstall) CORDON_TRY(side.remove_notes());
  return outcome;
}

}  // namespace cordon::windows::setup
