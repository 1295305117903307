// All on the caller's thread: starting two more would be a twentieth of a warm launch.
#include <poll.h>

#include <array>
#include <cerrno>
#include <vector>

#include "process/output.h"
#include "process/posix/ready_read.h"

namespace cordon {
namespace {

class Pump {
 public:
  Pump(RawHandle events, std::span<const OutputSink> sinks) : sinks_(sinks) {
    for (const OutputSink& sink : sinks) watched_.push_back({sink.from, POLLIN, 0});
    watched_.push_back({events, POLLIN, 0});
  }

  Result<> run_until_an_event() {
    do {
      while (::poll(watched_.data(), watched_.size(), -1) < 0) {
        if (errno != EINTR) return last_error("wait for output");
      }
      for (size_t i = 0; i < sinks_.size(); ++i) {
        if (watched_[i].revents != 0) CORDON_TRY(pass_one_piece(i));
      }
    } while (watched_.back().revents == 0);
    return {};
  }

  Result<> drain() const {
    for (size_t i = 0; i < sinks_.size(); ++i) {
      if (watched_[i].fd < 0) continue;
      CORDON_ASSIGN(const auto reader, OutputReader::open(sinks_[i].from));
      reader->finish();
      CORDON_TRY(pass_on_output(*reader, sinks_[i]));
    }
    return {};
  }

 private:
  Result<> pass_one_piece(size_t index) {
    CORDON_ASSIGN(const auto size, read_ready(sinks_[index].from, buffer_));
    if (size == 0U) watched_[index].fd = -1;
    if (size && *size > 0) sinks_[index].take({buffer_.data(), *size});
    return {};
  }

  std::span<const OutputSink> sinks_;
  std::vector<pollfd> watched_;
  std::array<char, output_piece> buffer_;
};

}  // namespace

Result<Outcome> wait_with_output(Process& process, std::span<const OutputSink> sinks) {
  Pump pump(process.events(), sinks);
  Result<> pumped;
  const auto pump_on = [&](JobEvent = {}) {
    if (pumped) pumped = pump.run_until_an_event();
    if (!pumped) process.cancel();
  };
  pump_on();
  Result<Outcome> outcome = process.wait(pump_on);
  CORDON_TRY(pumped);
  CORDON_TRY(pump.drain());
  return outcome;
}

}  // namespace cordon
