#include "sandbox/snapshot.h"

namespace cordon {

namespace {

Result<std::shared_ptr<const Policy>> resolve_anew(const PolicyRequest& request, const Host& host,
                                                   FileView& files,
                                                   const NetworkChosen& network_chosen) {
  CORDON_ASSIGN(Policy policy, resolve_policy(request, host, files, network_chosen));
  return std::make_shared<const Policy>(std::move(policy));
}

}  // namespace

struct LastPolicy::Resolution {
  PolicyRequest request;
  Host host;
  std::shared_ptr<const Policy> policy;
  FileView::Recheck still_holds;
};

Result<std::shared_ptr<const Policy>> LastPolicy::resolve(const PolicyRequest& request,
                                                          const Host& host, FileView& files,
                                                          const NetworkChosen& network_chosen) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Resolution> last = last_;
  lock.unlock();
  if (last && last->request == request && last->host == host && last->still_holds(files)) {
    if (network_chosen) CORDON_TRY(network_chosen(last->policy->network));
    return last->policy;
  }
  CORDON_ASSIGN(auto policy, resolve_anew(request, host, files, network_chosen));
  if (FileView::Recheck still_holds = files.recheck()) {
    auto next = std::make_shared<const Resolution>(
        Resolution{request, host, policy, std::move(still_holds)});
    lock.lock();
    last_ = std::move(next);
  }
  return policy;
}

Result<Snapshot> take_snapshot(const PolicyRequest& request, const NetworkChosen& network_chosen,
                               LastPolicy* last) {
  Snapshot snapshot;
  CORDON_ASSIGN(Host host, current_host());
  FileView& files = *snapshot.files;
  CORDON_ASSIGN(snapshot.policy, last ? last->resolve(request, host, files, network_chosen)
                                      : resolve_anew(request, host, files, network_chosen));
  CORDON_ASSIGN(snapshot.new_records, check_links(*snapshot.policy, files));
  snapshot.callers_variables = std::move(host.environment);
  return snapshot;
}

}  // namespace cordon
