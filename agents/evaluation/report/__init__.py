"""Write a result's report: `report.html`, and its tables and charts as files for a paper.

A page needs no other file and no network. What each kind of result shows is in `pages/`, and the
layout is in `templates/`. The other modules make the parts that pages share:

- `findings` writes sentences, `gains` those on learning curves, and `twins` those on pairs of tasks
  that differ in one thing.
- `tables` makes tables, `latex` writes them as LaTeX, and `rendering` fills in the templates.
- `bars` and `lines` are the two kinds of chart, as plain data. `curves`, `sweeps` and `profiles`
  make more of them. A template draws them on the page, and `drawing` again as PDF and SVG.
- `replays`, `replay_choice`, `grades` and `verdicts` make the games to step through.
- `roster` and `styles` give each agent its short name and its line.
"""

from pathlib import Path
from typing import Any, NamedTuple

from p13agents.evaluation.report.pages import pages_of
from p13agents.evaluation.report.pages.base import Chart, Page
from p13agents.evaluation.report.rendering import FileFormats, render, table_files
from p13agents.evaluation.result import Result
from p13agents.runner import FunctionJob, Runner
from p13agents.support.storage import atomic_write, write_bytes

PAGE = "report.html"
FILES = "report_files"


class _PageToWrite(NamedTuple):
    """A page with its charts, its path, and the folder for its tables' and charts' files."""

    page: Page
    charts: dict[str, Chart]
    path: Path
    files_folder: Path


class Report:
    """A report that is being made.

    Drawing the charts' files is slow. The runner starts on it at once, so that the caller can do
    other work before it calls `write`.

    Args:
        folder: The folder to write into.
        result: The result to report.
        runner: Where the charts are drawn.
        baseline: The label of the agent to compare the others with, if any.
    """

    def __init__(self, folder: Path, result: Result, runner: Runner, baseline: str | None) -> None:
        self._result = result

        main_page, task_pages = pages_of(result, baseline)
        self._pages = [_PageToWrite(main_page, main_page.charts(), folder / PAGE, folder / FILES)]
        for task_name, page in task_pages.items():
            task_folder = folder / FILES / task_name
            self._pages.append(_PageToWrite(page, page.charts(), task_folder / PAGE, task_folder))

        all_charts: list[Chart] = []
        for entry in self._pages:
            all_charts += entry.charts.values()
        # `start` returns at once: a thread hands the job to a worker, and waits for it.
        job = FunctionJob(_draw, (all_charts,))
        self._drawing = runner.start(runner.executor.run, job.run)

    def write(self) -> None:
        """Write every page and its files, waiting for the charts if they are not yet drawn."""
        contents = [entry.page.contents() for entry in self._pages]  # while the runner draws
        drawn_charts = iter(self._drawing.result())
        for entry, page_contents in zip(self._pages, contents, strict=True):
            chart_files = {name: next(drawn_charts) for name in entry.charts}
            self._write_page(entry, page_contents, chart_files)

    def _write_page(
        self, entry: _PageToWrite, contents: dict[str, Any], chart_files: dict[str, FileFormats]
    ) -> None:
        """Write one page, and a file for each format of each of its charts and tables."""
        entry.files_folder.mkdir(parents=True)
        tables = {name: table_files(table) for name, table in contents["tables"].items()}
        for name, formats in (chart_files | tables).items():
            for suffix, content in formats.items():
                write_bytes(entry.files_folder / f"{name}.{suffix}", content)

        html = render(
            entry.page.template,
            result=self._result,
            charts=entry.charts,
            chart_files=chart_files,
            files_folder=FILES,  # for the links from a suite's page to those of its tasks
            **contents,
        )
        with atomic_write(entry.path, "utf-8") as file:
            file.write(html)


def _draw(charts: list[Chart]) -> list[FileFormats]:
    """Draw each chart's files. Only the process that does this loads matplotlib."""
    from p13agents.evaluation.report.drawing import as_files

    return as_files(charts)
