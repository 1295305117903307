#include "policy/binder.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "base/windows_path.h"
#include "policy/glob_scan.h"
#include "policy/spelling.h"

namespace cordon {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t max_rules = 100'000;
constexpr size_t longest_path = 32'767;
constexpr size_t most_names_in_a_path = 500;
constexpr size_t max_globs = 10'000;
constexpr std::string_view special_names =
    ":root :minimal :workspace_roots :project_roots :tmpdir :slash_tmp";

Result<> check_subpath(std::string_view subpath, PathStyle style) {
  const auto names = split(subpath, separators(style));
  if (subpath == ".") return {};
  if (names.empty() || names.front() == "." || std::ranges::count(names, "..") != 0 ||
      subpath.find_first_of(separators(style)) == 0 || is_absolute(subpath, PathStyle::windows)) {
    return fail("the subpath `{}` must be `.` or lead down from it, as `src/lib` does", subpath);
  }
  return {};
}

// Names the entry's line in an error that does not yet.
Result<> from(const Entry& entry, Result<> result) {
  if (result || result.error().message.starts_with(entry.origin)) return result;
  return in_context(entry.origin, std::move(result).error());
}

}  // namespace

Result<Path> expand_path(std::string_view text, const Path& home, const Path& base) {
  const PathStyle style = home.style();
  if (text.empty()) return fail("the path is empty");
  const auto is_separator = [&](char c) { return separators(style).contains(c); };
  if (text.size() > longest_path ||
      std::cmp_greater(std::ranges::count_if(text, is_separator), most_names_in_a_path)) {
    return fail("a path has over {} bytes or {} names", longest_path, most_names_in_a_path);
  }
  // `\t` in double quotes takes the separator with it.
  if ((text.starts_with('~') && text.find_first_of("\b\t\n\f\r") == 1) ||
      (starts_with_drive(text) && text.find_first_of("\b\t\n\f\r") == 2)) {
    CORDON_TRY(check_names(text, style));
  }
  if (text == "~" || (text.starts_with('~') && text.find_first_of(separators(style)) == 1)) {
    return home.join(fmt::format(".{}", text.substr(1)));
  }
  if (is_absolute(text, PathStyle::windows)) return Path::parse(text, style);
  if (!base.empty()) return base.join(text);
  if (is_absolute(text, style)) return Path::parse(text, style);
  CORDON_TRY(check_names(text.substr(0, text.find_first_of(separators(style))), style));
  return fail(
      "`{}` is a relative path; write it in full, begin it with ~/, or put it in a "
      "\":workspace_roots\" table",
      text);
}

Result<std::vector<Path>> Binder::special_paths(std::string_view name) const {
  if (names_workspaces(name)) return policy_.workspaces;
  const bool windows = files_.style() == PathStyle::windows;
  std::vector<std::string_view> texts;
  const auto variable = [&](std::string_view key, std::string_view otherwise = {}) {
    const std::string* value = name == ":tmpdir" ? policy_.environment.find(key) : nullptr;
    if (!value) value = host_.environment.find(key);
    texts.push_back(value ? *value : otherwise);
  };
  if (name == ":tmpdir" && windows) {
    variable("TEMP");
    variable("TMP");
  } else if (name == ":tmpdir") {
    variable("TMPDIR");
  } else if (name == ":slash_tmp" && !windows) {
    texts = {"/tmp"};
  } else if (name == ":minimal" && windows) {
    variable("SystemRoot", R"(C:\Windows)");
    variable("ProgramFiles", R"(C:\Program Files)");
    variable("ProgramFiles(x86)", R"(C:\Program Files (x86))");
    variable("ProgramData", R"(C:\ProgramData)");
  } else if (name == ":minimal") {
    // resolv.conf is often a link into /run.
    texts = {"/bin", "/etc", "/lib", "/lib32", "/lib64", "/sbin", "/usr", "/etc/resolv.conf"};
  }
  std::vector<Path> paths;
  for (const std::string_view text : texts) {
    if (!is_absolute(text, files_.style())) continue;
    CORDON_ASSIGN(Path path, Path::parse(text, files_.style()));
    paths.push_back(std::move(path));
  }
  return paths;
}

Result<> Binder::bind(const Entry& entry) {
  if (entry.subpath) CORDON_TRY(from(entry, check_subpath(*entry.subpath, files_.style())));
  if (entry.syntax != Entry::Syntax::literal && entry.path.starts_with(':')) {
    return from(entry, bind_special(entry));
  }
  if (!entry.subpath) {
    const Path base = entry.syntax == Entry::Syntax::flag ? policy_.cwd : Path();
    return from(entry, bind_pattern(base, entry.path, entry, Role::written));
  }
  const std::string joined = *entry.subpath == "." ? entry.path : entry.path + "/" + *entry.subpath;
  return from(entry, bind_pattern({}, joined, entry, Role::written));
}

Result<> Binder::bind_special(const Entry& entry) {
  if (!is_one_of(entry.path, special_names)) {
    return fail("unknown name `{}`; {}", entry.path, suggest(entry.path, special_names));
  }
  const std::string subpath = entry.subpath.value_or(".");
  if (subpath != "." && !names_workspaces(entry.path)) {
    return fail("`{}` takes no subpaths; write the path in full", entry.path);
  }
  if (entry.path == ":root") return rules_.add_everything(entry.access, entry.origin);
  CORDON_ASSIGN(const auto roots, special_paths(entry.path));
  const Role role = entry.path == ":minimal" ? Role::platform : Role::written;
  for (const Path& root : roots) CORDON_TRY(bind_pattern(root, "./" + subpath, entry, role));
  return {};
}

bool Binder::exists(const Result<Path>& path) {
  if (!path) return false;
  const auto found = files_.resolve(*path);
  return found && found->info.kind != FileKind::missing;
}

Result<> Binder::bind_pattern(const Path& base, std::string_view text, const Entry& entry,
                              Role role) {
  const PathStyle style = files_.style();
  // Counted here, since each workspace root repeats an entry, and a repeat costs as much.
  if (++bound_ > max_rules) return fail("there are over {} rules", max_rules);
  const bool literal = entry.syntax == Entry::Syntax::literal;
  if (!literal && entry.access != Access::deny && text.ends_with("**") &&
      text.find_last_of(separators(style)) == text.size() - 3) {
    text.remove_suffix(2);
  }
  const size_t prefix = literal ? npos : literal_prefix_size(text, style);
  const Result<Path> path = expand_path(text, host_.home, base);
  // A name such as `[id]` also means itself, where a file has it.
  const bool means_itself =
      prefix == npos || (text.find_first_of("*?", prefix) == npos && exists(path));
  if (means_itself) {
    CORDON_TRY(path);
    if (!entry.skip_if_missing && *path != policy_.cwd) CORDON_TRY(typos_.check(*path));
    if (entry.only_narrows) {
      CORDON_ASSIGN(const Resolved target, rules_.locate(*path));
      rules_.narrow(target, entry.access, role, entry.origin);
      return {};
    }
    CORDON_TRY(rules_.add(*path, entry.access, role, entry.origin,
                          entry.skip_if_missing || role == Role::platform));
  }
  if (prefix == npos || (means_itself && entry.access != Access::deny)) return {};
  if (!path && (style == PathStyle::posix || text.size() > longest_path)) CORDON_TRY(path);
  if (!means_itself) CORDON_TRY(check_names(text.substr(prefix), style, /*glob=*/true));
  if (entry.access != Access::deny) {
    return fail("`{}` is a glob, and a glob can only deny; name the folder instead",
                entry.subpath.value_or(entry.path));
  }
  if (prefix == 0 && base.empty()) CORDON_TRY(path);
  CORDON_ASSIGN(const Path folder, prefix == 0
                                       ? Result<Path>(base)
                                       : expand_path(text.substr(0, prefix), host_.home, base));
  CORDON_TRY(typos_.check(folder));
  return bind_glob(folder, text.substr(prefix), entry);
}

Result<> Binder::bind_glob(const Path& base, std::string_view pattern, const Entry& entry) {
  const std::string shown = entry.subpath.value_or(entry.path);
  CORDON_ASSIGN(const Resolved folder, rules_.locate(base));
  auto globs = parse_glob(folder.path, pattern, glob_depth_);
  if (!globs) return fail("the glob `{}` is not valid: {}", shown, globs.error().message);
  for (Glob& glob : *globs) {
    if (folder.path.is_root() && !glob.max_depth && std::ranges::count(glob.names, "**") != 0) {
      return fail(
          "the glob `{}` would search the whole disk at each launch; begin it with a "
          "folder, or set `glob_scan_max_depth`",
          shown);
    }
    glob.origin = entry.origin;
    globs_.push_back(std::move(glob));
  }
  if (globs_.size() > max_globs) return fail("there are over {} globs", max_globs);
  return {};
}

Result<> Binder::hide_glob_matches() {
  std::vector<Glob> to_scan;
  for (Glob& glob : globs_) {
    if (!glob.names.empty()) {
      to_scan.push_back(std::move(glob));
      continue;
    }
    CORDON_ASSIGN(const Resolved whole, rules_.locate(glob.base));
    rules_.seal(whole, Access::deny, Role::written, glob.origin);
  }
  if (to_scan.empty()) return {};

  std::vector<Path> replaced;
  for (const auto& [path, rule] : policy_.rules) {
    if (rule.role == Role::replaced) replaced.push_back(path);
  }
  // The host's /proc and its kin are out of sight already, but for what a rule opens in them.
  const auto out_of_sight = [&](const Path& folder) {
    if (std::ranges::none_of(replaced, [&](const Path& root) { return root.contains(folder); })) {
      return false;
    }
    const auto next = policy_.rules.upper_bound(folder);
    return policy_.decide(folder).role == Role::replaced &&
           (next == policy_.rules.end() || !folder.contains(next->first));
  };
  CORDON_ASSIGN(const GlobScan scan, scan_globs(to_scan, files_, out_of_sight));
  for (const Path& link : scan.links) rules_.anchor(link);
  for (const GlobMatch& match : scan.matches) {
    const Result<Resolved> target = match.kind == FileKind::link
                                        ? rules_.locate(match.path)
                                        : Resolved{match.path, {match.kind}};
    // A link that leads nowhere has no target to hide.
    if (!target && (target.error().os_code == ELOOP || target.error().os_code == ENAMETOOLONG))
      continue;
    if (!target) return in_context(match.glob->origin, target.error());
    if (match.kind != FileKind::link) {
      rules_.seal(*target, Access::deny, Role::glob_match, match.glob->origin);
    } else if (!target->path.contains(match.path)) {  // Else it is one more way round in a circle.
      rules_.seal(*target, Access::deny, Role::glob_match,
                  fmt::format("{}, by the link {}", match.glob->origin, match.path));
    }
  }
  return {};
}

}  // namespace cordon
