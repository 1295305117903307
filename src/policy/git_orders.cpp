#include "policy/git_orders.h"

#include <algorithm>

#include "base/text.h"

namespace cordon {
namespace {

constexpr int deepest_include = 10;  // As in git.

bool is_or_was(const Result<std::string>& content, std::string_view text) {
  return content ? *content == text : is_not_found(content.error());
}

}  // namespace

Result<Resolved> GitOrders::protect(const Path& path) {
  CORDON_ASSIGN(Resolved target, rules_.locate(path));
  rules_.narrow(target, Access::read, Role::protected_name, std::string(git_takes_orders));
  return target;
}

Result<> GitOrders::protect_file(const Path& path, std::string_view text) {
  CORDON_ASSIGN(const Resolved target, protect(path));
  if (policy_.decide_above(target.path).access != Access::write) return {};
  // Another launch's stand-in must last as long as this launch, too.
  const bool may_stand_in =
      target.info.kind == FileKind::file && is_or_was(files_.read(target.path, text.size()), text);
  if (may_stand_in || target.info.kind == FileKind::missing) rules_.stand_in(target.path, text);
  return {};
}

// A path-valued setting. It is empty if it names nothing, or a part of git's installation.
Result<Path> GitOrders::expand(std::string_view value, const Path& base) const {
  if (constexpr std::string_view optional = ":(optional)"; value.starts_with(optional))
    value.remove_prefix(optional.size());
  if (value.empty() || value.starts_with("%(prefix)/")) return Path();
  if (base.style() == PathStyle::windows && fold_case(value) == "NUL") return Path();
  if (value.starts_with('~') && value != "~" && !value.starts_with("~/"))
    return fail("cordon cannot tell where git finds `{}`; write the path in full", value);
  const std::string* home = host_.environment.find("HOME");
  const auto gits_home = Path::parse(home ? *home : "", base.style());
  if (!value.starts_with('~')) return follow(base, value);
  value.remove_prefix(std::min(value.find_first_not_of('/', 1), value.size()));
  return value.empty() ? gits_home.value_or(host_.home)
                       : follow(gits_home.value_or(host_.home), value);
}

// As `join`, but on Linux `..` leads out of the folder that a link leads to.
Result<Path> GitOrders::follow(Path at, std::string_view way) const {
  if (at.style() == PathStyle::windows) return at.join(way);
  if (way.starts_with('/')) {
    CORDON_ASSIGN(at, at.join("/"));
  }
  for (const std::string_view name : split(way, "/")) {
    if (name == "..") {
      CORDON_ASSIGN(Resolved real, rules_.locate(at));
      at = std::move(real.path);
    }
    CORDON_ASSIGN(at, at.join(name));
  }
  return at;
}

// Conditions are not weighed, since a command can change the branch that one depends on.
Result<> GitOrders::protect_config(const Path& path, int depth) {
  if (depth > deepest_include || !configs_.insert(path).second) return {};
  CORDON_TRY(protect_file(path));
  const auto settings = read_git_config(path, files_);
  // git cannot read another user's either. One's own a command may have closed for a moment.
  if (!settings && is_forbidden(settings.error()) && !files_.peek(path).own) return {};
  if (!settings) return Failure(settings.error());
  for (const auto& [key, value] : *settings) {
    if (key == "CORE.HOOKSPATH") hook_folders_.insert(value);
    if (key != "INCLUDE.PATH" && key != "INCLUDEIF.PATH") continue;
    const auto included = expand(value, path.parent());
    if (!included) return in_context(path.text(), included.error());
    if (!included->empty()) CORDON_TRY(protect_config(*included, depth + 1));
  }
  return {};
}

Result<> GitOrders::protect_users_configs() {
  const auto variable = [&](const char* name, std::string_view below) {
    const std::string* value = host_.environment.find(name);
    return value && !value->empty() ? *value + std::string(below) : "";
  };
  for (const std::string& text :
       {std::string("~/.gitconfig"), std::string("~/.config/git/config"),
        variable("XDG_CONFIG_HOME", "/git/config"), variable("GIT_CONFIG_GLOBAL", ""),
        variable("GIT_CONFIG_SYSTEM", ""),
        files_.style() == PathStyle::posix ? "/etc/gitconfig"
                                           : variable("ProgramFiles", "/Git/etc/gitconfig")}) {
    CORDON_ASSIGN(const Path path, expand(text, host_.cwd));
    if (!path.empty()) CORDON_TRY(protect_config(path));
  }
  return {};
}

Result<std::vector<Resolved>> GitOrders::protect_hook_folders(const std::set<Path>& starts) {
  std::set<Path> folders;
  for (const std::string& value : hook_folders_) {
    for (const Path& start : starts) {
      auto folder = expand(value, start);
      if (!folder) return in_context("core.hooksPath", folder.error());
      if (!folder->empty()) folders.insert(*std::move(folder));
    }
  }
  std::vector<Resolved> found;
  for (const Path& folder : folders) {
    CORDON_ASSIGN(found.emplace_back(), protect(folder));
  }
  return found;
}

Result<> protect_git_orders(std::span<const Repository> repositories, GitOrders orders) {
  if (repositories.empty()) return {};
  CORDON_TRY(orders.protect_users_configs());
  for (const auto& [top, own, common] : repositories) {
    GitOrders with_its_own = orders;
    CORDON_TRY(with_its_own.protect_config(common.child("config")));
    CORDON_TRY(with_its_own.protect_config(own.child("config.worktree")));
    CORDON_TRY(with_its_own.protect_hook_folders({top}));
  }
  return {};
}

}  // namespace cordon
