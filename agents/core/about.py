"""What is known about an agent apart from its games: its identity, and how it was trained.

Results store these records, and reports use them to tell agents apart and to decide which track of
the benchmark's protocol an agent belongs to.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from p13env import Rules

# A learning curve. Each point is [training steps, win rate].
Curve: TypeAlias = list[list[float]]
# The options of a built-in agent by name, such as {"effort": 256}.
AgentOptions: TypeAlias = Mapping[str, int | str | list[str]]
# The kinds of agent that stand apart from networks which play by themselves.
AgentKind: TypeAlias = Literal["scripted", "search", "solver", "tracker", "person"]


@dataclass(frozen=True)
class TrainingRecord:
    """How long an agent trained, and which aids it had.

    Attributes:
        steps: The number of environment steps that it trained for.
        rollout: The number of steps in one rollout. Training stops only between rollouts, so a run
            may overshoot its budget by less than this.
        basis: Where these facts come from. "record" is the record of one of this package's runs,
            and "declaration" is the user's own statement. "count" is the step counter of a
            Stable-Baselines3 model, which says nothing about aids.
        finished: Whether the run reached its end.
        run: An id that all the checkpoints of one run share, if it is known.
        teacher: Whether it learned from a teacher as well as from rewards.
        init: Whether it started from trained weights.
        tracker: Whether it was shown the observations that `p13env.Tracker` rebuilds.
        deals: Whether it trained on deals that the user chose.
        imagined_steps: The further steps that it took in copies of its games, to plan.
        privileged_critic: Whether a critic saw hidden cards in training. The tracks allow that.
        raw_observation: Whether its network is given no counts or other inputs made by hand.
    """

    steps: int
    rollout: int = 1
    basis: Literal["record", "declaration", "count"] = "record"
    finished: bool = True
    run: str | None = None
    teacher: bool = False
    init: bool = False
    tracker: bool = False
    deals: bool = False
    imagined_steps: int = 0
    privileged_critic: bool = False
    raw_observation: bool = False


@dataclass(frozen=True)
class About:
    """An agent's identity. A field is None where it is unknown or does not apply.

    Attributes:
        source: The name or path that the agent was loaded from.
        version: A built-in agent's version, or the `version` attribute of a user's agent.
        options: The options that a built-in agent was loaded with.
        weights_sha256: The hash of its network's weights.
        source_sha256: The hash of the module in which it was named.
        contents_sha256: The hash of a user's code and data, as they were when it played.
        trained_on: The rules that it was trained under.
        training: How it was trained.
        kind: Its kind, unless it is a network that plays by itself. The protocol's tracks apply to
            no kind, except to a searching agent that states its `positions_per_move`.
        reference_network: The version of the reference network, if the agent is that network
            with its architecture unchanged.
        seed: The seed of the evaluation that played it.
        settings: The settings that it was trained with, as JSON values, if it was trained by this
            package. Those of the machine, such as the number of threads, are left out.
        reference_encoder: The version of the reference network, if the agent's encoder is that
            network's unchanged, whatever heads stand on it.
        positions_per_move: How many positions it looks at to choose a move, if it searches and
            says so. It is a limit, or a mean that is rounded up.
    """

    source: str | None
    version: str | int | None = None
    options: AgentOptions | None = None
    weights_sha256: str | None = None
    source_sha256: str | None = None
    contents_sha256: str | None = None
    trained_on: Rules | None = None
    training: TrainingRecord | None = None
    kind: AgentKind | None = None
    reference_network: int | None = None
    seed: int | None = None
    settings: Mapping[str, Any] | None = None
    reference_encoder: int | None = None
    positions_per_move: int | None = None
