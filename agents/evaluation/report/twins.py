"""What a suite's page says that each agent lacks, from its gaps between twin tasks.

Twin tasks have the same rules and deals, and differ in what the player sees. A gap is an agent's
score on the twin that shows more, less its score on the other. An agent that gains from an open
stock plans, and one that loses when the pile is hidden lacks memory.
"""

from markupsafe import Markup

from p13agents.core.about import About
from p13agents.evaluation.report.findings import sentence
from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.kinds.suite import SuiteStatistics
from p13agents.evaluation.statistics.standings import standings
from p13agents.evaluation.statistics.suite import skill_tested_by
from p13agents.evaluation.statistics.tables import difference_cell
from p13agents.evaluation.statistics.types import Twins
from p13agents.loading.built_in import EVERY_BUILT_IN
from p13agents.support.tabular import Cell, Row, Table
from p13env.toolkit.game import find_task

_SMALL_GAP = 0.05  # An interval that ends below this shows that there is next to no gap.

# The reasons why a gap may say nothing of an agent.
_TOO_WEAK = "too weak to tell"
_HAD_TRACKER = "had the tracker"


def twins_table(statistics: SuiteStatistics, roster: Roster) -> Table:
    """Return each agent's gaps, each turned so that more is better."""
    columns: dict[str, dict[str, Cell | str]] = {}  # by heading, the cells by label
    for twins in statistics.across_tasks.twins:
        shows_more = find_task(twins.first).name
        shows_less = find_task(twins.second).name
        if skill_tested_by(twins) == "memory":
            heading = f"Memory: {shows_less} − {shows_more}"
            gap = twins.gap.negated()
        else:
            heading = f"Planning: {shows_more} − {shows_less}"
            gap = twins.gap
        cell = _why_gap_says_nothing(statistics, twins) or difference_cell(gap)
        columns.setdefault(heading, {})[twins.agent] = cell

    headings = sorted(columns, key=lambda heading: heading.startswith("Memory"))  # Memory is last.
    rows: list[Row] = []
    for label in standings(statistics):
        if any(label in column for column in columns.values()):
            cells = [columns[heading].get(label, "") for heading in headings]
            rows.append([statistics.name_cell(label, roster.is_users(label)), *cells])
    caption = "Gaps between twin tasks, in points of the winnable, deal by deal."
    return Table(caption, ["Agent", *headings], rows, stacked=True)


def lack_sentences(statistics: SuiteStatistics, roster: Roster) -> dict[str, Markup]:
    """Say what each agent that played twin tasks lacks, with the user's own first.

    Returns:
        By label, the rest of a sentence that begins with that label.
    """
    sentences = {}
    for label in roster.users_first(standings(statistics)):
        played = [twins for twins in statistics.across_tasks.twins if twins.agent == label]
        if played:
            sentences[label] = _describe_skills(statistics, played) + "."
    return sentences


def _describe_skills(statistics: SuiteStatistics, played: list[Twins]) -> Markup:
    """Say what one agent's gaps show, with a clause for each skill."""
    twins_by_skill: dict[str, list[Twins]] = {}
    for twins in played:
        twins_by_skill.setdefault(skill_tested_by(twins), []).append(twins)

    if all(_why_gap_says_nothing(statistics, twins) == _TOO_WEAK for twins in played):
        return sentence("is {} whether it lacks {}", _TOO_WEAK, " or ".join(twins_by_skill))
    clauses = [
        _describe_skill(statistics, skill, its_twins) for skill, its_twins in twins_by_skill.items()
    ]
    return Markup("; it ").join(clauses)


def _describe_skill(statistics: SuiteStatistics, skill: str, played: list[Twins]) -> Markup:
    """Say what an agent's gaps between the twins that test one skill show of that skill."""
    telling = [twins for twins in played if not _why_gap_says_nothing(statistics, twins)]
    if not telling:
        if _why_gap_says_nothing(statistics, played[0]) == _HAD_TRACKER:
            return sentence("{}, so its memory was not tested", _HAD_TRACKER)
        return sentence("is {} whether it lacks {}", _TOO_WEAK, skill)

    text = _describe_gaps(skill, [twins.gap for twins in telling])
    for twins in telling:
        if twins.gap.high < 0:
            text += (
                f", and did worse on {find_task(twins.first).name} than on "
                f"{find_task(twins.second).name}, by {-100 * twins.gap.value:.1f} points"
            )
    return text


def _describe_gaps(skill: str, gaps: list[Estimate]) -> Markup:
    """Say whether an agent gains from seeing more, which is what shows or denies the skill."""
    size = _size_of_clear_gap(gaps)
    if size and skill == "memory":
        return sentence('<b class="lack">lacks memory</b>, losing {} when the pile is hidden', size)
    if size:
        return sentence("plans, gaining {} from an open stock", size)

    if max(gap.high for gap in gaps) >= _SMALL_GAP:
        return sentence("needs more games or seeds to show whether it lacks {}", skill)

    is_near_zero = all(gap.low > -_SMALL_GAP for gap in gaps)
    amount = "next to nothing" if is_near_zero else "nothing"
    if skill == "memory":
        return sentence("loses {} when the pile is hidden", amount)
    return sentence('<b class="lack">lacks planning</b>, gaining {} from an open stock', amount)


def _size_of_clear_gap(gaps: list[Estimate]) -> str | None:
    """Write the largest gap whose interval lies above 0, or return None if there is none."""
    clear_gaps = [gap.value for gap in gaps if gap.low > 0]
    if not clear_gaps:
        return None
    size = f"{100 * max(clear_gaps):.1f} points"
    return f"up to {size}" if len(gaps) > 1 else size


def _why_gap_says_nothing(statistics: SuiteStatistics, twins: Twins) -> str | None:
    """Return why a gap says nothing of its agent, or None if it says something."""
    if skill_tested_by(twins) == "memory":
        memory_task = next(task for task in statistics.tasks if task.rules.task == twins.second)
        if any(_had_tracker(about) for about in memory_task.agents[twins.agent].abouts):
            return _HAD_TRACKER
    return _TOO_WEAK if twins.too_weak else None


def _had_tracker(about: About) -> bool:
    """Return whether a run was told what it should have remembered."""
    if about.kind == "tracker":
        return True
    if about.training and about.training.tracker:
        return True
    if not about.kind:
        return False
    # A built-in agent's version is its name and a number, such as "careful-1".
    name, _, _ = str(about.version).rpartition("-")
    return name in EVERY_BUILT_IN and bool(EVERY_BUILT_IN[name].tracked)
