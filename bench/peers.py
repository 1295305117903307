"""What the benchmarks share: their options, a scratch workspace, and interleaved timing."""

import argparse
import contextlib
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
CODEX_CONFIG = """\
[permissions.ws.filesystem]
":root" = "read"
[permissions.ws.filesystem.":workspace_roots"]
"." = "write"
"""


def absolute(path: str) -> str:
    return os.path.abspath(path)


def parse_options(description: str | None, rounds: int,
                  own_mounts: bool = False) -> argparse.Namespace:
    """Also starts the benchmark again, in a network namespace of its own."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cordon", type=absolute, default=f"{SOURCE}/build/linux/cordon")
    parser.add_argument("--bwrap", type=absolute, default=shutil.which("bwrap"))
    parser.add_argument("--codex", type=absolute,
                        help="Codex's own executable: vendor/*/bin/codex in its npm package")
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        isolated = str(SOURCE / "scripts" / "isolated")
        mounts = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
        os.execv(isolated, [isolated, *(mounts if own_mounts else []), sys.executable,
                            *sys.argv, "--isolated"])
    return options


@contextlib.contextmanager
def scratch_workspace(more_codex_config: str = "") -> Iterator[Path]:
    """Enters a git repository with an index, with new homes for cordon and Codex."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        workspace, codex = Path(folder, "workspace"), Path(folder, "codex")
        subprocess.run(["git", "init", "-q", workspace], check=True)
        subprocess.run(["git", "-C", workspace, "read-tree", "--empty"], check=True)
        codex.mkdir()
        (codex / "config.toml").write_text(CODEX_CONFIG + more_codex_config)
        os.environ.update(CORDON_HOME=f"{folder}/cordon", CODEX_HOME=str(codex))
        os.chdir(workspace)
        yield workspace


def installed(cordon: str, workspace: Path) -> str:
    """A copy, like the installed peers: a file as the linker left it in the cache maps slower."""
    return str(shutil.copy(cordon, workspace.parent / "installed"))


def bubblewrap(program: str, workspace: Path) -> list[str]:
    """The nearest that it comes to cordon's default profile."""
    own, git = str(workspace), str(workspace / ".git")
    return [program, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", own, own,
            "--ro-bind", git, git, "--unshare-user", "--unshare-pid", "--unshare-net",
            "--die-with-parent", "--new-session"]


def launchers(options: argparse.Namespace, workspace: Path) -> dict[str, list[str]]:
    """What to put before a command to run it under each sandbox."""
    found = {"cordon": [installed(options.cordon, workspace), "run", "--"]}
    if options.bwrap:
        found["bubblewrap"] = bubblewrap(options.bwrap, workspace)
    if options.codex:
        found["Codex"] = [options.codex, "sandbox", "-P", "ws", "--"]
    return found


def time_once(command: list[str], environment: dict[bytes, bytes]) -> float:
    """In milliseconds."""
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, environment, file_actions=quiet), 0)
    elapsed = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return elapsed * 1000


def interleave(timers: Mapping[str, Callable[[], float]], rounds: int,
               settle: bool = False) -> dict[str, list[float]]:
    """With `settle`, the kernel's teardown after one is not charged to the next."""
    times: dict[str, list[float]] = {name: [] for name in timers}
    shuffler = random.Random(1)
    for _ in range(rounds):
        for name in shuffler.sample(list(timers), len(timers)):
            times[name].append(timers[name]())
            if settle:
                time.sleep(min(0.02 + times[name][-1] / 2000, 0.3))
    return times


def measure(commands: dict[str, list[str]], rounds: int) -> dict[str, list[float]]:
    environment = dict(os.environb)
    return interleave({name: partial(time_once, command, environment)
                       for name, command in commands.items()}, rounds)


def peak_mib(command: list[str]) -> float:
    """Of the largest process. GNU time measures it, since a child inherits its parent's peak."""
    result = subprocess.run(["/usr/bin/time", "-f", "%M", *command], check=True, text=True,
                            stdin=subprocess.DEVNULL, capture_output=True)
    return int(result.stderr.split()[-1]) / 1024


def ratio(ours: list[float], theirs: list[float]) -> float:
    """The median of each round's own."""
    return statistics.median(a / b for a, b in zip(ours, theirs))
