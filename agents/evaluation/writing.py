"""Writing an evaluation's output folder: the result and its report."""

from pathlib import Path

from p13agents.evaluation.result import Result
from p13agents.evaluation.storage.folder import RESULT_FILES, write_result
from p13agents.support.storage import atomic_write_together


def write_files(folder: Path, result: Result, baseline: str | None) -> None:
    """Write all the files of a result, or none of them. Earlier ones are moved aside.

    Args:
        folder: The folder to write into.
        result: The result to write.
        baseline: The label of the agent that the report compares the others with, if any.
    """
    # The report's libraries are slow to import, and an evaluation with no folder needs none.
    from p13agents.evaluation import report

    # The first name arrives last, so a folder that has a summary has the other files too.
    names = (*RESULT_FILES, report.PAGE, report.FILES)
    with atomic_write_together(folder, names) as staging:
        write_result(staging, result)
        report.write_report(staging, result, baseline)
