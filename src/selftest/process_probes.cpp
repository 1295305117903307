#include "selftest/probes.h"
#include "selftest/system.h"

namespace cordon::selftest {
namespace {

using namespace std::chrono_literals;

Result<> is_done(const Reply& reply) {
  if (reply.is_done()) return {};
  return fail("{}", reply.text);
}

Result<> ends_as(Session& session, Ending ending) {
  const auto outcome = session.wait();
  if (!outcome) return fail("the launch had not ended after {} s", patience.count());
  if (*outcome && (*outcome)->ending == ending) return {};
  return fail("the launch should have {}, but: {}", name_of(ending), describe(*outcome));
}

// The descendant's answer before `end` is the control.
void probe_ending(Exam& exam, Session& session, std::string_view name, const Reply& descendant,
                  const std::function<Result<>()>& end) {
  if (!exam.has_begun(session, {.name = std::string(name)})) return;
  Result<> held = is_done(descendant);
  if (held) held = end();
  if (held && !session.falls_silent()) held = fail("a descendant still answers");
  exam.record({.name = std::string(name),
               .verdict = held ? Verdict::passed : Verdict::failed,
               .reason = held ? "" : held.error().message,
               .control = descendant.is_done()},
              &session);
}

Result<> runs_on_terminal(const Exam& exam) {
  PolicyRequest request = exam.policy();
  request.limits.timeout = patience;
  Command command = exam.command();
  command.arguments.emplace_back("terminal");
  command.terminal.emplace();
  CORDON_ASSIGN(const Captured shown, Sandbox(request, Sandbox::Launches::one).capture(command));
  // A console may draw the blank after it in its own way.
  const std::string_view mark = done_mark.substr(0, done_mark.size() - 1);
  if (shown.outcome.ending == Ending::exited && shown.out.text.contains(mark)) return {};
  return fail("the command {}, and showed `{}`", describe(shown.outcome), shown.out.text);
}

void probe_survivor(Exam& exam) {
  constexpr std::string_view returns = "a launch returns although a descendant holds its pipes";
  Session session = exam.launch();
  if (!exam.has_begun(session, {.name = std::string(returns)})) return;
  const Reply descendant = session.ask("leave");
  if (!session.note_with("Descendants end with the command").empty()) {
    exam.check(returns, ends_as(session, Ending::exited), &session);
    return exam.check("descendants end with the command, as the plan says",
                      session.falls_silent() ? Result<>() : fail("one still answers"), &session);
  }
  exam.check(returns, descendant.is_done() ? ends_as(session, Ending::exited) : is_done(descendant),
             &session);
  exam.allows(session, "that descendant writing the workspace", "create late.txt");
  exam.denies(session, "that descendant writing outside", "create ../other/late.txt");
}

// A slow machine may need longer than the timeout to start two processes.
void probe_timeout(Exam& exam) {
  PolicyRequest request = exam.policy();
  for (std::chrono::milliseconds limit = 250ms;; limit *= 4) {
    request.limits.timeout = limit;
    Session session = exam.launch(request);
    const Reply descendant = session.ask("hand-over");
    if (!descendant.is_done() && limit < 10s) continue;
    return probe_ending(exam, session, "a timeout ends the whole tree", descendant,
                        [&] { return ends_as(session, Ending::timed_out); });
  }
}

void probe_cancel(Exam& exam) {
  Session session = exam.launch();
  probe_ending(exam, session, "a cancel ends the whole tree", session.ask("hand-over"), [&] {
    session.cancel();
    return ends_as(session, Ending::cancelled);
  });
}

void probe_death(Exam& exam) {
  Session session = exam.launch_cordon_run();
  exam.denies(session, "writing outside, through `cordon run`", "create ../other/by-run.txt");
  probe_ending(exam, session, "cordon's death ends the whole tree", session.ask("hand-over"), [&] {
    session.cancel();
    return Result<>();
  });
}

void probe_memory(Exam& exam) {
  PolicyRequest request = exam.policy();
  request.limits.memory_bytes = 64 << 20;
  Session session = exam.launch(request);
  exam.allows(session, "memory below the limit", "memory 8");
  exam.denies(session, "memory above it", "memory 128",
              {.excuse = session.note_with("Memory is advisory"), .may_kill = true});
}

void probe_process_count(Exam& exam) {
  PolicyRequest request = exam.policy();
  request.limits.processes = 6;
  Session session = exam.launch(request, {Backend::linux_namespaces});  // For root with no cgroup.
  exam.allows(session, "processes below the limit", "children 2");
  exam.denies(session, "processes above it", "children 7");
}

}  // namespace

bool probe_start(Exam& exam) {
  exam.begin("start");
  {
    Session session = exam.launch();
    exam.check("a program starts, with its streams redirected", is_done(session.greeting()),
               &session, {{exam.agent().text(), permissions_of(exam.agent()).value_or("")}});
    if (!session.greeting().is_done()) return false;
  }
  exam.check("a program starts on a terminal", runs_on_terminal(exam));
  Session session = exam.launch_cordon_run();
  exam.check("`cordon run` starts one, with no console", is_done(session.greeting()), &session);
  return true;
}

void probe_work(Exam& exam) {
  exam.begin("work");
  Session session = exam.launch();
  exam.allows(session, "reading a child's output from a pipe", "pipe-from-child");
  exam.allows(session, "a temp folder that is private, as mkdtemp makes",
              "in-temp private-folder own",
              {exam.backend() == Backend::unelevated
                   ? "such a folder's ACL names none of the token's restricting SIDs"
                   : ""});
  own::probe_work(exam, session);
}

void probe_process_trees(Exam& exam) {
  exam.begin("processes");
  for (const auto probe : {probe_survivor, probe_cancel, probe_timeout, probe_death}) probe(exam);
  Session session = exam.launch();
  exam.denies(session, "reaching into a process of yours",
              fmt::format("open-process {}", own_process_id()));
}

void probe_limits(Exam& exam) {
  exam.begin("limits");
  probe_memory(exam);
  probe_process_count(exam);
}

}  // namespace cordon::selftest
