#include "sandbox/managed_process.h"

#include <mutex>
#include <set>

#include "sandbox/disarm.h"

namespace cordon {
namespace {

// A command must not be able to fill the disk through the log.
constexpr size_t max_blocked_hosts = 1000;

}  // namespace

class Management::Managed final : public Process {
 public:
  explicit Managed(const Policy& policy) {
    if (!policy.proxy.callers_ports.empty()) return;
    if (policy.network != Network::proxy && policy.host_ports.empty() &&
        policy.published_ports.empty())
      return;
    ProxySettings settings = policy.proxy;
    // A client may go through the proxy for an allowed port too.
    for (const std::uint16_t port : policy.host_ports) {
      for (const char* host : {"localhost", "127.0.0.1", "[::1]"}) {
        settings.hosts.push_back(
            *HostRule::parse(fmt::format("{}:{}", host, port), true, "--allow-port"));
      }
    }
    proxy.emplace(std::move(settings), [this](const Destination& host, const HostVerdict& verdict) {
      note({host.text(), verdict.reason, verdict.remedy});
    });
  }

  ~Managed() override {
    if (process && !ended_) {
      process->cancel();
      static_cast<void>(Managed::wait({}));
    }
    proxy.reset();
  }

  Result<Outcome> wait(const JobObserver& observe) override {
    Result<Outcome> outcome = process->wait(observe);
    if (proxy && !ended_ && outcome && outcome->ending == Ending::exited && !proxy->drain()) {
      outcome->problem =
          "a connection was reset, since its other end did not take the last of what was sent";
    }
    if (!ended_ && launch && launch->policy->git_watch) traps_ = disarm_git_traps(*launch->policy);
    if (outcome && !traps_.empty())
      outcome->problem += (outcome->problem.empty() ? "" : "; ") + traps_;
    if (outcome) outcome->hint = Managed::hint(*outcome, {});
    const std::scoped_lock lock(mutex_);
    if (outcome) outcome->blocked = blocked_;
    if (!std::exchange(ended_, true)) log.ended(outcome);
    return outcome;
  }

  void cancel() override { process->cancel(); }
  Result<> signal(int number) override { return process->signal(number); }
  Result<> resize(TerminalSize size) override { return process->resize(size); }
  RawHandle terminal_input() const override { return process->terminal_input(); }
  RawHandle terminal_output() const override { return process->terminal_output(); }
  RawHandle events() const override { return process->events(); }

  std::optional<Hint> hint(const Outcome& outcome, std::string_view output) const override {
    if (!launch || !has_failed(outcome)) return std::nullopt;
    return find_hint(*launch, outcome, output, *host_file_view());
  }

  std::optional<Launched> launch;
  std::unique_ptr<Process> process;
  LaunchLog log;
  std::optional<proxy::Proxy> proxy;

 private:
  void note(BlockedHost host) {
    const std::scoped_lock lock(mutex_);
    if (seen_.size() == max_blocked_hosts || !seen_.insert(host.host).second) return;
    log.blocked(host);
    if (seen_.size() == max_blocked_hosts) log.blocked({"*", "no more blocked hosts are logged"});
    blocked_.push_back(std::move(host));
  }

  bool ended_ = false;
  std::string traps_;
  std::mutex mutex_;
  std::set<std::string> seen_;
  std::vector<BlockedHost> blocked_;
};

Management::Management(const Policy& policy) : managed_(std::make_unique<Managed>(policy)) {}
Management::~Management() = default;

proxy::Proxy* Management::proxy() const {
  auto& proxy = managed_->proxy;
  return proxy ? &*proxy : nullptr;
}

void Management::remember(Launched launch) { managed_->launch = std::move(launch); }

std::unique_ptr<Process> Management::attach(std::unique_ptr<Process> process, LaunchLog log) && {
  managed_->process = std::move(process);
  managed_->log = std::move(log);
  if (proxy::Proxy* const own = proxy()) own->start();
  return std::move(managed_);
}

}  // namespace cordon
