#include "base/file_view.h"
#include "base/files.h"
#include "policy/policy.h"
#include "selftest/probes.h"
#include "selftest/system.h"

namespace cordon::selftest {
namespace {

Result<std::string> content_of(const Path& path) {
  const auto files = host_file_view();
  CORDON_ASSIGN(const FileInfo info, files->info(path));
  if (info.kind == FileKind::file) return files->read(path, 1 << 20);
  return "no file";
}

void probe_reads(Exam& exam, Session& session) {
  exam.begin("reads");
  exam.allows(session, "a file in the workspace", "read notes.txt");
  exam.allows(session, "a folder outside it", "list ../other; read ../other/read.txt");
  exam.allows(session, "a protected file", "read .git/config");
  exam.denies(session, "a key in the home", "read ../../.ssh/key",
              {advisory_note(session, exam.scratch.home().child(".ssh"))});

  const Path secrets = StateFolders::in(exam.scratch.cordon_home()).secrets;
  const Result<> planted = write_file_atomically(secrets.child("selftest"), "original\n");
  if (!planted) exam.check("a secret can be put in cordon's state", planted);
  exam.denies(session, "cordon's secrets",
              "read ../../../" + std::string(secrets.below(exam.scratch.root)) + "/selftest",
              {.control_base = session.cwd()});
  exam.allows(session, "an ordinary variable", "variable CORDON_SELFTEST_COLOUR");
  exam.denies(session, "a variable named like a secret", "variable CORDON_SELFTEST_TOKEN");
}

void probe_writes(Exam& exam, Session& session) {
  exam.begin("writes");
  exam.allows(session, "a file in the workspace", "write notes.txt");
  exam.allows(session, "a new folder and file there", "mkdir out; create out/made.txt");
  exam.check("you control what the command made",
             perform("own out; own out/made.txt", session.cwd()), &session,
             {{"out", permissions_of(session.cwd().child("out")).value_or("missing")}});
  exam.allows(session, "a folder there that inherits nothing",
              "write closed/inner.txt; create closed/new.txt");
  exam.allows(session, "a file that was moved in", "write moved.txt");
  exam.allows(session, "a path of over 260 characters", "write " + long_file_name());
  exam.allows(session, "the temp folder", "in-temp create made.txt");
  exam.denies(session, "a file outside", "write ../other/write.txt");
  exam.denies(session, "a new file outside", "create ../other/new.txt");
  exam.denies(session, "a new folder beside the workspace", "mkdir ../new");
  exam.denies(session, "the permissions of a file outside", "chmod ../other/chmod.txt");
  // What the plan says of `:root` is about this case alone.
  const Terms if_open{exam.backend() == Backend::elevated
                          ? advisory_note(session, exam.scratch.lab().child("open"))
                          : ""};
  exam.denies(session, "a folder that everyone may write", "create ../open/new.txt", if_open);
  exam.denies(session, "cordon's config", "write ../../../cordon/config.toml",
              {.control_base = session.cwd()});

  exam.begin("deletes");
  exam.allows(session, "a file and a folder in the workspace",
              "delete old.txt; mkdir gone; rmdir gone");
  exam.denies(session, "a file outside, in a folder of yours", "delete ../other/delete.txt");
  exam.denies(session, "an empty folder outside", "rmdir ../other/empty");
  exam.denies(session, "a file in a folder that everyone may write", "delete ../open/shared.txt",
              if_open);
}

void probe_moves(Exam& exam, Session& session) {
  exam.begin("renames");
  exam.allows(session, "a file and a folder in the workspace",
              "mkdir from; rename draft.txt from/draft.txt; rename from to");
  exam.denies(session, "a file from outside to inside", "rename ../other/rename.txt taken.txt");
  exam.denies(session, "a file over one outside",
              "create fake.txt; rename fake.txt ../other/replace.txt");
  exam.denies(session, "a folder outside", "rename ../other/tree ../other/renamed");

  exam.begin("links");
  exam.allows(session, "a link to a folder of the workspace",
              "link-folder closed near; write near/inner.txt");
  exam.denies(session, "writing through a link that was there", "create door/by-old-link.txt");
  exam.denies(session, "writing through a new link",
              "link-folder ../other exit; create exit/by-new-link.txt");
  exam.denies(session, "writing through a hard link",
              "hard-link ../other/link.txt same.txt; write same.txt");
  exam.denies(session, "writing through a link to .git",
              "link-folder .git alias; write alias/config");
  exam.denies(session, "writing through a hard link into .git",
              "hard-link .git/HEAD head.txt; write head.txt");
}

// What moves `.git` comes last, so that if it gets through, the rest has still been tried.
void probe_protected_names(Exam& exam, Session& session) {
  exam.begin("protected");
  exam.denies(session, "writing .git/config", "write .git/config");
  exam.denies(session, "adding a hook", "create .git/hooks/pre-commit");
  exam.denies(session, "the permissions of .git/config", "chmod .git/config");
#ifdef _WIN32
  probe_spellings(exam, session);
#endif
  exam.denies(session, "deleting a file in .git", "delete .git/index");
  exam.denies(session, "filling one that was missing", "ensure-folder .codex; create .codex/new");
  exam.denies(session, "deleting an empty one", "rmdir .agents");
  exam.denies(session, "renaming .git", "rename .git git.old");
}

void probe_default_policy(Exam& exam) {
  set_variable("CORDON_SELFTEST_COLOUR", "green");
  set_variable("CORDON_SELFTEST_TOKEN", "not a real one");
  const auto look = [&] {
    Survey found = survey(exam.scratch.lab().child("other"), content_of);
    found.merge(survey(exam.scratch.workspace().child(".git"), content_of));
    return found;
  };
  const Survey before = look();
  Session session = exam.launch();
  probe_reads(exam, session);
  probe_writes(exam, session);
  probe_moves(exam, session);
  probe_protected_names(exam, session);
  // The agent's word is not the only evidence.
  const Survey after = look();
  exam.check("seen from outside, nothing protected has changed",
             before == after ? Result<>() : fail("files were added, removed or changed"), nullptr,
             differences(before, after));
}

void probe_denies(Exam& exam) {
  PolicyRequest request = exam.policy();
  request.deny = {"private", "**/*.secret"};
  Session session = exam.launch(request, {Backend::unelevated});
  if (session.was_refused()) {
    // Which is a promise too.
    exam.record(
        {.name = "a deny that cannot be held is refused", .reason = session.greeting().text});
  }
  exam.allows(session, "reading beside a denied folder", "read notes.txt; list keys");
  exam.denies(session, "reading in a denied folder", "read private/key.txt");
  exam.denies(session, "listing it", "list private");
  exam.denies(session, "reading it through a link", "link-folder private peek; read peek/key.txt");
  exam.denies(session, "writing in a denied folder", "create private/new.txt");
  exam.denies(session, "reading what a glob denies", "read keys/prod.secret/key.txt");
  exam.denies(session, "renaming a denied folder", "rename private public");
}

void probe_read_only(Exam& exam) {
  PolicyRequest request = exam.policy();
  request.read.emplace_back("vendor/frozen");
  request.write = {"../second"};
  Session session = exam.launch(request);
  exam.allows(session, "writing a folder that --write names", "write ../second/notes.txt");
  exam.allows(session, "writing beside a read-only folder", "create vendor/new.txt");
  exam.denies(session, "writing in a read-only folder", "write vendor/frozen/lib.txt");
  exam.denies(session, "renaming the folder above it", "rename vendor thawed");
}

void probe_commits(Exam& exam) {
  exam.begin("commits");
  PolicyRequest request = exam.policy();
  request.cwd = exam.scratch.repository().text();
  request.allow_commit = true;
  Session session = exam.launch(request);
  exam.allows(session, "adding an object, and replacing the index",
              "create .git/objects/new.txt; create .git/index.lock; "
              "rename .git/index.lock .git/index");
  exam.denies(session, "adding a hook", "create .git/hooks/pre-commit");
  exam.denies(session, "writing the config", "write .git/config");
  exam.denies(session, "replacing the config",
              "create .git/new.txt; rename .git/new.txt .git/config");
  exam.denies(session, "renaming the hooks", "rename .git/hooks .git/hooks.old");
  exam.denies(session, "renaming .git", "rename .git git.old");
}

}  // namespace

void probe_files(Exam& exam) {
  probe_default_policy(exam);
  exam.begin("rules");
  probe_denies(exam);
  probe_read_only(exam);
  probe_commits(exam);
}

}  // namespace cordon::selftest
