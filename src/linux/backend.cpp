#include "linux/backend.h"

#include <unistd.h>

#include "linux/doors.h"
#include "linux/process.h"
#include "linux/program.h"
#include "linux/report.h"
#include "linux/spares.h"
#include "policy/proxy_variables.h"

namespace cordon::linux_backend {
namespace {

bool may_write(const Path& folder) { return ::access(folder.c_str(), W_OK) == 0; }

// Until `execve` is done the command's process shares the caller's memory, and the kernel would
// kill both if copying these took it over its cgroup's limit.
Result<> check_fits(const Limits& limits, const std::vector<std::string>& arguments,
                    const std::vector<std::string>& variables) {
  std::uint64_t size = 0;
  for (const auto* strings : {&arguments, &variables}) {
    for (const std::string& text : *strings) size += text.size() + 1;
  }
  if (!limits.memory_bytes || size < *limits.memory_bytes / 4) return {};
  return fail("the command's arguments and variables take over a quarter of --memory; raise it");
}

void append_pointers(const std::vector<std::string>& strings, std::vector<const char*>& pointers) {
  for (const std::string& text : strings) pointers.push_back(text.c_str());
}

}  // namespace

Result<Report> describe(const Policy& policy, const Kernel& kernel, PosixFileView& files) {
  CORDON_ASSIGN(const MountTable* mounts, files.mount_table());
  CORDON_ASSIGN(const Plan plan, make_plan(policy, files, *mounts));
  CORDON_ASSIGN(const LimitPlan limits,
                plan_limits(policy.limits, kernel, files, *mounts, may_write));
  return make_report(policy, kernel, plan, limits, files);
}

Launch::Launch(const Kernel& kernel, const Command& command, Spares* spares)
    : kernel_(kernel), command_(command), spares_(spares) {}

Launch::~Launch() = default;

Result<> Launch::begin() {
  if (spares_) return {};
  CORDON_ASSIGN(init_,
                InitProcess::begin(kernel_, command_.terminal, InitProcess::Parent::this_thread));
  return {};
}

Result<> Launch::choose_network(Network network) {
  const bool private_network = network != Network::on;
  if (spares_) {
    if (!command_.terminal) init_ = spares_->take(private_network);
    if (init_) return {};
    CORDON_ASSIGN(init_,
                  InitProcess::begin(kernel_, command_.terminal, InitProcess::Parent::own_thread));
  }
  init_->choose_network(private_network);
  return {};
}

Result<std::unique_ptr<Process>> Launch::finish(const Policy& policy, PosixFileView& files,
                                                proxy::Proxy* proxy) {
  if (!init_ || init_->memory().setup.private_network != (policy.network != Network::on)) {
    return fail("the sandbox was not begun for this policy's network");
  }
  CORDON_TRY(init_->wait_until_cloned());
  auto process = std::make_unique<LinuxProcess>(std::move(init_));
  if (policy.git_watch) process->report_descendants();
  Setup& setup = process->setup();
  CORDON_ASSIGN(setup.streams, plan_streams(command_, setup.private_network));
  CORDON_ASSIGN(const MountTable* mounts, files.mount_table());
  CORDON_ASSIGN(Plan plan, make_plan(policy, files, *mounts));
  auto planned_limits = plan_limits(policy.limits, setup.kernel, files, *mounts, may_write);
  auto found_programs = find_program(command_.arguments.front(), policy, files);
  CORDON_TRY(files.saw_everything());
  CORDON_ASSIGN(const LimitPlan limits, std::move(planned_limits));
  CORDON_ASSIGN(const auto programs, std::move(found_programs));
  std::vector<std::string> variables;
  const auto proxied = policy.network == Network::proxy
                           ? std::optional(with_proxy_variables(policy, proxy_port(policy)))
                           : std::nullopt;
  for (const auto& [name, value] : (proxied ? *proxied : policy.environment).variables()) {
    variables.push_back(fmt::format("{}={}", name, value));
  }

  CORDON_TRY(check_fits(policy.limits, command_.arguments, variables));

  setup.plan = &plan;
  setup.limits = &limits;
  setup.job.counts_threads = limits.processes.has_value();
  if (policy.limits.timeout) setup.job.timeout_ms = policy.limits.timeout->count();
  setup.program_name = command_.arguments.front();
  append_pointers(programs, setup.programs);
  setup.arguments.push_back(nullptr);
  append_pointers(command_.arguments, setup.arguments);
  setup.arguments.push_back(nullptr);
  append_pointers(variables, setup.variables);
  setup.variables.push_back(nullptr);

  Handle socket_channel;
  if (proxy) {
    CORDON_ASSIGN(socket_channel, prepare_doors(policy, setup, *proxy));
  }
  setup.job.socket_requests = socket_channel.get();
  make_room_for(plan.guarded.size() + (proxy ? 2 * proxy::Limits().connections : 0));
  const Result<> allowed = command_.before_changes ? command_.before_changes() : Result<>();
  auto journal = allowed ? Journal::open_for_launch(policy) : Failure(allowed.error());
  if (!journal) return process->give_up(Failure(journal.error()));
  auto holdings = std::make_unique<Holdings>();
  holdings->journal = *std::move(journal);
  CORDON_TRY(prepare_host(policy, plan, holdings->journal, holdings->folders));
  CORDON_ASSIGN(holdings->cgroups, Cgroups::create(limits, holdings->journal, holdings->folders));
  CORDON_ASSIGN(auto listeners, process->start(std::move(holdings)));
  if (proxy) CORDON_TRY(open_doors(setup, std::move(listeners), *proxy));
  feed(setup.streams);
  if (spares_) spares_->replenish(kernel_, setup.private_network);
  return process;
}

}  // namespace cordon::linux_backend
