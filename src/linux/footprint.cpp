#include "linux/footprint.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/files.h"
#include "base/posix/folder.h"
#include "base/text.h"
#include "linux/init/release.h"

namespace cordon::linux_backend {
namespace {

constexpr int max_attempts = 5000;
constexpr useconds_t pause_between_attempts = 1000;

Failure changed_or(Failure failure) {
  const int code = failure.error().os_code;
  const bool changed = code == ENOENT || code == ENOTDIR || code == ELOOP;
  return changed ? with_kind(ErrorKind::stale, std::move(failure)) : failure;
}

// A mode is no barrier to its owner, who can change it.
bool closed_to_command(int folder, int refusal) {
  struct stat status{};
  return refusal == EROFS ||
         (refusal == EACCES && ::fstat(folder, &status) == 0 && status.st_uid != ::geteuid());
}

// Commands write in the temp folder, so anything may stand in the way, and no link is followed.
Result<> make_mount_point(const Path& temp, const MountPoint& point) {
  const Path whole = temp.child(point.name);
  const int type = point.folder ? O_DIRECTORY : 0;
  if (point.folder && open_without_links(AT_FDCWD, whole.c_str(), O_PATH | type)) return {};
  Handle folder = open_without_links(AT_FDCWD, temp.c_str(), O_PATH | O_DIRECTORY);
  const auto names = split(point.name, "/");
  for (size_t i = 0; folder && i < names.size(); ++i) {
    const std::string name(names[i]);
    const bool wants_folder = point.folder || i + 1 < names.size();
    struct stat status{};
    if (::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        (status.st_mode & S_IFMT) != (wants_folder ? S_IFDIR : S_IFREG)) {
      ::unlinkat(folder.get(), name.c_str(), S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0);
    }
    const int made = wants_folder ? ::mkdirat(folder.get(), name.c_str(), 0700)
                                  : ::mknodat(folder.get(), name.c_str(), S_IFREG | 0600, 0);
    if (made != 0 && errno != EEXIST) break;
    folder = open_without_links(folder.get(), name.c_str(), O_PATH);
    if (folder && i + 1 == names.size()) return {};
  }
  return changed_or(last_error("create", whole.text()));
}

// git must never see it half written, even after a power cut: an empty `commondir` stops every git
// command. It is linked by descriptor, since another launch may have replaced the draft. Fails with
// errno set.
bool make_stand_in(int folder, const Path& file, const std::string& text) {
  const std::string draft(draft_of(file).name());
  ::unlinkat(folder, draft.c_str(), 0);
  const Handle handle(
      ::openat(folder, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (!handle) return false;
  const std::array<timespec, 2> times{{{stand_in_time, 0}, {stand_in_time, 0}}};
  const bool made = write_all(handle.get(), text) && ::futimens(handle.get(), times.data()) == 0 &&
                    (text.empty() || ::fdatasync(handle.get()) == 0) &&
                    ::linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", handle.get()).c_str(),
                             folder, std::string(file.name()).c_str(), AT_SYMLINK_FOLLOW) == 0;
  const int code = errno;
  ::unlinkat(folder, draft.c_str(), 0);
  errno = code;
  return made;
}

}  // namespace

Path draft_of(const Path& file) {
  return file.parent().child(fmt::format("{}.cordon-draft", file.name()));
}

HeldFolders::~HeldFolders() {
  for (size_t i = folders_.size(); i-- > 0;) {
    if (!folders_[i].record.empty())
      release_folder(folders_[i].record.c_str(), folders_[i == 0 ? 0 : i - 1].record.c_str());
  }
}

void HeldFolders::adopt(Handle folder, std::string_view name) {
  std::string record = fmt::format("{:0{}}/{}", folder.get(), descriptor_digits, name);
  folders_.push_back({std::move(folder), std::move(record)});
}

Result<bool> HeldFolders::hold(const Guarded& folder, bool ours) {
  const std::string name(folder.path.name());
  const Path above = folder.path.parent();
  const Handle parent = open_without_links(AT_FDCWD, above.c_str(), O_PATH | O_DIRECTORY);
  if (!parent) return changed_or(last_error("open", above.text()));

  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    const bool made =
        folder.may_create && ::mkdirat(parent.get(), name.c_str(), placeholder_mode) == 0;
    if (folder.may_create && !made && errno != EEXIST) {
      const int refusal = errno;
      if (closed_to_command(parent.get(), refusal)) return false;
      if (refusal == EACCES) {
        return fail(
            "{0} is not writable, and the command could change that; run `chmod u+w {0}`, or use "
            "-P :read-only",
            above);
      }
      return changed_or(os_error(refusal, "keep the command from creating", folder.path.text()));
    }
    Handle handle = open_without_links(parent.get(), name.c_str(), O_RDONLY | O_DIRECTORY);
    if (!handle && errno == ENOENT && folder.may_create) continue;
    if (!handle && errno == EACCES && !folder.may_create) return true;  // Not a placeholder.
    if (!handle) return changed_or(last_error("open", folder.path.text()));

    // Never a blocking lock: whoever holds the exclusive one may not be cordon.
    struct stat status{};
    if (::flock(handle.get(), LOCK_SH | LOCK_NB) != 0 || ::fstat(handle.get(), &status) != 0) {
      if (errno != EWOULDBLOCK) return last_error("lock", folder.path.text());
      if (!folder.may_create && ::fstat(handle.get(), &status) == 0 &&
          !has_placeholder_mark(status.st_mode) && status.st_nlink != 0) {
        return true;  // Not a placeholder, so no launch is about to remove it.
      }
      ::usleep(pause_between_attempts);
      continue;
    }
    if (status.st_nlink == 0) continue;
    if (ours || made || has_placeholder_mark(status.st_mode)) {
      adopt(std::move(handle), name);
    } else {
      folders_.push_back({std::move(handle), {}});
    }
    return true;
  }
  return fail("cannot lock {}: another program holds a lock on it", folder.path);
}

Result<bool> HeldFolders::hold_file(const Path& file, const std::string* text) {
  const std::string name(file.name());
  const Path above = file.parent();
  Handle parent = open_without_links(AT_FDCWD, above.c_str(), O_PATH | O_DIRECTORY);
  if (!parent) return changed_or(last_error("open", above.text()));

  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    Handle handle = open_without_links(parent.get(), name.c_str(), O_RDONLY | O_NONBLOCK);
    if (!handle && (errno != ENOENT || !text)) return changed_or(last_error("open", file.text()));
    if (!handle) {
      if (make_stand_in(parent.get(), file, *text) || errno == EEXIST || errno == ENOENT) continue;
      const int refusal = errno;
      if (closed_to_command(parent.get(), refusal)) return false;
      return os_error(refusal, "keep the command from creating", file.text());
    }
    struct stat status{};
    if (::flock(handle.get(), LOCK_SH | LOCK_NB) != 0 || ::fstat(handle.get(), &status) != 0) {
      if (errno != EWOULDBLOCK) return last_error("lock", file.text());
      ::usleep(pause_between_attempts);
      continue;
    }
    if (status.st_nlink == 0) continue;
    if (!S_ISREG(status.st_mode) || (text && std::cmp_not_equal(status.st_size, text->size())))
      return with_kind(ErrorKind::stale, fail("{} was replaced during the launch", file));
    adopt(std::move(parent), "");
    adopt(std::move(handle), name);
    return true;
  }
  return fail("cannot lock {}: another program holds a lock on it", file);
}

Result<> prepare_host(const Policy& policy, Plan& plan, Journal& journal, HeldFolders& held) {
  const auto text_for = [&](const Guarded& guarded) {
    const auto found = policy.stand_ins.find(guarded.path);
    return found == policy.stand_ins.end() ? nullptr : &found->second;
  };
  for (const Guarded& folder : plan.guarded) {
    if (!folder.may_create) continue;
    journal.add(text_for(folder) ? Journal::stand_in : Journal::placeholder, folder.path);
  }
  CORDON_TRY(journal.write());
  // An earlier command may have closed it.
  if (::chmod(policy.temp.c_str(), S_IRWXU) != 0) CORDON_TRY(make_folders(policy.temp));
  for (const MountPoint& point : plan.temp_mount_points)
    CORDON_TRY(make_mount_point(policy.temp, point));

  std::set<Path> absent;
  for (const Guarded& folder : plan.guarded) {
    bool exists = absent.empty() || !absent.contains(folder.path.parent());
    if (exists) {
      const std::string* text = text_for(folder);
      CORDON_ASSIGN(exists, text ? held.hold_file(folder.path, text) : held.hold(folder));
    }
    if (!exists) absent.insert(folder.path);
  }
  std::erase_if(plan.mounts, [&](const Mount& mount) { return absent.contains(mount.target); });
  std::erase_if(plan.pins, [&](const Pin& pin) { return absent.contains(pin.path); });
  return {};
}

}  // namespace cordon::linux_backend
