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


def test_a_repository_that_the_command_adds_is_renamed(cordon):
    script = ("git init -q; git init -q made; mkdir -p sub/.git.suspect; GIT_INDEX_FILE=forged "
              f"git update-index --add --cacheinfo 160000,{'1' * 40},sub")
    subprocess.run(["sh", "-ec", script], cwd=cordon.workspace, check=True)
    done = cordon.run("cmd", "/c", r"move made\.git sub\.git", flags=["--allow-commit"])
    assert "renamed" not in done.stderr and (cordon.workspace / "sub/.git/HEAD").exists()
    done = cordon.run("cmd", "/c", r"copy forged .git\index", flags=["--allow-commit"])
    assert done.returncode == 0 and "renamed it to .git.suspect-2," in done.stderr, done
    assert (cordon.workspace / "sub/.git.suspect-2/HEAD").exists()
    assert not (cordon.workspace / "sub/.git").exists()
