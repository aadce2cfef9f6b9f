"""The rank network as a policy for MaskablePPO."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from p13agents.ppo.lean_policy import LeanPolicy
from p13agents.ppo.network import RankNetwork
from p13env import InputError
from p13env.toolkit.game import SIGHTS
from p13env.toolkit.layout import OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE
from p13env.toolkit.support import check_choice, check_integer

SIGHT_TENSOR = "network.widest_sight"  # only the weights of a network with no declared sight
_OF_THE_MLP = ("net_arch", "activation_fn", "features_extractor_class", "features_extractor_kwargs")


class RankPolicy(LeanPolicy):
    """A network that treats all ranks and lanes alike: `MaskablePPO(RankPolicy, env)`.

    Args (through `policy_kwargs`):
        width: numbers held for each card.
        rounds: rounds of messages between cards.
        message_width: numbers in one message.
        derived_inputs: whether cards are given counts of their partners and covers.
        pair_inputs: whether those include counts of the pairs that can still be made.
        messages: whether cards hear from each other, or only from the game as a whole.
        sight: to read no more than this sight shows. By default it learns from all that the
            environment shows, and in play reads no more than it has learned from.
    """

    __module__ = "p13agents.ppo"
    _SIGHT_OF_OLDER_FILES = "standard"  # of weights that were stored with no word of theirs
    _unused: tuple[str, ...] = ()

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        *,
        width: int = 48,
        rounds: int = 4,
        message_width: int = 8,
        derived_inputs: bool = True,
        pair_inputs: bool = False,
        messages: bool = True,
        sight: str | None = None,
        **kwargs: Any,
    ) -> None:
        if observation_space.shape not in ((OBSERVATION_SIZE,), (TABLE_OBSERVATION_SIZE,)):
            raise InputError(
                f"RankPolicy reads Pyramid13's flat observation, not {observation_space}: "
                "remove the wrappers that change it"
            )
        check_choice("derived_inputs", derived_inputs, (False, True))
        check_choice("pair_inputs", pair_inputs, (False, True))
        check_choice("messages", messages, (False, True))
        check_choice("sight", sight, (None, *SIGHTS))
        self.settings: dict[str, Any] = {
            "width": check_integer("width", width, 1, 1024),
            "rounds": check_integer("rounds", rounds, 0, 32),
            "message_width": check_integer("message_width", message_width, 1, 256),
            "derived_inputs": derived_inputs,
            "pair_inputs": pair_inputs,
            "messages": messages,
            "sight": sight,
        }
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)
        self._unused = tuple(name for name in _OF_THE_MLP if kwargs.get(name) is not None)

    def set_training_mode(self, mode: bool) -> None:
        """SB3 calls this before the first move. A refusal any sooner would shut stored models."""
        if self._unused:
            raise InputError(
                f"{type(self).__name__} has no use for {', '.join(self._unused)}: leave that out, "
                "and set the network's size with width and rounds"
            )
        super().set_training_mode(mode)

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        self._unused, first = (), state_dict.get("network.read.weight")
        if self.settings["sight"] is None and first is not None and SIGHT_TENSOR not in state_dict:
            reads_stock = first.shape[-1] > self.network.inputs
            sight = self.settings["sight"] = "open" if reads_stock else self._SIGHT_OF_OLDER_FILES
            self.network.declare_sight(sight)
        return super().load_state_dict(state_dict, *args, **kwargs)

    # SB3 has no public hooks for these two, so pyproject.toml caps its version.

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = RankNetwork(**self.settings)
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self.settings

    def logits_and_values(self, observations: Any) -> tuple[Tensor, Tensor]:
        logits, values = self.network(observations)
        return logits, values
