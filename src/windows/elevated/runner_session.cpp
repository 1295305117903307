#include "windows/elevated/runner_session.h"

#include <windows.h>

#include <mutex>
#include <thread>

#include "base/result.h"
#include "base/win32/wide.h"
#include "cordon/streams.h"
#include "process/output_thread.h"
#include "protocol/channel.h"
#include "windows/elevated/block_proof.h"
#include "windows/elevated/runner.h"
#include "windows/win32/liveness.h"
#include "windows/win32/process_tree.h"
#include "windows/win32/security.h"
#include "windows/win32/token.h"

namespace cordon::windows {
namespace {

using namespace protocol;

constexpr DWORD survivor_poll_ms = 100;

Handle adopt(std::uint32_t number) {
  return Handle(reinterpret_cast<RawHandle>(static_cast<std::uintptr_t>(number)));
}

Result<> prove_block_once(const PreparedLaunch& launch, const std::wstring& desktop) {
  static std::mutex mutex;
  static bool proven = false;
  const std::lock_guard lock(mutex);
  if (proven || !launch.proof) return {};
  CORDON_TRY(prove_block(*launch.proof, launch.token, desktop));
  proven = true;
  return {};
}

class Session {
 public:
  explicit Session(std::unique_ptr<NamedPipe> pipe) : pipe_(std::move(pipe)), channel_(*pipe_) {}

  // Descendants keep the lease and the desktop alive through this runner.
  ~Session() {
    process_.reset();
    pipe_.reset();
    while (started_ && !is_job_empty(lease_job_.get())) ::Sleep(survivor_poll_ms);
  }

  void serve(const Sid& user) {
    Result<SpawnRequest> request = read_request(user);
    if (!request) return report({Stage::read_spawn_request, request.error()});
    if (const Result<> started = start(*request); !started) {
      process_.reset();
      return report({Stage::spawn_child, started.error()});
    }
    if (const Result<> sent = send(SpawnReady(), within(runner_patience)); !sent) {
      process_.reset();
      return report({Stage::write_spawn_ready, sent.error()});
    }
    const std::jthread waiter([this] { report_end(); });
    if (const Result<> obeyed = obey_client(); !obeyed) {
      const std::lock_guard lock(mutex_);
      fault_ = Fault{Stage::read_spawn_request, obeyed.error()};
    }
    // It has no effect after a normal exit.
    process_->cancel();
  }

 private:
  Result<> send(Body body, Deadline deadline = no_deadline) {
    return channel_.send({std::move(body), id_}, deadline);
  }

  void report(Fault fault) { static_cast<void>(send(std::move(fault), within(runner_patience))); }

  Result<SpawnRequest> read_request(const Sid& user) {
    CORDON_ASSIGN(std::optional<Message> message, channel_.receive(within(runner_patience)));
    if (!message) return fail("the client sent no request");
    CORDON_ASSIGN(const Handle client, pipe_->client_token());
    CORDON_ASSIGN(const Sid client_user, token_user(client.get()));
    if (client_user != user || ::IsTokenRestricted(client.get())) {
      return fail("this runner serves only {}, from outside any sandbox", user.text());
    }
    CORDON_TRY(order_.admit(message->body));
    id_ = message->id;
    return std::get<SpawnRequest>(std::move(message->body));
  }

  Result<> start(SpawnRequest& request) {
    PreparedLaunch& launch = request.launch;
    lease_job_ = adopt(launch.lease_job);
    Command command{.terminal = request.terminal,
                    .skip_enforcement_check = request.skip_enforcement_check};
    std::array<Handle, 3> streams;
    for (size_t i = 0; i < streams.size(); ++i) {
      streams[i] = adopt(launch.streams[i]);
      command.streams[i] = streams[i].get();
    }
    if (!lease_job_) return fail("the request names no job");

    // Whichever logon SID this runner was given is the key to it.
    CORDON_ASSIGN(const Identity own, current_identity());
    launch.token.deny_only.push_back(own.logon);
    CORDON_ASSIGN(Handle token, checked_token(launch.token, command.skip_enforcement_check));
    CORDON_TRY(set_dacl(token.get(), launch.token.default_dacl));
    CORDON_ASSIGN(desktop_, hold_desktop(widen(launch.desktop)));
    if (!command.skip_enforcement_check) CORDON_TRY(prove_block_once(launch, desktop_.full_name));
    CORDON_ASSIGN(Job job, Job::create(launch.limits));
    if (!pipe_->is_connected()) return fail("the client has gone");
    CORDON_ASSIGN(process_, start_process_tree(launch.invocation, command,
                                               {.lease_job = lease_job_.get(),
                                                .job = std::move(job),
                                                .token = std::move(token),
                                                .desktop = desktop_,
                                                .timeout = launch.limits.timeout}));
    started_ = true;
    has_terminal_ = command.terminal.has_value();
    return {};
  }

  // Until the client closes the pipe.
  Result<> obey_client() {
    for (;;) {
      CORDON_ASSIGN(const std::optional<Message> message, channel_.receive());
      if (!message) return {};
      const Body& body = message->body;
      CORDON_TRY(order_.admit(body));
      // Neither keys nor a size matter to a console that has closed.
      if (std::holds_alternative<Terminate>(body)) {
        process_->cancel();
      } else if (!has_terminal_) {
        return fail("the message `{}` came for a command without a terminal", name_of(body));
      } else if (const auto* resize = std::get_if<Resize>(&body)) {
        static_cast<void>(process_->resize(resize->size));
      } else {
        // On a console, Ctrl-Z and Enter end the input.
        const auto* keys = std::get_if<Stdin>(&body);
        static_cast<void>(write_all(process_->terminal_input(), keys ? keys->data : "\x1a\r"));
      }
    }
  }

  // It reads on without a client: a console that cannot draw takes no keys, and `obey_client`
  // would wait for that.
  void relay_screen(OutputReader& screen) {
    std::array<char, 1 << 14> buffer{};
    while (const size_t size = screen.read(buffer).value_or(0)) {
      if (!send(Output{{buffer.data(), size}})) process_->cancel();
    }
  }

  Result<Outcome> wait_and_relay(OutputThread& relay) {
    if (has_terminal_) {
      CORDON_TRY(relay.start(process_->terminal_output(),
                             [this](OutputReader& screen) { relay_screen(screen); }));
    }
    return process_->wait({});
  }

  void report_end() {
    OutputThread relay;
    Result<Outcome> outcome = wait_and_relay(relay);
    if (!outcome) process_->cancel();
    relay.finish();
    std::unique_lock lock(mutex_);
    std::optional<Fault> fault = fault_;
    lock.unlock();
    if (!outcome) fault = Fault{Stage::spawn_child, outcome.error()};
    if (fault) return report(*std::move(fault));
    static_cast<void>(send(Exit{*std::move(outcome)}));
  }

  std::unique_ptr<NamedPipe> pipe_;
  Channel channel_;
  Order order_{Order::Sender::client};
  std::uint64_t id_ = 0;
  Handle lease_job_;
  Desktop desktop_;
  bool started_ = false;
  bool has_terminal_ = false;
  std::unique_ptr<Process> process_;

  std::mutex mutex_;
  std::optional<Fault> fault_;
};

}  // namespace

void serve_session(std::unique_ptr<NamedPipe> pipe, const Sid& user) {
  Session(std::move(pipe)).serve(user);
}

}  // namespace cordon::windows
