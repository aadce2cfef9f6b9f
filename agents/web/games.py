"""The games that the server holds in free play, and what a recorded test shares with them.

The server holds every game, and the page only draws it. A game gets a new *version* at each change.
A request names the version that its page shows, so a click on an outdated page changes nothing.
"""

import re
import secrets
from collections.abc import Mapping
from typing import NamedTuple

from p13agents.playing.session import Session
from p13env import Deal, InputError, Rules, State
from p13env.toolkit.game import EVERY_TASK, find_task, rules_from
from p13env.toolkit.support import short_repr

# In an address, these stand for rules and for cards that only the command line can give.
OWN_RULES = "custom"
OWN_DEAL = "yours"

_DEAL_NUMBER = re.compile("[0-9]{1,39}")
_MOST_GAMES = 1000  # beyond these, the game that was left alone longest is forgotten
_VERSION_BYTES = 8


class RefusedError(InputError):
    """The request is well formed, but this server does not allow it."""


class Address(NamedTuple):
    """Which game a page shows, as the query of its address has it.

    Attributes:
        task: A task's short name, or `OWN_RULES`.
        deal: A deal's number, or `OWN_DEAL`.
        watch: The agent that plays, or "" if the person does.
    """

    task: str
    deal: str
    watch: str = ""


class Game:
    """A session that a page can show.

    Args:
        session: The game itself.
        address: Its address. A game of a recorded test has none, since that would name its deal.

    Attributes:
        session: The same session.
        address: The same address.
        version: A random token. No two versions are alike, even after a restart.
    """

    def __init__(self, session: Session, address: Address | None = None) -> None:
        self.session = session
        self.address = address
        self.mark_changed()

    def mark_changed(self) -> None:
        """Give the game a new version."""
        self.version = secrets.token_hex(_VERSION_BYTES)


class FreePlay:
    """A game for each address, so that tabs with different deals leave each other alone.

    Args:
        rules: The rules of the command line.
        deal: Its deal, or that deal's number. With `rules`, it is the game of an empty address.

    Attributes:
        rules_by_task: The rules of each task that an address may name.

    Raises:
        InputError: If the rules cannot be played on that deal.
    """

    def __init__(self, rules: Rules, deal: Deal | int) -> None:
        self.rules_by_task = {task.name: rules_from({"task": task.id}) for task in EVERY_TASK}
        self.rules_by_task[task_name(rules)] = rules
        self._own_deal = deal if isinstance(deal, Deal) else None
        self._home = Address(task_name(rules), OWN_DEAL if self._own_deal else str(deal))
        self._games: dict[Address, Game] = {}  # with the one that was used last at the end
        self.game_at({})

    def game_at(self, query: Mapping[str, str]) -> Game:
        """Return the game that an address names, and deal it if it is new.

        Raises:
            InputError: If there is no such task or deal.
        """
        task = query.get("task", self._home.task)
        if task not in self.rules_by_task:
            task = find_task(task).name
        deal_text = query.get("deal", self._home.deal)
        deal = self._deal_named(deal_text)
        address = Address(task, deal_text, query.get("watch", ""))

        game = self._games.pop(address, None)
        if game is None:
            start = State(deal, **self.rules_by_task[task].as_dict())
            game = Game(Session(start), address)
        self._games[address] = game
        if len(self._games) > _MOST_GAMES:
            least_recent = next(iter(self._games))
            del self._games[least_recent]
        return game

    def play(self, game: Game, action: int) -> None:
        """Play a legal action."""
        game.session.play(action)
        game.mark_changed()

    def _deal_named(self, text: str) -> Deal | int:
        """Return the deal that an address names, or its number."""
        if text == OWN_DEAL and self._own_deal:
            return self._own_deal
        if not _DEAL_NUMBER.fullmatch(text):
            raise InputError(f"a deal is a whole number from 0 up, not {short_repr(text)}")
        return int(text)


def rehearse(start: State) -> Session:
    """Play a game to its end, with any moves, so that the code which moves need is loaded."""
    session = Session(start)
    while not session.state.over:
        session.play(session.legal_moves()[0].action)
    return session


def task_name(rules: Rules) -> str:
    """Return the name by which an address calls these rules."""
    return find_task(rules.task).name if rules.task else OWN_RULES
