"""cordon.exe on the MXC backend, with a stand-in for processmodel.dll that confines nothing."""

import json
import shutil
import socket
import subprocess
import threading

import googletest
import pytest
from wine_paths import BUILD, windows_path

SCHEMA = BUILD.parents[1] / "src" / "windows" / "plan" / "mxc.fbs"
MAKE_A_FILE = ("cmd", "/c", "echo hi> made")
LISTED = """
default_permissions = "listed"
[permissions.listed.filesystem]
":minimal" = "read"
":workspace_roots" = "write"
"""
PROXIED = """
default_permissions = "proxied"
[permissions.proxied]
extends = ":workspace"
network.allow_local_binding = true
"""


class Mxc:
    def __init__(self, cordon, log):
        self.cordon = cordon
        self.log = log
        self.env = cordon.env

    def configure(self, text):
        self.cordon.home.mkdir()
        (self.cordon.home / "config.toml").write_text(text)

    def run(self, *command, flags=(), **settings):
        env = {f"STAND_IN_{name.upper()}": value for name, value in settings.items()}
        return self.cordon("run", "--backend", "mxc", *flags, "--", *command, env=env)

    def events(self):
        file = self.log / "events"
        return file.read_text().splitlines() if file.exists() else []

    def request(self):
        subprocess.run(["flatc", "--json", "--strict-json", SCHEMA, "--", "request.bin"],
                       cwd=self.log, check=True)
        return json.loads((self.log / "request.json").read_text())


@pytest.fixture
def mxc(cordon, mxc_log):
    system = Mxc(cordon, mxc_log)
    yield system
    assert [event for event in system.events() if event.startswith("misuse")] == []


def assert_refused(cordon, done, words, status=125):
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    assert done.stderr.startswith("cordon: ") and words in done.stderr
    assert list(cordon.workspace.iterdir()) == []


def test_a_command_runs_in_the_environment_that_plan_shows(mxc, cordon):
    steps = json.loads(cordon("plan", "--json", "--backend", "mxc").stdout)["steps"]
    assert not cordon.home.exists()
    (mxc.log / "events").unlink()

    done = mxc.run("cmd", "/c", "dir /b /a& echo hi> made& exit 7")
    assert (done.returncode, done.stderr) == (7, "")
    assert sorted(done.stdout.split()) == [".agents", ".aws", ".codex", ".git"]
    assert [path.name for path in cordon.workspace.iterdir()] == ["made"]
    assert mxc.events() == ["trial", "close", "create", "launch", "close"]

    request = mxc.request()
    assert windows_path(cordon.workspace) in request["fs_read_write"]
    assert {"C:\\", windows_path(cordon.workspace / ".git")} <= set(request["fs_read_only"])
    assert windows_path(cordon.home / "state") in request["fs_deny"]
    shown = [(detail["name"], detail["value"]) for step in steps for detail in step["details"]]
    for field in ("fs_read_write", "fs_read_only", "fs_deny"):
        assert [value for name, value in shown if name == field] == request[field]

    cleaned = cordon("clean").stdout
    assert "remove folder" in cleaned and "ACE" not in cleaned
    assert list((cordon.home / "state" / "temp").iterdir()) == []


def test_without_the_dll_nothing_runs_or_changes(cordon):
    done = cordon("run", "--backend", "mxc", "--", *MAKE_A_FILE)
    assert_refused(cordon, done, "MXC is not available: cannot load processmodel.dll")
    assert_refused(cordon, cordon("run", "--", *MAKE_A_FILE), "run `cordon setup` once")
    assert "A launch here is refused" in cordon("plan", "--backend", "mxc").stdout
    assert not cordon.home.exists()


OFF = "switched off"
BLOCKED = "administrator blocks it"
BEFORE_ANY_CHANGE = [
    ("lacks", "api-set", "does not implement MXC's API set"),
    ("lacks", "CreateProcessSecurityEnvironment", "lacks CreateProcess"),
    ("lacks", "QueryProcessSecurityEnvironmentSupport", "lacks QueryProcess"),
    ("lacks", "CloseProcessSecurityEnvironment", "lacks CloseProcess"),
    ("features", "e", "has no deny list"),
    ("fails", "query=80004001", OFF),
    ("fails", "trial=80004001", OFF),
    ("fails", "trial=80070078", OFF),
    ("fails", "trial=800704ec", BLOCKED),
    ("fails", "trial=0", "and gave none"),
    ("fails", "attribute=32", OFF),
]
AT_LAUNCH = [
    *(("fails", f"create=800700{code}", "may be missing, locked")
      for code in ("03", "05", "0f", "20")),
    ("fails", "create=800704ec", BLOCKED),
    ("fails", "create=0", "and gave none"),
    ("fails", "launch=78", OFF),
    ("fails", "launch=4ec", BLOCKED),
    ("fails", "launch=cb", "needs SystemRoot and LOCALAPPDATA"),
    ("lacks", "container", "did not put the command in a container"),
]


@pytest.mark.parametrize("setting, value, words", BEFORE_ANY_CHANGE + AT_LAUNCH)
def test_each_fault_of_the_system_is_a_refusal(mxc, cordon, setting, value, words):
    done = mxc.run(*MAKE_A_FILE, **{setting: value})
    # Windows gives the same code for a program that a policy forbids.
    assert_refused(cordon, done, words, 126 if value == "launch=4ec" else 125)
    assert cordon.home.exists() == ((setting, value, words) in AT_LAUNCH)
    events = mxc.events()
    assert events.count("close") == events.count("trial") + events.count("create")


def test_the_oldest_mxc_runs_what_it_can_express(mxc, cordon):
    mxc.configure(LISTED)
    done = mxc.run(*MAKE_A_FILE, flags=["--net", "on"], features="c",
                   lacks="IsProcessSecurityEnvironmentVersionSupported")
    assert done.returncode == 0, done.stderr
    assert (cordon.workspace / "made").exists()
    request = mxc.request()
    assert request["version"] == {"major": 1, "minor": 0} and "fs_deny" not in request


def test_listing_names_needs_its_feature(mxc, cordon):
    mxc.configure(LISTED + "[windows]\nmxc_list_names = true\n")
    assert_refused(cordon, mxc.run(*MAKE_A_FILE, features="b"), "cannot list without reading")
    assert mxc.run(*MAKE_A_FILE).returncode == 0
    assert "Z:\\" in mxc.request()["fs_enumerate"]


def test_localappdata_is_supplied_when_the_policy_drops_it(mxc):
    mxc.configure('[shell_environment_policy]\nexclude = ["LOCALAPPDATA"]\n')
    done = mxc.run("cmd", "/c", "echo %LOCALAPPDATA%")
    assert done.stdout.startswith(windows_path(mxc.cordon.home)), done.stderr


def test_auto_takes_mxc_and_says_why(mxc, cordon):
    report = json.loads(cordon("plan", "--json").stdout)
    assert report["backend"] == "mxc"
    assert "has not been run" in report["backend_reasons"]["elevated"]
    done = cordon("run", "--", *MAKE_A_FILE, env={"STAND_IN_FEATURES": "0"})
    assert_refused(cordon, done, "MXC is ruled out (this Windows' MXC has no deny list")
    assert cordon("run", "--", *MAKE_A_FILE).returncode == 0
    assert mxc.events().count("launch") == 1


def test_a_folder_above_a_rule_cannot_be_renamed(mxc, cordon):
    for name in ("guarded", "free"):
        (cordon.workspace / name).mkdir()
        (cordon.workspace / name / "key").touch()
    mxc.run("cmd", "/c", "move guarded dodged& move free moved", flags=["--deny", "guarded/key"])
    assert sorted(path.name for path in cordon.workspace.iterdir()) == ["guarded", "moved"]


def test_a_placeholder_stays_for_the_launch_that_did_not_make_it(mxc, cordon):
    def start():
        process = cordon.start("run", "--backend", "mxc", "--", "cmd", "/c", 'echo up& find "x"')
        assert process.stdout.readline().strip() == b"up"
        return process

    with start() as first, start() as second:
        first.communicate(timeout=60)
        assert (cordon.workspace / ".git").is_dir()
        second.communicate(timeout=60)
    assert list(cordon.workspace.iterdir()) == []


def test_a_program_that_is_known_not_to_start_is_named(mxc, cordon):
    (cordon.workspace / "tool.cmd").write_text("@echo ran\r\n")
    assert mxc.run(".\\tool.cmd").stderr == ""
    shutil.copy(cordon.wine.prefix / "drive_c/windows/system32/find.exe",
                cordon.workspace / "bash.exe")
    (cordon.workspace / "msys-2.0.dll").touch()
    assert "known not to start under MXC" in mxc.run(".\\bash.exe", "x").stderr


# The stand-in gives each connection the owner that the file names: cordon, then the command.
FETCH = """
import ctypes, os, pathlib, sys, urllib.request
own = (ctypes.c_size_t * 6)()
ctypes.windll.ntdll.NtQueryInformationProcess(ctypes.c_void_p(-1), 0, own, 48, None)
parent = own[5]
for owner in parent, os.getpid():
    pathlib.Path(os.environ["STAND_IN_LOG"], "owner").write_text(str(owner))
    try:
        print(urllib.request.urlopen(sys.argv[1], timeout=60).read().decode())
    except ConnectionError:
        print("cut")
print(os.environ["HTTP_PROXY"])
"""


def test_the_proxy_serves_this_launch_alone(mxc, cordon, windows_python):
    def answer_once():
        with server.accept()[0] as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello")

    with socket.create_server(("127.0.0.1", 0)) as server:
        host = f"127.0.0.1:{server.getsockname()[1]}"
        flags = ["--allow-domain", host]
        assert_refused(cordon, mxc.run(*MAKE_A_FILE, flags=flags), "allow_local_binding = true")
        mxc.configure(PROXIED)
        assert_refused(cordon, mxc.run(*MAKE_A_FILE, flags=flags, features="d"), "to the proxy")

        threading.Thread(target=answer_once, daemon=True).start()
        done = mxc.run(windows_python, "-c", FETCH, f"http://{host}/", flags=flags)
    url = mxc.request()["network_policy"]["proxy"]["url"]
    assert done.stdout.split() == ["cut", "hello", url], done.stderr


def run_process_tests(mxc, scratch, tests):
    done = mxc.cordon.wine.run(
        BUILD / "process_tests.exe", "--gtest_output=json:report.json", f"--gtest_filter={tests}",
        cwd=scratch, env={**mxc.env, "CORDON_TEST_BACKEND": "mxc"})
    googletest.check_report(done, scratch / "report.json", "wine")


def test_streams_terminals_and_trees_behave_as_on_other_backends(mxc, scratch):
    run_process_tests(mxc, scratch, "*Trees*/Pipes:*SurviveANormalExit/Terminal:Terminals.*"
                                    ":*Inherited:*CaptureReturns*-*Timeout*")
    events = mxc.events()
    # More policies than are kept, so environments were closed along the way.
    assert events.count("create") > 8
    assert events[events.index("create"):].count("close") > 8


def test_launches_with_one_policy_share_an_environment(mxc, scratch):
    run_process_tests(mxc, scratch, "*CaptureSaysWhenItCut")
    assert mxc.events() == ["trial", "close", "create", "launch", "launch", "close"]
