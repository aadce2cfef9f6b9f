"""Making agents of SB3 models, live or stored. Such an agent plays its most likely legal action."""

from typing import Any

from gymnasium import spaces
from stable_baselines3.common.vec_env import VecNormalize

from p13agents.core.agent import Agent
from p13agents.core.network_adapter import NetworkAdapter
from p13agents.ppo.sb3_inputs import Inputs, UnknownInputsError, counted_training, inputs_of_model
from p13agents.ppo.scorers import Transform, make_scorer, stored_scorer
from p13agents.support.weights import Weights
from p13env import InputError, State
from p13env.toolkit.layout import ACTIONS, OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE
from p13env.toolkit.support import short_repr

_MAX_ERROR_LENGTH = 120  # in characters, of a policy's error that is quoted in ours


def from_sb3(model: Any, transform: Transform | None = None) -> Agent:
    """Make an agent of a live Stable-Baselines3 or sb3-contrib model.

    The agent plays the legal action that the model likes best, even if the model was trained
    without action masks. If the model's environment has a `VecNormalize` or stacks frames, the
    agent does the same to its observations.

    Args:
        model: a model that was trained on Pyramid13, or its policy alone.
        transform: turns a float32 batch of the game's observations, (n, 780), into what the model
            was trained on. An example is `VecNormalize.normalize_obs`.

    Returns:
        The agent. It shares the model's policy, which is its `network.policy`.

    Raises:
        InputError: if the model has other actions than Pyramid13, or was trained on observations
            that cannot be reproduced. The message says how to have it played.
    """
    policy = getattr(model, "policy", model)
    try:
        return live_agent(policy, model, transform)
    except UnknownInputsError as error:
        raise InputError(f"the model {error}") from None


def live_agent(policy: Any, model: Any, transform: Transform | None = None) -> Agent:
    """Make an agent of an SB3 policy.

    Args:
        policy: the policy.
        model: an object whose attributes tell of the policy's training, as an SB3 model's do.
        transform: as for `from_sb3`.

    Raises:
        InputError: if the policy has other actions than Pyramid13.
        UnknownInputsError: if it cannot be fed as it was in training.
    """
    if getattr(policy, "action_space", None) != spaces.Discrete(ACTIONS):
        raise InputError(f"expected an SB3 model trained on Pyramid13, not {short_repr(model)}")

    # A method of a VecNormalize is not called as it is. Its statistics are applied as the model's
    # own would be, so that the model can still be checked, and its frames stacked.
    statistics = None
    owner_of_method = getattr(transform, "__self__", None)
    if isinstance(owner_of_method, VecNormalize):
        statistics = owner_of_method
        transform = None

    if transform is None:
        inputs = inputs_of_model(model, policy.observation_space, statistics)
    else:
        inputs = Inputs(size=_guess_observation_size(policy.observation_space))
    network = NetworkAdapter(make_scorer(policy, inputs, transform))
    agent = network.agent(training=counted_training(vars(model)))
    if transform is None:
        _try_one_move(agent)
    return agent


def _guess_observation_size(space: spaces.Space) -> int:
    """Return the size of the game's observations that a user's transform is to be given."""
    parts = list(space.values()) if isinstance(space, spaces.Dict) else [space]
    was_trained_at_table = any(part.shape == (TABLE_OBSERVATION_SIZE,) for part in parts)
    return TABLE_OBSERVATION_SIZE if was_trained_at_table else OBSERVATION_SIZE


def _try_one_move(agent: Agent) -> None:
    """Refuse a policy that we cannot ask for a move, so that it does not fail in every game."""
    state = State(0, players=2 if agent.sees_table else 1)
    try:
        policy = agent.new_game()
        policy(state.seat_observation(), state.mask())
    except InputError:
        raise
    except Exception as error:
        raise UnknownInputsError(
            f"cannot be played under the mask ({short_repr(error, _MAX_ERROR_LENGTH)}): "
            "wrap it in a function (observation, mask) -> action"
        ) from error


def stored_network(weights: Weights, expects_blanks: bool = False) -> NetworkAdapter:
    """Build a network from stored weights. Its method `agent` makes an agent of it.

    Args:
        weights: the weights of one of our training runs, or those read from an SB3 file.
        expects_blanks: whether the network is to play under the sight "top".
    """
    return NetworkAdapter(stored_scorer(weights, expects_blanks))
