"""`report.html`, which needs no other file and no network, and its tables and charts as files."""

import functools
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from p13env.plain.tasks import find_task
from p13env.solver.post_mortem import KINDS

from ..evaluation.results import Result
from ..evaluation.tables import Summary, ranking, setting
from ..support.console import printable
from ..support.storage import replacing, write_bytes
from ..support.tabular import Table
from ..support.wording import percent, points, span
from . import charts, suite_charts, tables
from .drawing import MOST_AGENTS, Chart, as_pdf_and_svg
from .replays import choose_replays

PAGE, FILES = "report.html", "report_files"
_SOURCES = Path(__file__).parent


def write_report(folder: Path, summary: Summary, results: list[Result]) -> None:
    if "tasks" not in summary:
        _write_game(folder / PAGE, folder / FILES, summary, results[0], suite=None)
        return
    names = {task: find_task(task).name for task in summary["tasks"]}
    exhibits = suite_charts.suite_charts(summary), tables.suite_tables(summary)
    links = {name: f"{FILES}/{name}/{PAGE}" for name in names.values()}
    _write_page("suite", folder / PAGE, folder / FILES, summary, *exhibits, links=links)
    for (task, name), result in zip(names.items(), results, strict=True):
        own = folder / FILES / name
        _write_game(own / PAGE, own, summary["tasks"][task], result, suite=f"../../{PAGE}")


def _write_game(
    page: Path, files: Path, summary: Summary, result: Result, suite: str | None
) -> None:
    kind = "solo" if result.rules.players == 1 else "tournament"
    exhibits = charts.game_charts(summary, result), tables.game_tables(summary)
    replays = choose_replays(result, ranking(summary))
    _write_page(
        kind, page, files, summary, *exhibits, rules=result.rules, replays=replays, suite=suite
    )


def _write_page(
    kind: str,
    page: Path,
    files: Path,
    summary: Summary,
    drawn: dict[str, Chart],
    tabled: dict[str, Table],
    **more: Any,
) -> None:
    files.mkdir(parents=True)
    pictures = {}
    for name, chart in drawn.items():
        pdf, svg = as_pdf_and_svg(chart)
        write_bytes(files / f"{name}.pdf", pdf)
        write_bytes(files / f"{name}.svg", svg.encode())
        pictures[name] = Markup(svg[svg.index("<svg") :])
    for name, table in tabled.items():
        write_bytes(files / f"{name}.tex", table.as_latex().encode())
        write_bytes(files / f"{name}.md", table.as_markdown().encode())
    text = (
        _templates()
        .get_template(f"{kind}.html.jinja")
        .render(
            summary=summary,
            setting=setting(summary),
            ranking=ranking(summary),
            charts=pictures,
            tables=tabled,
            files=files.relative_to(page.parent).as_posix(),
            **more,
        )
    )
    with replacing(page, "utf-8") as file:
        file.write(text)


@functools.cache
def _templates() -> jinja2.Environment:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_SOURCES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"percent": percent, "points": points, "span": span}
    pages.filters |= {"text": printable, "number": "{:,}".format}
    pages.globals |= {"kinds": KINDS, "most_agents": MOST_AGENTS, "level_with": tables.level_with}
    return pages
