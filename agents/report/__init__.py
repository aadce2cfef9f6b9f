"""`report.html`, which needs no other file and no network, and its tables and charts as files."""

import base64
import functools
from pathlib import Path

import jinja2
from markupsafe import Markup

from p13env.solver.post_mortem import KINDS

from ..evaluation.figures import Figures
from ..evaluation.games_csv import FORMAT
from ..evaluation.records import TaskGames
from ..evaluation.result import Result
from ..evaluation.tables import gap_cell, setting, share_cell, task_name
from ..support.console import printable
from ..support.storage import replacing, write_bytes
from ..support.tabular import Table
from . import charts, suite_charts, tables
from .drawing import MOST_AGENTS, Chart, as_pdf_and_svg
from .replays import choose_replays

PAGE, FILES = "report.html", "report_files"
_SOURCES = Path(__file__).parent


def write_report(folder: Path, result: Result) -> None:
    figures = result.figures
    if figures.whole is None:
        _write_game(folder / PAGE, folder / FILES, result, figures, result.tasks[0], suite=None)
        return
    exhibits = suite_charts.suite_charts(figures), tables.suite_tables(figures, figures.whole)
    _write_page("suite", folder / PAGE, folder / FILES, result, figures, *exhibits)
    for task, games in zip(figures.tasks, result.tasks, strict=True):
        own, alone = folder / FILES / task_name(task), Figures(figures.deals, [task])
        _write_game(own / PAGE, own, result, alone, games, suite=f"../../{PAGE}")


def _write_game(
    page: Path, files: Path, result: Result, figures: Figures, games: TaskGames, suite: str | None
) -> None:
    kind, task = "solo" if games.rules.players == 1 else "tournament", figures.tasks[0]
    exhibits = charts.game_charts(task, games), tables.game_tables(figures)
    replays = choose_replays(games, task.ranking)
    _write_page(
        kind, page, files, result, figures, *exhibits, task=task, replays=replays, suite=suite
    )


def _write_page(
    kind: str,
    page: Path,
    files: Path,
    result: Result,
    figures: Figures,
    drawn: dict[str, Chart],
    tabled: dict[str, Table],
    **more: object,
) -> None:
    files.mkdir(parents=True)
    pictures, saved = {}, dict[str, bytes]()
    for name, chart in drawn.items():
        pdf, svg = as_pdf_and_svg(chart)
        saved |= {f"{name}.pdf": pdf, f"{name}.svg": svg.encode()}
        pictures[name] = Markup(svg[svg.index("<svg") :])
    for name, table in tabled.items():
        saved |= {
            f"{name}.tex": table.as_latex().encode(),
            f"{name}.md": table.as_markdown().encode(),
        }
    for name, content in saved.items():
        write_bytes(files / name, content)
    text = (
        _templates()
        .get_template(f"{kind}.html.jinja")
        .render(
            result=result,
            figures=figures,
            setting=setting(figures),
            ranking=figures.ranking,
            charts=pictures,
            tables=tabled,
            files={name: _as_address(content) for name, content in saved.items()},
            **more,
        )
    )
    with replacing(page, "utf-8") as file:
        file.write(text)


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
    pages.filters |= {"share": share_cell, "gap": gap_cell, "name": task_name}
    pages.filters |= {"text": printable, "number": "{:,}".format}
    pages.globals |= {"kinds": KINDS, "most_agents": MOST_AGENTS, "level_with": tables.level_with}
    pages.globals |= {"format": FORMAT, "folder": FILES}
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return pages
