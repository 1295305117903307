#include "model/world.h"

#include <algorithm>

namespace cordon::windows::model {
namespace {

Ace allow(Mask mask, const Sid& trustee, std::uint8_t flags = inherit::all) {
  return {AceType::allow, flags, mask, trustee};
}

bool user_may(const Object& object, Mask mask) {
  return is_granted(object.descriptor, user_token(), mask);
}

class ModelNode final : public Node {
 public:
  ModelNode(World& world, Path path, std::shared_ptr<Object> object)
      : world_(world),
        path_(std::move(path)),
        object_(std::move(object)),
        info_{object_->kind, object_->id, object_->names} {}

  FileKind kind() const override { return info_.kind; }
  Result<FileId> id() override { return info_.id; }
  std::uint64_t hard_links() const override { return info_.hard_links; }
  Result<Descriptor> read() override {
    ++world_.acl_reads;
    return object_->descriptor;
  }
  bool may_write_dacl() override { return user_may(*object_, rights::write_dac); }

  Result<> write_dacl(const Descriptor& descriptor) override {
    CORDON_ASSIGN(const Descriptor stored, receive(descriptor, rights::write_dac));
    object_->descriptor.dacl = stored.dacl;
    object_->descriptor.control = stored.control;
    return {};
  }
  Result<> write_labels(const Descriptor& descriptor) override {
    CORDON_ASSIGN(const Descriptor stored, receive(descriptor, rights::write_owner));
    object_->descriptor.labels = stored.labels;
    return {};
  }

  Result<> visit_children(const Visitor& visit) override {
    return world_.list(path_, [&](std::string_view name, FileKind) {
      visit(name, world_.open(path_.child(name)));
    });
  }

 private:
  Result<Descriptor> receive(const Descriptor& descriptor, Mask right) {
    if (!user_may(*object_, right)) return fail("cannot change {}: access is denied", path_);
    CORDON_ASSIGN(const std::string bytes, descriptor.bytes());
    world_.count_change();
    ++world_.acl_writes;
    return world_.drops_aces ? object_->descriptor : Descriptor::from_bytes(bytes);
  }

  World& world_;
  Path path_;
  std::shared_ptr<Object> object_;
  FileInfo info_;
};

}  // namespace

Path at(std::string_view text) { return Path::parse(text, PathStyle::windows).value(); }

Token user_token() {
  return {{the_user(), the_logon(), sids::everyone(), sids::users(), sids::authenticated_users()},
          {sids::administrators()}};
}

World::World() {
  const auto own_acl = [&](std::string_view path, Acl extra) {
    extra.insert(extra.begin(), {allow(rights::full_control, sids::system()),
                                 allow(rights::full_control, sids::administrators())});
    make(at(path), FileKind::folder, sids::system());
    edit(at(path), [&](Descriptor& descriptor) {
      descriptor.dacl = extra;
      descriptor.control |= Descriptor::dacl_protected;
    });
  };
  const Ace users_read = allow(rights::read_and_execute, sids::users());
  // Modify, in generic rights.
  const Ace modify_below =
      allow(0xe001'0000, sids::authenticated_users(), inherit::all | inherit::only);
  own_acl("C:/",
          {users_read, modify_below, allow(rights::append_data, sids::authenticated_users(), 0)});
  own_acl("D:/", {users_read, modify_below, allow(rights::modify, sids::authenticated_users(), 0)});
  own_acl("C:/Windows",
          {users_read, allow(rights::generic_all, creator_owner(), inherit::all | inherit::only)});
  own_acl("C:/Users", {users_read, allow(rights::read_and_execute, sids::everyone())});
  own_acl("C:/Users/me", {allow(rights::full_control, the_user())});
  make(at("C:/Windows/notepad.exe"), FileKind::file, sids::system());
  make(at("C:/Users/me/AppData/LocalLow"), FileKind::folder);
  edit(at("C:/Users/me/AppData/LocalLow"), [](Descriptor& descriptor) {
    descriptor.labels = {
        {AceType::label, inherit::all, rights::no_write_up, sids::low_integrity()}};
  });
  for (const char* file : {"NTUSER.DAT", "AppData/Local/Microsoft/Windows/UsrClass.dat",
                           "AppData/LocalLow/save", ".ssh/id", "Documents/letter"}) {
    make(at("C:/Users/me").join(file).value(), FileKind::file);
  }
  make(at("C:/Users/me/AppData/Local/cordon/state/secrets"), FileKind::folder);
}

Object& World::make(const Path& path, FileKind kind, const Sid& owner) {
  if (Object* existing = find(path)) return *existing;
  Object object{kind, {static_cast<std::uint64_t>(path.text()[0]), {++serial_, 0}}};
  object.descriptor.owner = object.untouched.owner = owner;
  if (!path.is_root()) {
    const Object& parent = make(path.parent(), FileKind::folder, owner);
    object.descriptor = inherited_from(parent.descriptor, owner, kind == FileKind::folder);
    object.untouched = inherited_from(parent.untouched, owner, kind == FileKind::folder);
  }
  return *(objects[path] = std::make_shared<Object>(std::move(object)));
}

void World::edit(const Path& path, const std::function<void(Descriptor&)>& change) {
  change(objects.at(path)->descriptor);
  change(objects.at(path)->untouched);
}

void World::add_ace(const Path& path, const Ace& ace) {
  edit(path, [&](Descriptor& descriptor) {
    Acl dacl = descriptor.dacl.value_or(Acl());
    const auto inherited = std::ranges::find_if(
        dacl, [](const Ace& other) { return (other.flags & inherit::inherited) != 0; });
    dacl.insert(ace.type == AceType::deny ? dacl.begin() : inherited, ace);
    descriptor.dacl = dacl;
  });
}

void World::hard_link(const Path& existing, const Path& name) {
  ++(objects[name] = objects.at(existing))->names;
}

void World::move(const Path& from, const Path& to) {
  for (auto it = objects.find(from); it != objects.end() && from.contains(it->first);) {
    objects[it->first.rebased(from, to)] = it->second;
    it = objects.erase(it);
  }
}

Object* World::find(const Path& path) const {
  const auto found = objects.find(path);
  return found == objects.end() ? nullptr : found->second.get();
}

std::vector<Path> World::touched() const {
  std::vector<Path> paths;
  for (const auto& [path, object] : objects) {
    if (object->descriptor != object->untouched) paths.push_back(path);
  }
  return paths;
}

std::vector<Path> World::children_of(const Path& folder) const {
  std::vector<Path> children;
  for (auto it = objects.upper_bound(folder); it != objects.end() && folder.contains(it->first);
       ++it) {
    if (children.empty() || !children.back().contains(it->first)) children.push_back(it->first);
  }
  return children;
}

Result<FileInfo> World::info(const Path& path) {
  const Object* object = find(path);
  if (!object) return FileInfo{};
  FileInfo found{object->kind, object->id, object->names};
  found.keeps_acls = std::ranges::none_of(volumes_without_acls,
                                          [&](const Path& root) { return root.contains(path); });
  return found;
}

Result<Resolved> World::resolve(const Path& path) {
  Resolved resolved{path};
  if (!path.is_root()) {
    CORDON_ASSIGN(resolved, resolve(path.parent()));
    resolved.path = resolved.path.child(path.name());
  } else if (drives.contains(path)) {
    resolved.path = drives.at(path);
  }
  if (const auto found = objects.find(resolved.path); found != objects.end()) {
    resolved.path = found->first;
    if (found->second->kind == FileKind::link) {
      resolved.links.push_back(resolved.path);
      resolved.path = found->second->target;
    }
  }
  CORDON_ASSIGN(const FileInfo found, info(resolved.path));
  resolved.info = found.kind == FileKind::file ? found : FileInfo{found.kind};
  return resolved;
}

Result<> World::list(const Path& folder, const FileView::Visitor& visit) {
  const Object* object = find(folder);
  if (!object || !user_may(*object, rights::read_data)) return fail("cannot list {}", folder);
  for (const Path& child : children_of(folder)) visit(child.name(), find(child)->kind);
  return {};
}

Result<std::string> World::read(const Path& file, size_t) {
  const Object* object = find(file);
  if (!object) return fail("{} is missing", file);
  return object->content;
}

Result<std::unique_ptr<Node>> World::open(const Path& path) {
  const auto found = objects.find(path);
  if (found == objects.end()) return nullptr;
  if (!user_may(*found->second, rights::read_control)) return fail("cannot open {}", path);
  return std::make_unique<ModelNode>(*this, path, found->second);
}

std::optional<Path> World::locate(const FileId& id, const Path&) {
  for (const auto& [path, object] : objects) {
    if (object->id == id) return path;
  }
  return std::nullopt;
}

void World::count_change() {
  if (changes_until_crash-- == 0) throw Crash();
}

Result<> World::make_folders(const Path& folder) {
  if (find(folder)) return {};
  CORDON_TRY(make_folders(folder.parent()));
  if (!user_may(*find(folder.parent()), rights::append_data)) return fail("cannot make {}", folder);
  count_change();
  make(folder, FileKind::folder);
  return {};
}

Result<bool> World::remove_empty_folder(const Path& folder) {
  const Object* object = find(folder);
  if (object && (object->kind != FileKind::folder || !children_of(folder).empty())) return false;
  CORDON_TRY(remove_tree(folder));
  return true;
}

Result<> World::remove_tree(const Path& path) {
  for (const Path& child : children_of(path)) CORDON_TRY(remove_tree(child));
  if (!find(path)) return {};
  count_change();
  --find(path)->names;
  objects.erase(path);
  return {};
}

Result<std::optional<std::string>> World::load(const Path& file) {
  const Object* object = find(file);
  return object ? std::optional(object->content) : std::nullopt;
}

Result<> World::save(const Path& file, std::string_view bytes, bool flush) {
  count_change();
  make(draft_of(file), FileKind::file);
  count_change();
  objects.erase(draft_of(file));
  flushes += flush ? 1 : 0;
  objects.erase(file);
  make(file, FileKind::file).content = bytes;
  return {};
}

}  // namespace cordon::windows::model
