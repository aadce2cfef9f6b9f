"""Training on a task in mid-game."""

import numpy as np
from helpers import TINY

import p13agents


def test_a_run_trains_and_validates_on_the_endgames():
    from p13agents.training.games import make_env
    from p13agents.training.plan import plan_runs
    from p13agents.training.ppo_plans import PPOPlanner
    from p13agents.training.stored import stored_settings

    run = p13agents.train(TINY | {"task": "endgame"}, "run")
    assert stored_settings(run.path)["reward"] == "win"
    result = p13agents.evaluate(["run"], 20, "validation", task="endgame", workers=0, ceiling=False)
    assert result.summary["agents"]["run"]["win_rate"] == run.win_rate > 0
    for deals, positions in (("", 16), ("3-4", 2)):
        (planned,) = plan_runs(PPOPlanner(), TINY | {"task": "endgame", "deals": deals})
        plan = planned.plan
        seen = make_env(plan.config, [], plan.decks).reset()
        assert len(np.unique(seen, axis=0)) == positions
        assert (seen.reshape(-1, 13, 60)[:, :, 56:].sum((1, 2)) == 8).all()
