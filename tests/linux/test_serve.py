"""`cordon serve`, by its frames and through the two example clients."""

import asyncio
import base64
import os
import subprocess
from pathlib import Path

import client
import pytest
from frames import frame, framed, read_message
from lab import CLIENTS, CORDON, PRESET, eventually, with_mounts


class Serve:
    def __init__(self, lab):
        self.process = subprocess.Popen(
            lab.command("serve"), **lab.options(stdin=subprocess.PIPE, text=False))
        self.received = []

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, number, kind, **payload):
        self.write(frame(number, kind, **payload))

    def start(self, number, script, **fields):
        self.send(number, "spawn_request", command=["sh", "-c", script], **fields)

    def until(self, number, *kinds):
        """The payload of that command's next message of one of those kinds."""
        while True:
            for message in self.received:
                if message["id"] == number and message["type"] in kinds and "seen" not in message:
                    message["seen"] = True
                    return message["payload"]
            self.received.append(read_message(self.process.stdout))

    def end(self, number):
        return self.until(number, "exit", "error")

    def output(self, number, stream="stdout"):
        return b"".join(base64.b64decode(message["payload"]["data_b64"])
                        for message in self.received
                        if message["id"] == number and message["payload"].get("stream") == stream)


@pytest.fixture
def serve(lab):
    server = Serve(lab)
    yield server
    server.process.communicate(timeout=60)


def test_commands_run_at_once_each_with_its_own_policy(lab, serve):
    lab.make("out/secret")
    script = f"read x; cat {lab.out}/secret; touch made"
    serve.start(1, script, stdin_open=True, deny=[str(lab.out)])
    serve.start(2, script, stdin_open=True, profile=":read-only")
    for number in 1, 2:
        serve.until(number, "spawn_ready")
    for number in 1, 2:
        serve.send(number, "close_stdin")
    assert [serve.end(number)["exit_code"] for number in (1, 2)] == [0, 1]
    assert (serve.output(1), serve.output(2)) == (b"", b"original\n")
    assert b"denied" in serve.output(1, "stderr") and b"Read-only" in serve.output(2, "stderr")


def test_a_launch_sees_the_disk_as_it_is_at_its_request(lab, serve):
    for number in range(1, 4):
        lab.make(f"ws/{number}.env ws/{number}.txt")
        serve.start(number, f"cat {number}.env {number}.txt", deny=["*.env"])
        assert serve.end(number)["exit_code"] == 1 and serve.output(number) == b"original\n"


@pytest.mark.parametrize("before, change", [
    ("", "mkdir home/.ssh && mv out/key home/.ssh && ln -sf @home/.ssh/key ws/way"),
    ("home/.ssh>@out/a", "rm home/.ssh && ln -s @out home/.ssh"),
    ("home/.ssh/config", "echo IdentityFile @out/key > home/.ssh/config"),
    ("home/.ssh/", "echo IdentityFile @out/key > home/.ssh/config"),
    ("", "cp deny.toml cordon/config.toml"),
    ("", "sed -i s/kez/key/ cordon/config.toml"),
])
def test_the_same_request_again_sees_each_kind_of_change(lab, serve, before, change):
    lab.make(f"out/key out/a/ ws/way>@out/key cordon/ {before}")
    config = lab.expand('default_permissions = "p"\n[permissions.p]\nextends = ":workspace"\n'
                        'filesystem."@out/key" = "deny"\n')
    (lab.root / "deny.toml").write_text(config)
    if "sed" in change:
        (lab.cordon_home / "config.toml").write_text(config.replace("key", "kez"))
    for number in range(1, 6):
        if number == 4:
            subprocess.run(["sh", "-ec", lab.expand(change)], cwd=lab.root, check=True)
        serve.start(number, "cat way")
        assert serve.end(number)["exit_code"] == (0 if number < 4 else 1)


def test_a_mount_made_between_launches_is_seen(lab):
    lab.make("out/later/")
    os.mkfifo(lab.out / "go")
    lab.prefix = with_mounts(lab.expand(
        "{ (read x < @out/go; mount -t tmpfs none @out/later; touch @out/later/new; "
        "echo > @out/go) > /dev/null & }"))
    serve = Serve(lab)
    serve.start(1, f"ls {lab.out}/later")
    serve.end(1)
    (lab.out / "go").write_text("\n")
    (lab.out / "go").read_text()
    serve.start(2, f"ls {lab.out}/later")
    serve.end(2)
    assert (serve.output(1), serve.output(2)) == (b"", b"new\n")
    serve.process.communicate()


def test_a_slow_reader_holds_back_only_its_own_command(serve):
    serve.start(1, "head -c 1000000 /dev/zero", output_window=1000)
    serve.until(1, "output")
    serve.start(2, "head -c 5000000 /dev/zero")
    assert serve.end(2)["exit_code"] == 0
    assert (len(serve.output(1)), len(serve.output(2))) == (1000, 5000000)
    serve.send(1, "ack", bytes=500)
    serve.until(1, "output")
    serve.send(1, "terminate")
    assert serve.end(1)["ending"] == "cancelled" and len(serve.output(1)) == 1500


def test_a_command_that_does_not_read_stalls_no_other(serve):
    serve.start(1, "sleep 600", stdin_open=True)
    block = base64.b64encode(bytes(4 << 20)).decode()
    serve.send(1, "stdin", data_b64=block)
    serve.start(2, "echo other")
    assert serve.end(2)["exit_code"] == 0
    for _ in range(16):
        serve.send(1, "stdin", data_b64=block)
    assert "wait to be read" in serve.end(1)["message"]


def test_a_bad_request_fails_alone(serve):
    serve.start(99, "cat", stdin_open=True)
    bad = [({"command": []}, "no command"), ({"command": "sh"}, "must be an array"),
           ({"command": ["true"], "denny": []}, "unknown field `denny`"),
           ({"command": ["true"], "network": "proxy"}, "unknown value"),
           ({"command": ["true"], "timeout_ms": -1}, "timeout"),
           ({"command": ["true"], "output_window": 0}, "output_window"),
           ({"command": ["true"], "profile": "nope"}, "no profile"),
           ({"command": ["true"], "permission_profile": {"type": "disabled"}}, "no sandbox"),
           ({"command": ["no-such-command"]}, "not found")]
    for number, (payload, reason) in enumerate(bad, 1):
        serve.send(number, "spawn_request", **payload)
        assert reason in serve.end(number)["message"]
    deep = b'{"version":1,"id":50,"type":"spawn_request","payload":{"permission_profile":'
    for body, number in [(b"{", 0), (b'{"version": 2, "id": 40}', 40),
                         (deep + b"[" * 500000 + b"]" * 500000 + b"}}", 50),
                         (deep + b'{}, "deny": ["a"], "deny": []}}', 50)]:
        serve.write(framed(body))
        assert serve.end(number)["stage"] == "read_spawn_request"
    serve.start(41, "sleep 600")
    serve.send(41, "resize", rows=1, cols=1)
    assert "no terminal" in serve.end(41)["message"]

    serve.send(99, "stdin", data_b64="aGk=")
    serve.send(99, "close_stdin")
    assert serve.end(99)["exit_code"] == 0 and serve.output(99) == b"hi"


def test_endings_and_blocked_hosts(serve):
    serve.start(1, "sleep 600", timeout_ms=20)
    serve.start(2, "kill -9 $$")
    serve.start(3, "curl -s http://a.test/", allow_domains=["b.test"])
    assert [serve.end(number)["ending"] for number in (1, 2)] == ["timed_out", "signalled"]
    assert serve.end(3)["blocked"] == [
        {"host": "a.test:80", "reason": "no rule allows it", "remedy": "a.test"}]


def test_a_terminal(serve):
    serve.start(1, "stty size; read x; stty size", terminal={"rows": 10, "cols": 20})
    serve.until(1, "output")
    serve.send(1, "resize", rows=30, cols=40)
    serve.send(1, "stdin", data_b64="Cg==")
    serve.end(1)
    assert serve.output(1).split() == [b"10", b"20", b"30", b"40"]


@pytest.mark.parametrize("last, status", [(b"", 0), (b"\x09\0\0\0{", 125), (b"\xff" * 4, 125)])
def test_the_end_of_input_kills_what_runs(lab, serve, last, status):
    os.mkfifo(lab.ws / "held")
    serve.start(1, "(setsid sleep 600 > held &); sleep 600")
    with open(lab.ws / "held") as held:
        serve.process.communicate(last, timeout=60)
        assert held.read() == ""
    assert serve.process.returncode == status
    assert eventually(lambda: os.listdir(lab.ws) == ["held"])
    serve.process.communicate = lambda timeout: None


def test_the_python_client(lab, monkeypatch):
    async def echo(cordon, data):
        command = await cordon.spawn("cat", stdin_open=True, cwd=str(lab.ws))
        await command.write(data)
        await command.close_stdin()
        echoed = b"".join([part async for _, part in command])
        return echoed == data and command.exit["exit_code"] == 0

    async def main():
        async with client.Cordon(str(CORDON)) as cordon:
            with pytest.raises(client.CordonError, match="not found"):
                await cordon.spawn("no-such-command", cwd=str(lab.ws))
            return await asyncio.gather(*(echo(cordon, os.urandom(n * 300000)) for n in range(16)))

    for name, value in lab.env.items():
        monkeypatch.setenv(name, value)
    assert asyncio.run(main()) == [True] * 16


@pytest.mark.parametrize("language", CLIENTS)
def test_each_client_as_a_program(lab, language):
    lab.make("ws/a.env")
    done = lab.client(language, "sh", "-c", "seq 500000; cat a.env || exit 3")
    assert (done.returncode, done.stdout.split()[-1]) == (3, "500000") and "denied" in done.stderr
    assert "was not found" in lab.client(language, "no-such-command").stderr


def test_an_error_too_long_for_a_frame_still_ends_the_command(serve):
    serve.send(1, "spawn_request", command=["x" * ((8 << 20) - 100)])
    assert "too long for a frame" in serve.end(1)["message"]


def test_a_frame_of_brackets_is_refused_in_little_memory(serve):
    serve.write(framed(b'{"payload":' + b"[" * 4000000 + b"]" * 4000000 + b',"id":7}'))
    assert "32 levels" in serve.end(7)["message"]
    if PRESET == "linux":  # A sanitizer has memory of its own.
        status = Path(f"/proc/{serve.process.pid}/status").read_text()
        assert int(status.split("VmHWM:")[1].split()[0]) < 64 << 10
