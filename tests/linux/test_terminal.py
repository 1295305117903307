"""cordon as a person uses it, in a shell under tmux."""

import os
import signal
import sys

import pytest
from lab import CORDON, eventually
from tmux import Tmux


class Screen(Tmux):
    def __init__(self, lab):
        super().__init__(lab.root / "tmux", {**lab.env, "PATH": f"{CORDON.parent}:/usr/bin:/bin"})
        self.open(lab.ws, "sh", "-c", "PS1='outer$ ' exec bash --norc")
        self.shows("outer$")
        self.enter("stty -g > ../modes", "modes\nouter$")

    def shows(self, ending):
        self.wait_until(lambda text: text.endswith(ending))

    def press(self, key, ending):
        self.tmux("send-keys", key)
        self.shows(ending)

    def enter(self, line, ending):
        self.tmux("send-keys", "-l", line)
        self.press("Enter", ending)

    def assert_restored(self):
        self.enter("stty -g | cmp - ../modes && echo same", "\nsame\nouter$")


@pytest.fixture
def screen(lab):
    screen = Screen(lab)
    yield screen
    screen.tmux("kill-server")


def test_an_interactive_shell(screen):
    screen.enter("cordon run --env 'PS1=inner$ ' -- bash --norc", "\ninner$")
    screen.enter("tty < /dev/tty; stty size", "/dev/tty\n40 120\ninner$")
    screen.enter("sh -c 'trap \"stty size; exit\" WINCH; echo ready; while sleep .05; do :; done'",
                 "\nready")
    screen.tmux("resize-window", "-x", "90", "-y", "30")
    screen.shows("30 90\ninner$")
    screen.enter("sh -c 'echo job; exec cat'", "\njob")
    screen.press("C-z", "exec cat'\ninner$")
    screen.enter("fg", "\nsh -c 'echo job; exec cat'")
    screen.enter("back", "\nback\nback")  # The shell names the job before it hands over the keys.
    screen.press("C-c", "^C\ninner$")
    screen.enter("exit 7", "outer$")
    screen.enter("echo $?", "7\nouter$")
    screen.assert_restored()


def test_a_python_prompt(screen):
    screen.enter(f"cordon run {sys.executable} -q", ">>>")
    screen.enter("import os, time; print(6 * 7); [time.sleep(.05) for _ in range(9999)]", "\n42")
    screen.press("C-c", "KeyboardInterrupt\n>>>")
    screen.press("C-z", "-q\nouter$")
    screen.assert_restored()
    screen.tmux("resize-window", "-x", "90", "-y", "30")
    screen.enter("until stty size | grep '30 90'; do sleep .05; done", "\n30 90\nouter$")
    screen.enter("fg", " -q\n>>>")
    screen.enter("os.get_terminal_size()[:]", "(90, 30)\n>>>")
    screen.press("C-d", "outer$")
    screen.assert_restored()


def test_redirected_streams_stay_redirected(screen):
    report = "sh -c 'for n in 0 1 2; do test -t $n && printf y >&2 || printf n >&2; done; cat'"
    screen.enter(f"echo piped | cordon run {report}", "nyypiped\nouter$")
    screen.enter(f"cordon run {report} > file < ../modes; cmp file ../modes", "nnyouter$")


def test_in_a_pipeline_the_keys_go_to_whoever_asks(screen):
    screen.enter("cordon run sh -c 'echo up; until test -e read; do sleep .05; done' | "
                 "(head -1; head -1 /dev/tty; touch read)", "\nup")
    screen.enter("theirs", "theirs\ntheirs\nouter$")
    screen.enter("cordon run sh -c 'echo up; head -1' | tr a-z A-Z", "\nUP")
    screen.enter("ours", "outer$")
    assert "OURS" in screen.text()
    screen.assert_restored()


def test_a_background_job_leaves_the_keyboard_alone(screen):
    screen.enter("cordon run sh -c 'sleep .2; touch done' & wait; ls", "done\nouter$")
    screen.assert_restored()


def test_the_terminal_is_restored_when_cordon_is_killed(screen, lab):
    # The inner shell has no job control, so it restores nothing itself.
    script = ("cordon run sh -c 'echo up; sleep 600' < /dev/tty & echo $! > part; "
              "mv part pid; wait; until stty -g | cmp -s - ../modes; do sleep .05; done; "
              "echo same")
    (lab.ws / "script").write_text(script)
    screen.enter("sh script", "\nup")
    assert eventually((lab.ws / "pid").exists)
    os.kill(int((lab.ws / "pid").read_text()), signal.SIGKILL)
    screen.shows("same\nouter$")


def test_ctrl_c_stops_a_script_that_runs_cordon(screen, lab):
    (lab.ws / "script").write_text(
        "for n in 1 2; do cordon run sh -c \"echo $n; exec sleep 600\"; done")
    screen.enter("bash script", "\n1")
    screen.press("C-c", "outer$")
    screen.assert_restored()


def test_tty_gives_a_terminal_without_one(lab):
    assert not lab.works("test -t 1")
    done = lab.sh("test -t 0 -a -t 1 && test $(cat) = typed && tty", "--tty", input="typed")
    assert done.returncode == 0 and done.stdout.endswith("/dev/pts/0\n")
