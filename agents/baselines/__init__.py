"""Methods on the reference network, one file each: `python -m p13agents.baselines.ppo --help`."""
