#include "serve/server.h"

#include <map>
#include <thread>

#include "base/shortage.h"
#include "cordon/cordon.h"
#include "protocol/frame.h"
#include "serve/room.h"
#include "serve/served_command.h"

namespace cordon::serve {
namespace {

using protocol::Fault;
using protocol::Message;

constexpr size_t max_commands = 1000;
constexpr size_t max_idle_threads = 4;
// For the last frames, which a client that has closed its requests may never take.
constexpr std::chrono::seconds time_to_finish{5};

// One thread at a time reads requests. On a `spawn_request` it hands the reading to another and
// runs the command itself, which is quicker than waking a thread to run it.
//
// Each thread shares in owning the server, since it may outlast `run_server`.
class Server : public std::enable_shared_from_this<Server> {
 public:
  explicit Server(ServerOptions options) : options_(std::move(options)) {}

  Result<> serve_until_input_ends() {
    std::unique_lock lock(mutex_);
    CORDON_TRY(add_thread());
    changed_.wait(lock, [&] { return input_ended_; });
    return reading_;
  }

  void end_all() {
    std::unique_lock lock(mutex_);
    for (const auto& [id, command] : commands_) command->terminate();
    changed_.wait_for(lock, time_to_finish, [&] { return running_ == 0; });
  }

  // A client that has gone ends the requests too, which is what stops the commands.
  void send(const Message& message) {
    auto frame = protocol::encode_frame(protocol::encode(message));
    if (!frame) {  // An error may repeat most of its request, and the client waits for it.
      const Fault fault{protocol::Stage::spawn_child,
                        fail("the command failed, with an error too long for a frame").error()};
      frame = protocol::encode_frame(protocol::encode({fault, message.id}));
    }
    const std::scoped_lock lock(sending_);
    if (frame) static_cast<void>(write_all(options_.answers, *frame));
  }

 private:
  struct Started {
    std::uint64_t id = 0;
    std::shared_ptr<ServedCommand> command;
  };

  Result<> add_thread() {
    try {
      std::thread([self = shared_from_this()] { self->work(); }).detach();
    } catch (const std::system_error& error) {
      return explain_exception(error);
    }
    ++idle_;
    return {};
  }

  void work() {
    std::unique_lock lock(mutex_);
    for (;; ++idle_) {
      reader_wanted_.wait(lock, [&] { return !has_reader_ || input_ended_; });
      if (input_ended_) return;
      has_reader_ = true;
      --idle_;
      lock.unlock();
      Started started;
      Result<> read = read_until_a_command(started);
      if (started.command) run(started);
      lock.lock();
      if (!started.command) {
        reading_ = std::move(read);
        input_ended_ = true;
        changed_.notify_all();
        reader_wanted_.notify_all();
        return;
      }
      if (--running_ == 0 && input_ended_) changed_.notify_all();
      if (idle_ >= max_idle_threads) return;
    }
  }

  // Or until the input ends.
  Result<> read_until_a_command(Started& started) try {
    while (!started.command) {
      CORDON_ASSIGN(const auto payload, parser_.next());
      if (payload) {
        handle(*payload, started);
        continue;
      }
      CORDON_ASSIGN(const size_t size, read_some(options_.requests, buffer_));
      if (size == 0) return parser_.finish();
      parser_.feed({buffer_.data(), size});
    }
    return {};
  } catch (const std::bad_alloc&) {
    return fail("out of memory");
  }

  void handle(std::string_view payload, Started& started) {
    auto message = protocol::decode(payload, protocol::Dialect::serve);
    const std::uint64_t id = message ? message->id : protocol::id_of(payload);
    std::shared_ptr<ServedCommand> command;
    {
      const std::scoped_lock lock(mutex_);
      if (const auto found = commands_.find(id); found != commands_.end()) command = found->second;
    }
    Result<> handled;
    if (!message) {
      handled = Failure(message.error());
    } else if (command) {
      handled = command->take(std::move(message->body));
    } else if (auto* request = std::get_if<protocol::ServeRequest>(&message->body)) {
      handled = start(id, std::move(*request), started);
    }
    if (handled) return;
    if (command) {
      command->terminate(handled.error());
    } else {
      send({Fault{protocol::Stage::read_spawn_request, handled.error()}, id});
    }
  }

  Result<> start(std::uint64_t id, protocol::ServeRequest request, Started& started) {
    if (id == 0) return fail("a `spawn_request` needs an `id` above 0");
    if (request.output_window == 0U) return fail("`output_window` must be above 0");
    const std::scoped_lock lock(mutex_);
    if (commands_.size() == max_commands)
      return fail("{} commands are running already", max_commands);
    if (idle_ == 0) CORDON_TRY(add_thread());
    auto command = std::make_shared<ServedCommand>(
        std::move(request), [this, id](protocol::Body body) { send({std::move(body), id}); });
    commands_.emplace(id, command);
    started = {id, std::move(command)};
    ++running_;
    return {};
  }

  void run(const Started& started) {
    std::unique_lock lock(mutex_);
    has_reader_ = false;
    lock.unlock();
    reader_wanted_.notify_one();
    protocol::Body last = started.command->run(
        {.notify = options_.notify, .skip_enforcement_check = options_.skip_enforcement_check});
    lock.lock();
    // First, since the client may use the id again as soon as it hears.
    commands_.erase(started.id);
    lock.unlock();
    send({std::move(last), started.id});
  }

  const ServerOptions options_;
  const Sandbox keeps_a_launch_ready_;
  protocol::FrameParser parser_;  // The reader's, as is the buffer.
  std::vector<char> buffer_ = std::vector<char>(size_t{256} << 10);
  std::mutex sending_;
  std::mutex mutex_;
  std::condition_variable reader_wanted_;
  std::condition_variable changed_;
  std::map<std::uint64_t, std::shared_ptr<ServedCommand>> commands_;
  size_t running_ = 0;
  size_t idle_ = 0;
  bool has_reader_ = false;
  bool input_ended_ = false;
  Result<> reading_;
};

}  // namespace

Result<> run_server(const ServerOptions& options) {
  make_room(options.answers);
  const auto server = std::make_shared<Server>(options);
  Result<> read = server->serve_until_input_ends();
  server->end_all();
  if (!read) server->send({Fault{protocol::Stage::read_spawn_request, read.error()}});
  return read;
}

}  // namespace cordon::serve
