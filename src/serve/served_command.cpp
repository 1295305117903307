#include "serve/served_command.h"

#include <thread>

#include "base/shortage.h"
#include "cordon/cordon.h"
#include "hint/wait.h"

namespace cordon::serve {
namespace {

using namespace protocol;

constexpr size_t max_waiting_input = size_t{64} << 20;

}  // namespace

ServedCommand::ServedCommand(ServeRequest request, Send send)
    : request_(std::move(request)),
      send_(std::move(send)),
      input_open_(request_.stdin_open || request_.terminal) {}

Body ServedCommand::run(Command command) {
  Result<Outcome> outcome;
  try {
    outcome = run_to_end(std::move(command));
  } catch (const std::exception& error) {
    outcome = explain_exception(error);
  }
  terminate();  // For the input's thread, and for a command that an error left running.
  const std::scoped_lock lock(mutex_);
  if (fault_) return Fault{Stage::read_spawn_request, *fault_};
  if (!outcome) return Fault{Stage::spawn_child, outcome.error()};
  return Exit{*std::move(outcome)};
}

Result<Outcome> ServedCommand::run_to_end(Command command) {
  command.arguments = request_.command;
  std::array<Pipe, 3> pipes;
  if (request_.terminal) command.terminal = TerminalRequest{*request_.terminal};
  for (size_t i = request_.stdin_open ? 0 : 1; !request_.terminal && i < pipes.size(); ++i) {
    CORDON_ASSIGN(pipes[i], make_pipe());
    command.streams[i] = (i == 0 ? pipes[i].read_end : pipes[i].write_end).get();
  }
  CORDON_ASSIGN(const std::shared_ptr<Process> process, Sandbox(request_.policy).spawn(command));
  for (Handle* commands_end : {&pipes[0].read_end, &pipes[1].write_end, &pipes[2].write_end})
    commands_end->close();
  attach(process);
  send_(SpawnReady{});

  if (request_.terminal || request_.stdin_open) {
    // Not joined: a descendant may keep stdin open and never read.
    std::thread([self = shared_from_this(), pipe = std::move(pipes[0].write_end),
                 terminal = process->terminal_input()] {
      self->pass_input(pipe ? pipe.get() : terminal);
    }).detach();
  }
  const auto sink = [this](RawHandle handle, Output::From from) {
    return OutputSink{handle, [this, from](std::string_view piece) { pass_output(piece, from); }};
  };
  if (request_.terminal)
    return wait_with_hint(*process,
                          std::array{sink(process->terminal_output(), Output::From::out)});
  return wait_with_hint(*process, std::array{sink(pipes[1].read_end.get(), Output::From::out),
                                             sink(pipes[2].read_end.get(), Output::From::err)});
}

// The client may have said more while the command was starting.
void ServedCommand::attach(const std::shared_ptr<Process>& process) {
  const std::scoped_lock lock(mutex_);
  process_ = process;
  if (size_) static_cast<void>(process->resize(*size_));
  if (ending_) process->cancel();
}

Result<> ServedCommand::take(Body body) {
  if (std::holds_alternative<Terminate>(body)) {
    terminate();
    return {};
  }
  const std::scoped_lock lock(mutex_);
  if (auto* input = std::get_if<Stdin>(&body)) {
    if (!input_open_) return fail("`stdin` came, and stdin is not open; set `stdin_open`");
    if (input->data.empty()) return {};
    input_size_ += input->data.size();
    if (input_size_ > max_waiting_input)
      return fail("over {} bytes of input wait to be read", max_waiting_input);
    input_.push_back(std::move(input->data));
  } else if (std::holds_alternative<CloseStdin>(body)) {
    input_open_ = false;
  } else if (const auto* ack = std::get_if<Ack>(&body)) {
    unacknowledged_ -= std::min(unacknowledged_, ack->bytes);
  } else if (const auto* resize = std::get_if<Resize>(&body)) {
    if (!request_.terminal) return fail("`resize` came, and the command has no terminal");
    size_ = resize->size;
    if (process_) return process_->resize(resize->size);
  } else {
    return fail("a `{}` message came for a command that is running", name_of(body));
  }
  changed_.notify_all();
  return {};
}

void ServedCommand::terminate(std::optional<Error> fault) {
  const std::scoped_lock lock(mutex_);
  ending_ = true;
  if (!fault_) fault_ = std::move(fault);
  if (process_) process_->cancel();
  changed_.notify_all();
}

void ServedCommand::pass_input(RawHandle to) {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return ending_ || !input_open_ || !input_.empty(); });
    if (ending_ || input_.empty()) return;
    const std::string data = std::move(input_.front());
    input_.pop_front();
    lock.unlock();
    static_cast<void>(write_all(to, data));  // The command need not read all of it.
    lock.lock();
    input_size_ -= data.size();
  }
}

void ServedCommand::pass_output(std::string_view rest, Output::From from) {
  const std::uint64_t window = request_.output_window.value_or(UINT64_MAX);
  while (!rest.empty()) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ending_ || unacknowledged_ < window; });
    if (ending_) return;
    const std::string_view part = rest.substr(0, window - unacknowledged_);
    unacknowledged_ += part.size();
    lock.unlock();
    send_(Output{std::string(part), from});
    rest.remove_prefix(part.size());
  }
}

}  // namespace cordon::serve
