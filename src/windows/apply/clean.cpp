#include "base/text.h"
#include "windows/apply/ledger.h"
#include "windows/plan/layout.h"

namespace cordon::windows {
namespace {

constexpr const char* in_use = "a live launch uses it";

Step entry_step(std::string action, const Entry& entry) {
  return {std::move(action),
          entry.path.text(),
          true,
          {{"purpose", std::string(name_of(entry.purpose))}, {"sddl", sddl(entry.ace())}}};
}

Step note(const std::string& text) { return {"note", printable(text)}; }

Step kept(const Path& path, std::string reason) {
  return {"keep", path.text(), false, {{"reason", std::move(reason)}}};
}

}  // namespace

Result<std::vector<Step>> Ledger::clean(const std::optional<Path>& below, bool dry_run) {
  const auto is_chosen = [&](const Path& path) { return !below || below->contains(path); };
  std::vector<Step> steps;
  std::set<Path> spared;
  std::set<Path> doomed;
  for (const auto& [path, record] : journal_.folders) {
    if (!is_chosen(path) && (record.workspace.empty() || !is_chosen(record.workspace))) continue;
    if (!record.users.empty()) {
      spared.insert(path);
    } else if (record.placeholder) {
      steps.push_back({"remove placeholder", path.text(), true});
    } else {
      steps.push_back({"remove folder", path.text(), true});
      doomed.insert(path);
    }
  }
  std::set<Entry> removing;
  std::set<Path> detached;
  for (auto& [entry, record] : journal_.entries) {
    if (!is_chosen(entry.path)) continue;
    if (!record.users.empty()) {
      spared.insert(entry.path);
      continue;
    }
    if (is_detached(entry)) {
      detached.insert(volume_of(entry.path));
      continue;
    }
    const bool is_label = entry.ace().type == AceType::label;
    steps.push_back(entry_step(is_label ? "remove label" : "remove ACE", entry));
    removing.insert(entry);
  }
  for (const Path& path : spared) steps.push_back(kept(path, in_use));
  for (const Path& volume : detached) {
    steps.push_back(note(fmt::format(
        "entries stay on a drive that was {} and is not attached; `cordon clean` removes them once "
        "it is, unless you have uninstalled",
        volume)));
  }
  if (dry_run) return steps;

  for (const Entry& entry : removing) {
    journal_.entries[entry].progress = Journal::Progress::removing;
  }
  CORDON_TRY(journal_.save(*machine_));
  Result<> outcome;
  for (const Path& folder : doomed) {
    if (const Result<> removed = machine_->remove_tree(folder); !removed) {
      outcome = removed;
      continue;
    }
    forget_entries_under(folder);
    journal_.folders.erase(folder);
  }
  std::erase_if(removing, [&](const Entry& entry) { return !journal_.entries.contains(entry); });
  std::vector<Path> closed;
  for (const Shortfall& shortfall : walk({}, removing)) {
    if (shortfall.is_closed) closed.push_back(shortfall.path);
    if (shortfall.keeps_old)
      outcome = fail("cannot clean {}: {}", shortfall.path, shortfall.reason);
  }
  if (!closed.empty()) {
    steps.push_back(note(fmt::format(
        "{}{} is closed to you, and is left as it is; if an elevated command made it, run "
        "`icacls PATH /reset /t` as another, with the same network setting",
        closed.front(),
        closed.size() > 1 ? fmt::format(", like {} more,", closed.size() - 1) : "")));
  }
  remove_idle_placeholders(below);
  CORDON_TRY(journal_.save(*machine_));
  if (!outcome) return in_context("all else is cleaned", outcome.error());
  return steps;
}

}  // namespace cordon::windows
