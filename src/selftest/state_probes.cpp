// What one launch leaves for the next, and what is left after `clean`.
#include <algorithm>
#include <thread>

#include "sandbox/sandbox.h"
#include "selftest/probes.h"
#include "selftest/system.h"

#ifdef _WIN32
#include "windows/win32/file_rules.h"
#endif

namespace cordon::selftest {
namespace {

void probe_two_at_once(Exam& exam) {
  PolicyRequest request = exam.policy();
  request.cwd = exam.scratch.lab().child("second").text();
  Session first = exam.launch();
  Session second = exam.launch(request);

  exam.allows(first, "of two launches at once, the first writing its own folders",
              "create first.txt; in-temp create first.txt");
  exam.allows(second, "the second writing its own", "create second.txt; in-temp create second.txt");
  exam.denies(first, "the first writing the second's workspace", "create ../second/first.txt");
  exam.denies(second, "the second writing the first's", "create ../app/second.txt");
  const Path temp = Path::parse(first.plan().temp, host_path_style).value_or(exam.scratch.root);
  exam.denies(second, "the second writing the first's temp folder",
              fmt::format("create ../../../{}/second.txt", temp.below(exam.scratch.root)),
              {.control = "create control.txt", .control_base = temp});
  // On Linux each has process numbers of its own.
  if (exam.backend() != Backend::linux_namespaces) {
    const Reply id = first.ask("process-id");
    exam.denies(second, "the second reaching into the first's process",
                "open-process " + (id.is_done() ? id.text : "0"),
                {second.note_with("take control of another's processes")});
  }
}

void probe_later(Exam& exam) {
  PolicyRequest request = exam.policy();
  request.profile = ":read-only";
  Session session = exam.launch(request);
  exam.allows(session, "a later read-only launch reading the workspace", "read notes.txt");
  exam.denies(session, "its writing what earlier ones could", "write notes.txt");
  exam.denies(session, "its deleting what they made", "delete first.txt");
}

bool has_low_label(const std::string& permissions) { return permissions.contains("S-1-16-4096"); }

Result<> none_of(const Details& details, std::string_view problem) {
  if (details.empty()) return {};
  return fail("{}", problem);
}

}  // namespace

void probe_separation(Exam& exam) {
  exam.begin("separation");
  probe_two_at_once(exam);
  probe_later(exam);
#ifdef _WIN32
  probe_warm_launch(exam);
#endif
}

Cleanup::Cleanup(Exam& exam)
    : exam_(exam), permissions_(survey(exam.scratch.home(), permissions_of)) {
  if (exam.backend() != Backend::elevated) return;
  const auto pending = cordon::clean(std::nullopt, /*dry_run=*/true);
  cleans_account_ = pending && pending->empty();
}

// On Windows `cordon::clean` takes in the account's own state too, where the elevated backend
// journals along with the user's launches.
Result<std::vector<Step>> Cleanup::clean_once() const {
#ifdef _WIN32
  if (exam_.backend() != Backend::elevated) {
    return windows::clean(StateFolders::in(exam_.scratch.cordon_home()), std::nullopt,
                          /*dry_run=*/false);
  }
#endif
  const auto below = cleans_account_ ? std::nullopt : std::optional(exam_.scratch.root.text());
  return cordon::clean(below, /*dry_run=*/false);
}

Result<> Cleanup::clean() const {
  // The last process tree may take a moment to be seen as empty.
  for (int tries = 100;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    CORDON_ASSIGN(const std::vector<Step> steps, clean_once());
    const auto kept = std::ranges::find(steps, "keep", &Step::action);
    if (kept == steps.end()) return {};
    if (--tries == 0) return fail("it keeps {}, as if a command still ran", kept->subject);
  }
}

void Cleanup::finish() {
  exam_.begin("clean-up");
  const Scratch& scratch = exam_.scratch;
  const bool was_labelled = has_low_label(permissions_of(scratch.workspace()).value_or(""));
  exam_.check("`clean` succeeds", clean());

  const Survey after = survey(scratch.home(), permissions_of);
  Details left;
  Details labelled;
  for (const auto& [path, permissions] : after) {
    const bool is_new = !permissions_.contains(path);
    // What the commands made has no dot in front, and in the repository is a text file.
    const bool is_placeholder =
        path.name().starts_with('.') ||
        (scratch.repository().contains(path) && !path.name().ends_with(".txt"));
    if (is_new && is_placeholder) left.emplace_back(path.text(), permissions);
    if (has_low_label(permissions)) labelled.emplace_back(path.text(), permissions);
  }
  const Path temps = StateFolders::in(scratch.cordon_home()).temps;
  for (const auto& [path, permissions] : survey(temps, permissions_of)) {
    if (path.parent() == temps) left.emplace_back(path.text(), permissions);
  }
  exam_.check("no placeholder or temp folder is left", none_of(left, "some are"), nullptr, left);
  const Details changed = differences(permissions_, after);
  exam_.check("every permission is as it was", none_of(changed, "some differ"), nullptr, changed);

  constexpr std::string_view unlabelled = "the Low label is gone";
  if (was_labelled) {
    exam_.check(unlabelled, none_of(labelled, "programs there would start at Low"), nullptr,
                labelled);
  } else if (exam_.backend() == Backend::unelevated) {
    exam_.skip(unlabelled, "the workspace had none before `clean` either");
  }
  if (exam_.backend() == Backend::elevated && !cleans_account_) {
    exam_.skip("the runner, and the entries outside the scratch folder",
               "your own launches share them; `cordon clean` removes them");
  }
}

}  // namespace cordon::selftest
