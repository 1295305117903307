#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cordon/request.h"

namespace cordon::cli {

// A parsed command line. Each subcommand has only some of the options.
struct Options {
  PolicyRequest policy;
  std::vector<std::string> operands;
  bool tty = false;
  bool skip_enforcement_check = false;
  bool json = false;
  bool dry_run = false;
  bool service = false;
  std::optional<std::string> user, proxy_ports, reply_to;
};

// Each returns the exit status.
Result<int> run(const Options& options);
Result<int> plan(const Options& options);
Result<int> explain(const Options& options);
Result<int> doctor(const Options& options);
Result<int> run_selftest(const Options& options);
Result<int> serve(const Options& options);
Result<int> clean(const Options& options);
Result<int> setup(const Options& options);
Result<int> uninstall(const Options& options);
// `--run-as-windows-sandbox`, which has its own flags and its own status for failure.
int wrapper(std::vector<std::string> arguments);
// On Windows, for the service control manager.
Result<int> service();

}  // namespace cordon::cli
