#include "windows/plan/file_plan.h"

namespace cordon::windows {

void FilePlan::add(const Target& target, Purpose purpose, const Sid& trustee) {
  const bool folders_only = purpose == Purpose::no_delete_child;
  if (folders_only && target.kind != FileKind::folder) return;
  entries.insert({target.path, target.id, purpose, trustee});
}

std::vector<Sid> FilePlan::restricting(const Capabilities& capabilities) const {
  std::set<Sid> found;
  for (const Entry& entry : entries) {
    if (capabilities.issued(entry.trustee)) found.insert(entry.trustee);
  }
  return {found.begin(), found.end()};
}

FilePlan plan_folders(const Policy& policy, const Layout& layout) {
  return {.placeholders = layout.placeholders,
          .stand_ins = policy.stand_ins,
          .temp = policy.temp,
          .workspace = policy.workspaces.empty() ? policy.cwd : policy.workspaces.front(),
          .report = {.rules = layout.stricter}};
}

Result<FilePlan> plan_writes(const Policy& policy, const Layout& layout,
                             const std::vector<Target>& read_only,
                             const Capabilities& capabilities) {
  const size_t count =
      layout.writable.size() + read_only.size() + layout.pinned.size() + layout.links.size();
  if (count > most_capabilities) {
    return fail(
        "the policy needs {} SIDs and a token holds {}: one for each writable path ({}), each "
        "protected path inside those ({}) and the folders between; name whole folders instead",
        count, most_capabilities, layout.writable.size(), read_only.size());
  }
  FilePlan plan = plan_folders(policy, layout);
  const auto add = [&](const Target& target, Purpose purpose, Purpose sid_kind) {
    plan.add(target, purpose, capabilities.derive(name_of(sid_kind), target.path.key(), target.id));
  };
  for (const Target& root : layout.writable) {
    add(root, Purpose::write, Purpose::write);
    add(root, Purpose::pin, Purpose::write);
  }
  for (const Target& target : read_only) add(target, Purpose::read_only, Purpose::read_only);
  for (const auto& [path, target] : layout.pinned) add(target, Purpose::pin, Purpose::pin);
  for (const Target& link : layout.links) add(link, Purpose::pin_link, Purpose::pin_link);

  plan.report.notes = {
      "A writable path itself, and the folders and links on the way to any rule, cannot be "
      "renamed or deleted.",
      "A grant leaves out registry hives, files with inheritance off, files with a hard link "
      "elsewhere, and whatever you may not change. The launch that makes the grant lists them.",
      "A file that is later moved or hard-linked keeps the entries of its old place, and one made "
      "with an ACL of its own has none. `cordon clean PATH` and a new launch set both right."};
  return plan;
}

}  // namespace cordon::windows
