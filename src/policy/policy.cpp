#include "policy/policy.h"

#include <algorithm>

namespace cordon {
namespace {

// Keeps the separator, and so sorts directly after that folder.
std::string_view without_last_name(std::string_view key, const Path& path) {
  return key.substr(0, key.rfind(separators(path.style()).front()) + 1);
}

// Of the rules that sort no later than `bound`, which is a start of the path's key. A rule that
// contains the path sorts before it, and contains whatever sorts in between.
const Rule& deepest_rule(const Policy& policy, const Path& path, std::string_view bound) {
  while (!bound.empty()) {
    const auto after = policy.rules.upper_bound(Path::Key{bound});
    if (after == policy.rules.begin()) break;
    const auto& [before, rule] = *std::prev(after);
    if (before.contains(path)) return rule;
    const auto differs = std::ranges::mismatch(bound, before.key()).in1;
    bound = without_last_name({bound.begin(), differs}, path);
  }
  return policy.everything;
}

}  // namespace

StateFolders StateFolders::at(const Path& root) {
  return {root, root.child("secrets"), root.child("temp"), root.child("logs"),
          root.child("gitlinks-v1")};
}

const Rule& Policy::decide(const Path& path) const { return deepest_rule(*this, path, path.key()); }

const Rule& Policy::decide(const Resolved& target) const {
  for (const Path& link : target.links) {
    const Rule& rule = decide(link);
    const bool hidden = rule.access == Access::deny && rule.role != Role::replaced;
    if (hidden && !std::ranges::binary_search(anchors, link)) return rule;
  }
  return decide(target.path);
}

const Rule& Policy::decide_above(const Path& path) const {
  return path.is_root() ? everything
                        : deepest_rule(*this, path, without_last_name(path.key(), path));
}

std::vector<Path> Policy::writable_folders() const {
  std::vector<Path> folders;
  for (const auto& [path, rule] : rules) {
    if (rule.access == Access::write && rule.kind == FileKind::folder && rule.role != Role::temp)
      folders.push_back(path);
  }
  return folders;
}

}  // namespace cordon
