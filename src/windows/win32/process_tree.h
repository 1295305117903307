#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <optional>

#include "base/result.h"
#include "cordon/process.h"
#include "windows/plan/invocation.h"
#include "windows/win32/desktop.h"
#include "windows/win32/job.h"
#include "windows/win32/pseudo_console.h"

namespace cordon::windows {

using PendingConsole = std::future<Result<std::unique_ptr<PseudoConsole>>>;

// What a backend has prepared for one command.
struct Confinement {
  std::shared_ptr<void> lease;      // Released after everything else, when the Process goes.
  RawHandle lease_job = no_handle;  // If there is one, `job` is nested in it.
  Job job;
  // MXC's, in place of a token. It cannot outlive this process, so neither do descendants: they
  // end with the command.
  std::shared_ptr<void> security_environment;
  Handle token;
  Desktop desktop;  // If empty, the caller's.
  std::optional<std::chrono::milliseconds> timeout;
  // For a command without a terminal, whose token a console's host cannot start under. That is
  // reported where the user's own SID is not among the restricting ones: it dies with 0xC0000142.
  PendingConsole unseen_console;
};

// A host takes as long to start as the rest of a launch does, so it starts beside that.
PendingConsole start_unseen_console();

// Refuses streams that the command could not use. It changes nothing.
Result<> check_streams(const Command& command);

// Takes the streams and the terminal from `command`.
Result<std::unique_ptr<Process>> start_process_tree(const Invocation& invocation,
                                                    const Command& command,
                                                    Confinement confinement);

}  // namespace cordon::windows
