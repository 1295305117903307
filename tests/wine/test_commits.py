"""--allow-commit: the placeholders that are files, on Win32's own calls."""

import subprocess


def test_placeholder_files_last_as_long_as_the_launch(cordon):
    subprocess.run(["git", "init", "-q", cordon.workspace], check=True)
    before = set(cordon.workspace.rglob("*"))
    for _ in "first", "warm":
        done = cordon.run("cmd", "/c", r"type .git\commondir", flags=["--allow-commit"])
        assert (done.returncode, done.stdout.strip()) == (0, "./"), done.stderr
        assert set(cordon.workspace.rglob("*")) == before
    assert cordon.run("cmd", "/c", r"type .git\commondir").returncode == 1
