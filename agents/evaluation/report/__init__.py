"""`report.html`, which needs no other file and no network, and its tables and charts as files."""

import base64
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from p13agents.evaluation.games_csv import FORMAT
from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.report import bars, findings, tables
from p13agents.evaluation.report.cast import MOST_AGENTS, Cast
from p13agents.evaluation.report.curves import Curves, learning_curves
from p13agents.evaluation.report.latex import as_latex
from p13agents.evaluation.report.replays import choose_replays
from p13agents.evaluation.result import Result
from p13agents.evaluation.statistics.tables import gap_cell, setting, task_name
from p13agents.evaluation.statistics.types import Statistics
from p13agents.runner import FunctionJob, Runner
from p13agents.support.console import printable
from p13agents.support.storage import atomic_write, write_bytes
from p13agents.support.tabular import Table
from p13env.toolkit.solver import KINDS

PAGE, FILES = "report.html", "report_files"
_SOURCES = Path(__file__).parent


class _Page(NamedTuple):
    path: Path
    files: Path
    figures: Statistics
    games: TaskGames | None  # None for a suite
    charts: Mapping[str, bars.Bars | Curves]


class Report:
    """Its charts' files are drawn by the runner, from when it is made until `write` needs them."""

    def __init__(self, folder: Path, result: Result, runner: Runner) -> None:
        self._result, self._cast = result, Cast(result)
        self._pages = _pages(folder, result, self._cast)
        charts = [chart for page in self._pages for chart in page.charts.values()]
        self._drawing = runner.start(runner.executor.run, FunctionJob(_draw, (charts,)).run)

    def write(self) -> None:
        contents = [_contents(page, self._result, self._cast) for page in self._pages]
        drawn = iter(self._drawing.result())
        for page, shown in zip(self._pages, contents, strict=True):
            _write_page(page, shown | {"pictures": {name: next(drawn) for name in page.charts}})


def _draw(charts: list[bars.Bars | Curves]) -> list[dict[str, bytes]]:
    from p13agents.evaluation.report.drawing import as_files  # loads matplotlib

    return as_files(charts)


def _pages(folder: Path, result: Result, cast: Cast) -> list[_Page]:
    def page(path: Path, files: Path, figures: Statistics, games: TaskGames | None) -> _Page:
        rows = bars.game_bars(figures, games, cast) if games else bars.suite_bars(figures, cast)
        return _Page(path / PAGE, files, figures, games, {**rows, **learning_curves(figures, cast)})

    figures, files = result.statistics, folder / FILES
    if figures.whole is None:
        return [page(folder, files, figures, result.tasks[0])]
    pages = [page(folder, files, figures, None)]
    for task, games in zip(figures.tasks, result.tasks, strict=True):
        own = files / task_name(task)
        pages.append(page(own, own, Statistics(figures.deals, [task]), games))
    return pages


def _contents(page: _Page, result: Result, cast: Cast) -> dict[str, Any]:
    figures, games = page.figures, page.games
    shown = {"result": result, "figures": figures, "cast": cast, "charts": page.charts}
    if games:
        tabled = tables.game_tables(figures, cast)
        labels = sorted(figures.ranking, key=lambda label: label not in cast.own)
        shown |= {"task": figures.tasks[0], "replays": choose_replays(games, labels)}
    else:
        assert figures.whole
        tabled = tables.suite_tables(figures, figures.whole, cast)
    if compared := tables.comparisons(figures, cast):
        tabled["differences"] = next(iter(compared.values()))
    return shown | {"tables": tabled, "comparisons": compared}


def _write_page(page: _Page, shown: dict[str, Any]) -> None:
    page.files.mkdir(parents=True)
    tabled = {name: _forms(table) for name, table in shown["tables"].items()}
    for name, forms in (shown["pictures"] | tabled).items():
        for suffix, content in forms.items():
            write_bytes(page.files / f"{name}.{suffix}", content)
    kind = "suite" if not page.games else "solo" if page.games.rules.players == 1 else "tournament"
    text = _templates().get_template(f"{kind}.html.jinja").render(shown)
    with atomic_write(page.path, "utf-8") as file:
        file.write(text)


def _forms(table: Table) -> dict[str, bytes]:
    return {"tex": as_latex(table).encode(), "md": table.as_markdown().encode()}


def _as_address(content: bytes) -> str:
    """A browser saves this. A file beside a page on disk, it would go to instead."""
    return f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}"


@functools.cache
def _templates() -> jinja2.Environment:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_SOURCES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"gap": gap_cell, "name": task_name, "text": printable, "forms": _forms}
    pages.filters |= {"number": "{:,}".format, "along": "{:.2%}".format, "address": _as_address}
    pages.filters["points"] = lambda points: " ".join(f"{x:g},{y:g}" for x, y in points)
    pages.globals |= {"kinds": KINDS, "most_agents": MOST_AGENTS, "format": FORMAT}
    pages.globals |= {"findings": findings, "setting": setting, "folder": FILES}
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return pages
