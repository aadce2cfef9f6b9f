"""Play one game at random, and print every move in words."""

import gymnasium as gym

import p13env  # importing it registers the environments with Gymnasium

env = gym.make("Pyramid13-v0", render_mode="ansi")
observation, info = env.reset(seed=7)
env.action_space.seed(0)
print(env.render())

terminated = False
while not terminated:
    # Few of the 58 actions are legal at any step, so always choose under the mask.
    action = env.action_space.sample(info["action_mask"])
    print(p13env.Move.from_action(action, observation))
    observation, reward, terminated, truncated, info = env.step(action)
print(env.render())
