#!/usr/bin/env python3
"""Times a launch of /bin/true under large policies, through each interface and beside the peers.

Synthetic trees have 10 files and 8 subfolders in a folder, with the matches placed at random.
The source tree is a copy of /usr/include. With `--rounds 1` each is a hundredth of its size.
"""

import argparse
import contextlib
import os
import random
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import peers
from interfaces import Child, through_library, through_serve

ONE_GLOB = ["**/*.env"]
TEN_GLOBS = [*ONE_GLOB, "**/.env.*", "**/*.pem", "**/*.key", "**/id_[re]*", "**/*secret*",
             "**/credentials.json", "**/config/*.local.*", "**/*.tfstate", "**/.netrc"]
Timers = dict[str, Callable[[], float]]


def make_tree(files: int, matches: int) -> None:
    matching = set(random.Random(1).sample(range(files), max(matches, 1)))
    folders = [Path()]
    for number in range(files):
        index, place = divmod(number, 10)
        if place == 0 and index > 0:
            folders.append(folders[(index - 1) // 8] / f"folder{index}")
            folders[-1].mkdir()
        (folders[index] / f"file{number}.{'env' if number in matching else 'txt'}").touch()


def timer(*command: str) -> Callable[[], float]:
    return partial(peers.time_once, list(command), dict(os.environb))


class Row:
    """A new workspace, in which cordon and its peers are timed in the same rounds."""

    def __init__(self, options: argparse.Namespace, workspace: Path) -> None:
        self.options, self.workspace = options, workspace
        self.cordon = peers.installed(options.cordon, workspace)

    def cli(self, deny: list[str], write: list[str]) -> list[str]:
        rules = [("--deny", rule) for rule in deny] + [("--write", rule) for rule in write]
        return [self.cordon, "run", *(word for rule in rules for word in rule), "--", "/bin/true"]

    def glob_peers(self, with_codex: bool) -> Timers:
        found: Timers = {}
        if self.options.codex and with_codex:
            found["Codex"] = timer(self.options.codex, "sandbox", "-P", "ws", "--", "/bin/true")
        if ripgrep := shutil.which("rg"):
            found["rg"] = timer(ripgrep, "--files", "--hidden", "--no-ignore", "-g", *ONE_GLOB)
        return found

    def report(self, title: str, others: Timers, deny: list[str], write: list[str]) -> None:
        command = self.cli(deny, write)
        launcher = str(Path(self.options.cordon).with_name("library_launcher"))
        library, server = Child(launcher, *command[2:-2]), Child(self.cordon, "serve")
        timers: Timers = {
            "CLI": timer(*command), "library": partial(through_library, library),
            "serve": partial(through_serve, server, "/bin/true", deny=deny, write=write),
            **others}
        times = peers.interleave(timers, self.options.rounds, settle=True)
        print(f"{title} (CLI's peak {peers.peak_mib(command):.1f} MiB)")
        for name, own in times.items():
            print(f"  {name:12}{statistics.median(own):10.1f} ms"
                  f"    CLI / this {peers.ratio(times['CLI'], own):.3f}", flush=True)
        for child in library, server:
            child.process.communicate()


@contextlib.contextmanager
def new_row(options: argparse.Namespace) -> Iterator[Row]:
    with peers.scratch_workspace(f'"{ONE_GLOB[0]}" = "deny"\n') as workspace:
        yield Row(options, workspace)


def check_hidden(row: Row) -> None:
    script = "for f in $(find . -name '*.env' | head -20); do cat $f 2>/dev/null && exit 1; done; :"
    if subprocess.run([*row.cli(ONE_GLOB, [])[:-1], "sh", "-c", script]).returncode != 0:
        sys.exit("a match can be read")


def time_globs(options: argparse.Namespace, shrink: int) -> None:
    for files, matches in ((1000, 10), (200_000, 10), (20_000, 1000), (20_000, 5000),
                           (200_000, 50_000)):
        with new_row(options) as row:
            make_tree(files // shrink, matches // shrink)
            check_hidden(row)
            others = row.glob_peers(with_codex=matches < 5000)
            if matches == 10:
                others["ten globs"] = timer(*row.cli(TEN_GLOBS, []))
            row.report(f"{files // shrink} files, {matches // shrink} matches", others, ONE_GLOB,
                       [])
    with new_row(options) as row:
        shutil.copytree("/usr/include" + ("" if shrink == 1 else "/linux"), "tree", symlinks=True)
        Path("tree/one.env").touch()
        others = {**row.glob_peers(with_codex=True), "ten globs": timer(*row.cli(TEN_GLOBS, []))}
        count = sum(len(names) for _, _, names in os.walk("."))
        row.report(f"A source tree of {count} files", others, ONE_GLOB, [])


def time_roots(options: argparse.Namespace, shrink: int) -> None:
    for count in 70 // shrink, 700 // shrink:
        with new_row(options) as row:
            roots = [str(row.workspace.parent / f"root{number}") for number in range(count)]
            for root in roots:
                os.mkdir(root)
            row.report(f"{count} writable roots", {}, [], roots)


def fill_index(entries: list[str]) -> None:
    subprocess.run(["git", "update-index", "--index-info"], input="".join(entries), text=True,
                   check=True)


def time_repositories(options: argparse.Namespace, shrink: int) -> None:
    with new_row(options) as row:
        count = 200_000 // shrink
        fill_index([f"100644 {'1' * 40}\tsrc/folder{number // 10:05}/file{number}.txt\n"
                    for number in range(count)])
        row.report(f"An index of {count} files", {}, [], [])
        launch = timer(*row.cli([], []))
        times = []
        for _ in range(options.rounds):
            os.utime(".git/index")
            times.append(launch())
        os.utime(".git/index")
        print(f"  once changed{statistics.median(times):10.1f} ms"
              f"    peak {peers.peak_mib(row.cli([], [])):.1f} MiB")
    with new_row(options) as row:
        names = [f"lib/module{number}" for number in range(100 // shrink)]
        for name in names:
            subprocess.run(["git", "init", "-q", name], check=True)
            subprocess.run(["git", "-C", name, "read-tree", "--empty"], check=True)
        fill_index([f"160000 {'1' * 40}\t{name}\n" for name in names])
        row.report(f"{len(names)} submodules", {}, [], [])


def main() -> None:
    options = peers.parse_options(__doc__, rounds=11)
    shrink = 100 if options.rounds == 1 else 1
    time_globs(options, shrink)
    time_roots(options, shrink)
    time_repositories(options, shrink)


if __name__ == "__main__":
    main()
