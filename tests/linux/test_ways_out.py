"""Each way out of the sandbox is closed, and what tools need beside it still works."""

import os
import pty
import re
import socket
import subprocess
import sys

import pytest
from lab import ATTEMPT, CORDON, listener, python_outside, with_landlock, with_mounts


def test_the_network_is_off_but_for_a_private_loopback(lab):
    with listener(socket.AF_INET, ("127.0.0.1", 0)) as server:
        program = f"""
print(":{server.getsockname()[1]:04X} " in open("/proc/net/tcp").read())
attempt(socket.socket().connect, {server.getsockname()})
own = socket.create_server(("127.0.0.1", 0))
attempt(socket.socket().connect, own.getsockname())
"""
        assert lab.python(program) == ["False", "ECONNREFUSED", "ok"]
        assert lab.python(program, "--net", "on") == ["True", "ok", "ok"]


@pytest.mark.parametrize("network", ["off", "on"])
def test_host_unix_sockets_are_out_of_reach(lab, landlock, network):
    stream, datagram, abstract = str(lab.ws / "s"), str(lab.out / "d"), f"\0{lab.root}"
    program = f"""
attempt(lambda: socket.socket(socket.AF_UNIX).connect({stream!r}))
attempt(lambda: socket.socket(socket.AF_UNIX).connect({abstract!r}))
for kind in socket.SOCK_DGRAM, socket.SOCK_RAW:
    attempt(lambda: socket.socketpair(type=kind)[0].sendto(b"x", {datagram!r}))
"""
    with listener(socket.AF_UNIX, stream), listener(socket.AF_UNIX, abstract), \
            listener(socket.AF_UNIX, datagram, socket.SOCK_DGRAM):
        assert python_outside(program) == ["ok"] * 4
        assert "ok" not in lab.python(program, "--net", network)
    pair = 'a, b = socket.socketpair(); a.send(b"x"); print(b.recv(1).decode())'
    assert lab.python(pair, "--net", network) == ["x"]


def test_unix_sockets_are_never_allowed_on_a_mere_claim_of_landlock_9(lab):
    lab.prefix = with_landlock("retval=9")
    with listener(socket.AF_UNIX, str(lab.out / "s")):
        done = lab.cordon("run", "--", sys.executable, "-Sc", ATTEMPT
                          + f"attempt(socket.socket(socket.AF_UNIX).connect, '{lab.out}/s')")
    assert done.stdout == "EACCES\n" or "cannot create a Landlock ruleset" in done.stderr


def test_vsock_io_uring_and_keyrings_are_refused(lab):
    program = """
attempt(socket.socket, socket.AF_INET)
attempt(socket.socket, socket.AF_VSOCK)
attempt(libc.syscall, 425, 1, None)
attempt(libc.syscall, {"x86_64": 250, "aarch64": 219}[os.uname().machine], -1)
"""
    assert lab.python(program, "--net", "on") == ["ok", "EACCES", "ENOSYS", "ENOSYS"]
    assert not {"EACCES", "ENOSYS"} & set(python_outside(program))


def test_32_bit_calls_meet_the_same_filter(lab):
    if os.uname().machine != "x86_64":
        pytest.skip("only x86-64 has a second calling convention")
    (lab.ws / "call.c").write_text("""
        #include <stdio.h>
        static int arguments[] = {40, 1, 0};
        static int call(int number, int a, int b) {
          asm volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(0) : "memory");
          return number;
        }
        int main() {
          printf("%d %d %d", call(359, 2, 1) > 0, call(359, 40, 1), call(102, 1, (long)arguments));
        }""")
    assert lab.sh("cc -no-pie call.c && ./a.out").stdout == "1 -13 -13"


def test_keys_cannot_be_typed_into_the_terminal(lab):
    program = """
import fcntl, termios
attempt(fcntl.ioctl, 0, termios.TIOCGWINSZ, bytes(8))
attempt(fcntl.ioctl, 0, termios.TIOCSTI, b"x")
attempt(libc.ioctl, 0, ctypes.c_ulong(termios.TIOCSTI | 1 << 32), b"x")
attempt(fcntl.ioctl, 0, termios.TIOCLINUX, b"x")
print(os.fstat(0).st_dev)
"""
    master, slave = pty.openpty()
    *results, device = lab.python(program, stdin=slave)
    assert results == ["ok", "EPERM", "EPERM", "EPERM"]
    assert int(device) != os.fstat(slave).st_dev
    os.close(master)
    os.close(slave)


def test_the_command_has_no_privileges(lab):
    status = lab.sh("cat /proc/self/status").stdout
    assert re.findall(r"Cap\w+:\s+(\w+)", status) == ["0" * 16] * 5
    assert "NoNewPrivs:\t1" in status and f"Uid:\t{os.geteuid()}\t" in status


def test_init_does_not_give_the_callers_memory_away(lab, landlock):
    program = """
for name in "environ", "mem", "cmdline", "oom_score_adj":
    attempt(open, "/proc/1/" + name)
attempt(libc.ptrace, 16, 1, 0, 0)
attempt(open, "/proc/self/environ")
"""
    closed = "EPERM" if os.getegid() == 0 else "ENOENT"  # `hidepid` lets group 0 see the folder.
    assert lab.python(program) == [closed] * 4 + ["EPERM", "ok"]


def test_host_processes_and_ipc_are_out_of_reach(lab, landlock):
    segment = subprocess.check_output(["ipcmk", "-M", "4096"], text=True).split()[-1]
    with subprocess.Popen(["sleep", "600"]) as other:
        try:
            program = f"attempt(os.kill, {other.pid}, 0)\nattempt(libc.shmat, {segment}, None, 0)"
            assert python_outside(program) == ["ok", "ok"]
            assert lab.python(program) == ["ESRCH", "EINVAL"]
            # The shell dies, and neither this process nor the other, which share cordon's group.
            assert lab.sh("kill -KILL 0").returncode == 137
            assert other.poll() is None
        finally:
            other.kill()
            subprocess.run(["ipcrm", "-m", segment], check=True)


def test_kernel_settings_are_read_only_and_process_folders_are_not(lab, landlock):
    program = """
attempt(os.open, "/proc/sys/kernel/core_pattern", os.O_WRONLY)
attempt(os.chmod, "/proc/cpuinfo", 0o444)
attempt(os.chmod, "/dev/null", 0o666)
attempt(os.fchmod, 0, 0o666)
attempt(os.open, "/proc/self/oom_score_adj", os.O_WRONLY)
attempt(os.open, "/proc/cpuinfo", os.O_RDONLY)
"""
    results = lab.python(program)
    assert "ok" not in results[:4] and results[4:] == ["ok", "ok"]


def test_the_hosts_network_files_cannot_be_changed(lab):
    program = """
attempt(os.chmod, "/proc/net/dev", 0o444)
attempt(open, "/proc/net/dev")
"""
    if os.geteuid() == 0:
        assert lab.python(program, "--net", "on") == ["EROFS", "ok"]
    else:  # In the tests' own network this user stands in for root, and owns the file.
        assert lab.python(program, "--net", "on")[1] == "ok"


def test_calls_that_the_filter_cannot_judge_are_refused(lab):
    program = """
import threading
thread = threading.Thread(target=print, args=["thread"])
thread.start()
thread.join()
for clone3_or_open_tree_attr in 435, 467:
    attempt(libc.syscall, clone3_or_open_tree_attr, 0, 0, 0, 0, 0)
"""
    assert lab.python(program) == ["thread", "ENOSYS", "ENOSYS"]
    assert python_outside(program).count("ENOSYS") < 2


def test_devices_work_only_in_the_private_dev(lab):
    lab.make("ws/zero out/zero")
    lab.prefix = with_mounts(lab.expand(
        "mount --bind /dev/zero @ws/zero && mount --bind /dev/zero @out/zero"))
    program = f"for folder in '/dev', '.', '{lab.out}': attempt(open, folder + '/zero')"
    assert lab.python(program) == ["ok", "EACCES", "EACCES"]
    assert set(lab.sh("ls /dev").stdout.split()) == set(
        "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero".split())


def test_a_host_fifo_cannot_be_written(lab):
    for folder in (lab.ws, lab.out):
        os.mkfifo(folder / "fifo")
    program = f"for folder in '.', '{lab.out}': attempt(os.open, folder + '/fifo', os.O_RDWR)"
    assert lab.python(program) == ["ok", "EACCES"]


def test_other_descriptors_are_not_inherited(lab):
    folder = os.open(lab.out, os.O_RDONLY)
    program = f"attempt(os.fstat, {folder}); print(*os.listdir('/proc/self/fd'))"
    assert lab.python(program, pass_fds=[folder]) == ["EBADF", "0", "1", "2", "3"]
    done = lab.sh("true", stdin=folder)
    assert done.returncode == 125 and "stdin is a folder" in done.stderr
    os.close(folder)


def test_a_socket_that_could_be_aimed_elsewhere_is_refused_as_a_stream(lab):
    for loose in socket.socket(), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM):
        with loose:
            assert "could connect elsewhere" in lab.sh("true", stdin=loose).stderr
    near, far = socket.socketpair()
    with near, far:
        assert lab.works("true", stdin=near)


@pytest.mark.parametrize("name", ["out/input", "ws/.git/config"])
def test_a_file_given_as_input_cannot_be_changed(lab, landlock, name):
    lab.make(name)
    program = """
print(os.read(0, 4).decode())
attempt(os.open, "/proc/self/fd/0", os.O_WRONLY)
attempt(os.truncate, "/dev/stdin", 0)
attempt(os.fchmod, 0, 0o777)
"""
    with open(lab.root / name, "rb", buffering=0) as file:
        file.seek(1)
        assert lab.python(program, stdin=file) == ["rigi", "EROFS", "EROFS", "EROFS"]
        assert file.read() == b"nal\n"


def test_input_with_no_usable_path_comes_through_a_pipe(lab, landlock):
    lab.make("out/first")
    with open(lab.out / "first") as file:
        os.link(lab.out / "first", lab.out / "second")
        os.unlink(lab.out / "first")
        assert lab.sh("test -p /dev/stdin && cat", stdin=file).stdout == "original\n"


def test_an_output_file_can_be_opened_again(lab, landlock):
    with open(lab.out / "log", "w") as file:
        assert lab.works("echo text > /dev/stdout && ! touch @out/other", stdout=file)
    assert (lab.out / "log").read_text() == "text\n"


def test_a_new_user_namespace_gains_nothing(lab, landlock):
    lab.make("ws/a/secret ws/.git/config")
    program = """
attempt(libc.unshare, 0x10000000 | 0x20000)
attempt(libc.umount2, b".git", 2)
attempt(libc.mount, None, b".git", None, 32 | 4096, None)
attempt(os.rename, "a", "b")
attempt(open, ".git/config", "a")
"""
    assert lab.python(program, "--deny", "a/secret") == ["ok", "EPERM", "EPERM", "EBUSY", "EROFS"]


def test_a_debugger_can_trace_its_own_child(lab):
    assert "execve(" in lab.sh("strace true").stderr


def test_a_rules_ancestors_stay_put_and_take_renames(lab):
    lab.make("ws/a/b/secret ws/other/ ws/f")
    program = """
for pair in ("a", "x"), ("a/b", "a/x"), ("other", "x"), ("f", "a/b/f"):
    attempt(os.rename, *pair)
attempt(os.link, "a/b/secret", "copy")
"""
    assert lab.python(program, "--deny", "a/b/secret") == ["EBUSY", "EBUSY", "ok", "ok", "EXDEV"]


def test_a_closed_folder_cannot_be_opened_to_reach_a_denied_file(lab):
    lab.make("ws/a/s.env")
    for mode in 0, 0o400:
        (lab.ws / "a").chmod(mode)
        assert not lab.works("chmod 700 a; cat a/s.env", "--deny", "**/*.env")
        done = lab.sh("chmod 700 a; cat a/s.env", "--deny", "a/s.env")
        assert done.stdout == "" and done.returncode != 0
        assert lab.works("chmod 700 a; cat a/s.env")


def test_the_way_to_a_denied_file_cannot_be_changed(lab):
    lab.make("out/a.env ws/conf>@out ws/plain>@home ws/a/ ws/s ws/link>a/../s")
    assert not lab.works("rm conf", "--deny", "**/*.env")
    assert lab.works("rm plain", "--deny", "**/*.env")
    assert not lab.works("rmdir a", "--deny", "link")
    assert lab.works("rmdir a")


def test_planted_links_do_not_stop_later_launches(lab):
    assert lab.works(f"ln -s / a.env; ln -s {'x' * 300} b.env; chmod 0 /tmp; echo > c.env")
    assert lab.works("mktemp && ! cat c.env", "--deny", "**/*.env")


def test_a_lock_on_git_does_not_stop_a_launch(lab):
    lab.make("ws/.git/config")
    lab.prefix = ["flock", "-x", str(lab.ws / ".git")]
    assert lab.works("! touch .git/f")


def test_a_second_mount_of_a_denied_folder_is_denied_too(lab):
    lab.make("home/.ssh/keys/id home/plain out/whole/ out/part/")
    lab.prefix = with_mounts(lab.expand(
        "mount --bind @home @out/whole && mount --bind @home/.ssh/keys @out/part"))
    assert lab.works("cat @out/whole/plain")
    assert not lab.works("cat @out/whole/.ssh/keys/id || cat @out/part/id")


def test_the_config_is_protected_through_a_second_mount(lab):
    lab.make("out/secret out/plain")
    lab.config = lab.out / "config.toml"
    lab.configure("")
    lab.prefix = with_mounts(lab.expand("mount --bind @out @ws && cd @ws"))
    assert lab.works("echo >> plain", "--deny", lab.out / "secret")
    assert not lab.works("echo >> config.toml || cat secret", "--deny", lab.out / "secret")


def test_a_mount_made_outside_during_the_run_is_not_writable(lab):
    lab.make("out/later/")
    os.mkfifo(lab.ws / "go")
    script = lab.expand(f"""mount --make-rshared / && {{
        {CORDON} run -- sh -c 'echo > go; read x < go; touch @out/later/f; touch done' &
        read x < go; mount -t tmpfs none @out/later; echo > go; wait; ls @out/later; }}""")
    done = subprocess.run([*with_mounts(script), "true"], timeout=60, **lab.options())
    assert (done.returncode, done.stdout) == (0, "") and (lab.ws / "done").exists()


def test_a_link_made_in_one_run_does_not_widen_the_next(lab):
    lab.make("ws/old>@out home/work/")
    assert lab.works("touch old/f && ln -s @home/work new", "--write", "old")
    assert lab.cordon("clean").returncode == 0
    for flag in "--write", "--workspace", "-C":
        done = lab.sh("touch @home/work/planted", flag, lab.ws / "new", cwd=lab.out)
        assert done.returncode == 125 and "may have made" in done.stderr
    assert lab.works("touch old/g new/named", "--write", "old", "--write", lab.home / "work")


def test_a_credential_folder_is_a_workspace_only_when_named(lab):
    lab.make("home/.ssh/id")
    assert "holds credentials" in lab.sh("cat id", cwd=lab.home / ".ssh").stderr
    assert lab.works("cat id", "--workspace", ".", cwd=lab.home / ".ssh")


def test_a_link_in_a_repository_opens_no_credentials(lab):
    lab.make("home/.ssh/id ws/docs>@home/.ssh ws/.git>@home/.ssh")
    assert not lab.works("cat docs/id || cat .git/id", "--write", "docs")
    assert lab.works("cat docs/id", "--read", lab.home / ".ssh")


def test_cordons_own_files_are_protected_from_every_rule(lab):
    lab.configure("")
    assert lab.works("echo secret > /tmp/mine", cwd=lab.out)
    wide = ["--write", lab.root, "--write", lab.cordon_home, "--write", lab.cordon_home / "state",
            "--write", lab.config, "--write", CORDON.parent]
    assert lab.works("touch @out/n @cordon/n", *wide)
    for script in ["echo >> @config.toml", "echo > @cordon/config.toml", "mv @cordon @elsewhere",
                   "cat @cordon/state/temp/*/mine", "touch @cordon/state/n", f"chmod +x {CORDON}"]:
        assert not lab.works(script, *wide), script


def test_without_user_namespaces_it_refuses_and_names_the_fix(lab):
    assert lab.works("true")
    lab.prefix = ["unshare", "-r", "sh", "-c",
                  'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"', "sh"]
    done = lab.sh("touch @out/ran")
    assert done.returncode == 125 and "sysctl user.max_user_namespaces" in done.stderr
    assert not (lab.out / "ran").exists()


def test_a_file_system_that_ignores_case_is_refused(lab):
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("this user cannot open /dev/fuse")
    lab.make("out/.git/config")
    server = f"{sys.executable} {os.path.dirname(__file__)}/fuse_mirror.py {lab.out} {lab.ws}"
    for folding, refused in ("exact", False), ("fold", True):
        script = f"{server} {folding} && cd {lab.ws} && {CORDON} run -- cat .git/config; s=$?"
        done = subprocess.run([*with_mounts(f"{script}; cd /; umount -l {lab.ws}; exit $s"),
                               "true"],
                              timeout=60, **lab.options())
        assert ("ignores letter case" in done.stderr) == refused, done.stderr
        assert done.stdout == ("" if refused else "original\n")
