"""git's files, on Win32's own calls."""

import json
import subprocess


def test_placeholder_files_last_as_long_as_the_launch(cordon):
    subprocess.run(["git", "init", "-q", cordon.workspace], check=True)
    before = set(cordon.workspace.rglob("*"))
    for _ in "first", "warm":
        done = cordon.run("cmd", "/c", r"type .git\commondir", flags=["--allow-commit"])
        assert (done.returncode, done.stdout.strip()) == (0, "./"), done.stderr
        assert set(cordon.workspace.rglob("*")) == before
    assert cordon.run("cmd", "/c", r"type .git\commondir").returncode == 1


def test_a_new_submodule_is_seen_although_the_old_list_is_kept(cordon):
    def protected():
        for _ in range(2):  # The first may change the index's ACL, and so its time of change.
            assert cordon.run("cmd", "/c", "exit").returncode == 0
        assert list(cordon.home.glob("state/gitlinks-v1/*"))
        plan = json.loads(cordon("plan", "--json", "--backend", "unelevated").stdout)
        assert "gitlinks-v1" not in str(plan["steps"])
        return [rule["path"][-1] for rule in plan["rules"] if "submodule" in rule["origin"]]

    subprocess.run(["git", "init", "-q", cordon.workspace], check=True)
    for name, mode, expected in ("a", 160000, ["a"]), ("a", 100644, []), ("b", 160000, ["b"]):
        subprocess.run(["git", "update-index", "--add", "--cacheinfo", f"{mode},{'1' * 40},{name}"],
                       cwd=cordon.workspace, check=True)
        assert protected() == expected
