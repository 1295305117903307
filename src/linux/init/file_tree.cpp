// Builds the command's view of the files. Paths are opened without following links, and mounted by
// descriptor, so none can be swapped between the two.
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/posix/folder.h"
#include "linux/init/setup.h"

namespace cordon::linux_backend {
namespace {

using Kind = Mount::Kind;

constexpr unsigned clone_flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC;
constexpr std::uint64_t inert = MOUNT_ATTR_NODEV | MOUNT_ATTR_NOSUID;

// Private, or a mount that the host makes later would arrive here with the host's flags.
bool restrict_tree(int from, const char* path, std::uint64_t flags) {
  mount_attr attributes{.attr_set = flags, .propagation = MS_PRIVATE};
  return ::mount_setattr(from, path, AT_EMPTY_PATH | AT_RECURSIVE, &attributes,
                         sizeof attributes) == 0;
}

int clone_host(const char* path) {
  const Handle source = open_without_links(AT_FDCWD, path, O_PATH);
  return source ? ::open_tree(source.get(), "", clone_flags | AT_EMPTY_PATH | AT_RECURSIVE) : -1;
}

bool attach(int tree, int target) {
  return ::move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

class FileTree {
 public:
  explicit FileTree(Setup& setup) : setup_(setup), plan_(*setup.plan) {}

  // Every source is taken before the first mount covers any of them.
  bool build() {
    return clone_writable() && fill_scratch() && make_host_read_only() && clone_readable() &&
           reopen_input_files() && pin() && change_root() && mount_all();
  }

 private:
  bool clone_writable() {
    for (size_t i = 0; i < plan_.mounts.size(); ++i) {
      const Mount& mount = plan_.mounts[i];
      if (mount.kind != Kind::write && mount.kind != Kind::device) continue;
      const int tree = setup_.sources[i] = clone_host(mount.source.c_str());
      if (tree < 0 ||
          !restrict_tree(tree, "", mount.kind == Kind::write ? inert : MOUNT_ATTR_RDONLY)) {
        return setup_.fail("mount", mount.source.c_str());
      }
    }
    return true;
  }

  bool clone_readable() {
    for (size_t i = 0; i < plan_.mounts.size(); ++i) {
      const Mount& mount = plan_.mounts[i];
      if (mount.kind != Kind::read) continue;
      setup_.sources[i] = clone_host(mount.source.c_str());
      if (setup_.sources[i] < 0) return setup_.fail("mount", mount.source.c_str());
    }
    return true;
  }

  bool reopen_input_files() {
    for (size_t i = 0; i < setup_.streams.size(); ++i) {
      const Stream& stream = setup_.streams[i];
      if (stream.kind != Stream::Kind::input_file) continue;
      const int fd = setup_.stream_fds[i] =
          open_without_links(AT_FDCWD, stream.path.c_str(), O_RDONLY | O_NONBLOCK).release();
      struct stat given{};
      struct stat opened{};
      if (::fstat(stream.fd, &given) != 0 || fd < 0 || ::fstat(fd, &opened) != 0) {
        return setup_.fail("open", stream.path.c_str());
      }
      errno = ENOENT;
      if (given.st_dev != opened.st_dev || given.st_ino != opened.st_ino)
        return setup_.fail("open", stream.path.c_str());
      ::fcntl(fd, F_SETFL, 0);
      ::lseek(fd, ::lseek(stream.fd, 0, SEEK_CUR), SEEK_SET);
    }
    return true;
  }

  bool create(const Node& node) const {
    const char* name = node.name.c_str();
    if (node.kind == Node::Kind::link)
      return ::symlinkat(node.text.c_str(), setup_.scratch, name) == 0;
    if (node.kind == Node::Kind::folder) return ::mkdirat(setup_.scratch, name, node.mode) == 0;
    if (node.text.empty()) return ::mknodat(setup_.scratch, name, S_IFREG | node.mode, 0) == 0;
    const Handle file(::openat(setup_.scratch, name, O_WRONLY | O_CREAT | O_CLOEXEC, node.mode));
    return file && std::cmp_equal(::write(file.get(), node.text.data(), node.text.size()),
                                  node.text.size());
  }

  bool fill_scratch() {
    const mode_t mask = ::umask(0);
    for (const Node& node : plan_.nodes) {
      if (!create(node)) return setup_.fail("create", node.name.c_str());
    }
    ::umask(mask);
    return true;
  }

  // The scratch and the covers in /proc too.
  bool make_host_read_only() {
    mount_attr writable{.attr_clr = setup_.all_proc_is_read_only() ? 0U : MOUNT_ATTR_RDONLY};
    return (restrict_tree(AT_FDCWD, "/", MOUNT_ATTR_RDONLY | inert) &&
            ::mount_setattr(setup_.proc, "", AT_EMPTY_PATH, &writable, sizeof writable) == 0) ||
           setup_.fail("make read-only", "/");
  }

  Handle clone_scratch(const char* name) const {
    return Handle(::open_tree(setup_.scratch, name, clone_flags));
  }

  // A name cannot be renamed or removed while anything in this namespace is mounted on it. These
  // mounts go on the host's tree, under the writable copy, so the command meets no mount boundary.
  bool pin() {
    for (const Pin& pin : plan_.pins) {
      const Handle target = open_without_links(AT_FDCWD, pin.path.c_str(), O_PATH | O_NOFOLLOW);
      const Handle cover =
          target ? clone_scratch(pin.folder ? empty_folder : empty_file) : Handle();
      if (!cover || !attach(cover.get(), target.get())) return setup_.fail("pin", pin.path.c_str());
    }
    return true;
  }

  // The old root moves to /proc, where it keeps the pins in force and is covered like the scratch.
  bool change_root() {
    if (!plan_.own_root) return true;
    const Handle root = clone_scratch(plan_.own_root->c_str());
    const Handle place = open_without_links(setup_.scratch, plan_.own_root->c_str(), O_PATH);
    return (root && place && attach(root.get(), place.get()) && ::fchdir(root.get()) == 0 &&
            ::syscall(SYS_pivot_root, ".", "proc") == 0) ||
           setup_.fail("change", "the root folder");
  }

  bool mount_all() {
    constexpr long usual_other_mounts = 100;
    setup_.job.unmounts_all = pays_to_unmount(std::ssize(plan_.mounts) + usual_other_mounts);
    for (size_t i = 0; i < plan_.mounts.size(); ++i) {
      const Mount& mount = plan_.mounts[i];
      if (mount.kind == Kind::own_device || mount.kind == Kind::terminals) continue;
      Handle tree = take_source(i);
      if (!(mount.kind == Kind::proc ? mount_proc(mount) : mount_tree(mount, tree)))
        return setup_.fail("mount", mount.target.c_str());
      if (setup_.job.workspace < 0 && is_light_workspace(mount))
        setup_.job.workspace = tree.release();
    }
    return true;
  }

  // Removing a placeholder that is still mounted on waits for every core. Unmounting beforehand
  // waits once for all, and ten mounts take as long as a wait.
  bool pays_to_unmount(long mounts) const {
    return mounts < 10 * std::ranges::count_if(plan_.guarded, &Guarded::may_create);
  }

  bool is_light_workspace(const Mount& mount) const {
    const auto below = [&](const Mount& other) { return mount.target.contains(other.target); };
    return mount.kind == Kind::write && mount.target.contains(plan_.cwd) &&
           pays_to_unmount(std::ranges::count_if(plan_.mounts, below));
  }

  Handle take_source(size_t index) const {
    const Mount& mount = plan_.mounts[index];
    if (mount.kind == Kind::hide) return clone_scratch(mount.source.c_str());
    return Handle(mount.kind == Kind::dev ? setup_.dev : setup_.sources[index]);
  }

  bool mount_tree(const Mount& mount, const Handle& tree) {
    if (!tree) return false;
    const Handle target = open_without_links(AT_FDCWD, mount.target.c_str(), O_PATH);
    if (!target || !attach(tree.get(), target.get())) return false;
    // The devices in /dev are covered by its own rule.
    const bool writable = mount.kind == Kind::write || mount.kind == Kind::dev;
    if (writable && !allow_writes(setup_, tree.get(), mount.folder)) return false;
    return mount.other_spelling.empty() || has_one_spelling(mount, target.get());
  }

  bool has_one_spelling(const Mount& mount, int covered) {
    struct statx host{};
    struct statx other{};
    constexpr unsigned wanted = STATX_INO | STATX_MNT_ID;
    if (::statx(covered, "", AT_EMPTY_PATH, wanted, &host) != 0) return false;
    const bool escapes =
        ::statx(AT_FDCWD, mount.other_spelling.c_str(), AT_SYMLINK_NOFOLLOW, wanted, &other) == 0 &&
        other.stx_mnt_id == host.stx_mnt_id && other.stx_ino == host.stx_ino;
    return !escapes || setup_.fail(ignores_case, mount.target.c_str());
  }

  bool mount_proc(const Mount& mount) {
    if (plan_.own_root) {
      const Handle target = open_without_links(AT_FDCWD, mount.target.c_str(), O_PATH);
      if (!target || !attach(setup_.proc, target.get())) return false;
    }
    return allow_writes(setup_, setup_.proc, true);
  }

  Setup& setup_;
  const Plan& plan_;
};

}  // namespace

bool build_file_tree(Setup& setup) { return FileTree(setup).build(); }

}  // namespace cordon::linux_backend
