"""What the columns of a logger's table mean. A name counts only if all of it is understood."""

import re
from collections.abc import Sequence

from p13env import InputError
from p13env.toolkit.support import short_repr

Table = dict[str, list[str]]  # each column's cells, by its header

_MEAN_RATE = r"(mean)?(winrate|successrate|issuccess(?=mean)|win(?=%))(mean)?(%|pct|percent)?"
_VALIDATED = r"(eval|evaluation|val|validation|test)/?"
_LOGGERS_GROUP = r"((time|charts|counters|metrics|custommetrics|envrunners)/)*"
# Each list has the surest names first.
_STEPS = (
    rf"{_LOGGERS_GROUP}((total|num)?(timesteps?|envsteps?|environmentsteps|moves)(total)?"
    r"|totalsteps|numenvstepssampled(lifetime)?)",
    rf"{_LOGGERS_GROUP}(steps|globalstep)",
    r"step",
)
_RATES = (
    rf"({_VALIDATED}{_LOGGERS_GROUP}{_MEAN_RATE}|{_MEAN_RATE})",
    rf"((rollout|train|training)/?)?{_LOGGERS_GROUP}{_MEAN_RATE}",
)
_SPREAD = r".*(std|stdev|sd|sem|se|stderr|err|error|min|max|low|lower|high|upper|ci\d*)%?"
_COUNTS_MOVES = r"(?!.*(per|mean|/s$)).*(step|frame|sample|move|transition|interaction).*"
_RUN = r"seed|(run|trial)(id|name)?|dirname"
_TASK = r"task|env|envid|environment"
_METRIC = r"key|tag|metric|metricname"
_SETTING = (
    r"agent|algo|algorithm|model|method|policy|config|variant|experiment|group|label|name"
    r"|split|mode|phase|handsize|goal|sight"
)
_WORD = re.compile(r"(?!(nan|n/?a|inf|none|null|true|false)$)[^\W\d]", re.I)


def plain_name(header: str) -> str:
    return re.sub(r"[\s_.()\[\]-]", "", header.lower())


def named(pattern: str, headers: Sequence[str] | Table) -> list[str]:
    return [header for header in headers if re.fullmatch(pattern, plain_name(header))]


def is_header(cells: list[str]) -> bool:
    """Whether a line is meant as a curve's header, whether or not its names are understood."""
    rates = named(r".*(win|success).*|value", cells)
    return bool(rates) and any(cell not in rates for cell in named(r".*(step|move).*|l", cells))


def rows_of_rate(table: Table) -> Table:
    """Of a table with a row for each metric, as MLflow's has, the rows of the win rate."""
    keys, values = named(_METRIC, table), named("value", table)
    if not (keys and values):
        return table
    metrics = table[keys[0]]
    metric, *others = _rate_names(list(dict.fromkeys(metrics)))
    if others:
        raise _both_could_be("win rate", metric, others[0])
    return {
        metric if header == values[0] else header: [
            cell for cell, name in zip(cells, metrics, strict=True) if name == metric
        ]
        for header, cells in table.items()
    }


def without_run_name(table: Table) -> Table:
    """Weights & Biases exports a chart's line as "RUN - METRIC", with its least and greatest."""
    lines = [header for header in table if f"{header}__MIN" in table and " - " in header]
    if len({header.rpartition(" - ")[0] for header in lines}) > 1:
        raise InputError("it has columns of several runs: export a file for each")
    renamed = {header: header.rpartition(" - ")[2] for header in lines}
    if lines:
        renamed["Step"] = "_step"
    return {renamed.get(header, header): cells for header, cells in table.items()}


def rate_column(table: Table) -> str:
    if not named(r".*(win|success)(rate|%).*", table) and (values := named("value", table)):
        return _only("win rate", values, table)  # TensorBoard's export names no metric
    return _only("win rate", _rate_names(list(table)), table)


def _rate_names(names: list[str]) -> list[str]:
    surest, others = (named(pattern, names) for pattern in _RATES)
    for name in named(r".*(win|success)(rate|%).*", names):
        if name not in surest + others and not named(_SPREAD, [name]):
            raise InputError(
                f'the column {short_repr(name)} is not understood: keep one column "win_rate", '
                'from 0 to 1, and tell runs apart in a column "seed"'
            )
    if not surest + others:
        raise InputError('no column or metric is a win rate: name it "win_rate"')
    return surest or others


def steps_column(table: Table) -> str:
    found = next(filter(None, (named(pattern, table) for pattern in _STEPS)), [])
    if found and not (named("step", found) and _may_count_rows(found[0], table)):
        return _only("steps", found, table)
    doubtful = " or ".join(map(short_repr, named(_COUNTS_MOVES, table)[:3])) or "the header"
    raise InputError(
        f"{doubtful} may count something else than single moves: "
        'give the moves that were trained on in a column "steps", with no unit'
    )


def _may_count_rows(header: str, table: Table) -> bool:
    """A bare "step" is a row to Weights & Biases, and an update to Lightning."""
    others = [other for other in named(_COUNTS_MOVES, table) if not named(_SPREAD, [other])]
    cells = set(table[header]) - {""}
    in_a_row = any(cells == set(map(str, range(n, n + len(cells)))) for n in (0, 1))
    return (
        header == "_step"
        or len(others) > 1
        or bool(named("epoch", table))
        or (in_a_row and len(cells) > 1)
    )


def _only(what: str, headers: list[str], table: Table) -> str:
    for other in headers[1:]:
        if table[other] != table[headers[0]]:
            raise _both_could_be(what, headers[0], other)
    return headers[0]


def _both_could_be(what: str, one: str, other: str) -> InputError:
    return InputError(
        f"{short_repr(one)} and {short_repr(other)} could both be the {what}: remove one"
    )


def run_columns(table: Table) -> list[str]:
    return [header for header in named(_RUN, table) if any(table[header])]


def task_column(table: Table) -> str | None:
    found = [header for header in named(_TASK, table) if any(table[header])]
    return _only("task", found, table) if found else None


def check_one_agent(unread: Table, runs: list[list[int]]) -> None:
    """Refuse a column that parts the rows into kinds. `runs` has the rows of each run."""
    for header, cells in unread.items():
        values = [cells[row] for rows in runs for row in rows if cells[row]]
        kinds = list(dict.fromkeys(values))
        if len(kinds) < 2:
            continue
        is_label = all(map(_WORD.match, kinds)) or all(
            len({cells[row] for row in rows}) == 1 for rows in runs
        )
        if named(_SETTING, [header]) or (is_label and len(kinds) < len(values)):
            raise InputError(
                f"the column {short_repr(header)} has both {short_repr(kinds[0])} and "
                f"{short_repr(kinds[1])}: give each agent a file of its own, or remove the column"
            )
