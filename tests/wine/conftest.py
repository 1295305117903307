"""Fixtures that run the Windows build under Wine, in a prefix below the build folder."""

import ctypes
import os
import pathlib
import shutil
import subprocess
import tempfile

import pytest
from waiting import remove_tree
from wine_paths import BUILD, windows_path


class Wine:
    """One prefix and its server."""

    def __init__(self, prefix):
        self.prefix = prefix
        # Every descendant inherits Unix's stderr, so one that stays would hold a pipe open.
        self.stderr_is_file = False
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(prefix),
            "LC_ALL": "C.UTF-8",
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml=;winedbg.exe,winemenubuilder.exe=d",
        }

    def run(self, *arguments, env=None, input=b"", timeout=240, **options):
        """Runs a Windows program. Its stdout and stderr come back as text, with plain newlines."""
        with tempfile.TemporaryFile() as errors:
            done = subprocess.run(
                ["wine", *map(str, arguments)], env={**self.env, **(env or {})}, input=input,
                stdout=subprocess.PIPE, stderr=errors if self.stderr_is_file else subprocess.PIPE,
                timeout=timeout, **options)
            errors.seek(0)
            done.stderr = done.stderr or errors.read()
        done.stdout, done.stderr = (
            stream.decode(errors="replace").replace("\r\n", "\n")
            for stream in (done.stdout, done.stderr))
        return done

    def control(self, *command, check=True):
        # Wine's services outlive the command that starts them, and would hold a pipe open.
        return subprocess.run(
            command, env=self.env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL, timeout=240, check=check).returncode

    def start(self):
        """Makes the prefix if need be. Returns whether the server is one that it started."""
        self.prefix.mkdir(parents=True, exist_ok=True)
        started = self.control("wineserver", "-p", check=False) == 0
        ready = self.prefix / "ready"
        self.control("wine", "wineboot")
        if not ready.exists():
            self.control("wine", "winecfg", "-v", "win10")
            ready.touch()
        return started

    def stop(self):
        self.control("wineserver", "-k", check=False)
        self.control("wineserver", "-w")


class Cordon:
    """cordon.exe with a state folder and a workspace of its own."""

    def __init__(self, wine, scratch):
        self.wine = wine
        self.executable = BUILD / "cordon.exe"
        self.backend = "unelevated"
        self.home = scratch / "home"
        self.workspace = scratch / "work space"
        self.workspace.mkdir()
        self.env = {"CORDON_HOME": windows_path(self.home)}

    def __call__(self, *arguments, env=None, **options):
        options.setdefault("cwd", self.workspace)
        return self.wine.run(
            self.executable, *arguments, env={**self.env, **(env or {})}, **options)

    def run(self, *command, flags=(), **options):
        """`cordon run`, past the check that Wine fails."""
        return self("run", "--backend", self.backend, "--skip-enforcement-check", *flags, "--",
                    *command, **options)

    def start(self, *arguments, **options):
        """cordon.exe in the background, with pipes for stdin and stdout."""
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE,
                   "stderr": subprocess.DEVNULL, **options}
        return subprocess.Popen(["wine", self.executable, *arguments], cwd=self.workspace,
                                env={**self.wine.env, **self.env}, **streams)


@pytest.fixture(scope="session")
def wine():
    # Without Wine's preloader, one process in some 8,000 gets its heap where Windows has a fixed
    # page, and dies. So ADDR_NO_RANDOMIZE is set for the children, where the system allows it.
    personality = ctypes.CDLL(None).personality
    before = personality(0x40000)
    # Wine refuses a prefix that another user owns.
    server = Wine(BUILD / f"wine-{os.getuid()}")
    started = server.start()
    yield server
    if started:
        server.stop()
    personality(before)


@pytest.fixture
def scratch():
    folder = pathlib.Path(tempfile.mkdtemp(prefix="cordon-wine-", dir="/var/tmp"))
    yield folder
    remove_tree(folder)


@pytest.fixture
def cordon(wine, scratch):
    return Cordon(wine, scratch)


@pytest.fixture
def elevated(cordon, wine, monkeypatch):
    """`cordon`, set up. What it runs goes to the elevated backend."""
    cordon.executable = BUILD / "cordon_with_stand_in.exe"
    cordon.backend = "elevated"
    monkeypatch.setattr(wine, "stderr_is_file", True)
    assert wine.run(BUILD / "runner_tests.exe", "install").returncode == 0
    yield cordon
    cleaned = cordon("clean")
    wine.run(BUILD / "runner_tests.exe", "uninstall")
    assert cleaned.returncode == 0, cleaned.stderr


@pytest.fixture
def mxc_log(cordon, wine, scratch):
    """Installs the stand-in for processmodel.dll. Gives the folder in which it keeps its record."""
    installed = wine.prefix / "drive_c" / "windows" / "system32" / "processmodel.dll"
    shutil.copy(BUILD / "tests" / "mxc" / "processmodel.dll", installed)
    (scratch / "log").mkdir()
    cordon.env["STAND_IN_LOG"] = windows_path(scratch / "log")
    yield scratch / "log"
    installed.unlink()


@pytest.fixture(scope="session")
def windows_python():
    path = os.environ.get("CORDON_WINDOWS_PYTHON")
    if not path:
        pytest.skip("CORDON_WINDOWS_PYTHON does not name a Windows python.exe")
    return windows_path(path)


@pytest.fixture(scope="session")
def windows_node(windows_python):
    path = pathlib.Path(os.environ["CORDON_WINDOWS_PYTHON"]).with_name("node.exe")
    if not path.exists():
        pytest.skip("there is no node.exe beside CORDON_WINDOWS_PYTHON")
    return windows_path(path)
