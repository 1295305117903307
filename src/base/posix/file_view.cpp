#include "base/posix/file_view.h"

#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <utility>

#include "base/posix/folder.h"
#include "base/shortage.h"

namespace cordon {
namespace {

constexpr size_t max_links = 40;  // As in the kernel.
constexpr size_t largest_kept_reading = 1 << 20;

std::uint64_t nanoseconds(const statx_timestamp& time) {
  return time.tv_sec * 1'000'000'000ULL + time.tv_nsec;
}

Result<FileInfo> look_at(const std::string& path, uid_t user) {
  struct statx status{};
  constexpr unsigned wanted = STATX_BASIC_STATS | STATX_BTIME;
  if (::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, wanted, &status) !=
      0) {
    if (errno == ENOENT || errno == ENOTDIR) return FileInfo();
    return last_error("look at", path);
  }
  // Inode numbers are used again at once, so the time of birth is part of the identity.
  return FileInfo{
      .kind = kind_of(status.stx_mode),
      .id = {makedev(status.stx_dev_major, status.stx_dev_minor),
             {status.stx_ino, nanoseconds(status.stx_btime)}},
      .hard_links = S_ISDIR(status.stx_mode) ? 1 : status.stx_nlink,
      .placeholder = has_placeholder_mark(status.stx_mode),
      .own = status.stx_uid == user,
      .stamp = S_ISREG(status.stx_mode) ? nanoseconds(status.stx_ctime) + status.stx_size : 0};
}

Result<std::string> read_link(const std::string& link) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = ::readlink(link.c_str(), target.data(), target.size());
  if (size <= 0) return with_kind(ErrorKind::stale, last_error("follow", link));
  return std::string(target.data(), static_cast<size_t>(size));
}

Result<std::string> read_file(const Path& file, size_t limit) {
  const Handle handle(::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!handle) return last_error("read", file.text());
  std::string text;
  std::array<char, 8192> buffer;
  for (;;) {
    const auto size = read_some(handle.get(), buffer);
    if (!size) return os_error(size.error().os_code, "read", file.text());
    if (*size == 0) return text;
    // Growing by steps would take three times a large file's size.
    if (struct stat status{}; text.size() == buffer.size() && ::fstat(handle.get(), &status) == 0)
      text.reserve(std::min(static_cast<size_t>(status.st_size), limit));
    text.append(buffer.data(), *size);
    if (text.size() > limit) return fail("{} is larger than the limit of {} bytes", file, limit);
  }
}

}  // namespace

template <class T>
Result<T> PosixFileView::noted(Result<T> result) {
  if (result || !is_shortage(result.error().os_code)) return result;
  saw_everything_ = Failure(result.error());
  seen_is_complete_ = false;
  return result;
}

Result<FileInfo> PosixFileView::info(const Path& path) {
  for (const Seen* known : {confirmed_.get(), &std::as_const(seen_)}) {
    if (!known) continue;
    if (const auto at = known->infos.find(path.text()); at != known->infos.end()) return at->second;
  }
  Result<FileInfo> found = noted(look_at(path.text(), user_));
  if (found) seen_.infos.emplace(path.text(), *found);
  if (!found) seen_is_complete_ = false;
  return found;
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
    Result<std::string> target = read_link(result.path.text());
    // A link that changes between two looks leaves no one answer to check.
    if (!target || seen_.link_targets.emplace(result.path.text(), *target).first->second != *target)
      seen_is_complete_ = false;
    CORDON_TRY(target);
    result.links.push_back(last_link = result.path);
    result.path = target->front() == '/' ? root : result.path.parent();
    rest.replace(0, end, *target);
    start = 0;
  }
  if (exists) {
    CORDON_ASSIGN(result.info, info(result.path));
  }
  return {};
}

Result<> PosixFileView::list(const Path& folder, const Visitor& visit) {
  seen_is_complete_ = false;
  // With the dot, a folder that may be read and not searched is refused too.
  const Handle handle =
      open_without_links(AT_FDCWD, folder.child(".").c_str(), O_RDONLY | O_DIRECTORY);
  if (handle && list_folder(handle.get(), visit)) return {};
  const int code = errno;
  const std::scoped_lock lock(failed_listings_);
  seen_.infos.erase(folder.text());
  plain_folders_.erase(folder.text());
  return noted<void>(os_error(code, "list", folder.text()));
}

Result<std::string> PosixFileView::read(const Path& file, size_t limit) {
  Result<std::string> text = noted(read_file(file, limit));
  if (text && text->size() > largest_kept_reading) {
    seen_is_complete_ = false;
  } else {
    seen_.readings.emplace_back(file, limit, text);
  }
  return text;
}

Result<const MountTable*> PosixFileView::mount_table() {
  if (!seen_.mount_table) {
    CORDON_ASSIGN(const Path file, Path::parse("/proc/self/mountinfo", PathStyle::posix));
    CORDON_ASSIGN(const std::string text, noted(read_file(file, 256 << 20)));
    seen_.mount_table = MountTable::shared(text);
  }
  return seen_.mount_table.get();
}

Result<std::vector<Path>> PosixFileView::aliases(const Path& path) {
  CORDON_ASSIGN(const MountTable* table, mount_table());
  return table->aliases(path);
}

FileView::Recheck PosixFileView::recheck() const {
  if (!seen_is_complete_ || confirmed_) return {};
  return [seen = std::make_shared<const Seen>(seen_)](FileView& view) {
    return static_cast<PosixFileView&>(view).confirm(seen);
  };
}

bool PosixFileView::confirm(const std::shared_ptr<const Seen>& earlier) {
  for (const auto& [path, found] : earlier->infos) {
    if (look_at(path, user_) != found) return false;
  }
  for (const auto& [link, target] : earlier->link_targets) {
    if (read_link(link) != target) return false;
  }
  for (const auto& [file, limit, text] : earlier->readings) {
    const Result<std::string> now = read_file(file, limit);
    if (text ? now != *text : now || now.error().message != text.error().message) return false;
  }
  // The same table means the same text.
  if (earlier->mount_table && mount_table() != earlier->mount_table.get()) return false;
  confirmed_ = earlier;
  return true;
}

std::unique_ptr<FileView> host_file_view() { return std::make_unique<PosixFileView>(); }

}  // namespace cordon
