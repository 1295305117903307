// The elevated backend under Wine: the real runner, pipes and records, and a stand-in for the
// logon.

#include <gtest/gtest.h>
#include <winsock2.h>

#include <tlhelp32.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <thread>

#include "base/files.h"
#include "base/win32/wine.h"
#include "cordon/cordon.h"
#include "protocol/channel.h"
#include "runner/stand_in.h"
#include "sandbox/sandbox.h"
#include "support.h"
#include "windows/elevated/block_proof.h"
#include "windows/elevated/runner.h"
#include "windows/elevated/runner_list.h"
#include "windows/elevated/session_entries.h"
#include "windows/plan/runner_plan.h"
#include "windows/win32/create_process.h"
#include "windows/win32/desktop.h"
#include "windows/win32/file_rules.h"
#include "windows/win32/liveness.h"
#include "windows/win32/security.h"

namespace cordon::windows {
namespace {

using namespace protocol;
using test::eventually;
using test::must;
using Words = std::vector<std::string>;

#define EXPECT_SAYS(text, part) EXPECT_PRED2(says, text, part)
bool says(const std::string& text, const std::string& part) { return text.contains(part); }

Handle open_runner(DWORD access) {
  return Handle(::OpenProcess(access, FALSE, stand_in::latest_runner()));
}

bool ends_soon(const Handle& process) {
  return eventually([&] { return ::WaitForSingleObject(process.get(), 0) == WAIT_OBJECT_0; });
}

// Counts them by the name of their program.
int processes_named(std::wstring_view name) {
  const Handle snapshot(::CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
  PROCESSENTRY32W entry{.dwSize = sizeof entry};
  int count = 0;
  for (BOOL more = ::Process32FirstW(snapshot.get(), &entry); more;
       more = ::Process32NextW(snapshot.get(), &entry)) {
    count += entry.szExeFile == name;
  }
  return count;
}

class Runner : public testing::Test {
 protected:
  void SetUp() override {
    if (!is_wine()) GTEST_SKIP() << "it would overwrite this machine's setup";
    const Host host = must(current_host());
    scratch = must(Path::parse(*host.environment.find("TEMP"), host_path_style))
                  .child(fmt::format("cordon-runner-{:08x}", std::random_device()()));
    must(make_folders(scratch.child("workspace")));
    ::SetEnvironmentVariableA("CORDON_HOME", scratch.child("home").c_str());
    request.cwd = scratch.child("workspace").text();
    request.backend = Backend::elevated;
    probe = host.executable.parent().child("probe.exe");
    state = must(find_account_state(host, *host_file_view()));
    caller = must(current_identity());
    installation = stand_in::install();
  }

  void TearDown() override {
    if (IsSkipped()) return;
    EXPECT_TRUE(eventually([&] { return !must(has_live_elevated_launch(state)); }));
    for (const Step& step : must(cordon::clean({}, false))) EXPECT_NE(step.action, "keep");
    stand_in::uninstall();
    EXPECT_EQ(processes_named(L"probe.exe"), 0);
    EXPECT_TRUE(eventually([&] { return remove_tree(scratch).has_value(); }));
  }

  Command command(Words words) const {
    words.insert(words.begin(), probe.text());
    return {.arguments = std::move(words), .skip_enforcement_check = true};
  }

  // What the command said, or why it did not.
  std::string say_hello() const {
    const auto result =
        Sandbox(request).capture(command({"say", "hello", "", "0"}), {.limit = 100});
    return result ? result->out.text : result.error().message;
  }

  // Runs a command that would idle for long, and returns the error of its launch or its wait.
  std::string failure_of_idler(const std::function<void(Process&)>& meanwhile = {}) const {
    const auto process = Sandbox(request).spawn(command({"idle"}));
    if (process && meanwhile) meanwhile(**process);
    const auto outcome = process ? (*process)->wait({}) : Failure(process.error());
    EXPECT_EQ(processes_named(L"probe.exe"), 0);
    return outcome ? "it ended" : outcome.error().message;
  }

  RunnerLink connect() const {
    return must(reach_runner(state, installation, Account::offline, caller, {}));
  }

  // A request as a launch would send it, with `job` in the runner's hands.
  std::string request_frame(const RunnerLink& link, RawHandle job) const {
    const Host host = must(current_host());
    const Path system = must(Path::parse(R"(C:\windows\system32)", PathStyle::windows));
    HANDLE copy = nullptr;
    ::DuplicateHandle(::GetCurrentProcess(), job, link.process.get(), &copy, 0, FALSE,
                      DUPLICATE_SAME_ACCESS);
    const PreparedLaunch launch{
        .invocation = must(plan_invocation(command({"idle"}).arguments, host.environment, system,
                                           system, *host_file_view())),
        .token = unelevated_token(caller, {}, false),
        .desktop = "WinSta0\\" + plan_runner_desktop(caller).name,
        .lease_job = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(copy))};
    return frame_of(SpawnRequest{launch, {}, true});
  }

  static std::string frame_of(Body body) { return must(encode_frame(encode({std::move(body)}))); }

  // The runner's next message, as `TYPE`, or `STAGE: MESSAGE` for an error.
  static std::string answer(Channel& channel) {
    const std::optional<Message> message = must(channel.receive(within(runner_patience * 2)));
    if (!message) return "nothing";
    const auto* fault = std::get_if<Fault>(&message->body);
    return fault ? fmt::format("{}: {}", name_of(fault->stage), fault->error.message)
                 : std::string(name_of(message->body));
  }

  Path scratch;
  Path probe;
  PolicyRequest request;
  StateFolders state;
  Identity caller;
  Installation installation;
};

TEST_F(Runner, OneLogonAnAccountServesEveryLaunchAndHome) {
  std::vector<std::jthread> threads(6);
  for (auto& thread : threads) thread = std::jthread([&] { EXPECT_EQ(say_hello(), "hello"); });
  threads.clear();
  ::SetEnvironmentVariableA("CORDON_HOME", scratch.child("other home").c_str());
  EXPECT_EQ(say_hello(), "hello");
  EXPECT_EQ(stand_in::logons(), Words({"offline"}));
  request.network = Network::on;
  for (int i = 0; i < 2; ++i) EXPECT_EQ(say_hello(), "hello");
  EXPECT_EQ(stand_in::logons(), Words({"offline", "online"}));

  stand_in::install();
  EXPECT_EQ(say_hello(), "hello");
  EXPECT_EQ(stand_in::logons(), Words({"online"})) << "a new setup needs a new logon";
}

TEST_F(Runner, KeepsNothingOfALaunchThatHasEnded) {
  ASSERT_EQ(say_hello(), "hello");
  const Handle runner = open_runner(PROCESS_DUP_HANDLE);
  // Wine's GetProcessHandleCount always gives 0.
  const auto count_handles = [&] {
    int count = 0;
    for (std::uintptr_t number = 4; number < 0x800; number += 4) {
      HANDLE copy = nullptr;
      count += ::DuplicateHandle(runner.get(), reinterpret_cast<HANDLE>(number),
                                 ::GetCurrentProcess(), &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
      Handle(copy).close();
    }
    return count;
  };
  ::Sleep(300);  // The session may still be closing, and its handles would hide a leak.
  const int before = count_handles();
  EXPECT_GT(before, 0);
  constexpr int rounds = 4;
  for (int i = 0; i < rounds; ++i) EXPECT_EQ(say_hello(), "hello");
  request.environment = {"HUGE=" + std::string(largest_frame, 'x')};
  for (int i = 0; i < rounds; ++i) EXPECT_SAYS(say_hello(), "read_spawn_request: a frame of");
  // A lock gets its event when it is first contended.
  EXPECT_TRUE(eventually([&] { return count_handles() < before + rounds; }));
}

TEST_F(Runner, LeavesWhenIdleButNotWhileADescendantLives) {
  stand_in::script({"brief"});
  EXPECT_EQ(must(Sandbox(request).capture(command({"tree", "exit"}), {.limit = 100})).err.text,
            "ready\n");
  const Handle runner = open_runner(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION);
  EXPECT_EQ(::WaitForSingleObject(runner.get(), 2500), WAIT_TIMEOUT);
  EXPECT_TRUE(must(has_live_elevated_launch(state)));
  EXPECT_EQ(must(cordon::clean({}, false)).back().subject, "the runners");

  must(write_file_atomically(scratch.child("workspace").child("go"), ""));
  ASSERT_TRUE(ends_soon(runner));
  EXPECT_TRUE(end_of(runner.get()).was_idle);
  EXPECT_FALSE(must(has_live_elevated_launch(state)));
  EXPECT_EQ(say_hello(), "hello");
  EXPECT_EQ(stand_in::logons().size(), 2U);
}

TEST_F(Runner, OneThatLeavesAsTheClientComesIsReplacedOnce) {
  stand_in::script({"leaves-idle", "leaves-idle", "leaves-idle"});
  EXPECT_SAYS(say_hello(), "write_spawn_ready");
  EXPECT_EQ(say_hello(), "hello");
  EXPECT_EQ(stand_in::logons().size(), 4U);
}

TEST_F(Runner, ClosesItselfToTheAccount) {
  const RunnerLink link = connect();
  const auto trustees = [](RawHandle object) {
    std::vector<Sid> found;
    for (const Ace& ace : must(dacl_of(object)).value_or(Acl())) found.push_back(ace.trustee);
    return found;
  };
  const std::vector<Sid> planned{caller.user, caller.logon, sids::system(), sids::owner_rights()};
  EXPECT_NE(trustees(::GetCurrentProcess()), planned);
  const Handle runner = open_runner(PROCESS_ALL_ACCESS);
  EXPECT_EQ(trustees(runner.get()), planned);
  const Handle token = must(open_token(runner.get(), TOKEN_QUERY | READ_CONTROL));
  EXPECT_EQ(trustees(token.get()), planned);
  const auto made = must(token_information(token.get(), TokenDefaultDacl));
  const std::string expected = must(acl_bytes(runner_dacl(caller)));
  EXPECT_SAYS(std::string(made.begin(), made.end()), expected);

  const Handle snapshot(::CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
  THREADENTRY32 entry{.dwSize = sizeof entry};
  ASSERT_TRUE(::Thread32First(snapshot.get(), &entry));
  while (entry.th32OwnerProcessID != stand_in::latest_runner()) {
    ASSERT_TRUE(::Thread32Next(snapshot.get(), &entry));
  }
  EXPECT_EQ(trustees(Handle(::OpenThread(READ_CONTROL, FALSE, entry.th32ThreadID)).get()), planned);
  const std::string path = R"(\\.\pipe\)" + link.name;
  ::WaitNamedPipeA(path.c_str(), NMPWAIT_WAIT_FOREVER);
  EXPECT_EQ(trustees(Handle(::CreateFileA(path.c_str(), GENERIC_READ, 0, nullptr, OPEN_EXISTING, 0,
                                          nullptr))
                         .get()),
            planned);
}

TEST_F(Runner, EachEndRefusesAStranger) {
  const Sid stranger(5, {21, 9, 9, 9, 99});
  const RunnerLink link = connect();
  EXPECT_SAYS(connect_to_runner(link.name, stranger).error().message, "not the account's runner");
  EXPECT_TRUE(connect_to_runner(link.name, caller.user));

  // Wine does not enforce the pipe's DACL, which leaves the runner's own check.
  const std::string name = must(NamedPipe::random_name("cordon-test-"));
  const Handle other = must(create_process(
      {{installation.executable, fmt::format("x runner {} {} 3000", name, stranger.text())},
       std::string(2, '\0'),
       installation.executable.parent()},
      {.flags = DETACHED_PROCESS}));
  ASSERT_TRUE(eventually([&] { return NamedPipe::exists(name); }));
  const auto pipe = must(NamedPipe::connect(name, within(test::patience)));
  must(pipe->write(frame_of(Terminate()), no_deadline));
  Channel channel(*pipe);
  EXPECT_SAYS(answer(channel), "read_spawn_request: this runner serves only " + stranger.text());
  EXPECT_TRUE(ends_soon(other));
}

TEST_F(Runner, AnswersBadFramesWithTheStageAndLeavesNoProcess) {
  const std::pair<std::string, std::string> cases[] = {
      {"\xff\xff\xff\x7f", "over the limit"},
      {must(encode_frame(R"({"version":6})")), "protocol version 6, and this is version 1"},
      {must(encode_frame("{")), "not a JSON object"},
      {frame_of(Exit()), "`exit` came from the wrong side"},
      {frame_of(Resize()), "`resize` came"}};
  for (const bool is_running : {false, true}) {
    for (const auto& [bytes, cause] : cases) {
      const RunnerLink link = connect();
      const Handle job(::CreateJobObjectW(nullptr, nullptr));
      Channel channel(*link.pipe);
      if (is_running) {
        must(link.pipe->write(request_frame(link, job.get()), no_deadline));
        ASSERT_EQ(answer(channel), "spawn_ready");
        EXPECT_FALSE(is_job_empty(job.get()));
      }
      must(link.pipe->write(bytes, no_deadline));
      const std::string said = answer(channel);
      EXPECT_TRUE(said.starts_with("read_spawn_request: ") && said.contains(cause)) << said;
      EXPECT_TRUE(is_job_empty(job.get()));
      EXPECT_EQ(answer(channel), "nothing");
    }
  }
  EXPECT_EQ(say_hello(), "hello");
  EXPECT_EQ(stand_in::logons().size(), 1U);
}

// These wait out a deadline, so they do it side by side.
TEST_F(Runner, NeitherSideWaitsForEver) {
  const RunnerLink link = connect();
  must(link.pipe->write(frame_of(Terminate()).substr(0, 9), no_deadline));

  stand_in::install();
  stand_in::script({"silent", "ready-silent"});
  std::jthread unanswered([&] {
    EXPECT_SAYS(Sandbox(request).spawn(command({"idle"})).error().message,
                "failed at write_spawn_ready");
  });
  while (processes_named(L"probe.exe") == 0) ::Sleep(10);
  PolicyRequest online = request;
  online.network = Network::on;
  const auto unheeded = must(Sandbox(online).spawn(command({"idle"})));
  unheeded->cancel();
  EXPECT_SAYS(unheeded->wait({}).error().message, "the command was ended");
  unanswered.join();
  EXPECT_EQ(processes_named(L"probe.exe"), 0);

  Channel channel(*link.pipe);
  EXPECT_SAYS(answer(channel), "read_spawn_request: cannot read from the pipe");
}

TEST_F(Runner, ItsBadFramesAndDeathAreErrorsThatLeaveNoProcess) {
  const std::pair<std::string, std::string> cases[] = {
      {"dies", "it closed its pipe; it ended with status 0x77"},
      {"truncated", "the stream ended 20 bytes into a frame"},
      {"oversized", "over the limit"},
      {"version", "protocol version 6"},
      {"misordered", "`terminate` came from the wrong side"}};
  for (const bool is_ready : {false, true}) {
    for (const auto& [fault, cause] : cases) {
      stand_in::install();
      stand_in::script({(is_ready ? "ready-" : "") + fault});
      const std::string said = failure_of_idler();
      EXPECT_SAYS(said, is_ready ? "failed after write_spawn_ready" : "at write_spawn_ready");
      EXPECT_SAYS(said, cause);
      EXPECT_EQ(stand_in::logons().size(), 1U) << "the command may have run, so no retry";
    }
  }
}

TEST_F(Runner, KilledAtAnyMomentItLeavesNoProcess) {
  ASSERT_EQ(say_hello(), "hello");
  const auto start = std::chrono::steady_clock::now();
  must(Sandbox(request).spawn(command({"idle"})));
  const auto launch_time = std::chrono::steady_clock::now() - start;
  constexpr int steps = 10;
  for (int step = 0; step <= steps; ++step) {
    const Handle runner = connect().process;
    const size_t logons = stand_in::logons().size();
    std::jthread killer([&] {
      std::this_thread::sleep_for(launch_time * step / steps);
      ::TerminateProcess(runner.get(), 9);
    });
    const std::string said = failure_of_idler([&](Process& process) {
      killer.join();
      // It died before the launch came to it, and another has the command.
      if (stand_in::logons().size() > logons) process.cancel();
    });
    if (stand_in::logons().size() == logons) {
      EXPECT_TRUE(said.starts_with("the runner failed") && said.contains("status 0x9")) << said;
    }
  }
}

TEST_F(Runner, ALostLogonIsRetriedExactlyOnce) {
  const std::tuple<Words, size_t, std::string> cases[] = {
      {{"1312"}, 2, "hello"},
      {{"fails-1312"}, 2, "hello"},
      {{"1312", "1312"}, 2, "error 1312"},
      {{"fails-1312", "fails-1312"}, 2, "failed at spawn_child"},
      {{"fails-5"}, 1, "failed at spawn_child"},
      {{"1909"}, 1, "locked out"},
      {{"1385"}, 1, "Allow log on locally"},
      {{"no-desktop"}, 1, "cordon.exe did not start: it ended with status 0xc0000142"}};
  for (const auto& [words, logons, said] : cases) {
    stand_in::install();
    stand_in::script(words);
    EXPECT_SAYS(say_hello(), said);
    EXPECT_EQ(stand_in::logons().size(), logons) << words[0];
  }
}

TEST_F(Runner, ARejectedPasswordIsNeverOfferedAgain) {
  stand_in::reset_passwords();
  for (int i = 0; i < 3; ++i) EXPECT_SAYS(say_hello(), "run `cordon setup`");
  EXPECT_EQ(stand_in::logons().size(), 1U);
  stand_in::install();
  EXPECT_EQ(say_hello(), "hello");
}

TEST_F(Runner, CleanEndsItAndTakesBackTheSessionEntries) {
  HWINSTA station = ::OpenWindowStationW(L"WinSta0", FALSE, READ_CONTROL | WRITE_DAC);
  // As on Windows, where it has a DACL that does not name the account.
  must(set_dacl(station, dacl_admitting({caller.logon})));
  const auto before = must(dacl_of(station));
  EXPECT_EQ(say_hello(), "hello");
  EXPECT_EQ(say_hello(), "hello");
  Acl granted = before.value_or(Acl());
  granted.push_back(station_entry(caller.user));
  EXPECT_EQ(must(dacl_of(station)), granted);

  const Handle runner = open_runner(SYNCHRONIZE);
  EXPECT_EQ(must(cordon::clean({}, true)).back().action, "remove session ACEs");
  EXPECT_EQ(::WaitForSingleObject(runner.get(), 0), WAIT_TIMEOUT);
  must(cordon::clean({}, false));
  EXPECT_TRUE(ends_soon(runner));
  EXPECT_EQ(must(dacl_of(station)), before);
  EXPECT_TRUE(must(cordon::clean({}, false)).empty());
  must(set_dacl(station, {{AceType::allow, 0, rights::generic_all, sids::everyone()}}));
  ::CloseWindowStation(station);
}

TEST_F(Runner, ADamagedListCostsOneLogon) {
  EXPECT_EQ(say_hello(), "hello");
  const Handle forgotten = open_runner(PROCESS_TERMINATE);
  must(write_file_atomically(state.secrets.child("runners"), std::string(200, '\0')));
  EXPECT_EQ(say_hello(), "hello");
  EXPECT_EQ(say_hello(), "hello");
  EXPECT_EQ(stand_in::logons().size(), 2U);
  EXPECT_TRUE(::TerminateProcess(forgotten.get(), 0));
}

TEST_F(Runner, RefusesBeforeAnyLogon) {
  Command checked = command({"idle"});
  checked.skip_enforcement_check = false;
  EXPECT_SAYS(Sandbox(request).spawn(checked).error().message, "does not enforce the sandbox");
  const Path copy = scratch.child("workspace").child("hidden.exe");
  ASSERT_TRUE(::CopyFileA(probe.c_str(), copy.c_str(), TRUE));
  probe = copy;
  request.deny = {copy.text()};
  EXPECT_SAYS(say_hello(), "the policy does not let it be read");
  EXPECT_EQ(stand_in::logons(), Words());
  request.deny.clear();
  EXPECT_EQ(say_hello(), "hello");
  stand_in::uninstall();
  EXPECT_SAYS(say_hello(), "run `cordon setup`");
}

// Wine filters nothing. The probe is this program, whose `main` stands in for the filters by the
// name of its desktop.
TEST_F(Runner, ProvesTheBlockOnlyWhereItHolds) {
  const auto prove_with = [&](const char* filters) {
    const Desktop desktop = must(open_desktop({filters, dacl_admitting({caller.user})}));
    const Result<> proven = prove_block({24300, 24307, installation.local_binding_group},
                                        unelevated_token(caller, {}, false), desktop.full_name);
    return proven ? "proven" : proven.error().message;
  };
  EXPECT_EQ(prove_with("filters-as-planned"), "proven");
  EXPECT_SAYS(prove_with("no-filters"), "reached loopback port 65535, outside the proxy range");
  EXPECT_SAYS(prove_with("filters-block-all"), "could not reach loopback port 24307, inside");
  EXPECT_SAYS(prove_with("probe-crashes"), "not proven: a probe with the command's token exited");
}

int probe_behind_filters(int port) {
  char name[64] = {};
  ::GetUserObjectInformationA(::GetThreadDesktop(::GetCurrentThreadId()), UOI_NAME, name,
                              sizeof name, nullptr);
  const std::string_view filters = name;
  if (filters == "probe-crashes") return 1;
  const bool passes = filters == "no-filters" ||
                      (filters == "filters-as-planned" && port >= 24300 && port <= 24307);
  // Port 0 takes no connection.
  return probe_loopback(passes ? static_cast<std::uint16_t>(port) : 0);
}

}  // namespace
}  // namespace cordon::windows

// NOLINTNEXTLINE(bugprone-exception-escape): a misuse by a test may as well abort.
int main(int count, char** arguments) {
  using namespace cordon::windows;
  const std::string_view mode = count > 1 ? arguments[1] : "";
  if (mode == "faulty-runner") return stand_in::faulty_runner(arguments[2], arguments[3]);
  if (mode == probe_subcommand) return probe_behind_filters(std::stoi(arguments[2]));
  if (mode == "install") {
    stand_in::install();
  } else if (mode == "uninstall") {
    stand_in::uninstall();
  } else if (mode == "logons") {
    for (const std::string& account : stand_in::logons()) fmt::print("{}\n", account);
  } else {
    testing::InitGoogleTest(&count, arguments);
    return RUN_ALL_TESTS();
  }
}
