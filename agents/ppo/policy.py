"""The rank network as a policy for sb3-contrib's MaskablePPO.

A *sight* is how much of a game its observations show: "top", "standard" or "open".
"""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from p13agents.ppo.lean_policy import LeanPolicy
from p13agents.ppo.rank_network.network import RankNetwork
from p13env import InputError
from p13env.toolkit.game import SIGHTS
from p13env.toolkit.layout import OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE
from p13env.toolkit.support import check_choice, check_integer

# Keys of a policy's `state_dict`.
SIGHT_TENSOR = "network.widest_sight"  # only a network with no declared sight has it
_FIRST_LAYER_TENSOR = "network.read.weight"

# SB3's arguments for an MLP, which do not apply to the rank network.
_MLP_ARGUMENTS = (
    "net_arch",
    "activation_fn",
    "features_extractor_class",
    "features_extractor_kwargs",
)
_MAX_WIDTH = 1024
_MAX_ROUNDS = 32
_MAX_MESSAGE_WIDTH = 256


class RankPolicy(LeanPolicy):
    """A policy whose network treats all ranks and lanes alike: `MaskablePPO(RankPolicy, env)`.

    The network sees the cards in sight as a graph, and passes messages between them. SB3 supplies
    the first three arguments. Give the others through the algorithm's `policy_kwargs`.

    Args:
        observation_space: Pyramid13's flat observation, of a solo game or of a seat at a table.
        action_space: Pyramid13's 58 actions.
        lr_schedule: the learning rate, as a function of the share of training that remains.
        width: the size of each card's vector, from 1 to 1024.
        rounds: the number of rounds of messages between cards, from 0 to 32.
        message_width: the size of one message, from 1 to 256.
        derived_inputs: whether cards are given counts of their partners and covers.
        pair_inputs: whether those include counts of the pairs that can still be made.
        messages: whether cards get messages from each other, or only from the game as a whole.
        sight: the network reads no more than this sight shows. By default it learns from all that
            the environment shows, and in play it reads no more than it has learned from.
        **kwargs: the other arguments of sb3-contrib's `MaskableActorCriticPolicy`. Those that
            shape an MLP, such as `net_arch`, are refused when the policy is first used.

    Attributes:
        network: the torch module that maps observations to logits and values.
        settings: the arguments above that shape the network, by name.

    Raises:
        InputError: if a wrapper has changed the observation's shape, or a setting is out of range.
    """

    __module__ = "p13agents.ppo"
    _SIGHT_OF_OLDER_FILES = "standard"  # for weights that were stored without any sight
    _unused: tuple[str, ...] = ()  # the names of any MLP arguments that the policy was given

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
            "width": check_integer("width", width, 1, _MAX_WIDTH),
            "rounds": check_integer("rounds", rounds, 0, _MAX_ROUNDS),
            "message_width": check_integer("message_width", message_width, 1, _MAX_MESSAGE_WIDTH),
            "derived_inputs": derived_inputs,
            "pair_inputs": pair_inputs,
            "messages": messages,
            "sight": sight,
        }
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)
        self._unused = tuple(name for name in _MLP_ARGUMENTS if kwargs.get(name) is not None)

    def logits_and_values(self, observations: Any) -> tuple[Tensor, Tensor]:
        """Return the logits before masking, (n, 58), and the values, (n, 1), of n observations."""
        logits, values = self.network(observations)
        return logits, values

    def set_training_mode(self, mode: bool) -> None:
        """Put the policy into training mode if `mode` is true, and else into evaluation mode.

        Raises:
            InputError: if the policy was given arguments that only an MLP has a use for.
        """
        # SB3 calls this before the first move. Refusing any sooner would keep a stored model that
        # has such arguments from being loaded.
        if self._unused:
            raise InputError(
                f"{type(self).__name__} has no use for {', '.join(self._unused)}: leave that out, "
                "and set the network's size with width and rounds"
            )
        super().set_training_mode(mode)

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        """Load weights as any torch module does.

        If neither the policy nor the weights name a sight, the policy takes the sight that the
        shape of the weights implies.

        Args:
            state_dict: the weights by name, as `state_dict()` gives them.
            *args: the other arguments of `torch.nn.Module.load_state_dict`, such as `strict`.
            **kwargs: the same, by name.

        Returns:
            torch's lists of the missing and the unexpected keys.
        """
        self._unused = ()  # a stored model was trained without them, and can go on that way
        first_layer = state_dict.get(_FIRST_LAYER_TENSOR)
        sight_is_unknown = self.settings["sight"] is None and SIGHT_TENSOR not in state_dict
        if sight_is_unknown and first_layer is not None:
            reads_stock = first_layer.shape[-1] > self.network.inputs
            sight = "open" if reads_stock else self._SIGHT_OF_OLDER_FILES
            self.settings["sight"] = sight
            self.network.declare_sight(sight)
        return super().load_state_dict(state_dict, *args, **kwargs)

    # SB3 has no public hooks for the next two, so pyproject.toml caps its version.

    def _build(self, lr_schedule: Schedule) -> None:
        """Make the network and its optimiser."""
        self.network = RankNetwork(**self.settings)
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        """Return the arguments with which `load` makes a saved policy again."""
        return super()._get_constructor_parameters() | self.settings
