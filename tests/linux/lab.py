"""A scratch machine for the Linux executable: a workspace, a home, and a folder outside both."""

import contextlib
import json
import os
import pty
import signal
import socket
import subprocess
import sys
from pathlib import Path

from waiting import eventually  # noqa: F401

SOURCE = Path(__file__).resolve().parents[2]
PRESET = os.environ.get("CORDON_PRESET", "linux")
CORDON = SOURCE / "build" / PRESET / "cordon"
CLIENTS = {"Python": [sys.executable, SOURCE / "examples" / "client.py"],
           "TypeScript": ["node", SOURCE / "build" / "examples" / "client.js"]}


class Lab:
    def __init__(self, root):
        self.root = root
        self.ws, self.home, self.out = (root / name for name in ("ws", "home", "out"))
        self.cordon_home = root / "cordon"
        self.config = root / "config.toml"
        self.flags = []
        self.prefix = []
        self.program = CORDON
        for folder in (self.ws, self.home, self.out):
            folder.mkdir()
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(self.home), "LC_ALL": "C.UTF-8",
                    "CORDON_HOME": str(self.cordon_home)}

    def expand(self, text):
        return text.replace("@", f"{self.root}/")

    def make(self, entries):
        """`ws/a` is a file, `ws/a/` a folder, and `ws/a>@out/b` a link. @ is the lab's root."""
        for entry in entries.split():
            name, _, target = entry.partition(">")
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if target:
                path.symlink_to(self.expand(target))
            elif name.endswith("/"):
                path.mkdir(exist_ok=True)
            else:
                path.write_text("original\n")

    def configure(self, text):
        self.config.write_text(self.expand(text))
        self.flags = ["--config", str(self.config)]

    def command(self, subcommand, *arguments):
        flags = [] if subcommand == "clean" else self.flags
        return [*self.prefix, str(self.program), subcommand, *flags, *map(str, arguments)]

    def options(self, env=None, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return {"cwd": self.ws, "env": {**self.env, **(env or {})}, "text": True,
                "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}

    def cordon(self, *arguments, timeout=60, **options):
        return subprocess.run(self.command(*arguments), timeout=timeout, **self.options(**options))

    def sh(self, script, *flags, **options):
        return self.cordon("run", *flags, "--", "sh", "-c", self.expand(script), **options)

    def works(self, script, *flags, **options):
        """Whether the script succeeds inside. A launch that fails is neither."""
        done = self.sh(f"({script}) && exit 0; exit 1", *flags, **options)
        assert done.returncode in (0, 1), done
        return done.returncode == 0

    def python(self, program, *flags, **options):
        """What the program prints inside. It has `attempt`, which names how a call ended."""
        done = self.cordon("run", *flags, "--", sys.executable, "-Sc", ATTEMPT + program, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    def start(self, script, *flags):
        """A launch that has printed its first line, and has a pipe as stdin."""
        process = subprocess.Popen(self.command("run", *flags, "--", "sh", "-c", script),
                                   **self.options(stdin=subprocess.PIPE))
        assert process.stdout.readline(), process.stderr.read()
        return process

    def on_a_terminal(self, script, *flags):
        """All that a launch shows, with a terminal as stderr."""
        screen, terminal = pty.openpty()
        self.sh(script, *flags, stderr=terminal)
        os.write(terminal, b"\0")
        shown = b""
        while not shown.endswith(b"\0"):
            shown += os.read(screen, 4096)
        os.close(screen)
        os.close(terminal)
        return shown[:-1].decode()

    def client(self, language, *command):
        env = {"PATH": f"{CORDON.parent}:{os.environ['PATH']}"}
        return subprocess.run([*CLIENTS[language], *command], **self.options(env=env))

    def json(self, *arguments, **options):
        done = self.cordon(arguments[0], "--json", *arguments[1:], **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def access(self, path, *flags):
        return self.json("explain", *flags, self.expand(path))[0]["access"]

    def snapshot(self):
        return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes())
                for path in self.root.rglob("*")}


ATTEMPT = """
import ctypes, errno, os, socket
libc = ctypes.CDLL(None, use_errno=True)
def attempt(call, *arguments):
    try:
        failed = call(*arguments) == -1
        print(errno.errorcode[ctypes.get_errno()] if failed else "ok")
    except OSError as error:
        print(errno.errorcode[error.errno])
"""


def python_outside(program, folder=None):
    """As `Lab.python`, unconfined."""
    return subprocess.run([sys.executable, "-Sc", ATTEMPT + program], cwd=folder, text=True,
                          stdout=subprocess.PIPE, check=True, timeout=60).stdout.split()


def outside(lab, script, cwd=None):
    """What a script prints, unconfined. It must succeed."""
    done = subprocess.run(["sh", "-ec", lab.expand(script)], **lab.options(cwd=cwd or lab.ws))
    assert done.returncode == 0, done
    return done.stdout + done.stderr


def listener(family, address, kind=socket.SOCK_STREAM):
    server = socket.socket(family, kind)
    server.bind(address)
    if kind == socket.SOCK_STREAM:
        server.listen()
    return server


def children(pid="self"):
    found = set()
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for task in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                found.update(Path(f"/proc/{pid}/task/{task}/children").read_text().split())
    return set(map(int, found))


def crash(process):
    """Kills cordon and its inits, as a power cut would, so that none can tidy up."""
    process.send_signal(signal.SIGSTOP)
    if process.returncode is None:
        # Once stopped it reaps nothing, so each ID stays its child's.
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        for pid in children(process.pid):
            os.kill(pid, signal.SIGKILL)
    process.kill()


def cgroup_parents(lab):
    steps = lab.json("plan", "--memory", "1G", "--max-processes", 9)["steps"]
    return [Path(step["subject"]) for step in steps if "cgroup" in step["action"]]


def with_landlock(answer):
    """A prefix that changes the answer that cordon gets when it asks for Landlock's version."""
    call = "landlock_create_ruleset"
    return ["strace", "-o", os.devnull, "-e", call, "-e", f"inject={call}:{answer}"]


def with_mounts(script):
    """A prefix that runs `script` as root of a new mount namespace, then a command as this user."""
    if os.geteuid() == 0:
        return ["unshare", "--mount", "sh", "-c", f'{script} && exec "$@"', "sh"]
    back = f"unshare --map-user={os.geteuid()} --map-group={os.getegid()}"
    return ["unshare", "-r", "--mount", "sh", "-c", f'{script} && exec {back} "$@"', "sh"]
