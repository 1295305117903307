"""What a launch leaves on the disk, while it runs and after, and how it ends."""

import concurrent.futures
import datetime
import json
import os
import re
import signal
import subprocess

import pytest
from lab import cgroup_parents, crash, eventually, with_mounts

PLACEHOLDERS = [".agents", ".aws", ".codex", ".git"]


def listing(folder):
    return sorted(os.listdir(folder))


def test_placeholders_last_as_long_as_the_last_tree(lab):
    first = lab.start("echo up; read x")
    second = lab.start("echo up; read x; ! touch .git/f")
    first.communicate("\n")
    assert listing(lab.ws) == PLACEHOLDERS
    second.communicate("\n")
    assert second.returncode == 0 and listing(lab.ws) == []


def test_a_descendant_keeps_the_placeholders_and_its_confinement(lab):
    os.mkfifo(lab.ws / "go")
    script = "(read x < go; touch .git/f a/b/f; cat /proc/1/environ || touch done) >&- 2>&- &"
    assert lab.sh(script, "--deny", "a/b").returncode == 0
    assert listing(lab.ws) == [*PLACEHOLDERS, "a", "go"]
    assert "keep" in lab.cordon("clean").stdout
    (lab.ws / "go").write_text("\n")
    assert eventually(lambda: listing(lab.ws) == ["done", "go"])


@pytest.mark.parametrize("roots", [0, 20])
def test_what_is_hidden_stays_so_for_a_descendant(lab, roots):
    lab.make("ws/secret ws/open " + " ".join(f"out/{number}/" for number in range(roots)))
    flags = [flag for root in lab.out.iterdir() for flag in ("--write", root)]
    assert lab.works("(until [ -e go ]; do sleep 0.01; done; cat secret open > part; mv part seen)"
                     " > /dev/null 2>&1 &", "--deny", "secret", *flags)
    (lab.ws / "go").touch()
    assert eventually((lab.ws / "seen").exists)
    assert (lab.ws / "seen").read_text() == "original\n"
    assert eventually(lambda: not list(lab.root.glob("**/.codex")))
    assert lab.works("true", *flags) and not list(lab.root.glob("**/.codex"))


def test_a_placeholder_that_was_filled_stays_as_a_plain_folder(lab):
    assert lab.works("touch a/f", "--deny", "a/b")
    assert listing(lab.ws) == ["a"] and listing(lab.ws / "a") == ["f"]
    assert (lab.ws / "a").stat().st_mode == lab.ws.stat().st_mode


def test_an_empty_folder_of_the_users_is_not_taken_for_a_placeholder(lab):
    lab.make("ws/.git/")
    assert lab.works("true") and lab.cordon("clean").returncode == 0
    assert listing(lab.ws) == [".git"]


def test_concurrent_launches_are_never_breached(lab):
    def breached(n):
        flags = ["-P", ":read-only", "--deny", ".codex"] if n % 5 == 0 else []
        return lab.works("mkdir -p .git/x || mkdir -p .codex/x || mkdir -p .aws/x", *flags,
                         env={"CORDON_HOME": f"{lab.cordon_home}{n % 2}"})

    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        assert not any(pool.map(breached, range(2000)))
    assert eventually(lambda: listing(lab.ws) == [])
    assert lab.works("mkdir -p .other/x")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_killing_cordon_leaves_no_process_and_no_placeholder(lab, number):
    process = lab.start("(setsid sleep 600 &); echo up; exec sleep 600")
    process.send_signal(number)
    process.communicate(timeout=60)  # Every descendant holds stdout.
    assert eventually(lambda: listing(lab.ws) == [])


def test_the_commands_handler_finishes(lab):
    process = lab.start("trap 'sleep 0.1; echo tidy; exit 3' TERM; sleep 600 & echo up; wait")
    process.terminate()
    assert process.communicate(timeout=60)[0] == "tidy\n" and process.returncode == 3


def crash_a_launch(lab):
    process = lab.start("touch /tmp/f; echo up; sleep 600")
    crash(process)
    process.communicate(timeout=60)
    assert listing(lab.ws) == PLACEHOLDERS


def test_the_next_launch_removes_what_a_crash_left(lab):
    crash_a_launch(lab)
    assert lab.works("true") and eventually(lambda: listing(lab.ws) == [])


def test_clean_undoes_a_crash_and_touches_nothing_else(lab):
    lab.make("out/kept")
    assert lab.works("cd /tmp; ln -s @out link; mkdir -p a/b; chmod 0 a/b a; "
                     "for i in $(seq 300); do mkdir $(printf %020d $i) && cd -P 0*; done; true")
    assert lab.works("touch /tmp/other", cwd=lab.out)
    crash_a_launch(lab)
    temps = lab.cordon_home / "state" / "temp"
    assert eventually(
        lambda: f"remove folder {lab.ws}/.git" in lab.cordon("clean", "--dry-run").stdout)
    assert listing(lab.ws) == PLACEHOLDERS and len(listing(temps)) == 2
    assert lab.cordon("clean", lab.ws).returncode == 0
    assert listing(lab.ws) == [] and len(listing(temps)) == 1
    assert lab.cordon("clean").returncode == 0
    assert listing(temps) == [] and listing(lab.out) == ["kept"]
    assert lab.cordon("clean").stdout == "Nothing to clean.\n"


@pytest.mark.parametrize("damage", [b"", b"\0" * 500, b"p/cut sho"])
def test_a_damaged_journal_stops_nothing(lab, damage):
    crash_a_launch(lab)
    for journal in (lab.cordon_home / "state" / "workspaces-v1").iterdir():
        journal.write_bytes(damage)
    assert lab.works("! touch .git/f") and eventually(lambda: listing(lab.ws) == [])


def test_a_workspace_on_a_read_only_mount_needs_no_placeholders(lab):
    lab.prefix = with_mounts(f"mount --bind -o ro {lab.ws} {lab.ws} && cd {lab.ws}")
    assert lab.works("! mkdir .git && ls -A > /tmp/names && ! test -s /tmp/names")


def test_limits_work_as_the_plan_says(lab):
    flags = ["--memory", "64M", "--max-processes", "4"]
    notes = " ".join(lab.json("plan", *flags)["notes"])
    assert "The process limit is enforced" in notes
    assert ("Memory is enforced" in notes) != ("Memory is advisory" in notes)
    hog = "dd if=/dev/zero of=/dev/null count=1 bs="
    assert lab.works(hog + "8M", *flags) and lab.sh(hog + "200M", *flags).returncode != 0
    fork = """
for _ in range(4):
    attempt(lambda: os.fork() or libc.close(1) + libc.close(2) + libc.sleep(1) + libc._exit(0))
"""
    assert lab.python(fork, *flags) == ["ok", "ok", "ok", "EAGAIN"]
    parents = cgroup_parents(lab)
    own = re.findall(r"cordon-\w+", lab.sh("cat /proc/self/cgroup", *flags).stdout)
    assert len(own) == len(parents)
    assert not [name for parent in parents for name in own if (parent / name).exists()]


def test_the_log_says_what_ran_and_keeps_no_secret(lab):
    logs = lab.cordon_home / "state" / "logs"
    logs.mkdir(parents=True)
    for day in range(100):
        (logs / f"cordon-{datetime.date(2020, 1, 1) + datetime.timedelta(day)}.log").touch()
    forged = '\n{"event":"forged"}'
    subprocess.run(lab.command(
        "run", "--env", "A_TOKEN=hunter1", "--env", "PLAIN=hunter2", "--deny", "x", "false", forged,
        "use hunter1", "--password", "hunter3", "--api-key=hunter4", "http://u:hunter5@h/",
        "hunter6", "me@h https://u:a@hunter7@h http://h/@"),
        **lab.options(env={"DROPPED_KEY": "hunter6"}))
    assert len(listing(logs)) == 90
    text = (logs / listing(logs)[-1]).read_text()
    start, end = map(json.loads, text.splitlines())
    assert start["command"][:3] == ["false", forged, "use ***"] and "hunter" not in text
    assert start["command"][-1] == "me@h https://***@h http://h/@"
    assert start["rules"] == {str(lab.ws): "write", f"{lab.ws}/x": "deny"}
    assert (end["launch"], end["ending"], end["code"]) == (start["launch"], "exited", 1)


def test_placeholders_go_although_the_command_closed_their_folder(lab):
    assert lab.works("test -e .agents && chmod 555 .")
    assert eventually(lambda: listing(lab.ws) == [])


def test_a_low_limit_on_descriptors_is_enough_and_reaches_the_command(lab):
    lab.prefix = ["prlimit", "--nofile=100:200"]
    done = lab.sh("ulimit -Sn; ulimit -Hn; ls /proc/$$/fd")
    assert done.stdout.split() == ["100", "200", "0", "1", "2"]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_command_gets_the_callers_cores(lab, count):
    cores = sorted(os.sched_getaffinity(0))[:count]
    lab.prefix = ["taskset", "--cpu-list", ",".join(map(str, cores))]
    for _ in range(20):
        assert lab.python("print(*sorted(os.sched_getaffinity(0)))") == list(map(str, cores))
