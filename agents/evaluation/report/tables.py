"""The tables of a report, by the names of their files."""

from collections.abc import Callable, Mapping

from p13agents.core.about import About
from p13agents.evaluation.report.cast import Cast
from p13agents.evaluation.report.findings import excuse, tests
from p13agents.evaluation.statistics.standings import lead, merit, standings
from p13agents.evaluation.statistics.tables import (
    gap_cell,
    headline,
    score_gap_cell,
    share_cell,
    task_name,
)
from p13agents.evaluation.statistics.types import (
    Regret,
    RunStatistics,
    Statistics,
    SuiteStatistics,
    TaskStatistics,
)
from p13agents.support.tabular import Cell, Row, Table
from p13agents.support.wording import percent
from p13env.toolkit.game import find_task
from p13env.toolkit.solver import KINDS

_MOST_COLUMNS = 6  # of agents


def game_tables(figures: Statistics, cast: Cast) -> dict[str, Table]:
    task, tables = figures.tasks[0], {"results": headline(figures, cast.own)}
    agents = {label: task.agents[label] for label in standings(figures)}
    found = {label: agent.losing_moves for label, agent in agents.items() if agent.losing_moves}
    if any(one.analysed for one in found.values()):
        rows: list[Row] = [
            [
                _name(a, cast),
                *(f"{n:,}" for n in (one.analysed, *one.kinds.values(), one.undecided)),
            ]
            for a, one in found.items()
        ]
        head = ["Agent", "Games analysed", *KINDS, "undecided"]
        caption = "Losing moves by kind. An undecided one was beyond the solver's budget."
        tables["losing_moves"] = Table(caption, head, rows)
    if regrets := {label: agent.regret for label, agent in agents.items() if agent.regret}:
        tables["regrets"] = _regrets(regrets, cast)
    if task.rules.players > 1:
        tables |= _meetings(task)
    return tables | _making(figures, cast)


def suite_tables(figures: Statistics, whole: SuiteStatistics, cast: Cast) -> dict[str, Table]:
    tables = {"suite": headline(figures, cast.own)}
    if whole.twins:
        tables["twins"] = _twins(figures, whole, cast)
    rows: list[Row] = [
        [_name(label, cast), share_cell(own.score), share_cell(own.iqm), str(own.standing)]
        for label in standings(figures)
        if (own := whole.suite.get(label))
    ]
    if rows:
        caption = "The mean over the tasks, and the mean of the middle half of all runs' scores."
        tables["iqm"] = Table(caption, ["Agent", "Mean", "IQM", "Track"], rows, words=(0, 3))
    rows = [
        [task_name(task), share_cell(found.rate), f"{found.winnable:,}", f"{found.unknown:,}"]
        for task in figures.tasks
        if (found := task.ceiling)
    ]
    if rows:
        caption = "The deals that can be won with the stock's order known."
        tables["ceilings"] = Table(caption, ["Task", "Ceiling", "Winnable", "Unknown"], rows)
    return tables | _making(figures, cast)


def comparisons(figures: Statistics, cast: Cast) -> dict[str, Table]:
    """For each agent, the reader's own first: how it did against each of the others."""
    task = figures.tasks[0]
    labels = [label for label in cast.shown(figures) if merit(figures, label)]
    meetings = {(row.agent, row.others): row for row in task.teams or task.head_to_head or ()}
    columns: dict[str, Callable[[str, str], Cell]] = {}
    if task.teams:
        caption = "Games won by {}, in each seat in turn, with the other agent in every other seat."
        columns["Win rate"] = lambda *pair: share_cell(meetings[pair].win_rate)
    elif task.head_to_head:
        caption = "Games of {}, in each seat in turn, with the other agent in every other seat."
        columns["Lead in points"] = lambda *pair: gap_cell(lead(figures, *pair))
        columns["Sole wins"] = lambda *pair: share_cell(meetings[pair].sole_wins)
        columns["Nobody wins"] = lambda *pair: share_cell(meetings[pair].nobody_wins)
    else:
        caption = "The figures of {} less each other agent's, deal by deal."
        name = "Score" if figures.whole else "Of the optimum" if task.optimum else "Win rate"
        columns[f"{name}, in points"] = lambda *pair: gap_cell(lead(figures, *pair))
    if task.differences and not figures.whole:
        caption += " A lower mean score is better."
        columns["Mean score"] = lambda *p: score_gap_cell(task.difference(*p).mean_score_difference)

    def table(label: str) -> Table:
        others = (other for other in figures.ranking if other in labels and other != label)
        rows = [[_name(b, cast), *(cell(label, b) for cell in columns.values())] for b in others]
        head = ["With" if task.teams else "Against", *columns]
        return Table(caption.format(label), head, rows, stacked=len(columns) > 1)

    return {label: table(label) for label in labels if labels[1:]}


def _name(label: str, cast: Cast) -> Cell:
    return Cell(label, mark="own" if label in cast.own else "")


def _regrets(regrets: dict[str, Regret], cast: Cast) -> Table:
    head = ["Agent", "Games", "Best chance", "Given away", "Share kept", "Blunders"]
    head += ["Lost after a blunder", "Lost by bad luck"]
    rows: list[Row] = [
        [
            _name(label, cast), f"{one.games:,}",
            *(percent(part) if one.games else "" for part in (one.best_chance, one.given_away)),
            share_cell(one.kept), f"{one.blunders:,} of {one.moves:,}",
            f"{one.lost_after_a_blunder:,}", f"{one.lost_by_bad_luck:,}",
        ]
        for label, one in regrets.items()
    ]  # fmt: skip
    stock = max(one.stock for one in regrets.values())
    missed = sum(one.out_of_reach for one in regrets.values())
    caption = f"Moves made with a stock of {stock} or less, in games that still had a chance then."
    return Table(caption + f" {missed:,} games were too large to grade." * bool(missed), head, rows)


def _meetings(task: TaskStatistics) -> dict[str, Table]:
    others = "the column's agent" + " in every other seat" * (task.rules.players > 2)
    cells: Mapping[tuple[str, str], Cell]
    if task.teams:
        name, cells = "teams", {(t.agent, t.others): share_cell(t.win_rate) for t in task.teams}
        caption = f"The win rate of the row's agent, in each seat in turn, together with {others}."
    else:
        name, met = "who_beats_whom", task.head_to_head or ()
        cells = {(m.agent, m.others): gap_cell(m.sole_win_lead) for m in met if m.sole_win_lead}
        caption = f"The row's sole wins less one opponent's, in points, against {others}."
    best = task.ranking[:_MOST_COLUMNS]
    caption += f" The columns are the best {len(best)} agents." * (best != task.ranking)
    rows: list[Row] = [[a, *(cells.get((a, b), "") for b in best)] for a in task.ranking]
    return {name: Table(caption, ["", *best], rows, stacked=True)}


def _twins(figures: Statistics, whole: SuiteStatistics, cast: Cast) -> Table:
    """Each gap is turned so that more is better."""
    cells: dict[str, dict[str, Cell | str]] = {}
    for pair in whole.twins:
        names, gap = [find_task(task).name for task in (pair.first, pair.second)], pair.gap
        if tests(pair) == "memory":
            names, gap = names[::-1], gap.negated()
        column = cells.setdefault(f"{tests(pair).title()}: {' − '.join(names)}", {})
        column[pair.agent] = excuse(figures, pair) or gap_cell(gap)
    head = sorted(cells, key=lambda name: name.startswith("Memory"))
    rows: list[Row] = [
        [_name(label, cast), *(cells[name].get(label, "") for name in head)]
        for label in standings(figures)
        if any(label in column for column in cells.values())
    ]
    caption = "Gaps between twin tasks, in points of the winnable, deal by deal."
    return Table(caption, ["Agent", *head], rows, stacked=True)


def _making(figures: Statistics, cast: Cast) -> dict[str, Table]:
    """The scoreboard's rows are the package's to explain."""
    labels = [label for label in standings(figures) if label not in cast.stored]
    tables = {"agents": _versions(figures, labels)} if labels else {}
    rows: list[Row] = [
        [label, str(one), "; ".join(one.outside_tracks)]
        for label in standings(figures)
        if (one := figures.standing(label))
    ]
    if rows:
        caption = "The tracks: short is 1,000,000 training moves a task, and long is 10,000,000."
        tables["tracks"] = Table(caption, ["Agent", "Track", "What keeps it out"], rows, (0, 1, 2))
    return tables


def _versions(figures: Statistics, labels: list[str]) -> Table:
    """An agent that is the same on every task has one row."""
    runs = [
        (task, label, run, bool(agent.runs))
        for task in figures.tasks
        for label, agent in task.agents.items()
        if label in labels
        for run in agent.runs or [RunStatistics(0, agent.about or About(None))]
    ]
    seeds_differ = len({one.seed for a in figures.ranking for one in figures.abouts(a)}) > 1
    places: dict[tuple[str, str], list[TaskStatistics]] = {}
    for task, label, run, in_a_group in runs:
        about, words = run.about, _version(label, run.about)
        words += [f"trained on other rules ({about.trained_on})"] * (
            about.trained_on not in (None, task.rules)
        )
        words += [f"played with the seed {about.seed}"] * (seeds_differ and about.seed is not None)
        words += [f"won {percent(run.win_rate)}"] * in_a_group
        places.setdefault((label, ", ".join(words)), []).append(task)
    rows = [
        [
            label,
            words
            if len(on) >= len(figures.tasks)
            else f"{words} ({', '.join(map(task_name, on))})",
        ]
        for (label, words), on in sorted(places.items(), key=lambda item: item[0][0])
    ]
    return Table("The agents' versions.", ["Agent", "Version"], rows, words=(0, 1))


def _version(label: str, about: About) -> list[str]:
    parts = [about.source] if about.source and about.source != label else []
    if about.version is not None:
        parts.append(str(about.version))
    if about.weights_sha256:
        parts.append(f"weights {about.weights_sha256[:16]}")
    elif about.version is None:
        code = about.source_sha256
        parts.append(f"source {code[:16]}" if code else "no version given")
    if training := about.training:
        parts.append(
            f"{training.steps:,} training moves{' declared' * (training.basis == 'declaration')}"
        )
    return parts
