#include "windows/apply/walk.h"

#include <algorithm>
#include <iterator>

namespace cordon::windows {
namespace {

constexpr int deepest_level = 500;
constexpr size_t progress_interval = 10'000;

std::vector<const Entry*> entries_of(const std::vector<Wanted>& wanted) {
  std::vector<const Entry*> entries;
  entries.reserve(wanted.size());
  for (const Wanted& item : wanted) entries.push_back(item.entry);
  return entries;
}

std::vector<const Entry*> inheritable(const std::vector<Wanted>& wanted) {
  std::vector<const Entry*> entries = entries_of(wanted);
  std::erase_if(entries, [](const Entry* entry) { return !entry->is_inherited(); });
  return entries;
}

bool is_inherited_grant(const Wanted& item) { return !item.own && item.entry->widens(); }

// With a Low label it would start at Low, and could neither launch nor clean.
bool is_cordon_itself(const Path& file, const std::vector<Wanted>& wanted) {
  return file.key().ends_with("\\CORDON.EXE") &&
         std::ranges::any_of(wanted, [](const Wanted& item) {
           return item.own && item.entry->purpose == Purpose::read_only;
         });
}

}  // namespace

std::string explain_unchangeable(Machine& machine, const Path& path, const Descriptor& descriptor,
                                 const Sid& user) {
  if (!descriptor.dacl) {
    return fmt::format("it has no ACL, which opens it to everybody; run `icacls \"{}\" /reset`",
                       path);
  }
  return fmt::format(
      "its owner is {} and you lack WRITE_DAC; as an administrator, run "
      "`icacls \"{}\" /grant *{}:F /t`",
      machine.account_name(descriptor.owner), path, user.text());
}

Walk::Walk(Machine& machine, const Journal& journal, const Composer& composer, Sid user,
           Notify notify)
    : machine_(machine), composer_(composer), user_(std::move(user)), notify_(std::move(notify)) {
  for (const bool grants : {false, true}) {
    for (const auto& [entry, record] : journal.entries) {
      if (record.progress == Journal::Progress::removing || entry.widens() != grants) continue;
      by_path_[entry.path].push_back(&entry);
      by_trustee_[entry.trustee].push_back(&entry);
    }
  }
}

std::vector<Shortfall> Walk::run(const std::set<Entry>& changed) {
  std::map<Path, Entries> starts;
  for (const Entry& entry : changed) starts[entry.path].push_back(&entry);
  Path covered;
  for (const auto& [path, entries] : starts) {
    if (covered.contains(path)) continue;
    const auto node = machine_.open(path);
    if (!node) shortfalls_.push_back({path, node.error().message, entries});
    if (!node || !*node) continue;
    const bool deep = std::ranges::any_of(entries, &Entry::is_inherited);
    if (deep) covered = path;
    top_ = path;
    visit(path, **node, path.is_root() ? Entries() : passed_down(path.parent()),
          deep ? deepest_level : -1);
  }
  for (auto& [id, file] : linked_) {
    std::erase_if(file.inherited, [](const Entry* entry) { return !entry->widens(); });
    if (file.settled || file.inherited.empty()) continue;
    shortfalls_.push_back(
        {file.path, "it has a hard link elsewhere; replace it with a copy", file.inherited});
  }
  return std::move(shortfalls_);
}

// Asks only what the walk needs: few objects have to be told from others by their ID.
Result<FileInfo> Walk::examine(const Path& path, Node& node) const {
  FileInfo info{node.kind(), {}, node.hard_links()};
  const auto own = by_path_.find(path);
  const auto names_an_id = [](const Entry* entry) { return entry->id != FileId{}; };
  if (info.hard_links > 1 ||
      (own != by_path_.end() && std::ranges::any_of(own->second, names_an_id))) {
    CORDON_ASSIGN(info.id, node.id());
  }
  return info;
}

const Walk::Entries& Walk::passed_down(const Path& folder) {
  if (const auto known = passed_down_.find(folder); known != passed_down_.end()) {
    return known->second;
  }
  Entries entries = folder.is_root() ? Entries() : passed_down(folder.parent());
  if (!entries.empty() || by_path_.contains(folder)) {
    const auto node = machine_.open(folder);
    if (const auto info = node && *node ? examine(folder, **node) : fail("missing")) {
      const Descriptor descriptor = (*node)->read().value_or(Descriptor());
      entries = inheritable(reaching(folder, *info, descriptor, entries));
    }
  }
  return passed_down_[folder] = std::move(entries);
}

std::vector<Wanted> Walk::reaching(const Path& path, const FileInfo& info,
                                   const Descriptor& descriptor, const Entries& inherited) const {
  std::vector<Wanted> wanted;
  if (const auto own = by_path_.find(path); own != by_path_.end()) {
    for (const Entry* entry : own->second) {
      if (entry->is_for(info.id)) wanted.push_back({entry, true});
    }
  }
  for (const Entry* entry : inherited) {
    // Nobody asked for this part of the profile by name, and somebody has closed it.
    if (entry->purpose == Purpose::profile_read && descriptor.is_protected()) continue;
    if (entry->purpose == Purpose::no_delete_child && info.kind != FileKind::folder) continue;
    wanted.push_back({entry, false});
  }
  return wanted;
}

void Walk::visit(const Path& path, Node& node, const Entries& inherited, int levels) {
  if (++visited_ % progress_interval == 0) {
    notify_(fmt::format("updating permissions under {}: {} files so far", top_, visited_));
  }
  const Result<FileInfo> examined = examine(path, node);
  if (!examined) return shortfalls_.push_back({path, examined.error().message, inherited, true});
  const FileInfo& info = *examined;
  const bool is_folder = info.kind == FileKind::folder;
  const Result<Descriptor> current = node.read();
  std::vector<Wanted> wanted = reaching(path, info, current.value_or(Descriptor()), inherited);
  const Entries below = inheritable(wanted);

  if (!current) {
    shortfalls_.push_back({path, current.error().message, entries_of(wanted)});
  } else if (!current->dacl) {
    shortfalls_.push_back(
        {path, explain_unchangeable(machine_, path, *current, user_), entries_of(wanted)});
  } else {
    withhold_grants(path, info, *current, wanted);
    const Descriptor composed = composer_.compose(*current, wanted, is_folder);
    if (const Result<> stored = store(node, *current, composed); !stored) {
      shortfalls_.push_back(
          {path,
           node.may_write_dacl() ? stored.error().message
                                 : explain_unchangeable(machine_, path, *current, user_),
           entries_of(wanted), composer_.compose(*current, {}, is_folder) != current});
    }
  }
  if (!is_folder || levels < 0) return;

  const Result<> listed =
      node.visit_children([&](std::string_view name, Result<std::unique_ptr<Node>> child) {
        const Path child_path = path.child(name);
        if (child && levels > 0) return visit(child_path, **child, below, levels - 1);
        shortfalls_.push_back({child_path,
                               child ? fmt::format("it is over {} folders deep", deepest_level)
                                     : child.error().message,
                               below, false, !child});
      });
  if (!listed) shortfalls_.push_back({path, listed.error().message, below});
}

void Walk::withhold_grants(const Path& path, const FileInfo& info, const Descriptor& descriptor,
                           std::vector<Wanted>& wanted) {
  for (const Wanted& item : wanted) {
    if (item.entry->purpose == Purpose::low_label && has_higher_label(descriptor)) {
      shortfalls_.push_back({path, "another program has labelled it above Low", {item.entry}});
    }
  }
  if (info.kind != FileKind::file) return;
  if (is_cordon_itself(path, wanted)) {
    std::erase_if(wanted,
                  [](const Wanted& item) { return item.entry->purpose == Purpose::low_label; });
  }
  if (is_registry_hive(path)) {
    std::erase_if(wanted, [](const Wanted& item) { return !item.entry->is_required(); });
  } else if (descriptor.is_protected()) {
    // That is how a private key is kept, and OpenSSH rejects one that a stranger may read.
    Entries withheld;
    for (const Wanted& item : wanted) {
      if (is_inherited_grant(item)) withheld.push_back(item.entry);
    }
    std::erase_if(wanted, is_inherited_grant);
    shortfalls_.push_back(
        {path, fmt::format("its inheritance is off; run `icacls \"{}\" /inheritance:e`", path),
         std::move(withheld)});
  }
  if (info.hard_links > 1) settle_linked(path, info, descriptor, wanted);
}

// All names of a file share one ACL. So it is granted only once every name has been met under the
// same entries. Until then it keeps what it has, which another name may need, and gains the denies.
void Walk::settle_linked(const Path& path, const FileInfo& info, const Descriptor& descriptor,
                         std::vector<Wanted>& wanted) {
  const Entries entries = entries_of(wanted);
  Linked& file =
      linked_.try_emplace({info.id.volume, info.id.file[0], info.id.file[1]}, path, entries)
          .first->second;
  file.alike = file.alike && file.inherited == entries;
  file.settled = ++file.names_met == info.hard_links && file.alike;
  if (file.settled) return;

  std::erase_if(wanted, is_inherited_grant);
  Acl present = descriptor.dacl.value_or(Acl());
  present.insert(present.end(), descriptor.labels.begin(), descriptor.labels.end());
  for (const Ace& ace : present) {
    const auto candidates = by_trustee_.find(ace.trustee);
    if (candidates == by_trustee_.end()) continue;
    const auto match = std::ranges::find_if(candidates->second, [&](const Entry* entry) {
      // A read group outlives its grants, so its ACE may be from an entry that is gone.
      const bool may_be_stale =
          (entry->purpose == Purpose::read || entry->purpose == Purpose::profile_read) &&
          !entry->path.contains(path);
      return entry->ace().type == ace.type && entry->ace().mask == ace.mask && !may_be_stale &&
             (!entry->needs_tag() || composer_.is_tagged(descriptor, ace));
    });
    if (match == candidates->second.end()) continue;
    wanted.push_back({*match, (ace.flags & inherit::inherited) == 0});
    if (!(*match)->path.contains(path))
      strays_.insert({path, info.id, (*match)->purpose, ace.trustee});
  }
  const auto widens = [](const Wanted& item) { return item.entry->widens(); };
  std::vector<Wanted> grants;
  std::ranges::copy_if(wanted, std::back_inserter(grants), widens);
  std::erase_if(wanted, widens);
  wanted.insert(wanted.end(), grants.begin(), grants.end());
}

// A Low label is there only while the denies that make it safe are.
Result<> Walk::store(Node& node, const Descriptor& current, const Descriptor& wanted) {
  std::optional<Acl> stored = current.dacl;
  const auto set_dacl = [&](const Descriptor& descriptor) -> Result<> {
    if (stored != descriptor.dacl) CORDON_TRY(node.write_dacl(descriptor));
    stored = descriptor.dacl;
    return {};
  };
  if (current.labels == wanted.labels) return set_dacl(wanted);

  const Descriptor& meanwhile = wanted.labels.empty() ? current : wanted;
  CORDON_TRY(set_dacl(meanwhile));
  Result<> labelled = node.write_labels(wanted);
  if (!labelled) {
    // An owner with only Modify lacks WRITE_OWNER, but may give it to itself.
    CORDON_TRY(set_dacl(composer_.with_write_owner(meanwhile, user_)));
    labelled = node.write_labels(wanted);
  }
  CORDON_TRY(set_dacl(labelled ? wanted : meanwhile));
  return labelled;
}

}  // namespace cordon::windows
