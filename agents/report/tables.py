"""The tables of a report, by the names of their files."""

from collections.abc import Mapping

from p13env.plain.tasks import find_task
from p13env.plain.variant import Rules
from p13env.solver.post_mortem import KINDS

from ..evaluation.suite import TWINS
from ..evaluation.tables import Summary, gap_cell, headline, ranking, share_cell, track_of
from ..support.tabular import Cell, Table
from ..support.wording import percent
from .drawing import MOST_AGENTS

Pairs = Mapping[tuple[str, str], Cell]
_SHADED = "A cell is shaded where its 95% interval leaves out 0."


def game_tables(summary: Summary) -> dict[str, Table]:
    labels, agents = ranking(summary), summary["agents"]
    tables = {"results": headline(summary)}
    if summary.get("differences"):
        caption = f"The row's win rate less the column's, in points, deal by deal. {_SHADED}"
        tables["differences"] = _matrix(caption, labels, _differences(summary))
    if any(figures.get("losing_moves", {}).get("analysed") for figures in agents.values()):
        tables["losing_moves"] = _losing_moves(summary)
    if "ceiling" not in summary:
        tables |= _meetings(summary)
    elif "track" in agents[labels[0]]:
        tables["tracks"] = _tracks({label: agents[label] for label in labels})
    return tables | {"agents": _versions([("", summary)])}


def suite_tables(summary: Summary) -> dict[str, Table]:
    tasks = [(find_task(task).name, own) for task, own in summary["tasks"].items()]
    tables = {"suite": headline(summary), "agents": _versions(tasks)}
    if summary["twins"]:
        tables["twins"] = _twins(summary)
    if scored := {a: summary["suite"][a] for a in ranking(summary) if a in summary["suite"]}:
        tables["tracks"] = _tracks(scored)
    ceilings: list[list[Cell | str]] = [
        [
            name,
            share_cell(found, "rate", "interval"),
            f"{found['winnable']:,}",
            f"{found['unknown']:,}",
        ]
        for name, own in tasks
        if (found := own["ceiling"])
    ]
    if ceilings:
        caption = "The deals that can be won with the stock's order known."
        tables["ceilings"] = Table(caption, ["Task", "Ceiling", "Winnable", "Unknown"], ceilings)
    return tables


def _differences(summary: Summary) -> Pairs:
    cells = {}
    for row in summary["differences"]:
        gap, (low, high) = row["win_rate_difference"], row["interval"]
        cells[row["first"], row["second"]] = gap_cell(gap, [low, high])
        cells[row["second"], row["first"]] = gap_cell(0 - gap, [0 - high, 0 - low])
    return cells


def level_with(summary: Summary, leader: str) -> tuple[list[str], Cell | None]:
    """Those whom the leader is not shown to beat, and its lead over the second."""
    cells, others = _differences(summary), [a for a in ranking(summary) if a != leader]
    level = [other for other in others if cells[leader, other].shade != "above"]
    return level, cells[leader, others[0]] if others else None


def _matrix(caption: str, labels: list[str], cells: Pairs) -> Table:
    shown = labels[:MOST_AGENTS]
    rows: list[list[Cell | str]] = [
        [row, *(cells.get((row, column), "") for column in shown)] for row in shown
    ]
    return Table(caption, ["", *shown], rows, stacked=True)


def _meetings(summary: Summary) -> dict[str, Table]:
    labels = ranking(summary)
    others = "the column's agent" + " in every other seat" * (summary["rules"]["players"] > 2)
    rows = {(r["agent"], r["others"]): r for r in summary.get("teams") or summary["head_to_head"]}

    def shares(caption: str, name: str) -> Table:
        return _matrix(caption, labels, {pair: share_cell(row, name) for pair, row in rows.items()})

    if "teams" in summary:
        caption = f"The win rate of the row's agent, in each seat in turn, together with {others}."
        return {"teams": shares(caption, "win_rate")}
    leads = {p: gap_cell(r["sole_win_lead"], r["sole_win_lead_interval"]) for p, r in rows.items()}
    caption = f"The row's sole wins less one opponent's, in points, against {others}. {_SHADED}"
    alone = f"Games that the row's agent alone won, in each seat in turn, against {others}."
    return {
        "who_beats_whom": _matrix(caption, labels, leads),
        "sole_wins": shares(alone, "sole_wins"),
        "nobody_wins": shares("Games that nobody won.", "nobody_wins"),
    }


def _losing_moves(summary: Summary) -> Table:
    found = {label: summary["agents"][label]["losing_moves"] for label in ranking(summary)}
    rows = [
        [label, *(f"{n:,}" for n in (one["analysed"], *one["kinds"].values(), one["undecided"]))]
        for label, one in found.items()
    ]
    return Table("Losing moves by kind.", ["Agent", "Games analysed", *KINDS, "undecided"], rows)


def _twins(summary: Summary) -> Table:
    gaps = {
        (row["agent"], find_task(row["first"]).name, find_task(row["second"]).name): row
        for row in summary["twins"]
    }
    pairs = [pair for pair in TWINS if any(key[1:] == pair for key in gaps)]
    rows: list[list[Cell | str]] = []
    for label in ranking(summary):
        found = [gaps.get((label, *pair)) for pair in pairs]
        if any(found):
            rows.append([label, *(gap_cell(f["gap"], f["interval"]) if f else "" for f in found)])
    caption = f"Gaps between twin tasks, in points of the winnable, deal by deal. {_SHADED}"
    return Table(caption, ["Agent", *(" − ".join(pair) for pair in pairs)], rows)


def _tracks(agents: dict[str, Summary]) -> Table:
    rows = [[a, track_of(one), "; ".join(one["outside_tracks"])] for a, one in agents.items()]
    caption = "The protocol's tracks: short is 1,000,000 training moves a task, long is 10,000,000."
    return Table(caption, ["Agent", "Track", "What keeps it out"], rows, words=(0, 1, 2))


def _versions(tasks: list[tuple[str, Summary]]) -> Table:
    """An agent that is the same on every task has one row."""
    places: dict[tuple[str, str], list[str]] = {}
    for name, summary in tasks:
        for label, figures in summary["agents"].items():
            for run in figures.get("runs", [figures]):
                words = _version(label, run, summary["rules"])
                words += f"; won {percent(run['win_rate'])}" * ("runs" in figures)
                places.setdefault((label, words), []).append(name)
    rows = [
        [label, words + f" ({', '.join(names)})" * (len(names) < len(tasks))]
        for (label, words), names in sorted(places.items(), key=lambda item: item[0][0])
    ]
    return Table("The agents' versions.", ["Agent", "Version"], rows, words=(0, 1))


def _version(label: str, run: Summary, rules: Summary) -> str:
    parts = [run["source"]] * (run.get("source") not in (None, label)) if "source" in run else []
    if "version" in run:
        parts.append(str(run["version"]))
    if "weights_sha256" in run:
        parts.append(f"weights {run['weights_sha256'][:16]}")
    elif "version" not in run:
        code = run.get("source_sha256")
        parts.append(f"source {code[:16]}" if code else "no version given")
    if training := run.get("training"):
        parts.append(
            f"{training['steps']:,} training moves{' declared' * ('declared' in training)}"
        )
    if run.get("trained_on", rules) != rules:
        parts.append(f"trained on other rules ({Rules(**run['trained_on'])})")
    return ", ".join(parts)
