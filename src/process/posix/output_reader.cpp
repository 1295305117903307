#include "base/result.h"
#include "cordon/streams.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "process/posix/ready_read.h"

namespace cordon {
namespace {

// More than the kernel queues for a terminal, which reports only a part of that as waiting.
constexpr size_t terminal_capacity = 256 << 10;

class PosixOutputReader final : public OutputReader {
 public:
  PosixOutputReader(int from, Handle finished) : from_(from), finished_(std::move(finished)) {}

  Result<size_t> read(std::span<char> buffer) override {
    while (left_ != 0) {
      std::array<pollfd, 2> watched{{{from_, POLLIN, 0}, {finished_.get(), POLLIN, 0}}};
      if (::poll(watched.data(), watched.size(), -1) < 0) {
        if (errno == EINTR) continue;
        return last_error("wait for output");
      }
      if (watched[1].revents != 0 && !left_) {
        left_ = waiting();
        continue;
      }
      if (watched[0].revents == 0) break;
      const size_t room = std::min(buffer.size(), left_.value_or(SIZE_MAX));
      CORDON_ASSIGN(const auto size, read_ready(from_, buffer.first(room)));
      if (!size) continue;
      if (left_) *left_ -= *size;
      return *size;
    }
    return 0;
  }

  void finish() override { ::eventfd_write(finished_.get(), 1); }

 private:
  size_t waiting() const {
    int size = 0;
    return ::isatty(from_) || ::ioctl(from_, FIONREAD, &size) != 0 ? terminal_capacity
                                                                   : static_cast<size_t>(size);
  }

  int from_;
  Handle finished_;
  std::optional<size_t> left_;  // A descendant may write for ever, so the rest is bounded.
};

}  // namespace

Result<std::unique_ptr<OutputReader>> OutputReader::open(RawHandle from) {
  Handle finished(::eventfd(0, EFD_CLOEXEC));
  if (!finished) return last_error("make an event");
  return std::make_unique<PosixOutputReader>(from, std::move(finished));
}

}  // namespace cordon
