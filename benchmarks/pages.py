"""Putting a benchmark's table into its place in a docs page."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(page: str, name: str, text: str) -> None:
    """Print `text`, and put it between the page's `<!-- name -->` and `<!-- end -->`."""
    print(text, end="\n\n", flush=True)
    path = ROOT / page
    block = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    updated, found = block.subn(lambda old: f"{old[1]}{text}\n{old[2]}", path.read_text("utf-8"))
    if found != 1:
        raise SystemExit(f"{page} needs exactly one <!-- {name} --> block")
    path.write_text(updated, "utf-8")
