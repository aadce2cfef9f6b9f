"""Working out what the columns of a logger's table mean, from their headers.

A header counts only if all of it is understood, because a part that is not may change its meaning,
as in "Steps (x1000)" or "opponent/win_rate". Where there is doubt, the table is refused.

The patterns here must match the whole of a header, once it is in lower case and has lost its
spaces, underscores, dots, dashes and brackets. So "Eval/Win_Rate (%)" is "eval/winrate%".
"""

import re
from collections.abc import Iterable
from typing import TypeAlias

from p13env import InputError
from p13env.toolkit.support import short_repr

Columns: TypeAlias = dict[str, list[str]]  # a table: each column's cells, by its header

# The sections that loggers put before a name, as in SB3's "time/" or RLlib's "env_runners/".
_SECTIONS = r"((time|charts|counters|metrics|custommetrics|envrunners)/)*"

# Names of the win rate, such as "win_rate", "mean success rate", "is_success_mean" and "win %".
_WIN_RATE = r"(mean)?(winrate|successrate|issuccess(?=mean)|win(?=%))(mean)?(%|pct|percent)?"
_VALIDATION = r"(eval|evaluation|val|validation|test)/?"
_TRAINING = r"(rollout|train|training)/?"
_PREFERRED_WIN_RATE = rf"({_VALIDATION}{_SECTIONS}{_WIN_RATE}|{_WIN_RATE})"
_TRAINING_WIN_RATE = rf"({_TRAINING})?{_SECTIONS}{_WIN_RATE}"
_MENTIONS_WIN_RATE = r".*(win|success)(rate|%).*"
_IN_PERCENT = r".*(%|pct|percent)"

# Names of the number of training steps. Only the first kind is sure to count single moves.
_ENVIRONMENT_STEPS = (
    rf"{_SECTIONS}((total|num)?(timesteps?|envsteps?|environmentsteps|moves)(total)?"
    r"|totalsteps|numenvstepssampled(lifetime)?)"
)
_PLAIN_STEPS = rf"{_SECTIONS}steps"
_GLOBAL_STEP = rf"{_SECTIONS}globalstep"
_BARE_STEP = r"step"
# Beside the first, RLlib writes the second, which then counts the moves of one iteration alone.
_LIFETIME_STEPS = rf"{_SECTIONS}numenvstepssampledlifetime"
_ITERATION_STEPS = rf"{_SECTIONS}numenvstepssampled"
# Any name that could count moves, unless it is a speed or a mean.
_MAY_COUNT_MOVES = r"(?!.*(per|mean|/s$)).*(step|frame|sample|move|transition|interaction).*"

# The names of other columns.
_SPREAD = r".*(std|stdev|sd|sem|se|stderr|err|error|min|max|low|lower|high|upper|ci\d*)%?"
_RUN = r"seed|(run|trial)(id|name)?|dirname"
_TASK = r"task|env|envid|environment"
_METRIC_NAME = r"key|tag|metric|metricname"
_METRIC_VALUE = r"value"
_EPOCH = r"epoch"
_SETTING = (
    r"agent|algo|algorithm|model|method|policy|config|variant|experiment|group|label|name"
    r"|split|mode|phase|handsize|goal|sight"
)

# Loose patterns, by which the header's line is found. "l" is a game's length in SB3's Monitor.
_LIKE_A_WIN_RATE = r".*(win|success).*|value"
_LIKE_STEPS = r".*(step|move).*|l"

# A cell that starts with a letter, and is not one of the words that stand for a value.
_WORD_CELL = re.compile(r"(?!(nan|n/?a|inf|none|null|true|false)$)[^\W\d]", re.IGNORECASE)

_WANDB_STEP = "_step"  # Weights & Biases counts the rows that were logged under this name
_MOVES_IN_A_GAME = 25  # about as many as random play makes
_MOST_HEADERS_NAMED = 3  # in a message


def _matches(pattern: str, header: str) -> bool:
    """Return whether a pattern matches a header, whatever its case and its separators."""
    plain_header = re.sub(r"[\s_.()\[\]-]", "", header.lower())
    return re.fullmatch(pattern, plain_header) is not None


def _matching(pattern: str, headers: Iterable[str]) -> list[str]:
    """Return the headers that a pattern matches."""
    return [header for header in headers if _matches(pattern, header)]


def looks_like_header(cells: list[str]) -> bool:
    """Return whether a line is meant as a curve's header, even if its names are not understood."""
    like_rates = _matching(_LIKE_A_WIN_RATE, cells)
    like_steps = [cell for cell in _matching(_LIKE_STEPS, cells) if cell not in like_rates]
    return bool(like_rates) and bool(like_steps)


def says_percent(header: str) -> bool:
    """Return whether a header says that its column is in percent."""
    return _matches(_IN_PERCENT, header)


# Bringing the tables of particular loggers into the usual form.


def without_wandb_run_name(table: Columns) -> Columns:
    """Return an export of Weights & Biases with plain headers, and any other table as it is.

    It exports a chart's line as "RUN - METRIC", beside "RUN - METRIC__MIN" and "...__MAX".
    """
    line_headers = [header for header in table if f"{header}__MIN" in table and " - " in header]
    if not line_headers:
        return table

    run_names = set()
    new_headers = {"Step": _WANDB_STEP}
    for header in line_headers:
        run_name, _, metric = header.rpartition(" - ")
        run_names.add(run_name)
        new_headers[header] = metric
    if len(run_names) > 1:
        raise InputError("it has columns of several runs: export a file for each")
    return {new_headers.get(header, header): cells for header, cells in table.items()}


def keep_win_rate_rows(table: Columns) -> Columns:
    """Return only the win rate's rows of a table with a row for each metric, such as MLflow's.

    The column of values gets that metric's name. Any other table is returned as it is.
    """
    name_headers = _matching(_METRIC_NAME, table)
    value_headers = _matching(_METRIC_VALUE, table)
    if not name_headers or not value_headers:
        return table

    metric_of_row = table[name_headers[0]]
    distinct_metrics = list(dict.fromkeys(metric_of_row))
    win_rate_metric, *rivals = _win_rate_names(distinct_metrics)
    if rivals:
        raise _ambiguity_error("win rate", win_rate_metric, rivals[0])

    kept_rows = [row for row, metric in enumerate(metric_of_row) if metric == win_rate_metric]
    kept: Columns = {}
    for header, cells in table.items():
        new_header = win_rate_metric if header == value_headers[0] else header
        kept[new_header] = [cells[row] for row in kept_rows]
    return kept


# Finding each column.


def find_win_rate_header(table: Columns) -> str:
    """Return the header of the win rate's column, or refuse the table."""
    value_headers = _matching(_METRIC_VALUE, table)
    if value_headers and not _matching(_MENTIONS_WIN_RATE, table):
        return _single_header("win rate", value_headers, table)  # TensorBoard names no metric
    return _single_header("win rate", _win_rate_names(list(table)), table)


def _win_rate_names(names: list[str]) -> list[str]:
    """Return the names of a win rate: in validation if there are any, or else in training."""
    preferred = _matching(_PREFERRED_WIN_RATE, names)
    in_training = _matching(_TRAINING_WIN_RATE, names)
    for name in _matching(_MENTIONS_WIN_RATE, names):
        is_understood = name in preferred or name in in_training or _matches(_SPREAD, name)
        if not is_understood:
            raise InputError(
                f'the column {short_repr(name)} is not understood: keep one column "win_rate", '
                'from 0 to 1, and tell runs apart in a column "seed"'
            )
    if not preferred and not in_training:
        raise InputError('no column or metric is a win rate: name it "win_rate"')
    return preferred or in_training


def find_steps_header(table: Columns) -> str:
    """Return the header of the column that counts the training moves, or refuse the table."""
    headers = _matching(_ENVIRONMENT_STEPS, table)
    if _matching(_LIFETIME_STEPS, headers):
        headers = [header for header in headers if not _matches(_ITERATION_STEPS, header)]
    if headers:
        return _single_header("steps", headers, table)

    global_headers = _matching(_GLOBAL_STEP, table)
    headers = _matching(_PLAIN_STEPS, table)
    headers += [header for header in global_headers if not _is_too_low_for_moves(table[header])]
    if headers:
        return _single_header("steps", headers, table)

    headers = _matching(_BARE_STEP, table)
    if headers and not _may_count_something_else(headers[0], table):
        return _single_header("steps", headers, table)

    doubtful_headers = _matching(_MAY_COUNT_MOVES, table)[:_MOST_HEADERS_NAMED]
    subject = " or ".join(short_repr(header) for header in doubtful_headers) or "the header"
    raise InputError(
        f"{subject} may count something else than single moves: "
        'give the moves that were trained on in a column "steps", with no unit'
    )


def _may_count_something_else(step_header: str, table: Columns) -> bool:
    """Return whether a bare "step" may count rows, as in Weights & Biases, or updates."""
    if step_header == _WANDB_STEP:
        return True
    if _matching(_EPOCH, table):  # as in Lightning, whose steps are updates
        return True

    counters = [name for name in _matching(_MAY_COUNT_MOVES, table) if not _matches(_SPREAD, name)]
    has_another_counter = len(counters) > 1  # the step itself is one of them
    return has_another_counter or _is_too_low_for_moves(table[step_header])


def _is_too_low_for_moves(cells: list[str]) -> bool:
    """Return whether a counter's values look like iterations, as 0, 1, 2 or 5, 10, 15 do.

    A win rate takes whole games, so a count of moves has no two points within the first game,
    besides the one at 0, and does not end there.
    """
    values = {cell.removesuffix(".0") for cell in cells if cell} - {"0"}
    within_first_game = values & {str(moves) for moves in range(_MOVES_IN_A_GAME)}
    ends_in_first_game = bool(values) and values == within_first_game
    return ends_in_first_game or len(within_first_game) > 1


def find_run_headers(table: Columns) -> list[str]:
    """Return the headers of the columns that tell runs apart, such as "seed"."""
    return [header for header in _matching(_RUN, table) if any(table[header])]


def find_task_header(table: Columns) -> str | None:
    """Return the header of the column that names each row's task, if there is one."""
    headers = [header for header in _matching(_TASK, table) if any(table[header])]
    return _single_header("task", headers, table) if headers else None


def _single_header(meaning: str, headers: list[str], table: Columns) -> str:
    """Return the first of the headers with one meaning. Refuse them if their cells differ."""
    first, *others = headers
    for other in others:
        if table[other] != table[first]:
            raise _ambiguity_error(meaning, first, other)
    return first


def _ambiguity_error(meaning: str, first: str, second: str) -> InputError:
    """Return the error for two names that could have the same meaning."""
    return InputError(
        f"{short_repr(first)} and {short_repr(second)} could both be the {meaning}: remove one"
    )


# Checking the other columns.


def check_is_one_agent(unused_columns: Columns, rows_of_each_run: list[list[int]]) -> None:
    """Refuse a table in which another column sorts the rows into kinds, such as two algorithms.

    Args:
        unused_columns: The columns that give neither the points, nor the runs, nor the tasks.
        rows_of_each_run: For each run, the indices of its rows.
    """
    for header, cells in unused_columns.items():
        cells_of_each_run = []
        for rows in rows_of_each_run:
            cells_of_each_run.append([cells[row] for row in rows])
        values = [cell for run_cells in cells_of_each_run for cell in run_cells if cell]
        distinct_values = list(dict.fromkeys(values))
        if len(distinct_values) < 2:
            continue

        # A measurement is a number that changes within a run. A label is not, and it repeats.
        are_words = all(_WORD_CELL.match(value) for value in distinct_values)
        is_constant_in_each_run = all(len(set(run_cells)) == 1 for run_cells in cells_of_each_run)
        has_repeats = len(distinct_values) < len(values)
        is_a_label = (are_words or is_constant_in_each_run) and has_repeats

        if is_a_label or _matches(_SETTING, header):
            first, second, *_ = distinct_values
            raise InputError(
                f"the column {short_repr(header)} has both {short_repr(first)} and "
                f"{short_repr(second)}: give each agent a file of its own, or remove the column"
            )
