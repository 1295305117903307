#!/usr/bin/env python3
"""Times a warm, unelevated `cordon.exe run` under Wine, beside minimal_launcher.cpp.

The command is `cmd /c exit`. Wine enforces nothing and stores no ACL, so this shows the cost of
cordon's own work and predicts nothing for Windows.
"""

import contextlib
import ctypes
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator

import peers

BUILD = peers.SOURCE / "build" / "windows"
CMD = r"C:\windows\system32\cmd.exe"


def control(*command: str, check: bool = True) -> None:
    # Wine's services outlive the command that starts them, and would hold a pipe open.
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                   stderr=subprocess.DEVNULL, check=check)


@contextlib.contextmanager
def wine_server() -> Iterator[None]:
    # Without ADDR_NO_RANDOMIZE, a process now and then gets its heap on a fixed page, and dies.
    ctypes.CDLL(None).personality(0x40000)
    prefix = BUILD / "wine-bench"
    prefix.mkdir(exist_ok=True)
    os.environ.update(WINEPREFIX=str(prefix), WINEDEBUG="-all", LC_ALL="C.UTF-8",
                      WINEDLLOVERRIDES="mscoree,mshtml=;winedbg.exe,winemenubuilder.exe=d")
    control("wineserver", "-p")
    try:
        control("wine", "wineboot")
        yield
    finally:
        control("wineserver", "-k", check=False)
        control("wineserver", "-w")


def launches(status: int) -> dict[str, list[str]]:
    # The loader itself, since Debian's `wine` is a script that would add the same time to each.
    wine = os.environ.setdefault("WINELOADER", "/usr/lib/wine/wine64")
    command = [CMD, "/c", "exit", str(status)]
    minimal = [wine, str(BUILD / "minimal_launcher.exe")]
    return {
        "cordon": [wine, str(BUILD / "cordon.exe"), "run", "--backend", "unelevated",
                   "--skip-enforcement-check", "--", *command],
        "minimal launcher": [*minimal, " ".join(command)],
        "with a console": [*minimal, "--console", " ".join(command)],
        "no launcher": [wine, *command],
    }


def main() -> None:
    options = peers.parse_options(__doc__, rounds=200)
    with wine_server(), peers.scratch_workspace():
        os.environ["CORDON_HOME"] = "Z:" + os.environ["CORDON_HOME"]
        for name, command in launches(7).items():
            if subprocess.run(command, stderr=subprocess.DEVNULL).returncode != 7:
                sys.exit(f"{name} did not run the command")
        times = peers.measure(launches(0), options.rounds)
        print(f"{'':18}{'median ms':>10}{'least ms':>10}{'cordon / this':>15}")
        for name, own in times.items():
            print(f"{name:18}{statistics.median(own):10.1f}{min(own):10.1f}"
                  f"{peers.ratio(times['cordon'], own):15.2f}")


if __name__ == "__main__":
    main()
