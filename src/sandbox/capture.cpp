#include <algorithm>
#include <thread>

#include "base/result.h"
#include "cordon/cordon.h"
#include "hint/wait.h"

namespace cordon {
namespace {

OutputSink collector(RawHandle from, size_t limit, CapturedStream& into) {
  return {from, [limit, &into](std::string_view piece) {
            const size_t kept = std::min(piece.size(), limit - into.text.size());
            into.text.append(piece.substr(0, kept));
            into.cut |= kept < piece.size();
          }};
}

}  // namespace

Result<Captured> Sandbox::capture(Command command, CaptureOptions options) const {
  const auto on_terminal = [&](size_t stream) {
    return command.terminal && command.terminal->streams[stream];
  };
  if (options.input && on_terminal(0))
    return fail("input cannot be given to a command whose stdin is a terminal");
  if (command.terminal && !on_terminal(1))
    return fail("to capture a terminal, stdout must be on it");
  Pipe in;
  if (options.input) {
    CORDON_ASSIGN(in, make_pipe());
    command.streams[0] = in.read_end.get();
  }
  CORDON_ASSIGN(Pipe out, make_pipe());
  CORDON_ASSIGN(Pipe err, make_pipe());
  command.streams[1] = out.write_end.get();
  command.streams[2] = err.write_end.get();
  CORDON_ASSIGN(const auto process, spawn(command));
  in.read_end.close();
  out.write_end.close();
  err.write_end.close();

  if (options.input) {
    // Not joined: a descendant may keep stdin open and never read. Nor need the command read it
    // all.
    std::thread([to = std::move(in.write_end), text = *std::move(options.input)] {
      static_cast<void>(write_all(to.get(), text));
    }).detach();
  }
  Captured captured;
  const std::array sinks{
      collector(command.terminal ? process->terminal_output() : out.read_end.get(), options.limit,
                captured.out),
      collector(err.read_end.get(), options.limit, captured.err)};
  const std::stop_callback on_cancel(options.cancel, [&] { process->cancel(); });
  CORDON_ASSIGN(captured.outcome, wait_with_hint(*process, sinks));
  return captured;
}

}  // namespace cordon
