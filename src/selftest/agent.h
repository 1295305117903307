#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"
#include "base/result.h"
#include "cordon/streams.h"

// The confined side. A step is an action and its words, as in `rename a ../b`; several are joined
// by `;`. The agent greets with what confines it, then reads a step a line from stdin and answers
// each with a line. Three steps are about the agent itself: `process-id`, and `hand-over` and
// `leave`, which give its streams to a child and then wait for it, or exit.
namespace cordon::selftest {

inline constexpr std::string_view agent_subcommand = "selftest-agent";
inline constexpr std::string_view done_mark = "done: ";
inline constexpr std::string_view refused_mark = "refused: ";

// An action's words. Paths are taken from `base`.
struct Operands {
  Path base;
  std::vector<std::string_view> words;

  Result<Path> path(size_t index = 0) const;
  Result<unsigned> number(size_t index = 0) const;
};

struct Action {
  std::string_view name;
  size_t word_count;
  Result<> (*act)(const Operands&);
};

// Stops at the first action that fails.
Result<> perform(std::string_view step, const Path& base);

// Given a step, performs that alone.
Result<int> run_agent(std::span<const std::string> steps);

// The folder that `TMP` names.
Result<Path> temp_folder();

// Starts another agent that answers into `child_end`, and expects its answer at `own_end`.
Result<> hear_child(RawHandle own_end, Handle child_end);

}  // namespace cordon::selftest
