"""The command `p13`.

Each subcommand is a module of the same name with two functions: `add_arguments(parser)`, and
`run(arguments)`, which may return an exit status. The module's docstring is shown by `--help`.
`dispatch.py` lists the subcommands, and turns their errors into messages.
"""

from p13agents.support.interrupts import no_traceback_on_ctrl_c

with no_traceback_on_ctrl_c():
    from p13agents.cli.dispatch import COMMANDS, main

__all__ = ["COMMANDS", "main"]
