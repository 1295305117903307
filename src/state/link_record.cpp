#include "state/link_record.h"

#include "base/digest.h"
#include "base/files.h"

namespace cordon {
namespace {

class Records {
 public:
  Records(const StateFolders& state, FileView& files)
      : folder_(link_records(state)), files_(files) {}

  // A new folder at an old path is another folder.
  Result<LinkRecord> of_writable(const Path& folder) const {
    CORDON_ASSIGN(const FileInfo found, files_.info(folder));
    return named(fmt::format("writable {} {} {}", found.id.file[0], found.id.file[1], folder.key()),
                 folder);
  }

  LinkRecord of_followed(const LinkedGrant& grant) const {
    return named(fmt::format("followed {}{}{}", grant.written.key(), '\0', grant.resolved.key()),
                 grant.written);
  }

  Result<bool> exists(const LinkRecord& record) const {
    CORDON_ASSIGN(const Resolved found, files_.resolve(record.file));
    return found.info.kind != FileKind::missing;
  }

  Result<bool> was_writable(const Path& link) const {
    for (Path at = link; !at.is_root();) {
      at = at.parent();
      CORDON_ASSIGN(const LinkRecord record, of_writable(at));
      CORDON_ASSIGN(const bool recorded, exists(record));
      if (recorded) return true;
    }
    return false;
  }

 private:
  LinkRecord named(std::string_view identity, const Path& subject) const {
    return {folder_.child(digest_name(identity)), subject.text()};
  }

  Path folder_;
  FileView& files_;
};

}  // namespace

Path link_records(const StateFolders& state) { return state.root.child("links-v1"); }

Result<std::vector<LinkRecord>> check_links(const Policy& policy, FileView& files) {
  const Records records(policy.state, files);
  std::vector<LinkRecord> added;
  for (const LinkedGrant& grant : policy.linked_grants) {
    bool suspect = false;
    for (const Path& link : grant.links) {
      CORDON_ASSIGN(const bool writable, records.was_writable(link));
      suspect |= writable;
    }
    // In this order, since a launch beside this one adds them in the other.
    LinkRecord record = records.of_followed(grant);
    CORDON_ASSIGN(const bool known, records.exists(record));
    if (known) continue;
    if (suspect) {
      return fail(
          "{}: {} leads to {} by a link that a sandboxed command may have made; if you trust it, "
          "name "
          "that path instead",
          grant.origin, grant.written, grant.resolved);
    }
    added.push_back(std::move(record));
  }
  for (const Path& path : policy.writable_folders()) {
    CORDON_ASSIGN(LinkRecord record, records.of_writable(path));
    CORDON_ASSIGN(const bool known, records.exists(record));
    if (!known) added.push_back(std::move(record));
  }
  return added;
}

Result<> add_link_records(const std::vector<LinkRecord>& records) {
  for (const LinkRecord& record : records) {
    CORDON_ASSIGN(const Handle file, open_for_append(record.file));
    const auto written = write_all(file.get(), record.subject + '\0');
    if (!written) return os_error(written.error().os_code, "write", record.file.text());
  }
  return {};
}

Result<> forget_vanished_paths(const StateFolders& state) {
  const auto files = host_file_view();
  const Path folder = link_records(state);
  CORDON_ASSIGN(const Resolved records, files->resolve(folder));
  if (records.info.kind == FileKind::missing) return {};
  std::vector<Path> all;
  CORDON_TRY(files->list(
      folder, [&](std::string_view name, FileKind) { all.push_back(folder.child(name)); }));
  for (const Path& file : all) {
    const std::string text = files->read(file, 1 << 20).value_or("");
    const auto subject = Path::parse(text.substr(0, text.find('\0')), files->style());
    const auto found = subject ? files->info(*subject) : Failure(subject.error());
    if (found && found->kind == FileKind::missing) CORDON_TRY(remove_tree(file));
  }
  return {};
}

}  // namespace cordon
