#include "selftest/selftest.h"

#include <atomic>
#include <csignal>
#include <thread>

#include "base/files.h"
#include "policy/binder.h"
#include "selftest/probes.h"
#include "selftest/system.h"

namespace cordon::selftest {
namespace {

// An interruption is put off until the scratch folder can be removed.
std::atomic<bool> interrupted = false;

void put_off(int number) {
  interrupted = true;
  std::signal(number, put_off);  // Windows forgets a handler once it has run.
}

// On Windows a program that has just ended, or a virus scanner, may still hold a file.
Result<> remove_patiently(const Path& folder) {
  for (int tries = 50;; std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
    if (Result<> removed = remove_tree(folder); removed || --tries == 0) return removed;
  }
}

Result<Report> examine(const Request& request, const Host& host, const Scratch& scratch) {
  CORDON_TRY(scratch.furnish());
  CORDON_ASSIGN(const Path agent, provide_agent(host.executable, scratch.home()));
  Exam exam(request, host, scratch, agent);
  CORDON_TRY(exam.choose_backend());
  Cleanup cleanup(exam);
  if (probe_start(exam)) {
    for (const auto probe : {probe_work, probe_files, probe_network, probe_process_trees,
                             probe_limits, own::probe_desktop, probe_separation, list_tools}) {
      if (!interrupted) probe(exam);
    }
  } else {
    exam.skip("all else that needs a launch", "no command starts");
  }
#ifdef _WIN32
  probe_access_model(exam);
#endif
  cleanup.finish();
  exam.check("the scratch folder can be removed", remove_patiently(scratch.root));
  if (interrupted) return fail("the selftest was interrupted");
  return std::move(exam.report);
}

}  // namespace

Result<Report> run(const Request& request) {
  const bool is_linux = host_path_style == PathStyle::posix;
  if (request.backend != Backend::automatic &&
      (request.backend == Backend::linux_namespaces) != is_linux) {
    return fail("the {} backend cannot be tested on {}; leave --backend out",
                name_of(request.backend), is_linux ? "Linux" : "Windows");
  }
  CORDON_ASSIGN(const Host host, current_host());
  CORDON_ASSIGN(const Path parent, request.folder
                                       ? expand_path(*request.folder, host.home, host.cwd)
                                       : usual_scratch_parent());
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, put_off);
#ifndef _WIN32
  std::signal(SIGHUP, put_off);
#endif
  CORDON_ASSIGN(const Scratch scratch, Scratch::make(parent));
  Result<Report> report = examine(request, host, scratch);
  if (!report) static_cast<void>(remove_tree(scratch.root));
  return report;
}

}  // namespace cordon::selftest
