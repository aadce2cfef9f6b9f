"""Putting a benchmark's table into its place in a docs page."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table."""
    rule = ["---"] * len(header)
    return "\n".join(_table_line(cells) for cells in [header, rule, *rows])


def _table_line(cells: Sequence[object]) -> str:
    return "| " + " | ".join(str(cell) for cell in cells) + " |"


def as_code(names: Iterable[str]) -> list[str]:
    """Return the names between backticks, as the docs write agents and tasks."""
    return [f"`{name}`" for name in names]


def _block(name: str) -> re.Pattern[str]:
    return re.compile(rf"<!-- {name} -->\n(.*?)<!-- end -->", re.DOTALL)


def published(page: str, name: str) -> str:
    """Return the text that `publish` last put into a page under this name."""
    return "".join(_block(name).findall((ROOT / page).read_text("utf-8")))


def publish(page: str, name: str, text: str) -> None:
    """Print `text`, and put it between the page's `<!-- name -->` and `<!-- end -->`."""
    print(text, end="\n\n", flush=True)
    path = ROOT / page
    new_block = f"<!-- {name} -->\n{text}\n<!-- end -->"
    updated, n_blocks = _block(name).subn(lambda _: new_block, path.read_text("utf-8"))
    if n_blocks != 1:
        raise SystemExit(f"{page} needs exactly one <!-- {name} --> block")
    path.write_text(updated, "utf-8")
