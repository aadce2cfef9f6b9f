"""An agent that is named on the command line of a single game."""

import argparse
from typing import Any

from p13env import Rules

from ..playing.catalogue import for_task
from ..playing.loading import resolve


def agent_named(name: str, rules: Rules, arguments: argparse.Namespace) -> Any:
    return resolve(for_task(name, arguments.task), rules, allow_pickle=arguments.allow_pickle).agent
