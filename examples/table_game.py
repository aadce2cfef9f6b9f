"""Two built-in agents play each other in the PettingZoo environment."""

import p13agents
import p13env.multiplayer

env = p13env.multiplayer.env(players=2, render_mode="ansi")
agents = {
    "player_0": p13agents.load("tips", players=2),
    "player_1": p13agents.load("greedy", players=2),
}

env.reset(seed=3)
for player in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    if terminated or truncated:
        print(f"{player} gets {reward:+}")
        action = None  # PettingZoo steps each player once more after the end
    else:
        # `act` takes a batch of games, so make a batch of one.
        observations = observation["observation"][None]
        masks = observation["action_mask"][None]
        (action,) = agents[player].act(observations, masks)
    env.step(action)
print(env.render())
