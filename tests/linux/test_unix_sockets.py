"""The command's own Unix sockets work, the host's do not, and `connect` behaves as ever."""

import socket
import subprocess
import sys

import pytest
from lab import ATTEMPT, eventually, listener, python_outside, with_landlock

HELPERS = """
import signal, struct, threading, time
def server(path, kind=socket.SOCK_STREAM, backlog=64):
    made = socket.socket(socket.AF_UNIX, kind)
    made.bind(path)
    made.listen(backlog)
    return made
def reach(path, kind=socket.SOCK_STREAM):
    attempt(socket.socket(socket.AF_UNIX, kind).connect, path)
def await_connect(task):
    number = {"x86_64": "42 ", "aarch64": "203 "}[os.uname().machine]
    while not open(f"/proc/{task}/syscall").read().startswith(number): time.sleep(0.01)
"""
NETWORKS = pytest.mark.parametrize("network", ["off", "on"])


def host_server(path):
    made = socket.create_server(str(path), family=socket.AF_UNIX)
    made.setblocking(False)
    return made


def was_reached(server):
    try:
        return bool(server.accept())
    except BlockingIOError:
        return False


@NETWORKS
def test_own_sockets_work_by_every_kind_of_name(lab, landlock, network):
    assert lab.python(HELPERS + """
os.mkdir("deep")
os.symlink("deep/s", "link")
names = ["/tmp/s", "/dev/shm/s", "deep/s", "\\0abstract"]
servers = [server(name) for name in names]
folder = os.open("deep", os.O_PATH)
for name in *names, "link", "deep/../link", f"/proc/self/fd/{folder}/s":
    reach(name)
thread = threading.Thread(target=reach, args=["/tmp/s"])
thread.start()
thread.join()
os.rename("deep/s", "moved")
reach("moved")
packets = server("packets", socket.SOCK_SEQPACKET)
client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
client.connect("packets")
client.send(b"ok")
print(packets.accept()[0].recv(9).decode())
""", "--net", network) == ["ok"] * 10


@NETWORKS
def test_connect_answers_as_it_does_outside(lab, landlock, network):
    program = HELPERS + """
server("dead").close()
open("file", "w")
live = server("live", backlog=0)
for name in "dead", "file", "missing", "file/below", "\\0nobody":
    reach(name)
reach("live", socket.SOCK_SEQPACKET)
attempt(libc.connect, 999, None, 0)
attempt(libc.connect, 1, b"\\2\\0" + bytes(14), 16)
plain = socket.socket()
attempt(libc.connect, plain.fileno(), 8, 16)
attempt(libc.connect, plain.fileno(), bytes(200), 200)
closed = socket.socket()
closed.bind(("127.0.0.1", 0))
attempt(plain.connect, closed.getsockname())
first, second = (socket.create_server(("127.0.0.1", 0)) for _ in "ab")
plain = socket.create_connection(first.getsockname())
print(os.get_blocking(plain.fileno()), plain.get_inheritable())
attempt(plain.connect, second.getsockname())
attempt(socket.socket(type=socket.SOCK_DGRAM).connect, first.getsockname())

reach("live")
hurried = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
attempt(hurried.connect, "live")
limited = socket.socket(socket.AF_UNIX)
limited.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 0, 30000))
attempt(limited.connect, "live")
def interrupt(*_):
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    signal.setitimer(signal.ITIMER_REAL, 0)
    raise OSError(errno.EINTR, "")
def connect_until_interrupted():
    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    socket.socket(socket.AF_UNIX).connect("live")
attempt(connect_until_interrupted)
blocked = threading.Thread(target=reach, args=["live"])
blocked.start()
await_connect(blocked.native_id)
attempt(socket.create_connection, first.getsockname())
print(blocked.is_alive())
live.accept()
blocked.join()
"""
    expected = python_outside(program, lab.out)
    assert expected[-7:] == ["ok", "EAGAIN", "EAGAIN", "EINTR", "ok", "True", "ok"]
    assert lab.python(program, "--net", network) == expected


@NETWORKS
def test_no_name_leads_to_a_hosts_socket(lab, landlock, network):
    program = HELPERS + """
own = server("own")
os.symlink("host", "link")
os.link("host", "hard")
handle = os.open("host", os.O_PATH)
os.rename("own", "was")
os.symlink("host", "own")
own.listen(5)
for name in "host", "link", "hard", f"/proc/self/fd/{handle}", "own":
    reach(name)
"""
    with host_server(lab.ws / "host") as inside, host_server(lab.out / "host") as control:
        assert python_outside(program, lab.out) == ["ok"] * 5 and was_reached(control)
        assert lab.python(program + 'reach("was")', "--net", network) == ["EACCES"] * 5 + ["ok"]
        assert not was_reached(inside)


def test_changing_the_address_or_the_socket_meanwhile_gains_nothing(lab, landlock):
    (lab.ws / "race.c").write_text("""
        #include <pthread.h>
        #include <stdio.h>
        #include <sys/socket.h>
        #include <sys/un.h>
        #include <unistd.h>
        static volatile struct sockaddr_un to = {AF_UNIX, "a"};
        static void* meddle(void* unused) {
          for (int inet = socket(AF_INET, SOCK_STREAM, 0);;) {
            int local = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
            for (int i = 0; i < 50; ++i) to.sun_path[0] ^= 3, dup2(i / 2 % 2 ? local : inet, 99);
            to.sun_path[0] ^= 3;
            close(local);
          }
        }
        int main() {
          int own = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0), reached = 0;
          pthread_t thread;
          if (bind(own, (void*)&to, sizeof to) || listen(own, 99)) return 1;
          pthread_create(&thread, 0, meddle, 0);
          for (int i = 0; i < 20000 || reached == 0; ++i) {
            connect(99, (void*)&to, sizeof to);
            reached += close(accept(own, 0, 0)) == 0;
          }
          return unlink("a");
        }""")
    subprocess.run(["cc", "-pthread", "-o", "race", "race.c"], cwd=lab.ws, check=True)
    with host_server(lab.ws / "b") as host:
        assert lab.works("./race") and not was_reached(host)
        assert eventually(
            lambda: subprocess.run(["./race"], cwd=lab.ws, check=True) and was_reached(host))


def test_another_launchs_socket_is_closed_and_then_dead(lab, landlock):
    holder = lab.start(f"exec {sys.executable} -c 'import socket; s = socket.create_server("
                       "\"/tmp/s\", family=socket.AF_UNIX); print(flush=True); input()'")
    assert lab.python(HELPERS + 'reach("/tmp/s")') == ["EACCES"]
    holder.communicate("\n")
    assert lab.python(HELPERS + """
reach("/tmp/s")
os.unlink("/tmp/s")
own = server("/tmp/s")
reach("/tmp/s")
""") == ["ECONNREFUSED", "ok"]


@NETWORKS
@pytest.mark.parametrize("before", [True, False])
def test_descendants_keep_their_sockets_after_the_command_has_ended(
        lab, landlock, network, before):
    listen = 'servers = [server("own"), server("\\0own")]'
    with host_server(lab.ws / "host") as host, host_server(lab.out / "allowed"):
        lab.python(HELPERS + f"""
{listen if before else ""}
if os.fork(): os._exit(0)
os.dup2(os.open("part", os.O_CREAT | os.O_WRONLY), 1)
os.close(2)
while not os.path.exists("go"): time.sleep(0.01)
{"" if before else listen}
for name in "own", "\\0own", "{lab.out}/allowed", "host":
    reach(name)
print(flush=True)
os.rename("part", "result")
""", "--net", network, "--allow-socket", lab.out / "allowed")
        (lab.ws / "go").touch()
        assert eventually((lab.ws / "result").exists)
        assert (lab.ws / "result").read_text().split() == ["ok", "ok", "ok", "EACCES"]
        assert not was_reached(host)
    assert eventually(lambda: not (lab.ws / ".git").exists())


def test_a_connection_that_waits_outlives_the_command(lab, landlock):
    lab.python(HELPERS + """
own = server("own", backlog=0)
reach("own")
if child := os.fork():
    await_connect(child)
    os._exit(0)
os.close(1), os.close(2)
def accept_later():
    while not os.path.exists("go"): time.sleep(0.01)
    own.accept()
threading.Thread(target=accept_later).start()
socket.socket(socket.AF_UNIX).connect("own")
os.mkdir("done")
""")
    assert not (lab.ws / "done").exists()
    (lab.ws / "go").touch()
    assert eventually((lab.ws / "done").exists)
    assert eventually(lambda: not (lab.ws / ".git").exists())


def test_the_deadline_holds_when_every_connection_blocks(lab, landlock):
    done = lab.cordon("run", "--timeout", "1s", "--", sys.executable, "-Sc", ATTEMPT + HELPERS + """
own = server("own", backlog=0)
for _ in range(200): threading.Thread(target=reach, args=["own"]).start()
""")
    assert done.returncode == 124 and not (lab.ws / ".git").exists()


def test_many_short_lived_servers_use_nothing_up(lab, landlock):
    lab.prefix = ["prlimit", "--nofile=100:100", *lab.prefix]
    assert lab.python(HELPERS + """
for _ in range(300):
    with server("own"): reach("own")
    os.unlink("own")
""") == ["ok"] * 300


def test_a_named_socket_is_allowed(lab, landlock):
    with host_server(lab.out / "a"), host_server(lab.out / "b"):
        assert lab.python(HELPERS + f'for name in "ab": reach("{lab.out}/" + name)',
                          "--allow-socket", lab.out / "a") == ["ok", "EACCES"]


@NETWORKS
def test_datagram_sockets_work_as_the_plan_says_and_never_reach_the_host(lab, landlock, network):
    program = HELPERS + """
def send(name):
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"x", name)
def send_to_own():
    own = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    own.bind("own")
    send("own")
    own.recv(1)
attempt(send_to_own)
attempt(send, "host")
"""
    refused = "no Unix datagram sockets" in " ".join(lab.json("plan")["notes"])
    with listener(socket.AF_UNIX, str(lab.ws / "host"), socket.SOCK_DGRAM), \
            listener(socket.AF_UNIX, str(lab.out / "host"), socket.SOCK_DGRAM):
        assert python_outside(program, lab.out) == ["ok", "ok"]
        assert lab.python(program, "--net", network) == ["EACCES" if refused else "ok", "EACCES"]


def test_with_seccomps_listener_taken_only_pairs_work(lab):
    # As under WSL's mirrored network, or LXD. strace hides a newer Landlock.
    take_listener = ATTEMPT + """
import struct, sys
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
libc.prctl(38, 1, 0, 0, 0)
number = {"x86_64": 317, "aarch64": 277}[os.uname().machine]
os.set_inheritable(libc.syscall(number, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow))), True)
os.execvp(sys.argv[1], sys.argv[1:])
"""
    lab.prefix = [sys.executable, "-Sc", take_listener, *with_landlock("retval=2")]
    assert lab.python("""
attempt(socket.socket, socket.AF_UNIX)
attempt(socket.socketpair)
own = socket.create_server(("127.0.0.1", 0))
attempt(socket.create_connection, own.getsockname())
""") == ["EACCES", "ok", "ok"]
    with host_server(lab.out / "a"):
        done = lab.sh("true", "--allow-socket", lab.out / "a")
    assert done.returncode == 125 and "cannot allow the socket" in done.stderr


def test_the_command_cannot_answer_its_own_calls_once_init_has_stopped(lab):
    # Of two filters that hand a call on, the later one decides. A plain user's limit keeps init
    # from starting its thread. With no program, a kernel that is asked at all says EFAULT.
    program = """
import resource, struct
if os.getppid() == 1 and os.getpid() == 2:
    resource.prlimit(1, resource.RLIMIT_NPROC, (0, 0))
attempt(socket.socket().listen)
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
program = struct.pack("HP", 1, ctypes.addressof(allow))
libc.prctl(38, 1, 0, 0, 0)
number = {"x86_64": 317, "aarch64": 277}[os.uname().machine]
for flags, given in (0, program), (8, None), (8, program):
    attempt(libc.syscall, number, 1, flags, given)
"""
    assert python_outside(program, lab.out)[1:] == ["ok", "EFAULT", "ok"]
    lab.prefix = with_landlock("retval=2")
    assert lab.python(program)[1:] == ["ok", "EBUSY", "EBUSY"]


def test_a_connection_gets_none_of_inits_capabilities(lab, landlock):
    assert lab.python("""
own = socket.create_server("own", family=socket.AF_UNIX)
for groups in 0, 1:
    attempt(socket.socket(socket.AF_NETLINK, socket.SOCK_RAW).connect, (0, groups))
""") == ["ok", "EPERM"]


def test_unusual_tasks_connect_as_they_do_outside(lab, landlock):
    program = HELPERS + """
own = server("own")
folder = os.open(".", os.O_PATH)
libc.prctl(4, 0, 0, 0, 0)  # Not dumpable, as key agents are.
for start in "self", "thread-self", os.getpid():
    for name in f"fd/{folder}", "cwd", "root" + os.getcwd():
        reach(f"/proc/{start}/{name}/own")
def with_own_descriptors():
    libc.unshare(0x400)
    reach("own")
def after_the_first_thread():
    while "zombie" not in open("/proc/self/status").read(): time.sleep(0.01)
    reach("own")
    print(flush=True)
    os._exit(0)
if tuple(map(int, os.uname().release.split(".")[:2])) >= (6, 9):
    thread = threading.Thread(target=with_own_descriptors)
    thread.start()
    thread.join()
    threading.Thread(target=after_the_first_thread).start()
    libc.syscall({"x86_64": 60, "aarch64": 93}[os.uname().machine], 0)
"""
    expected = python_outside(program, lab.out)
    assert set(expected) == {"ok"} and lab.python(program) == expected


def test_init_cleans_up_and_ends_whatever_limit_it_is_given(lab, landlock):
    lab.python(HELPERS + """
import resource
if os.fork(): os._exit(0)
os.close(1), os.close(2)
while not os.path.exists("go"): time.sleep(0.01)
own = server("own")
resource.prlimit(1, resource.RLIMIT_NOFILE, (0, 0))
os.mkdir("done")
signal.setitimer(signal.ITIMER_REAL, 0.2)
own.listen()
""")
    assert (lab.ws / ".git").exists()
    (lab.ws / "go").touch()
    assert eventually(lambda: not (lab.ws / ".git").exists()) and (lab.ws / "done").exists()
