#pragma once

#include "selftest/exam.h"

namespace cordon::selftest {

// Returns whether a command starts at all.
bool probe_start(Exam& exam);
void probe_work(Exam& exam);
void probe_files(Exam& exam);
void probe_network(Exam& exam);
void probe_process_trees(Exam& exam);
void probe_limits(Exam& exam);
void probe_separation(Exam& exam);
void list_tools(Exam& exam);

// Notes how things are before the first launch, and later cleans up and compares.
class Cleanup {
 public:
  explicit Cleanup(Exam& exam);
  void finish();

 private:
  Result<std::vector<Step>> clean_once() const;
  Result<> clean() const;

  Exam& exam_;
  Survey permissions_;
  bool cleans_account_ = false;  // It had nothing to clean before, so all in it is ours.
};

// Each system has its own of these.
namespace own {
void probe_work(Exam& exam, Session& session);
void probe_desktop(Exam& exam);
}  // namespace own

#ifdef _WIN32
// Other spellings of a protected name.
void probe_spellings(Exam& exam, Session& session);
void probe_ping(Exam& exam, Session& session);
void probe_warm_launch(Exam& exam);
// It needs no launch.
void probe_access_model(Exam& exam);
#endif

}  // namespace cordon::selftest
