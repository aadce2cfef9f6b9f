"""The tables of a report, by the names of their files."""

from collections.abc import Mapping
from itertools import permutations

from p13env.plain.tasks import find_task
from p13env.solver.post_mortem import KINDS

from ..about import About
from ..evaluation.figures import Figures, Regret, Run, Standing, SuiteFigures, TaskFigures
from ..evaluation.suite import TWINS
from ..evaluation.tables import gap_cell, headline, score_gap_cell, share_cell, task_name
from ..support.tabular import Cell, Table
from ..support.wording import percent
from .drawing import MOST_AGENTS

Pairs = Mapping[tuple[str, str], Cell]
_SHADED = "A cell is shaded where its 95% interval leaves out 0."


def game_tables(figures: Figures) -> dict[str, Table]:
    task, tables = figures.tasks[0], {"results": headline(figures)}
    agents = {label: task.agents[label] for label in task.ranking}
    if task.differences:
        tables |= _differences(task)
    found = {label: agent.losing_moves for label, agent in agents.items() if agent.losing_moves}
    if any(one.analysed for one in found.values()):
        rows = [
            [label, *(f"{n:,}" for n in (one.analysed, *one.kinds.values(), one.undecided))]
            for label, one in found.items()
        ]
        head = ["Agent", "Games analysed", *KINDS, "undecided"]
        tables["losing_moves"] = Table("Losing moves by kind.", head, rows)
    if regrets := {label: agent.regret for label, agent in agents.items() if agent.regret}:
        tables["regrets"] = _regrets(regrets)
    if task.rules.players > 1:
        tables |= _meetings(task)
    if standings := {label: agent.standing for label, agent in agents.items() if agent.standing}:
        tables["tracks"] = _tracks(standings)
    return tables | {"agents": _versions(figures)}


def suite_tables(figures: Figures, whole: SuiteFigures) -> dict[str, Table]:
    tables = {"suite": headline(figures), "agents": _versions(figures)}
    if whole.twins:
        tables["twins"] = _twins(figures.ranking, whole)
    if whole.suite:
        scored = (label for label in figures.ranking if label in whole.suite)
        tables["tracks"] = _tracks({label: whole.suite[label].standing for label in scored})
    ceilings: list[list[Cell | str]] = [
        [task_name(task), share_cell(found.rate), f"{found.winnable:,}", f"{found.unknown:,}"]
        for task in figures.tasks
        if (found := task.ceiling)
    ]
    if ceilings:
        caption = "The deals that can be won with the stock's order known."
        tables["ceilings"] = Table(caption, ["Task", "Ceiling", "Winnable", "Unknown"], ceilings)
    return tables


def _differences(task: TaskFigures) -> dict[str, Table]:
    gaps = {pair: task.difference(*pair) for pair in permutations(task.ranking[:MOST_AGENTS], 2)}
    wins = {pair: gap_cell(gap.lead) for pair, gap in gaps.items()}
    scores = {pair: score_gap_cell(gap.mean_score_difference) for pair, gap in gaps.items()}
    merit = "share of the optimum" if task.optimum else "win rate"
    of_wins = f"The row's {merit} less the column's, in points, deal by deal. {_SHADED}"
    of_scores = f"The row's mean score less the column's, deal by deal. Lower is better. {_SHADED}"
    return {
        "differences": _matrix(of_wins, task.ranking, wins),
        "score_differences": _matrix(of_scores, task.ranking, scores),
    }


def level_with(task: TaskFigures, leader: str) -> tuple[list[str], Cell | None]:
    """Those whom the leader is not shown to beat in wins, and its lead over the second."""
    gaps = [task.difference(leader, other) for other in task.ranking if other != leader]
    level = [gap.second for gap in gaps if gap.lead.low <= 0]
    return level, gap_cell(gaps[0].lead) if gaps else None


def _matrix(caption: str, labels: list[str], cells: Pairs) -> Table:
    shown = labels[:MOST_AGENTS]
    rows: list[list[Cell | str]] = [
        [row, *(cells.get((row, column), "") for column in shown)] for row in shown
    ]
    return Table(caption, ["", *shown], rows, stacked=True)


def _regrets(regrets: dict[str, Regret]) -> Table:
    head = ["Agent", "Games", "Best chance", "Given away", "Share kept", "Blunders"]
    head += ["Lost after a blunder", "Lost by bad luck"]
    rows: list[list[Cell | str]] = [
        [
            label, f"{one.games:,}",
            *(percent(part) if one.games else "" for part in (one.best_chance, one.given_away)),
            share_cell(one.kept), f"{one.blunders:,} of {one.moves:,}",
            f"{one.lost_after_a_blunder:,}", f"{one.lost_by_bad_luck:,}",
        ]
        for label, one in regrets.items()
    ]  # fmt: skip
    stock, missed = (
        max(r.stock for r in regrets.values()),
        sum(r.out_of_reach for r in regrets.values()),
    )
    caption = f"Moves made with a stock of {stock} or less, in games that still had a chance then."
    return Table(caption + f" {missed:,} games were too large to grade." * bool(missed), head, rows)


def _meetings(task: TaskFigures) -> dict[str, Table]:
    others = "the column's agent" + " in every other seat" * (task.rules.players > 2)
    rows = {(row.agent, row.others): row for row in task.teams or task.head_to_head or ()}

    def shares(caption: str, name: str) -> Table:
        cells = {pair: share_cell(getattr(row, name)) for pair, row in rows.items()}
        return _matrix(caption, task.ranking, cells)

    if task.teams:
        caption = f"The win rate of the row's agent, in each seat in turn, together with {others}."
        return {"teams": shares(caption, "win_rate")}
    leads = {pair: gap_cell(row.sole_win_lead) for pair, row in rows.items() if row.sole_win_lead}
    caption = f"The row's sole wins less one opponent's, in points, against {others}. {_SHADED}"
    alone = f"Games that the row's agent alone won, in each seat in turn, against {others}."
    return {
        "who_beats_whom": _matrix(caption, task.ranking, leads),
        "sole_wins": shares(alone, "sole_wins"),
        "nobody_wins": shares("Games that nobody won.", "nobody_wins"),
    }


def _twins(labels: list[str], whole: SuiteFigures) -> Table:
    gaps = {
        (row.agent, find_task(row.first).name, find_task(row.second).name): gap_cell(row.gap)
        for row in whole.twins
    }
    pairs = [pair for pair in TWINS if any(key[1:] == pair for key in gaps)]
    rows: list[list[Cell | str]] = [[a, *(gaps.get((a, *p), "") for p in pairs)] for a in labels]
    caption = f"Gaps between twin tasks, in points of the winnable, deal by deal. {_SHADED}"
    head = ["Agent", *(" − ".join(pair) for pair in pairs)]
    return Table(caption, head, [row for row in rows if any(row[1:])])


def _tracks(standings: dict[str, Standing]) -> Table:
    rows = [[label, str(one), "; ".join(one.outside_tracks)] for label, one in standings.items()]
    caption = "The protocol's tracks: short is 1,000,000 training moves a task, long is 10,000,000."
    return Table(caption, ["Agent", "Track", "What keeps it out"], rows, words=(0, 1, 2))


def _versions(figures: Figures) -> Table:
    """An agent that is the same on every task has one row."""
    runs = [
        (task, label, run, bool(agent.runs))
        for task in figures.tasks
        for label, agent in task.agents.items()
        for run in agent.runs or [Run(0, agent.about or About(None))]
    ]
    seeds_differ = len({run.about.seed for _, _, run, _ in runs}) > 1
    places: dict[tuple[str, str], list[TaskFigures]] = {}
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
