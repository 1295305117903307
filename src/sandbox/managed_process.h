#pragma once

#include <memory>

#include "base/result.h"
#include "cordon/process.h"
#include "hint/hint.h"
#include "policy/policy.h"
#include "proxy/proxy.h"
#include "state/log.h"

namespace cordon {

// What every backend's launch has beside its process: the log, hints, and the proxy if needed.
class Management {
 public:
  explicit Management(const Policy& policy);
  ~Management();

  // For the backend to give its listeners to. Null if nothing passes in or out of the sandbox.
  proxy::Proxy* proxy() const;

  // What a hint is drawn from, should the command fail. Comes before `attach`.
  void remember(Launched launch);

  // `process`, with the proxy serving for as long as it exists, and its end written to `log`.
  std::unique_ptr<Process> attach(std::unique_ptr<Process> process, LaunchLog log) &&;

 private:
  class Managed;
  std::unique_ptr<Managed> managed_;
};

}  // namespace cordon
