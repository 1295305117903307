#include <fcntl.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/posix/folder.h"
#include "linux/backend.h"
#include "linux/cgroups.h"
#include "linux/footprint.h"
#include "linux/init/release.h"

namespace cordon::linux_backend {
namespace {

Result<std::set<std::string>> names_in(const Path& folder, FileView& files) {
  std::set<std::string> names;
  const auto listed =
      files.list(folder, [&](std::string_view name, FileKind) { names.emplace(name); });
  if (!listed && listed.error().os_code != ENOENT) return Failure(listed.error());
  return names;
}

// The folders that a journal's launches made and that are still there, parents first.
Result<std::vector<Path>> leftovers(const Journal& journal, FileView& files) {
  std::vector<Path> folders;
  for (const Path& path : journal.paths(Journal::placeholder)) {
    const auto found = files.resolve(path);
    if (found && found->links.empty() && found->info.placeholder) folders.push_back(path);
  }
  for (const Path& parent : journal.paths(Journal::cgroup_parent)) {
    CORDON_ASSIGN(const auto names, names_in(parent, files));
    for (const std::string& name : names) {
      if (name.starts_with(cgroup_prefix)) folders.push_back(parent.child(name));
    }
  }
  std::ranges::sort(folders);
  return folders;
}

// The same for files. A draft may have been left before it got the mark.
std::set<Path> leftover_files(const Journal& journal) {
  std::set<Path> files;
  for (const Path& path : journal.paths(Journal::stand_in)) {
    for (const Path& file : {path, draft_of(path)}) {
      const Handle found = open_without_links(AT_FDCWD, file.c_str(), O_PATH);
      struct stat status{};
      if (found && ::fstat(found.get(), &status) == 0 && S_ISREG(status.st_mode) &&
          (status.st_mtime == stand_in_time || file != path)) {
        files.insert(file);
      }
    }
  }
  return files;
}

// As a launch does at its end, so that what another workspace's launch holds is spared.
Result<> release(const std::vector<Path>& folders, const std::set<Path>& files) {
  HeldFolders held;
  for (const Path& path : folders) {
    const auto taken = held.hold({path}, /*ours=*/true);
    if (!taken && taken.error().kind != ErrorKind::stale) return Failure(taken.error());
  }
  for (const Path& path : files) {
    const auto taken = held.hold_file(path, nullptr);
    if (!taken && taken.error().kind != ErrorKind::stale) return Failure(taken.error());
  }
  return {};
}

}  // namespace

Result<std::vector<Step>> clean(const StateFolders& state, const std::optional<Path>& below,
                                bool dry_run) {
  PosixFileView files;
  std::vector<Step> steps;
  const Path journals = Journal::folder_in(state);
  // A temp folder whose journal was lost goes too.
  CORDON_ASSIGN(auto names, names_in(journals, files));
  if (!below) {
    CORDON_ASSIGN(auto temps, names_in(state.temps, files));
    names.merge(temps);
  }
  for (const std::string& name : names) {
    const Path temp = state.temps.child(name);
    CORDON_ASSIGN(const Journal journal, Journal::open_for_cleaning(journals.child(name), dry_run));
    const auto workspaces = journal.paths(Journal::workspace);
    if (below &&
        std::ranges::none_of(workspaces, [&](const Path& root) { return below->contains(root); }))
      continue;
    if (journal.in_use()) {
      steps.push_back(
          {"keep", temp.text(), false, {{"because", "a command still runs in its workspace"}}});
      continue;
    }
    CORDON_ASSIGN(const auto folders, leftovers(journal, files));
    const std::set<Path> stand_ins = leftover_files(journal);
    if (!dry_run) {
      for (const Path& path : journal.paths(Journal::stand_in)) {
        if (stand_ins.contains(draft_of(path))) CORDON_TRY(remove_tree(draft_of(path)));
      }
      CORDON_TRY(release(folders, stand_ins));
      CORDON_TRY(remove_tree(temp));
      CORDON_TRY(remove_tree(journals.child(name)));
    }
    const auto report = [&](const char* action, const Path& path) {
      const auto now = PosixFileView().info(path);
      if (dry_run || (now && now->kind == FileKind::missing))
        steps.push_back({action, path.text(), true});
    };
    for (const Path& file : stand_ins) report("remove file", file);
    for (const Path& folder : folders) report("remove folder", folder);
    Step step{"remove temp folder", temp.text(), true};
    for (const Path& root : workspaces) step.details.emplace_back("workspace", root.text());
    steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace cordon::linux_backend
