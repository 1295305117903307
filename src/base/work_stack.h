#pragma once

#include <algorithm>
#include <condition_variable>
#include <future>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace cordon {

// Does a job, the jobs that it gives rise to, and so on. `work(job, more)` appends those to `more`.
template <class Job, class Work>
class WorkStack {
 public:
  WorkStack(Job first, Work work) : work_(std::move(work)) { jobs_.push_back(std::move(first)); }

  // With `in_parallel`, other threads join in once there is enough to repay starting them.
  void run(bool in_parallel) {
    constexpr size_t jobs_alone = 100;
    constexpr unsigned most_threads = 8;
    work_off(jobs_alone);
    if (jobs_.empty()) return;
    const unsigned threads =
        in_parallel ? std::min(std::thread::hardware_concurrency(), most_threads) : 1;
    std::vector<std::future<void>> helpers;
    try {
      while (helpers.size() + 1 < threads)
        helpers.push_back(std::async(std::launch::async, [this] { work_off(SIZE_MAX); }));
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
    }
    work_off(SIZE_MAX);
    for (auto& helper : helpers) helper.get();
  }

 private:
  void work_off(size_t most) try {
    std::vector<Job> more;
    std::unique_lock lock(mutex_);
    for (; most > 0; --most) {
      changed_.wait(lock, [&] { return !jobs_.empty() || busy_ == 0 || failed_; });
      if (jobs_.empty() || failed_) return;
      Job job = std::move(jobs_.back());
      jobs_.pop_back();
      ++busy_;
      lock.unlock();
      work_(std::move(job), more);
      lock.lock();
      for (Job& next : more) jobs_.push_back(std::move(next));
      if (--busy_ == 0 || !more.empty()) changed_.notify_all();
      more.clear();
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    failed_ = true;
    changed_.notify_all();
    throw;
  }

  Work work_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Job> jobs_;
  size_t busy_ = 0;
  bool failed_ = false;
};

}  // namespace cordon
