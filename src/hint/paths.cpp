#include "hint/paths.h"

#include "hint/text.h"
#include "policy/binder.h"

namespace cordon {
namespace {

// The innermost `.git` at or above `path`; empty if there is none.
Path git_folder_of(Path path) {
  while (!path.is_root() && path.name() != ".git") path = path.parent();
  return path.is_root() ? Path() : path;
}

Hint host_socket(const Path& path) {
  return {"host_socket", path.text(),
          fmt::format("{} is a socket outside the sandbox, and those are closed; --allow-socket {} "
                      "opens it, and lets the command do all that its server can",
                      path, as_flag_value(path))};
}

}  // namespace

std::optional<Hint> PathHints::about(std::string_view name, Complaint complaint, bool given) {
  const std::optional<Target> target = locate(name);
  if (!target) return std::nullopt;
  const Rule& rule = *target->rule;
  if (rule.role == Role::replaced) {
    const bool not_there = complaint != Complaint::read_only && complaint != Complaint::denied;
    return given && not_there ? in_private_tmp(*target) : std::nullopt;
  }
  if (rule.access == Access::deny) return hidden(*target, complaint);

  const bool posix = files_.style() == PathStyle::posix;
  if (target->kind == FileKind::special && !launch_.policy->unix_sockets.contains(target->path)) {
    // Where the command can write, a socket that nobody serves may be its own.
    if (complaint == Complaint::no_connection && rule.access != Access::write)
      return host_socket(target->path);
  }
  if (rule.access != Access::read ||
      complaint != (posix ? Complaint::read_only : Complaint::denied))
    return std::nullopt;
  if (auto hint = protected_git(*target)) return hint;
  return read_only(*target);
}

std::optional<PathHints::Target> PathHints::locate(std::string_view name) {
  const Policy& policy = *launch_.policy;
  if (looks_left_ == 0) return std::nullopt;
  --looks_left_;
  const auto path = expand_path(name, policy.home, policy.cwd);
  if (!path || !is_showable(path->text())) return std::nullopt;
  const Rule& by_name = policy.decide(*path);
  // On Windows a look at a name such as \\host\share would sign the user in there.
  if (by_name.access == Access::deny || files_.style() == PathStyle::windows)
    return Target{*path, &by_name};
  const auto found = files_.resolve(*path);
  if (!found) return std::nullopt;
  for (const Path& step : found->links) {
    if (const Rule& rule = policy.decide(step); rule.access == Access::deny)
      return Target{*path, &rule};
  }
  const Rule& rule = policy.decide(found->path);
  if (rule.access == Access::deny) return Target{*path, &rule};
  if (!is_showable(found->path.text())) return std::nullopt;
  return Target{found->path, &rule, found->info.kind};
}

FileKind PathHints::kind_of(const Path& path) { return files_.peek(path).kind; }

std::optional<Hint> PathHints::hidden(const Target& target, Complaint complaint) const {
  const Rule& rule = *target.rule;
  // Where nothing is, the command fails outside too.
  if (rule.kind == FileKind::missing && complaint != Complaint::read_only &&
      complaint != Complaint::denied) {
    return std::nullopt;
  }
  // With no rule, every word that has a slash is denied.
  if (rule.path.empty() && complaint == Complaint::unknown) return std::nullopt;
  const Path& path = target.path;
  if (rule.role == Role::credential) {
    return Hint{"credentials", path.text(),
                fmt::format("{} is hidden ({}); do the step that needs it outside the sandbox, "
                            "since a rule that opens it shows it to all that the command runs",
                            path, rule.origin)};
  }
  const std::string way_out =
      rule.role == Role::own_file ? "no rule opens it"
      : rule.path.empty()
          ? fmt::format("if the command should see it, pass --read {}", as_flag_value(path))
          : "if the command should see it, change that rule";
  return Hint{"denied_path", path.text(),
              fmt::format("{} is denied ({}); {}", path, rule.origin, way_out)};
}

std::optional<Hint> PathHints::in_private_tmp(const Target& target) {
  const Path& tmp = target.rule->path;
  const Path& path = target.path;
  if (tmp.name() != "tmp" || !tmp.contains(path) || path == tmp) return std::nullopt;
  const FileKind outside = kind_of(path);
  if (outside == FileKind::missing ||
      kind_of(path.rebased(tmp, launch_.policy->temp)) != FileKind::missing) {
    return std::nullopt;
  }
  if (outside == FileKind::special) return host_socket(path);
  return Hint{"private_tmp", path.text(),
              fmt::format("{} is not there inside ({}); to share yours, pass --read {}", path,
                          target.rule->origin, as_flag_value(path))};
}

Hint PathHints::read_only(const Target& target) {
  const Policy& policy = *launch_.policy;
  const Rule& rule = *target.rule;
  // A write rule on a missing path does nothing.
  Path grant = target.path;
  while (target.kind && !grant.is_root() && kind_of(grant) == FileKind::missing)
    grant = grant.parent();
  const bool too_wide = grant.is_root() || grant.contains(policy.home) ||
                        (grant != target.path && !rule.path.empty() && !rule.path.contains(grant));

  std::string way_out = "if the command should change it, ";
  if (rule.role == Role::own_file) {
    way_out = "change it outside the sandbox";
  } else if (too_wide) {
    way_out += "make it outside and name it with --write";
  } else {
    way_out += fmt::format("{} --write {}", target.kind ? "pass" : "see that it exists and pass",
                           as_flag_value(grant));
  }
  return {"read_only_path", target.path.text(),
          fmt::format("{} is read-only ({}); {}", target.path, rule.origin, way_out)};
}

std::optional<Hint> PathHints::protected_git(const Target& target) {
  const Policy& policy = *launch_.policy;
  const Rule& rule = *target.rule;
  const auto hint = [&](const Path& subject, std::string_view way_out) {
    return Hint{"protected_git", subject.text(),
                fmt::format("{} is read-only ({}); {}", subject, rule.origin, way_out)};
  };
  constexpr std::string_view run_later =
      "change it outside the sandbox, since git acts on its hooks and config there";
  const bool by_default = rule.role == Role::protected_name;
  if (by_default && rule.origin.contains("git takes orders")) return hint(rule.path, run_later);

  const Path folder = git_folder_of(target.path);
  if (folder.empty() || policy.decide(policy.cwd).access != Access::write) return std::nullopt;
  const std::string_view part = target.path.below(folder);
  // A subfolder's repository, or a linked worktree's, is outside the workspace.
  const bool is_own = folder.parent().contains(policy.cwd) || part.starts_with("worktrees");
  if (!by_default && !(rule.path.empty() && is_own)) return std::nullopt;
  if (rule.path == folder) {
    const FileInfo found = files_.peek(folder);
    if (found.kind == FileKind::missing || found.placeholder) {
      return hint(folder,
                  "run `git init` outside the sandbox, and then --allow-commit lets the command "
                  "commit");
    }
  }
  if (part.starts_with("hooks") || part.starts_with("config")) return hint(folder, run_later);
  return hint(folder,
              "--allow-commit lets the command commit, and keeps hooks and config protected");
}

}  // namespace cordon
