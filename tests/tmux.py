"""A terminal that a test types into and reads."""

import subprocess

from waiting import eventually


class Tmux:
    def __init__(self, socket, env):
        self.socket, self.env = socket, env

    def tmux(self, *arguments):
        return subprocess.check_output(["tmux", "-f", "/dev/null", "-S", self.socket, *arguments],
                                       stdin=subprocess.DEVNULL, env=self.env, text=True)

    def open(self, folder, *command):
        self.tmux("new-session", "-d", "-x", "120", "-y", "40", "-c", folder, *command)

    def text(self):
        return self.tmux("capture-pane", "-p", "-J").rstrip()

    def wait_until(self, condition):
        """The condition must go on holding, since a screen that passes may never be seen."""
        assert eventually(lambda: condition(self.text())), self.text()
