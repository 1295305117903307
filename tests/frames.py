"""The frames of `cordon serve`."""

import json


def framed(body):
    return len(body).to_bytes(4, "little") + body


def frame(number, kind, **payload):
    message = {"version": 1, "id": number, "type": kind, "payload": payload}
    return framed(json.dumps(message).encode())


def read_message(stream):
    """None once the stream has ended."""
    size = int.from_bytes(stream.read(4), "little")
    body = stream.read(size)
    return json.loads(body) if body and len(body) == size else None
