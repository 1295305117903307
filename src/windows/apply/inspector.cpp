#include "windows/apply/inspector.h"

namespace cordon::windows {
namespace {

FileKind made_as(const Path& path, const Journal& journal) {
  const auto record = journal.folders.find(path);
  return record != journal.folders.end() && record->second.stand_in ? FileKind::file
                                                                    : FileKind::folder;
}

}  // namespace

Result<Inspector::Object> Inspector::read(const Entry& entry) {
  last_is_writable_ = false;
  CORDON_ASSIGN(last_, machine_->open(entry.path));
  if (!last_ || (entry.path == temp_ && last_->kind() == FileKind::link)) {
    last_.reset();
    return Object{};
  }
  Object object{last_->kind()};
  if (entry.id != FileId{}) {
    CORDON_ASSIGN(object.id, last_->id());
  }
  CORDON_ASSIGN(object.descriptor, last_->read());
  return object;
}

Result<const Inspector::Object*> Inspector::object_of(const Entry& entry, const Journal& journal) {
  auto known = objects_.find(entry.path);
  if (known == objects_.end()) {
    CORDON_ASSIGN(Object object, read(entry));
    known = objects_.emplace(entry.path, std::move(object)).first;
  }
  const Object& object = known->second;
  const bool is_made_here = entry.id == FileId{};
  if (is_made_here ? object.exists() && object.kind != made_as(entry.path, journal)
                   : object.id != entry.id) {
    return with_kind(ErrorKind::stale, fail("{} was replaced during the launch", entry.path));
  }
  return &object;
}

bool Inspector::may_write_dacl() {
  last_is_writable_ = last_is_writable_ || (last_ && last_->may_write_dacl());
  return last_is_writable_;
}

}  // namespace cordon::windows
