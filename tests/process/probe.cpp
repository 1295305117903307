// The command that the process tests run. Its first argument names one of the modes at the end.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <thread>

#ifdef _MSC_VER
#include <intrin.h>
#endif

#include "base/host.h"
#include "process/probe.h"
#include "process/system.h"
#include "support.h"

namespace cordon::test {
namespace {

using Arguments = std::vector<std::string>;

// Nothing that a failed test leaves behind lives longer.
constexpr auto lifetime = 3 * patience;

bool print(RawHandle to, std::string_view text) { return write_all(to, text).has_value(); }
bool report(std::string_view text) { return print(standard_handle(2), text); }

bool opens(const std::string& file, const char* mode) {
  std::FILE* stream = std::fopen(file.c_str(), mode);
  return stream != nullptr && std::fclose(stream) == 0;
}

bool await_file(const std::string& file) {
  return eventually([&] { return opens(file, "r"); }, lifetime);
}

Arguments self(Arguments arguments) {
  arguments.insert(arguments.begin(), current_host().value().executable.text());
  return arguments;
}

bool start_self(Arguments arguments) {
  const RawHandle errors = standard_handle(2);
  const RawHandle output = is_terminal(standard_handle(1)) ? errors : standard_handle(1);
  const Pipe input = make_pipe().value();
  return start_program(self(std::move(arguments)),
                       {input.read_end.get(), output != no_handle ? output : errors, errors});
}

// OUTPUT ERRORS STATUS
int say(const Arguments& words) {
  print(standard_handle(1), words.at(0));
  report(words.at(1));
  return std::stoi(words.at(2));
}

int cat(const Arguments& /*words*/) {
  std::string buffer(block_size, '\0');
  while (const size_t size = read_some(standard_handle(0), buffer).value()) {
    if (!print(standard_handle(1), {buffer.data(), size})) return 1;
  }
  return 0;
}

int crash(const Arguments& /*words*/) {
#ifdef _MSC_VER
  __ud2();
  return 0;
#else
  __builtin_trap();
#endif
}

int idle(const Arguments& /*words*/) {
  std::this_thread::sleep_for(lifetime);
  report("expired\n");
  return 0;
}

// BLOCKS
int flood(const Arguments& words) {
  for (std::uint64_t i = 0, count = std::stoull(words.at(0)); i < count; ++i) {
    if (!print(standard_handle(1), numbered_block(i))) return 1;
  }
  return opens("flooded", "w") ? 0 : 1;
}

// Leaves a descendant that writes for as long as anyone reads.
int leave_flood(const Arguments& /*words*/) {
  return report("left") && start_self({"flood", "10000000"}) ? 0 : 1;
}

// NAME: waits for the file `go`, then shows that it lives, and what it can still write.
int descendant(const Arguments& words) {
  const std::string& name = words.at(0);
  const Handle terminal = open_terminal_output();
  if (!opens(name + ".ready", "w") || !await_file("go")) return report("expired\n") ? 1 : 2;
  // More than a pipe holds: a terminal that nobody empties would stop it here.
  const std::string lines(1000, 'x');
  for (int i = 0; terminal && i < 400; ++i) print(terminal.get(), lines);
  opens(name + ".inside", "w");
  opens("../" + name + ".outside", "w");
  report(name + " lived\n");
  return 0;
}

int middle(const Arguments& /*words*/) { return start_self({"descendant", "orphan"}) ? 0 : 1; }

// `exit` or `stay`: starts a child, and a grandchild whose parent leaves at once.
int tree(const Arguments& words) {
  if (!start_self({"descendant", "child"}) || !start_self({"middle"}) ||
      !await_file("child.ready") || !await_file("orphan.ready")) {
    return 1;
  }
  print(open_terminal_output().get(), "last-words\n");
  report("ready\n");
  return words.at(0) == "stay" ? idle({}) : 0;
}

// `exit` or `stay`, then `terminal` or `pipes`: runs `tree` in a sandbox, from outside one. With
// `stay` it is killed when its input ends.
int caller(const Arguments& words) {
  Command command = test_command(self({"tree", words.at(0)}), words.at(1) == "terminal");
  command.streams[2] = standard_handle(2);
  const auto process = Sandbox(test_request(words.at(2))).spawn(command);
  if (!process) return report(process.error().message + "\n") ? 1 : 2;
  if (words.at(0) == "stay") {
    cat({});
    die();
  }
  return (*process)->wait({}).value().code;
}

// NUMBER: writes to a handle that it may or may not have.
int write_to(const Arguments& words) {
  print(handle_numbered(std::stoll(words.at(0))), "leaked");
  return 0;
}

// MEBIBYTES
int allocate(const Arguments& words) {
  return consume_memory(std::stoull(words.at(0)) << 20) ? 0 : 1;
}

// COUNT: has that many children at once.
int multiply(const Arguments& words) {
  const Pipe input = make_pipe().value();
  for (int i = std::stoi(words.at(0)); i > 0; --i) {
    const RawHandle errors = standard_handle(2);
    if (!start_program(self({"cat"}), {input.read_end.get(), errors, errors})) return 1;
  }
  return 0;
}

int await(const Arguments& words) { return await_file(words.at(0)) ? 0 : 1; }

int name_streams(const Arguments& /*words*/) {
  const auto kind = [](int index) { return is_terminal(standard_handle(index)) ? "tty" : "other"; };
  return report(fmt::format("{} {} {}\n", kind(0), kind(1), kind(2))) ? 0 : 1;
}

// Answers each line typed with the terminal's size, until one is `quit`.
int converse(const Arguments& /*words*/) {
  on_interrupt([] { std::_Exit(report("interrupted\n") ? 7 : 1); });
  const Handle keyboard = open_terminal_input();
  const Handle screen = open_terminal_output();
  report("ready\n");
  for (std::string line(100, '\0'); !line.starts_with("quit");) {
    // Ctrl-C ends a read on Windows before the handler has run.
    if (read_some(keyboard.get(), line).value_or(0) == 0) return idle({});
    const TerminalSize size = size_of_terminal(screen.get());
    report(fmt::format("{}x{}\n", size.rows, size.columns));
  }
  return print(screen.get(), "last-words\n") ? 0 : 1;
}

}  // namespace
}  // namespace cordon::test

// NOLINTNEXTLINE(bugprone-exception-escape): a misuse by a test may as well abort.
int main(int count, char** arguments) {
  using namespace cordon::test;
  const std::map<std::string, int (*)(const Arguments&)> modes{{"allocate", allocate},
                                                               {"await", await},
                                                               {"caller", caller},
                                                               {"cat", cat},
                                                               {"converse", converse},
                                                               {"crash", crash},
                                                               {"descendant", descendant},
                                                               {"flood", flood},
                                                               {"idle", idle},
                                                               {"leave-flood", leave_flood},
                                                               {"middle", middle},
                                                               {"multiply", multiply},
                                                               {"name-streams", name_streams},
                                                               {"say", say},
                                                               {"tree", tree},
                                                               {"write-to", write_to}};
  return count < 2 ? 2 : modes.at(arguments[1])({arguments + 2, arguments + count});
}
