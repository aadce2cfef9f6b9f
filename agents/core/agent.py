"""What an agent is. Whatever a user brings is adapted to this once, in `loading`."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from p13agents.core.about import About, Curve
from p13agents.core.calls import CallLog
from p13agents.support.weights import Weights
from p13env import InputError, Rules, Tracker
from p13env.toolkit.game import as_action, as_observations
from p13env.toolkit.layout import ACTIONS, OBSERVATION_SIZE
from p13env.toolkit.support import check_integer, short_repr

_SALT = 0x13A6E27  # so that agents' random numbers are unrelated to anything else's
_UNKNOWN = About(None)

# Users' own: one game's observation and mask to an action, or a batch's to theirs.
ActionFunction: TypeAlias = Callable[[np.ndarray, np.ndarray], Any]
Answers: TypeAlias = np.ndarray | list[Any]  # unchecked. A game that failed has its exception


class Turn(NamedTuple):
    """The games of a batch that wait for one agent, a row each."""

    games: np.ndarray  # their places in the batch
    observations: np.ndarray
    masks: np.ndarray
    are_new: np.ndarray  # whether this is the agent's first move in that game


Policy: TypeAlias = Callable[[Turn], Answers]


@dataclass(frozen=True)
class BatchContext:
    """What a policy is told of the games that it is started for."""

    count: int
    rng: Callable[[int], np.random.Generator]  # by place
    in_step: bool = False  # the games begin together, and each turn has all that are not over
    first: int = 0  # the number of its first game, in the log
    seat: int = 0
    log: CallLog | None = None
    before_a_call: Callable[[], None] = lambda: None  # into a user's code: its time limit starts


class Network(Protocol):
    weights: Weights | None  # None for a live model
    policy: Any

    def predict(self, seen: np.ndarray, masks: np.ndarray, /) -> tuple[np.ndarray, np.ndarray]: ...

    def digest(self) -> str: ...


@dataclass(frozen=True, repr=False)
class Agent:
    """An agent for one game's rules, as `p13agents.load` returns it."""

    begin: Callable[[BatchContext], Policy]
    without_memory: ActionFunction | None = None  # for a batch, if it can choose with no history
    about: About = _UNKNOWN
    rules: Rules | None = None
    remake: "Callable[[Rules], Agent] | None" = None  # the same agent, for other rules
    sees_table: bool = False
    tracked: bool = False  # it is shown what the tracker rebuilds
    runs_users_code: bool = False
    is_language_model: bool = False  # each of its calls is paid for, so each is saved
    games_at_once: int | None = None  # the most that it is asked about in one turn
    network: Network | None = None
    curve: Curve | None = None

    @property
    def is_trusted(self) -> bool:
        """Whether its identity alone shows how it plays: ours, or a model with a version."""
        has_version = self.about.version is not None
        return not self.runs_users_code or (self.is_language_model and has_version)

    def start(self, batch: BatchContext) -> Policy:
        policy = _tracking(self.begin(batch)) if self.tracked else self.begin(batch)
        return lambda turn: policy(turn._replace(observations=self._shown(turn.observations)))

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """An action for each row, and 0 where the mask is all 0."""
        if (choose := self.without_memory) is None or self.tracked:
            raise InputError("this agent remembers its games: play through new_game or new_games")
        return _for_live_rows(
            lambda turn: choose(self._shown(turn.observations), turn.masks), observations, masks
        )

    def new_games(self, count: int, rng: np.random.Generator | None = None) -> ActionFunction:
        """A policy for `count` games. Row i is always game i; a finished game's mask is all 0."""
        rng = np.random.default_rng(rng)
        others = rng.spawn(count - 1) if check_integer("count", count, 1) > 1 else []
        in_step = self.rules is None or self.rules.players == 1
        policy = self.start(BatchContext(count, [rng, *others].__getitem__, in_step))
        are_new = np.ones(count, bool)
        return lambda observations, masks: _for_live_rows(policy, observations, masks, are_new)

    def new_game(self, rng: np.random.Generator | None = None) -> ActionFunction:
        """A policy for one game: `policy(observation, mask) -> action`."""
        policy = self.new_games(1, rng)
        return lambda observation, mask: int(policy([observation], [mask])[0])  # type: ignore[arg-type]

    def predict(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each action's probability, (n, 58), and each position's value, (n,).

        A masked action has probability 0, and a finished game has nothing but zeros. A model that
        learns action values gives its best action probability 1. One with no critic gives NaN.
        """
        if self.network is None or self.without_memory is None or self.tracked:
            raise InputError("only a network with no memory and no tracker can predict")
        return self.network.predict(*as_batch(observations, masks))

    def weights_digest(self) -> str | None:
        return self.network.digest() if self.network else None

    def __repr__(self) -> str:
        return f"<Agent {self.about.source}>" if self.about.source else "<Agent>"

    def _shown(self, observations: np.ndarray) -> np.ndarray:
        solo_part = observations[:, :OBSERVATION_SIZE]
        return observations if self.sees_table else np.ascontiguousarray(solo_part)


def _for_live_rows(
    policy: Policy, observations: Any, masks: Any, are_new: np.ndarray | None = None
) -> np.ndarray:
    """For users who call an agent themselves, and so get its errors as they were raised."""
    observations, allowed = as_batch(observations, masks)
    are_new = np.ones(len(allowed), bool) if are_new is None else are_new
    if len(allowed) != len(are_new):
        raise InputError(f"this policy is for {len(are_new)} games: give it a row for each")
    actions, games = np.zeros(len(allowed), np.int64), np.flatnonzero(allowed.any(1))
    if len(games):
        seen = observations[games].astype(np.float32, copy=False)
        answers = policy(Turn(games, seen, allowed[games].view(np.int8), are_new[games]))
        are_new[games] = False
        for game, answer in zip(games, one_per_game(answers, len(games)), strict=True):
            if isinstance(answer, BaseException):
                raise answer
            actions[game] = as_action(answer)
    return actions


def _tracking(policy: Policy) -> Policy:
    trackers: dict[int, Tracker] = {}
    last_actions: dict[int, Any] = {}

    def choose(turn: Turn) -> Answers:
        games = turn.games.tolist()
        for game in turn.games[turn.are_new].tolist():
            trackers[game], last_actions[game] = Tracker(), None
        shown = zip(games, turn.observations, strict=True)
        known = np.array([trackers[game].update(seen, last_actions[game]) for game, seen in shown])
        answers = one_per_game(policy(turn._replace(observations=known)), len(games))
        last_actions.update(zip(games, answers, strict=True))
        return answers

    return choose


def stateless_policy(act: ActionFunction, batch: BatchContext) -> Policy:
    """The policy of an agent with no memory."""

    def choose(turn: Turn) -> Answers:
        batch.before_a_call()
        return one_per_game(act(turn.observations, turn.masks), len(turn.games))

    return choose


def one_per_game(answers: Any, count: int) -> Answers:
    """An agent's answers to a batch, as something that can be indexed by row."""
    if not hasattr(answers, "__len__") or getattr(answers, "ndim", 1) == 0 or len(answers) != count:
        raise TypeError(f"a batch of {count} needs one action a game, not {short_repr(answers)}")
    if isinstance(answers, np.ndarray):
        return answers
    rows: Iterable[Any] = answers.tolist() if getattr(answers, "ndim", 0) == 1 else answers
    return list(rows)


def as_batch(observations: Any, masks: Any) -> tuple[np.ndarray, np.ndarray]:
    if np.ndim(masks) == 1:
        raise InputError("this takes a batch: for one game, pass observation[None], mask[None]")
    observations, masks = as_observations(observations, 2), np.asarray(masks)
    if masks.shape != (len(observations), ACTIONS):
        raise InputError(f"expected masks of shape ({len(observations)}, 58), not {masks.shape}")
    return observations, masks != 0


def agent_rng(*keys: int) -> np.random.Generator:
    """A generator that does not show its keys, since a game's place would give its deal away."""
    state = np.random.PCG64([_SALT, *keys]).state
    bits = np.random.PCG64(int.from_bytes(hashlib.sha256(repr(state).encode()).digest()))
    bits.state = state
    return np.random.Generator(bits)
