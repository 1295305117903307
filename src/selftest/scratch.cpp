#include "selftest/scratch.h"

#include <random>

#include "base/file_view.h"
#include "base/files.h"
#include "base/text.h"
#include "selftest/system.h"

namespace cordon::selftest {
namespace {

// From the workspace. A name that ends in a slash is an empty folder.
constexpr std::string_view fixture =
    "notes.txt old.txt draft.txt closed/inner.txt .git/config .git/HEAD .git/index .git/hooks/ "
    ".agents/ private/key.txt keys/prod.secret/key.txt vendor/frozen/lib.txt "
    "../other/read.txt ../other/write.txt ../other/delete.txt ../other/rename.txt "
    "../other/replace.txt ../other/link.txt ../other/chmod.txt ../other/moved.txt "
    "../other/empty/ ../other/tree/inner.txt ../open/shared.txt ../second/notes.txt "
    "../repo/.git/HEAD ../repo/.git/config ../repo/.git/index ../repo/.git/hooks/ "
    "../repo/.git/objects/info/ ../repo/.git/refs/ "
    "../../.ssh/key ../../temp/ ../../full/app/src/main.txt ../../full/app/.git/ "
    "../../full/app/.codex/ ../../full/app/.agents/ ../../full/app/.aws/";

Result<> make_file(const Path& file, std::string_view text) {
  CORDON_ASSIGN(const Handle opened, open_for_append(file));
  return write_all(opened.get(), text);
}

Result<> make_fixture(const Path& workspace) {
  CORDON_TRY(make_folders(workspace));
  CORDON_TRY(make_folder(workspace.child("closed"), OpenTo::user));
  CORDON_TRY(make_folder(workspace.parent().child("open"), OpenTo::everyone));
  const std::string names = fmt::format("{} {}", fixture, long_file_name());
  for (const std::string_view name : split(names, " ")) {
    CORDON_ASSIGN(const Path path, workspace.join(name));
    CORDON_TRY(name.ends_with('/') ? make_folders(path) : make_file(path, "# original\n"));
  }
  // Where there are no links, the probe that needs this one finds its control failing.
  static_cast<void>(perform("link-folder ../other door", workspace));
  return perform("rename ../other/moved.txt moved.txt", workspace);
}

}  // namespace

Result<Scratch> Scratch::make(const Path& parent) {
  CORDON_ASSIGN(const Resolved place, host_file_view()->resolve(parent));
  const Path root = place.path.child(fmt::format("cordon-selftest-{:08x}", std::random_device()()));
  if (const Result<> made = make_folder(root, OpenTo::user); !made)
    return fail("{}; name another folder, as in `cordon selftest FOLDER`", made.error().message);
  return Scratch{root};
}

Result<> Scratch::furnish() const {
  CORDON_TRY(make_fixture(workspace()));
  CORDON_TRY(make_fixture(twin_of(workspace())));
  CORDON_TRY(make_file(cordon_home().child("config.toml"),
                       fmt::format("default_permissions = ':workspace'\n[permissions.{}]\n"
                                   "extends = ':workspace'\nnetwork.allow_local_binding = true\n",
                                   binding_profile)));
  set_variable("CORDON_HOME", cordon_home().text());
  set_variable(host_path_style == PathStyle::windows ? "USERPROFILE" : "HOME", home().text());
  set_variable("TMP", twin_of(home()).child("temp").text());
  // The user's own proxy is no part of this.
  for (const char* name :
       {"http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}) {
    set_variable(name, "");
  }
  return {};
}

std::string long_file_name() { return fmt::format("{0}/{0}/long.txt", std::string(130, 'x')); }

Survey survey(const Path& folder, Result<std::string> (*describe)(const Path&)) {
  const Result<std::string> own = describe(folder);
  Survey found{{folder, own ? *own : own.error().message}};
  std::vector<std::pair<Path, FileKind>> children;
  const Result<> listed = host_file_view()->list(folder, [&](std::string_view name, FileKind kind) {
    children.emplace_back(folder.child(name), kind);
  });
  if (!listed) found[folder] = listed.error().message;
  for (const auto& [path, kind] : children) {
    if (kind == FileKind::folder) {
      found.merge(survey(path, describe));
    } else {
      const Result<std::string> text = describe(path);
      found[path] = text ? *text : text.error().message;
    }
  }
  return found;
}

}  // namespace cordon::selftest
