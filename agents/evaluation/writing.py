"""Writing an evaluation's output folder: the result, its report, and the private error log."""

from pathlib import Path

from p13agents.evaluation.games_csv import GAMES
from p13agents.evaluation.result import Result
from p13agents.evaluation.storage.folder import TRANSCRIPTS, write_result
from p13agents.loading.names import SUMMARY
from p13agents.runner import open_runner
from p13agents.support.console import printable
from p13agents.support.storage import atomic_write_together, private_opener

PRIVATE_LOG = "errors.private.log"
_PRIVATE_LOG_HEADING = "PRIVATE: agents' errors can hold keys and paths. Do not share this file.\n"


def write_files(
    folder: Path, result: Result, private_errors: list[str], draw_in_worker: bool
) -> None:
    """Write all the files of a result, or none of them. Earlier ones are moved aside.

    Args:
        folder: The folder to write into.
        result: The result to write.
        private_errors: The whole text of the agents' errors. With none, there is no error log.
        draw_in_worker: Whether a worker process draws the charts while the rest is written.
    """
    # The report's libraries are slow to import, and an evaluation with no folder needs none.
    from p13agents.evaluation import report

    # The first name arrives last, so a folder that has a summary has the other files too.
    names = (SUMMARY, GAMES, TRANSCRIPTS, report.PAGE, report.FILES, PRIVATE_LOG)
    workers = 1 if draw_in_worker else 0
    with atomic_write_together(folder, names) as staging, open_runner(workers, None) as runner:
        pages = report.Report(staging, result, runner)  # starts to draw the charts
        write_result(staging, result)
        pages.write()
        if private_errors:
            _write_private_log(staging / PRIVATE_LOG, private_errors)


def _write_private_log(path: Path, errors: list[str]) -> None:
    """Write the errors to a file that only its owner may read."""
    text = "\n".join([_PRIVATE_LOG_HEADING, *errors])
    with open(path, "w", encoding="utf-8", opener=private_opener) as file:
        for line in text.splitlines():
            file.write(f"{printable(line)}\n")
