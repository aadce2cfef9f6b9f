"""The entry point of `p13`: it finds the subcommand, runs it, and reports what goes wrong.

A subcommand is a module of this package with `add_arguments(parser)` and `run(arguments)`. One
whose flags depend on each other also has `parse_arguments(parser, words)`. An error that a user can
mend is shown as one line, with no traceback.
"""

import argparse
import errno
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from p13agents.support.console import command_line, printable, set_output_encodings
from p13agents.support.garbage import collect_garbage_rarely
from p13env import InputError, __version__

# Each subcommand, with its line in `p13 --help`.
COMMANDS = {
    "train": "train agents: masked PPO, a baseline or a method of your own",
    "evaluate": "play agents on the same deals, and write a report",
    "solve": "prove which deals can be won",
    "export": "write games as a Minari data set",
    "advise": "rank the moves of a position",
    "play": "play in the terminal, or with --web in the browser",
    "gif": "write an agent's game as a GIF",
}
# The sentence that is added to the message when a subcommand is cut short.
_RESUME_HINTS = {
    "train": " Go on from the last checkpoint with --resume.",
    "evaluate": " Finished games are kept: the same command goes on from them.",
    "export": " No data set was written.",
    "solve": " Finished deals are kept: the same command goes on from them.",
}

_EXIT_SUCCESS = 0
_EXIT_FAILURE = 1
_EXIT_BAD_INPUT = 2
_EXIT_INTERRUPTED = 130  # as shells report SIGINT
_OUT_OF_ROOM_ERRNOS = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `p13`.

    Args:
        arguments: The words after "p13". By default they are this process's own.

    Returns:
        The exit status: 0 for success, 1 for a failure, 2 for bad input, and 130 after Ctrl-C.
    """
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = words[0] if words else "--help"
    resume_hint = _RESUME_HINTS.get(command, "")
    set_output_encodings()
    collect_garbage_rarely()

    # A scheduler's SIGTERM is taken as Ctrl-C, so that the work stops as cleanly.
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = _EXIT_SUCCESS
    try:
        status = _run_command(command, words[1:])
        sys.stdout.flush()
        return status
    except InputError as error:
        _print_error(str(error))
        return _EXIT_BAD_INPUT
    except MemoryError:
        _print_error(f"there is not enough memory: ask for less at once.{resume_hint}")
        return _EXIT_FAILURE
    except KeyboardInterrupt:
        print(f"\nStopped.{resume_hint}", file=sys.stderr)
        return _EXIT_INTERRUPTED
    except OSError as error:
        if _is_closed_pipe(error):  # the reader, such as `head`, has had enough
            _discard_further_output()
            return status
        _print_error(_describe_os_error(error, resume_hint))
        return _EXIT_FAILURE
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


class _Parser(argparse.ArgumentParser):
    """A parser whose errors are reported in one line, as all others are."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def _run_command(command: str, command_arguments: list[str]) -> int:
    """Parse a subcommand's arguments, run it, and return its exit status."""
    if command not in COMMANDS:
        # This prints the help or the version and exits, or else raises an error.
        _top_level_parser().parse_args([command])

    # Only this subcommand's module is imported, so that it loads no library that it does not need.
    module = importlib.import_module(f"p13agents.cli.{command}")
    parser = _Parser(f"p13 {command}", description=module.__doc__, allow_abbrev=False)
    module.add_arguments(parser)
    parser.set_defaults(command_line=command_line(["p13", command, *command_arguments]))
    parse = getattr(module, "parse_arguments", _Parser.parse_intermixed_args)
    status = module.run(parse(parser, command_arguments))
    return status or _EXIT_SUCCESS


def _top_level_parser() -> argparse.ArgumentParser:
    """Return the parser of `p13` itself, which knows only the subcommands' names."""
    parser = _Parser("p13", description="Pyramid13: a card game as a benchmark for agents.")
    parser.add_argument("--version", action="version", version=f"p13env {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for command, summary in COMMANDS.items():
        subparsers.add_parser(command, help=summary)
    return parser


def _is_closed_pipe(error: OSError) -> bool:
    """Return whether an error means that the reader of the standard output has gone."""
    if isinstance(error, BrokenPipeError):
        return True
    # Windows reports it as an invalid argument.
    is_windows_report = sys.platform == "win32" and error.errno == errno.EINVAL
    return is_windows_report and not error.filename and not sys.stdout.isatty()


def _discard_further_output() -> None:
    """Send the standard output nowhere, so that Python's flush at exit does not fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _describe_os_error(error: OSError, resume_hint: str) -> str:
    """Return the message for an error of the system, such as a full disk."""
    message = f"{error.strerror or error}."
    if error.filename:
        message = f"{error.filename}: {message}"
    if error.errno in _OUT_OF_ROOM_ERRNOS:
        message += f" Make room.{resume_hint}"
    return message


def _print_error(message: str) -> None:
    """Show an error's message on the standard error."""
    print(f"error: {printable(message)}", file=sys.stderr)
