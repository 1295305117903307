// Run by the build: writes the seccomp programs, so that a launch does not have to compile one.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/net.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

namespace {

void check(int result) {
  if (result >= 0) return;
  std::fprintf(stderr, "cannot build the seccomp filter: %s\n", std::strerror(-result));
  std::exit(1);
}

template <class... Comparisons>
void refuse(scmp_filter_ctx filter, unsigned code, int call, Comparisons... comparisons) {
  check(
      seccomp_rule_add(filter, SCMP_ACT_ERRNO(code), call, sizeof...(comparisons), comparisons...));
}

// The kernel reads these arguments as 32 bits, whatever the upper half of the register holds.
scmp_arg_cmp argument_is(unsigned index, scmp_datum_t value, scmp_datum_t mask = 0xffffffff) {
  return {index, SCMP_CMP_MASKED_EQ, mask, value};
}

enum class UnixSockets {
  direct,      // Landlock confines them.
  connecting,  // Init makes each connection.
  making,      // It makes each socket too, since the command's would be in the host's network.
  pairs,       // Only connected pairs.
};

void confine(scmp_filter_ctx filter, UnixSockets sockets) {
  if (sockets == UnixSockets::direct) return;
  // A datagram socket can send to any path, paired or not. The mask takes in SOCK_RAW, its alias.
  const scmp_arg_cmp datagram = argument_is(1, SOCK_DGRAM, 0xe);
  const scmp_arg_cmp local = argument_is(0, AF_UNIX);
  refuse(filter, EACCES, SCMP_SYS(socketpair), datagram);
  refuse(filter, EACCES, SCMP_SYS(socketcall), argument_is(0, SYS_SOCKETPAIR));
  if (sockets == UnixSockets::pairs) return refuse(filter, EACCES, SCMP_SYS(socket), local);
  refuse(filter, EACCES, SCMP_SYS(socket), local, datagram);
  // The kernel refuses a second listener only while init's is open, and the later one would decide.
  constexpr scmp_datum_t listens = SECCOMP_FILTER_FLAG_NEW_LISTENER;
  refuse(filter, EBUSY, SCMP_SYS(seccomp), argument_is(1, listens, listens));
  check(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(connect), 0));
  check(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(listen), 0));
  if (sockets != UnixSockets::making) return;
  for (const int type : {SOCK_STREAM, SOCK_SEQPACKET}) {
    check(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(socket), 2, local,
                           argument_is(1, type, 0xf)));
  }
}

void write_filter(const char* file, UnixSockets sockets) {
  check(seccomp_api_set(5));  // Not what the kernel of the build happens to offer.
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
  // As a tree, since the kernel runs a new filter for each call number.
  check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2));
#ifdef __x86_64__
  check(seccomp_arch_add(filter, SCMP_ARCH_X86));
#endif
  // Typing into a terminal that the caller's shell will read.
  refuse(filter, EPERM, SCMP_SYS(ioctl), argument_is(1, TIOCSTI));
  refuse(filter, EPERM, SCMP_SYS(ioctl), argument_is(1, TIOCLINUX));
  // io_uring makes sockets unseen by this filter, and no namespace covers the caller's keyrings.
  for (const int call :
       {SCMP_SYS(io_uring_setup), SCMP_SYS(io_uring_enter), SCMP_SYS(io_uring_register),
        SCMP_SYS(keyctl), SCMP_SYS(add_key), SCMP_SYS(request_key)}) {
    refuse(filter, ENOSYS, call);
  }
  // In a user namespace of its own the command could shed the mounts that pin a rule's ancestors.
  for (const int call :
       {SCMP_SYS(mount), SCMP_SYS(umount), SCMP_SYS(umount2), SCMP_SYS(pivot_root),
        SCMP_SYS(move_mount), SCMP_SYS(open_tree), SCMP_SYS(fsopen), SCMP_SYS(fspick),
        SCMP_SYS(fsconfig), SCMP_SYS(fsmount), SCMP_SYS(mount_setattr)}) {
    refuse(filter, EPERM, call);
  }
  constexpr unsigned empty_mount_namespace = 0x00100000;
  refuse(filter, EINVAL, SCMP_SYS(unshare),
         argument_is(0, empty_mount_namespace, empty_mount_namespace));
  // Its flags are in memory, and one of them starts a process in another cgroup. Callers use
  // `clone`.
  refuse(filter, ENOSYS, SCMP_SYS(clone3));
  // Some later families ignore network namespaces: vsock reaches the hypervisor, and WSL's Windows.
  refuse(filter, EACCES, SCMP_SYS(socket), scmp_arg_cmp{0, SCMP_CMP_GT, AF_NETLINK, 0});
  // The arguments of this 32-bit call are in memory, where a filter cannot look.
  refuse(filter, EACCES, SCMP_SYS(socketcall), argument_is(0, SYS_SOCKET));
  confine(filter, sockets);
  const int output = ::open(file, O_WRONLY | O_CREAT | O_TRUNC, 0644);
  // From open_tree_attr on, the calls are newer than libseccomp's tables, and than this list. Their
  // numbers are the same on every architecture.
  constexpr sock_filter refuse_newer_calls[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 467, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SCMP_ACT_ERRNO(ENOSYS)),
  };
  check(output < 0 || ::write(output, &refuse_newer_calls, sizeof refuse_newer_calls) < 0 ? -errno
                                                                                          : 0);
  check(seccomp_export_bpf(filter, output));
  seccomp_release(filter);
}

}  // namespace

int main() {
  write_filter("cordon_direct_filter", UnixSockets::direct);
  write_filter("cordon_connecting_filter", UnixSockets::connecting);
  write_filter("cordon_making_filter", UnixSockets::making);
  write_filter("cordon_pairs_filter", UnixSockets::pairs);
}
