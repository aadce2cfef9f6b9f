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
from p13agents.migrations.runs import FORMAT_1
from p13agents.support.wording import percent, share
from p13agents.training.config import read_settings


class Study(NamedTuple):
    shared: dict[str, Any]
    variants: dict[str, dict[str, Any] | str]  # changes to `shared`, or a network trained with it
    games: int
    seeds: tuple[int, ...] = (1, 2, 3)


SHIPPED = {"width": 64, "rounds": 5}
STUDIES = {
    "architecture": Study(
        FORMAT_1 | {"steps": 300_000, "validate_every": 100_000, "validation_games": 300},
        {
            "the shipped architecture": SHIPPED,
            "without derived inputs": SHIPPED | {"derived_inputs": False},
            "without messages between cards": SHIPPED | {"messages": False},
            "without the mask": SHIPPED | {"mask": False},
            'with the "win" reward': SHIPPED | {"reward": "win"},
            "flat MLP, 64 × 64": {"policy": "mlp"},
        },
        games=1000,
    ),
    "recipe": Study(
        {"steps": 300_000, "validate_every": 300_000, "validation_games": 300},
        {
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
        read_settings(PRETRAINED / "ppo-memory-1.toml") | {"task": "memory"},
        {"with a memory": "ppo-memory-1", "the same network with none": {"policy": "rank"}},
        games=4000,
        seeds=(1,),
    ),
}


def trained(study: Study, variant: dict[str, Any] | str, folder: Path) -> list[Any]:
    if isinstance(variant, str):
        return [variant]
    settings = {name: value for name, value in (study.shared | variant).items() if name != "seed"}
    runs = p13agents.train(
        settings, folder, seeds=study.seeds, resume=folder.exists(), progress=True
    )
    return [run.path for run in runs]


def compare(name: str) -> None:
    study, root = STUDIES[name], Path("runs", "ablation", name)
    groups = {
        label: trained(study, variant, root / str(number))
        for number, (label, variant) in enumerate(study.variants.items())
    }
    options = {"task": study.shared.get("task"), "losing_moves": 0, "progress": True}
    result = p13agents.evaluate(groups, study.games, "validation", out=root / "report", **options)
    rows = []
    for label, figures in result.summary["agents"].items():
        each = (percent(run["win_rate"]) for run in figures.get("runs", [figures]))
        rows.append([label, share(figures, "win_rate"), ", ".join(each)])
    publish("docs/networks.md", name, table(["variant", "win rate", "each seed"], rows))


if __name__ == "__main__":
    for chosen in sys.argv[1:] or STUDIES:
        compare(chosen)
