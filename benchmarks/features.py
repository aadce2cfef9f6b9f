"""Every feature's time on a small and a large input, beside its bare work, for docs/speed.md.

    python benchmarks/features.py            # in about two minutes
    python benchmarks/features.py gif solve  # prints these features alone

The times are the processor's, so a busy machine changes them little. Everything runs with no
workers. The deals are numbered from `FIRST_DEAL`, on which nothing was tuned.
"""

import contextlib
import csv
import io
import os
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from checkouts import Checkout
from pages import ROOT, publish, table
from timing import machine

import p13agents
import p13env
from p13agents import cli
from p13agents.core.play import play
from p13agents.playing.advice import rank_moves
from p13env.notation.positions import format_position
from p13env.toolkit.game import as_decks, replay_states, scene_of
from p13env.toolkit.gif import as_gif

FIRST_DEAL = 777_001  # it can be won, so there is advice to give
DEALS = f"--deals {FIRST_DEAL} --workers 0 --games"  # the flags for so many of those deals
HEADER = ("feature", "input", "command", "Python", "the bare work", "is")

OWN_AGENT = """
def first_legal(observation, mask):
    return mask.argmax()
"""


class Feature(NamedTuple):
    """Something that users do, as functions of the input's size.

    Attributes:
        name: What the table calls it.
        sizes: A small size and a large one.
        unit: What a size counts.
        command: Gives the words after `p13`. It is None if the feature has no command.
        call: Does the same in Python.
        bare: Does only the work that the feature cannot do without.
        bare_work: That work, in words.
    """

    name: str
    sizes: tuple[int, int]
    unit: str
    command: Callable[[int], str] | None
    call: Callable[[int], object]
    bare: Callable[[int], object]
    bare_work: str


def deals(count: int) -> range:
    """Return the numbers of the first so many deals."""
    return range(FIRST_DEAL, FIRST_DEAL + count)


def new_name() -> str:
    """Return a name that no folder or data set has."""
    return f"x{uuid.uuid4().hex}"


def evaluate(agents: Any, games: int, **options: Any) -> object:
    """Evaluate in this process, and write the report."""
    options.setdefault("out", new_name())
    return p13agents.evaluate(agents, games, FIRST_DEAL, workers=0, **options)


def play_games(names: list[str], count: int, **rules: Any) -> None:
    """Play games with an agent in each seat, and keep nothing."""
    lineup = [p13agents.load(name, **rules) for name in names]
    assert lineup[0].rules is not None
    play(lineup, lineup[0].rules, as_decks(deals(count)))


def solve_deals(count: int) -> None:
    """Solve deals one after another."""
    for deal in deals(count):
        p13env.solve(deal, task="hand3")


def first_legal(observation: np.ndarray, mask: np.ndarray) -> int:
    """Play as `OWN_AGENT` does."""
    return int(mask.argmax())


def step_games(count: int, choose: Callable[[np.ndarray, np.ndarray], int] = first_legal) -> None:
    """Play games one move at a time, as a user's own loop would."""
    for deal in deals(count):
        state = p13env.State(deal)
        while not state.over:
            state.step(choose(state.observation(), state.mask()))


def stored_result(games: int) -> str:
    """Return the folder of a result of so many games, which is written on first use."""
    folder = f"result-{games}"
    if not Path(folder).exists():
        evaluate(["greedy", "careful"], games, out=folder, ceiling=False)
    return folder


def read_games_file(games: int) -> None:
    """Split a stored result's table of games into its cells."""
    with Path(stored_result(games), "games.csv").open(encoding="utf-8", newline="") as file:
        list(csv.reader(file))


def export_bare(games: int) -> None:
    """Play games, and compress their observations."""
    observations = []

    def choose(observation: np.ndarray, mask: np.ndarray) -> int:
        observations.append(observation)
        return first_legal(observation, mask)

    step_games(games, choose)
    np.savez_compressed(io.BytesIO(), np.array(observations, np.int8))


def position_file() -> str:
    """Write the first deal's position, as a user types it."""
    view = p13env.decode(p13env.State(FIRST_DEAL).observation())
    Path("position.txt").write_text(format_position(view), "utf-8")
    return "position.txt"


def advise(samples: int) -> object:
    """Rank the first moves of a deal."""
    return rank_moves(p13env.State(FIRST_DEAL), samples)


def play_samples(samples: int) -> None:
    """Play a sampled game to its end, for each sample and each legal first move."""
    start = p13env.State(FIRST_DEAL)
    count = samples * int(start.mask().sum())
    states = p13env.States.sample(start.observation(), count, np.random.default_rng(0))
    while len(states) > 0:
        states.step(states.masks().argmax(axis=1))
        states = states[~states.over]


def gif_command(seats: int) -> str:
    """Return the words that draw a game of so many players."""
    return f"gif {'careful ' * seats}--deal {FIRST_DEAL} --out {new_name()}.gif"


def draw_gif(seats: int) -> None:
    """Turn a game's positions into a GIF."""
    agent = p13agents.load("careful", players=seats)
    assert agent.rules is not None
    (record,) = play([agent] * seats, agent.rules, as_decks(deals(1))).records
    start = p13env.State(FIRST_DEAL, players=seats)
    states = replay_states(start, record["actions"][: record["steps"]].tolist())
    as_gif([scene_of(state) for state in states], 1)


def play_pettingzoo(count: int) -> None:
    """Play games of two through PettingZoo's loop."""
    env = p13env.multiplayer.env(players=2)
    for deal in deals(count):
        env.reset(seed=deal)
        for _ in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else seen["action_mask"].argmax())


def play_seat(count: int) -> None:
    """Play games from one seat, against `tips`."""
    env = p13agents.seat_env(["tips"], players=2)
    for deal in deals(count):
        _, info = env.reset(seed=deal)
        is_over = False
        while not is_over:
            _, _, is_over, _, info = env.step(info["action_mask"].argmax())


def evaluate_text(games: int) -> object:
    """Evaluate a language model that answers at once."""
    return evaluate({"model": p13agents.from_text(lambda prompt: "Move: 1")}, games, ceiling=False)


def play_as_text(count: int) -> None:
    """Play games through prompts and replies."""
    env = p13env.wrappers.AsText(p13env.Pyramid13Env())
    for deal in deals(count):
        env.reset(seed=deal)
        is_over = False
        while not is_over:
            _, _, is_over, _, _ = env.step("Move: 1")


FEATURES = [
    Feature(
        "evaluate, with the solver",
        (30, 300),
        "deals",
        lambda games: f"evaluate careful --task hand3 --out {new_name()} {DEALS} {games}",
        lambda games: evaluate(["careful"], games, task="hand3"),
        solve_deals,
        "solving the deals",
    ),
    Feature(
        "evaluate on `memory`",
        (100, 10_000),
        "deals",
        lambda games: f"evaluate tips --task memory --no-ceiling {DEALS} {games}",
        lambda games: evaluate(["tips"], games, task="memory", ceiling=False),
        lambda games: play_games(["tips"], games, task="hand3"),
        "playing `hand3`",
    ),
    Feature(
        "evaluate a function",
        (100, 10_000),
        "deals",
        lambda games: f"evaluate own_agent:first_legal --no-ceiling {DEALS} {games}",
        lambda games: evaluate({"mine": first_legal}, games, ceiling=False),
        step_games,
        "a loop over `State`",
    ),
    Feature(
        "evaluate a network",
        (100, 1000),
        "deals",
        lambda games: f"evaluate ppo --no-ceiling {DEALS} {games}",
        lambda games: evaluate(["ppo"], games, ceiling=False),
        lambda games: play_games(["ppo"], games),
        "playing",
    ),
    Feature(
        "evaluate a language model",
        (10, 200),
        "deals",
        None,
        evaluate_text,
        play_as_text,
        "a loop over `AsText`",
    ),
    Feature(
        "a tournament",
        (100, 5000),
        "deals",
        lambda games: f"evaluate greedy tips --players 2 {DEALS} {games}",
        lambda games: evaluate(["greedy", "tips"], games, players=2),
        lambda games: play_games(["greedy", "tips"], 2 * games, players=2),
        "playing",
    ),
    Feature(
        "report on a stored result",
        (100, 20_000),
        "deals",
        lambda games: f"evaluate {stored_result(games)} --no-ceiling",
        lambda games: p13agents.evaluate([stored_result(games)], out=new_name(), ceiling=False),
        read_games_file,
        "reading `games.csv`",
    ),
    Feature(
        "solve",
        (10, 500),
        "deals",
        lambda games: f"solve {FIRST_DEAL} --task hand3 --workers 0 --games {games}",
        lambda games: cli.main(
            f"solve {FIRST_DEAL} --task hand3 --workers 0 --games {games}".split()
        ),
        solve_deals,
        "solving",
    ),
    Feature(
        "export",
        (50, 1000),
        "games",
        lambda games: f"export greedy {new_name()}-v0 {DEALS} {games}",
        lambda games: p13agents.export("greedy", f"{new_name()}-v0", games, FIRST_DEAL, workers=0),
        export_bare,
        "playing and compressing",
    ),
    Feature(
        "advise",
        (100, 2000),
        "samples",
        lambda samples: f"advise {position_file()} --samples {samples}",
        advise,
        play_samples,
        "stepping as many games",
    ),
    Feature(
        "gif",
        (1, 4),
        "seats",
        gif_command,
        lambda seats: cli.main(gif_command(seats).split()),
        draw_gif,
        "drawing",
    ),
    Feature(
        "make puzzles",
        (5, 30),
        "puzzles",
        None,
        lambda count: p13env.puzzles("train", count, seed=FIRST_DEAL + count),
        solve_deals,
        "solving as many deals",
    ),
    Feature(
        "PettingZoo", (10, 1000), "games", None, play_pettingzoo, step_games, "a loop over `State`"
    ),
    Feature("`seat_env`", (10, 500), "games", None, play_seat, step_games, "a loop over `State`"),
]


def cpu_seconds(function: Callable[[int], object], size: int) -> float:
    """Return the processor's time for one call, whose output is dropped."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        began = time.process_time()
        function(size)
        return time.process_time() - began


def rows_of(feature: Feature, checkout: Checkout) -> list[list[str]]:
    """Time a feature at both its sizes, after a call that imports and compiles what it needs."""
    for function in (feature.call, feature.bare):
        cpu_seconds(function, feature.sizes[0])

    rows = []
    for size in feature.sizes:
        command = ""
        if feature.command is not None:
            command = f"{checkout.p13(feature.command(size)).cpu_seconds:.2f} s"
        call = f"{cpu_seconds(feature.call, size):.2f} s"
        bare = f"{cpu_seconds(feature.bare, size):.2f} s"
        rows.append([feature.name, f"{feature.unit}: {size:,}", command, call, bare, ""])
        print(*rows[-1], file=sys.stderr, flush=True)
    rows[0][-1] = feature.bare_work
    return rows


def main(words: list[str]) -> None:
    """Time the features whose names hold one of these words. With none, time and publish all."""
    rows = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["OMP_NUM_THREADS"] = "1"  # torch's idle threads would count as work
        os.environ["MINARI_DATASETS_PATH"] = os.environ["XDG_CACHE_HOME"] = folder
        Path("own_agent.py").write_text(OWN_AGENT, "utf-8")
        checkout = Checkout(ROOT, Path(folder))
        for feature in FEATURES:
            if not words or any(word in feature.name for word in words):
                rows += rows_of(feature, checkout)
        start_up = checkout.python("-c", "import gymnasium, numba").cpu_seconds

    text = (
        f"{table(HEADER, rows)}\n\nEvery command needs {start_up:.2f} s to start Python and import "
        f"Gymnasium and numba. Machine: {machine()}."
    )
    if words:
        print(text)
    else:
        publish("docs/speed.md", "features", text)


if __name__ == "__main__":
    main(sys.argv[1:])
