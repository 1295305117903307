"""What a user types, and what comes back."""

import json
import os
import subprocess
import tempfile

import pytest
from lab import CORDON

BAD_INPUT = {
    "broken TOML": ("a = 1\n[permissions\n", [], 125, "config.toml:2: this is not valid TOML"),
    "misspelt key": ("[permissions.p.filesystm]", [], 125, "did you mean `filesystem`?"),
    "misspelt table": ("[permission.p]", [], 125, "did you mean `permissions`?"),
    "wrong type": ("default_permissions = 1", [], 125, "must be a string"),
    "relative path": ('permissions.p.filesystem.src = "read"', ["-P", "p"], 125,
                      "config.toml:1: `src` is a relative path"),
    "Windows path": ("permissions.p.filesystem.'C:\\x' = 'deny'", ["-P", "p"], 125,
                     "is a Windows path"),
    "backslashes": ('a = "C:\\Users"', [], 125, "'single quotes'"),
    "deep nesting": ("a" + ".a" * 200000 + " = 1", [], 125, "dotted parts"),
    "deep lists": ("a = " + "[" * 200000, [], 125, "not valid TOML"),
    "huge config": ("#" * (9 << 20), [], 125, "larger than the limit"),
    "missing command": ("", ["no-such-command"], 127, "`no-such-command` was not found"),
    "hidden command": ("", ["--deny", "/bin/true", "/bin/true"], 126, "is hidden"),
    "missing workspace": ("", ["--workspace", "gone"], 125, "/gone does not exist"),
    "missing directory": ("", ["-C", "gone"], 125, "/gone does not exist"),
    "home as workspace": ("", ["-C", "../home"], 125, "pass --workspace"),
    "root as workspace": ("", ["--workspace", "/"], 125, "whole disk"),
    "unknown option": ("", ["--wirte", "x"], 125, "unknown option `--wirte`"),
    "repeated option": ("", ["--net", "on", "--net", "off"], 125, "--net"),
    "bad choice": ("", ["--net", "maybe"], 125, "--net: it cannot be `maybe`"),
    "bad time": ("", ["--timeout", "-3"], 125, "is not a time"),
    "bad size": ("", ["--memory", "2X"], 125, "is not a size"),
    "empty path": ("", ["--deny", ""], 125, "the path is empty"),
    "open bracket": ("", ["--deny", "a[*"], 125, "is not closed"),
    "many braces": ("", ["--deny", "{a,b}" * 40], 125, "more than 1000"),
    "control characters": ("", ["-P", "a\nb\x1b"], 125, "`a\\x0ab\\x1b`"),
    "Windows backend": ("", ["--backend", "unelevated"], 125, "needs Windows"),
}


@pytest.mark.parametrize("name", BAD_INPUT)
def test_bad_input_gets_one_message_and_changes_nothing(lab, name):
    config, flags, status, message = BAD_INPUT[name]
    lab.configure(config)
    before = lab.snapshot()
    done = lab.cordon("run", *flags, "--", "touch", "ran")
    assert (done.returncode, done.stdout) == (status, "")
    assert done.stderr.startswith("cordon: ") and done.stderr.count("\n") == 1
    assert message in done.stderr
    assert lab.snapshot() == before


def test_exit_statuses(lab):
    lab.make("ws/data")
    (lab.ws / "script").write_text("exit 9")
    (lab.ws / "script").chmod(0o755)
    assert lab.sh("exit 42").returncode == 42
    assert lab.sh("kill -TERM $$").returncode == 143
    assert lab.sh("sleep 60", "--timeout", "50ms").returncode == 124
    assert lab.cordon("run", "./data").returncode == 126
    assert lab.cordon("run", "./script").returncode == 9
    assert lab.cordon("run").returncode == 125


def test_arguments_arrive_as_typed(lab):
    arguments = ["", "--", "-h", "--help", "[a,b]", "a b", "é\n", "++", "--net=on"]
    for separator in ["--"], []:
        done = lab.cordon("run", *separator, "printf", "%s|", *arguments)
        assert done.stdout == "|".join(arguments) + "|"
    lab.make("out/[a,b]/ out/c,d/")
    assert lab.works("touch @out/[[]a,b]/n @out/c,d/n || touch '@out/[a,b]/n' @out/c,d/n",
                     "--write", "../out/[a,b]", "--write", "../out/c,d")


def test_help_names_every_option(lab):
    text = lab.cordon("run", "--help").stdout
    for option in ("config profile profile-json cwd workspace read write deny net env backend "
                   "timeout memory max-processes tty").split():
        assert f"--{option}" in text
    assert "cordon explain" in subprocess.check_output([CORDON, "--help"], text=True)


def test_the_config_comes_from_cordon_home_and_never_from_the_workspace(lab):
    for folder in lab.ws, lab.ws / ".codex", lab.cordon_home:
        assert lab.access("@ws/f") == "write"
        folder.mkdir(exist_ok=True)
        (folder / "config.toml").write_text('model = "m"\nsandbox_mode = "read-only"\n[tui]\nx = 1')
    assert lab.access("@ws/f") == "read"


def test_a_config_means_the_same_however_it_is_saved(lab):
    lab.make("ws/é/")
    text = 'default_permissions = "p"\n[permissions.p.filesystem]\n"@ws/é" = "write"\n'
    lab.configure(text)
    clean = lab.json("plan")
    lab.configure("\ufeff" + text.replace("\n", "\r\n").replace("/é", "//x/../é/"))
    assert lab.json("plan") == clean


def profile_json(lab, *entries, **changes):
    root = {"path": {"type": "special", "value": {"kind": "root"}}, "access": "read"}
    profile = {"type": "managed", "network": "restricted",
               "file_system": {"type": "restricted", "entries": [root, *entries]}, **changes}
    (lab.root / "p.json").write_text("\ufeff" + json.dumps(profile))
    return "--profile-json", lab.root / "p.json"


def test_a_permission_profile(lab):
    lab.make("ws/a/s.env ws/plain")
    flags = profile_json(
        lab,
        {"path": {"type": "special", "value": {"kind": "project_roots"}}, "access": "write"},
        {"path": {"type": "glob_pattern", "pattern": f"{lab.ws}/**/*.env"}, "access": "deny"},
        {"path": {"type": "path", "path": f"{lab.ws}/kept"}, "access": "read"},
        {"path": {"type": "path", "path": f"{lab.ws}/skipped"}, "access": "read",
         "missing_path_behavior": "skip"})
    assert lab.works("echo >> plain && echo > skipped", *flags)
    assert not lab.works("cat a/s.env || echo > kept || echo > @out/n", *flags)
    assert lab.json("plan", *profile_json(lab, network="enabled"))["network"]["access"] == "on"


def test_a_bad_permission_profile(lab):
    def message(*entries, **changes):
        return lab.cordon("plan", *profile_json(lab, *entries, **changes)).stderr

    assert message() == ""
    assert "no sandbox" in message(type="disabled")
    assert "full-disk write" in message(file_system={"type": "unrestricted"})
    assert "entry 2: unknown key `acces`" in message({"acces": "deny"})
    relative = {"path": {"type": "path", "path": "x"}, "access": "deny"}
    assert "is a relative path" in message(relative)
    for text, problem in [('{"type": 1, "type": 2}', "appears twice"), ("[" * 99999, "levels deep"),
                          ("{", "not valid JSON")]:
        (lab.root / "p.json").write_text(text)
        assert problem in lab.cordon("plan", "--profile-json", lab.root / "p.json").stderr


@pytest.mark.parametrize("policy, flags, expected", [
    ("", [], "PLAIN=1 GIT_CONFIG_KEY_0=4 LANG=5"),
    ("", ["--env", "API_KEY", "--env", "NEW=a=b"],
     "PLAIN=1 GIT_CONFIG_KEY_0=4 LANG=5 API_KEY=2 NEW=a=b"),
    ('ignore_default_excludes = true\nexclude = ["g?t_*", "lang"]', [],
     "PLAIN=1 API_KEY=2 my_token=3"),
    ('inherit = "core"\nset = {A_TOKEN = "6"}', [], "LANG=5 A_TOKEN=6"),
    ('inherit = "none"', [], ""),
    ('include_only = ["P*", "API_KEY", "*token"]\nset = {X = "6"}', [], "PLAIN=1 API_KEY=2"),
    ('filters = {"*A*" = "include", "L*" = "exclude"}', [], "PLAIN=1"),
])
def test_variables(lab, policy, flags, expected):
    lab.configure("[shell_environment_policy]\n" + policy)
    given = {"PLAIN": "1", "API_KEY": "2", "my_token": "3", "GIT_CONFIG_KEY_0": "4", "LANG": "5"}
    seen = set(lab.cordon("run", *flags, "env", env=given).stdout.split())
    seen -= {f"{name}={value}" for name, value in lab.env.items()}
    seen = {line for line in seen if ".cache/" not in line and ".cordon-cache" not in line}
    assert seen == {"TMPDIR=/tmp", "TEMP=/tmp", "TMP=/tmp", *expected.split()}


def test_temp_is_the_workspaces_own_and_lasts(lab):
    assert lab.works("echo 'exit 0' > $TMPDIR/kept && chmod +x /tmp/kept", "-P", ":read-only")
    assert lab.cordon("run", "/tmp/kept").returncode == 0
    assert lab.works("test $TMPDIR = /chosen", "--env", "TMPDIR=/chosen")
    assert not lab.works("cat /tmp/kept", cwd=lab.out)
    assert lab.works("touch $TMPDIR/f && ! touch /tmp/f", "--read", ":slash_tmp")


@pytest.mark.parametrize("parent", ["/tmp", "/dev/shm"])
def test_a_workspace_in_a_private_folder_works(lab, parent):
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        os.makedirs(f"{folder}/ws/a")
        open(f"{folder}/beside", "w").close()
        assert lab.works("touch made && ! test -e ../beside && ! touch .git/x && ! mv a b",
                         "--deny", "a/s", cwd=f"{folder}/ws")
        assert lab.works("cat made && ! touch made", "-P", ":read-only", cwd=f"{folder}/ws")
        assert lab.works("cat ../beside", "--read", "../beside", cwd=f"{folder}/ws")
        assert sorted(os.listdir(f"{folder}/ws")) == ["a", "made"]


def test_plan_and_explain_name_the_line_and_change_nothing(lab):
    lab.make("ws/s/f ws/key")
    lab.configure('[permissions.p]\nextends = ":workspace"\n\nfilesystem."@ws/s" = "deny"')
    before = lab.snapshot()
    flags = ["-P", "p", "--deny", "key"]
    plan = lab.json("plan", *flags)
    rules = {rule["path"]: rule for rule in plan["rules"]}
    assert rules[f"{lab.ws}/s"]["origin"] == f"{lab.config}:4"
    assert [rules[f"{lab.ws}/{name}"]["enforcement"] for name in ("s", "key")] == [
        "enforced", "advisory"]
    assert f"hold a placeholder at {lab.ws}/.git" in lab.cordon("plan", *flags).stdout
    assert lab.cordon("explain", *flags, "s/f", "https://example.com").stdout == (
        f"{lab.ws}/s/f: deny\n  by {lab.ws}/s ({lab.config}:4)\n"
        "host example.com:443: deny\n  by network off (default)\n")
    assert lab.snapshot() == before

    announced = [step["subject"] for step in plan["steps"] if step["lasting"]]
    assert lab.works("true", *flags)
    for path in map(str, set(lab.snapshot()) - set(before)):
        assert any(path.startswith(subject) or subject.startswith(path) for subject in announced)


def test_thousands_of_rules(lab):
    lab.make(" ".join(f"ws/d{n % 50}/{n}.env" for n in range(5000)))
    lab.make(" ".join(f"out/{n}/" for n in range(700)))
    lab.prefix = ["prlimit", "--nofile=1024:8192"]
    flags = [word for n in range(700) for word in ("--write", lab.out / str(n))]
    done = lab.sh("cat d*/*.env 2>/dev/null; touch @out/699/f && ulimit -n",
                  "--deny", "**/*.env", *flags)
    assert (done.stdout, done.stderr) == ("1024\n", "")
    assert [path.name for path in lab.out.glob("*/*")] == ["f"]
