"""cordon.exe on a console, which Wine makes of the terminal that tmux provides."""

import shlex

import pytest
from tmux import Tmux
from wine_paths import windows_path

# Runs its arguments on this console, and records the console's modes before and after. It runs
# them again if it was too slow to see the modes meanwhile.
WITH_MODES = """
import _winapi, ctypes, subprocess, sys
def modes():
    found = []
    for name in "CONIN$", "CONOUT$":
        mode = ctypes.c_ulong()
        handle = _winapi.CreateFile(name, 0xc0000000, 3, 0, _winapi.OPEN_EXISTING, 0, 0)
        assert ctypes.windll.kernel32.GetConsoleMode(ctypes.c_void_p(handle), ctypes.byref(mode))
        _winapi.CloseHandle(handle)
        found.append(mode.value)
    return found
before = modes()
changed = False
while not changed:
    run = subprocess.Popen(sys.argv[1:])
    while run.poll() is None and not changed:
        changed = modes() != before
print(f"\\nstatus {run.wait()} changed {changed} restored {modes() == before}")
"""


class Screen(Tmux):
    def __init__(self, cordon, socket):
        super().__init__(socket, {**cordon.wine.env, **cordon.env})
        self.cordon = cordon

    def start(self, *command, flags=(), before=(), redirect=""):
        line = shlex.join(map(str, [
            "wine", *before, windows_path(self.cordon.executable), "run", "--backend",
            "unelevated", "--skip-enforcement-check", *flags, "--", *command]))
        self.open(self.cordon.workspace, "sh", "-c",
                  f"{line} {redirect}; echo ended with $?; sleep 600")

    def expect(self, text):
        self.wait_until(lambda shown: text in shown)
        return self.text()


@pytest.fixture
def screen(cordon, scratch):
    terminal = Screen(cordon, scratch / "tmux")
    yield terminal
    terminal.tmux("kill-server")


def test_keys_reach_the_command_and_its_output_the_screen(screen, windows_python):
    script = ("import os; print('tty', os.isatty(0), *os.get_terminal_size());"
              "print(input().upper())")
    screen.start(windows_python, "-c", script)
    screen.expect("tty True 120 40")
    screen.tmux("send-keys", "grüße", "Enter")
    screen.expect("GRÜSSE")
    screen.expect("ended with")


def test_a_redirected_stream_stays_redirected(screen):
    screen.start("cmd", "/c", "echo to file& echo to screen>&2", redirect="> out.txt")
    shown = screen.expect("ended with")
    assert "to screen" in shown and "to file" not in shown
    assert (screen.cordon.workspace / "out.txt").read_bytes() == b"to file\r\n"


@pytest.mark.parametrize("seconds, flags, status", [(0.5, [], 0), (60, ["--timeout", "1s"], 124)])
def test_the_consoles_modes_are_restored(screen, windows_python, seconds, flags, status):
    (screen.cordon.workspace / "modes.py").write_text(WITH_MODES)
    screen.start(windows_python, "-c", f"import time; time.sleep({seconds})", flags=flags,
                 before=[windows_python, "modes.py"])
    screen.expect(f"status {status} changed True restored True")


def test_tty_makes_a_console_of_pipes(cordon, windows_python):
    script = "import os; print(f'{os.isatty(1)}-{input().upper()}')"
    done = cordon.run(windows_python, "-c", script, flags=["--tty"], input=b"typed\n")
    assert done.returncode == 0
    assert "True-TYPED" in done.stdout
