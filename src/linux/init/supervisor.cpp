#include "linux/init/supervisor.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>

#include "linux/init/channel.h"
#include "linux/init/connector.h"
#include "linux/init/embedded.h"
#include "linux/init/raw_syscall.h"
#include "linux/init/release.h"

namespace cordon::linux_backend {
namespace {

class Supervisor {
 public:
  explicit Supervisor(const Supervision& job) : job_(job) {}

  [[noreturn]] void run() {
    timespec left{job_.timeout_ms / 1000, job_.timeout_ms % 1000 * 1'000'000};
    if (job_.counts_threads && job_.socket_calls >= 0) start_connector();
    for (;;) {
      pollfd watched[] = {{job_.control, POLLIN, 0},
                          {job_.child_events, POLLIN, 0},
                          {job_.socket_requests, POLLIN, 0},
                          {stop_connector_ < 0 ? job_.socket_calls : -1, POLLIN, 0}};
      // The kernel writes the time that is left back.
      const long ready =
          raw_syscall(SYS_ppoll, &watched[0], 4, job_.timeout_ms < 0 ? nullptr : &left);
      if (ready < 0 && ready != -EINTR) end({Message::cancelled});
      if (watched[0].revents != 0) obey();
      if (watched[1].revents != 0) reap();
      if (watched[2].revents != 0) make_socket();
      if ((watched[3].revents & POLLIN) != 0 && !start_connector()) refuse_socket_call();
      if ((watched[3].revents & POLLHUP) != 0) close_socket_calls();
      if (job_.timeout_ms >= 0 && left.tv_sec == 0 && left.tv_nsec == 0) end({Message::timed_out});
    }
  }

 private:
  void obey() {
    Message message{Message::cancel};
    if (raw_syscall(SYS_read, job_.control, &message, sizeof message) <= 0)
      restore_callers_terminal();
    if (message.kind != Message::signal) end({Message::cancelled});
    asked_to_end_ |= message.value == SIGTERM || message.value == SIGHUP;
    signal_job(message.value);
  }

  void make_socket() {
    Message request;
    if (raw_syscall(SYS_read, job_.socket_requests, &request, sizeof request) <= 0) {
      job_.socket_requests = -1;
      return;
    }
    const auto made = static_cast<int>(raw_syscall(SYS_socket, request.value, SOCK_STREAM));
    send(job_.socket_requests, request, &made, made < 0 ? 0 : 1);
    raw_syscall(SYS_close, made);
  }

  // On a thread of its own, since the command can make it block, and the deadline must hold.
  bool start_connector() {
    const auto body = [](void* argument) {
      const auto& self = *static_cast<const Supervisor*>(argument);
      answer_socket_calls(self.job_.socket_calls, self.stop_connector_);
      eventfd_t stopped = 0;
      raw_syscall(SYS_read, self.stop_connector_, &stopped, sizeof stopped);
      self.leave_callers_memory();
    };
    stop_connector_ = static_cast<int>(raw_syscall(SYS_eventfd2, 0, EFD_CLOEXEC));
    if (stop_connector_ >= 0 && raw_thread(job_.connector_stack, body, this) > 0) return true;
    raw_syscall(SYS_close, stop_connector_);
    stop_connector_ = -1;
    return false;
  }

  // There may be room for the thread by the next one.
  void refuse_socket_call() const {
    seccomp_notif call{};
    if (raw_syscall(SYS_ioctl, job_.socket_calls, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;
    const seccomp_notif_resp refusal{call.id, 0, -ENOMEM, 0};
    raw_syscall(SYS_ioctl, job_.socket_calls, SECCOMP_IOCTL_NOTIF_SEND, &refusal);
  }

  // Any later call fails.
  void close_socket_calls() {
    raw_syscall(SYS_close, job_.socket_calls);
    job_.socket_calls = -1;
  }

  // A shell may have moved to a process group of another number.
  void signal_job(int number) const {
    const long group = raw_syscall(SYS_getpgid, job_.command);
    raw_syscall(SYS_kill, group > 1 ? -group : job_.command, number);
  }

  void reap() {
    signalfd_siginfo event;
    raw_syscall(SYS_read, job_.child_events, &event, sizeof event);
    int status = 0;
    while (const long child = raw_syscall(SYS_wait4, -1, &status, WNOHANG | WUNTRACED | __WALL)) {
      if (child < 0) return;
      if (child != job_.command) continue;
      if (WIFSIGNALED(status)) end({Message::signalled, WTERMSIG(status)});
      if (WIFEXITED(status))
        end({Message::exited, WEXITSTATUS(status), !asked_to_end_ && has_children()});
      on_stop(WSTOPSIG(status));
    }
  }

  static bool has_children() {
    long child = 0;
    while ((child = raw_syscall(SYS_wait4, -1, 0, WNOHANG | __WALL)) > 0) {
    }
    return child == 0;
  }

  // These are sent without waiting, so that a caller that does not read cannot hold up a timeout.
  void on_stop(int number) {
    if (!job_.awaits_demand || (number != SIGTTIN && number != SIGTTOU)) {
      send(job_.control, {Message::stopped}, nullptr, 0, MSG_DONTWAIT);
      return;
    }
    job_.awaits_demand = false;
    raw_syscall(SYS_ioctl, job_.terminal, TIOCSPGRP, &job_.command);
    send(job_.control, {Message::needs_keyboard}, nullptr, 0, MSG_DONTWAIT);
    signal_job(SIGCONT);
  }

  [[noreturn]] void end(Message outcome) const {
    if (!outcome.lingers && has_children()) {
      raw_syscall(SYS_kill, -1, SIGKILL);
      while (raw_syscall(SYS_wait4, -1, 0, __WALL) != -ECHILD) {
      }
    }
    if (job_.given_input >= 0) {
      raw_syscall(SYS_lseek, job_.given_input,
                  raw_syscall(SYS_lseek, job_.reopened_input, 0, SEEK_CUR), SEEK_SET);
    }
    raw_syscall(SYS_close, job_.given_input);
    raw_syscall(SYS_close, job_.socket_requests);
    raw_syscall(SYS_close, job_.callers_terminal);
    if (!outcome.lingers) unmount_early();
    send(job_.control, outcome);
    if (outcome.lingers) linger();
    // The caller releases the held folders sooner, since it need not unmount the rest. Going on
    // only once it has left keeps the slow parts off its path: freeing their blocks, and tearing
    // the namespaces down. A batch task does not take the caller's processor on waking.
    const int priority = 0;
    raw_syscall(SYS_sched_setscheduler, 0, SCHED_BATCH, &priority);
    for (Message ignored; raw_syscall(SYS_read, job_.control, &ignored, sizeof ignored) > 0;) {
    }
    outlive_tree(job_.linger_arguments + 1);
  }

  // Only once the tree is empty, since this uncovers what the policy hides.
  void unmount_early() const {
    if (job_.unmounts_all) return unmount_all();
    if (raw_syscall(SYS_fchdir, job_.workspace) == 0) raw_syscall(SYS_umount2, ".", MNT_DETACH);
  }

  // Killed while it had made its terminal raw, the caller could not undo that. A shell that has
  // taken the terminal back has signals on, and is left alone.
  void restore_callers_terminal() const {
    KernelModes now;
    if (raw_syscall(SYS_ioctl, job_.callers_terminal, TCGETS, &now) == 0 &&
        (now.local & (ISIG | ICANON | ECHO)) == 0) {
      raw_syscall(SYS_ioctl, job_.callers_terminal, TCSETS, &job_.callers_modes);
    }
  }

  // The connector goes first, once it has answered each call that it has taken.
  [[noreturn]] void linger() const {
    const long ignore[4] = {as_word(SIG_IGN), 0, 0, 0};  // The kernel then reaps.
    raw_syscall(SYS_rt_sigaction, SIGCHLD, &ignore[0], 0, sizeof(long));
    has_children();
    if (stop_connector_ < 0) leave_callers_memory();
    const eventfd_t one = 1;
    raw_syscall(SYS_write, stop_connector_, &one, sizeof one);
    for (;;) raw_syscall(SYS_ppoll);
  }

  [[noreturn]] void leave_callers_memory() const {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    const __user_cap_data_struct sets[2] = {
        {kept_capabilities, kept_capabilities, kept_capabilities}, {0, 0, 0}};
    bool survive = raw_syscall(SYS_capset, &header, &sets[0]) == 0;
    for (int capability = 0; capability < 32; ++capability) {
      if ((kept_capabilities >> capability & 1) != 0)
        survive &= raw_syscall(SYS_prctl, PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability) == 0;
    }
    if (survive) {
      const long image = raw_syscall(SYS_memfd_create, "cordon-init", MFD_CLOEXEC);
      raw_syscall(SYS_write, image, &cordon_linger_begin[0],
                  cordon_linger_end - cordon_linger_begin);
      char listener[descriptor_digits + 1] = {};
      set_descriptor(&listener[0], job_.socket_calls);
      const char* const variables[] = {job_.socket_calls < 0 ? nullptr : &listener[0], nullptr};
      raw_syscall(SYS_fcntl, job_.socket_calls, F_SETFD, 0);
      raw_syscall(SYS_execveat, image, "", job_.linger_arguments, &variables[0], AT_EMPTY_PATH);
    }
    // Where a memfd may not be run, stay in the caller's memory.
    if (job_.socket_calls >= 0) answer_socket_calls(job_.socket_calls);
    outlive_tree(job_.linger_arguments + 1);
  }

  Supervision job_;
  int stop_connector_ = -1;
  bool asked_to_end_ = false;
};

}  // namespace

void supervise(const Supervision& job, const Attached& for_caller) {
  Supervisor supervisor(job);  // A copy: the caller frees its own on hearing from init.
  send(job.control, {Message::started}, &for_caller.fds[0], for_caller.count);
  for (int i = 0; i < for_caller.count; ++i) raw_syscall(SYS_close, for_caller.fds[i]);
  supervisor.run();
}

}  // namespace cordon::linux_backend
