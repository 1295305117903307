#pragma once

#include <memory>

#include "linux/init_process.h"

namespace cordon::linux_backend {

// For a process that launches again and again: an init that has done its early phase, for each
// network setting in use. It knows nothing of any policy. Safe across threads.
class Spares {
 public:
  Spares();
  Spares(const Spares&) = delete;
  ~Spares();

  // Null if there is none that is still good.
  std::unique_ptr<InitProcess> take(bool private_network);
  // Has another made soon. If that fails, so will the next launch's own attempt, which can say why.
  void replenish(const Kernel& kernel, bool private_network);

 private:
  struct Stock;
  std::shared_ptr<Stock> stock_;  // Shared with the thread that makes them.
};

}  // namespace cordon::linux_backend
