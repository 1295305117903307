"""Launches through the library and through `cordon serve`, each kept warm in a child."""

import json
import subprocess
import time


class Child:
    def __init__(self, *command: str) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        bufsize=1 << 20)
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout

    def send(self, data: bytes) -> None:
        self.input.write(data)
        self.input.flush()


def through_library(launcher: Child) -> float:
    """In milliseconds, as is the next."""
    launcher.send(b"\n")
    return float(launcher.output.readline())


def through_serve(server: Child, *command: str, **policy: list[str]) -> float:
    """Reads every frame, and parses the last."""
    payload: dict[str, object] = {"command": command, **policy}
    body = json.dumps({"version": 1, "id": 1, "type": "spawn_request", "payload": payload}).encode()
    start = time.perf_counter()
    server.send(len(body).to_bytes(4, "little") + body)
    while True:
        frame = server.output.read(int.from_bytes(server.output.read(4), "little"))
        if len(frame) < 1000 and (b'"exit"' in frame or b'"error"' in frame):
            elapsed = time.perf_counter() - start
            assert json.loads(frame)["payload"].get("exit_code") == 0, frame
            return elapsed * 1000
