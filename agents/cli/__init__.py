"""`p13`: one small module a command, with `add_arguments` and `run`, which may return a status."""

import argparse
import errno
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from p13agents.support.console import command_line, printable
from p13env import InputError, __version__

COMMANDS = {
    "train": "train a masked PPO agent",
    "evaluate": "play agents on the same deals, and write a report",
    "solve": "prove which deals can be won",
    "export": "write games as a Minari data set",
    "advise": "rank the moves of a position",
    "play": "play in the terminal",
    "gif": "write an agent's game as a GIF",
}
_GOING_ON = {
    "train": " Go on from the last checkpoint with --resume.",
    "evaluate": " Finished games are kept: the same command goes on from them.",
    "export": " No data set was written.",
    "solve": " Finished deals are kept: the same command goes on from them.",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would give a pipe or a file its old code page, which has no suits.
            is_chosen = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=None if is_chosen else "utf-8", errors="replace")
    going_on = _GOING_ON.get(arguments[0], "") if arguments else ""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = 0
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
        return status
    except InputError as error:
        return _fail(str(error), 2)
    except MemoryError:
        return _fail(f"there is not enough memory: ask for less at once.{going_on}", 1)
    except KeyboardInterrupt:
        print(f"\nStopped.{going_on}", file=sys.stderr)
        return 130
    except OSError as error:
        if _is_closed_pipe(error):  # the reader, such as `head`, has had enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return status
        where = f"{error.filename}: " if error.filename else ""
        full = error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
        return _fail(f"{where}{error.strerror or error}.{f' Make room.{going_on}' * full}", 1)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _is_closed_pipe(error: OSError) -> bool:
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (on_windows and not sys.stdout.isatty())


def _fail(message: str, code: int) -> int:
    print(f"error: {printable(message)}", file=sys.stderr)
    return code


def _dispatch(arguments: list[str]) -> int:
    name = arguments[0] if arguments else "--help"
    if name not in COMMANDS:
        parser = _Parser("p13", description="Pyramid13: a card game as a benchmark for agents.")
        parser.add_argument("--version", action="version", version=f"p13env {__version__}")
        commands = parser.add_subparsers(metavar="COMMAND", required=True)
        for command, summary in COMMANDS.items():
            commands.add_parser(command, help=summary)
        parser.parse_args([name])
    module = importlib.import_module(f".{name}", __name__)  # so that each loads only its own needs
    parser = _Parser(f"p13 {name}", description=module.__doc__, allow_abbrev=False)
    module.add_arguments(parser)
    parser.set_defaults(command_line=command_line(["p13", *arguments]))
    return module.run(parser.parse_intermixed_args(arguments[1:])) or 0
