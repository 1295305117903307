#!/usr/bin/env python3
"""Times `cordon run -- /bin/true` beside bubblewrap and Codex, in shuffled, interleaved rounds.

Each confines the same way: the disk readable, the workspace writable but for .git, no network.
A peer that is not installed is left out. All run in a network namespace of the benchmark's own.
"""

import statistics
import subprocess
import sys
from pathlib import Path

import peers


def check_confines(name: str, launcher: list[str]) -> None:
    script = "touch allowed && ! touch .git/denied ../denied 2>/dev/null"
    result = subprocess.run([*launcher, "/bin/sh", "-c", script], stdin=subprocess.DEVNULL)
    if result.returncode != 0 or Path(".git/denied").exists() or Path("../denied").exists():
        sys.exit(f"{name} does not confine as expected")


def main() -> None:
    options = peers.parse_options(__doc__, rounds=300)
    with peers.scratch_workspace() as workspace:
        found = peers.launchers(options, workspace)
        for name, launcher in found.items():
            check_confines(name, launcher)
        commands = {name: [*launcher, "/bin/true"] for name, launcher in found.items()}
        times = peers.measure(commands, options.rounds)
        print(f"{'':12}{'median ms':>10}{'least ms':>10}{'peak MiB':>10}{'cordon / this':>15}")
        for name, own in times.items():
            ratio = peers.ratio(times["cordon"], own)
            print(f"{name:12}{statistics.median(own):10.2f}{min(own):10.2f}"
                  f"{peers.peak_mib(commands[name]):10.1f}{ratio:15.3f}")


if __name__ == "__main__":
    main()
