"""`report.html`: one file, which needs no network."""

from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from p13env.plain.variant import Rules
from p13env.solver.post_mortem import KINDS

from ..evaluation.deals import Deals
from ..evaluation.losing_moves import Findings
from ..evaluation.matches import Match
from ..support.console import printable
from ..support.storage import replacing
from ..support.wording import duration, percent, points, span
from . import charts
from .replays import choose_replays

_FOLDER = Path(__file__).parent


def write_report(
    path: Path,
    summary: dict[str, Any],
    matches: list[Match],
    deals: Deals,
    findings: list[Findings],
) -> None:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"percent": percent, "points": points, "span": span, "duration": duration}
    pages.filters |= {"text": printable, "number": "{:,}".format}
    rules = Rules(**summary["rules"])
    drawn = charts.solo_charts if rules.players == 1 else charts.table_charts
    page = pages.get_template("page.html.jinja").render(
        summary=summary,
        rules=rules,
        ranking=sorted(summary["agents"].items(), key=lambda item: -item[1]["win_rate"]),
        charts={
            name: Markup(charts.as_svg(chart)) for name, chart in drawn(summary, matches).items()
        },
        kinds=KINDS,
        replays=choose_replays(matches, deals, rules, findings),
        style=Markup((_FOLDER / "page.css").read_text("utf-8")),
        script=Markup((_FOLDER / "replays.js").read_text("utf-8")),
    )
    with replacing(path, "utf-8") as file:
        file.write(page)
