"""The sentences that several kinds of page share: who leads, and how the user's agents did.

A sentence is `Markup`: HTML that is safe to show. Plain text that is put into one, or added to one,
is escaped, so a label can never become markup.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from markupsafe import Markup

from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.kinds.base import Statistics
from p13agents.evaluation.statistics.protocol import fitting_track
from p13agents.evaluation.statistics.standings import describe_budget, standings
from p13agents.support.console import printable
from p13agents.support.wording import percent, span

_MOST_NAMED = 3  # agents in a list

# A function from an agent's label to what it achieved, such as "won 30.0% (…) of its games".
Achievement = Callable[[str], str]


class _Rival(NamedTuple):
    """The agent to compare one of the user's with.

    Attributes:
        label: Its label.
        description: Words on why it is a fair rival, or "" if it is merely the best of all.
    """

    label: str
    description: str = ""


def sentence(template: str, *parts: object) -> Markup:
    """Fill the `{}` of a template of HTML with these parts, escaping any that are plain text."""
    return Markup(template).format(*parts)


def list_in_words(items: Sequence[str], conjunction: str = "and") -> str:
    """Write items as "a, b and c". A long list ends with, say, "and 5 more"."""
    if len(items) > _MOST_NAMED + 1:
        items = [*items[:_MOST_NAMED], f"{len(items) - _MOST_NAMED} more"]
    *others, last = items
    if not others:
        return last
    return f"{', '.join(others)} {conjunction} {last}"


def bold_name(label: str) -> Markup:
    """Return an agent's label in bold."""
    return sentence("<b>{}</b>", printable(label))


def bold_names(labels: Sequence[str], conjunction: str = "and") -> Markup:
    """Return a list of agents' labels in words, each in bold."""
    return Markup(list_in_words([bold_name(label) for label in labels], conjunction))


def describe_share(share: Estimate) -> str:
    """Write a share with its interval, such as "30.0% (21.9–39.6)"."""
    return f"{percent(share.value)} ({span(share.interval)})"


def describe_lead(lead: Estimate) -> str:
    """Write a lead with its interval, such as "4.0 points (1.2–6.8)"."""
    return f"{100 * lead.value:.1f} points ({span(lead.interval)})"


def ranked_labels(statistics: Statistics) -> list[str]:
    """Return the agents that can be ranked, the best first."""
    return [label for label in statistics.ranking if statistics.performance(label)]


def level_with_leader(statistics: Statistics) -> list[str]:
    """Return the other agents that the best one is not shown to lead."""
    leader, *others = ranked_labels(statistics)
    return [other for other in others if statistics.lead(leader, other).low <= 0]


def leader_sentence(statistics: Statistics, achievement: Achievement) -> Markup:
    """Say which agent leads, and by how much, or which ones tie."""
    leader, *others = ranked_labels(statistics)
    level = level_with_leader(statistics)
    tied = [other for other in level if statistics.lead(leader, other).value == 0]
    close = [other for other in level if other not in tied]

    if tied:
        text = sentence("{} tie: each {}", bold_names([leader, *tied]), achievement(leader))
    else:
        text = sentence("{} {}", bold_name(leader), achievement(leader))

    if close:
        text += sentence(", which these games cannot tell from {}", bold_names(close, "or"))
    elif others and not level:
        runner_up = others[0]
        lead = describe_lead(statistics.lead(leader, runner_up))
        text += sentence(", and leads {} by {}", bold_name(runner_up), lead)
    return text + "."


def users_agents_paragraphs(
    statistics: Statistics, roster: Roster, achievement: Achievement
) -> list[Markup]:
    """Say how each of the user's agents did, where the leader's sentence does not."""
    labels = [label for label in roster.own_labels if label in statistics.ranking]
    paragraphs = []
    for label in labels:
        paragraph = _result_sentence(statistics, label, achievement)
        subject = "It" if paragraph else bold_name(label)
        paragraph += _no_track_sentence(statistics, label, subject)
        if paragraph:
            paragraphs.append(paragraph)
    return paragraphs


def _result_sentence(statistics: Statistics, label: str, achievement: Achievement) -> Markup:
    """Say what one of the user's agents achieved, and how it compares with its rival."""
    rival = _choose_rival(statistics, label)
    is_leader = label == ranked_labels(statistics)[0]
    has_fair_rival = rival is not None and rival.description != ""
    if is_leader and not has_fair_rival:  # The leader's sentence has said it all.
        return Markup()

    is_person = statistics.is_person(label)
    template = "{} {}" if is_person else "Your agent {} {}"
    text = sentence(template, bold_name(label), achievement(label))
    if rival:
        lead = statistics.lead(label, rival.label)
        name = bold_name(rival.label)
        if lead.low <= 0 <= lead.high:
            pronoun = "them" if is_person else "it"
            text += sentence(". These games cannot tell {} from {}", pronoun, name)
        elif lead.low > 0:
            text += sentence(": {} ahead of {}", describe_lead(lead), name)
        else:
            text += sentence(": {} behind {}", describe_lead(lead.negated()), name)
        if has_fair_rival:
            text += f", {rival.description}"
    return text + ". "


def _choose_rival(statistics: Statistics, label: str) -> _Rival | None:
    """Return the best other agent of its group, or else of those trained as long, or of all."""
    ranked = ranked_labels(statistics)
    others = [other for other in ranked if other != label]
    if label not in ranked or not others:
        return None

    standing = statistics.standing(label)
    if standing and standing.track:
        places = standings(statistics)
        same_group = [other for other in others if places[other].group == places[label].group]
        if same_group:
            return _best_of(same_group, "in its group")

    track = fitting_track(statistics.abouts(label))
    if track:
        as_long = [other for other in others if fitting_track(statistics.abouts(other)) == track]
        if as_long:
            return _best_of(as_long, f"trained on {describe_budget(track)}")
    return _Rival(others[0])


def _best_of(labels: list[str], what_they_share: str) -> _Rival:
    """Return the first of some fair rivals, which are given with the best first."""
    which = "the best other" if len(labels) > 1 else "the only other"
    return _Rival(labels[0], f"{which} {what_they_share}")


def _no_track_sentence(statistics: Statistics, label: str, subject: str) -> Markup:
    """Say what keeps an agent out of the track that its training would fit, if anything does."""
    standing = statistics.standing(label)
    if not standing or standing.track or not fitting_track(statistics.abouts(label)):
        return Markup()
    reasons = printable("; ".join(standing.outside_tracks))
    return sentence("{} is in no track: {}.", subject, reasons)
