"""The rank network: a graph network over the cards in sight, which treats all ranks alike.

The network is frozen. Stored weights depend on the order and meaning of its inputs, relations and
layers, so a change to any of them needs a new entry in `ppo/architectures.py`. Nothing in this
folder uses Stable-Baselines3; `ppo/policy.py` makes the network into one of its policies.

An observation passes through the modules in this order:

- `places` reads where each card lies, and `pairs` finds the pairs that can still be made.
- `counts` counts facts about each card, and `inputs` turns them into numbers between 0 and 1.
- `edges` links related cards, and `wiring` finds the cards that each action would take.
- `graph` puts those together, for a batch of observations.
- `network` passes messages along the edges, with the sums in `messages`, and scores the moves.
  `compiled` computes the same hidden layers faster on a CPU.
- `memory` is what the recurrent form of the network adds.
"""
