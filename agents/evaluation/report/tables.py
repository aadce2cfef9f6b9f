"""The tables that every kind of page ends with: the agents' versions, and their tracks."""

from p13agents.core.about import About
from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.statistics.kinds.base import Statistics
from p13agents.evaluation.statistics.standings import standings
from p13agents.evaluation.statistics.tables import task_name
from p13agents.evaluation.statistics.types import AgentStatistics, TaskStatistics
from p13agents.support.tabular import Row, Table
from p13agents.support.wording import percent
from p13env import Rules

_HASH_DIGITS = 16  # that are shown


def provenance_tables(statistics: Statistics, roster: Roster) -> dict[str, Table]:
    """Return the tables of versions and of tracks by their file names, leaving out an empty one."""
    tables = {"agents": _versions_table(statistics, roster), "tracks": _tracks_table(statistics)}
    return {name: table for name, table in tables.items() if table.rows}


def _tracks_table(statistics: Statistics) -> Table:
    """Return each agent's track, or what keeps it out of one."""
    rows: list[Row] = []
    for label in standings(statistics):
        standing = statistics.standing(label)
        if standing:
            reasons = "; ".join(standing.outside_tracks)
            rows.append([statistics.name_cell(label), str(standing), reasons])
    caption = "The tracks: short is 1,000,000 training moves a task, and long is 10,000,000."
    head = ["Agent", "Track", "What keeps it out"]
    return Table(caption, head, rows, text_columns=range(len(head)))


def _versions_table(statistics: Statistics, roster: Roster) -> Table:
    """Return the version of each run. One that is the same on every task has one row.

    The scoreboard's rows are left out, since the package's docs explain them.
    """
    seeds: set[int | None] = set()
    for label in statistics.ranking:
        seeds.update(about.seed for about in statistics.abouts(label))
    show_seeds = len(seeds) > 1

    rows: list[Row] = []
    for label in sorted(set(statistics.ranking) - roster.scoreboard_labels):
        tasks_by_version: dict[str, list[TaskStatistics]] = {}
        for task in statistics.tasks:
            if label not in task.agents:
                continue
            for version in _describe_runs(label, task.agents[label], task.rules, show_seeds):
                tasks_by_version.setdefault(version, []).append(task)

        name = statistics.name_cell(label)
        for version, tasks in tasks_by_version.items():
            if len(tasks) >= len(statistics.tasks):
                rows.append([name, version])
            else:
                task_names = ", ".join(task_name(task) for task in tasks)
                rows.append([name, f"{version} ({task_names})"])

    head = ["Agent", "Version"]
    return Table("The agents' versions.", head, rows, text_columns=range(len(head)))


def _describe_runs(label: str, agent: AgentStatistics, rules: Rules, show_seeds: bool) -> list[str]:
    """Describe each of an agent's runs on one task. A group's runs also have their win rates."""
    if not agent.runs:
        return [_describe_run(label, agent.about or About(source=None), rules, show_seeds)]
    return [
        f"{_describe_run(label, run.about, rules, show_seeds)}, won {percent(run.win_rate)}"
        for run in agent.runs
    ]


def _describe_run(label: str, about: About, rules: Rules, show_seed: bool) -> str:
    """Describe where a run came from, which version it is, and how it was trained."""
    facts = []
    if about.source and about.source != label:
        facts.append(about.source)

    if about.version is not None:
        facts.append(str(about.version))
    if about.weights_sha256:
        facts.append(f"weights {about.weights_sha256[:_HASH_DIGITS]}")
    elif about.version is None and about.source_sha256:
        facts.append(f"source {about.source_sha256[:_HASH_DIGITS]}")
    elif about.version is None:
        facts.append("no version given")

    if about.training:
        moves = f"{about.training.steps:,} training moves"
        facts.append(f"{moves} declared" if about.training.basis == "declaration" else moves)
    if about.trained_on not in (None, rules):
        facts.append(f"trained on other rules ({about.trained_on})")
    if show_seed and about.seed is not None:
        facts.append(f"played with the seed {about.seed}")
    return ", ".join(facts)
