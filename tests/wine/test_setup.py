"""Setup, its service and uninstall, with Wine's registry, DPAPI, pipes and service manager.

setup_lab.exe is cordon.exe with stand-ins for the account, firewall and WFP functions. They keep
their state in files, and other files switch on a standard user, a declined prompt and so on.
"""

import concurrent.futures
import json
import re
import shutil
import time

import pytest
from waiting import LONGER_AND_LONGER, eventually
from wine_paths import windows_path

SERVICE = "cordon-sandbox-service"
SETUP = json.dumps({"version": 1, "action": "setup"})
# The first 32 bits of Microsoft's GUIDs.
CONNECT_V4, CONNECT_V6, ACCEPT_V6, BIND_V4 = "c38d57d1", "4a72393b", "a3b42c97", "1247d66d"
USER, PROTOCOL, ADDRESS, REMOTE_PORT = "af043a0a", "3971ef2b", "b235ae9a", "c35a604d"


class Machine:
    def __init__(self, cordon):
        self.cordon = cordon
        self.wine = cordon.wine
        self.lab = cordon.executable.with_name("setup_lab.exe")
        self.drive = self.wine.prefix / "drive_c"
        self.store = self.drive / "stand-in"
        self.store.mkdir(exist_ok=True)

    def __call__(self, *arguments, env=None):
        return self.wine.run(self.lab, *arguments, env={**self.cordon.env, **(env or {})})

    def ok(self, *arguments, **options):
        done = self(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def at_once(self, count, *arguments, meanwhile=lambda: None):
        with concurrent.futures.ThreadPoolExecutor(count) as pool:
            runs = [pool.submit(self, *arguments) for _ in range(count)]
            meanwhile()
            return [run.result() for run in runs]

    def switch(self, *names):
        for name in names:
            (self.store / name).touch()

    def files(self, folder):
        return {path.name: path.read_text() for path in (self.store / folder).glob("*")}

    def log(self, name):
        path = self.store / name
        return path.read_text().splitlines() if path.exists() else []

    def spoil_password(self):
        next(self.store.glob("passwords/cordon-off-*")).write_text("changed by an administrator")

    def record(self):
        return self.wine.run(
            "reg", "query", r"HKLM\SOFTWARE\cordon-sandbox-S-1-5-21-0-0-0-1000").stdout

    def has_service(self):
        key = rf"HKLM\SYSTEM\CurrentControlSet\Services\{SERVICE}"
        return self.wine.run("reg", "query", key).returncode == 0

    def assert_empty(self):
        assert not [path for path in self.store.glob("*/*")]
        assert not list(self.drive.glob("Program Files/cordon*"))
        assert "journal" not in self.record() and not self.has_service()


@pytest.fixture
def machine(cordon):
    made = Machine(cordon)
    yield made
    for path in made.store.iterdir():
        if path.is_file():
            path.unlink()
    made.ok("uninstall")
    shutil.rmtree(made.store)


def test_setup_hands_windows_the_plan_and_uninstall_takes_it_back(machine):
    assert "run `cordon setup`" in machine("log-on").stderr
    plan = machine.ok("setup", "--dry-run", "--proxy-ports", "2000-2009")
    done = machine.ok("setup", "--proxy-ports", "2000-2009")
    assert set(done.splitlines()[1:]) <= set(plan.splitlines()) and not machine.log("prompts")
    machine.ok("log-on")

    record = machine.record()
    offline = re.search(r'"offline":"(.*?)"', record)[1]
    for password in machine.files("passwords").values():
        assert password not in record and password.encode().hex() not in record.lower()
    assert set(machine.files("flags").values()) == {str(0x10241)}  # Never expires; cannot change.
    assert list(machine.files("sublayers").values()) == ["1 65535"]
    filters = {text.split(" ", 1)[1] for text in machine.files("filters").values()}
    who = f"{USER}=D:(A;;CC;;;{offline})"
    block, permit = "flags=1 action=1001", "flags=1 action=1002 weight=2"
    proxy = f"{permit} {who} {PROTOCOL}=u8:6 {ADDRESS}={{}} {REMOTE_PORT}=u16:2000-2009"
    assert len(filters) == 24 and filters >= {
        f"{CONNECT_V4} {block} weight=1 {who}",
        f"{CONNECT_V6} {block} weight=3 {who} {REMOTE_PORT}=u16:445",
        f"{ACCEPT_V6} {block} weight=1 {who}",
        f"{BIND_V4} {block} weight=3 {who} {PROTOCOL}=u8:1",
        f"{CONNECT_V4} " + proxy.format("7f000000/ff000000"),
        f"{CONNECT_V6} " + proxy.format(f"{1:032}/128")}
    rules = [text.replace("=", "").splitlines()[1:] for text in machine.files("rules").values()]
    assert sorted(rule[:5] for rule in rules) == [
        ["-1", "0", direction, "256", "2147483647"] for direction in "12"]
    assert all(rule[6] == f"O:LSD:(A;;CC;;;{offline})" for rule in rules)

    assert machine.ok("setup") == "Set up already; nothing changed.\n"
    assert machine.record() == record
    machine.cordon.run("cmd", "/c", "exit")
    assert "remove account" in machine.ok("uninstall", "--dry-run")
    assert machine.record() == record and (machine.cordon.home / "state").exists()
    profile = rf"HKLM\SOFTWARE\Microsoft\Windows NT\CurrentVersion\ProfileList\{offline}"
    assert machine.wine.run("reg", "add", profile, "/f").returncode == 0
    machine.ok("uninstall")
    machine.assert_empty()
    assert machine.wine.run("reg", "delete", profile, "/f").returncode == 0  # It was left alone.
    assert not (machine.cordon.home / "state").exists()
    assert machine.ok("uninstall") == "Nothing to remove.\n"


def test_one_prompt_serves_every_config_home(machine):
    machine.switch("standard-user")
    assert "add account" in machine.ok("setup")
    assert re.fullmatch(r"runas setup --user S-1-5-21-[-\d]+ --reply-to \w{32}",
                        *machine.log("prompts"))
    for home in ("C:\\one", "C:\\two", "C:\\one"):
        machine.ok("log-on", env={"CORDON_HOME": home})
    assert "never prompts" in machine("setup", "--user", "S-1-5-21-0-0-0-1000").stderr

    machine.spoil_password()
    for done in machine.at_once(6, "log-on"):
        assert "its password was changed; run `cordon setup`" in done.stderr
    assert len(machine.log("bad-logons")) == len(machine.log("prompts")) == 1
    machine.ok("setup")
    machine.ok("log-on")


def test_setups_at_once_share_one_declined_prompt(machine):
    def decline_after_a_while():
        assert eventually(lambda: machine.log("prompts"))
        time.sleep(seconds)
        (machine.store / "hesitate").unlink()

    # Nothing shows that the second has begun to wait. One that comes after the answer asks again.
    for seconds in LONGER_AND_LONGER:
        (machine.store / "prompts").unlink(missing_ok=True)
        machine.switch("standard-user", "hesitate", "decline")
        runs = machine.at_once(2, "setup", meanwhile=decline_after_a_while)
        if len(machine.log("prompts")) == 1:
            break
    for done in runs:
        assert done.returncode == 125 and "the UAC prompt was declined" in done.stderr
        assert "can run `cordon setup --user S-1-5-21-" in done.stderr
    assert len(machine.log("prompts")) == 1
    machine.assert_empty()


def test_what_is_in_the_way_is_named_from_behind_the_prompt(machine):
    machine.switch("standard-user", "group-policy", "no-filter-engine", "password-filter")
    for obstacle, words in (("password-filter", "group policy rejects a random password"),
                            ("no-filter-engine", "start the Base Filtering Engine")):
        assert words in machine("setup").stderr
        assert "setup is unfinished" in machine("log-on").stderr
        (machine.store / obstacle).unlink()
    assert "group policy overrides local firewall rules" in machine.ok("setup")
    machine.ok("log-on")
    assert len(machine.files("filters")) == 24 and not machine.files("rules")


def test_the_service_is_installed_called_and_removed(machine):
    assert "cannot open the pipe" in machine("call", SETUP).stderr
    machine.ok("setup", "--service")
    assert machine.has_service()
    machine.switch("standard-user")
    assert "ports 3000-3001" in machine.ok("setup", "--proxy-ports", "3000-3001")

    machine.ok("hang-up")
    assert "over the limit" in machine("call", " " * 2000).stderr
    assert "unknown key `user`" in machine("call", SETUP[:-1] + ', "user": "ann"}').stderr

    machine.spoil_password()
    assert [done.stderr for done in machine.at_once(6, "log-on")] == [""] * 6
    # One by a launch and one by the repair.
    assert len(machine.log("bad-logons")) == 2 and not machine.log("prompts")

    machine.ok("uninstall")
    assert len(machine.log("prompts")) == 1
    machine.assert_empty()


def test_an_update_replaces_the_runner_and_the_running_service(machine, scratch):
    machine.ok("setup", "--service")
    newer = scratch / "newer.exe"
    newer.write_bytes(machine.lab.read_bytes() + b"newer")
    done = machine.wine.run(newer, "setup")
    assert done.stdout.count("copy cordon to") == 2, done.stderr
    copies = machine.drive.glob("Program Files/cordon*/*")
    assert [copy.read_bytes() == newer.read_bytes() for copy in copies] == [True, True]
    machine.ok("call", SETUP)


def test_the_shipped_service_fails_closed_where_accounts_are_not_kept(machine, cordon):
    assert "`cordon setup --service` registers it" in cordon("service").stderr
    failed = cordon("setup", "--service")
    assert failed.returncode == 125 and "cannot find the account cordon-sandbox-" in failed.stderr
    machine.assert_empty()
    image = windows_path(cordon.executable)
    cordon.wine.run("sc", "create", SERVICE, "binpath=", f'"{image}" service')
    try:
        assert cordon.wine.run("net", "start", SERVICE).returncode == 0
        assert machine("call", SETUP).stderr == failed.stderr
    finally:
        cordon.wine.run("net", "stop", SERVICE)
        cordon.wine.run("sc", "delete", SERVICE)


@pytest.mark.parametrize("arguments, words", [
    (["--user", "no such user"], "cannot find the account no such user"),
    (["--user", "S-1-5-18"], "not a user's account"),
    (["--user", "S-1-5-21-0-0-0-1000", "--reply-to", r"..\..\x"], "for cordon's own use"),
])
def test_the_elevated_side_checks_its_arguments(cordon, arguments, words):
    done = cordon("setup", *arguments)
    assert done.returncode == 125 and words in done.stderr


def test_uninstall_removes_the_default_home_unless_it_has_a_config(machine):
    usual = {"CORDON_HOME": ""}
    home = next(machine.drive.glob("users/*/AppData/Local")) / "cordon"
    for has_config in True, False:
        assert machine.cordon.run("cmd", "/c", "exit", env=usual).returncode == 0
        assert (home / "state").exists()
        if has_config:
            (home / "config.toml").touch()
        machine.ok("uninstall", env=usual)
        assert home.exists() == has_config
        (home / "config.toml").unlink(missing_ok=True)
