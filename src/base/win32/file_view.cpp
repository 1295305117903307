#include "base/file_view.h"

#include <windows.h>
#include <winioctl.h>

#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "base/win32/file_handle.h"
#include "base/win32/wide.h"

namespace cordon {
namespace {

constexpr int most_links = 63;  // Windows' own limit for one path.

// The start of a junction's or a symbolic link's reparse data (MS-FSCC 2.1.2.4 and 2.1.2.5).
struct LinkHeader {
  ULONG tag;
  USHORT data_size, reserved, target_offset, target_size, display_offset, display_size;
};

// Nothing where the target has no path of its own, as with a mounted volume.
std::optional<Path> link_target(RawHandle link, const Path& folder) {
  std::string data(MAXIMUM_REPARSE_DATA_BUFFER_SIZE, '\0');
  DWORD size = 0;
  if (!::DeviceIoControl(link, FSCTL_GET_REPARSE_POINT, nullptr, 0, data.data(),
                         static_cast<DWORD>(data.size()), &size, nullptr)) {
    return std::nullopt;
  }
  LinkHeader header{};
  std::memcpy(&header, data.data(), sizeof header);
  const bool is_symbolic = header.tag == IO_REPARSE_TAG_SYMLINK;
  const size_t start = sizeof header + (is_symbolic ? sizeof(ULONG) : 0) + header.target_offset;
  if ((!is_symbolic && header.tag != IO_REPARSE_TAG_MOUNT_POINT) ||
      start + header.target_size > size) {
    return std::nullopt;
  }
  std::wstring wide(header.target_size / sizeof(wchar_t), L'\0');
  std::memcpy(wide.data(), &data[start], wide.size() * sizeof(wchar_t));
  if (wide.starts_with(LR"(\??\)")) wide[1] = L'\\';
  const Result<Path> target = folder.join(narrow(wide));
  return target ? std::optional(*target) : std::nullopt;
}

// Only a yes is remembered, and only for a volume that a serial number tells from the next one in
// that drive.
bool keeps_acls(RawHandle file, Path path, std::uint64_t serial) {
  static std::mutex mutex;
  static std::set<std::pair<Path, std::uint64_t>> known;
  while (!path.is_root()) path = path.parent();
  if (const std::scoped_lock lock(mutex); known.contains({path, serial})) return true;
  DWORD flags = 0;
  if (!::GetVolumeInformationByHandleW(file, nullptr, 0, nullptr, nullptr, &flags, nullptr, 0) ||
      (flags & FILE_PERSISTENT_ACLS) == 0) {
    return false;
  }
  if (const std::scoped_lock lock(mutex); serial != 0) known.emplace(path, serial);
  return true;
}

Result<FileInfo> full_info(RawHandle file, const Path& path) {
  CORDON_ASSIGN(FileInfo info, info_of(file));
  CORDON_ASSIGN(info.id, id_of(file));
  info.keeps_acls = keeps_acls(file, path, info.id.volume);
  return info;
}

// Folders are met on the way to everything, so of one this gives only the kind.
Result<Resolved> resolved_as(RawHandle file, Path real) {
  CORDON_ASSIGN(const FileKind kind, kind_of(file));
  if (kind != FileKind::file) return Resolved{std::move(real), {kind}};
  CORDON_ASSIGN(const FileInfo info, full_info(file, real));
  return Resolved{std::move(real), info};
}

class Win32FileView final : public FileView {
 public:
  PathStyle style() const override { return PathStyle::windows; }

  Result<FileInfo> info(const Path& path) override {
    if (const auto known = folders_.find(path); known != folders_.end()) return known->second;
    // A root is no link, although Wine shows it as one.
    const Result<Handle> file = open_path(path, 0, path.is_root() ? Links::follow : Links::keep);
    if (!file && is_missing(file.error())) return FileInfo{};
    if (!file) return Failure(file.error());
    CORDON_ASSIGN(const FileInfo info, full_info(file->get(), path));
    if (info.kind == FileKind::folder) folders_.emplace(path, info);
    return info;
  }

  Result<Resolved> resolve(const Path& path) override {
    std::vector<Path> links;
    CORDON_ASSIGN(Resolved resolved, walk(path, links));
    resolved.links = std::move(links);
    return resolved;
  }

  std::vector<Path> links_on_the_way(const Path& path) override {
    std::vector<Path> links;
    static_cast<void>(walk(path, links));
    return links;
  }

  Result<> list(const Path& folder, const Visitor& visit) override {
    CORDON_ASSIGN(const Handle opened, open_path(folder, 0, Links::follow));
    const Result<> listed = list_folder(
        opened.get(), [&](std::wstring_view name, FileKind kind) { visit(narrow(name), kind); });
    if (!listed) return os_error(listed.error().os_code, "list", folder.text());
    return {};
  }

  Result<std::string> read(const Path& file, size_t limit) override {
    CORDON_ASSIGN(const Handle opened, open_path(file, GENERIC_READ, Links::follow));
    std::string text;
    for (std::string chunk(1 << 16, '\0'); text.size() <= limit;) {
      const Result<size_t> size = read_some(opened.get(), chunk);
      if (!size) return os_error(size.error().os_code, "read", file.text());
      if (*size == 0) return text;
      text.append(chunk, 0, *size);
    }
    return fail("{} is larger than {} bytes", file, limit);
  }

  // An ACL belongs to the object, so it holds under every name.
  Result<std::vector<Path>> aliases(const Path&) override { return {}; }

 private:
  // Where the system itself ends up.
  Result<Resolved> follow(const Path& path) {
    CORDON_ASSIGN(const Handle file, open_path(path, 0, Links::follow));
    Result<Path> real = final_path(file.get());
    if (!real) return in_context(path.text(), std::move(real).error());
    return resolved_as(file.get(), *std::move(real));
  }

  // Most paths of a policy are missing, and share a few parents.
  Result<Resolved> walk(const Path& path, std::vector<Path>& links) {
    if (const auto known = plain_folders_.find(path); known != plain_folders_.end()) {
      return known->second;
    }
    CORDON_ASSIGN(Resolved found, walk_anew(path, links));
    if (found.info.kind == FileKind::folder && found.path == path) {
      plain_folders_.emplace(path, found);
    }
    return found;
  }

  Result<Resolved> walk_anew(const Path& path, std::vector<Path>& links) {
    // Below a plain folder, only the last name can be a link.
    if (path.is_root() || !plain_folders_.contains(path.parent())) {
      Result<Resolved> direct = follow(path);
      if (path.is_root() || (direct && direct->path == path)) {
        return direct || !is_missing(direct.error()) ? direct : Resolved{path};
      }
    }
    CORDON_ASSIGN(const Resolved folder, walk(path.parent(), links));
    const Path here = folder.path.child(path.name());
    if (folder.info.kind != FileKind::folder) return Resolved{here};
    const Result<Handle> file = open_path(here, 0);
    if (!file && is_missing(file.error())) return Resolved{here};
    if (!file) return Failure(file.error());
    CORDON_ASSIGN(Path real, final_path(file->get()));
    CORDON_ASSIGN(Resolved found, resolved_as(file->get(), std::move(real)));
    if (found.info.kind != FileKind::link) return found;

    if (links.size() == most_links) return fail("{} leads through a cycle of links", path);
    links.push_back(std::move(found.path));
    const std::optional<Path> target = link_target(file->get(), folder.path);
    return target ? walk(*target, links) : follow(here);
  }

  std::map<Path, FileInfo> folders_;
  std::map<Path, Resolved> plain_folders_;  // Reached without a link.
};

}  // namespace

std::unique_ptr<FileView> host_file_view() { return std::make_unique<Win32FileView>(); }

}  // namespace cordon
