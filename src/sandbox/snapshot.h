#pragma once

#include <memory>
#include <mutex>

#include "policy/resolve.h"
#include "state/link_record.h"

namespace cordon {

// One launch up to its backend: a policy, and the view of the disk that it agrees with.
struct Snapshot {
  std::unique_ptr<FileView> files = host_file_view();
  std::shared_ptr<const Policy> policy;
  Environment callers_variables;
  std::vector<LinkRecord> new_records;
};

// A policy follows from the request, the host and what the view showed, and from nothing else. So
// the last one serves again if a new look finds each of those the same. Safe across threads.
class LastPolicy {
 public:
  Result<std::shared_ptr<const Policy>> resolve(const PolicyRequest& request, const Host& host,
                                                FileView& files,
                                                const NetworkChosen& network_chosen);

 private:
  struct Resolution;
  std::mutex mutex_;
  std::shared_ptr<const Resolution> last_;
};

Result<Snapshot> take_snapshot(const PolicyRequest& request,
                               const NetworkChosen& network_chosen = {},
                               LastPolicy* last = nullptr);

}  // namespace cordon
