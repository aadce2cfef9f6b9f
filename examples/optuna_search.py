"""Search hyper-parameters with Optuna, and stop poor trials early. Needs: pip install optuna."""

import argparse
from functools import partial
from typing import Any

import optuna

import p13agents


def objective(trial: optuna.Trial, steps: int) -> float:
    """Train with the trial's hyperparameters, and return the win rate on validation deals."""

    def report_or_prune(validation: Any) -> None:
        """Tell Optuna of a validation, and end the run if the trial is not promising."""
        trial.report(validation.win_rate, validation.steps)
        if trial.should_prune():
            raise optuna.TrialPruned

    settings = {
        "steps": steps,
        "validate_every": steps // 3,
        "validation_games": 500,
        "learning_rate": trial.suggest_float("learning_rate", 1e-3, 2e-2, log=True),
        "gae_lambda": trial.suggest_float("gae_lambda", 0.4, 0.95),
    }
    run = p13agents.train(settings, callback=report_or_prune)  # into a new folder under runs/
    trial.set_user_attr("run", str(run.path))
    return run.win_rate


def main() -> None:
    """Run the study, and print its best trial."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--steps", type=int, default=300_000)
    options = parser.parse_args()

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(partial(objective, steps=options.steps), n_trials=options.trials)
    print(f"best: {study.best_params} won {study.best_value:.1%}")
    print(f"its run is {study.best_trial.user_attrs['run']}")


if __name__ == "__main__":
    main()
