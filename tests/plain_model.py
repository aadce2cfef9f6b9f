"""The rules again, plain and slow, sharing nothing with the engine: no lanes, bits or tables."""

from itertools import combinations

PAIRS = list(combinations(range(7), 2))
# The ladder's lowest and highest ranks, rows and hand sizes.
RUNGS = {"deck24": (4, 9, 5, 1), "deck32": (3, 10, 6, 2), "deck40": (2, 11, 7, 2)}


class Model:
    def __init__(self, ranks, goal="standard", hand_size=5, players=1, cooperative=False, rows=7):
        cards = iter(ranks)
        self.goal, self.hand_size, self.cooperative = goal, hand_size, cooperative
        spots = [(row, place) for row in range(rows) for place in range(row + 1)]
        self.pyramid = {spot: next(cards) for spot in spots}
        self.pile = [next(cards)]
        self.hands = [[next(cards) for _ in range(hand_size)] for _ in range(players)]
        self.stock = list(cards)
        self.seat, self.over, self.winners = 0, False, []

    @classmethod
    def of_rung(cls, name, ranks):
        lowest, highest, rows, hand_size = RUNGS[name]
        dealt = [rank for rank in ranks if lowest <= rank <= highest]
        return cls(dealt, hand_size=hand_size, rows=rows)

    def copy(self):
        other = object.__new__(Model)
        vars(other).update(vars(self))
        other.pyramid, other.pile, other.stock = dict(self.pyramid), self.pile[:], self.stock[:]
        other.hands = [hand[:] for hand in self.hands]
        return other

    @property
    def score(self):
        return sum(self.pyramid.values())

    def removals(self, hand):
        """{action: (pyramid places, whether it takes the top, the rank it takes from the hand)}"""
        free = [
            (row, place)
            for row, place in self.pyramid
            if (row + 1, place) not in self.pyramid and (row + 1, place + 1) not in self.pyramid
        ]
        top = self.pile[-1] if self.pile else None
        found = {}
        for spot in free:
            rank = self.pyramid[spot]
            if rank == 13:
                found[35 + spot[1]] = ([spot], False, None)
            if 13 - rank in hand:
                found[spot[1]] = ([spot], False, 13 - rank)
            if top == 13 - rank:
                found[7 + spot[1]] = ([spot], True, None)
        for a, b in combinations(free, 2):
            if self.pyramid[a] + self.pyramid[b] == 13:
                found[14 + PAIRS.index(tuple(sorted((a[1], b[1]))))] = ([a, b], False, None)
        if top is not None and 13 - top in hand:
            found[42] = ([], True, 13 - top)
        if 13 in hand:
            found[43] = ([], False, 13)
        if top == 13:
            found[44] = ([], True, None)
        return found

    def legal(self):
        hand = self.hands[self.seat]
        return [] if self.over else sorted({*self.removals(hand), *(44 + rank for rank in hand)})

    def step(self, action):
        mover, hand = self.seat, self.hands[self.seat]
        if action >= 45:
            hand.remove(action - 44)
            self.pile.append(action - 44)
        else:
            spots, takes_top, from_hand = self.removals(hand)[action]
            for spot in spots:
                del self.pyramid[spot]
            if takes_top:
                self.pile.pop()
            if from_hand:
                hand.remove(from_hand)
        while len(hand) < self.hand_size and self.stock:
            hand.append(self.stock.pop(0))

        self.winners = self.find_winners(mover)
        pooled = [rank for held in self.hands for rank in held]
        can_go_on = self.stock or self.removals(pooled) or any(13 - r in pooled for r in pooled)
        self.over = bool(self.winners) or not can_go_on
        if action >= 45:
            self.seat = (mover + 1) % len(self.hands)
        while not self.over and not self.legal():
            self.seat = (self.seat + 1) % len(self.hands)

    def find_winners(self, mover):
        seats = list(range(len(self.hands)))
        out = [seat for seat in seats if not self.hands[seat]]
        if self.pyramid or (self.goal != "pyramid" and self.stock):
            return []
        if self.goal == "standard":
            return [] if self.cooperative and out != seats else out
        if self.goal == "all" and (self.pile or out != seats):
            return []
        return seats if self.cooperative else [mover]

    def ones(self, seat, sight="standard"):
        """The indices of the 1s in a seat's observation."""
        others = [rank for other, hand in enumerate(self.hands) if other != seat for rank in hand]
        cells = [
            (rank, row * (row + 1) // 2 + place) for (row, place), rank in self.pyramid.items()
        ]
        pile = self.pile[-1:] if sight == "top" else self.pile
        unseen = [] if sight == "top" else self.stock + others
        cells += [(rank, 28 + depth) for depth, rank in enumerate(reversed(pile))]
        if sight == "open":
            cells += [(rank, 51 - draw) for draw, rank in enumerate(self.stock)]
        for column, cards in ((52, self.hands[seat]), (56, unseen)):
            cells += [(rank, column + n) for rank in set(cards) for n in range(cards.count(rank))]
        return sorted((rank - 1) * 60 + column for rank, column in cells)

    def can_win(self, refuted=None):
        """Solo search with no pruning, beyond not visiting a position twice."""
        refuted = set() if refuted is None else refuted
        key = (*self.pyramid, len(self.stock), tuple(self.pile), tuple(sorted(self.hands[0])))
        if self.over or key in refuted:
            return bool(self.winners)
        refuted.add(key)
        return any(self.after(action).can_win(refuted) for action in self.legal())

    def after(self, action):
        other = self.copy()
        other.step(action)
        return other
