"""Check the scoreboard's figures against rliable's. Exits with 1 if one differs.

    pip install rliable "pandas<3"
    python benchmarks/against_rliable.py

rliable gets each agent's `scores` from `summary.json`. Its intervals are printed beside ours, and
are narrower, since they resample the few runs alone.
"""

import sys

import numpy as np
from pages import table
from rliable import library, metrics  # type: ignore[import-not-found]

import p13agents
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.tables import share_in_words

RESAMPLES = 200
PAIR = ("ref-ppo", "ref-pqn")  # whose intervals are printed
TOLERANCE = 1e-9


def main() -> None:
    """Print the largest difference in each figure, and the intervals of one pair of agents."""
    summary = p13agents.open_result("p13:scoreboard").summary
    scores = {label: np.array(agent["scores"]) for label, agent in summary["suite"].items()}

    errors: dict[str, list[float]] = {"mean": [], "IQM": [], "profile": [], "improvement": []}
    for label, agent in summary["suite"].items():
        errors["mean"].append(agent["score"] - metrics.aggregate_mean(scores[label]))
        errors["IQM"].append(agent["iqm"] - metrics.aggregate_iqm(scores[label]))
        profile = agent["profile"]
        theirs = library.score_distributions(scores[label], profile["thresholds"])
        errors["profile"] += list(profile["shares"] - theirs)

    ours_by_pair = {}
    for difference in summary["differences"]:
        first = difference["first"]
        second = difference["second"]
        chance = difference["probability_of_improvement"]
        theirs = metrics.probability_of_improvement(scores[first], scores[second])
        errors["improvement"].append(chance - theirs)
        interval = difference["probability_of_improvement_interval"]
        ours_by_pair[first, second] = Estimate(chance, *interval)

    largest = {name: np.abs(values).max() for name, values in errors.items()}
    rows = [[name, len(errors[name]), f"{error:.1g}"] for name, error in largest.items()]
    print(table(["figure", "values", "largest difference"], rows))

    pair = {"pair": [scores[label] for label in PAIR]}
    values, intervals = library.get_interval_estimates(
        pair, metrics.probability_of_improvement, reps=RESAMPLES
    )
    rliables = Estimate(values["pair"], *intervals["pair"].ravel())
    print(f"\nThe probability that {' improves on '.join(PAIR)}:")
    print(f"ours {share_in_words(ours_by_pair[PAIR])}, rliable's {share_in_words(rliables)}")
    if max(largest.values()) > TOLERANCE:
        sys.exit("A figure differs from rliable's.")


if __name__ == "__main__":
    main()
