#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "protocol/message.h"

namespace cordon::serve {

// One command of `cordon serve`. `run` has a thread to itself, and the rest never wait.
class ServedCommand : public std::enable_shared_from_this<ServedCommand> {
 public:
  using Send = std::function<void(protocol::Body)>;

  ServedCommand(protocol::ServeRequest request, Send send);

  // Returns the last message, for the caller to send. `command` has what the server decides.
  protocol::Body run(Command command);
  // A later message of the client's. Fails for one that is out of place.
  Result<> take(protocol::Body body);
  // With `fault`, that is the last message.
  void terminate(std::optional<Error> fault = std::nullopt);

 private:
  Result<Outcome> run_to_end(Command command);
  void attach(const std::shared_ptr<Process>& process);
  void pass_input(RawHandle to);
  void pass_output(std::string_view rest, protocol::Output::From from);

  const protocol::ServeRequest request_;
  const Send send_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Process> process_;
  std::optional<TerminalSize> size_;
  std::deque<std::string> input_;
  size_t input_size_ = 0;
  bool input_open_;
  std::uint64_t unacknowledged_ = 0;
  bool ending_ = false;
  std::optional<Error> fault_;
};

}  // namespace cordon::serve
