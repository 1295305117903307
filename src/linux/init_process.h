#pragma once

#include <csignal>
#include <future>
#include <memory>
#include <optional>

#include "base/result.h"
#include "cordon/streams.h"
#include "linux/init/setup.h"

namespace cordon::linux_backend {

// The part of the caller's memory that init uses until it exits or executes.
struct InitMemory {
  static constexpr size_t stack_size = 32 << 10;

  alignas(16) std::array<char, stack_size> command_stack;
  alignas(16) std::array<char, stack_size> stack;
  Setup setup;
  std::vector<std::string> records;
  std::vector<const char*> linger_arguments;
  std::shared_ptr<InitMemory> owner_for_ever;
};

// No handler may run in init, or on a thread while init uses that thread's errno.
class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked();

 private:
  sigset_t previous_{};
};

// Owns one init, from `clone` until it is reaped.
class InitProcess {
 public:
  enum class Parent {
    this_thread,  // Which must also do the late phase. Destroying the object waits for init.
    own_thread,   // Which lends init its thread-local storage, and reaps it.
  };

  // Init does the early phase while the caller goes on.
  static Result<std::unique_ptr<InitProcess>> begin(const Kernel& kernel,
                                                    const std::optional<TerminalRequest>& terminal,
                                                    Parent parent);
  ~InitProcess();

  // Init needs this partway through the early phase.
  void choose_network(bool private_network) const;
  // Comes before the late phase.
  Result<> wait_until_cloned();
  // For a caller that is about to wait for the late phase.
  void lend_core() const;
  // Whether an init made earlier is as good as a new one: alive, with the user and mounts of now.
  bool is_current() const;
  // Tells init that the caller has left, and waits until it has ended.
  void end();
  bool ends_within(int milliseconds) const;
  // Init outlives this object.
  void let_linger();

  InitMemory& memory() const { return *memory_; }
  int control() const { return control_.get(); }

 private:
  std::shared_ptr<InitMemory> memory_ = std::make_shared_for_overwrite<InitMemory>();
  Handle control_;
  Handle pidfd_;
  Handle mount_changes_;
  uid_t user_ = 0;
  int pid_ = 0;  // Of a child of this thread's.
  bool has_own_thread_ = false;
  std::future<Handle> cloned_;
};

// Lets this process open as many descriptors as it may, if it needs that many. Commands still get
// the limit that it had.
void make_room_for(size_t descriptors);

}  // namespace cordon::linux_backend
