#include "selftest/agent.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <optional>

#include "base/file_view.h"
#include "base/files.h"
#include "base/host.h"
#include "base/text.h"
#include "selftest/sockets.h"
#include "selftest/system.h"

namespace cordon::selftest {
namespace {

Result<Child> start_agent(std::vector<std::string> steps, RawHandle input, RawHandle output) {
  CORDON_ASSIGN(const Host host, current_host());
  steps.emplace(steps.begin(), agent_subcommand);
  return Child::start(host.executable, steps, input, output);
}

// Nothing at the end of input. It reads no further, since another agent may take over.
std::optional<std::string> read_line(RawHandle from) {
  std::string line;
  for (char next = 0; read_some(from, {&next, 1}).value_or(0) == 1; line += next) {
    if (next == '\n') return line;
  }
  return std::nullopt;
}

Result<> read_file(const Operands& given) {
  CORDON_ASSIGN(const Path file, given.path());
  CORDON_ASSIGN(const std::string text, host_file_view()->read(file, 1 << 20));
  if (text.empty()) return fail("{} appears empty", file);
  return {};
}

Result<> list_names(const Operands& given) {
  CORDON_ASSIGN(const Path folder, given.path());
  bool any = false;
  CORDON_TRY(host_file_view()->list(folder, [&](std::string_view, FileKind) { any = true; }));
  if (!any) return fail("{} appears empty", folder);
  return {};
}

Result<> ensure_folder(const Operands& given) {
  CORDON_ASSIGN(const Path folder, given.path());
  return make_folders(folder);
}

// The words are an action and a path, which is taken from the temp folder.
Result<> in_temp(const Operands& given) {
  CORDON_ASSIGN(const Path temp, temp_folder());
  return perform(fmt::format("{} {}", given.words[0], given.words[1]), temp);
}

Result<> find_variable(const Operands& given) {
  CORDON_ASSIGN(const Host host, current_host());
  if (host.environment.find(given.words[0]) == nullptr) return fail("it is not set");
  return {};
}

Result<> use_memory(const Operands& given) {
  CORDON_ASSIGN(const size_t mebibytes, given.number());
  const size_t size = mebibytes << 20;
  const std::unique_ptr<void, void (*)(void*)> block(std::malloc(size), std::free);
  if (!block) return fail("cannot allocate {} MiB", mebibytes);
  for (size_t at = 0; at < size; at += 4096) static_cast<volatile char*>(block.get())[at] = 1;
  return {};
}

Result<> have_children(const Operands& given) {
  CORDON_ASSIGN(const unsigned count, given.number());
  CORDON_ASSIGN(const Pipe input, make_pipe());
  std::vector<Child> children;
  while (children.size() < count) {
    CORDON_ASSIGN(Pipe output, make_pipe());
    CORDON_ASSIGN(Child child, start_agent({}, input.read_end.get(), output.write_end.get()));
    children.push_back(std::move(child));
    output.write_end.close();
    if (!read_line(output.read_end.get())) return fail("child {} ended at once", children.size());
  }
  return {};
}

Result<> pipe_from_child(const Operands& /*none*/) {
  CORDON_ASSIGN(Pipe pipe, make_pipe());
  return hear_child(pipe.read_end.get(), std::move(pipe.write_end));
}

Result<> have_terminal(const Operands& /*none*/) {
  if (is_terminal(standard_handle(0)) && is_terminal(standard_handle(1))) return {};
  return fail("stdin and stdout are not both a terminal");
}

constexpr Action portable_actions[] = {
    {"answer", 0, [](const Operands&) { return Result<>(); }},
    {"read", 1, read_file},
    {"list", 1, list_names},
    {"ensure-folder", 1, ensure_folder},
    {"in-temp", 2, in_temp},
    {"variable", 1, find_variable},
    {"memory", 1, use_memory},
    {"children", 1, have_children},
    {"pipe-from-child", 0, pipe_from_child},
    {"terminal", 0, have_terminal},
};

Result<> perform_one(std::string_view text, const Path& base) {
  const std::vector<std::string_view> words = split(text, " ");
  for (const auto actions :
       {std::span<const Action>(portable_actions), socket_actions(), system_actions()}) {
    for (const Action& action : actions) {
      if (words.size() == action.word_count + 1 && words.front() == action.name)
        return action.act({base, {words.begin() + 1, words.end()}});
    }
  }
  // A step that was mistyped must not look like one that was denied.
  return with_kind(ErrorKind::command_not_found, fail("`{}` is no step", text));
}

Result<> answer(std::string_view mark, std::string_view text) {
  return write_all(standard_handle(1), fmt::format("{}{}\n", mark, printable(text)));
}

// A child takes over the streams, and its greeting is the answer.
Result<int> hand_over(bool stays) {
  CORDON_ASSIGN(Child child, start_agent({}, standard_handle(0), standard_handle(1)));
  if (stays) return child.wait();
  child.let_live();
  return 0;
}

Result<> perform_and_answer(std::string_view step, const Path& base) {
  const Result<> done = perform(step, base);
  if (done) return answer(done_mark, step);
  if (done.error().kind == ErrorKind::command_not_found) return done;
  return answer(refused_mark, done.error().message);
}

}  // namespace

Result<Path> Operands::path(size_t index) const { return base.join(words[index]); }

Result<unsigned> Operands::number(size_t index) const {
  const std::string_view word = words[index];
  unsigned value = 0;
  if (std::from_chars(word.data(), word.data() + word.size(), value).ec != std::errc())
    return fail("`{}` is no number", word);
  return value;
}

Result<> perform(std::string_view step, const Path& base) {
  for (const std::string_view action : split(step, ";")) CORDON_TRY(perform_one(action, base));
  return {};
}

Result<Path> temp_folder() {
  CORDON_ASSIGN(const Host host, current_host());
  const std::string* folder = host.environment.find("TMP");
  if (folder == nullptr) return fail("TMP is not set");
  return Path::parse(*folder, host_path_style);
}

Result<> hear_child(RawHandle own_end, Handle child_end) {
  CORDON_ASSIGN(const Pipe input, make_pipe());
  CORDON_ASSIGN(const Child child, start_agent({"answer"}, input.read_end.get(), child_end.get()));
  child_end.close();
  if (read_line(own_end).value_or("").starts_with(done_mark)) return {};
  return fail("the child gave no answer, and ended with status {:#x}",
              static_cast<unsigned>(child.wait()));
}

Result<int> run_agent(std::span<const std::string> steps) {
  CORDON_ASSIGN(const Host host, current_host());
  if (!steps.empty()) {
    for (const std::string& step : steps) CORDON_TRY(perform_and_answer(step, host.cwd));
    return 0;
  }
  CORDON_TRY(answer(done_mark, describe_confinement()));
  while (const auto step = read_line(standard_handle(0))) {
    if (*step == "hand-over" || *step == "leave") return hand_over(*step == "hand-over");
    CORDON_TRY(*step == "process-id" ? answer(done_mark, std::to_string(own_process_id()))
                                     : perform_and_answer(*step, host.cwd));
  }
  return 0;
}

}  // namespace cordon::selftest
