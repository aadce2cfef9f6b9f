"""The game in the terminal. Every screen fits 80 x 24."""

import contextlib
import os
import sys
import textwrap
from collections.abc import Sequence

import numpy as np

from p13agents.cli.advice import EXACT_BUDGET
from p13agents.core.agent import Agent
from p13agents.core.play import Player
from p13agents.heuristics.lookahead import safe_masks
from p13agents.search import Search
from p13agents.support.console import printable
from p13agents.support.wording import chance_in_words, move_in_words
from p13env import InputError, Move, State, legal_moves
from p13env.toolkit.envs import draw_text
from p13env.toolkit.game import positions_of, scene_of
from p13env.toolkit.notation import clean, parse_move
from p13env.toolkit.solver import FairPlay, LosingMove, find_losing_move

_WIDTH, _MESSAGE_LINES = 79, 4
_KEYS = 'Pair: "5 8"   King: "K"   Discard: "d 9"   hint  moves  undo  rules  quit'
_RULES = """\
Remove cards in pairs that add up to 13 (A is 1, J 11, Q 12), and kings alone.

Cards in play are your hand and those in [brackets]: pyramid cards with nothing
on them, and the top of the pile. Any two can pair, except two hand cards: for
those, discard one and pair the other with it.

You may discard a hand card at any time. It buries the top of the pile until it
is removed itself. Your hand refills from the stock after every move.

{goal}
The game is lost when the stock is empty and nothing more can be removed.
Your score is what is left in the pyramid: lower is better.
{table}
Type the cards, such as "5 8", "10 3", "K" or "d 9". Where that could mean two
moves you are asked; a suit ("5 8h") or a place ("5 top 8") settles it at once.
"""
_GOALS = {
    "standard": "You win when the pyramid, the stock and your hand are empty.",
    "pyramid": "You win by clearing the pyramid.",
    "all": "You win by removing the last of all 52 cards.",
}
_SIGHTS = {
    "open": '\nThe stock lies face up: "draws" lists it, the next card first.\n',
    "top": "\nYou see neither the cards under the top nor the stock's size: remember them.\n",
}


class TerminalGame:
    """The person has seat 0."""

    def __init__(
        self, start: State, title: str, names: Sequence[str], agents: Sequence[Agent]
    ) -> None:
        self._start, self._title, self._names, self._agents = start, title, names, agents
        self._rules = start.rules
        self._actions: list[int] = []
        self._own_moves: list[int] = []  # where the person's moves stand among the actions
        self._choices: list[Move] = []  # of a move that was typed ambiguously
        self._go_back_to(0)
        self._is_terminal = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"

    def run(self) -> None:
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 (gives input() its arrow keys)
        message = ""
        while True:
            self._show(message)
            try:
                typed = clean(input("> ")).strip().lower()
                # A bare "q" is a queen, so it does not quit.
                if typed in ("quit", "exit") or (self._state.over and typed in ("", "q")):
                    return
                message = self._obey(typed)
            except InputError as error:
                message = f"{str(error)[0].upper()}{str(error)[1:]}."
            except EOFError:
                print()
                return

    def _show(self, message: str) -> None:
        colour = self._is_terminal and not os.environ.get("NO_COLOR")
        table = draw_text(scene_of(self._state), colour, viewer=0)
        self._clear()
        print(f"Pyramid13, {self._title}"[:_WIDTH], table, sep="\n", end="")
        lines = textwrap.wrap(
            printable(message), _WIDTH, max_lines=_MESSAGE_LINES, placeholder="..."
        )
        print(
            *lines, "Type undo, or press Enter to leave." if self._state.over else _KEYS, sep="\n"
        )

    def _clear(self) -> None:
        print("\x1b[H\x1b[2J" if self._is_terminal else "\n", end="")

    def _obey(self, typed: str) -> str:
        choices, self._choices = self._choices, []
        if typed in ("u", "undo"):
            if not self._own_moves:
                return "There is nothing to undo."
            self._go_back_to(self._own_moves.pop())
            return "Taken back."
        if typed in ("r", "rules", "help", "?"):
            return self._show_rules()
        if self._state.over or not typed:
            return ""
        scene, legal = (
            scene_of(self._state),
            legal_moves(self._state.observation(), self._state.mask()),
        )
        if typed in ("h", "hint"):
            return self._hint()
        if typed in ("m", "moves"):
            removals = [scene.describe(move) for move in legal if move.kind != "discard"]
            return f"You can {'; '.join(removals)}." if removals else "You can only discard."
        picked = [move for number, move in enumerate(choices, 1) if typed == str(number)]
        meant = picked or parse_move(typed, scene, legal)
        if len(meant) == 1:
            return self._play(meant[0].action)
        self._choices = meant
        listed = (f"{number}) {scene.describe(move)}" for number, move in enumerate(meant, 1))
        return "Which one?  " + "  ".join(listed).replace("pair ", "").replace(" with ", " + ")

    def _show_rules(self) -> str:
        sides = "You all win together." if self._rules.cooperative else "Whoever is out then wins."
        table = f"\nA discard ends your turn. {sides}\n" * (self._rules.players > 1)
        table += _SIGHTS.get(self._rules.sight, "")
        self._clear()
        print(_RULES.format(goal=_GOALS[self._rules.goal], table=table))
        if self._is_terminal and sys.stdin.isatty():
            input("Press Enter to go on. ")
        return ""

    def _hint(self) -> str:
        rules = self._rules
        # Under the sight "top", a hint comes from one who remembers every card that was shown.
        observation = self._state.observation(sight="standard" if rules.sight == "top" else None)
        chances = _exact_chances(self._state)
        if chances is not None and (best := np.nanmax(chances)):
            words = move_in_words(self._state, int(np.nanargmax(chances)))
            return f"Hint: {words}. Its exact chance to win is {chance_in_words(best)}."
        words = move_in_words(self._state, Search(rules, 100)(observation, self._state.mask()))
        lost = self._rules.players == 1 and not safe_masks(observation[None], rules).any()
        lost = lost or chances is not None
        return (
            f"Hint: {words}." + " The game can no longer be won, so this is for the score." * lost
        )

    def _go_back_to(self, moves: int) -> None:
        del self._actions[moves:]
        self._state = positions_of(self._start, self._actions)[-1]
        self._players = list(map(Player, self._agents, self._names, range(1, self._rules.players)))

    def _play(self, action: int) -> str:
        self._own_moves.append(len(self._actions))
        turns: dict[str, list[str]] = {}
        while True:
            self._actions.append(action)
            self._state.step(action)
            seat = self._state.seat
            if self._state.over or seat == 0:
                break
            name = self._names[seat - 1]
            try:
                action = self._players[seat - 1].move(self._state)
            except InputError:
                self._go_back_to(self._own_moves.pop())
                raise
            move = Move.from_action(action, self._state.observation())
            cards = "+".join(word for word in str(move).split() if not word.islower())
            turns.setdefault(f"Seat {seat} ({name})", []).append(
                "discard " * (move.kind == "discard") + cards
            )
        others = " ".join(f"{who}: {', '.join(moves)}." for who, moves in turns.items())
        return f"{others} {self._verdict()}".strip() if self._state.over else others

    def _verdict(self) -> str:
        if 0 in self._state.winners:
            return f"You won, in {len(self._own_moves)} moves."
        if self._rules.players > 1:
            return "You lost."
        found = find_losing_move(self._start, self._actions)
        if found is None:
            return "This deal could not be won, however it was played."
        before = positions_of(self._start, self._actions[: found.move - 1])[-1]
        return (
            "This deal could have been won. It was lost at "
            f"move {found.move} of {len(self._actions)}, {move_in_words(before, found.action)}. "
        ) + _judge(before, found)


def _judge(before: State, found: LosingMove) -> str:
    if (chances := _exact_chances(before)) is None:
        caveat = " Yours may have been a fair bet." * (before.rules.sight != "open")
        return (
            f"This would have kept the win: {move_in_words(before, found.better_action)}.{caveat}"
        )
    best, own = int(np.nanargmax(chances)), chance_in_words(chances[found.action])
    if chances[found.action] == chances[best]:
        return f"That was bad luck: no move had a better chance than its {own}."
    return (
        f"That was a blunder, with an exact chance of {own}. "
        f"This had {chance_in_words(chances[best])}: {move_in_words(before, best)}."
    )


def _exact_chances(state: State) -> np.ndarray | None:
    is_hidden = state.rules.players == 1 and state.rules.sight != "open"
    return FairPlay(EXACT_BUDGET).values_in_reach(state) if is_hidden else None
