"""What each part of the training is worth, on an equal budget. Writes docs/networks.md's tables.

Give names from STUDIES to make only those. Runs go to runs/ablation, and a study that was stopped
goes on from them.
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

from pages import publish, table

import p13agents
from p13agents.loading.built_in import PRETRAINED
from p13agents.support.wording import percent, share
from p13agents.training.config import read_settings

# Changes to a study's shared settings, or the name of a shipped network that was trained with them.
Variant = dict[str, Any] | str


class Study(NamedTuple):
    """Variants of one recipe, each trained with every seed and played on `games` deals."""

    shared: dict[str, Any]
    variants: dict[str, Variant]
    games: int
    seeds: tuple[int, ...] = (1, 2, 3)


STUDIES = {
    "recipe": Study(
        shared={"steps": 300_000, "validate_every": 300_000, "validation_games": 300},
        variants={
            "the defaults": {},
            "without the pair inputs": {"pair_inputs": False},
            "one lambda, of 0.75": {"gae_lambda": 0.75, "value_lambda": 0.0},
            "learning from every move": {"learn_from": 1.0},
            "playing and learning in turn": {"overlap": False},
            "without the mean of the weights": {"averaging": 0.0},
            "with the teacher": {"teacher": 10.0},
            "with the teacher, looking ahead": {"teacher": 10.0, "lookahead": 2.0},
        },
        games=2000,
    ),
    "memory": Study(
        shared=read_settings(PRETRAINED / "ppo-memory-1.toml") | {"task": "memory"},
        variants={
            "with a memory": "ppo-memory-1",
            "the same network with none": {"policy": "rank"},
        },
        games=4000,
        seeds=(1,),
    ),
}


def train_variant(study: Study, variant: Variant, folder: Path) -> list[Path | str]:
    """Train a variant with each seed, and return the agents to evaluate."""
    if isinstance(variant, str):
        return [variant]
    settings = study.shared | variant
    settings.pop("seed", None)  # the study has its own
    runs = p13agents.train(
        settings, folder, seeds=study.seeds, resume=folder.exists(), progress=True
    )
    return [run.path for run in runs]


def run_study(name: str) -> None:
    """Train and evaluate a study's variants, and publish its table."""
    study = STUDIES[name]
    folder = Path("runs", "ablation", name)
    groups = {}
    for number, (label, variant) in enumerate(study.variants.items()):
        groups[label] = train_variant(study, variant, folder / str(number))
    result = p13agents.evaluate(
        groups,
        games=study.games,
        deals="validation",
        task=study.shared.get("task"),
        out=folder / "report",
        losing_moves=0,
        progress=True,
    )

    rows = []
    for label, agent in result.summary["agents"].items():
        runs = agent.get("runs", [agent])
        win_rates = [percent(run["win_rate"]) for run in runs]
        rows.append([label, share(agent, "win_rate"), ", ".join(win_rates)])
    publish("docs/networks.md", name, table(["variant", "win rate", "each seed"], rows))


if __name__ == "__main__":
    for chosen in sys.argv[1:] or STUDIES:
        run_study(chosen)
