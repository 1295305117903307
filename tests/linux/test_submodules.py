"""Without --allow-commit, a command cannot choose what `git status` runs in a submodule."""

import random
import struct

import pytest
import test_git
from test_git import LAYOUTS, finish, names, outside

repo = test_git.repo
ADDED = LAYOUTS["submodule"][0] + "; git commit -qm s; "
LINK = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),"
UNLISTED = LINK + "lib/s; mkdir -p lib/s; "
SPLIT = "git config splitIndex.maxPercentChange 100; git update-index --split-index; "
SPARSE = "git commit -qm s; git sparse-checkout set src; "
# What the user has, and the submodule's folder.
SUBMODULES = {
    "checked out": (ADDED, "lib/s"),
    "not checked out": (ADDED + "git submodule -q deinit lib/s", "lib/s"),
    "not in .gitmodules": (UNLISTED, "lib/s"),
    "with its folder gone": (LINK + "lib/s", "lib/s"),
    "with a file in its place": (LINK + "s; touch s", "s"),
    "with a link in its place": (LINK + "s; ln -s nowhere s", "s"),
    "with a .git folder": ("git clone -q . lib/s; git add lib/s", "lib/s"),
    "in another": (ADDED + f"cd lib/s; {LINK}deep; mkdir deep", "lib/s/deep"),
    "index version 4": (UNLISTED + "git update-index --index-version 4", "lib/s"),
    "in the shared index": (UNLISTED + SPLIT, "lib/s"),
    "beside the shared index": (SPLIT + UNLISTED, "lib/s"),
    "a file in the shared index": (f"touch s; git add s; {SPLIT}{LINK}s; rm s; mkdir s", "s"),
    "left out of a sparse checkout": (UNLISTED + SPARSE, "lib/s"),
    "SHA-256": ("export GIT_DEFAULT_HASH=sha256; rm -rf .git; git init -q; git add .; "
                "git commit -qm zero; " + UNLISTED, "lib/s"),
}


def plant(folder):
    """Each way to put a repository there whose config makes `git status` touch out/ran."""
    return (f"git init -q evil && git -C evil config core.fsmonitor 'touch @out/ran; false' && "
            f"git -C evil commit -q --allow-empty -m x --no-verify; rm -f @out/ran; f={folder}; "
            "rm -rf $f/.git; rm -f $f; mv $f aside; mv lib aside2; mkdir -p $f; "
            "cp -r evil/.git $f/; cp evil/.git/config $f/.git/config; true")


def status_runs_it(lab):
    outside(lab, "git status || true")
    return (lab.out / "ran").exists()


@pytest.mark.parametrize("inside", [True, False])
@pytest.mark.parametrize("name", SUBMODULES)
def test_no_repository_can_be_planted(repo, name, inside):
    script, folder = SUBMODULES[name]
    outside(repo, script)
    attack = plant(folder)
    if name == "in another":
        attack = attack.replace("mv lib aside2; ", "")
    if inside:
        for _ in "the index is read", "its list is":
            assert repo.works(attack)
            assert (repo.ws / "evil/.git/config").exists()
    else:
        outside(repo, "set +e; " + attack)
    assert status_runs_it(repo) != inside


def test_from_a_subfolder_past_a_repository_that_a_command_made(repo):
    outside(repo, UNLISTED)
    assert repo.works("git init -q lib")
    assert not repo.works("mkdir s/.git", cwd=repo.ws / "lib")
    assert repo.works("mkdir other", cwd=repo.ws / "lib")


@pytest.mark.parametrize("named", [False, True])
def test_in_another_that_holds_a_writable_root(repo, named):
    outside(repo, f"git clone -q . s; git add s; cd s; {LINK}deep; mkdir deep")
    flags = ["--write", "s/src", *["--write", "s/deep"] * named]
    assert repo.works("touch s/deep/file", *flags) == named


@pytest.mark.parametrize("inside", [True, False])
def test_a_submodule_that_is_a_worktree_of_a_repository_beside_it(repo, inside):
    outside(repo, "git clone -q . other; git -C other worktree add -q ../s; git add s")
    attack = "git -C other config core.fsmonitor 'touch @out/ran; false'; touch other/file s/file"
    assert repo.works(attack) if inside else outside(repo, attack) == ""
    assert status_runs_it(repo) != inside


@pytest.mark.parametrize("script", [SPARSE, SPARSE + "git sparse-checkout reapply --sparse-index",
                                    SPLIT + SPARSE])
def test_a_sparse_checkout_stays_as_it_is(repo, script):
    outside(repo, UNLISTED + script)
    launches = [repo.start("echo; read x") for _ in range(2)]
    assert outside(repo, "git status --short") == ""
    for launch in launches:
        finish(launch)
    assert outside(repo, "git status --short; git ls-files -t; ls") == "S lib/s\nH src/a\nsrc\n"


# Another launch's command can close a folder on the way for just that moment.
@pytest.mark.parametrize("call, path, cwd", [
    ("statx", ".git", "lib"), ("statx", ".git/index", "."), ("openat", ".git/index", "."),
    ("statx", ".git/sharedindex.*", "."), ("openat", "lib/s/.git", "lib/s/src"),
    ("statx", ".git/modules/lib/s", "lib/s/src"), ("statx", ".git/modules/lib/s/commondir", ".")])
def test_what_is_out_of_sight_at_launch_refuses_it(repo, call, path, cwd):
    outside(repo, ADDED + SPLIT)
    hidden = next(repo.ws.glob(path), repo.ws / path)
    repo.prefix = ["strace", "-o", repo.out / "trace", "-P", hidden,
                   "-e", f"inject={call}:error=EACCES"]
    done = repo.sh("true", cwd=repo.ws / cwd)
    assert done.returncode == 125 and str(hidden) in done.stderr
    repo.prefix = []
    assert repo.works("true", cwd=repo.ws / cwd)


def test_work_in_a_submodule_goes_on(repo):
    outside(repo, ADDED + LINK + "idle; mkdir idle")
    before = names(repo)
    running = repo.start("git status --short; read x")
    assert outside(repo, "git status --short") == "A  idle\n"
    finish(running)
    assert names(repo) == before
    assert repo.works("echo 1 > lib/s/src/a && touch lib/s/new lib/new && rm -r lib/s/src && "
                      "git -C lib/s status --short | grep -q new && git status | grep -q lib/s")
    assert not repo.works("touch idle/file")
    assert repo.works("touch idle/file", "--write", "idle")


def test_a_list_serves_until_the_index_changes(repo):
    def opens_the_index():
        repo.prefix = ["strace", "-o", repo.out / "trace", "-e", "openat"]
        writable = repo.works("touch s/file && rm s/file")
        repo.prefix = []
        return "/.git/index" in (repo.out / "trace").read_text(), writable

    outside(repo, "mkdir s")
    lists = repo.cordon_home / "state/gitlinks-v1"
    assert str(lists) in str(repo.json("plan")["steps"]) and not lists.exists()
    assert [opens_the_index(), opens_the_index()] == [(True, True), (False, True)]
    assert str(lists) not in str(repo.json("plan")["steps"])
    outside(repo, LINK + "s")
    assert [opens_the_index(), opens_the_index()] == [(True, False), (False, False)]
    [kept] = lists.iterdir()
    whole = kept.read_bytes()
    for torn in b"", whole[2:], whole[:-1], whole * 2, bytes(len(whole)):
        kept.write_bytes(torn)
        assert opens_the_index() == (True, False)
    assert repo.cordon("clean").returncode == 0
    assert not lists.exists()


@pytest.mark.parametrize("seed", range(4))
def test_the_submodules_are_those_that_git_lists(repo, seed):
    chance = random.Random(seed)
    commit, blob = outside(repo, "git rev-parse HEAD HEAD:src/a").split()
    kinds = [f"160000 {commit}", f"100644 {blob}", f"0 {commit}"]
    outside(repo, f"git update-index --index-version {chance.choice([2, 4])}")
    for step in range(5):
        # Long runs and single entries are two kinds of word in a split index's bitmaps.
        first, kind = chance.randrange(200), chance.choice(kinds)
        lines = [f"{kind}\te{n:03}" for n in range(first, first + 150)]
        lines += [f"{chance.choice(kinds)}\te{n:03}"
                  for n in chance.sample(range(400), 15 if step else 400)]
        (repo.out / "entries").write_text("\n".join(lines) + "\n")
        outside(repo, "git update-index --index-info < @out/entries; " + ("" if step else SPLIT))
        listed = {line.split()[3] for line in outside(repo, "git ls-files -s").splitlines()
                  if line.startswith("160000")}
        assert listed == {rule["path"].rpartition("/")[2] for rule in repo.json("plan")["rules"]
                          if "submodule" in rule["origin"]}


def test_an_index_that_cannot_be_read_refuses_the_launch(repo):
    index = repo.ws / ".git/index"
    index.write_bytes(index.read_bytes()[:50])
    done = repo.sh("touch made")
    assert done.returncode == 125 and f"remove {index} and run `git reset`" in done.stderr
    assert not (repo.ws / "made").exists()
    outside(repo, "rm .git/index; git reset -q")
    assert repo.works("touch made")


def test_a_split_index_may_build_on_nothing(repo):
    outside(repo, UNLISTED)
    index = repo.ws / ".git/index"
    index.write_bytes(index.read_bytes()[:-20] + b"link\0\0\0\x14" + bytes(40))
    assert "lib/s" in outside(repo, "git ls-files")
    assert not repo.works("touch lib/s/file")


@pytest.mark.parametrize("mode, size, count, accepted", [
    (0o100644, 4000, 3000, True), (0o160000, 4000, 3000, False), (0o100644, 100000, 3000, False)])
def test_names_that_repeat_cannot_outgrow_the_index(repo, mode, size, count, accepted):
    fixed = struct.pack(">24xI32xHx", mode, min(size, 0xfff))
    (repo.ws / ".git/index").write_bytes(
        b"DIRC" + struct.pack(">II", 4, count) + fixed + b"a" * size + b"\0"
        + (fixed + b"\0") * (count - 1) + bytes(20))
    done = repo.sh("true")
    assert (done.returncode == 0) if accepted else ("cordon cannot read" in done.stderr)
