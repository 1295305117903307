#pragma once

#include <chrono>

#include "base/notify.h"
#include "base/path.h"
#include "base/result.h"
#include "cordon/streams.h"

namespace cordon::windows {

// Held by one thread of one process at a time.
class FileLock {
 public:
  // The holder may be giving a large tree its first grant.
  static constexpr std::chrono::minutes usual_patience{10};

  // Makes the file and its folder, and waits for its turn. Tells `notify` if that is slow to come.
  static Result<FileLock> take(const Path& file, const Notify& notify = {},
                               std::chrono::seconds patience = usual_patience);
  FileLock(FileLock&&) = default;
  ~FileLock();

 private:
  explicit FileLock(Handle file) : file_(std::move(file)) {}

  Handle file_;
};

}  // namespace cordon::windows
