"""Two built-in agents at a PettingZoo table."""

import p13agents
import p13env.multiplayer

env = p13env.multiplayer.env(players=2, render_mode="ansi")
agents = {
    "player_0": p13agents.load("tips", players=2),
    "player_1": p13agents.load("greedy", players=2),
}

env.reset(seed=3)
for name in env.agent_iter():
    seen, reward, terminated, truncated, info = env.last()
    if terminated or truncated:
        print(f"{name} gets {reward:+}")
        env.step(None)
    else:
        env.step(agents[name].act(seen["observation"][None], seen["action_mask"][None])[0])
print(env.render())
