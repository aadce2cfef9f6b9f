"""The names under which stored pickles hold classes and functions that have since moved."""


def _moved_to(module: str, *names: str) -> dict[str, str]:
    return {name: f"p13agents.{module}:{name}" for name in names}


def _stand_ins(*names: str) -> dict[str, str]:
    return _moved_to("migrations.stand_ins", *names)


# By former module, each name that a stored pickle may hold, and what it stands for today.
FORMER_NAMES = {
    # Up to 0.1.0.
    "p13agents.base": _stand_ins("FunctionAgent", "RememberingAgent"),
    "p13agents.evaluation": _stand_ins("Evaluation"),
    "p13agents.evaluation.contestants": _stand_ins("Member"),
    "p13agents.evaluation.games": _stand_ins("Games"),
    "p13agents.evaluation.matches": _stand_ins("Match"),
    "p13agents.evaluation.playing": _stand_ins("Fault"),
    "p13agents.evaluation.results": _stand_ins("Contestant", "Match", "Result"),
    "p13agents.evaluation.rows": _stand_ins("Games"),
    "p13agents.playing": {},  # the package of the next seven
    "p13agents.playing.batch_agent": _stand_ins("BatchAgent"),
    "p13agents.playing.catalogue": _stand_ins("OurName"),
    "p13agents.playing.given_rules": _stand_ins("_BoundFunction", "_BoundMethods"),
    "p13agents.playing.loading": _stand_ins("Entry"),
    "p13agents.playing.many_games": _stand_ins("Fault"),
    "p13agents.playing.text": _stand_ins("TextAgent"),
    "p13agents.playing.tracked": _stand_ins("Tracked"),
    "p13agents.ppo.agent": _stand_ins(
        "NetworkAgent",
        "PolicyAgent",
        "RecurrentAgent",
        "RecurrentNetworkAgent",
        "RememberingPolicyAgent",
    ),
    "p13agents.support.protocol": _stand_ins("FunctionAgent", "RememberingAgent"),
    "p13agents.weights": _moved_to("support.weights", "Weights"),
    # Up to 0.2.0.
    "p13agents.about": {
        "About": "p13agents.core.about:About",
        "Training": "p13agents.core.about:TrainingRecord",
    },
    "p13agents.agent": {
        "Agent": "p13agents.core.agent:Agent",
        "in_batches": "p13agents.core.policy:stateless_policy",
    },
    "p13agents.calls": _moved_to("core.calls", "Call"),
    "p13agents.faults": _moved_to("core.faults", "Fault"),
    "p13agents.loading": {
        "Entry": "p13agents.migrations.stand_ins:Entry",
        "_built_in": "p13agents.loading:_make_built_in_agent",
        "_from_object": "p13agents.loading.objects:agent_from_object",
    },
    "p13agents.loading.adapting": {
        "_by_game": "p13agents.loading.adapting:_policy_from_new_game",
        "_call_with": "p13agents.loading.adapting:_call_with_rules_at",
        "_each": "p13agents.loading.adapting:_act_row_by_row",
        "_in_step": "p13agents.loading.adapting:_policy_from_new_games",
        "_same": "p13agents.loading.adapting:_new_game_of_function",
    },
    "p13agents.loading.reference": _stand_ins("ReferenceNetwork"),
    "p13agents.ppo.memory": _moved_to("ppo.rank_network.memory", "RankMemory"),
    "p13agents.ppo.network": {
        "RankNetwork": "p13agents.ppo.rank_network.network:RankNetwork",
        "_Round": "p13agents.ppo.rank_network.network:MessageRound",
    },
    "p13agents.ppo.playing": {"Network": "p13agents.migrations.stand_ins:SB3Network"},
    "p13agents.text": {"_Model": "p13agents.text.model:LanguageModel"},
    "p13agents.training": {"Run": "p13agents.training:TrainedRun"},
    "p13agents.training.folder": _moved_to("runs.validation", "Validation"),
}
