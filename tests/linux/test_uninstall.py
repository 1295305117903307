"""`cordon uninstall`, and `cordon setup` as far as Linux has it."""

import os

import pytest


def test_uninstall_removes_all_that_launches_made_and_keeps_the_config(lab):
    lab.cordon_home.mkdir()
    (lab.cordon_home / "config.toml").write_text("# mine\n")
    lab.make("ws/kept ws/link>@out")
    before = lab.snapshot()
    assert lab.works("touch /tmp/file", "--write", "link/", "--deny", "a/b")
    used = lab.snapshot()
    assert used != before

    planned = lab.cordon("uninstall", "--dry-run")
    assert planned.stdout.startswith("Would do:") and lab.snapshot() == used
    done = lab.cordon("uninstall")
    assert done.stdout.splitlines()[1:] == planned.stdout.splitlines()[1:]
    assert done.returncode == 0 and lab.snapshot() == before
    assert lab.cordon("uninstall").stdout == "Nothing to remove.\n"


def test_uninstall_refuses_while_a_command_runs(lab):
    assert lab.works("true", "--workspace", lab.out)
    live = lab.start("echo up; read x")
    temps = lab.cordon_home / "state" / "temp"
    refused = lab.cordon("uninstall")
    assert refused.returncode == 125 and "still runs" in refused.stderr
    assert len(os.listdir(temps)) == 2
    live.communicate("\n")
    assert lab.cordon("uninstall").returncode == 0 and os.listdir(lab.cordon_home) == []


def test_uninstall_leaves_what_others_keep_in_a_folder_named_state(lab):
    lab.make("cordon/state/other/history cordon/state/secrets/key cordon/state/logs/other.log")
    before = lab.snapshot()
    assert lab.works("true")
    assert "cordon did not make" in lab.cordon("uninstall").stdout
    assert lab.snapshot() == before


@pytest.mark.parametrize("mine", ["", "home/.cordon/config.toml", "out/own/ home/.cordon>@out/own"])
def test_uninstall_removes_the_default_home_unless_the_user_has_made_it_theirs(lab, mine):
    del lab.env["CORDON_HOME"]
    lab.make(mine)
    if mine.endswith(".toml"):
        (lab.root / mine).write_text("")
    before = lab.snapshot()
    assert lab.works("true") and lab.snapshot() != before
    planned, done = (lab.cordon("uninstall", *flags).stdout for flags in (["--dry-run"], []))
    assert planned.splitlines()[1:] == done.splitlines()[1:] and lab.snapshot() == before


def test_uninstall_leaves_the_default_home_to_a_launch_that_guards_it(lab):
    usual = {"CORDON_HOME": ""}
    assert lab.works("true", env=usual)
    live = lab.start("echo up; read x; touch ~/beside && echo open; "
                     "mkdir -p ~/.cordon; touch ~/.cordon/config.toml", "--write", lab.home)
    assert lab.cordon("uninstall", env=usual).returncode == 0
    assert live.communicate("\n")[0] == "open\n" and os.listdir(lab.home / ".cordon") == []


def test_the_plan_of_setup_prints_here_too(lab):
    before = lab.snapshot()
    plan = lab.cordon("setup", "--dry-run", "--proxy-ports", "2000-2009").stdout
    counts = [plan.count(f"  add {what} ") for what in ("account", "WFP filter", "firewall rule")]
    assert counts == [2, 24, 2] and "ports 2000-2009" in plan and "add service" not in plan
    assert "add service" in lab.cordon("setup", "--dry-run", "--service").stdout
    assert lab.snapshot() == before


@pytest.mark.parametrize("arguments, words", [
    ("setup", "Linux needs no setup"),
    ("setup ann", "name a user with --user"),
    ("setup --dry-run --proxy-ports 80-90", "--proxy-ports: `80-90` is not a range"),
    ("uninstall .", "`cordon clean PATH`"),
    ("uninstall --user ann", "--user is for Windows"),
    ("uninstall --service", "unknown option"),
])
def test_bad_input_is_named(lab, arguments, words):
    done = lab.cordon(*arguments.split())
    assert done.returncode == 125 and words in done.stderr
