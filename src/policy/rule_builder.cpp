#include "policy/rule_builder.h"

#include <algorithm>
#include <iterator>

namespace cordon {
namespace {

bool beats(Access challenger, Access holder) {
  return holder != Access::deny && (challenger == Access::deny || challenger > holder);
}

Failure full_disk_write(const std::string& origin) {
  return fail(
      "{}: this makes the whole disk writable, which cordon refuses; name the folders to "
      "write",
      origin);
}

}  // namespace

Result<Resolved> RuleBuilder::locate(const Path& path) {
  CORDON_ASSIGN(Resolved target, files_.resolve(path));
  std::ranges::copy(target.links, std::back_inserter(policy_.anchors));
  return target;
}

Result<std::optional<Resolved>> RuleBuilder::locate_unless_cycle(const Path& path) {
  auto target = locate(path);
  if (target) return *std::move(target);
  const std::vector<Path> links = files_.links_on_the_way(path);
  // A chain that is merely too long has an end, which some programs reach.
  if (links.empty() || std::ranges::count(links, links.back()) < 2)
    return Failure(std::move(target).error());
  std::ranges::copy(links, std::back_inserter(policy_.anchors));
  return std::nullopt;
}

Result<Resolved> RuleBuilder::locate_grant(const Path& path, const std::string& origin) {
  CORDON_ASSIGN(Resolved target, locate(path));
  if (!target.links.empty())
    policy_.linked_grants.push_back({path, target.path, target.links, origin});
  return target;
}

Rule RuleBuilder::rule_for(const Resolved& target, Access access, Role role,
                           const std::string& origin) const {
  // The command could open the closed folder up, and nothing below it can be covered on its own.
  if (!target.closed_folder.empty() && access < policy_.decide(target.closed_folder).access) {
    return {target.closed_folder, access, role, FileKind::folder, origin};
  }
  return {target.path, access, role, target.info.kind, origin};
}

Result<> RuleBuilder::note_workspaces() {
  for (const Path& root : policy_.workspaces) {
    CORDON_ASSIGN(Resolved target, files_.resolve(root));
    workspaces_.insert(std::move(target.path));
  }
  return {};
}

bool RuleBuilder::in_workspace(const Path& path) const {
  for (Path at = path; !at.is_root();) {
    at = at.parent();
    if (workspaces_.contains(at)) return true;
  }
  return false;
}

bool RuleBuilder::is_named(const Path& resolved) const { return named_.contains(resolved); }

void RuleBuilder::withdraw_grant(const Path& resolved) {
  const auto found = policy_.rules.find(resolved);
  if (found != policy_.rules.end() && found->second.access == Access::write)
    found->second.access = Access::read;
}

Result<> RuleBuilder::add_everything(Access access, const std::string& origin) {
  if (access == Access::write) return full_disk_write(origin);
  if (!everything_named_ || beats(access, policy_.everything.access)) {
    policy_.everything = {.access = access, .origin = origin};
  }
  everything_named_ = true;
  return {};
}

Result<> RuleBuilder::add(const Path& path, Access access, Role role, const std::string& origin,
                          bool skip_if_missing) {
  const bool grants = access != Access::deny && role != Role::platform;
  const auto target = grants ? locate_grant(path, origin) : locate(path);
  if (!target) return in_context(origin, target.error());
  if (target->path.is_root() && path.style() == PathStyle::posix) {
    return add_everything(access, origin);
  }
  if (access != Access::write)
    restrictions_.push_back({target->path, target->closed_folder, access, role, origin, false});
  if (skip_if_missing && target->info.kind == FileKind::missing) return {};

  Rule rule{target->path, access, role, target->info.kind, origin};
  const auto [at, added] = policy_.rules.try_emplace(rule.path, rule);
  if (!added && beats(access, at->second.access)) at->second = std::move(rule);

  const bool redirected =
      access != Access::deny &&
      std::ranges::any_of(target->links, [&](const Path& link) { return in_workspace(link); });
  (redirected ? redirected_ : named_).insert(target->path);
  return {};
}

void RuleBuilder::narrow(const Resolved& target, Access access, Role role,
                         const std::string& origin) {
  if (target.path.is_root()) return;
  for (auto at = redirected_.lower_bound(target.path);
       at != redirected_.end() && target.path.contains(*at); ++at) {
    const auto rule = policy_.rules.find(*at);
    if (rule != policy_.rules.end() && !is_named(*at) && rule->second.access > access) {
      policy_.rules.erase(rule);
    }
  }
  if (is_named(target.path)) return;
  restrictions_.push_back({target.path, {}, access, role, origin, false});
  if (policy_.decide(target.path).access > access) put(rule_for(target, access, role, origin));
}

void RuleBuilder::seal(const Resolved& target, Access access, Role role,
                       const std::string& origin) {
  restrictions_.push_back({target.path, {}, access, role, origin, true});
  auto& rules = policy_.rules;
  for (auto at = rules.upper_bound(target.path);
       at != rules.end() && target.path.contains(at->first);) {
    at = at->second.access > access ? rules.erase(at) : std::next(at);
  }
  if (policy_.decide(target.path).access > access) put(rule_for(target, access, role, origin));
}

void RuleBuilder::put(Rule rule) {
  if (rule.path.is_root() && rule.path.style() == PathStyle::posix) {
    rule.path = {};
    policy_.everything = std::move(rule);
    return;
  }
  Path path = rule.path;
  policy_.rules.insert_or_assign(std::move(path), std::move(rule));
}

Result<> RuleBuilder::cover_aliases() {
  for (size_t i = 0, count = restrictions_.size(); i < count; ++i) {
    CORDON_ASSIGN(const auto aliases, files_.aliases(restrictions_[i].path));
    if (aliases.empty()) continue;
    const Restriction original = restrictions_[i];
    // A read rule of the user's is a limit only inside a writable folder, and may have lost a tie.
    const bool opens = (original.role == Role::written || original.role == Role::platform) &&
                       original.access == Access::read &&
                       policy_.decide_above(original.path).access != Access::write;
    if (opens || policy_.decide(original.path).access > original.access) continue;
    const std::string origin =
        fmt::format("{}, as a second mount of {}", original.origin, original.path);
    for (const Path& alias : aliases) {
      CORDON_ASSIGN(const Resolved target, locate(alias));
      (this->*(original.sealed ? &RuleBuilder::seal : &RuleBuilder::narrow))(
          target, original.access, original.role, origin);
      if (const auto text = policy_.stand_ins.find(original.path); text != policy_.stand_ins.end())
        stand_in(target.path, text->second);
    }
  }
  return {};
}

// A rule of the user's lies below a folder that cannot be searched.
Result<> RuleBuilder::settle_closed(const Restriction& restriction) {
  const Path& folder = restriction.closed_folder;
  const Access now = policy_.decide(folder).access;
  CORDON_ASSIGN(const FileInfo found, files_.info(folder));
  // A command may have closed it, to hide that the rule's path is a link to somewhere else.
  if (found.own && now == Access::write) {
    return fail("{}: cordon cannot see what {} is; run `chmod u+x {}`", restriction.origin,
                restriction.path, folder);
  }
  if (restriction.access < now)
    put({folder, restriction.access, restriction.role, FileKind::folder, restriction.origin});
  return {};
}

Result<> RuleBuilder::anchor_obstacle(const Path& missing) {
  for (Path at = missing.parent(); !at.is_root(); at = at.parent()) {
    CORDON_ASSIGN(const Resolved above, files_.resolve(at));
    if (above.info.kind == FileKind::missing) continue;
    if (above.info.kind != FileKind::folder) policy_.anchors.push_back(at);
    break;
  }
  return {};
}

Result<> RuleBuilder::finish() {
  std::erase_if(policy_.rules, [](const auto& item) {
    return item.second.access == Access::write && item.second.kind == FileKind::missing;
  });
  for (const Restriction& restriction : restrictions_) {
    if (!restriction.closed_folder.empty()) CORDON_TRY(settle_closed(restriction));
  }
  const auto writable = [&](const Path& path) {
    return policy_.decide_above(path).access == Access::write;
  };
  for (const auto& [path, rule] : policy_.rules) {
    if (rule.kind == FileKind::missing && writable(path)) CORDON_TRY(anchor_obstacle(path));
  }
  std::ranges::sort(policy_.anchors);
  policy_.anchors.erase(std::ranges::unique(policy_.anchors).begin(), policy_.anchors.end());
  return {};
}

}  // namespace cordon
