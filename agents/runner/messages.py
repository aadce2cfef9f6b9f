"""The messages that a worker and its parent send each other through pipes.

A message is a pickle, preceded by its length. The parent sends a `WorkerRequest`, and the worker
answers it with a `WorkerReply`.
"""

import struct
from collections.abc import Callable
from typing import IO, Any, NamedTuple

_LENGTH_HEADER = struct.Struct("Q")


class WorkerRequest(NamedTuple):
    """A function for the worker to call, with its positional arguments."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class WorkerReply(NamedTuple):
    """What the function returned, or the exception that it raised."""

    result: Any = None
    error: Exception | None = None


def send_message(pipe: IO[bytes], message: bytes) -> None:
    """Write one message to a pipe."""
    pipe.write(_LENGTH_HEADER.pack(len(message)) + message)
    pipe.flush()


def receive_messages(pipe: IO[bytes], deliver: Callable[[bytes | None], Any]) -> None:
    """Pass each message from a pipe to `deliver`, and then None once the other side has gone."""
    with pipe:
        while True:
            header = pipe.read(_LENGTH_HEADER.size)
            if len(header) < _LENGTH_HEADER.size:
                break
            (length,) = _LENGTH_HEADER.unpack(header)
            message = pipe.read(length)
            if len(message) < length:
                break
            deliver(message)
    deliver(None)
