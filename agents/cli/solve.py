"""Find a winning line for each deal, or prove that there is none, with the stock's order known."""

import argparse
import contextlib
import json
import os
import sys
from collections import Counter
from collections.abc import Iterator

from p13agents.cli.flags import add_rules, add_workers, rules_of, whole_number
from p13agents.evaluation.analysis.ceiling import SOLVED_A_JOB, solve_all
from p13agents.evaluation.deals import choose_deals
from p13agents.runner import open_runner
from p13agents.runner.journal import Journal, cache_folder, key_of, open_journal
from p13agents.support.console import progress_bar
from p13agents.support.wording import moves_in_words
from p13env import InputError, Rules, State
from p13env.toolkit.game import with_sight
from p13env.toolkit.solver import check_budget
from p13env.toolkit.support import MAX_SMALL_FILE_BYTES, read_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "deals",
        metavar="FILE",
        help="one deal a line (- for standard input); or test, validation or a deal's number",
    )
    add(
        "--games",
        type=whole_number,
        metavar="N",
        help="the first N deals; from a number, 1 by default",
    )
    add("--json", action="store_true", help="print one JSON object a deal")
    add("--after", type=int, nargs="+", default=[], metavar="ACTION", help="play these moves first")
    add(
        "--budget", type=whole_number, metavar="N",
        help='give up on a deal, as "unknown", after this many nodes (default: never)',
    )  # fmt: skip
    add_rules(parser)
    add_workers(parser)


def run(arguments: argparse.Namespace) -> None:
    rules, budget = with_sight(rules_of(arguments), "standard"), check_budget(arguments.budget)
    workers = arguments.workers
    try:
        deals = choose_deals(arguments.deals, arguments.games, count=1)
    except InputError:
        if not _holds_position(arguments.deals, rules_of(arguments)):
            raise
        raise InputError(
            f"{arguments.deals} holds a position, not a whole deal: rank its moves with p13 advise"
        ) from None
    key = key_of(deals.describe(), deals.label(0), rules, budget, arguments.after)
    if len(deals) <= SOLVED_A_JOB and workers is None and not arguments.ray:
        workers = 0  # starting others would take longer than most such jobs
    counts: Counter[str] = Counter()
    with (
        _journal(key, len(deals)) as journal,
        open_runner(workers, arguments.ray, journal) as runner,
        progress_bar("solving", len(deals), len(deals) > 1 and not sys.stdout.isatty()) as bar,
    ):
        for index, (verdict, actions) in enumerate(
            solve_all(deals.items, rules, budget, runner, arguments.after)
        ):
            counts[verdict] += 1
            bar.advance(1)
            label = deals.label(index)
            if arguments.json:
                print(json.dumps({"verdict": verdict, "actions": actions, "deal": label}))
                continue
            moves = f" in {len(actions)} moves" * bool(actions)
            print(f"deal {label if isinstance(label, int) else index + 1}: {verdict}{moves}")
            if len(deals) == 1:
                start = State(deals.items[0], **rules.as_dict())
                line = moves_in_words(start, arguments.after + actions)
                for number, words in list(enumerate(line, 1))[len(arguments.after) :]:
                    print(f"{number:3}. {words}")
    if len(deals) > 1 and not arguments.json:
        print(
            ", ".join(f"{counts[name]:,} {name}" for name in ("winnable", "unwinnable", "unknown"))
        )


def _holds_position(path: str, rules: Rules) -> bool:
    with contextlib.suppress(InputError):
        if os.path.isfile(path):  # noqa: PTH113 - a pipe cannot be read twice
            State.parse(read_text(path, MAX_SMALL_FILE_BYTES), **rules.as_dict())
            return True
    return False


@contextlib.contextmanager
def _journal(key: str, deals: int) -> Iterator[Journal | None]:
    with contextlib.ExitStack() as stack:
        journal = None
        if deals > 1:
            with contextlib.suppress(InputError):  # the same command is running already
                folder = cache_folder(f"solve-{key}")
                journal = stack.enter_context(open_journal(folder, temporary=True))
        yield journal
