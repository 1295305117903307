#include "sandbox/snapshot.h"

namespace cordon {

struct LastPolicy::Resolution {
  PolicyRequest request;
  Host host;
  Policy policy;
  FileView::Recheck still_holds;
};

Result<std::shared_ptr<const Policy>> LastPolicy::resolve(const PolicyRequest& request,
                                                          const Host& host, FileView& files,
                                                          const NetworkChosen& network_chosen) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Resolution> found = last_;
  lock.unlock();
  if (found && found->request == request && found->host == host && found->still_holds(files)) {
    if (network_chosen) CORDON_TRY(network_chosen(found->policy.network));
  } else {
    CORDON_ASSIGN(Policy policy, resolve_policy(request, host, files, network_chosen));
    FileView::Recheck still_holds = files.recheck();
    if (!still_holds) return std::make_shared<const Policy>(std::move(policy));
    found = std::make_shared<const Resolution>(
        Resolution{request, host, std::move(policy), std::move(still_holds)});
    lock.lock();
    last_ = found;
  }
  return std::shared_ptr<const Policy>(found, &found->policy);
}

Result<Snapshot> take_snapshot(const PolicyRequest& request, const NetworkChosen& network_chosen,
                               LastPolicy* last) {
  Snapshot snapshot;
  CORDON_ASSIGN(Host host, current_host());
  if (last) {
    CORDON_ASSIGN(snapshot.policy, last->resolve(request, host, *snapshot.files, network_chosen));
  } else {
    CORDON_ASSIGN(Policy policy, resolve_policy(request, host, *snapshot.files, network_chosen));
    snapshot.policy = std::make_shared<const Policy>(std::move(policy));
  }
  CORDON_ASSIGN(snapshot.new_records, check_links(*snapshot.policy, *snapshot.files));
  snapshot.callers_variables = std::move(host.environment);
  return snapshot;
}

}  // namespace cordon
