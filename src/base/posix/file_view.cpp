#include "base/posix/file_view.h"

#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/posix/folder.h"
#include "base/shortage.h"

namespace cordon {
namespace {

constexpr size_t max_links = 40;  // As in the kernel.

}  // namespace

Failure PosixFileView::cannot(int code, std::string_view action, const Path& path) {
  Failure failure = os_error(code, action, path.text());
  if (is_shortage(code)) saw_everything_ = failure;
  return failure;
}

Result<FileInfo> PosixFileView::info(const Path& path) {
  if (const auto found = seen_.find(path.text()); found != seen_.end()) return found->second;
  FileInfo result;
  struct statx status{};
  constexpr unsigned wanted = STATX_BASIC_STATS | STATX_BTIME;
  if (::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, wanted, &status) ==
      0) {
    // Inode numbers are used again at once, so the time of birth is part of the identity.
    const std::uint64_t born =
        status.stx_btime.tv_sec * 1'000'000'000ULL + status.stx_btime.tv_nsec;
    result = {kind_of(status.stx_mode),
              {makedev(status.stx_dev_major, status.stx_dev_minor), {status.stx_ino, born}},
              status.stx_nlink,
              has_placeholder_mark(status.stx_mode),
              status.stx_uid == user_};
  } else if (errno != ENOENT && errno != ENOTDIR) {
    return cannot(errno, "look at", path);
  }
  seen_.emplace(path.text(), result);
  return result;
}

Result<Resolved> PosixFileView::resolve(const Path& path) {
  const auto above = std::string_view(path.text()).substr(0, path.text().rfind('/'));
  if (plain_folders_.contains(above)) {
    const auto found = info(path);
    if (found && found->kind != FileKind::link) return Resolved{path, *found};
  }
  Resolved result;
  CORDON_TRY(walk(path, result));
  return result;
}

std::vector<Path> PosixFileView::links_on_the_way(const Path& path) {
  Resolved result;
  static_cast<void>(walk(path, result));
  return std::move(result.links);
}

Result<> PosixFileView::walk(const Path& path, Resolved& result) {
  CORDON_ASSIGN(const Path root, Path::parse("/", PathStyle::posix));
  result.path = root;
  bool exists = true;
  size_t followed = 0;
  Path last_link;
  std::string rest = path.text();
  for (size_t start = 0; (start = rest.find_first_not_of('/', start)) != std::string::npos;) {
    const size_t end = std::min(rest.find('/', start), rest.size());
    const std::string_view name = std::string_view(rest).substr(start, end - start);
    start = end;
    if (name == ".") continue;
    if (name == "..") {
      if (exists && !result.path.contains(last_link)) result.links.push_back(result.path);
      result.path = result.path.parent();
      exists = result.closed_folder.empty();
      continue;
    }
    result.path = result.path.child(name);
    if (!exists) continue;

    const auto found = info(result.path);
    if (!found && found.error().os_code != EACCES) return Failure(found.error());
    if (!found) result.closed_folder = result.path.parent();
    exists = found && found->kind != FileKind::missing;
    if (exists && found->kind == FileKind::folder) plain_folders_.insert(result.path.text());
    if (!exists || found->kind != FileKind::link) continue;

    if (++followed > max_links) return os_error(ELOOP, "follow", path.text());
    std::array<char, PATH_MAX> target;
    const ssize_t size = ::readlink(result.path.c_str(), target.data(), target.size());
    if (size <= 0) return with_kind(ErrorKind::stale, last_error("follow", result.path.text()));
    result.links.push_back(last_link = result.path);
    result.path = target[0] == '/' ? root : result.path.parent();
    rest.replace(0, end, target.data(), static_cast<size_t>(size));
    start = 0;
  }
  if (exists) {
    CORDON_ASSIGN(result.info, info(result.path));
  }
  return {};
}

Result<> PosixFileView::list(const Path& folder, const Visitor& visit) {
  const Handle handle = open_without_links(AT_FDCWD, folder.c_str(), O_RDONLY | O_DIRECTORY);
  if (handle && list_folder(handle.get(), visit)) return {};
  const int code = errno;
  seen_.erase(folder.text());
  plain_folders_.erase(folder.text());
  return cannot(code, "list", folder);
}

Result<std::string> PosixFileView::read(const Path& file, size_t limit) {
  const Handle handle(::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!handle) return cannot(errno, "read", file);
  std::string text;
  std::array<char, 8192> buffer;
  for (;;) {
    const auto size = read_some(handle.get(), buffer);
    if (!size) return cannot(size.error().os_code, "read", file);
    if (*size == 0) return text;
    text.append(buffer.data(), *size);
    if (text.size() > limit) return fail("{} is larger than the limit of {} bytes", file, limit);
  }
}

Result<const MountTable*> PosixFileView::mount_table() {
  if (!mount_table_) {
    CORDON_ASSIGN(const Path file, Path::parse("/proc/self/mountinfo", PathStyle::posix));
    CORDON_ASSIGN(const std::string text, read(file, 256 << 20));
    mount_table_ = MountTable::shared(text);
  }
  return mount_table_.get();
}

Result<std::vector<Path>> PosixFileView::aliases(const Path& path) {
  CORDON_ASSIGN(const MountTable* table, mount_table());
  return table->aliases(path);
}

std::unique_ptr<FileView> host_file_view() { return std::make_unique<PosixFileView>(); }

}  // namespace cordon
