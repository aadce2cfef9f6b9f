import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import p13env
from p13env.notation.cards import as_card
from p13env.plain.position import Position
from p13env.plain.variant import Rules

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
P13 = [sys.executable, "-m", "p13agents"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX's signals or files")
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # on Windows, SIGTERM kills as abruptly
STOPS = [KILL, pytest.param(signal.SIGINT, marks=posix_only)]
TINY = {
    "steps": 1024, "n_envs": 16, "n_steps": 16, "batch_size": 128, "validate_every": 512,
    "validation_games": 20, "width": 16, "rounds": 1,
}  # fmt: skip
POSITION = """\
pyramid:
      9
     4 3
    2 K 6
   2 K 7 6
  Q 7 7 7 Q
 9 A J 8 8 5
. 5 J . Q Q A
discard: 9
hand: 10 J 5 3 4
removed: 10 3
"""


def flags(settings):
    return [part for k, v in settings.items() for part in (f"--{k.replace('_', '-')}", str(v))]


def interrupt(*arguments, **options):
    raise KeyboardInterrupt


def reference_games(name):
    return [json.loads(line) for line in (DATA / name).read_text("utf-8").splitlines()]


def ones(array):
    return np.flatnonzero(array).tolist()


def pick(masks, rng):
    """A random legal action for one mask, or for each of a batch."""
    return ((1 + rng.random(np.shape(masks))) * masks).argmax(-1)


def position(hand="", pile="", free="", stock="", **rules):
    """A game whose pyramid is the `free` cards on their row, under whatever is left over."""
    hand, pile, free, stock = (
        [as_card(w).rank for w in t.split()] for t in (hand, pile, free, stock)
    )
    used = Counter(hand + pile + free + stock)
    spare = [rank for rank in range(1, 14) for _ in range(4 - used[rank])]
    slots = (spare[: len(free) * (len(free) - 1) // 2] + free + [0] * 28)[:28]
    rules = Rules(**rules)
    return p13env.State._of(Position.of_ranks(slots, pile, [hand], stock).to_game(rules), rules)


def moves(state):
    return {str(move) for move in p13env.legal_moves(state.observation(), state.mask())}


def make_move(state, words):
    legal = p13env.legal_moves(state.observation(), state.mask())
    state.step(next(move.action for move in legal if str(move) == words))


def ask(agent, state):
    from p13agents.core.asking import Player

    return Player(agent, "it").move(state)


def play_out(start, agents):
    """The game before each move and after the last, with each seat's agent asked as users ask."""
    policies = [agent.new_game(np.random.default_rng(0)) for agent in agents]
    states = [start]
    while not (state := states[-1].copy()).over:
        state.step(policies[state.seat](state.seat_observation(), state.mask()))
        states.append(state)
    return states


def built_in_for(rules):
    from p13agents.loading.built_in import BUILT_IN

    return [name for name, row in BUILT_IN.items() if row.needs.is_met_by(rules)]


def python(*arguments, **options):
    """Run Python to its end, and return what it printed."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=500,
        **options,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def limit_file_size(size):
    """For `preexec_fn`: the child's disk is full once a file has this size."""
    resource = pytest.importorskip("resource")
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def open_terminal():
    """Both ends of a pseudo-terminal."""
    return pytest.importorskip("pty").openpty()


def wait_until(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


HOSTILE = ["</script><img src=x onerror=alert(1)>", "=1+1", "$a_{$ [red]牌\x1b[2J", "_{{ 7*7 }}"]
HOSTILE += [r"[1]*a_b % & \input{/no/file} #~^|é"]
