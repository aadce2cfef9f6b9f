"""The compact form of the scoreboard's games: every outcome, and the moves of a few games.

The package ships its rows in this form, and a result keeps in it the rows that it joined. Matches
on the same deals are packed together, into these arrays:

- "outcomes": an `OUTCOME` for each game, of shape (deals, matches). The games of one deal often end
  alike, so they compress best side by side.
- "kept N": the indices of the games whose moves the Nth match keeps.
- "moves N": the actions of those games, one game after another.

A result's archive has three more, which stand in for columns of `games.csv`:

- "matches": the index of each packed match among all the matches of all the result's tasks.
- "deals": the deals' numbers or cards as UTF-8 text, with a line for each.
- "verdicts TASK_ID": the verdict's letter of each deal, if the task has verdicts.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from p13agents.core.game_records import GAME_RECORD, MAX_MOVES
from p13agents.evaluation.records import Entrant, Match, TaskGames

Arrays: TypeAlias = Mapping[str, np.ndarray]

ARCHIVE = "scoreboard.npz"  # its name in a result's folder
# Four bytes compress an eighth better than five, so the win is a bit above those of the score.
OUTCOME = np.dtype([("won_and_score", "<u2"), ("cards_left", "u1"), ("steps", "u1")])
_WON_BIT = np.uint16(1 << 15)


def pack_matches(matches: Sequence[Match]) -> dict[str, np.ndarray]:
    """Return the arrays of some compact matches, which played the same deals."""
    outcomes = np.empty((len(matches), len(matches[0].records)), OUTCOME)
    arrays = {}
    for index, match in enumerate(matches):
        scores = match.records["score"]
        outcomes["won_and_score"][index] = np.where(match.won(), scores | _WON_BIT, scores)
        outcomes["cards_left"][index] = match.records["cards_left"]
        outcomes["steps"][index] = match.records["steps"]
        kept = np.flatnonzero(match.has_moves()).astype("<u4")
        kept_records = match.records[kept]
        arrays[f"kept {index}"] = kept
        arrays[f"moves {index}"] = kept_records["actions"][is_played(kept_records)]
    return {"outcomes": np.ascontiguousarray(outcomes.T), **arrays}


def unpack_match(arrays: Arrays, index: int, entrant: Entrant) -> Match:
    """Return one of the packed matches, as that of `entrant`."""
    outcomes = arrays["outcomes"][:, index].copy()  # to gather the scattered games only once
    records = np.zeros(len(outcomes), GAME_RECORD)
    records["winners"] = (outcomes["won_and_score"] & _WON_BIT) != 0
    records["score"] = outcomes["won_and_score"] & ~_WON_BIT
    records["cards_left"] = outcomes["cards_left"]
    records["steps"] = outcomes["steps"]

    kept = arrays[f"kept {index}"]
    kept_records = records[kept]
    kept_records["actions"][is_played(kept_records)] = arrays[f"moves {index}"]
    records[kept] = kept_records
    return Match((entrant,), records, games_with_moves=frozenset(kept.tolist()))


def is_played(records: np.ndarray) -> np.ndarray:
    """Return which of the records' `actions` were played, of shape (games, `MAX_MOVES`)."""
    return np.asarray(np.arange(MAX_MOVES) < records["steps"][:, None])


def pack_archive(tasks: Sequence[TaskGames]) -> dict[str, np.ndarray]:
    """Return the arrays of a result's archive, or none if it has no compact match."""
    all_matches = [match for task in tasks for match in task.matches]
    indices = [index for index, match in enumerate(all_matches) if match.is_compact]
    if not indices:
        return {}

    arrays = pack_matches([all_matches[index] for index in indices])
    arrays["matches"] = np.array(indices, "<u4")
    deal_lines = "\n".join(str(deal) for deal in tasks[0].deals.items)
    arrays["deals"] = np.frombuffer(deal_lines.encode(), np.uint8)
    for task in tasks:
        if task.verdicts is not None:
            arrays[f"verdicts {task.rules.task}"] = task.verdicts.astype("<U1")
    return arrays


def checksum(arrays: Arrays) -> str | None:
    """Return the SHA-256 of the arrays' names, shapes and contents, or None if there are none."""
    if not arrays:
        return None
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
