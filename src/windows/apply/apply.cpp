#include <algorithm>

#include "base/text.h"
#include "windows/apply/ledger.h"

namespace cordon::windows {
namespace {

using Progress = Journal::Progress;

constexpr size_t most_exceptions_listed = 10;

bool is_under_any(const std::set<Path>& folders, Path path) {
  for (; !folders.contains(path); path = path.parent()) {
    if (path.is_root()) return false;
  }
  return true;
}

}  // namespace

Result<> Ledger::narrow(FilePlan& plan) {
  const Composer current = composer();
  Inspector& inspector = inspector_.emplace(*machine_, plan.temp);
  std::set<Entry> kept;
  std::set<Path> failed;
  std::set<Path> writable;
  std::set<Path> hidden;
  for (const Entry& entry : plan.entries) {
    if (entry.is_required()) {
      kept.insert(entry);
      if (entry.purpose == Purpose::hide) hidden.insert(entry.path);
      continue;
    }
    if (failed.contains(entry.path)) continue;
    std::string reason;
    if (const auto found = inspector.object_of(entry, journal_); !found) {
      if (found.error().kind == ErrorKind::stale) return Failure(found.error());
      reason = found.error().message;
    } else if (const Inspector::Object& object = **found; object.exists()) {
      if (entry.widens() && plan.unless_open.contains(entry.path) &&
          is_open_to_all(object.descriptor, entry.ace(), object.is_folder())) {
        continue;
      }
      if (!current.holds(object.descriptor, entry, object.is_folder()) &&
          (!object.descriptor.dacl || !inspector.may_write_dacl())) {
        reason = explain_unchangeable(*machine_, entry.path, object.descriptor, user_);
      }
    }
    if (reason.empty()) {
      kept.insert(entry);
      if (entry.purpose == Purpose::write) writable.insert(entry.path);
    } else if (entry.purpose == Purpose::no_delete_child) {
      return fail("cannot guard {} against deletes: {}", entry.path, reason);
    } else if (entry.purpose != Purpose::traverse) {
      failed.insert(entry.path);
      notify_(printable(
          fmt::format("cannot grant access to {}: {}. It is left as any path without a rule",
                      entry.path, reason)));
    }
  }
  // Where nothing is granted, nothing needs to be taken back.
  const auto is_moot = [&](const Path& path) { return !is_under_any(writable, path); };
  std::erase_if(kept, [&](const Entry& entry) {
    const bool limits_a_grant =
        (entry.purpose == Purpose::read_only && !hidden.contains(entry.path)) ||
        entry.purpose == Purpose::pin || entry.purpose == Purpose::pin_link;
    return (limits_a_grant || plan.placeholders.contains(entry.path)) && is_moot(entry.path);
  });
  std::erase_if(plan.placeholders, is_moot);
  plan.entries = std::move(kept);
  return {};
}

Result<Ledger::Missing> Ledger::find_missing(const std::set<Entry>& entries, Inspector inspector) {
  const Composer current = composer();
  Missing missing;
  for (const Entry& entry : entries) {
    CORDON_ASSIGN(const Inspector::Object* object, inspector.object_of(entry, journal_));
    if (!object->exists()) missing.folders.insert(entry.path);
    if (!object->exists() || !current.holds(object->descriptor, entry, object->is_folder())) {
      missing.entries.insert(entry);
    }
  }
  return missing;
}

Result<> Ledger::make_folders(const FilePlan& plan, const Missing& missing) {
  if (missing.folders.contains(plan.temp) || plan.entries.empty()) {
    const auto temp = machine_->open(plan.temp);
    if (temp && *temp && (*temp)->kind() == FileKind::link) {
      CORDON_TRY(machine_->remove_tree(plan.temp));
    }
  }
  CORDON_TRY(machine_->make_folders(plan.temp));
  for (const Path& path : plan.placeholders) {
    const auto text = plan.stand_ins.find(path);
    if (text == plan.stand_ins.end()) {
      CORDON_TRY(machine_->make_folders(path));
      continue;
    }
    CORDON_ASSIGN(const auto present, machine_->open(path));
    if (present) return with_kind(ErrorKind::stale, fail("{} was made during the launch", path));
    CORDON_TRY(machine_->save(path, text->second, true));
  }
  for (const auto& [file, text] : plan.scripts) {
    CORDON_ASSIGN(const auto present, machine_->load(file));
    if (present != text) CORDON_TRY(machine_->save(file, text, false));
  }
  return {};
}

void Ledger::report_exceptions(const std::vector<Shortfall>& shortfalls) {
  size_t count = 0;
  for (const Shortfall& shortfall : shortfalls) {
    if (shortfall.missing.empty() || ++count > most_exceptions_listed) continue;
    notify_(printable(fmt::format("left out {}: {}", shortfall.path, shortfall.reason)));
  }
  if (count > most_exceptions_listed) {
    notify_(fmt::format("left out {} more", count - most_exceptions_listed));
  }
  if (count > 0)
    notify_("after a repair, run `cordon clean` on the folder to have it granted anew");
}

Result<> Ledger::spread(const std::set<Entry>& adding, const std::set<Entry>& removing,
                        bool check) {
  const std::vector<Shortfall> shortfalls = walk(adding, removing);
  for (const Shortfall& shortfall : shortfalls) {
    if (std::ranges::any_of(shortfall.missing, &Entry::is_required)) {
      return fail("cannot protect {}: {}", printable(shortfall.path.text()),
                  printable(shortfall.reason));
    }
  }
  report_exceptions(shortfalls);
  if (!check) return {};
  CORDON_ASSIGN(const Missing missing, find_missing(adding, {*machine_, {}}));
  const std::set<Entry>& lost = missing.entries;
  if (lost.empty()) return {};
  return fail("the system did not keep the {} entry on {}, so the sandbox would not hold",
              name_of(lost.begin()->purpose), lost.begin()->path);
}

Result<> Ledger::apply(const FilePlan& plan, const Sid& launch, const Options& options) {
  CORDON_ASSIGN(
      const Missing missing,
      find_missing(plan.entries,
                   std::exchange(inspector_, {}).value_or(Inspector(*machine_, plan.temp))));
  std::set<Entry> adding;
  std::set<Entry> added;  // The part of `adding` that is not a repair.
  std::set<Entry> removing = options.retire;
  for (const Entry& entry : plan.entries) {
    const auto [at, is_new] = journal_.entries.try_emplace(entry);
    Journal::EntryRecord& record = at->second;
    if (is_new) added.insert(entry);
    // An interrupted walk has set the top and may have missed anything below it.
    if (record.progress != Progress::done || missing.folders.contains(entry.path) ||
        (options.check && missing.entries.contains(entry))) {
      record.progress = Progress::adding;
      adding.insert(entry);
    }
    record.users.insert(launch);
  }
  // Entries for what an editor or a checkout has replaced would pile up.
  for (const Entry& entry : added) {
    for (auto at = journal_.entries.lower_bound({entry.path});
         at != journal_.entries.end() && at->first.path == entry.path; ++at) {
      if (at->second.users.empty() && entry.id != FileId{} && !at->first.is_for(entry.id)) {
        removing.insert(at->first);
      }
    }
  }
  std::erase_if(removing, [&](const Entry& entry) { return is_detached(entry); });
  for (const Entry& entry : removing) journal_.entries[entry].progress = Progress::removing;

  const size_t folders_before = journal_.folders.size();
  journal_.folders[plan.temp].workspace = plan.workspace;
  journal_.folders[plan.temp].users.insert(launch);
  for (const auto& [file, text] : plan.scripts)
    journal_.folders[file.parent()].users.insert(launch);
  const bool lasting = !removing.empty() || journal_.folders.size() != folders_before ||
                       std::ranges::any_of(adding, [&](const Entry& entry) {
                         return !plan.placeholders.contains(entry.path);
                       });
  for (const Path& path : plan.placeholders) {
    Journal::FolderRecord& record = journal_.folders[path];
    record.placeholder = true;
    record.stand_in.reset();
    if (plan.stand_ins.contains(path)) record.stand_in = plan.stand_ins.at(path);
  }
  // Another launch's placeholder looks like any folder, and must stay for this launch too.
  for (auto& [path, record] : journal_.folders) {
    const auto next = plan.entries.lower_bound({path});
    const auto next_rule = plan.relied_on.lower_bound(path);
    if (record.placeholder && ((next != plan.entries.end() && path.contains(next->path)) ||
                               (next_rule != plan.relied_on.end() && path.contains(*next_rule)))) {
      record.users.insert(launch);
    }
  }
  CORDON_TRY(lasting ? journal_.save(*machine_) : journal_.save_launches(*machine_));

  Result<> outcome = make_folders(plan, missing);
  if (outcome) outcome = spread(adding, removing, options.check);
  for (const Entry& entry : options.retire) {
    if (outcome && entry.widens() && removing.contains(entry) && journal_.entries.contains(entry)) {
      outcome = fail("cannot remove an earlier launch's {} entry under {}; run `cordon clean`",
                     name_of(entry.purpose), entry.path);
    }
  }
  if (!outcome) {
    roll_back(added, launch);
    return outcome;
  }

  for (const Entry& entry : adding) {
    journal_.entries[entry].progress = Progress::done;
    if (entry.purpose == Purpose::low_label && entry.path != plan.temp && added.contains(entry)) {
      notify_(printable(fmt::format(
          "labelled {} Low: until `cordon clean`, programs stored there start at Low integrity "
          "outside the sandbox too",
          entry.path)));
    }
  }
  // To walk an empty placeholder again costs less than to record that it was walked.
  return lasting ? journal_.save(*machine_) : Result<>();
}

void Ledger::roll_back(const std::set<Entry>& added, const Sid& launch) {
  for (const Entry& entry : added) journal_.entries[entry].progress = Progress::removing;
  Result<> saved = journal_.save(*machine_);
  if (saved) {
    walk({}, added);
    saved = release(launch);
  }
  if (!saved) notify_(saved.error().message + "; `cordon clean` undoes this launch's changes");
}

}  // namespace cordon::windows
