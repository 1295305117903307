"""The Win32 side of the file rules. Wine keeps no ACEs, but its server logs each request."""

import collections
import concurrent.futures
import fcntl
import json
import re
import shutil
import subprocess

import pytest
from waiting import eventually
from wine_paths import BUILD

ACE_TYPES = {"ACCESS_ALLOWED": "A", "ACCESS_DENIED": "D", "SYSTEM_MANDATORY_LABEL": "ML"}
INHERITANCE = {"": 0, "CI": 2, "OICI": 3}
INHERITED = 0x10
# What Wine makes up from the mode bits.
WINE_MASKS = {0x1F01FF, 0x1200A9, 0x120089}


def journal_path(cordon):
    return cordon.home / "state" / "secrets" / "journal.json"


def entries(cordon):
    return json.loads(journal_path(cordon).read_text())["entries"]


def succeed(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def workspace_of(cordon):
    return succeed(cordon.wine.run("cmd", "/c", "cd", cwd=cordon.workspace)).strip()


def plan(cordon, *flags, backend="unelevated"):
    report = json.loads(succeed(cordon("plan", "--json", "--backend", backend, *flags)))
    return [(step["action"], step["subject"], {d["name"]: d["value"] for d in step["details"]})
            for step in report["steps"]]


@pytest.fixture
def traced(wine, cordon, scratch):
    """cordon on a server of its own, and a call that gives the ACEs requested since the last."""
    second = cordon.wine = type(wine)(scratch / "prefix")
    second.prefix.mkdir()
    for name in ("system.reg", "user.reg", ".update-timestamp"):
        if (wine.prefix / name).exists():
            shutil.copy(wine.prefix / name, second.prefix)
    for name in ("drive_c", "dosdevices"):
        (second.prefix / name).symlink_to(wine.prefix / name)
    with open(scratch / "trace", "w") as log, open(scratch / "trace", errors="replace") as reader:
        subprocess.run(["wineserver", "-p"], env=second.env, stderr=log, check=True)
        try:
            second.control("wine", "wineboot")
            second.env["WINEDEBUG"] = "-all,+server"
            yield cordon, lambda: requested_aces(reader.read())
        finally:
            second.stop()


def requested_aces(trace):
    """By file name, the (type, flags, mask, SID) of all that was asked for."""
    names, pending, aces = {}, {}, collections.defaultdict(set)
    for thread, call, rest in re.findall(r"^(\w+): (\w+)\((.*)$", trace, re.MULTILINE):
        handle = re.search(r"handle=(\w+)", rest)
        if rest.startswith(") = 0") and handle:
            names[thread, handle[1]] = pending.pop(thread, None)
        elif call == "create_file" and "filename=" in rest:
            pending[thread] = re.search(r'filename="(.*?)/*"', rest)[1].split("/")[-1]
            if pending[thread] in ("", "."):
                pending[thread] = names.get((thread, re.search(r"rootdir=(\w+)", rest)[1]))
        elif call == "open_file_object" and "rootdir=" in rest:
            pending[thread] = names.get((thread, re.search(r"rootdir=(\w+)", rest)[1]))
        elif call == "set_security_object" and handle and names.get((thread, handle[1])):
            aces[names[thread, handle[1]]] |= {
                (ACE_TYPES[kind], int(flags, 16), int(mask, 16), sid) for kind, flags, mask, sid
                in re.findall(r"type=(\w+),flags=(\w+),mask=(\w+),sid=([-\w]+)", rest)
                if int(mask, 16) not in WINE_MASKS}
    return aces


def test_acl_requests_match_the_plan_and_a_second_launch_makes_none(traced):
    cordon, requests = traced
    for name in (".git", ".codex", ".agents", ".aws", "src/docs"):
        (cordon.workspace / name).mkdir(parents=True)
    (cordon.workspace / ".git" / "HEAD").touch()
    flags = ("--read", "src/docs")
    steps = plan(cordon, *flags)
    assert not requests() and not cordon.home.exists()
    succeed(cordon.run("cmd", "/c", "exit 0", flags=flags))
    asked = requests()

    trustees = {(entry["path"], entry["purpose"]): entry["trustee"] for entry in entries(cordon)}
    planned = {(path, details["purpose"]): details["sddl"]
               for _, path, details in steps if "purpose" in details}
    assert planned.keys() == trustees.keys()
    for (path, purpose), sddl in planned.items():
        kind, inheritance, mask = re.match(r".:\((\w+);(\w*);(\w+);", sddl).groups()
        ace = kind, INHERITANCE[inheritance], int(mask, 16), trustees[path, purpose]
        # A fence goes only where Everyone may write.
        assert (ace in asked[path.split("\\")[-1]]) == (purpose != "fence"), (path, purpose)

    workspace = workspace_of(cordon)
    assert asked["HEAD"] == {
        # Explicit, to come before the explicit allow entries that Wine reports.
        ("D", 0, 0xD0156, trustees[workspace + "\\.git", "read-only"]),
        ("A", INHERITED, 0x1301BF, trustees[workspace, "write"]),
        ("ML", INHERITED, 0x7, "S-1-16-4096")}
    tags = {sid for aces in asked.values() for *_, sid in aces} - set(trustees.values())
    assert len(tags) == 1

    succeed(cordon.run("cmd", "/c", "exit 0", flags=flags))
    assert not requests()


def test_placeholders_last_as_long_as_the_launch(cordon):
    assert ".agents" in succeed(cordon.run("cmd", "/c", "dir /b /a"))
    assert not list(cordon.workspace.iterdir())


def test_twenty_launches_at_once_after_the_journal_was_damaged(cordon):
    succeed(cordon.run("cmd", "/c", "exit 0"))
    before = entries(cordon)
    journal_path(cordon).write_bytes(bytes(journal_path(cordon).stat().st_size))
    with concurrent.futures.ThreadPoolExecutor(20) as pool:
        runs = list(pool.map(lambda _: cordon.run("cmd", "/c", "dir /b /a"), range(20)))
    assert all(".git" in succeed(done) for done in runs)
    assert sum("is damaged" in done.stderr for done in runs) == 1
    assert entries(cordon) == before
    assert not list(cordon.workspace.iterdir())


def test_an_oplock_delays_a_launch_only_while_a_file_must_be_read(cordon):
    cordon.executable = BUILD / "cordon_with_stand_in.exe"
    (cordon.workspace / "notes").touch()
    (cordon.workspace / ".git").write_text("gitdir: elsewhere\n")
    (cordon.workspace / "elsewhere").mkdir()

    def run(oplock):
        return cordon.run("cmd", "/c", "exit 0", flags=("--read", "notes"),
                          env={"STAND_IN_OPLOCK": oplock})

    succeed(run("1000000 notes"))
    succeed(run("5 .git"))
    for name in ".git", "cmd.exe":
        done = run(f"1000000 {name}")
        assert done.returncode == 125 and f"{name}: another program holds an oplock" in done.stderr


def test_a_launch_says_that_it_waits_for_the_journal(cordon):
    succeed(cordon.run("cmd", "/c", "exit 0"))
    with open(journal_path(cordon).with_name("lock"), "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)  # Wine's locks are Unix's too.
        launch = cordon.start("run", "--backend", "unelevated", "--skip-enforcement-check", "--",
                              "cmd", "/c", "echo ran", text=True, stderr=subprocess.STDOUT)
        assert "not checking" in launch.stdout.readline()
        assert "waiting for another cordon" in launch.stdout.readline()
    assert launch.communicate(timeout=60)[0] == "ran\n"


def test_clean_says_that_it_waits_for_the_journal(cordon):
    succeed(cordon.run("cmd", "/c", "exit 0"))
    with open(journal_path(cordon).with_name("lock"), "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        clean = cordon.start("clean", text=True, stderr=subprocess.STDOUT)
        assert "waiting for another cordon" in clean.stdout.readline()
    assert "remove label" in clean.communicate(timeout=60)[0] and clean.returncode == 0


def test_clean_removes_the_temp_folder_of_a_renamed_workspace(cordon, scratch):
    succeed(cordon.run("cmd", "/c", "mkdir %TEMP%\\a && echo x > %TEMP%\\a\\b"))
    (temp,) = (cordon.home / "state" / "temp").iterdir()
    (temp / "a" / "b").chmod(0o444)
    (scratch / "outside").mkdir()
    (scratch / "outside" / "kept").touch()
    (temp / "link").symlink_to(scratch / "outside")
    cordon.workspace.rename(scratch / "renamed")
    assert "remove label" in succeed(cordon("clean", "--dry-run", cwd=scratch))
    assert temp.exists() and entries(cordon)
    # Wine can open only a link's target, so the link stays, and clean says so.
    assert "link" in cordon("clean", cwd=scratch).stderr
    assert (scratch / "outside" / "kept").exists()
    (temp / "link").unlink()
    succeed(cordon("clean", cwd=scratch))
    assert not temp.exists() and not entries(cordon)


def test_clean_spares_a_tree_that_has_outlived_cordon(cordon, scratch):
    script = cordon.workspace / "wait.cmd"
    script.write_text("@echo off\r\n:again\r\nif not exist stop goto again\r\n")
    try:
        assert cordon.start("run", "--backend", "unelevated", "--skip-enforcement-check", "--",
                            "cmd", "/c", "start /b cmd /c wait.cmd", stdin=subprocess.DEVNULL,
                            stdout=subprocess.DEVNULL).wait(60) == 0
        assert "a live launch uses it" in succeed(cordon("clean"))
        assert (cordon.workspace / ".git").is_dir()
    finally:
        (cordon.workspace / "stop").touch()
    assert eventually(lambda: "live launch" not in succeed(cordon("clean")))
    assert not (cordon.workspace / ".git").exists() and not entries(cordon)


def test_every_spelling_of_a_path_gives_the_same_plan(cordon):
    folder = cordon.workspace / "a long folder name" / "école" / ("x" * 200) / ("y" * 200)
    folder.mkdir(parents=True)
    (cordon.workspace / "link").symlink_to(folder.parent)
    real = "\\".join((workspace_of(cordon), *folder.relative_to(cordon.workspace).parts))
    short = succeed(cordon.wine.run(
        "cmd", "/c", 'for /d %f in (a*) do @echo %~sf', cwd=cordon.workspace)).strip()
    assert "~" in short
    for spelling in (real.upper().replace("\\", "/"), "\\\\?\\" + real, real + ". ",
                     real + "::$INDEX_ALLOCATION", "link\\" + folder.name,
                     short + real.split("folder name")[1]):
        protected = [path for _, path, details in plan(cordon, "--read", spelling)
                     if details.get("purpose") == "read-only"]
        # Windows ignores case, and Wine reports the one that was asked for.
        assert real.lower() in map(str.lower, protected), spelling
    succeed(cordon.run("cmd", "/c", "exit 0", flags=("--read", real)))
    assert real in [entry["path"] for entry in entries(cordon)]


def test_no_network_variables_come_with_the_network_off_only(cordon):
    def variables(*flags):
        return succeed(cordon.run("cmd", "/c", "set", flags=flags))

    assert "HTTPS_PROXY=http://127.0.0.1:9" in variables()
    assert "127.0.0.1:9" not in variables("--net", "on")
    ssh = cordon.run("cmd", "/c", "ssh")
    assert ssh.returncode == 1 and "network is off" in ssh.stderr


def test_a_denied_path_needs_the_elevated_backend(cordon):
    (cordon.workspace / "secret").touch()
    done = cordon.run("cmd", "/c", "exit 0", flags=("--deny", "secret"))
    assert done.returncode == 125 and "cannot deny reading" in done.stderr
    steps = plan(cordon, "--deny", "secret", backend="elevated")
    assert any(path.endswith("secret") and details.get("purpose") == "hide"
               for _, path, details in steps)
