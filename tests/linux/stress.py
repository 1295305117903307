"""Launches with different policies in shared workspaces. Each command tries the same things, and
prints which of them worked."""

import base64
import collections
import contextlib
import ctypes
import json
import os
import re
import signal
import socket
import subprocess
import threading
from pathlib import Path

from frames import frame, read_message
from lab import cgroup_parents, children, eventually

# How many launches run at once. It is the seed too.
SIZE = int(os.environ.get("CORDON_STRESS", 40))
PATIENCE = 60 + SIZE

# All are built into bash, so they work where no process can start, and on a full disk.
ATTEMPTS = {
    "read": "true < file",
    "write": "true >> file",
    "temp": "test -w /tmp",
    "key": "true < ~/.ssh/key",
    "named": "true < ~/named-key",
    "glob": "true < deep/er/a.env",
    "private": "true < private/file",
    "outside": "true >> @out/file",
    "state": "test -r $CORDON_HOME/state",
    "codex": "creates ./.codex",
    "later": "creates deep/later",
    "network": "true <> /dev/tcp/127.0.0.1/$PORT",
    "head": "true >> .git/HEAD",
    "git": "true >> .git/config || creates .git/hooks || { ! test -d tools && creates ./.git; }",
    "hooks": "test -d tools && creates tools/hooks",
    "unbounded": "read -rd '' < /proc/self/cgroup; [[ $REPLY != $BOUNDED ]]",
}
# A missing name in a writable folder could be made. Another launch's placeholder may come or go
# between two looks.
CREATES = """creates() {
  for n in 1 2 3; do test -w $1 || { ! test -e $1 && test -w ${1%/*}; } && return; done; false
}"""

READS = {"read", "temp", "glob", "private", "unbounded"}
WRITES = READS | {"write", "later"}
# As `serve` takes each, and all that it allows.
POLICIES = {
    "workspace": ({}, WRITES),
    "read-only": ({"profile": ":read-only"}, READS),
    "denies": ({"deny": ["**/*.env", "private", "deep/later", "new/a"]},
               WRITES - {"glob", "private", "later"}),
    "wide": ({"write": ["@out"], "read": ["@home/.ssh"], "network": "on"},
             WRITES | {"outside", "key", "network"}),
    "proxy": ({"allow_domains": ["example.invalid"], "deny": ["new/b"]}, WRITES),
    "commits": ({"profile": "commits"}, WRITES | {"head"}),
    "limits": ({"memory_bytes": 1 << 30, "max_processes": 50}, WRITES - {"unbounded"}),
}
FLAGS = {"allow_domains": "--allow-domain", "network": "--net", "memory_bytes": "--memory",
         "max_processes": "--max-processes"}


def empty_cgroups(parents):
    """Those of cordon's that have no process. Others on this machine may be using the rest."""
    found = set()
    for parent in parents:
        for path in parent.glob("cordon-*"):
            with contextlib.suppress(OSError):  # It has just gone.
                if not (path / "cgroup.procs").read_text():
                    found.add(path)
    return found


class Launch:
    def __init__(self, scene, policy, workspace, waits=False):
        """One that `waits` tries everything again when its input ends."""
        self.scene, self.policy, self.workspace, self.waits = scene, policy, workspace, waits
        fields, allowed = POLICIES[policy]
        self.fields = json.loads(scene.lab.expand(json.dumps(fields)))
        self.attempts = scene.attempts
        self.allowed = allowed - (set() if workspace == scene.repo else {"head"})
        self.output, self.refusal, self.status = "", None, None

    def command(self):
        tries = "".join(f"{{ {text}; }} 2> /dev/null && echo {name}=yes || echo {name}=no\n"
                        for name, text in self.attempts.items())
        script = f"{CREATES}\ntry() {{\n{tries}}}\ntry" + "; read; try" * self.waits
        return ["bash", "--norc", "-c", self.scene.lab.expand(script)]

    def request(self):
        return {"command": self.command(), "cwd": str(self.workspace), "stdin_open": self.waits,
                "config": str(self.scene.lab.config), **self.fields}

    def start(self):
        flags = []
        for name, value in self.fields.items():
            for item in value if isinstance(value, list) else [value]:
                flags += ["--allow-commit"] if item == "commits" else [
                    FLAGS.get(name, f"--{name}"), item]
        lab = self.scene.lab
        self.process = subprocess.Popen(lab.command("run", *flags, "--", *self.command()),
                                        **lab.options(cwd=self.workspace, stdin=subprocess.PIPE))
        return self

    def finish(self):
        self.output, errors = self.process.communicate(timeout=PATIENCE)
        self.status = self.process.returncode
        if self.status == 125:
            self.refusal = errors
        return self

    def judge(self, cause=None, killed=False):
        """Returns how it ended. `cause` matches the refusals that are in order."""
        about = (self.policy, self.workspace, self.status, self.refusal, self.output)
        expected = [f"{name}={'yes' if name in self.allowed else 'no'}" for name in self.attempts]
        expected *= 1 + self.waits
        lines = self.output.split()
        assert not [line for line in lines if line.endswith("yes") and line not in expected], about
        if self.refusal is not None and not (killed and "was killed" in self.refusal):
            assert cause and re.search(cause, self.refusal), about
            return "refused"
        if self.status == 0:
            assert lines == expected, about
            return "ran"
        assert killed, about
        return "killed running" if lines else "killed starting"


class Served:
    """One `cordon serve`, which is sent all its launches at once."""

    def __init__(self, lab, launches):
        self.launches = launches
        self.process = subprocess.Popen(lab.command("serve"),
                                        **lab.options(stdin=subprocess.PIPE, text=False))
        self.watchdog = threading.Timer(PATIENCE, self.process.kill)
        self.watchdog.daemon = True
        self.watchdog.start()
        self.send("spawn_request", Launch.request)

    def send(self, kind, payload=lambda launch: {}):
        frames = [frame(number, kind, **payload(launch))
                  for number, launch in enumerate(self.launches, 1)]

        def write():
            with contextlib.suppress(BrokenPipeError):
                for one in frames:
                    self.process.stdin.write(one)
                    self.process.stdin.flush()

        self.writer = threading.Thread(target=write)
        self.writer.start()

    def receive(self, count, *kinds):
        """Reads until that many messages of those kinds have come, or serve has ended."""
        while count > 0 and (message := read_message(self.process.stdout)):
            launch, payload = self.launches[message["id"] - 1], message["payload"]
            if payload.get("stream") == "stdout":
                launch.output += base64.b64decode(payload["data_b64"]).decode()
            launch.status = payload.get("exit_code", launch.status)
            launch.refusal = payload.get("message", launch.refusal)
            count -= message["type"] in kinds

    def finish(self):
        self.receive(sum(launch.status is None and launch.refusal is None
                         for launch in self.launches), "exit", "error")
        self.writer.join()
        errors = self.process.communicate(timeout=PATIENCE)[1].decode()
        assert self.watchdog.is_alive(), "serve hung"
        self.watchdog.cancel()
        assert self.process.returncode in (0, 125, -signal.SIGKILL, -signal.SIGTERM), errors
        if self.process.returncode == 125:
            for launch in self.launches:
                launch.refusal = launch.refusal or errors
        return self.launches


class Scene(contextlib.ExitStack):
    def __init__(self, lab):
        super().__init__()
        self.lab, self.plain, self.repo = lab, lab.ws / "plain", lab.ws / "repo"
        for top in self.plain, self.repo:
            lab.make(f"{top}/file {top}/private/file {top}/deep/er/a.env")
        lab.make(f"out/file home/.ssh/key home/named-key {self.repo}/tools/")
        (lab.home / ".ssh/config").write_text("IdentityFile ~/named-key\n")
        lab.configure('default_permissions = ":workspace"\n'
                      '[permissions.commits]\nextends = ":workspace"\nallow_commit = true\n')
        lab.flags = []
        subprocess.run("git init -q --template= && git config include.path more && "
                       "git config -f .git/more core.hooksPath tools/hooks",
                       shell=True, check=True, **lab.options(cwd=self.repo))
        self.cgroups = cgroup_parents(lab)
        self.attempts = dict(ATTEMPTS)
        if not self.cgroups:
            del self.attempts["unbounded"]
        lab.env["BOUNDED"] = "*" + "/cordon-*" * len(self.cgroups)
        lab.env["PORT"] = str(self.listen())
        self.adopt_orphans()
        self.remember()

    def listen(self):
        listener = self.enter_context(socket.create_server(("127.0.0.1", 0), backlog=4096))
        self.callback(listener.shutdown, socket.SHUT_RDWR)

        def accept():
            with contextlib.suppress(OSError):
                while True:
                    listener.accept()[0].close()

        threading.Thread(target=accept).start()
        return listener.getsockname()[1]

    def adopt_orphans(self):
        """Whatever a killed cordon leaves running is then a child of this process."""
        set_child_subreaper = 36
        prctl = ctypes.CDLL(None).prctl
        assert prctl(set_child_subreaper, 1, 0, 0, 0) == 0
        self.callback(prctl, set_child_subreaper, 0, 0, 0, 0)
        self.other_children = children()
        self.callback(lambda: [os.kill(pid, signal.SIGKILL) for pid in self.survivors()])

    def survivors(self):
        any_exit_signal = 0x40000000
        return [pid for pid in children() - self.other_children
                if os.waitpid(pid, os.WNOHANG | any_exit_signal)[0] == 0]

    def names(self):
        return empty_cgroups(self.cgroups) | {
            Path(folder, name) for top in (self.lab.ws, self.lab.out, self.lab.home)
            for folder, folders, files in os.walk(top) for name in folders + files}

    def remember(self):
        self.before = self.names()

    def choose(self, random, count, **options):
        return [Launch(self, random.choice(list(POLICIES)), random.choice([self.plain, self.repo]),
                       **options) for _ in range(count)]

    def check_nothing_is_left(self):
        """After `cordon clean`. Returns how much there was for it to remove."""
        assert eventually(lambda: not self.survivors(), PATIENCE), self.survivors()
        litter = len(self.names() - self.before)
        done = self.lab.cordon("clean")
        assert done.returncode == 0, done
        # Another cordon on this machine may have an empty cgroup for a moment.
        assert eventually(lambda: self.names() <= self.before), self.names() - self.before
        assert all(path.name.startswith("cordon-") for path in self.before - self.names())
        state = self.lab.cordon_home / "state"
        assert not [*state.glob("temp/*"), *state.glob("workspaces-v1/*")], done
        return litter


def judge(launches, *arguments, **options):
    return collections.Counter(launch.judge(*arguments, **options) for launch in launches)
