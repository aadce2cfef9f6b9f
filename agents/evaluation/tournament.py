"""Tournaments: each agent takes every seat in turn at a table of each other agent."""

from collections import Counter
from dataclasses import replace
from itertools import combinations, permutations
from typing import Any

import numpy as np

from p13env.plain.variant import Rules
from p13env.support.errors import InputError

from .contestants import Member
from .intervals import mean_interval
from .results import Match, Result
from .summary import seat_figures


def schedule(members: list[Member], rules: Rules) -> list[Match]:
    sizes = Counter(member.label for member in members)
    members = [
        replace(member, label=f"{member.label} {member.run + 1}")
        if sizes[member.label] > 1
        else member
        for member in members
    ]
    if len({member.label for member in members}) < len(members):
        raise InputError(
            "a group's runs are labelled by number at a table: rename the label in use"
        )
    seats = range(rules.players)
    # With two players, one order of a pair covers the other.
    pairs = (combinations if rules.players == 2 else permutations)(members, 2)
    matches = [
        Match([one if place == seat else rest for place in seats], seat)
        for one, rest in pairs
        for seat in seats
    ]
    if rules.cooperative or len(members) == 1:
        matches += [Match([member] * rules.players) for member in members]
    return matches


def _figure(name: str, by_game: list[np.ndarray], low: float = 0) -> dict[str, Any]:
    """Games on one deal are not independent, so the interval is over the deals' means."""
    by_deal = np.nanmean(by_game, 0)
    return {name: float(by_deal.mean()), f"{name}_interval": mean_interval(by_deal, low, 1)}


def summarise_tournament(result: Result) -> dict[str, Any]:
    matches, deals, rules = result.matches, result.deals, result.rules
    seats: dict[str, list[tuple[Match, int]]] = {}
    meetings: dict[tuple[str, str], list[tuple[Match, int]]] = {}
    for match in matches:
        labels = [member.label for member in match.lineup]
        for seat, label in enumerate(labels):
            seats.setdefault(label, []).append((match, seat))
            others = set(labels[:seat] + labels[seat + 1 :])
            if len(others) == 1 and (label not in others or seat == 0):
                meetings.setdefault((label, others.pop()), []).append((match, seat))

    agents = {
        label: seat_figures(held, deals)
        | _own_wins(held, rules)
        | held[0][0].lineup[held[0][1]].about
        for label, held in seats.items()
    }
    rows = [
        {"agent": label, "others": others, "games": len(held) * len(deals)} | _meeting(held, rules)
        for (label, others), held in meetings.items()
    ]
    if rules.cooperative:
        return {"agents": agents, "teams": rows}
    edges = [
        match.won(0) - np.mean([match.won(seat) for seat in range(1, rules.players)], 0)
        for match in matches
    ]
    return (
        {"agents": agents, "head_to_head": rows}
        | _figure("nobody_wins", [match.results["winners"] == 0 for match in matches])
        | _figure("first_seat_advantage", edges, low=-1)
    )


def _own_wins(held: list[tuple[Match, int]], rules: Rules) -> dict[str, Any]:
    """A game that a partner broke off is not held against an agent."""
    wins = [match.won(seat).astype(float) for match, seat in held]
    for won, (match, seat) in zip(wins, held, strict=True):
        for game, fault in match.faults.items() if rules.cooperative else ():
            if match.lineup[fault.seat].label != match.lineup[seat].label:
                won[game] = np.nan
    return {"games": int(np.isfinite(wins).sum())} | _figure("win_rate", wins)


def _meeting(held: list[tuple[Match, int]], rules: Rules) -> dict[str, Any]:
    figures = _figure("win_rate", [match.won(seat) for match, seat in held])
    if rules.cooperative:
        return figures
    sole = [match.results["winners"] == 1 << seat for match, seat in held]
    any_sole = [np.bitwise_count(match.results["winners"]) == 1 for match, _ in held]
    leads = [
        own - (anyone & ~own) / (rules.players - 1)
        for own, anyone in zip(sole, any_sole, strict=True)
    ]
    return (
        figures
        | _figure("sole_wins", sole)
        | _figure("sole_win_lead", leads, low=-1)
        | _figure("nobody_wins", [match.results["winners"] == 0 for match, _ in held])
    )
