// How every backend's processes behave. The command is always the program in probe.cpp.

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <random>
#include <thread>

#include "base/file_view.h"
#include "base/files.h"
#include "base/host.h"
#include "base/result.h"
#include "cordon/cordon.h"
#include "cordon/streams.h"
#include "process/probe.h"
#include "process/system.h"
#include "support.h"

namespace cordon::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Words = std::vector<std::string>;

constexpr bool on_windows = host_path_style == PathStyle::windows;

long long milliseconds_since(Clock::time_point start) { return (Clock::now() - start) / 1ms; }

// Reads through `last`, or without one until every writer has gone.
std::string read_text(RawHandle from, std::string_view last = {}) {
  std::string text;
  char next = 0;
  while ((last.empty() || !text.ends_with(last)) && must(read_some(from, {&next, 1})) == 1) {
    text += next;
  }
  return text;
}

// A command whose stderr is a pipe, and whose terminal, if it has one, is being read.
class Running {
 public:
  Running(const PolicyRequest& request, Command command) {
    Pipe errors = must(make_pipe());
    command.streams[2] = errors.write_end.get();
    process = must(Sandbox(request).spawn(command));
    errors_ = std::move(errors.read_end);
    if (!command.terminal) return;
    reader_ = must(OutputReader::open(process->terminal_output()));
    screen_thread_ = std::thread([this] {
      std::string buffer(block_size, '\0');
      while (const size_t size = reader_->read(buffer).value_or(0)) screen.append(buffer, 0, size);
    });
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { stop_reading(); }

  Outcome wait() {
    Outcome outcome = must(process->wait({}));
    stop_reading();
    return outcome;
  }

  void destroy() {
    stop_reading();
    process.reset();
  }

  RawHandle errors() const { return errors_.get(); }
  std::string line() const { return read_text(errors(), "\n"); }
  void type(std::string_view keys) const { must(write_all(process->terminal_input(), keys)); }

  std::unique_ptr<Process> process;
  std::string screen;  // Whole once `wait` has returned.

 private:
  void stop_reading() {
    if (!screen_thread_.joinable()) return;
    reader_->finish();
    screen_thread_.join();
  }

  Handle errors_;
  std::unique_ptr<OutputReader> reader_;
  std::thread screen_thread_;
};

class Processes : public testing::Test {
 protected:
  void SetUp() override {
    const Host host = must(current_host());
    const std::string* temp = on_windows ? host.environment.find("TEMP") : nullptr;
    scratch = must(Path::parse(temp != nullptr ? *temp : "/var/tmp", host_path_style))
                  .child(fmt::format("cordon-process-{:08x}", std::random_device()()));
    workspace = scratch.child("workspace");
    must(make_folders(workspace));
    set_variable("CORDON_HOME", scratch.child("home").text());
    request = test_request(workspace.text());
    program = host.executable.parent().child(on_windows ? "probe.exe" : "probe");
    // The build folder may lie in the host's /tmp, which a command does not see unasked.
    if (!on_windows) request.read.push_back(program.text());
  }

  void TearDown() override {
    // On Windows a folder stays while it is the working directory of a process that is leaving.
    EXPECT_TRUE(eventually([&] { return remove_tree(scratch).has_value(); }));
  }

  Command probe(Words arguments, bool terminal = false) const {
    arguments.insert(arguments.begin(), program.text());
    return test_command(std::move(arguments), terminal);
  }

  Captured run(Words arguments, size_t cap = 1 << 20) const {
    return must(Sandbox(request).capture(probe(std::move(arguments)), {.limit = cap}));
  }

  static bool exists(const Path& path) {
    return must(host_file_view()->info(path)).kind != FileKind::missing;
  }

  // `errors` is the stderr of the probe's `tree`, which both descendants hold.
  static void expect_none_left(RawHandle errors, Clock::time_point since) {
    EXPECT_EQ(read_text(errors), "");
    EXPECT_LT(Clock::now() - since, patience);
    fmt::print("The tree was gone after {} ms.\n", milliseconds_since(since));
  }

  void expect_both_live(RawHandle errors) const {
    must(write_file_atomically(workspace.child("go"), ""));
    const std::string said = read_text(errors);
    EXPECT_TRUE(said == "child lived\norphan lived\n" || said == "orphan lived\nchild lived\n")
        << said;
  }

  // MXC ends descendants with the command, as its plan says.
  bool ends_descendants() const { return request.backend == Backend::mxc; }

  void expect_survivors(RawHandle errors) const {
    if (!ends_descendants()) return expect_both_live(errors);
    must(write_file_atomically(workspace.child("go"), ""));
    expect_none_left(errors, Clock::now());
  }

  Path scratch;
  Path workspace;
  Path program;
  PolicyRequest request;
};

TEST_F(Processes, CaptureKeepsTheStreamsApart) {
  const Captured result = run({"say", "to out\n", "to err\n", "3"});
  EXPECT_EQ(result.out.text, "to out\n");
  EXPECT_EQ(result.err.text, "to err\n");
  EXPECT_EQ(result.outcome.ending, Ending::exited);
  EXPECT_EQ(result.outcome.code, 3);
}

TEST_F(Processes, CaptureSaysWhenItCut) {
  EXPECT_FALSE(run({"say", "12345", "", "0"}, 5).out.cut);
  const Captured result = run({"flood", "100"}, 1000);
  EXPECT_EQ(result.out.text, numbered_block(0).substr(0, 1000));
  EXPECT_TRUE(result.out.cut);
  EXPECT_FALSE(result.err.cut);
  EXPECT_EQ(result.outcome.code, 0) << "the command must be able to write the rest";
}

TEST_F(Processes, StdinStaysOpenUntilTheCallerClosesIt) {
  Pipe input = must(make_pipe());
  Pipe output = must(make_pipe());
  Command command = probe({"cat"});
  command.streams = {input.read_end.get(), output.write_end.get(), no_handle};
  const auto process = must(Sandbox(request).spawn(command));
  output.write_end.close();
  for (const char* line : {"one\n", "two\n"}) {
    must(write_all(input.write_end.get(), line));
    EXPECT_EQ(read_text(output.read_end.get(), "\n"), line);
  }
  input.write_end.close();
  EXPECT_EQ(read_text(output.read_end.get()), "");
  EXPECT_EQ(must(process->wait({})).code, 0);
}

TEST_F(Processes, WithoutStdinInputEndsAtOnce) {
  const Captured result = run({"cat"});
  EXPECT_EQ(result.out.text, "");
  EXPECT_EQ(result.outcome.code, 0);
}

TEST_F(Processes, CaptureFeedsMoreInputThanAPipeHolds) {
  std::string input;
  for (std::uint64_t i = 0; i < 32; ++i) input += numbered_block(i);
  EXPECT_TRUE(must(Sandbox(request).capture(probe({"cat"}), {.input = input})).out.text == input);
  EXPECT_EQ(
      must(Sandbox(request).capture(probe({"say", "", "", "5"}), {.input = input})).outcome.code,
      5);
}

TEST_F(Processes, CaptureCanBeCancelled) {
  std::stop_source stop;
  stop.request_stop();
  const Captured result =
      must(Sandbox(request).capture(probe({"idle"}), {.cancel = stop.get_token()}));
  EXPECT_EQ(result.outcome.ending, Ending::cancelled);
  EXPECT_EQ(result.err.text, "");
}

TEST_F(Processes, ACrashIsToldFromAnExit) {
  const Outcome outcome = run({"crash"}).outcome;
  // The illegal instruction, as an NTSTATUS and as a signal.
  EXPECT_EQ(outcome.ending, on_windows ? Ending::exited : Ending::signalled);
  EXPECT_EQ(outcome.code, on_windows ? static_cast<int>(0xc000001d) : 4);
}

TEST_F(Processes, ACommandThatNeverStartedIsAnError) {
  const auto kind = [&](const std::string& name) {
    const auto process = Sandbox(request).spawn(test_command({name}));
    return process ? std::optional<ErrorKind>() : process.error().kind;
  };
  must(write_file_atomically(workspace.child("text.exe"), "not a program"));
  EXPECT_EQ(kind("cordon-no-such-command"), ErrorKind::command_not_found);
  EXPECT_EQ(kind("./text.exe"), ErrorKind::command_not_runnable);
  EXPECT_EQ(kind(program.text()), std::nullopt);
}

TEST_F(Processes, OnlyTheStreamsAreInherited) {
  const auto leaked = [&](bool sandboxed) {
    Pipe secret = must(make_pipe());
    const Command command =
        probe({"write-to", std::to_string(make_inheritable(secret.write_end.get()))});
    if (sandboxed) {
      EXPECT_EQ(must(Sandbox(request).capture(command, {.limit = 100})).outcome.code, 0);
    } else {
      const Pipe other = must(make_pipe());
      EXPECT_TRUE(start_program(
          command.arguments, {other.read_end.get(), other.write_end.get(), other.write_end.get()},
          true));
    }
    secret.write_end.close();
    return read_text(secret.read_end.get());
  };
  EXPECT_EQ(leaked(false), "leaked");
  EXPECT_EQ(leaked(true), "");
}

TEST_F(Processes, ACancelIsNeverReportedAsATimeout) {
  for (auto timeout = 500ms;; timeout *= 4) {
    request.limits.timeout = timeout;
    const auto start = Clock::now();
    Running command(request, probe({"idle"}));
    command.process->cancel();
    if (Clock::now() - start > timeout / 2) continue;  // The timeout may really have been first.
    std::this_thread::sleep_for(timeout);
    EXPECT_EQ(command.wait().ending, Ending::cancelled);
    return;
  }
}

TEST_F(Processes, CaptureReturnsWhileADescendantKeepsWriting) {
  const auto start = Clock::now();
  const Captured result = run({"leave-flood"});
  EXPECT_LT(Clock::now() - start, patience);
  EXPECT_EQ(result.err.text, "left");
  EXPECT_EQ(result.outcome.code, 0);
}

TEST_F(Processes, CaptureReturnsWhileDescendantsHoldItsPipes) {
  const auto start = Clock::now();
  EXPECT_EQ(run({"tree", "exit"}).err.text, "ready\n");
  EXPECT_LT(Clock::now() - start, patience);
  must(write_file_atomically(workspace.child("go"), ""));
  if (ends_descendants()) return;
  for (const char* proof : {"child.inside", "orphan.inside"}) {
    EXPECT_EQ(run({"await", proof}).outcome.code, 0) << proof;
  }
}

TEST_F(Processes, SurvivorsStayConfined) {
  if (under_wine()) GTEST_SKIP() << "Wine does not enforce tokens or ACLs";
  if (ends_descendants()) GTEST_SKIP() << "this backend leaves no survivors";
  Running command(request, probe({"tree", "exit"}));
  ASSERT_EQ(command.line(), "ready\n");
  command.wait();
  command.destroy();
  expect_both_live(command.errors());
  for (const std::string name : {"child", "orphan"}) {
    EXPECT_TRUE(exists(workspace.child(name + ".inside")));
    EXPECT_FALSE(exists(scratch.child(name + ".outside")));
  }
}

TEST_F(Processes, MemoryIsLimited) {
  if (under_wine()) GTEST_SKIP() << "Wine does not enforce a job's memory limit";
  request.limits.memory_bytes = 64 << 20;
  EXPECT_EQ(run({"allocate", "16"}).outcome.code, 0);
  const Outcome outcome = run({"allocate", "256"}).outcome;
  EXPECT_NE(outcome.code, 0);
  // Without a cgroup, Linux fails the request and tells nobody else.
  if (on_windows || outcome.ending != Ending::exited) {
    EXPECT_EQ(outcome.ending, Ending::over_limit);
    EXPECT_TRUE(outcome.problem.contains("memory")) << outcome.problem;
  }
}

TEST_F(Processes, ProcessesAreLimited) {
  if (under_wine()) GTEST_SKIP() << "Wine does not enforce a job's process limit";
  request.limits.processes = 8;
  const auto few = Sandbox(request).capture(probe({"multiply", "3"}), {.limit = 100});
  if (!few) {
    EXPECT_TRUE(few.error().message.contains("needs a cgroup")) << few.error().message;
    GTEST_SKIP() << few.error().message;
  }
  EXPECT_EQ(few->outcome.code, 0);
  const Outcome outcome = run({"multiply", "20"}).outcome;
  EXPECT_EQ(outcome.code, 1);
  if (on_windows || outcome.ending != Ending::exited) {
    EXPECT_EQ(outcome.ending, Ending::over_limit);
    EXPECT_TRUE(outcome.problem.contains("process")) << outcome.problem;
  }
}

TEST_F(Processes, AGibibyteArrivesIntactInBoundedMemory) {
  const std::uint64_t blocks = (1 << 30) / block_size;
  const size_t memory_before = own_usage().peak_memory;
  const auto start = Clock::now();
  Pipe output = must(make_pipe());
  Command command = probe({"flood", std::to_string(blocks)});
  command.streams[1] = output.write_end.get();
  const auto process = must(Sandbox(request).spawn(command));
  output.write_end.close();

  const auto reader = must(OutputReader::open(output.read_end.get()));
  std::string block(block_size, '\0');
  for (std::uint64_t i = 0; i < blocks; ++i) {
    for (size_t filled = 0; filled < block_size;) {
      const size_t size = must(reader->read(std::span(block).subspan(filled)));
      ASSERT_NE(size, 0U) << "in block " << i;
      filled += size;
    }
    ASSERT_TRUE(block == numbered_block(i)) << "in block " << i;
  }
  EXPECT_EQ(must(reader->read(block)), 0U);
  EXPECT_EQ(must(process->wait({})).code, 0);
  const size_t growth = own_usage().peak_memory - memory_before;
  EXPECT_LT(growth, 32U << 20);
  fmt::print("1 GiB in {} ms; peak memory grew by {} KiB.\n", milliseconds_since(start),
             growth / 1024);
}

TEST_F(Processes, ASlowReaderHoldsTheCommandBack) {
  Pipe output = must(make_pipe());
  Command command = probe({"flood", "128"});
  command.streams[1] = output.write_end.get();
  const auto process = must(Sandbox(request).spawn(command));
  output.write_end.close();

  std::string buffer(block_size, '\0');
  size_t total = must(read_some(output.read_end.get(), buffer));
  std::this_thread::sleep_for(500ms);
  EXPECT_FALSE(exists(workspace.child("flooded")));
  while (const size_t size = must(read_some(output.read_end.get(), buffer))) total += size;
  EXPECT_EQ(total, 128 * block_size);
  EXPECT_TRUE(exists(workspace.child("flooded")));
}

TEST_F(Processes, ManyLaunchesFromManyThreadsLeakNothing) {
  // Each launch takes Wine some fifty times as long.
  const int launches = under_wine() ? 64 : 1000;
  const auto launch_many = [&](int count) {
    const Sandbox sandbox(request);
    std::atomic<int> next = 0;
    std::vector<std::jthread> threads(16);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = next++; i < count; i = next++) {
          const auto result =
              sandbox.capture(probe({"say", std::to_string(i), "", "0"}), {.limit = 100});
          EXPECT_EQ(result ? result->out.text : result.error().message, std::to_string(i));
        }
      });
    }
  };
  const auto leaves_nothing = [&] {
    const Usage before = own_usage();
    const auto start = Clock::now();
    launch_many(launches);
    fmt::print("{} launches in {} ms.\n", launches, milliseconds_since(start));
    // Linux tears the last sandboxes down in the background.
    const auto is_as_before = [&] {
      const Usage after = own_usage();
      return after.handles <= before.handles && after.children <= before.children;
    };
    return eventually(is_as_before, 10s);
  };
  // What is made once for the process is no leak, and some of it only when threads first contend.
  launch_many(16);
  EXPECT_TRUE(leaves_nothing() || leaves_nothing() || leaves_nothing());
  must(host_file_view()->list(workspace, [](std::string_view name, FileKind) {
    ADD_FAILURE() << name << " was left in the workspace";
  }));
}

// The parameter says whether the command has a terminal.
class Trees : public Processes, public testing::WithParamInterface<bool> {
 protected:
  // Starts the probe's `caller`, and returns its stdin and stderr. With `exit` it has ended by
  // then.
  std::pair<Handle, Handle> start_caller(const std::string& then) const {
    Pipe input = must(make_pipe());
    Pipe errors = must(make_pipe());
    EXPECT_TRUE(start_program(
        {program.text(), "caller", then, GetParam() ? "terminal" : "pipes", workspace.text()},
        {input.read_end.get(), errors.write_end.get(), errors.write_end.get()}, then == "exit"));
    return {std::move(input.write_end), std::move(errors.read_end)};
  }
};

INSTANTIATE_TEST_SUITE_P(On, Trees, testing::Bool(),
                         [](const auto& test) { return test.param ? "Terminal" : "Pipes"; });

TEST_P(Trees, DescendantsSurviveANormalExit) {
  request.limits.timeout = 2 * patience;
  Running command(request, probe({"tree", "exit"}, GetParam()));
  ASSERT_EQ(command.line(), "ready\n");
  const Outcome outcome = command.wait();
  EXPECT_EQ(outcome.ending, Ending::exited);
  EXPECT_EQ(outcome.problem, "");
  EXPECT_EQ(command.screen.contains("last-words"), GetParam()) << command.screen;
  command.process->cancel();  // Too late to have an effect.
  command.destroy();
  expect_survivors(command.errors());
}

TEST_P(Trees, DescendantsSurviveTheCallerOfANormalExit) {
  const auto [input, errors] = start_caller("exit");
  ASSERT_EQ(read_text(errors.get(), "\n"), "ready\n");
  expect_survivors(errors.get());
}

TEST_P(Trees, ACancelLeavesNone) {
  Running command(request, probe({"tree", "stay"}, GetParam()));
  ASSERT_EQ(command.line(), "ready\n");
  const auto start = Clock::now();
  const std::jthread canceller([&] { command.process->cancel(); });
  const Outcome outcome = command.wait();
  EXPECT_EQ(outcome.ending, Ending::cancelled);
  EXPECT_EQ(outcome.problem, "");
  expect_none_left(command.errors(), start);
}

TEST_P(Trees, DestroyingTheProcessLeavesNone) {
  Running command(request, probe({"tree", "stay"}, GetParam()));
  ASSERT_EQ(command.line(), "ready\n");
  const auto start = Clock::now();
  command.destroy();
  expect_none_left(command.errors(), start);
}

TEST_P(Trees, ATimeoutLeavesNoneThoughNobodyWaits) {
  for (auto timeout = 500ms; timeout < 2 * patience; timeout *= 4) {
    request.limits.timeout = timeout;
    Running command(request, probe({"tree", "stay"}, GetParam()));
    const auto due = Clock::now() + timeout;
    const bool had_grown = command.line() == "ready\n";
    expect_none_left(command.errors(), due);
    EXPECT_EQ(command.wait().ending, Ending::timed_out);
    if (had_grown) return;
    for (const char* name : {"child.ready", "orphan.ready"})
      must(remove_tree(workspace.child(name)));
  }
  FAIL() << "the tree never grew";
}

TEST_P(Trees, TheCallersDeathLeavesNone) {
  auto [input, errors] = start_caller("stay");
  ASSERT_EQ(read_text(errors.get(), "\n"), "ready\n");
  const auto start = Clock::now();
  input.close();
  expect_none_left(errors.get(), start);
}

using Terminals = Processes;

TEST_F(Terminals, CarryKeysSizeAndTheLastOutput) {
  Command request_for_size = probe({"converse"}, true);
  request_for_size.terminal = {.size = {30, 100}, .streams = {true, true, false}};
  Running command(request, request_for_size);
  ASSERT_EQ(command.line(), "ready\n");
  command.type("quit\r");
  EXPECT_EQ(command.line(), "30x100\n");
  EXPECT_EQ(command.wait().code, 0);
  EXPECT_TRUE(command.screen.contains("last-words")) << command.screen;
}

TEST_F(Terminals, LeaveRedirectedStreamsAlone) {
  Pipe output = must(make_pipe());
  Command say = probe({"say", "to out\n", "to err\n", "0"});
  say.terminal = {.streams = {true, false, false}};
  say.streams[1] = output.write_end.get();
  Running command(request, say);
  output.write_end.close();
  EXPECT_EQ(command.wait().code, 0);
  EXPECT_EQ(read_text(output.read_end.get()), "to out\n");
  EXPECT_EQ(command.line(), "to err\n");
  EXPECT_FALSE(command.screen.contains("to ")) << command.screen;
}

TEST_F(Terminals, ServeTheOtherStreams) {
  EXPECT_EQ(run({"name-streams"}).err.text, "other other other\n");
  EXPECT_EQ(Running(request, probe({"name-streams"}, true)).line(), "tty tty other\n");
}

TEST_F(Terminals, Resize) {
  if (under_wine()) GTEST_SKIP() << "Wine does not implement ResizePseudoConsole";
  Running command(request, probe({"converse"}, true));
  ASSERT_EQ(command.line(), "ready\n");
  must(command.process->resize({50, 132}));
  // On Windows the size and the keys travel through different pipes.
  std::string size;
  for (int tries = 0; tries < 100 && size != "50x132\n"; ++tries) {
    command.type("\r");
    size = command.line();
  }
  EXPECT_EQ(size, "50x132\n");
}

TEST_F(Terminals, CtrlCRunsTheCommandsHandler) {
  if (under_wine()) GTEST_SKIP() << "Wine's ConPTY does not deliver Ctrl-C to a handler";
  Running command(request, probe({"converse"}, true));
  ASSERT_EQ(command.line(), "ready\n");
  command.type("\x03");
  EXPECT_EQ(command.line(), "interrupted\n");
  const Outcome outcome = command.wait();
  EXPECT_EQ(outcome.ending, Ending::exited);
  EXPECT_EQ(outcome.code, 7);
}

}  // namespace
}  // namespace cordon::test
