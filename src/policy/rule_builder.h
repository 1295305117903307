#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/file_view.h"
#include "policy/policy.h"

namespace cordon {

// Settles precedence, so that a finished `Policy` needs only "the deepest rule decides".
// All the user's rules come first; after them access only shrinks.
class RuleBuilder {
 public:
  RuleBuilder(Policy& policy, FileView& files) : policy_(policy), files_(files) {}

  // Resolves `path`, and keeps the links on the way as anchors.
  Result<Resolved> locate(const Path& path);

  // As `locate`, but nothing for a cycle of links. As anchors, its links go on leading nowhere.
  Result<std::optional<Resolved>> locate_unless_cycle(const Path& path);

  // As `locate`, for a path whose access is to be widened.
  Result<Resolved> locate_grant(const Path& path, const std::string& origin);
  void anchor(const Path& path) { policy_.anchors.push_back(path); }

  // Comes once the policy has its workspaces, and before any rule.
  Result<> note_workspaces();

  // The user's rules. On one path deny beats write, and write beats read.
  Result<> add_everything(Access access, const std::string& origin);
  Result<> add(const Path& path, Access access, Role role, const std::string& origin,
               bool skip_if_missing = false);
  // Takes back a write rule on exactly that path.
  void withdraw_grant(const Path& resolved);
  bool is_named(const Path& resolved) const;

  // A default: `target` gets at most `access`, except where the user named it or a part of it.
  void narrow(const Resolved& target, Access access, Role role, const std::string& origin);
  // `target` and all below it get at most `access`, whatever the user named.
  void seal(const Resolved& target, Access access, Role role, const std::string& origin);
  // While the protected `path` is missing, its placeholder is a file that holds `text`.
  void stand_in(const Path& path, std::string_view text) { policy_.stand_ins[path] = text; }
  // Sets a rule that yields to nothing.
  void put(Rule rule);

  // Repeats each restriction wherever a second mount shows its files.
  Result<> cover_aliases();
  Result<> finish();

 private:
  struct Restriction;

  Rule rule_for(const Resolved& target, Access access, Role role, const std::string& origin) const;
  bool in_workspace(const Path& path) const;
  Result<> settle_closed(const Restriction& restriction);
  Result<> anchor_obstacle(const Path& missing);

  Policy& policy_;
  FileView& files_;
  bool everything_named_ = false;
  std::set<Path> workspaces_;
  std::set<Path> named_;
  // Grants that came through a link in a workspace. Whoever wrote the repository chose their
  // target, so they open no default.
  std::set<Path> redirected_;
  // Each limit on access, also one that needed no rule where it was asked for.
  struct Restriction {
    Path path;
    Path closed_folder;
    Access access;
    Role role;
    std::string origin;
    bool sealed;
  };
  std::deque<Restriction> restrictions_;
};

}  // namespace cordon
