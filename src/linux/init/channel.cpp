#include "linux/init/channel.h"

#include <sys/socket.h>

#include <cerrno>

#include "linux/init/raw_syscall.h"

namespace cordon::linux_backend {
namespace {

struct Attachment {
  alignas(cmsghdr) char bytes[CMSG_SPACE(sizeof(int) * Attached::capacity)];

  cmsghdr& header() { return *reinterpret_cast<cmsghdr*>(bytes); }
  int* fds() { return reinterpret_cast<int*>(bytes + CMSG_LEN(0)); }
};

}  // namespace

long try_send(int socket, Message message, const int* fds, int count, int flags) {
  Attachment attachment;
  attachment.header() = {CMSG_LEN(sizeof(int) * count), SOL_SOCKET, SCM_RIGHTS};
  for (int i = 0; i < count; ++i) attachment.fds()[i] = fds[i];
  iovec part{&message, sizeof message};
  const msghdr envelope{
      nullptr, 0, &part, 1, &attachment, count == 0 ? 0 : attachment.header().cmsg_len, 0};
  long sent = -EINTR;
  while (sent == -EINTR) sent = raw_syscall(SYS_sendmsg, socket, &envelope, MSG_NOSIGNAL | flags);
  return sent;
}

bool send(int socket, Message message, const int* fds, int count, int flags) {
  return try_send(socket, message, fds, count, flags) > 0;
}

bool receive(int socket, Message& message, Attached& attached, int flags) {
  Attachment attachment;
  iovec part{&message, sizeof message};
  msghdr envelope{nullptr, 0, &part, 1, &attachment, sizeof attachment, 0};
  long size = -EINTR;
  // ECONNRESET only says that the other end left a message unread; its own are still to come.
  while (size == -EINTR || size == -ECONNRESET)
    size = raw_syscall(SYS_recvmsg, socket, &envelope, flags);
  if (size <= 0) return false;
  attached.cut_short = (envelope.msg_flags & MSG_CTRUNC) != 0;
  attached.count =
      envelope.msg_controllen == 0
          ? 0
          : static_cast<int>((attachment.header().cmsg_len - CMSG_LEN(0)) / sizeof(int));
  for (int i = 0; i < attached.count; ++i) attached.fds[i] = attachment.fds()[i];
  return true;
}

}  // namespace cordon::linux_backend
