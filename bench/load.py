#!/usr/bin/env python3
"""Times launches on a host with 220 mounts, launches 16 at a time, and a real build.

The build is of this project's own path and text code, inside the sandbox and outside.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import peers

AT_ONCE = 16


def short_commands(options: argparse.Namespace, workspace: Path) -> dict[str, list[str]]:
    return {name: [*launcher, "/bin/true"]
            for name, launcher in peers.launchers(options, workspace).items()}


def show(title: str, times: dict[str, list[float]], count: int = 0) -> None:
    """With `count`, as launches a second."""
    print(title)
    first = next(iter(times.values()))
    for name, own in times.items():
        middle = statistics.median(own)
        figure = f"{count * 1000 / middle:8.0f} a second" if count else f"{middle:8.1f} ms"
        print(f"  {name:12}{figure}    cordon's time / this {peers.ratio(first, own):.3f}")


def time_batch(command: list[str], count: int) -> float:
    launch = partial(peers.time_once, command, dict(os.environb))
    start = time.perf_counter()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(lambda _: launch(), range(count)))  # A failure ends the benchmark.
    return (time.perf_counter() - start) * 1000


def time_crowd(options: argparse.Namespace) -> None:
    count = 400 if options.rounds > 1 else AT_ONCE
    with peers.scratch_workspace() as workspace:
        timers = {name: partial(time_batch, command, count)
                  for name, command in short_commands(options, workspace).items()}
        show(f"{AT_ONCE} at a time", peers.interleave(timers, options.rounds, settle=True), count)
        if os.listdir(workspace) != [".git"]:
            sys.exit(f"left in the workspace: {os.listdir(workspace)}")


def time_build(options: argparse.Namespace) -> None:
    with peers.scratch_workspace() as workspace:
        for part in "include", "src/base":
            shutil.copytree(peers.SOURCE / part, part)
        names = ["text", "path", "windows_path", "result", "environment", "address"]
        Path("build.ninja").write_text(
            "rule compile\n  command = c++ -std=c++23 -O2 -Iinclude -Isrc -c $in -o $out\n"
            + "".join(f"build {name}.o: compile src/base/{name}.cpp\n"
                      for name in names[:len(names) if options.rounds > 1 else 1]))
        build = ["/bin/sh", "-c", "rm -f *.o && ninja"]
        inside = [peers.installed(options.cordon, workspace), "run", "--", *build]
        show("A build", peers.measure({"cordon": inside, "outside": build}, options.rounds))


def time_many_mounts(options: argparse.Namespace) -> None:
    with peers.scratch_workspace() as workspace:
        present = len(Path("/proc/self/mountinfo").read_text().splitlines())
        points = [workspace.parent / f"mount{number}" for number in range(present, 220)]
        for point in points:
            point.mkdir()
            subprocess.run(["mount", "-t", "tmpfs", "tmpfs", point], check=True)
        commands = short_commands(options, workspace)
        show("220 mounts", peers.measure(commands, options.rounds * 10))
        subprocess.run(["umount", *points], check=True)


def main() -> None:
    options = peers.parse_options(__doc__, rounds=15, own_mounts=True)
    time_many_mounts(options)
    time_crowd(options)
    time_build(options)


if __name__ == "__main__":
    main()
