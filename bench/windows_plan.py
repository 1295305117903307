#!/usr/bin/env python3
"""Times `cordon plan` of each Windows backend for 1,000 and 10,000 rules, natively on Linux.

Each rule names a file outside the workspace. Every second one denies, but for the unelevated
backend, which refuses that. A token has no room for so many writable paths or denied folders.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path

import peers

BACKENDS = ("unelevated", "elevated", "mxc")
SIZES = (1_000, 10_000)


def write_config(root: Path, backend: str, size: int) -> Path:
    lines = ['default_permissions = "many"', "[permissions.many]", 'extends = ":workspace"',
             "[permissions.many.filesystem]"]
    for number in range(size):
        file = root / "tree" / str(number // 100) / str(number % 100)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        denies = number % 2 == 1 and backend != "unelevated"
        lines.append(f'"{file}" = "{"deny" if denies else "read"}"')
    config = root / f"{backend}-{size}.toml"
    config.write_text("\n".join(lines))
    return config


def main() -> None:
    options = peers.parse_options(__doc__, rounds=20)
    with peers.scratch_workspace() as workspace:
        print(f"{'':12}{'1,000, ms':>11}{'10,000, ms':>12}{'ratio':>8}")
        for backend in BACKENDS:
            commands = {}
            for size in SIZES:
                command = [options.cordon, "plan", "--json", "--backend", backend, "--config",
                           str(write_config(workspace.parent, backend, size))]
                if len(json.loads(subprocess.check_output(command))["rules"]) < size:
                    sys.exit(f"the {backend} plan lacks some of its {size} rules")
                commands[str(size)] = command
            few, many = peers.measure(commands, options.rounds).values()
            print(f"{backend:12}{statistics.median(few):11.1f}{statistics.median(many):12.1f}"
                  f"{peers.ratio(many, few):8.1f}")


if __name__ == "__main__":
    main()
