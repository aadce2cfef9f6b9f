"""Reinforcement-learning methods, one file each, to copy and change.

Run one as a module, for example `python -m p13agents.baselines.ppo --help`, or many at once with
`p13 train --method ppo`.

Modules:
    ppo: Proximal policy optimisation, with masked actions.
    recurrent_ppo: The same with a memory, for the task `memory`.
    transformer_ppo: PPO with a transformer over the raw cards.
    ppo_jax: PPO as one compiled loop in JAX, for several seeds at once.
    pqn: Parallelised Q-learning, with no replay buffer and no target network.
    dqn: Q-learning with a replay buffer, n-step returns and a distributional head.
    afterstates: TD(λ) on the position after each legal move.
    alphazero: Gumbel AlphaZero, which searches in training and in play.
    runs: What they share that is no part of a method: flags, logs, validation and checkpoints.
    harness: The inner workings of `runs`.
"""
