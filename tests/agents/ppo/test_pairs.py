"""The rank network's counts of the pairs that can still be made."""

from itertools import pairwise, product

import numpy as np
import pytest
from helpers import ask

import p13agents
from p13agents.ppo.rank_network.edges import MAY_PAIR, N_RELATIONS, PARTNER_ELSEWHERE
from p13agents.ppo.rank_network.graph import build_graph
from p13agents.ppo.rank_network.inputs import N_BASE_INPUTS, N_PAIR_INPUTS
from p13env import State

SLOTS = [(row, lane) for row in range(7) for lane in range(row + 1)]


def games(count, task="classic"):
    agent = p13agents.load("careful", task=task)
    for deal in range(count):
        state, seen = State(deal, task=task), []
        while state.mask().any():
            seen.append(state.observation())
            state.step(ask(agent, state))
        yield [*seen, state.observation()]


def table_of(observation):
    """Each card's rank, by its slot or by 28 plus its depth in the pile."""
    return {place: row + 1 for place, row in np.argwhere(observation.reshape(13, 60).T[:52])}


def covers(upper, lower):
    if max(upper, lower) >= 28:
        return 28 <= upper < lower
    (row, lane), (its_row, its_lane) = SLOTS[upper], SLOTS[lower]
    return row > its_row and 0 <= lane - its_lane <= row - its_row


def beside(one, other):
    return not covers(one, other) and not covers(other, one)


def can_pair(table, loose, *pair):
    if table[pair[0]] + table[pair[1]] != 13 or not beside(*pair):
        return False
    over = [card for card in table if any(covers(card, own) for own in pair)]
    left = [card for card in table if not any(card == own or covers(own, card) for own in pair)]
    for rank in {table[card] for card in over} - {13}:
        cards = [card for card in over if table[card] == rank]
        partners = [p for p in left if table[p] == 13 - rank and any(beside(p, c) for c in cards)]
        if len(partners) + loose[13 - rank] < len(cards):
            return False
    return True


def linked_pairs(observation):
    graph = build_graph(observation[None], True, reads_pairs=True)
    places = dict(enumerate(table_of(observation), 1))
    receivers = np.repeat(np.arange(len(graph.first_edge) - 1), np.diff(graph.first_edge))
    of_partners = np.isin(receivers % N_RELATIONS, (MAY_PAIR, PARTNER_ELSEWHERE))
    ends = np.stack([receivers, graph.senders], 1)[of_partners] // N_RELATIONS
    return {(places[a], places[b]) for a, b in ends.tolist() if a in places and b in places}


def test_the_pairs_and_their_counts_are_a_plain_models():
    crossed = 0
    for observation in (seen for game in games(8, "hand3") for seen in game[::3]):
        table = table_of(observation)
        loose = [0, *observation.reshape(13, 60)[:, 52:].sum(1)]
        pairs = {pair for pair in product(table, table) if can_pair(table, loose, *pair)}
        assert linked_pairs(observation) == pairs
        partners = [(a, b) for a, b in product(table, table) if table[a] + table[b] == 13]
        crossed += sum(beside(*pair) for pair in partners) - len(pairs)

        inputs = build_graph(observation[None], True, reads_pairs=True).inputs[1:, N_BASE_INPUTS:]
        for (card, rank), given in zip(table.items(), inputs, strict=False):
            own = {pair for pair in pairs if table[pair[0]] == rank}
            others = {pair for pair in own if pair[0] != card}
            needed = list(table.values()).count(rank) - loose[13 - rank]
            spare = [min(len({p[e] for p in s}) for e in (0, 1)) - needed for s in (own, others)]
            ways = len(own - others) + loose[13 - rank]
            expected = [len(own - others) > 0, len(own - others) > 1, ways < 2, ways < 1]
            expected += [count < level for count in spare for level in (2, 1, 0)]
            assert given.tolist() == [flag and rank != 13 for flag in expected]
    assert crossed > 20


def test_two_cards_that_a_game_takes_together_were_never_crossed():
    taken = 0
    for game in games(25):
        always = linked_pairs(game[0])
        for before, after in pairwise(game):
            always &= linked_pairs(before)
            gone = tuple(place for place in table_of(before).keys() - table_of(after) if place < 28)
            if len(gone) == 2:
                assert gone in always
                taken += 1
    assert taken > 30


@pytest.mark.parametrize("task", ["classic", "open3"])
def test_they_leave_the_other_inputs_as_they_are(task):
    seen = np.array(next(games(1, task)))
    sight = State(0, task=task).rules.sight
    plain, more = (build_graph(seen, True, sight, reads_pairs=on).inputs for on in (False, True))
    assert np.array_equal(
        np.delete(more, slice(N_BASE_INPUTS, N_BASE_INPUTS + N_PAIR_INPUTS), 1), plain
    )
