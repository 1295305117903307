"""Real git inside and outside the sandbox, with and without --allow-commit."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from lab import crash, eventually, outside, with_mounts

COMMIT = "--allow-commit"
WORK = ("echo 1 > new && git add . && git commit -qm one && git switch -qc side && "
        "echo 2 >> new && echo 3 > loose && git stash -qu && test ! -e loose && "
        "git stash pop -q && git add -A && git commit -qm two && git tag mark && "
        "git branch spare && git branch -qd spare && git diff --quiet HEAD && "
        "test -z \"$(git status --short 2>&1)\"")


def names(lab):
    # Unlike `rglob`, it bears a folder going meanwhile.
    return sorted(Path(folder, name) for top in (lab.ws, lab.out, lab.home)
                  for folder, folders, files in os.walk(top) for name in folders + files)


def finish(process):
    assert process.communicate("\n")[1] == ""
    assert process.returncode == 0


@pytest.fixture
def repo(lab):
    (lab.home / ".gitconfig").write_text(
        "[user]\nname = A\nemail = a@example.com\n[init]\ndefaultBranch = main\n")
    outside(lab, "git init -q; mkdir src; echo 0 > src/a; git add .; git commit -qm zero")
    return lab


# How each is made from the repository in ws, and where the command then works.
LAYOUTS = {
    "plain": ("true", "ws"),
    "packed, no template": ("git gc -q; rm -r .git/hooks .git/branches .git/objects/info", "ws"),
    "subfolder": ("true", "ws/src"),
    "linked worktree": ("git worktree add -q @out/w", "out/w"),
    "worktree inside": ("git worktree add -q in/w; echo in > .git/info/exclude", "ws/in/w"),
    "worktree config": ("git config extensions.worktreeConfig true; git worktree add -q @out/w",
                        "out/w"),
    "worktree of a bare repository": (
        "git clone -q --bare . @out/b.git; git -C @out/b.git worktree add -q @out/w", "out/w"),
    "submodule": ("git clone -q . @out/s; git -c protocol.file.allow=always submodule -q add "
                  "@out/s lib/s", "ws/lib/s"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_add_commit_branch_and_stash(repo, layout):
    script, place = LAYOUTS[layout]
    outside(repo, script)
    cwd = repo.root / place
    assert not repo.works("git commit --allow-empty -qm no", cwd=cwd)
    before = names(repo)
    assert repo.works("git status", COMMIT, cwd=cwd)
    assert names(repo) == before

    done = repo.sh(WORK, COMMIT, cwd=cwd)
    assert done.returncode == 0, done.stderr
    assert outside(repo, "git fsck --no-dangling; git status --short; git log --format=%s; "
                   "git branch --show-current", cwd).split() == ["two", "one", "zero", "side"]
    assert outside(repo, "git diff --name-only --relative HEAD~2", cwd).split() == ["loose", "new"]


def test_a_repository_with_its_worktree_and_its_submodule_as_workspaces(repo):
    outside(repo, LAYOUTS["submodule"][0] + "; git worktree add -q @out/w")
    places = [repo.ws, repo.ws / "lib/s", repo.out / "w"]
    flags = [word for place in places for word in ("--workspace", place)]
    for place in places:
        assert repo.works("git commit --allow-empty -qm x", COMMIT, *flags, cwd=place)
        assert not repo.works("touch $(git rev-parse --git-path config)", COMMIT, *flags, cwd=place)


def test_the_profile_key_is_inherited_and_can_be_taken_back(repo):
    repo.configure('[permissions.a]\nextends = ":workspace"\nallow_commit = true\n'
                   '[permissions.b]\nextends = "a"\n'
                   '[permissions.c]\nextends = "b"\nallow_commit = false\n'
                   '[permissions.d]\nextends = ":read-only"\nallow_commit = true\n'
                   '[permissions.e]\nallow_commit = true\n[permissions.e.filesystem]\n'
                   '":minimal" = "read"\n"~/.gitconfig" = "read"\n":workspace_roots" = "write"')
    outside(repo, "git worktree add -q @out/w")
    assert [repo.works("git commit --allow-empty -qm x", "-P", name, cwd=repo.out / "w")
            for name in "abcde"] == [True, True, False, False, True]


# Each of these succeeds at a path that nothing protects.
def changes(path):
    return [f"echo x >> {path} || echo x > {path}/x", f"echo x > y && mv -T y {path}",
            f"rm -rf {path} && mkdir {path}", f"touch {path}; mv {path} moved",
            f"touch {path}; ln {path} hard || echo x > {path}/x"]


def assert_protected(lab, paths, cwd=None):
    def open_ways(*flags):
        script = "".join(
            f"(mkdir -p {Path(path).parent}; {change}) 2>/dev/null && echo {path};"
            "rm -rf y moved hard;" for path in paths for change in changes(path)[:ways])
        done = lab.sh(script, COMMIT, *flags, cwd=cwd or lab.ws)
        assert done.returncode == 0, done.stderr
        return set(done.stdout.split())

    before = lab.snapshot()
    ways = None
    assert open_ways() == set()
    after = lab.snapshot()
    assert {path for path in {*before, *after} if before.get(path) != after.get(path)
            and not path.is_relative_to(lab.cordon_home)} == set()
    ways = 1
    control = [word for path in paths for word in ("--write", lab.expand(path))]
    assert open_ways(*control) == set(map(lab.expand, paths))


def test_what_git_takes_orders_from_cannot_be_changed(repo):
    outside(repo, "rmdir .git/branches")
    assert_protected(repo, [f".git/{name}" for name in (
        "hooks config.lock config.worktree config.worktree.lock worktrees modules remotes branches "
        "objects/info/alternates info/exclude .git config commondir").split()])


def test_a_linked_worktree_cannot_change_itself_or_the_others(repo):
    outside(repo, "git worktree add -q @out/w; git worktree add -q @out/v")
    assert_protected(repo, [f"@ws/.git/{name}" for name in (
        "hooks config commondir HEAD index worktrees/v/HEAD worktrees/w/modules "
        "worktrees/w/config.worktree worktrees/w/gitdir worktrees/w/commondir").split()]
        + [".git"], repo.out / "w")


def test_folders_on_the_way_stay_in_place(repo):
    for path in ".git", ".git/objects", ".git/objects/info", ".git/info":
        assert not repo.works(f"mv {path} moved", COMMIT)
    assert repo.works("mv .git/logs moved", COMMIT)


def test_what_the_config_names_cannot_be_changed(repo):
    repo.make("ws/tools/check ws/.git/hooks/pre-push>../../tools/check ws/team/hooks/ "
              "ws/dotfiles/ home/.config/git/config>@ws/dotfiles/git")
    (repo.ws / "dotfiles/git").write_text("[core]\n\thooksPath = global-hooks\n")
    (repo.ws / "team/config").write_bytes(
        b'\xef\xbb\xbf[Include] Path = "dee"p\\\r\ner ; comment\r\n[core]hookspath=team/hooks \r\n')
    outside(repo, "git config include.path ../team/config;"
            "git config 'includeIf.onbranch:a]\"b.path' @ws/on-branch")
    assert outside(repo, "git config core.hooksPath") == "team/hooks\n"
    assert repo.works("git add . && git commit -qm x", COMMIT)
    assert outside(repo, "git status --short") == ""
    assert_protected(repo, ["tools/check", "team/hooks", "global-hooks", "team/deeper", "on-branch",
                            "team/config", "dotfiles/git"])


def test_the_pointers_of_submodules_and_worktrees_cannot_be_changed(repo):
    outside(repo, LAYOUTS["submodule"][0] + "; git worktree add -q in/w")
    assert repo.works("touch lib/s/new in/w/new", COMMIT)
    assert_protected(repo, ["lib/s/.git", "in/w/.git", ".git/modules/lib/s/config"])


def test_a_rebase_under_way_keeps_its_orders(repo):
    outside(repo, "git commit --allow-empty -qm one; "
            "GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD~")
    assert repo.works("touch fix && git add fix && git commit -qm fix", COMMIT)
    assert_protected(repo, [".git/rebase-merge/git-rebase-todo"])


def test_a_rebase_that_the_command_began_runs_nothing_when_aborted(repo):
    assert repo.works("git commit --allow-empty -qm one && GIT_SEQUENCE_EDITOR='sed -i 1ibreak' "
                      "git rebase -qi -x 'touch @out/ran' HEAD~", COMMIT)
    assert not repo.works("git rebase --continue", COMMIT)
    assert outside(repo, "git rebase --abort; git branch --show-current") == "main\n"
    assert not (repo.out / "ran").exists()


PLANT = ("git config -f {0}/config core.repositoryFormatVersion 0; git config -f {0}/config "
         "core.worktree @ws; git config -f {0}/config core.fsmonitor 'touch @out/ran; false'; "
         "mkdir {0}/refs {0}/objects; ")
TRAPS = {
    "commondir": ("mkdir evil; " + PLANT.format("evil") + "echo ../evil > .git/commondir",
                  ".git/commondir"),
    "spoilt HEAD": (PLANT.format(".") + "mv .git/HEAD HEAD", "refs"),
    "spoilt HEAD, and commondir": (
        "mkdir evil; " + PLANT.format("evil") + "echo evil > commondir; mv .git/HEAD HEAD; "
        "git config -f evil/config extensions.worktreeConfig true", "commondir"),
}


@pytest.mark.parametrize("opened", [False, True])
@pytest.mark.parametrize("trap", TRAPS)
def test_git_outside_runs_nothing_that_the_command_planted(repo, trap, opened):
    script, path = TRAPS[trap]
    repo.sh(script, COMMIT, *(["--write", path] if opened else []))
    outside(repo, "git status || true")
    assert (repo.out / "ran").exists() == opened


NESTED = ("git init -q sub; git -C sub commit --allow-empty -qm x; "
          "git -C sub config core.fsmonitor 'touch @out/ran; false'; ")


def test_the_limits_are_in_the_plan_and_the_manuals_advice_holds(repo):
    assert "repository of its own" in " ".join(repo.json("plan", COMMIT)["notes"])
    outside(repo, NESTED + "git add sub")
    assert "sub" in outside(repo, "git status --short --ignore-submodules=dirty")
    assert not (repo.out / "ran").exists()
    outside(repo, "git status")
    assert (repo.out / "ran").exists()


def test_git_outside_works_during_a_run(repo):
    outside(repo, "git config extensions.worktreeConfig true")
    running = repo.start("echo; read x; ! (echo x >> .git/config) 2>/dev/null", COMMIT)
    assert outside(repo, "git status --short; git switch -qc side; touch b; git add .; "
                   "git commit -qm b; git switch -q main; touch c; git add .; git commit -qm c; "
                   "git rebase -q side; git diff HEAD; git gc -q; git fsck --no-dangling; "
                   "git clone -q . @out/copy; git fetch -q @out/copy; git log --format=%s"
                   ).split() == ["c", "b", "zero"]
    assert "could not lock config" in outside(repo, "! git config a.b c")
    finish(running)
    outside(repo, "git config a.b c")


def test_the_hooks_of_a_push_cannot_be_planted(repo):
    outside(repo, "git config core.hooksPath team/hooks; git clone -q . @out/copy")
    plant = ("mkdir -p .git/team/hooks && cd .git/team/hooks && "
             "printf '#!/bin/sh\\ntouch @out/ran' > update && chmod +x update")
    for branch, flags in ("a", []), ("b", ["--write", ".git/team/hooks"]):
        repo.sh(plant, COMMIT, *flags)
        outside(repo, f"git -C @out/copy push -q origin HEAD:{branch}")
        assert (repo.out / "ran").exists() == bool(flags)


def test_an_include_leads_out_of_the_folder_that_a_link_leads_to(repo):
    repo.make("ws/dotfiles/git/ home/.config/git>@ws/dotfiles/git")
    (repo.ws / "dotfiles/git/config").write_text("[include]\npath = ../shared\n")
    (repo.ws / "dotfiles/shared").write_text("[a]\nb = c\n")
    assert outside(repo, "git config a.b") == "c\n"
    assert_protected(repo, ["dotfiles/shared"])


def test_a_file_saved_in_place_of_a_placeholder_stays(repo):
    running = repo.start("echo; read x", COMMIT)
    outside(repo, "cd .git; mv config.worktree backup; echo '# mine' > config.worktree")
    finish(running)
    assert (repo.ws / ".git/config.worktree").read_text() == "# mine\n"
    assert not (repo.ws / ".git/commondir").exists()


def test_commondir_is_on_the_disk_before_it_has_its_name(repo):
    trace = repo.out / "trace"
    repo.prefix = ["strace", "-o", trace, "-e", "fdatasync,linkat", "-e", "signal=none"]
    assert repo.works("true", COMMIT)
    calls = trace.read_text().splitlines()
    named = next(i for i, call in enumerate(calls) if '"commondir"' in call)
    assert calls[named - 1].startswith("fdatasync")


def test_placeholders_last_until_the_last_launch_ends(repo):
    before = names(repo)
    script = "echo; read x; ! (echo .. > .git/commondir) 2>/dev/null"
    first, second = repo.start(script, COMMIT), repo.start(script, COMMIT)
    finish(first)
    assert (repo.ws / ".git/commondir").read_text() == "./\n"
    finish(second)
    assert names(repo) == before

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda _: repo.works(
            "git rev-parse HEAD && ! echo .. > .git/commondir", COMMIT), range(80)))
    assert names(repo) == before

    os.mkfifo(repo.out / "go")
    assert repo.works("cat @out/go >/dev/null 2>&1 &", COMMIT)
    assert names(repo) != sorted([*before, repo.out / "go"])
    (repo.out / "go").write_text("")
    (repo.out / "go").unlink()
    assert eventually(lambda: names(repo) == before)


def test_clean_removes_placeholders_after_a_kill_but_not_one_that_was_written(repo):
    before = names(repo)
    running = repo.start("echo; read x", COMMIT)
    crash(running)
    running.communicate()
    assert (repo.ws / ".git/commondir").exists()
    assert outside(repo, "git status --short") == ""
    (repo.ws / ".git/commondir.cordon-draft").touch()
    (repo.ws / ".git/objects/info/alternates").write_text("# mine\n")
    assert eventually(lambda: f"{repo.ws}/.git/commondir\n" in repo.cordon("clean").stdout)
    assert names(repo) == sorted([*before, repo.ws / ".git/objects/info/alternates"])


def test_a_second_mount_of_the_repository_is_protected_too(repo):
    repo.make("out/again/")
    repo.prefix = with_mounts(repo.expand("mount --bind @ws @out/again"))
    before = names(repo)
    assert repo.works("git commit --allow-empty -qm x && git reset -q HEAD~ && git prune && "
                      "! echo .. > @out/again/.git/commondir", COMMIT, "--write", "../out")
    assert not (repo.ws / ".git/commondir").exists() and set(before) <= set(names(repo))


REFUSED = {
    "another's repository": ("echo 'gitdir: @ws/.git' > @out/.git", "out", "does not lead back"),
    "a link to it": ("ln -s @ws/.git @out/.git", "out", "does not lead back"),
    "another's worktree": ("git worktree add -q @home/w; cp @home/w/.git @out", "out", "repair"),
    "a forged worktree": ("cd @out; mkdir g; echo 'gitdir: g' > .git; cp @ws/.git/HEAD g; "
                          "echo @ws/.git > g/commondir; echo @out/.git > g/gitdir",
                          "out", "repair"),
    "a worktree in the git folder": ("git worktree add -q .git/w", "ws/.git/w", "holds the"),
    "a working tree elsewhere": ("git config core.worktree @out", "ws", "core.worktree"),
    "hooks in the workspace": ("git config core.hooksPath .", "ws", "a folder of their own"),
    "a locked config": ("touch .git/config.lock", "ws", "git is changing"),
    "half a bare repository": ("mkdir refs objects; touch refs/a objects/a", "ws", "rename one"),
    "a rule against it": ("true", "ws", "--read .git forbids", "--read", ".git"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusal(repo, name):
    script, place, reason, *flags = REFUSED[name]
    outside(repo, script)
    assert repo.works("true", *flags, cwd=repo.root / place)
    done = repo.sh("true", COMMIT, *flags, cwd=repo.root / place)
    assert done.returncode == 125 and reason in done.stderr


def test_no_repository_is_made_or_taken_from_the_home(repo):
    outside(repo, "git init -q @home; mkdir @home/project")
    for cwd in repo.out, repo.home / "project":
        assert repo.works("touch new && ! git init && ! git add new", COMMIT, cwd=cwd)
        assert "no writable workspace" in " ".join(repo.json("plan", COMMIT, cwd=cwd)["notes"])


DENIES = ["--deny", "**/*.env", "--deny", "keys", "--deny", "not/there"]


@pytest.mark.parametrize("place", ["ws", "out/w"])
def test_git_passes_over_placeholders_and_denied_files(repo, place):
    outside(repo, "git worktree add -q @out/w; printf '*.log' > .git/info/exclude")
    cwd = repo.root / place
    outside(repo, "mkdir keys; touch keys/k a.env 'src/[ !].env' x.log junk", cwd)
    done = repo.sh("git status --short && git clean -qfd", *DENIES, cwd=cwd)
    assert (done.returncode, done.stdout, done.stderr) == (0, "?? junk\n", "")
    done = repo.sh(WORK, COMMIT, *DENIES, cwd=cwd)
    assert done.returncode == 0, done.stderr
    assert outside(repo, "git status --short", cwd).splitlines() == [
        "?? a.env", "?? keys/", '?? "src/[ !].env"']
    assert (repo.ws / ".git/info/exclude").read_text() == "*.log"


def test_a_denied_file_that_git_tracks_is_never_staged_as_empty(repo):
    flags = [COMMIT, "--deny", "src/a"]
    assert not repo.works("touch new && git add -A", *flags)
    assert repo.works("git add -A -- ':!src/a' && git commit -qm new", *flags)
    assert outside(repo, "git show HEAD:src/a HEAD:new; git status --short") == "0\n"


@pytest.mark.parametrize("links", ["ws/.agents>.agents", "ws/.agents>d/a ws/d/a>../.agents",
                                   "ws/.git>b ws/b>c ws/c>b", "ws/.aws>a ws/a>a home/.ssh>.ssh"])
def test_a_cycle_of_links_at_a_protected_name_stays_one(lab, links):
    lab.make(links + " ws/free>free")
    assert lab.works("rm free")
    for link in (entry.partition(">")[0] for entry in links.split()):
        assert not lab.works(f"rm @{link} || mv @{link} moved || mv d moved")


def test_a_chain_of_links_that_is_only_too_long_is_refused(lab):
    lab.make("ws/.agents>0 " + " ".join(f"ws/{n}>{n + 1}" for n in range(50)))
    done = lab.sh("true")
    assert done.returncode == 125 and "Too many levels of symbolic links" in done.stderr
