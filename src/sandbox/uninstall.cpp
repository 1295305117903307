#include "sandbox/uninstall.h"

#include <algorithm>

#include "base/files.h"
#include "sandbox/sandbox.h"
#include "state/link_record.h"
#include "state/log.h"

#ifdef _WIN32
#include "windows/setup/win32/elevation.h"
#else
#include "linux/footprint.h"
#include "linux/journal.h"
#endif

namespace cordon {
namespace {

using Steps = std::vector<Step>;

Result<Steps> clean_everything(bool dry_run, const Notify& notify) {
  CORDON_ASSIGN(Steps steps, clean(std::nullopt, dry_run, notify));
  const auto kept = std::ranges::find(steps, "keep", &Step::action);
  if (kept == steps.end()) return steps;
  return fail("a sandboxed command still runs, and uses {}; end it and try again", kept->subject);
}

Step removal_of(const Path& folder) { return {"remove folder", folder.text(), true}; }

// Removes only what cordon keeps there, since CORDON_HOME may name a folder with a `state` of its
// own. What `clean` has emptied goes only while it is empty.
Result<Step> remove_state(const StateFolders& state, FileView& files) {
  CORDON_ASSIGN(const bool is_idle, remove_empty_folder(state.temps));
  if (!is_idle) return fail("{} is not empty; if a launch has just begun, try again", state.temps);
#ifdef _WIN32
  CORDON_TRY(remove_tree(state.secrets));
#else
  CORDON_TRY(remove_empty_folder(linux_backend::Journal::folder_in(state)));
#endif
  CORDON_ASSIGN(const FileInfo logs, files.info(state.logs));
  if (logs.kind == FileKind::folder) CORDON_TRY(remove_old_logs(state, 0, files));
  CORDON_TRY(remove_empty_folder(state.logs));
  CORDON_TRY(remove_tree(link_records(state)));
  CORDON_ASSIGN(const bool is_gone, remove_empty_folder(state.root));
  if (is_gone) return removal_of(state.root);
  return Step{"keep", state.root.text(), false, {{"because", "it holds what cordon did not make"}}};
}

// Whether the folder above the state is cordon's own as well: the user has not chosen it, by
// CORDON_HOME or a link, and has put nothing in it.
Result<bool> has_bare_home(const StateFolders& state, const Host& host, FileView& files) {
  CORDON_ASSIGN(const Resolved user, files.resolve(host.home));
  CORDON_ASSIGN(const Path usual, user.path.join(usual_cordon_home(host_path_style)));
  if (state.root.parent() != usual) return false;
  bool is_bare = true;
  CORDON_TRY(files.list(usual, [&](std::string_view name, FileKind /*kind*/) {
    is_bare = is_bare && name == state.root.name();
  }));
  return is_bare;
}

// Returns whether it is gone.
Result<bool> remove_home(const Path& home) {
#ifdef _WIN32
  return remove_empty_folder(home);
#else
  // A launch from another CORDON_HOME may have a mount on it, which removing it would undo.
  CORDON_TRY(linux_backend::HeldFolders().hold({.path = home}, /*ours=*/true));
  CORDON_ASSIGN(const FileInfo left, host_file_view()->info(home));
  return left.kind == FileKind::missing;
#endif
}

Result<Steps> undo_setup([[maybe_unused]] const windows::setup::SetupOptions& options) {
#ifdef _WIN32
  return windows::setup::change_machine(options);
#else
  if (options.user) return fail("--user is for Windows; here each user runs `cordon uninstall`");
  return {};
#endif
}

}  // namespace

Result<Steps> uninstall(const windows::setup::SetupOptions& options, const Notify& notify) {
  if (options.user) return undo_setup(options);
  const auto files = host_file_view();
  CORDON_ASSIGN(const Host host, current_host());
  CORDON_ASSIGN(const StateFolders state, find_state_folders(host, *files));
  std::vector<StateFolders> states{state};
#ifdef _WIN32
  CORDON_ASSIGN(const StateFolders elevated, find_account_state(host, *files));
  if (elevated.root != state.root) states.push_back(elevated);
#endif

  CORDON_ASSIGN(Steps steps, clean_everything(/*dry_run=*/true, notify));
  // Before `clean`, so that a declined prompt or a command in another home changes nothing.
  CORDON_ASSIGN(const Steps undone, undo_setup(options));
  if (!options.dry_run) {
    CORDON_ASSIGN(steps, clean_everything(/*dry_run=*/false, notify));
  }
  steps.insert(steps.begin(), undone.begin(), undone.end());
  for (const StateFolders& folders : states) {
    CORDON_ASSIGN(const FileInfo root, files->info(folders.root));
    if (root.kind == FileKind::missing) continue;
    CORDON_ASSIGN(const bool is_bare, has_bare_home(folders, host, *files));
    CORDON_ASSIGN(steps.emplace_back(),
                  options.dry_run ? removal_of(folders.root) : remove_state(folders, *files));
    if (!is_bare) continue;
    const Path home = folders.root.parent();
    CORDON_ASSIGN(const bool is_gone, options.dry_run ? Result<bool>(true) : remove_home(home));
    if (is_gone) steps.push_back(removal_of(home));
  }
  return steps;
}

}  // namespace cordon
