"""A client for `cordon serve`. Run it to see a command's output: python3 client.py echo hello"""

import asyncio
import base64
import itertools
import json
import sys
from collections.abc import AsyncIterator
from typing import Any

Payload = dict[str, Any]
WINDOW = 1 << 20  # How much of one command's output may wait here, unread.
CHUNK = 1 << 20


class CordonError(Exception):
    pass


class Command:
    """A running command. Iterate over it for its output; `exit` is set when that ends."""

    def __init__(self, server: "Cordon", number: int) -> None:
        self.exit: Payload | None = None
        self._server, self._number = server, number
        self._inbox: asyncio.Queue[tuple[str, Payload]] = asyncio.Queue()

    async def _next(self) -> tuple[str, Payload]:
        kind, payload = await self._inbox.get()
        if kind == "error":
            raise CordonError(payload["message"])
        return kind, payload

    async def _send(self, kind: str, **payload: Any) -> None:
        await self._server._send(self._number, kind, payload)

    async def __aiter__(self) -> AsyncIterator[tuple[str, bytes]]:
        """Yields "stdout" or "stderr", and the bytes."""
        while self.exit is None:
            kind, payload = await self._next()
            if kind == "exit":
                self.exit = payload
                return
            data = base64.b64decode(payload["data_b64"])
            await self._send("ack", bytes=len(data))
            yield payload["stream"], data

    async def write(self, data: bytes) -> None:
        for start in range(0, len(data), CHUNK):
            await self._send("stdin", data_b64=base64.b64encode(data[start:start + CHUNK]).decode())

    async def close_stdin(self) -> None:
        await self._send("close_stdin")

    async def resize(self, rows: int, cols: int) -> None:
        await self._send("resize", rows=rows, cols=cols)

    async def terminate(self) -> None:
        await self._send("terminate")


class Cordon:
    """`async with Cordon() as cordon`. For another machine: Cordon("ssh", HOST, "cordon")."""

    def __init__(self, *program: str) -> None:
        self._program = program or ("cordon",)
        self._commands: dict[int, Command] = {}
        self._numbers = itertools.count(1)

    async def __aenter__(self) -> "Cordon":
        pipe = asyncio.subprocess.PIPE
        self._process = await asyncio.create_subprocess_exec(
            *self._program, "serve", stdin=pipe, stdout=pipe)
        assert self._process.stdin and self._process.stdout
        self._requests = self._process.stdin
        self._reader = asyncio.create_task(self._read(self._process.stdout))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._requests.close()  # This kills what still runs.
        await self._reader
        await self._process.wait()

    async def spawn(self, *command: str, **request: Any) -> Command:
        """`request` has the fields of docs/serve.md, such as cwd, deny and allow_commit."""
        if self._reader.done():
            raise CordonError("cordon serve has ended")
        number = next(self._numbers)
        started = self._commands[number] = Command(self, number)
        await started._send("spawn_request", command=command, output_window=WINDOW, **request)
        await started._next()
        return started

    async def _send(self, number: int, kind: str, payload: Payload) -> None:
        body = json.dumps({"version": 1, "id": number, "type": kind, "payload": payload}).encode()
        self._requests.write(len(body).to_bytes(4, "little") + body)
        await self._requests.drain()

    async def _read(self, answers: asyncio.StreamReader) -> None:
        try:
            while True:
                size = int.from_bytes(await answers.readexactly(4), "little")
                message = json.loads(await answers.readexactly(size))
                if command := self._commands.get(message["id"]):
                    command._inbox.put_nowait((message["type"], message["payload"]))
                if message["type"] in ("exit", "error"):
                    self._commands.pop(message["id"], None)
        except asyncio.IncompleteReadError:
            for command in self._commands.values():
                command._inbox.put_nowait(("error", {"message": "cordon serve has ended"}))


async def main(arguments: list[str]) -> int:
    async with Cordon() as cordon:
        command = await cordon.spawn(*arguments, deny=["**/*.env"], timeout_ms=30_000)
        async for stream, data in command:
            (sys.stdout if stream == "stdout" else sys.stderr).buffer.write(data)
        assert command.exit
        if hint := command.exit.get("hint"):
            print("hint:", hint["text"], file=sys.stderr)
        return int(command.exit["exit_code"]) if command.exit["ending"] == "exited" else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1:])))
