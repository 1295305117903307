#!/usr/bin/env python3
"""Times a warm launch through the library and through `cordon serve`, beside bubblewrap's.

Paced launches are interleaved, with a pause after each in which the next sandbox is made ready.
CPU time is the whole machine's while launches run back to back, the kernel's teardown included.
"""

import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import peers
from interfaces import Child, through_library, through_serve


def busy_ms() -> float:
    user, nice, system, _, _, *interrupts = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + sum(interrupts)) * 1000 / os.sysconf("SC_CLK_TCK")


def report(launchers: dict[str, Callable[[], float]], rounds: int) -> None:
    paced = peers.interleave(launchers, rounds, settle=True)
    print(f"{'':12}{'paced ms':>10}{'/ bubblewrap':>14}{'back to back ms':>17}{'CPU ms':>8}")
    for name, launch in launchers.items():
        before = busy_ms()
        packed = statistics.mean(launch() for _ in range(rounds * 3))
        time.sleep(0.2)
        cpu = (busy_ms() - before) / (rounds * 3)
        ratio = peers.ratio(paced[name], paced.get("bubblewrap", [float("nan")] * rounds))
        print(f"{name:12}{statistics.median(paced[name]):10.2f}{ratio:14.3f}"
              f"{packed:17.2f}{cpu:8.2f}")


def main() -> None:
    options = peers.parse_options(__doc__, rounds=200)
    with peers.scratch_workspace() as workspace:
        library = Child(str(Path(options.cordon).with_name("library_launcher")))
        server = Child(options.cordon, "serve")
        launchers: dict[str, Callable[[], float]] = {
            "library": lambda: through_library(library),
            "serve": lambda: through_serve(server, "/bin/true")}
        if options.bwrap:
            command = [*peers.bubblewrap(options.bwrap, workspace), "/bin/true"]
            environment = dict(os.environb)
            launchers["bubblewrap"] = lambda: peers.time_once(command, environment)
        report(launchers, options.rounds)
        gibibyte = "dd if=/dev/zero bs=64K count=16K status=none".split()
        times = [through_serve(server, *gibibyte) for _ in range(min(options.rounds, 5))]
        print(f"serve carries {1024_000 / statistics.median(times):.0f} MiB/s of output.")
        for child in library, server:
            child.process.communicate()


if __name__ == "__main__":
    main()
