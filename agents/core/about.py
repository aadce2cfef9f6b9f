"""What is known of an agent apart from its games: who it is, and how it was trained."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from p13env import Rules

Curve: TypeAlias = list[list[float]]  # points of training steps and win rate
AgentOptions: TypeAlias = Mapping[str, int | str | list[str]]
AgentKind: TypeAlias = Literal["scripted", "search", "solver", "tracker"]


@dataclass(frozen=True)
class TrainingRecord:
    steps: int
    rollout: int = 1
    # Our own runs' record; a user's word; or the count in an SB3 model, which tells of no aids.
    basis: Literal["record", "declaration", "count"] = "record"
    finished: bool = True
    run: str | None = None  # the same for all the checkpoints of one run, where that is known
    teacher: bool = False
    init: bool = False
    tracker: bool = False
    deals: bool = False


@dataclass(frozen=True)
class About:
    source: str | None  # its name or path
    version: str | int | None = None
    options: AgentOptions | None = None
    weights_sha256: str | None = None
    source_sha256: str | None = None  # of the module that it was named in
    contents_sha256: str | None = None  # of a user's code and data, as they were played
    trained_on: Rules | None = None
    training: TrainingRecord | None = None
    kind: AgentKind | None = None  # of an agent that the protocol's tracks are not for
    reference_network: int | None = None  # its version, if the agent is that network unchanged
    seed: int | None = None  # of the evaluation that played it
