"""Search hyper-parameters with Optuna, and stop poor trials early. Needs: pip install optuna."""

import argparse
from typing import Any

import optuna

import p13agents


def objective(trial: optuna.Trial, steps: int) -> float:
    def report(validation: Any) -> None:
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
    run = p13agents.train(settings, callback=report)  # into a new folder under runs/
    trial.set_user_attr("run", str(run.path))
    return run.win_rate


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--steps", type=int, default=300_000)
    arguments = parser.parse_args()
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(lambda trial: objective(trial, arguments.steps), arguments.trials)
    print(f"best: {study.best_params} won {study.best_value:.1%}")
    print(f"its run is {study.best_trial.user_attrs['run']}")
