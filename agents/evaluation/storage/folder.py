"""Writing a result into a folder, and reading it back.

The folder holds `summary.json` with the statistics, `games.csv` with a row for each game, and
`transcripts.jsonl` with a line for each call to a language model, if there were any. The games of
any rows of the scoreboard are in `scoreboard.npz` instead of `games.csv`.
"""

import contextlib
import json
import os
from pathlib import Path

from p13agents.core.game_records import GAME_RECORD
from p13agents.evaluation.compact_games import ARCHIVE
from p13agents.evaluation.games_csv import FORMAT, GAMES, write_csv
from p13agents.evaluation.result import SUMMARY_FORMAT, Json, Result
from p13agents.evaluation.storage.archive import read_archive, write_archive
from p13agents.evaluation.storage.checking import check_figures
from p13agents.evaluation.storage.csv_rows import read_rows
from p13agents.evaluation.storage.rebuilding import rebuild_result, task_summaries
from p13agents.loading.names import SUMMARY
from p13agents.support.memory import require_memory
from p13agents.support.storage import atomic_write, parse_json, report_damage_in, write_json
from p13env import InputError
from p13env.toolkit.support import read_unicode

TRANSCRIPTS = "transcripts.jsonl"
RESULT_FILES = (SUMMARY, GAMES, ARCHIVE, TRANSCRIPTS)
BYTES_PER_GAME = 2 * GAME_RECORD.itemsize  # in memory: its record, and room for the statistics


def write_result(folder: Path, result: Result) -> None:
    """Write a result's games, summary and transcripts into a folder that exists."""
    write_csv(folder / GAMES, result.games)
    write_json(folder / SUMMARY, result.summary)
    if result.archive:
        write_archive(folder / ARCHIVE, result.archive)
    if result.transcripts:
        with atomic_write(folder / TRANSCRIPTS, "utf-8") as file:
            file.writelines(json.dumps(call) + "\n" for call in result.transcripts)


def read_result(source: str | os.PathLike[str]) -> Result:
    """Read the result that `source` names by its folder or by its `summary.json`.

    No file has a limit on its size, since `evaluate` writes them without one.

    Raises:
        InputError: If a file is missing or damaged, if the files contradict each other, or if the
            games do not fit into memory.
    """
    path = Path(source)
    folder = path.parent if path.name == SUMMARY else path
    for name in (SUMMARY, GAMES):
        if not (folder / name).is_file():
            raise InputError(f"{folder} holds no {name}: name the folder that `evaluate` wrote")

    summary = _read_summary(folder / SUMMARY)
    with report_damage_in(folder / SUMMARY):
        game_count = _count_games(summary)
        has_archive = bool(summary.get("made", {}).get("scoreboard_sha256"))
    require_memory(game_count * BYTES_PER_GAME, f"the games of {folder}", "use a larger machine")
    transcripts = _read_transcripts(folder / TRANSCRIPTS)

    try:
        with report_damage_in(folder), contextlib.closing(read_rows(folder / GAMES)) as rows:
            archive = read_archive(folder / ARCHIVE) if has_archive else None
            result = rebuild_result(summary, rows, transcripts, archive)
            check_figures(result)
    except InputError as error:
        raise InputError(
            f"{error}. If a file was edited, sorted or saved again, put back the one that "
            "`evaluate` wrote, or play the games again"
        ) from None
    return result


def _read_summary(path: Path) -> Json:
    """Read `summary.json`, whatever its size."""
    size_limit = path.stat().st_size
    return parse_json(read_unicode(path, size_limit), str(path), SUMMARY_FORMAT)


def _count_games(summary: Json) -> int:
    """Return the number of games that a summary counts, over all its tasks and agents."""
    count = 0
    for task in task_summaries(summary):
        count += sum(agent["games"] for agent in task["agents"].values())
    return count


def _read_transcripts(path: Path) -> list[Json]:
    """Return the lines of `transcripts.jsonl`, or none if there is no such file."""
    if not path.exists():
        return []
    with path.open("rb") as lines:
        return [parse_json(line, str(path), FORMAT) for line in lines if line.strip()]
