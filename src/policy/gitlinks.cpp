#include "policy/gitlinks.h"

#include "base/digest.h"
#include "base/text.h"
#include "policy/git_repository.h"

namespace cordon {
namespace {

constexpr size_t largest_list = 16 << 20;
constexpr std::string_view end_of_name("\0", 1);

// Follows the names, and ties them to one state of the index.
std::string seal(std::string_view names, const FileInfo& index) {
  return digest_name(
      fmt::format("{} {} {} {}", index.id.file[0], index.id.file[1], index.stamp, names));
}

}  // namespace

Result<std::vector<std::string>> find_gitlinks(const Path& git_folder, Policy& policy,
                                               FileView& files) {
  CORDON_ASSIGN(const Resolved index, files.resolve(git_folder.child("index")));
  CORDON_TRY(check_not_hidden(index, files));
  if (index.info.kind != FileKind::file) return {};

  const Path list = policy.state.gitlinks.child(digest_name(index.path.key()));
  const std::string kept = files.read(list, largest_list).value_or("");
  const std::string_view kept_names = std::string_view(kept).substr(0, kept.rfind('\0') + 1);
  if (kept.substr(kept_names.size()) == seal(kept_names, index.info)) {
    const auto names = split(kept_names, end_of_name);
    return std::vector<std::string>(names.begin(), names.end());
  }

  IndexReading reading = read_git_index(git_folder, /*checks_names=*/false, files);
  CORDON_TRY(reading.sound);
  if (!*reading.sound || !reading.found) {
    return fail(
        "cordon cannot read {}, and so cannot protect its submodules; if it is damaged, remove {} "
        "and run `git reset`",
        reading.file, index.path);
  }
  std::string names;
  for (const std::string& name : reading.gitlinks) names.append(name).append(end_of_name);
  policy.gitlink_lists[list] = names + seal(names, index.info);
  return std::move(reading.gitlinks);
}

}  // namespace cordon
