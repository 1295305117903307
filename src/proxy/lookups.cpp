#include "proxy/lookups.h"

#include <boost/asio/post.hpp>
#include <cstring>
#include <deque>
#include <mutex>
#include <thread>

namespace cordon::proxy {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t max_threads = 16;
constexpr size_t max_remembered = 1000;
constexpr std::chrono::seconds remembered_for{30};

Result<std::vector<IpAddress>> look_up(const std::string& name) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  // A canonical name is ASCII, so Windows' narrow call takes it as it is.
  const int status = ::getaddrinfo(name.c_str(), nullptr, &wanted, &first);
  if (status == EAI_AGAIN)
    return with_kind(ErrorKind::stale, fail("the resolver gave no answer for `{}`", name));
  if (status != 0) return fail("the name `{}` was not found", name);
  std::vector<IpAddress> addresses;
  for (const addrinfo* one = first; one != nullptr; one = one->ai_next) {
    IpAddress& address = addresses.emplace_back(one->ai_family == AF_INET6);
    if (address.version_6) {
      std::memcpy(address.bytes.data(),
                  &reinterpret_cast<const sockaddr_in6*>(one->ai_addr)->sin6_addr, 16);
    } else {
      std::memcpy(address.bytes.data(),
                  &reinterpret_cast<const sockaddr_in*>(one->ai_addr)->sin_addr, 4);
    }
  }
  ::freeaddrinfo(first);
  // One family may be unreachable, so the other gets the second try.
  const auto other =
      std::ranges::find(addresses, !addresses.front().version_6, &IpAddress::version_6);
  if (other != addresses.end()) std::rotate(addresses.begin() + 1, other, other + 1);
  return addresses;
}

}  // namespace

struct Lookups::Lookup {
  asio::steady_timer patience;
  Addresses result;
  Clock::time_point good_until = Clock::now() + remembered_for;
  bool done = false;
};

struct Lookups::Queue {
  std::mutex mutex;
  asio::io_context* loop = nullptr;
  std::deque<std::pair<std::string, std::weak_ptr<Lookup>>> waiting;
  size_t threads = 0;
};

Lookups::Lookups(asio::io_context& loop) : loop_(loop), queue_(std::make_shared<Queue>()) {
  queue_->loop = &loop;
}

Lookups::~Lookups() {
  const std::scoped_lock lock(queue_->mutex);
  queue_->loop = nullptr;
}

void Lookups::work(Queue& queue) {
  std::unique_lock lock(queue.mutex);
  while (queue.loop && !queue.waiting.empty()) {
    const auto [name, wanted] = std::move(queue.waiting.front());
    queue.waiting.pop_front();
    if (wanted.expired()) continue;
    lock.unlock();
    Addresses result = look_up(name);
    lock.lock();
    if (!queue.loop) break;
    asio::post(*queue.loop, [weak = wanted, result = std::move(result)] {
      const auto lookup = weak.lock();
      if (!lookup) return;
      lookup->result = result;
      lookup->done = true;
      const bool in_time = lookup->patience.cancel() > 0;
      // A client's retry asks again, unless that is too slow to wait for.
      if (in_time && !result && result.error().kind == ErrorKind::stale)
        lookup->good_until = Clock::time_point::min();
    });
  }
  --queue.threads;
}

Task<Lookups::Addresses> Lookups::find(std::string name, std::chrono::milliseconds patience) {
  if (recent_.size() == max_remembered) recent_.clear();
  std::shared_ptr<Lookup> lookup = recent_[name];
  if (!lookup || Clock::now() > lookup->good_until) {
    lookup = std::make_shared<Lookup>(asio::steady_timer(loop_, patience),
                                      fail("looking up `{}` took too long", name));
    recent_[name] = lookup;
    const std::scoped_lock lock(queue_->mutex);
    if (recent_.size() == 1)
      std::erase_if(queue_->waiting, [](const auto& item) { return item.second.expired(); });
    queue_->waiting.emplace_back(name, lookup);
    if (queue_->threads < max_threads) {
      std::thread([queue = queue_] { work(*queue); }).detach();
      ++queue_->threads;
    }
  }
  error_code cancelled;
  if (!lookup->done) co_await lookup->patience.async_wait(into(cancelled));
  co_return lookup->result;
}

}  // namespace cordon::proxy
