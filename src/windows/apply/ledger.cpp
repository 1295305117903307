#include "windows/apply/ledger.h"

#include <algorithm>
#include <ranges>

namespace cordon::windows {
namespace {

// A way that leads through a link leads to nothing of cordon's.
Result<FileKind> kind_at(Machine& machine, const Path& path) {
  const auto node = machine.open(path);
  if (node) return *node ? (*node)->kind() : FileKind::missing;
  return node.error().kind == ErrorKind::stale ? Result<FileKind>(FileKind::link)
                                               : Failure(node.error());
}

// Leaves anything but a file that holds `text` alone. Returns whether the path is free now.
Result<bool> remove_stand_in(Machine& machine, const Path& file, const std::string& text) {
  CORDON_ASSIGN(const FileKind draft, kind_at(machine, draft_of(file)));
  if (draft == FileKind::file) CORDON_TRY(machine.remove_tree(draft_of(file)));
  CORDON_ASSIGN(const FileKind kind, kind_at(machine, file));
  if (kind != FileKind::file) return kind == FileKind::missing;
  CORDON_ASSIGN(const auto present, machine.load(file));
  if (present != text) return !present;
  CORDON_TRY(machine.remove_tree(file));
  return true;
}

}  // namespace

Ledger::Ledger(Machine& machine, Journal journal, Sid user, Notify notify)
    : machine_(&machine),
      journal_(std::move(journal)),
      capabilities_(journal_.secret),
      user_(std::move(user)),
      notify_(std::move(notify)) {}

Result<Ledger> Ledger::open(Machine& machine, const StateFolders& state, Sid user, Notify notify) {
  if (!notify) notify = [](std::string_view) {};
  CORDON_ASSIGN(Journal journal, Journal::load(machine, state, notify));
  std::map<Sid, bool> live;
  const auto has_ended = [&](const Sid& launch) {
    const auto [known, added] = live.try_emplace(launch);
    if (added) known->second = machine.is_live(launch);
    return !known->second;
  };
  for (auto& [entry, record] : journal.entries) std::erase_if(record.users, has_ended);
  for (auto& [path, record] : journal.folders) std::erase_if(record.users, has_ended);
  return Ledger(machine, std::move(journal), std::move(user), std::move(notify));
}

Result<Sid> Ledger::new_launch() {
  CORDON_ASSIGN(const Digest random, machine_->random());
  return capabilities_.derive("launch", std::string(random.begin(), random.end()));
}

Composer Ledger::composer() const {
  std::set<Sid> groups;
  for (const auto& [entry, record] : journal_.entries) {
    if (!entry.needs_tag() && entry.ace().type != AceType::label) groups.insert(entry.trustee);
  }
  return {capabilities_, std::move(groups)};
}

bool Ledger::is_detached(const Entry& entry) const {
  if (entry.id == FileId{}) return false;
  for (Path at = entry.path;; at = at.parent()) {
    if (const auto node = machine_->open(at); node && *node) {
      return (*node)->id().value_or(FileId{}).volume != entry.id.volume;
    }
    if (at.is_root()) return true;
  }
}

std::vector<Shortfall> Ledger::walk(const std::set<Entry>& adding,
                                    const std::set<Entry>& removing) {
  std::set<Entry> changed = adding;
  std::map<Entry, Path> places;
  for (const Entry& entry : removing) {
    // The folder may have been renamed since, with our entries on it.
    Entry moved = entry;
    if (entry.id != FileId{}) {
      const auto node = machine_->open(entry.path);
      if (!node || !*node || (*node)->id() != entry.id) {
        moved.path = machine_->locate(entry.id, entry.path).value_or(entry.path);
      }
    }
    places[entry] = moved.path;
    changed.insert(std::move(moved));
  }
  const Composer current = composer();
  Walk pass(*machine_, journal_, current, user_, notify_);
  std::vector<Shortfall> shortfalls = pass.run(changed);

  std::set<Path> stuck;
  for (Shortfall& shortfall : shortfalls) {
    std::vector<const Entry*> missing;
    for (const Entry* entry : shortfall.missing) {
      if (const auto found = adding.find(*entry); found != adding.end()) missing.push_back(&*found);
    }
    shortfall.missing = std::move(missing);
    if (shortfall.keeps_old) stuck.insert(shortfall.path);
  }
  for (const auto& [entry, place] : places) {
    const auto next = stuck.lower_bound(place);
    const bool remains =
        next != stuck.end() && (entry.is_inherited() ? place.contains(*next) : place == *next);
    if (!remains) journal_.entries.erase(entry);
  }
  for (const Entry& stray : pass.strays()) {
    journal_.entries.try_emplace(stray, Journal::Progress::removing);
  }
  return shortfalls;
}

void Ledger::forget_entries_under(const Path& folder) {
  auto at = journal_.entries.lower_bound({folder});
  while (at != journal_.entries.end() && folder.contains(at->first.path)) {
    at = journal_.entries.erase(at);
  }
}

void Ledger::remove_idle_placeholders(const std::optional<Path>& below) {
  std::vector<Path> idle;
  for (const auto& [path, record] : journal_.folders) {
    if (record.placeholder && record.users.empty() && (!below || below->contains(path))) {
      idle.push_back(path);
    }
  }
  for (const Path& path : std::views::reverse(idle)) {
    // One that is in use is tried again next time. One that somebody has filled is theirs now.
    const std::optional<std::string>& text = journal_.folders[path].stand_in;
    const Result<bool> removed =
        text ? remove_stand_in(*machine_, path, *text) : machine_->remove_empty_folder(path);
    if (!removed) {
      notify_(removed.error().message);
      continue;
    }
    if (*removed) forget_entries_under(path);
    journal_.folders.erase(path);
  }
}

Result<> Ledger::release(const Sid& launch) {
  for (auto& [entry, record] : journal_.entries) record.users.erase(launch);
  for (auto& [path, record] : journal_.folders) record.users.erase(launch);
  remove_idle_placeholders(std::nullopt);
  return journal_.save_launches(*machine_);
}

}  // namespace cordon::windows
