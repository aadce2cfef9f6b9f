"""All that opens the game's pickles from earlier releases."""

# By former module, each name that a stored pickle may hold, and what it stands for today.
FORMER_NAMES = {
    "p13env.view": {"View": "p13env.migrations.stand_ins:View"},
    "p13env.plain.view": {"View": "p13env.migrations.stand_ins:View"},
    "p13env.envs.batch": {"Batch": "p13env.envs.batch:GameBatch"},
    "p13env.envs.settings": {"Settings": "p13env.envs.settings:EnvSettings"},
}
