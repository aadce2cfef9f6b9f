"""Work out the exact chance of each held-out deal of the ladder, for p13env/game/optimum.json.xz.

    python benchmarks/ladder_optimum.py solve [RUNG ...]   # solves the pieces that are missing
    python benchmarks/ladder_optimum.py write              # packs them, and tabulates them

Each piece of 100 deals is kept in build/ladder-optimum, so a command that was stopped goes on where
it was. Several commands may run at once, since each takes the pieces in an order of its own.
"""

import argparse
import json
import lzma
import random
from collections.abc import Sequence
from pathlib import Path

from pages import ROOT, publish, table

from p13agents.evaluation.analysis.ceiling import shipped_verdicts
from p13agents.evaluation.records import WINNABLE
from p13agents.evaluation.statistics.intervals import student
from p13agents.support.console import progress_bar
from p13agents.support.storage import read_json, write_json
from p13env import Rules, State
from p13env.game.optimum import FORMAT, OPTIMUM, SOLVED_DEALS, shipped_chances, stock_orders
from p13env.toolkit.game import LADDER
from p13env.toolkit.solver import FairPlay

PIECES = ROOT / "build" / "ladder-optimum"
DEALS_PER_PIECE = 100
RUNGS = [task.name for task in LADDER]


def pieces_of(deals: range) -> list[range]:
    """Cut consecutive deals into pieces."""
    firsts = range(0, len(deals), DEALS_PER_PIECE)
    return [deals[first : first + DEALS_PER_PIECE] for first in firsts]


def piece_file(rung: str, piece: range) -> Path:
    """Return the file that keeps a solved piece."""
    return PIECES / f"{rung}-{piece.start}.json"


def count_wins(rung: str, deal: int) -> int:
    """Return the number of the stock's orders in which the best fair play wins a deal."""
    chance = FairPlay().best_chance(State(deal, task=rung))
    return round(chance * stock_orders(rung))


def solve(rungs: Sequence[str]) -> None:
    """Solve the pieces that have no file yet."""
    PIECES.mkdir(parents=True, exist_ok=True)
    for rung in rungs:
        pieces = [piece for deals in SOLVED_DEALS.values() for piece in pieces_of(deals)]
        random.shuffle(pieces)
        with progress_bar(rung, len(pieces) * DEALS_PER_PIECE, enabled=True) as bar:
            for piece in pieces:
                if not piece_file(rung, piece).exists():
                    wins = [count_wins(rung, deal) for deal in piece]
                    write_json(piece_file(rung, piece), {"format": FORMAT, "wins": wins})
                bar.advance(len(piece))


def solved_wins(rung: str, deals: range) -> list[int]:
    """Read the wins of these deals from their pieces' files."""
    wins = []
    for piece in pieces_of(deals):
        if not piece_file(rung, piece).exists():
            raise SystemExit(f"{rung} is not solved yet: run this with `solve {rung}` first")
        wins += read_json(piece_file(rung, piece), FORMAT)["wins"]
    return wins


def write() -> None:
    """Write the package's data file."""
    wins = {
        rung: {split: solved_wins(rung, deals) for split, deals in SOLVED_DEALS.items()}
        for rung in RUNGS
    }
    text = json.dumps({"format": FORMAT, "wins": wins}, separators=(",", ":"))
    OPTIMUM.write_bytes(lzma.compress(text.encode(), preset=9))


def publish_optimum() -> None:
    """Tabulate the chances and the verdicts that ship."""
    test_deals = SOLVED_DEALS["test"]
    rows = []
    for rung in LADDER:
        optima = []
        for deals in SOLVED_DEALS.values():
            mean, low, high = student(shipped_chances(deals, rung.name))
            optima.append(f"{mean:.2%} ({100 * low:.1f}–{100 * high:.1f})")
        chances = shipped_chances(test_deals, rung.name)
        is_winnable = shipped_verdicts(test_deals, Rules(**rung.options)) == WINNABLE
        shares = [is_winnable.mean(), (chances == 0).mean(), (chances == 1).mean()]
        rows.append([f"`{rung.name}`", *optima, *(f"{share:.2%}" for share in shares)])
    optimum_heads = [f"optimum, {split} deals" for split in SOLVED_DEALS]
    share_heads = ["ceiling, test deals", "test deals with no chance", "with a sure win"]
    publish("docs/ladder.md", "optimum", table(["task", *optimum_heads, *share_heads], rows))


def main() -> None:
    """Run the part that the command line names."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["solve", "write"])
    parser.add_argument("rungs", nargs="*", metavar="RUNG", help="for solve (default: all three)")
    arguments = parser.parse_args()
    if not set(arguments.rungs) <= set(RUNGS):
        parser.error(f"the rungs are {', '.join(RUNGS)}")

    if arguments.part == "solve":
        solve(arguments.rungs or RUNGS)
    else:
        write()
        publish_optimum()


if __name__ == "__main__":
    main()
