#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/path.h"
#include "cordon/cordon.h"
#include "process/output_thread.h"

namespace cordon::selftest {

// How long an agent may take over anything.
inline constexpr std::chrono::seconds patience{30};

struct Reply {
  enum class Kind { done, refused, none };

  Kind kind = Kind::none;
  std::string text;

  bool is_done() const { return kind == Kind::done; }
};

// One launch of the agent. A launch that failed is a session too, which answers nothing.
class Session {
 public:
  // Through the library. `command` lacks only its streams.
  Session(const PolicyRequest& request, Command command, bool may_be_refused);
  // Through `cordon run`, which has no console, and whose death is what `cancel` brings about.
  Session(const Path& executable, const std::vector<std::string>& arguments, Path cwd);
  Session(const Session&) = delete;
  ~Session();

  Reply ask(std::string_view step);
  // Whether the agent stops answering within a few seconds.
  bool falls_silent();
  void cancel() const;
  // How the first process ended. Nothing if it still runs after `patience`.
  std::optional<Result<Outcome>> wait();

  const Path& cwd() const { return cwd_; }
  // What confines the agent, or why it did not start.
  const Reply& greeting() const { return greeting_; }
  // Whether `plan` and the launch both refused a policy that this backend need not hold.
  bool was_refused() const { return was_refused_; }
  const LaunchPlan& plan() const { return plan_; }
  // The plan's note that has `words`; empty if there is none.
  std::string note_with(std::string_view words) const;
  // What the launch and the agent have said besides answers.
  std::string remarks();

 private:
  using Waiter = std::function<Result<Outcome>()>;

  void begin(const std::function<Result<Waiter>(RawHandle input, RawHandle output)>& launch);
  void collect(OutputReader& reader);
  Reply next_reply();

  Path cwd_;
  LaunchPlan plan_;
  bool was_refused_ = false;
  Reply greeting_;
  std::function<void()> cancel_;
  Handle input_;
  Handle output_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string unread_;
  std::string remarks_;
  bool output_ended_ = false;
  std::optional<Result<Outcome>> outcome_;

  std::thread waiter_;
  OutputThread reader_;
};

std::string describe(const Result<Outcome>& outcome);

}  // namespace cordon::selftest
