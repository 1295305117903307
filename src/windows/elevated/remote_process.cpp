#include "windows/elevated/remote_process.h"

#include <windows.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/result.h"
#include "cordon/streams.h"
#include "process/output_thread.h"
#include "protocol/channel.h"
#include "windows/elevated/runner.h"
#include "windows/win32/job.h"

namespace cordon::windows {
namespace {

using namespace protocol;
using Kind = RunnerFailure::Kind;

constexpr std::chrono::seconds control_time{2};

// Copies of handles in the runner, which are closed again unless the runner has taken them.
class Loan {
 public:
  explicit Loan(RawHandle runner) : runner_(runner) {}
  Loan(const Loan&) = delete;
  ~Loan() {
    for (HANDLE copy : copies_) {
      HANDLE back = nullptr;
      ::DuplicateHandle(runner_, copy, ::GetCurrentProcess(), &back, 0, FALSE,
                        DUPLICATE_CLOSE_SOURCE | DUPLICATE_SAME_ACCESS);
      Handle(back).close();
    }
  }

  Result<std::uint32_t> add(RawHandle own) {
    if (own == no_handle) return 0;
    HANDLE copy = nullptr;
    if (!::DuplicateHandle(::GetCurrentProcess(), own, runner_, &copy, 0, FALSE,
                           DUPLICATE_SAME_ACCESS)) {
      return last_error("hand a handle to the runner");
    }
    copies_.push_back(copy);
    return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(copy));
  }

  void give_up() { copies_.clear(); }

 private:
  RawHandle runner_;
  std::vector<HANDLE> copies_;
};

Error at_stage(Stage stage, Error error) {
  // The fault of a program reads as it does on every backend.
  if (error.kind == ErrorKind::command_not_found || error.kind == ErrorKind::command_not_runnable) {
    return error;
  }
  error.kind = ErrorKind::refused;
  return in_context(fmt::format("the runner failed at {}", name_of(stage)), std::move(error))
      .error();
}

class RemoteProcess final : public Process {
 public:
  RemoteProcess(RunnerLink link, std::shared_ptr<FileLease> lease)
      : lease_(std::move(lease)), link_(std::move(link)), channel_(*link_.pipe) {}

  ~RemoteProcess() override {
    if (!receiver_.joinable()) return;
    cancel();
    static_cast<void>(wait({}));
    receiver_.join();
    link_.pipe->interrupt();
    key_relay_.finish();
  }

  std::optional<RunnerFailure> start(PreparedLaunch launch, const Command& command) {
    if (command.terminal) {
      if (const Result<> made = make_terminal(); !made) return RunnerFailure{made.error()};
    }
    const auto timeout = launch.limits.timeout;
    if (auto failure = request(std::move(launch), command)) {
      end_tree();
      return failure;
    }
    constexpr std::chrono::milliseconds longest = std::chrono::years(100);
    if (timeout) due_ = within(std::min(*timeout, longest));
    receiver_ = std::thread([this] { settle(receive_until_end()); });
    return std::nullopt;
  }

  Result<Outcome> wait(const JobObserver& /*observe*/) override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return result_ || cancelled_; });
    if (!changed_.wait_for(lock, runner_patience, [this] { return result_.has_value(); })) {
      link_.pipe->interrupt();
      changed_.wait(lock, [this] { return result_.has_value(); });
    }
    return result_.value_or(Outcome());
  }

  void cancel() override {
    {
      const std::lock_guard lock(mutex_);
      if (result_ || std::exchange(cancelled_, true)) return;
    }
    changed_.notify_all();
    // A screen that nobody reads would hold up every frame behind it.
    if (screen_writer_) screen_writer_->interrupt();
    if (!channel_.send({Terminate()}, within(control_time))) link_.pipe->interrupt();
  }

  Result<> signal(int number) override {
    return fail("cannot send signal {}: Windows has no signals", number);
  }

  Result<> resize(TerminalSize size) override {
    if (!screen_writer_) return fail("cannot resize: the command has no terminal");
    if (const std::lock_guard lock(mutex_); result_) return {};
    return channel_.send({Resize{size}}, within(control_time));
  }

  RawHandle terminal_input() const override { return keyboard_.write_end.get(); }
  RawHandle terminal_output() const override { return screen_.get(); }

 private:
  Result<> make_terminal() {
    CORDON_ASSIGN(keyboard_, make_pipe());
    CORDON_ASSIGN(screen_writer_, NamedPipe::writing_to(screen_));
    // No key can overtake the request, since nobody has the keyboard before `start` returns.
    return key_relay_.start(keyboard_.read_end.get(),
                            [this](OutputReader& keys) { relay_keys(keys); });
  }

  Result<> send_request(PreparedLaunch launch, const Command& command, Loan& loan) {
    CORDON_ASSIGN(launch.lease_job, loan.add(lease_->job()));
    for (size_t i = 0; i < launch.streams.size(); ++i) {
      if (command.terminal && command.terminal->streams[i]) continue;
      CORDON_ASSIGN(launch.streams[i], loan.add(command.streams[i]));
    }
    return channel_.send(
        {SpawnRequest{std::move(launch), command.terminal, command.skip_enforcement_check}},
        within(runner_patience));
  }

  std::optional<RunnerFailure> request(PreparedLaunch launch, const Command& command) {
    Loan loan(link_.process.get());
    if (const Result<> sent = send_request(std::move(launch), command, loan); !sent) {
      return lost_runner(Stage::read_spawn_request, sent.error());
    }
    Result<Body> reply = receive(within(runner_patience));
    const Fault* fault = reply ? std::get_if<Fault>(&*reply) : nullptr;
    if (!fault || fault->stage != Stage::read_spawn_request) loan.give_up();
    if (!reply) return lost_runner(Stage::write_spawn_ready, reply.error());
    if (!fault) return std::nullopt;
    return RunnerFailure{at_stage(fault->stage, fault->error),
                         fault->stage == Stage::spawn_child ? Kind::cannot_start : Kind::other};
  }

  RunnerFailure lost_runner(Stage stage, Error error) const {
    const RunnerEnd end = end_of(link_.process.get());
    if (!end.text.empty()) error.message += "; " + end.text;
    return {at_stage(stage, std::move(error)), end.was_idle ? Kind::runner_left : Kind::other};
  }

  Result<Body> receive(Deadline deadline) {
    CORDON_ASSIGN(std::optional<Message> message, channel_.receive(deadline));
    if (!message) return fail("it closed its pipe");
    CORDON_TRY(order_.admit(message->body));
    return std::move(message->body);
  }

  Result<Outcome> receive_until_end() {
    for (;;) {
      // The runner keeps the timeout. This holds it should the runner hang.
      Result<Body> body = receive(
          due_ == no_deadline ? due_ : std::max(due_, Deadline::clock::now()) + runner_patience);
      if (!body) {
        const std::string end = end_of(link_.process.get()).text;
        return fail("the runner failed after write_spawn_ready, and the command was ended: {}{}{}",
                    body.error().message, end.empty() ? "" : "; ", end);
      }
      if (const auto* fault = std::get_if<Fault>(&*body)) {
        return Failure(at_stage(fault->stage, fault->error));
      }
      if (const auto* exit = std::get_if<Exit>(&*body)) return exit->outcome;
      if (!screen_writer_) return fail("the runner sent output, and the command has no terminal");
      static_cast<void>(screen_writer_->write(std::get<Output>(*body).data, no_deadline));
    }
  }

  void settle(Result<Outcome> result) {
    if (!result) end_tree();
    const std::lock_guard lock(mutex_);
    // The cancel was on its way when the time ran out.
    if (result && cancelled_ && result->ending == Ending::timed_out) {
      result->ending = Ending::cancelled;
    }
    result_ = std::move(result);
    changed_.notify_all();
  }

  // Needs nothing of the runner, since the command's job lies inside the lease's.
  void end_tree() const {
    HANDLE copy = nullptr;
    ::DuplicateHandle(::GetCurrentProcess(), lease_->job(), ::GetCurrentProcess(), &copy, 0, FALSE,
                      DUPLICATE_SAME_ACCESS);
    const Job job(Handle(copy), {}, {});
    if (job.terminate()) job.wait_until_empty(kill_patience_ms);
  }

  // It reads on after a failure, so that whoever types is not held up.
  void relay_keys(OutputReader& keys) {
    std::array<char, 4096> buffer{};
    while (const size_t size = keys.read(buffer).value_or(0)) {
      static_cast<void>(channel_.send({Stdin{{buffer.data(), size}}}));
    }
  }

  std::shared_ptr<FileLease> lease_;
  RunnerLink link_;
  Channel channel_;
  Order order_{Order::Sender::server};
  Deadline due_ = no_deadline;

  Pipe keyboard_;
  Handle screen_;
  std::unique_ptr<NamedPipe> screen_writer_;
  std::thread receiver_;
  OutputThread key_relay_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool cancelled_ = false;
  std::optional<Result<Outcome>> result_;
};

}  // namespace

std::expected<std::unique_ptr<Process>, RunnerFailure> start_through_runner(
    RunnerLink link, PreparedLaunch launch, const Command& command,
    std::shared_ptr<FileLease> lease) {
  auto process = std::make_unique<RemoteProcess>(std::move(link), std::move(lease));
  if (auto failure = process->start(std::move(launch), command)) {
    return std::unexpected(*std::move(failure));
  }
  return process;
}

}  // namespace cordon::windows
