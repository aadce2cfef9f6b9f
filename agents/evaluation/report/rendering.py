"""Fill in the Jinja templates in `templates/`, and define the filters that they use."""

import base64
import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2

from p13agents.evaluation.games_csv import FORMAT
from p13agents.evaluation.report.latex import as_latex
from p13agents.evaluation.report.roster import MOST_AGENTS
from p13agents.evaluation.statistics.tables import difference_cell, task_name
from p13agents.support.console import printable
from p13agents.support.tabular import Table
from p13env.toolkit.game import is_rung
from p13env.toolkit.solver import LOSING_MOVE_KINDS

_TEMPLATES = Path(__file__).parent / "templates"

# One table or chart in each of its formats: a file's contents, by its suffix.
FileFormats = dict[str, bytes]


def render(template: str, **variables: Any) -> str:
    """Return the HTML of the template with this file name."""
    return _environment().get_template(template).render(variables)


def table_files(table: Table) -> FileFormats:
    """Return a table as a LaTeX file and as a Markdown file."""
    return {"tex": as_latex(table).encode(), "md": table.as_markdown().encode()}


@functools.cache
def _environment() -> jinja2.Environment:
    """Return the templates, with their filters and constants."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "css_percent": _css_percent,
        "data_url": _data_url,
        "difference_cell": difference_cell,
        "printable": printable,
        "svg_points": _svg_points,
        "table_files": table_files,
        "task_name": task_name,
        "with_commas": _with_commas,
    }
    environment.tests["rung"] = is_rung
    environment.globals |= {
        "FORMAT": FORMAT,
        "LOSING_MOVE_KINDS": LOSING_MOVE_KINDS,
        "MOST_AGENTS": MOST_AGENTS,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _css_percent(share: float) -> str:
    """Write a share of a width or a height, such as "12.50%"."""
    return f"{share:.2%}"


def _data_url(content: bytes) -> str:
    """Return an address that holds a file's contents.

    A browser saves such a link. It would open a link to a file beside a page on disk instead.
    """
    return f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}"


def _svg_points(points: Iterable[Sequence[float]]) -> str:
    """Write points as an SVG polygon takes them."""
    return " ".join(f"{x:g},{y:g}" for x, y in points)


def _with_commas(number: int) -> str:
    """Write a number with commas between its thousands."""
    return f"{number:,}"
