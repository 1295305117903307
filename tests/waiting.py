"""Waiting for a condition, so that no result depends on the machine's speed."""

import subprocess
import time

# For a test that must set a timer, and can tell that it ran out too soon: it then takes the next.
LONGER_AND_LONGER = 0.3, 1.5, 7, 30


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def remove_tree(folder):
    """A process that is on its way out may still add to it."""
    command = ["sh", "-c", 'chmod -R u+rwX "$0"; rm -rf "$0"', folder]
    assert eventually(lambda: subprocess.run(command).returncode == 0)
