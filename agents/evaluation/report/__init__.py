"""Write a result's report: `report.html`, and its tables and charts as files for a paper.

A page needs no other file and no network. What each kind of result shows is in `pages/`, and the
layout is in `templates/`. The other modules make the parts that pages share:

- `findings` writes sentences, `gains` those on learning curves, and `twins` those on pairs of tasks
  that differ in one thing.
- `tables` and `transfer` make tables, `latex` writes them, and `rendering` fills in the templates.
- `bars` and `lines` are the two kinds of chart, as plain data. `curves`, `sweeps`, `profiles` and
  `scale` make more of them. A template draws them on the page, and `drawing` again on a `canvas`,
  which `pdf` and `svg` write as files.
- `replays`, `replay_choice`, `grades` and `verdicts` make the games to step through.
- `roster` and `styles` give each agent its short name and its line.
"""

from pathlib import Path

from p13agents.evaluation.report.drawing import as_files
from p13agents.evaluation.report.pages import pages_of
from p13agents.evaluation.report.pages.base import Chart, Page
from p13agents.evaluation.report.rendering import FileFormats, render, table_files
from p13agents.evaluation.result import Result
from p13agents.support.storage import atomic_write, write_bytes

PAGE = "report.html"
FILES = "report_files"


def write_report(folder: Path, result: Result, baseline: str | None) -> None:
    """Write a result's page and its files. With several tasks, each also gets a page.

    Args:
        folder: The folder to write into.
        result: The result to report.
        baseline: The label of the agent to compare the others with, if any.
    """
    main_page, task_pages = pages_of(result, baseline)
    _write_page(main_page, result, folder / PAGE, folder / FILES)
    for task_name, page in task_pages.items():
        task_folder = folder / FILES / task_name
        _write_page(page, result, task_folder / PAGE, task_folder)


def _write_page(page: Page, result: Result, path: Path, files_folder: Path) -> None:
    """Write one page, and a file for each format of each of its charts and tables."""
    contents = page.contents()
    charts = page.charts()
    chart_files = dict(zip(charts, _draw(list(charts.values())), strict=True))
    tables = {name: table_files(table) for name, table in contents["tables"].items()}

    files_folder.mkdir(parents=True)
    for name, formats in (chart_files | tables).items():
        for suffix, content in formats.items():
            write_bytes(files_folder / f"{name}.{suffix}", content)

    is_main_page = page.statistics is result.statistics
    html = render(
        page.template,
        result=result,
        charts=charts,
        chart_files=chart_files,
        files_folder=FILES if is_main_page else "..",  # for the links to the tasks' pages
        **contents,
    )
    with atomic_write(path, "utf-8") as file:
        file.write(html)


def _draw(charts: list[Chart]) -> list[FileFormats]:
    """Return the contents of each chart's files."""
    return [as_files(chart) for chart in charts]
