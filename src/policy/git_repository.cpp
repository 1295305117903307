#include "policy/git_repository.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "policy/git_index.h"

namespace cordon {
namespace {

constexpr size_t largest_pointer = 1 << 20;  // As in git.
constexpr size_t largest_config = 8 << 20;
constexpr size_t largest_index = 512 << 20;
// git tries each pattern on each file.
constexpr size_t most_excludes = 1000;

Result<Path> common_folder(const Path& own, FileView& files) {
  CORDON_ASSIGN(const auto shared, read_git_pointer(own.child("commondir"), own, files));
  CORDON_ASSIGN(Resolved common, files.resolve(shared.value_or(own)));
  return std::move(common.path);
}

Result<std::optional<Repository>> repository_at(const Path& top, FileView& files) {
  CORDON_ASSIGN(const Resolved own, find_git_folder(top, files));
  if (own.info.kind != FileKind::folder) return std::nullopt;
  CORDON_ASSIGN(const Path common, common_folder(own.path, files));
  for (const Path& needed :
       {own.path.child("HEAD"), common.child("objects"), common.child("refs")}) {
    CORDON_ASSIGN(const Resolved found, files.resolve(needed));
    if (found.info.kind == FileKind::missing) return std::nullopt;
  }
  return Repository{top, own.path, common};
}

size_t hash_size(const Path& git_folder, FileView& files) {
  const Path common = common_folder(git_folder, files).value_or(git_folder);
  const auto settings = read_git_config(common.child("config"), files);
  const auto is_long = [](const GitSetting& one) {
    return one.key == "EXTENSIONS.OBJECTFORMAT" && one.value == "sha256";
  };
  return settings && std::ranges::any_of(*settings, is_long) ? 32 : 20;
}

// A line of gitignore(5) that matches this path alone.
std::string pattern_for(std::string_view below_top) {
  std::string line = "/";
  for (const char c : below_top) {
    if (std::string_view("\\*?[ ").contains(c)) line += '\\';
    line += c == '\n' || c == '\r' ? '?' : c;
  }
  return line + '\n';
}

bool hides_from_git(const Rule& rule, const Policy& policy) {
  if (rule.access == Access::deny) return rule.role != Role::replaced;
  // One in the working tree would be committed.
  return policy.stand_ins.contains(rule.path) &&
         policy.decide_above(rule.path).role != Role::protected_name;
}

}  // namespace

Result<Resolved> find_git_folder(const Path& top, FileView& files) {
  const Path dot_git = top.child(".git");
  CORDON_ASSIGN(const auto named, read_git_pointer(dot_git, top, files, "gitdir:"));
  return files.resolve(named.value_or(dot_git));
}

Result<> check_not_hidden(const Resolved& found, FileView& files) {
  if (found.closed_folder.empty() || !files.peek(found.closed_folder).own) return {};
  return fail("cordon cannot see {}, and so cannot protect submodules; run `chmod u+x {}`",
              found.path, found.closed_folder);
}

IndexReading read_git_index(const Path& git_folder, bool checks_names, FileView& files) {
  const IndexFormat format{files.style(), hash_size(git_folder, files), checks_names};
  IndexReading reading;
  const auto add = [&](std::string_view name, std::span<const GitIndex::Change> changes) {
    reading.file = git_folder.child(name);
    auto bytes = read_git_file(reading.file, largest_index, files);
    reading.found = bytes && bytes->has_value();
    std::optional<GitIndex> index;
    if (bytes) index = parse_git_index(std::move(*bytes).value_or(""), format, changes);
    reading.sound = index.has_value();
    if (!bytes && bytes.error().os_code != 0) reading.sound = Failure(bytes.error());
    if (index) std::ranges::move(index->gitlinks, std::back_inserter(reading.gitlinks));
    return index;
  };
  const std::optional<GitIndex> own = add("index", {});
  // An older git leaves a name of zeros where there is no such file.
  if (own && !own->shared.empty() && !own->shared.ends_with(std::string(2 * format.hash_size, '0')))
    add(own->shared, own->changes);
  return reading;
}

Result<std::optional<std::string>> read_git_file(const Path& file, size_t limit, FileView& files) {
  CORDON_ASSIGN(const Resolved found, files.resolve(file));
  if (found.info.kind != FileKind::file) return std::nullopt;
  auto text = files.read(found.path, limit);
  if (text) return *std::move(text);
  if (is_not_found(text.error())) return std::nullopt;
  return Failure(std::move(text).error());
}

Result<std::optional<Path>> read_git_pointer(const Path& file, const Path& base, FileView& files,
                                             std::string_view prefix) {
  CORDON_ASSIGN(const auto text, read_git_file(file, largest_pointer, files));
  if (!text || !text->starts_with(prefix)) return std::nullopt;
  auto named = base.join(trim(std::string_view(*text).substr(prefix.size())));
  if (!named) return in_context(file.text(), named.error());
  return *std::move(named);
}

Result<std::vector<GitSetting>> read_git_config(const Path& file, FileView& files) {
  CORDON_ASSIGN(const auto text, read_git_file(file, largest_config, files));
  return parse_git_config(text.value_or(""));
}

Result<std::optional<Path>> configured_worktree(const Path& git_folder, FileView& files) {
  std::optional<Path> top;
  for (const char* name : {"config", "config.worktree"}) {
    CORDON_ASSIGN(const auto settings, read_git_config(git_folder.child(name), files));
    for (const auto& [key, value] : settings) {
      if (key != "CORE.WORKTREE") continue;
      CORDON_ASSIGN(const Path named, git_folder.join(value));
      CORDON_ASSIGN(const Resolved found, files.resolve(named));
      top = found.path;
    }
  }
  return top;
}

Result<bool> is_empty_folder(const Path& folder, FileView& files) {
  CORDON_ASSIGN(const FileInfo found, files.info(folder));
  if (found.kind != FileKind::folder) return false;
  bool empty = true;
  // One that has gone meanwhile was a placeholder.
  const auto listed = files.list(folder, [&](std::string_view, FileKind) { empty = false; });
  return empty && (listed || found.placeholder);
}

Result<std::optional<Repository>> find_repository(const Path& folder, FileView& files) {
  for (Path top = folder; !top.is_root(); top = top.parent()) {
    CORDON_ASSIGN(const FileInfo found, files.info(top.child(".git")));
    if (found.kind == FileKind::missing) continue;
    CORDON_ASSIGN(const bool is_placeholder, is_empty_folder(top.child(".git"), files));
    if (!is_placeholder) return repository_at(top, files);
  }
  return std::nullopt;
}

std::map<Path, std::string> excludes_for_denied_paths(const Policy& policy, FileView& files) {
  std::map<Path, std::string> texts;
  for (const Path& workspace : policy.workspaces) {
    std::vector<const Path*> denied;
    for (auto at = policy.rules.upper_bound(workspace);
         at != policy.rules.end() && workspace.contains(at->first) && denied.size() < most_excludes;
         ++at) {
      if (hides_from_git(at->second, policy)) denied.push_back(&at->first);
    }
    if (denied.empty()) continue;
    const auto repository = find_repository(workspace, files).value_or(std::nullopt);
    if (!repository) continue;
    const Path file = repository->common.child("info").child("exclude");
    if (!texts.contains(file)) {
      const auto found = files.resolve(file);
      if (!found || found->path != file || policy.decide(file).access != Access::read) continue;
      const auto own_lines = read_git_file(file, largest_config, files).value_or(std::nullopt);
      if (!own_lines) continue;
      texts[file] = *own_lines + "\n# Denied in this sandbox:\n";
    }
    for (const Path* path : denied) texts[file] += pattern_for(path->below(repository->top));
  }
  return texts;
}

}  // namespace cordon
