"""What real tools' failures are put down to, through `serve` and on a terminal."""

import asyncio
import os
import socket
import subprocess
import tempfile

import client
import pytest
from lab import CLIENTS, CORDON
from real_work import write

GIT = "git -c user.name=n -c user.email=n@example.com"


@pytest.fixture
def end_of(lab, monkeypatch):
    for name, value in {**lab.env, "PATH": f"/usr/bin:/bin:{os.environ['PATH']}"}.items():
        monkeypatch.setenv(name, value)

    async def run(script, **fields):
        async with client.Cordon(str(CORDON)) as cordon:
            command = await cordon.spawn("sh", "-c", lab.expand(script), cwd=str(lab.ws), **fields)
            output = b"".join([part async for _, part in command])
            return {"hint": None, "output": output, **command.exit}
    return lambda script, **fields: asyncio.run(run(script, **fields))


@pytest.mark.parametrize("script, cause, subject, way_out", [
    ("touch @out/new", "read_only_path", "@out/new", "--write @out"),
    ("echo > ../out/file", "read_only_path", "@out/file", "--write @out/file"),
    ("cp ../out/file link/copy", "read_only_path", "@out/copy", "--write @out"),
    ("python3 -c 'open(\"link/file\", \"w\")'", "read_only_path", "@out/file", "--write @out/file"),
    ("node -e 'fs.mkdirSync(\"link/a/b\", {recursive: true})'", "read_only_path", "@out/a/b",
     "--write @out"),
    ("cargo new -q --vcs none link/p", "read_only_path", "@out/p", "--write @out"),
    ("seq 100000; cat $(echo a).env", "denied_path", "@ws/a.env", "(--deny *.env)"),
    ("cat $HOME/.ssh/id", "credentials", "@home/.ssh/id", "outside the sandbox"),
    ("git init", "protected_git", "@ws/.git", "`git init` outside"),
    ("curl http://example.invalid", "network_off", "network", "--allow-domain"),
    ("python3 -c 'import socket; socket.gethostbyname(\"example.invalid\")'", "network_off",
     "network", "--net on"),
])
def test_a_failure_is_put_down_to_its_rule(lab, end_of, script, cause, subject, way_out):
    lab.make("out/file ws/a.env ws/link>@out home/.ssh/id")
    end = end_of(script, deny=["*.env"])
    assert end["hint"], end
    assert (end["hint"]["cause"], end["hint"]["subject"]) == (cause, lab.expand(subject))
    assert lab.expand(way_out) in end["hint"]["text"]
    if way_out.startswith("--write"):
        end = end_of(script, write=[end["hint"]["text"].split()[-1]])
        assert (end["exit_code"], end["hint"]) == (0, None)


@pytest.mark.parametrize("script", [
    "g++ -c wrong.cpp -o /tmp/wrong.o", "gcc absent.c", "python3 -m unittest test_wrong",
    "python3 -m pytest test_wrong.py", "node -e 'require(\"./absent\")'", "./wrong.cpp", "absent",
    "git log", "cat ~/.aws/config", "grep absent /etc/passwd", "curl http://localhost:1", "false",
    "cat /tmp/no-such-file-anywhere", "cat ~/.ssh/id; exit 0"])
def test_an_ordinary_failure_or_a_success_gets_no_hint(lab, end_of, script):
    lab.make("home/.ssh/id")
    write(lab.ws, {
        "wrong.cpp": '#include <vector>\nstd::vector<int> v("/etc/a: Read-only file system");\n',
        "test_wrong.py": """import unittest
class Wrong(unittest.TestCase):
    def test_text(self):
        self.assertEqual("curl: Could not resolve host", "'/etc/a': Read-only file system")
"""})
    end = end_of(script)
    assert (end["exit_code"] == 0, end["hint"]) == (script.endswith("exit 0"), None), end


def test_a_commit_is_pointed_to_allow_commit_and_a_hook_is_not(lab, end_of):
    subprocess.run(["git", "init", "-q"], check=True, **lab.options())
    commit = f"{GIT} commit --allow-empty -m one"
    assert "--allow-commit" in end_of(commit)["hint"]["text"]
    assert end_of(commit, allow_commit=True)["exit_code"] == 0
    for script in "git config a.b c", "touch .git/hooks/pre-commit":
        for allowed in False, True:
            hint = end_of(script, allow_commit=allowed)["hint"]
            assert hint["cause"] == "protected_git" and "--" not in hint["text"].split(";")[-1]


@pytest.mark.parametrize("folder", ["ws/sub", "out/linked"])
def test_so_is_a_commit_from_a_subfolder_or_a_linked_worktree(lab, end_of, folder):
    commit = f"{GIT} commit --allow-empty -m one"
    subprocess.run(["sh", "-c", f"git init && {commit} && mkdir sub && "
                    "git worktree add ../out/linked"], check=True, **lab.options())
    lab.ws = lab.root / folder
    assert "; --allow-commit" in end_of(commit)["hint"]["text"]
    assert end_of(commit, allow_commit=True)["exit_code"] == 0


def test_the_private_tmp(end_of):
    with tempfile.NamedTemporaryFile(dir="/tmp") as file:
        hint = end_of(f"cat {file.name}")["hint"]
        assert hint["cause"] == "private_tmp" and hint["text"].endswith(f"--read {file.name}")
        assert end_of(f"cat {file.name}", read=[file.name])["exit_code"] == 0


def test_a_host_socket(lab, end_of):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(lab.out / "s"))
        server.listen()
        for script in ("node -e 'net.connect(\"@out/s\")'", "tmux -S @out/s ls",
                       "python3 -c 'import socket, sys; socket.socket(1).connect(sys.argv[1])' "
                       "@out/s"):
            end = end_of(script)
            assert end["hint"] and end["hint"]["cause"] == "host_socket", end


def test_a_link_draws_out_nothing_of_a_hidden_folder(lab, end_of):
    lab.make("home/.ssh/link>@out/secret-name out/secret-name ws/way>@home/.ssh")
    texts = {end_of(f"echo \"x: 'way/{name}': Read-only file system\"; exit 1")["hint"]["text"]
             .replace(name, "NAME") for name in ("link", "absent")}
    assert len(texts) == 1 and "secret-name" not in texts.pop()


def last_line_on_a_terminal(lab, script):
    shown = lab.on_a_terminal(script)
    assert shown.count("cordon:") <= 1
    return shown.strip().splitlines()[-1]


def test_only_a_run_on_a_terminal_ends_with_the_hint(lab):
    script = "touch @out/a @out/b"
    assert last_line_on_a_terminal(lab, script).startswith(lab.expand("cordon: hint: @out/b is"))
    assert last_line_on_a_terminal(lab, script + "; exit 0").startswith("touch:")
    lab.make("home/.ssh/id")
    assert "cordon:" not in lab.sh("cat ~/.ssh/id").stderr


@pytest.mark.parametrize("language", CLIENTS)
def test_each_client_prints_the_hint(lab, language):
    done = lab.client(language, "touch", lab.out / "a")
    assert f"hint: {lab.out}/a is read-only" in done.stderr
