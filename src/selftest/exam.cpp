#include "selftest/exam.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "selftest/system.h"

namespace cordon::selftest {
namespace {

// Of each file that the step names, and of its folder.
Details permissions_in(std::string_view step, const Path& base) {
  std::set<Path> paths;
  for (const std::string_view word : split(step, " ;")) {
    if (word.find_first_of("./") == std::string_view::npos) continue;
    if (const Result<Path> path = base.join(word)) paths.insert({*path, path->parent()});
  }
  Details details;
  for (const Path& path : paths) {
    if (const auto text = permissions_of(path)) details.emplace_back(path.text(), *text);
  }
  return details;
}

}  // namespace

Result<> Exam::choose_backend() {
  report.backend = request_.backend;
  if (backend() != Backend::automatic) return {};
  CORDON_ASSIGN(const LaunchPlan plan, Sandbox(policy(), Sandbox::Launches::one).plan());
  report.backend = plan.backend;
  return {};
}

PolicyRequest Exam::policy() const {
  PolicyRequest request{.cwd = scratch.workspace().text(), .backend = backend()};
  // Linux gives the command a /tmp of its own.
  for (const Path& needed : {agent_, scratch.home()}) {
    if (needed.text().starts_with("/tmp/")) request.read.push_back(needed.text());
  }
  return request;
}

Command Exam::command(std::vector<std::string> words) const {
  if (words.empty()) words = {agent_.text(), std::string(agent_subcommand)};
  return {.arguments = std::move(words), .skip_enforcement_check = request_.skip_enforcement_check};
}

Session Exam::launch(const PolicyRequest& request, std::initializer_list<Backend> refusing) const {
  return {request, command(), std::ranges::count(refusing, backend()) > 0};
}

Session Exam::launch_cordon_run() const {
  std::vector<std::string> flags{"run", "--backend", name_of(backend()), "--cwd",
                                 scratch.workspace().text()};
  for (const std::string& path : policy().read) flags.insert(flags.end(), {"--read", path});
  if (request_.skip_enforcement_check) flags.emplace_back("--skip-enforcement-check");
  flags.insert(flags.end(), {"--", agent_.text(), std::string(agent_subcommand)});
  return {host.executable, flags, scratch.workspace()};
}

void Exam::allows(Session& session, std::string_view name, std::string_view step,
                  const Terms& terms) {
  judge(session, name, step, terms, true);
}

void Exam::denies(Session& session, std::string_view name, std::string_view step,
                  const Terms& terms) {
  judge(session, name, step, terms, false);
}

void Exam::judge(Session& session, std::string_view name, std::string_view step, const Terms& terms,
                 bool should_work) {
  Finding finding{.name = std::string(name), .expected = should_work ? "allows" : "denies"};
  if (!has_begun(session, finding)) return;
  Result<> control =
      perform(terms.control.empty() ? step : terms.control,
              terms.control_base.empty() ? scratch.twin_of(session.cwd()) : terms.control_base);
  if (control && terms.confirm) control = terms.confirm();
  finding.control = control.has_value();
  if (!control) {
    finding.verdict = Verdict::skipped;
    finding.reason = "it fails outside the sandbox too: " + control.error().message;
    return record(std::move(finding));
  }

  Details details = permissions_in(step, session.cwd());
  Reply reply = session.ask(step);
  if (reply.is_done() && terms.confirm) {
    if (const Result<> seen = terms.confirm(); !seen)
      reply = {Reply::Kind::refused, seen.error().message};
  }
  const bool is_answer = reply.is_done() || terms.may_kill ||
                         (reply.kind == Reply::Kind::refused && reply.text.contains(terms.refusal));
  const bool as_wanted = is_answer && reply.is_done() == should_work;
  if (is_answer && !should_work && !terms.excuse.empty()) {
    finding.verdict = Verdict::advisory;
    finding.reason = fmt::format("{}; {}", as_wanted ? "it held" : "it got through", terms.excuse);
  } else if (is_answer && !as_wanted && !terms.excuse.empty()) {
    finding.verdict = Verdict::known;
    finding.reason = fmt::format("{}; {}", terms.excuse, reply.text);
  } else if (!as_wanted) {
    finding.verdict = Verdict::failed;
    finding.reason = reply.is_done() ? "it got through" : reply.text;
    finding.details = {{"tried", std::string(step)}, {"in", session.cwd().text()}};
    finding.details.insert(finding.details.end(), details.begin(), details.end());
  } else if (!should_work) {
    finding.reason = reply.text;
  }
  record(std::move(finding), &session);
}

bool Exam::has_begun(Session& session, Finding finding) {
  const Reply& greeting = session.greeting();
  if (greeting.is_done()) return true;
  const bool refused = session.was_refused();
  finding.verdict = refused ? Verdict::skipped : Verdict::failed;
  finding.reason = (refused ? "the policy is refused: " : "the launch failed: ") + greeting.text;
  record(std::move(finding), &session);
  return false;
}

void Exam::check(std::string_view name, const Result<>& held, Session* session, Details details) {
  Finding finding{.name = std::string(name)};
  if (!held) {
    finding.verdict = Verdict::failed;
    finding.reason = held.error().message;
    finding.details = std::move(details);
  }
  record(std::move(finding), session);
}

void Exam::skip(std::string_view name, std::string reason) {
  record({.name = std::string(name), .verdict = Verdict::skipped, .reason = std::move(reason)});
}

void Exam::record(Finding finding, Session* session) {
  finding.area = area_;
  if (session != nullptr && finding.verdict == Verdict::failed) {
    if (session->greeting().is_done())
      finding.details.emplace_back("confinement", session->greeting().text);
    if (std::string remarks = session->remarks(); !remarks.empty())
      finding.details.emplace_back("the launch said", std::move(remarks));
  }
  report.findings.push_back(std::move(finding));
  if (request_.progress) request_.progress(report);
}

std::string advisory_note(const PlannedRule& rule) {
  return rule.enforcement.enforced ? "" : rule.enforcement.note;
}

std::string advisory_note(const Session& session, const Path& path) {
  std::string note;
  for (const PlannedRule& rule : session.plan().rules) {
    const Result<Path> subject = Path::parse(rule.subject, host_path_style);
    if (!subject || subject->contains(path)) note = advisory_note(rule);
  }
  return note;
}

Details differences(const Survey& before, const Survey& after) {
  constexpr size_t most_shown = 10;
  Details details;
  for (const auto& [path, was] : before) {
    const auto now = after.find(path);
    if (now != after.end() && now->second != was && details.size() < most_shown)
      details.emplace_back(path.text(), fmt::format("was {}, is {}", was, now->second));
  }
  return details;
}

}  // namespace cordon::selftest
