"""What a page says in words: its title, its answer, and what each agent lacks."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from p13agents.evaluation.report.cast import Cast
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.standings import budget, lead, merit, moves_in, standings
from p13agents.evaluation.statistics.suite import TWINS
from p13agents.evaluation.statistics.tables import task_name
from p13agents.evaluation.statistics.types import Statistics, Twins
from p13agents.loading.built_in import NAMED
from p13agents.support.console import printable
from p13agents.support.wording import percent, span
from p13env.toolkit.game import find_task

_NAMED_AT_MOST = 3
_SMALL_GAP = 0.05  # an interval that ends below this shows that there is next to none
TOO_WEAK, TRACKED = "too weak to tell", "had the tracker"


def title(figures: Statistics, cast: Cast) -> str:
    task, labels = figures.tasks[0], figures.ranking
    named = [label for label in cast.own if label in labels] or labels
    who = _listed([cast.names[a] for a in named]) if len(named) < 3 else f"{len(labels)} agents"
    if figures.whole:
        return f"{who} on the Pyramid13 suite"
    if task.rules.players > 1:
        kind = "in teams of" if task.rules.cooperative else "in a tournament at tables of"
        return f"Pyramid13: {who} {kind} {task.rules.players}"
    return f"{who} on Pyramid13{f' {task_name(task)}' if task.rules.task else f': {task.rules}'}"


def answer(figures: Statistics, cast: Cast) -> list[Markup]:
    """The page's first paragraphs: who leads, and how the reader's own agents did."""
    task, ranked = figures.tasks[0], [a for a in figures.ranking if merit(figures, a)]
    if task.rules.players > 1:
        return [_best_team(figures) if task.rules.cooperative else _winner(figures)]
    if not ranked:
        return [_best_by_task(figures)]
    own = [label for label in cast.own if label in figures.ranking][:_NAMED_AT_MOST]
    return [_leader(figures, ranked), *filter(None, (_own(figures, ranked, a) for a in own))]


def _say(words: str, *parts: object) -> Markup:
    return Markup(words).format(*parts)


def _listed(parts: Sequence[str], word: str = "and") -> str:
    if len(parts) > _NAMED_AT_MOST + 1:
        parts = [*parts[:_NAMED_AT_MOST], f"{len(parts) - _NAMED_AT_MOST} more"]
    return f" {word} ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _names(labels: Sequence[str], word: str = "and") -> Markup:
    return Markup(_listed([_say("<b>{}</b>", printable(label)) for label in labels], word))


def _share(share: Estimate) -> str:
    return f"{percent(share.value)} ({span(share[1:])})"


def _points(gap: Estimate) -> str:
    return f"{100 * gap.value:.1f} points ({span(gap[1:])})"


def _did(figures: Statistics, label: str) -> str:
    found = merit(figures, label)
    if figures.whole:
        score = "a partial score" if figures.whole.partial else "a suite score"
        return f"reached {score} of {_share(found)}" if found else "has no suite score"
    assert found
    if figures.tasks[0].optimum:
        return f"reached {_share(found)} of the exact optimum"
    return f"won {_share(found)} of its games"


def _leader(figures: Statistics, ranked: list[str]) -> Markup:
    (best, *rest), task = ranked, figures.tasks[0]
    leads = {other: lead(figures, best, other) for other in rest}
    level = [other for other in rest if leads[other].low <= 0]
    equal = [other for other in level if leads[other].value == 0]
    said = _say("{} {}", _names([best]), _did(figures, best))
    if equal:
        said = _say("{} tie: each {}", _names([best, *equal]), _did(figures, best))
    if near := [other for other in level if other not in equal]:
        said += _say(", which these games cannot tell from {}", _names(near, "or"))
    elif rest and not level:
        said += _say(", and leads {} by {}", _names(rest[:1]), _points(leads[rest[0]]))
    said += "."
    if figures.whole:
        return said
    if (share := task.agents[best].share_of_winnable) and task.ceiling and task.ceiling.winnable:
        least = "at least " * bool(task.ceiling.unknown)
        said += f" It won {least}{percent(share.value)} of the deals that can be won."
    if worse := [a for a in level if task.difference(best, a).mean_score_difference.high < 0]:
        said += _say(" By mean score, {} is ahead of {}.", _names([best]), _names(worse))
    return said


def _own(figures: Statistics, ranked: list[str], label: str) -> Markup | None:
    """Against the best other of its group, or else of those that trained as long, or of all."""
    places, fits, others = standings(figures), budget(figures, label), []
    if label in ranked:
        others = [other for other in ranked if other != label]
    alike = [other for other in others if places[other].group == places[label].group]
    as_long = [other for other in others if fits and budget(figures, other) == fits]
    standing = figures.standing(label)
    peers = (alike if standing and standing.track else []) or as_long
    said = Markup()
    if peers or label != ranked[0]:
        said = _say("Your agent {} {}", _names([label]), _did(figures, label))
        for rival in (peers or others)[:1]:
            gap, kind = lead(figures, label, rival), ""
            if peers:
                kind = "in its group" if peers is alike else f"trained on {moves_in(str(fits))}"
                kind = f", the best other {kind}" if peers[1:] else f", the only other {kind}"
            if gap.low <= 0 <= gap.high:
                said += _say(". These games cannot tell it from {}{}", _names([rival]), kind)
            else:
                side, gap = ("ahead of", gap) if gap.low > 0 else ("behind", gap.negated())
                said += _say(": {} {} {}{}", _points(gap), side, _names([rival]), kind)
        said += ". "
    if standing and fits and not standing.track:
        why = printable("; ".join(standing.outside_tracks))
        said += _say("{} is in no track: {}.", "It" if said else _names([label]), why)
    return said or None


def _best_by_task(figures: Statistics) -> Markup:
    tasks: dict[tuple[str, ...], list[str]] = {}
    for task in figures.tasks:
        most = task.agents[task.ranking[0]].merit.value
        best = tuple(label for label in task.ranking if task.agents[label].merit.value == most)
        tasks.setdefault(best, []).append(task_name(task))
    parts = [_say("{} on {}", _names(best), ", ".join(names)) for best, names in tasks.items()]
    why = "needs every task to be played, and its ceiling"
    return _say("Most games were won by {}. A suite score {}.", Markup("; ").join(parts), why)


def _winner(figures: Statistics) -> Markup:
    """A winner beats every other agent head to head."""
    task, labels = figures.tasks[0], figures.ranking
    unbeaten = {a: [b for b in labels if b != a and lead(figures, a, b).low <= 0] for a in labels}
    best = min(labels, key=lambda label: len(unbeaten[label]))
    did = _did(figures, best)
    if not labels[1:]:
        said = _say("{} played itself, and {}.", _names([best]), did)
    elif unbeaten[best]:
        words = "There is no clear winner: {} {}, but is not shown to beat {} head to head."
        said = _say(words, _names([best]), did, _names(unbeaten[best], "or"))
    else:
        words = "{} wins the tournament: it beats every other agent head to head, and {}."
        said = _say(words, _names([best]), did)
    assert task.nobody_wins
    return said + f" Nobody won {_share(task.nobody_wins)} of the games."


def _best_team(figures: Statistics) -> Markup:
    best, *rest = sorted(figures.tasks[0].teams or (), key=lambda team: -team.win_rate.value)
    partner = "itself" if best.agent == best.others else _names([best.others])
    said = _say("The best team is {} with {}", _names([best.agent]), partner)
    said += f", which won {_share(best.win_rate)} of its games."
    others = (team for team in rest if {team.agent, team.others} != {best.agent, best.others})
    is_close = any(team.win_rate.high >= best.win_rate.low for team in others)
    return said + " Its interval overlaps another team's." * is_close


def late_gains(figures: Statistics, cast: Cast) -> list[Markup]:
    """Whether runs were still improving: the reader's own, or else all of a few."""
    trained = [label for label in cast.looks if any(label in t.curves for t in figures.tasks)]
    few = [label for label in trained if label not in cast.stored]
    said = []
    for label in ([label for label in few if label in cast.own] or few)[:_NAMED_AT_MOST]:
        runs = [np.array(run).T for task in figures.tasks for run in task.curves.get(label, ())]
        # With no point between the start and the last third, its gain would be a guess.
        if all(np.count_nonzero(steps <= steps[-1] * 2 / 3) > 1 for steps, _ in runs):
            ends = [
                np.interp([steps[-1] * 2 / 3, steps[-1]], steps, rates) for steps, rates in runs
            ]
            words = "In the last third of its training, {} went from {} to {}{}."
            mean = f", as the mean of {len(runs)} runs" * bool(runs[1:])
            said.append(_say(words, _names([label]), *map(percent, np.mean(ends, 0)), mean))
    return said


def tests(pair: Twins) -> str:
    return TWINS[find_task(pair.first).name, find_task(pair.second).name]


def excuse(figures: Statistics, pair: Twins) -> str:
    """Why this gap says nothing of the agent, if it does not."""
    hidden = [task for task in figures.tasks if task.rules.task == pair.second]
    for about in Statistics(figures.deals, hidden).abouts(pair.agent):
        built_in = NAMED.get(str(about.version).rpartition("-")[0]) if about.kind else None
        is_tracked = about.kind == "tracker" or (about.training and about.training.tracker)
        if tests(pair) == "memory" and (is_tracked or (built_in and built_in.tracked)):
            return TRACKED
    return TOO_WEAK * pair.too_weak


def lacks(figures: Statistics, cast: Cast) -> dict[str, Markup]:
    """A sentence for each agent that played twin tasks, the reader's own first."""
    pairs: dict[str, dict[str, list[Twins]]] = {}
    for pair in figures.whole.twins if figures.whole else ():
        pairs.setdefault(pair.agent, {}).setdefault(tests(pair), []).append(pair)
    found = {}
    for label in sorted(filter(pairs.get, standings(figures)), key=lambda a: a not in cast.own):
        excuses = {excuse(figures, pair) for own in pairs[label].values() for pair in own}
        clauses = [_clause(figures, skill, own) for skill, own in pairs[label].items()]
        if excuses == {TOO_WEAK}:
            clauses = [_say("is {} whether it lacks {}", TOO_WEAK, " or ".join(pairs[label]))]
        found[label] = Markup("; it ").join(clauses) + "."
    return found


def _clause(figures: Statistics, skill: str, pairs: list[Twins]) -> Markup:
    gaps = [pair.gap for pair in pairs if not excuse(figures, pair)]
    if not gaps and excuse(figures, pairs[0]) == TRACKED:
        return _say("{}, so its memory was not tested", TRACKED)
    if not gaps:
        return _say("is {} whether it lacks {}", TOO_WEAK, skill)
    widest = max(gaps, key=lambda gap: (gap.low > 0, gap.value))
    size = f"{'up to ' * bool(gaps[1:])}{100 * widest.value:.1f} points"
    if widest.low > 0 and skill == "memory":
        return _say('<b class="lack">lacks memory</b>, losing {} when the pile is hidden', size)
    if widest.low > 0:
        return _say("plans, gaining {} from an open stock", size)
    if max(gap.high for gap in gaps) >= _SMALL_GAP:
        return _say("needs more games or seeds to show whether it lacks {}", skill)
    if skill == "memory":
        return Markup("loses next to nothing when the pile is hidden")
    return Markup('<b class="lack">lacks planning</b>, gaining next to nothing from an open stock')
