"""What a command that may commit leaves for git outside is undone, or else reported."""

import hashlib
import random
import struct

import pytest
import test_git
from lab import eventually, outside
from test_git import COMMIT, LAYOUTS, NESTED, finish
from waiting import LONGER_AND_LONGER

repo = test_git.repo
GITLINK = "git update-index --add --cacheinfo 160000,$(git -C sub rev-parse HEAD),"
# What the user does first, and then the command.
REPOSITORIES = {
    "added": ("", "git add sub"),
    "committed": ("", "git add sub; git commit -qm x"),
    "version 4": ("git update-index --index-version 4", "git add sub"),
    "split": ("", "git add sub; git update-index --split-index"),
    "split, in place of a file": (
        "touch mod; git add mod; git config splitIndex.maxPercentChange 100; "
        "git update-index --split-index", GITLINK + "mod; rm mod; mv sub mod"),
    "with a table of blocks": ("git config index.threads 2; git config index.version 4; "
                               "rm .git/index; git reset -q", "git add sub"),
    "SHA-256": ("", "git add sub"),
    "with a placeholder's mode": ("", "git add sub; chmod 1700 sub/.git"),
    "in a folder that is not writable": ("", "git add sub; chmod 500 sub"),
    "behind a .git file": ("", "git add sub; mv sub/.git g; echo 'gitdir: ../g' > sub/.git"),
    "behind a linked .git": ("", "git add sub; mv sub/.git g; ln -s ../g sub/.git"),
    "in a submodule that was not checked out": (
        "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub", "true"),
    "spelt like a submodule": (
        LAYOUTS["submodule"][0],
        "git add sub; mkdir -p x/y/z x/.git/modules/lib; mv sub/.git x/.git/modules/lib/s; "
        "ln -s ../x/y/z sub/l; echo 'gitdir: l/../../.git/modules/lib/s' > sub/.git"),
}


@pytest.mark.parametrize("inside", [True, False])
@pytest.mark.parametrize("name", REPOSITORIES)
def test_git_status_runs_nothing_of_a_repository_in_the_index(repo, name, inside):
    before, script = REPOSITORIES[name]
    if name == "SHA-256":
        repo.env["GIT_DEFAULT_HASH"] = "sha256"
        before = "rm -rf .git; git init -q; git add ."
    outside(repo, before)
    if inside:
        done = repo.sh("set -e; " + NESTED + script, COMMIT)
        assert done.returncode == 0 and "renamed it to .git.suspect" in done.stderr
        assert len(list(repo.ws.glob("*/.git.suspect"))) == 1
    else:
        outside(repo, NESTED + script)
    outside(repo, "rm -f @out/ran; git status")
    assert (repo.out / "ran").exists() != inside


LINKS = {
    "a message": "ln -sf @out/file .git/COMMIT_EDITMSG",
    "a log": "ln -sf @out/file .git/logs/refs/heads/main",
    "a folder": "rm -r .git/logs/refs/heads; ln -s @out .git/logs/refs/heads; "
                "echo ref: refs/heads/file > .git/HEAD",
    "in closed folders": "ln -sf @out/file .git/logs/refs/heads/main; "
                         "chmod 100 .git/logs/refs/heads .git/logs",
}


@pytest.mark.parametrize("inside", [True, False])
@pytest.mark.parametrize("name", LINKS)
def test_git_commit_writes_through_no_link(repo, name, inside):
    script = LINKS[name]
    repo.make("out/file")
    if inside:
        assert "cordon removed the link" in repo.sh(script, COMMIT).stderr
    else:
        outside(repo, script)
    outside(repo, "git commit --allow-empty -qm x")
    assert ((repo.out / "file").read_text() == "original\n") == inside


def index_with(name):
    entry = struct.pack(">10I20sH", *[0] * 6, 0o100644, 0, 0, 0,
                        hashlib.sha1(b"blob 2\0" b"0\n").digest(), len(name)) + name.encode()
    body = b"DIRC" + struct.pack(">II", 2, 1) + entry + bytes(8 - len(entry) % 8)
    return body + hashlib.sha1(body).digest()


@pytest.mark.parametrize("name", ["../out/file", ".git/hooks/pre-push", "src/b"])
def test_an_index_that_names_a_file_elsewhere_is_set_aside(repo, name):
    (repo.out / "index").write_bytes(index_with(name))
    is_plain = name == "src/b"
    done = repo.sh("cp @out/index .git/index", COMMIT)
    assert ("renamed it to index.suspect" in done.stderr) != is_plain
    outside(repo, "git checkout-index -a")
    assert (repo.ws / name).exists() == is_plain
    outside(repo, "cp @out/index .git/index; git checkout-index -af")
    assert (repo.ws / name).exists()


@pytest.mark.parametrize("end, status", [("kill -9 $$", 137), ("sleep 600", 124)])
def test_it_is_undone_however_the_command_ends(repo, end, status):
    for seconds in LONGER_AND_LONGER:
        done = repo.sh(f"ln -s @out/file .git/ORIG_HEAD; echo linked; {end}", COMMIT,
                       "--timeout", f"{seconds if status == 124 else 60}s")
        if done.stdout:
            break
    assert done.returncode == status and f"to {repo.out}/file: cordon removed" in done.stderr
    assert not (repo.ws / ".git/ORIG_HEAD").is_symlink()


def test_many_links_with_any_names_take_one_line(repo):
    done = repo.sh("for n in $(seq 30); do ln -s \"$(printf '\\377\\n\\033')\" .git/l$n; done",
                   COMMIT, errors="replace")
    assert len(done.stderr.splitlines()) == 1 and done.stderr.endswith("and 20 more\n")
    assert "\033" not in done.stderr and not list(repo.ws.glob(".git/l[0-9]*"))


def test_what_a_descendant_leaves_is_reported_then_and_at_the_next_launch(repo):
    done = repo.sh("(while test ! -e go; do sleep 0.01; done; ln -s @out/file .git/ORIG_HEAD) "
                   ">/dev/null 2>&1 &", COMMIT)
    assert "processes of the command live on" in done.stderr
    (repo.ws / "go").touch()
    assert eventually(lambda: not (repo.ws / ".git/commondir").exists())
    assert "write through the link" in repo.sh("true", COMMIT).stderr
    assert repo.sh("true").stderr == ""


def test_the_users_own_stay_and_are_protected(repo):
    repo.make("out/file ws/.git/ORIG_HEAD>@out/file ws/tools/")
    outside(repo, NESTED + "git add sub; rm -r .git/hooks; ln -s ../tools .git/hooks")
    done = repo.sh("! touch sub/.git/config 2>/dev/null && touch sub/new", COMMIT)
    assert done.returncode == 0 and len(done.stderr.splitlines()) == 2
    ways_out = [word for line in done.stderr.splitlines() for word in line.split()[-2:]]
    assert repo.sh("true", COMMIT, *ways_out).stderr == ""
    assert (repo.ws / "sub/.git").is_dir() and (repo.ws / ".git/ORIG_HEAD").is_symlink()
    assert "removed" in repo.sh("ln -sf @out/other .git/ORIG_HEAD", COMMIT).stderr


def test_nothing_is_renamed_that_the_command_could_not_write(repo):
    outside(repo, NESTED)
    done = repo.sh("cd ..; " + GITLINK + "sub", COMMIT, cwd=repo.ws / "src")
    assert (done.returncode, done.stderr) == (0, "") and (repo.ws / "sub/.git").is_dir()


def test_a_submodule_that_is_checked_out_meanwhile_stays(repo):
    outside(repo, LAYOUTS["submodule"][0] + "; git commit -qm s; rm -r lib/s")
    running = repo.start("echo; read x", COMMIT)
    outside(repo, "git submodule -q update")
    finish(running)
    assert (repo.ws / "lib/s/.git").is_file()


@pytest.mark.parametrize("script", [
    "git update-index --index-version 4", "git add -N new", "git update-index --split-index",
    "git -c index.threads=3 update-index --index-version 4", "git update-index --untracked-cache",
    "git -c index.threads=3 update-index --index-version 4 --split-index; touch src/a; git add .",
    "git read-tree --empty", "git -c core.preferSymlinkRefs=true switch -qc side",
    "git init -q alone", "git update-index --add --cacheinfo 100644,$(git rev-parse :src/a),"
    "$(printf 'long/%.0s' $(seq 900))x; git update-index --index-version 4",
    "git -c core.sparseCheckout=true -c core.sparseCheckoutCone=true -c index.sparse=true "
    "read-tree -mu HEAD; git ls-files --sparse | grep -qx src/ || grep -q sdir .git/index"])
def test_what_git_itself_writes_is_left_alone(repo, script):
    outside(repo, "touch .gitignore git~2 ..a $(seq 200); git add .; git commit -qm x; touch new; "
            "printf '/*\\n!/*/\\n' > .git/info/sparse-checkout")
    done = repo.sh("set -e; " + script, COMMIT)
    assert (done.returncode, done.stderr) == (0, "")
    assert repo.sh("true", COMMIT).stderr == ""


def test_a_damaged_index_harms_no_launch(repo):
    outside(repo, "touch 1 2 3; git add .; git -c index.threads=2 update-index --index-version 4")
    whole = (repo.ws / ".git/index").read_bytes()
    chance = random.Random(1)
    warned = set()
    for _ in range(150):
        damaged = bytearray(whole[:chance.choice([len(whole), chance.randrange(9, len(whole))])])
        damaged[chance.randrange(len(damaged))] = chance.choice([0, 46, 47, 128, 255])
        (repo.ws / ".git/index").write_bytes(damaged)
        warned.add("would not have put" in " ".join(repo.json("plan", COMMIT)["notes"]))
    assert warned == {False, True}
