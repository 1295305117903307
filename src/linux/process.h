#pragma once

#include <memory>

#include "base/result.h"
#include "cordon/process.h"
#include "linux/cgroups.h"
#include "linux/footprint.h"
#include "linux/init/channel.h"
#include "linux/init_process.h"

namespace cordon::linux_backend {

// What a process tree holds on the host. Init has copies of the locks.
struct Holdings {
  Journal journal;
  HeldFolders folders;
  Cgroups cgroups;
};

// The caller's side of a launch, from the late phase on.
class LinuxProcess final : public Process {
 public:
  explicit LinuxProcess(std::unique_ptr<InitProcess> init) : init_(std::move(init)) {}
  ~LinuxProcess() override;

  // The caller fills in the late phase's part, but for what concerns init itself.
  Setup& setup() { return init_->memory().setup; }
  // A repository is checked when `wait` returns, so descendants that live on are a problem.
  void report_descendants() { reports_descendants_ = true; }
  // Does the late phase, and returns the listeners once the command has passed `execve`.
  Result<std::vector<Handle>> start(std::unique_ptr<Holdings> holdings);
  // In place of `start`. If the namespaces were refused too, as inside cordon, that is the cause.
  Failure give_up(Failure failure);

  Result<Outcome> wait(const JobObserver& observe) override;
  void cancel() override;
  Result<> signal(int number) override;
  Result<> resize(TerminalSize size) override;
  RawHandle terminal_input() const override { return terminal_.get(); }
  RawHandle terminal_output() const override { return terminal_.get(); }
  RawHandle events() const override { return init_->control(); }

 private:
  void list_descriptors(const Holdings& holdings);
  std::optional<Message> receive(std::vector<Handle>* handles = nullptr);
  void finish(const Message& last);

  std::unique_ptr<InitProcess> init_;
  std::unique_ptr<Holdings> holdings_;  // From the start of the command to its end.
  Handle terminal_;
  Outcome outcome_;
  bool reports_descendants_ = false;
};

}  // namespace cordon::linux_backend
