#pragma once

// What the caller and init say over their socket. Its closing tells init that the caller is gone.
namespace cordon::linux_backend {

struct Message {
  enum Kind {
    // To init.
    network_chosen,  // `Setup::private_network` is set.
    descriptors,     // The policy is ready, and these are some of `Setup::passed`.
    signal,          // `value` is its number.
    cancel,
    make_socket,  // On a channel of its own, with the family as `value`. The answer carries one.
    // From init.
    started,  // With the terminal's master end if there is one, then the listeners.
    stopped,
    needs_keyboard,
    exited,     // `value` is the status.
    signalled,  // `value` is the number.
    cancelled,
    timed_out,
  };

  Kind kind;
  int value = 0;
  bool lingers = false;  // Descendants live on, and init will release the held folders.
};

struct Attached {
  static constexpr int capacity = 250;  // The kernel takes 253.

  int count = 0;
  bool cut_short = false;  // The receiver has too many open.
  int fds[capacity];
};

// Neither uses the C library. Each returns false if the other end is gone.
bool send(int socket, Message message, const int* fds = nullptr, int count = 0, int flags = 0);
bool receive(int socket, Message& message, Attached& attached, int flags = 0);
// As `send`, with -errno for a failure.
long try_send(int socket, Message message, const int* fds, int count, int flags = 0);

}  // namespace cordon::linux_backend
