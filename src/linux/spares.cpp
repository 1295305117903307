#include "linux/spares.h"

#include <sys/timerfd.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <thread>

namespace cordon::linux_backend {
namespace {

// Making a spare takes both cores of a small machine, so a short command gets to finish first.
constexpr long head_start_ns = 2'000'000;

}  // namespace

// A timer starts the maker, since waking a thread would cost the launch more.
struct Spares::Stock {
  // The launch's command has begun by now, so a failure only means that the next one tries again.
  static bool start_maker(const std::shared_ptr<Stock>& stock) try {
    stock->timer = Handle(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    if (!stock->timer) return false;
    const SignalsBlocked blocked;
    std::thread([stock] { stock->make_until_closed(); }).detach();
    return true;
  } catch (const std::exception&) {
    stock->timer = Handle();
    return false;
  }

  void wake_maker() const {
    const itimerspec once{{}, {0, head_start_ns}};
    ::timerfd_settime(timer.get(), 0, &once, nullptr);
  }

  void make_until_closed() try {
    for (std::uint64_t count = 0; ::read(timer.get(), &count, sizeof count) > 0;) {
      const std::scoped_lock lock(mutex);
      if (closed) return;
      for (const bool private_network : {false, true}) {
        if (!std::exchange(wanted[private_network], false)) continue;
        auto spare = InitProcess::begin(kernel, std::nullopt, InitProcess::Parent::own_thread);
        if (!spare) continue;
        (*spare)->choose_network(private_network);
        by_network[private_network] = *std::move(spare);
      }
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): launches do without spares.
  }

  std::mutex mutex;
  Handle timer;
  Kernel kernel;
  bool closed = false;
  std::array<bool, 2> wanted{};
  std::array<std::unique_ptr<InitProcess>, 2> by_network;
};

Spares::Spares() : stock_(std::make_shared<Stock>()) {}

Spares::~Spares() {
  const std::scoped_lock lock(stock_->mutex);
  stock_->closed = true;
  stock_->by_network = {};
  stock_->wake_maker();
}

std::unique_ptr<InitProcess> Spares::take(bool private_network) {
  const std::scoped_lock lock(stock_->mutex);
  std::unique_ptr<InitProcess> spare = std::move(stock_->by_network[private_network]);
  return spare && spare->is_current() ? std::move(spare) : nullptr;
}

void Spares::replenish(const Kernel& kernel, bool private_network) {
  const std::scoped_lock lock(stock_->mutex);
  if (stock_->by_network[private_network] || stock_->wanted[private_network]) return;
  if (!stock_->timer && !Stock::start_maker(stock_)) return;
  stock_->kernel = kernel;
  stock_->wanted[private_network] = true;
  stock_->wake_maker();
}

}  // namespace cordon::linux_backend
