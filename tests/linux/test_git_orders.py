"""Without --allow-commit too, hooks and configs in the working tree are read-only."""

import pytest
import test_git
from test_git import LAYOUTS, finish, names, outside

repo = test_git.repo
HOOK = ("mkdir -p $f; printf '#!/bin/sh\\ntouch @out/ran' > $f/post-index-change; "
        "chmod +x $f/post-index-change; touch -d 2001-01-01 $(find . -name a)")
CONFIG = "rm -f $f; git config -f $f core.fsmonitor 'touch @out/ran; false'"
# What the user has, the path that git then obeys, and how a command would use it.
CASES = {
    "hooks": ("mkdir -p .husky/_; git config core.hooksPath .husky/_", ".husky/_", HOOK),
    "hooks that are missing": ("git config core.hooksPath .husky/_", ".husky/_", HOOK),
    "hooks of the user's config": ("git config --global core.hooksPath hooks", "hooks", HOOK),
    "hooks of a submodule": (LAYOUTS["submodule"][0] + "; git -C lib/s config core.hooksPath h",
                             "lib/s/h", HOOK),
    "an include": ("echo > team; git config include.path ../team", "team", CONFIG),
    "an include that is missing": ("git config includeIf.onbranch:main.path ../team", "team",
                                   CONFIG),
    "a worktree's include": ("git config extensions.worktreeConfig true; "
                             "git config --worktree include.path ../team", "team", CONFIG),
    "the user's config": ("mv ~/.gitconfig mine; ln -s $PWD/mine ~/.gitconfig", "mine", CONFIG),
}


@pytest.mark.parametrize("inside", [True, False])
@pytest.mark.parametrize("name", CASES)
def test_git_status_runs_nothing_that_a_command_wrote(repo, name, inside):
    script, path, attack = CASES[name]
    outside(repo, script)
    attack = f"f={path}; {attack}; touch tried"
    assert repo.works(attack) if inside else outside(repo, attack) == ""
    outside(repo, "test -e tried; git status")
    assert (repo.out / "ran").exists() != inside


@pytest.mark.parametrize("name", CASES)
def test_git_sees_no_change_and_none_is_left(repo, name):
    outside(repo, CASES[name][0])
    before, status = names(repo), outside(repo, "git status --short")
    running = repo.start("echo; read x")
    assert repo.sh("git status --short").stdout == status
    finish(running)
    assert (names(repo), outside(repo, "git status --short")) == (before, status)


def test_a_rule_opens_the_hooks(repo):
    outside(repo, "mkdir hooks; git config core.hooksPath hooks")
    assert not repo.works("touch hooks/new")
    assert repo.works("touch hooks/new", "--write", "hooks")


@pytest.mark.parametrize("value", ["/dev/null", ".", "''", "/nowhere", "../outside"])
def test_other_places_for_hooks_leave_the_workspace_writable(repo, value):
    outside(repo, f"git config core.hooksPath {value}")
    assert repo.works("touch new src/new")


def test_a_path_from_a_named_users_home_is_refused(repo):
    outside(repo, "git config core.hooksPath '~root/h'")
    for flags in [], ["--allow-commit"]:
        done = repo.sh("true", *flags)
        assert done.returncode == 125 and "write the path in full" in done.stderr
    assert repo.works("true", "-P", ":read-only")
