"""What some agents require of the rules, and the error for rules that they cannot play."""

from collections.abc import Callable
from typing import NamedTuple

from p13env import InputError, Rules


class CannotPlayError(InputError):
    """The agent is sound, but it cannot play these rules."""


class Requirement(NamedTuple):
    """A condition on the rules.

    Attributes:
        is_met_by: returns whether some rules meet the condition.
        refusal: the message for rules that do not, as it continues after the agent's name.
    """

    is_met_by: Callable[[Rules], bool]
    refusal: str

    def check(self, agent_name: str, rules: Rules) -> None:
        """Raise a CannotPlayError that names the agent, unless the rules meet the condition."""
        if not self.is_met_by(rules):
            raise CannotPlayError(f"{agent_name} {self.refusal}")


NEEDS_NOTHING = Requirement(is_met_by=lambda rules: True, refusal="")
NEEDS_SEVERAL_PLAYERS = Requirement(
    is_met_by=lambda rules: rules.players > 1,
    refusal="plays at a table, and cannot play solo: set players to 2, 3 or 4",
)
NEEDS_OPEN_STOCK = Requirement(
    is_met_by=lambda rules: rules.sight == "open",
    refusal="needs to see the stock's order: use the task open3 or open2, or the sight open",
)
NEEDS_SOLO_WITH_HIDDEN_STOCK = Requirement(
    is_met_by=lambda rules: rules.players == 1 and rules.sight != "open",
    refusal="plays solo, with the stock face down: use search, or solver on an open stock",
)
NEEDS_SOLVED_TASK = Requirement(
    is_met_by=lambda rules: rules.start is not None,
    refusal=(
        "plays exactly, which a game of 52 cards is too large for: "
        "use the task deck24, deck32, deck40, tiny, small or endgame"
    ),
)
