import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import pick, python

import p13agents
import p13env
from p13agents import nn, nn_inputs
from p13agents.baselines.afterstates import look_ahead
from p13env import InputError

PLAYERS = [
    nn.ActorCritic,
    nn.QNetwork,
    nn.ValueNetwork,
    nn.RecurrentActorCritic,
    nn.RecurrentQNetwork,
]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def rollout(task, steps=40, games=6):
    """Observations, masks, actions and first moves, each (steps, games, ...)."""
    envs = gym.make_vec("Pyramid13-v0", games, task=task, dtype="int8", autoreset_mode="SameStep")
    (observations, info), over = envs.reset(seed=3), np.ones(games, bool)
    rng, moves = np.random.default_rng(0), []
    for _ in range(steps):
        actions = pick(info["action_mask"], rng)
        moves.append((observations, info["action_mask"], actions, over))
        observations, _, over, _, info = envs.step(actions)
    return [torch.as_tensor(np.stack(part)) for part in zip(*moves, strict=True)]


def test_it_imports_nothing_of_sb3():
    code = "import sys, p13agents.nn; print('stable_baselines3' in sys.modules)"
    assert python("-c", code).strip() == "False"


@pytest.mark.parametrize("task", ["classic", "open2", "memory", "endgame"])
def test_shapes_under_every_sight_in_either_type(task):
    seen = rollout(task, 9)[0][-1]
    shapes = {
        nn.Encoder: [(6, 58, nn.WIDTH), (6, nn.WIDTH)], nn.ActorCritic: [(6, 58), (6,)],
        nn.RecurrentEncoder: [(6, 58, nn.WIDTH), (6, nn.WIDTH), (6, 13, 19)],
        nn.RecurrentActorCritic: [(6, 58), (6,), (6, 13, 19)],
        nn.RecurrentQNetwork: [(6, 58), (6, 13, 19)],
    }  # fmt: skip
    for kind, wanted in shapes.items():
        network = kind()
        assert [output.shape for output in network(seen)] == wanted
        assert all(map(torch.equal, network(seen), network(seen.float())))
    assert nn.QNetwork()(seen).shape == (6, 58) and nn.ValueNetwork()(seen).shape == (6,)


def test_each_action_is_made_of_its_own_lanes_and_rank():
    seen, masks = (part.flatten(0, 1).numpy() for part in rollout("classic", 60, 30)[:2])
    moves = {
        m.action: m for pair in zip(seen, masks, strict=True) for m in p13env.legal_moves(*pair)
    }
    assert len(moves) == 58
    parts_of = [np.flatnonzero(row).tolist() for row in nn_inputs.ACTION_PARTS]
    for action, move in moves.items():
        parts = parts_of[action]
        assert [part % 7 for part in parts if part < 14] == list(move.lanes)
        ranks = [part - 13 for part in parts if 14 <= part < 27]
        assert ranks == list(move.ranks) * (move.kind == "discard")
    assert len({(move.kind, parts_of[action][-1]) for action, move in moves.items()}) == 8


@pytest.mark.parametrize("task", ["hand3", "open3"])
def test_it_tells_the_pile_from_an_open_stock(task):
    counts = nn._Counts()
    counts.sizes.forward = lambda *sizes: torch.stack(sizes, 1)
    seen = rollout(task)[0].flatten(0, 1)
    for observation, sizes in zip(seen, counts(seen).sizes, strict=True):
        view = p13env.decode(observation.numpy())
        assert sizes[2:4].tolist() == [len(view.pile), len(view.hand)]


def test_it_is_one_graph_and_runs_under_vmap_and_on_another_device():
    seen, network = rollout("open3", 5)[0][-1], nn.RecurrentActorCritic()
    traced = torch.compile(network, backend="eager", fullgraph=True)
    assert all(map(torch.equal, traced(seen), network(seen)))
    assert torch.allclose(torch.vmap(network.network)(seen[None])[1][0], network.network(seen)[1])
    assert network.to("meta")(seen.to("meta"))[0].shape == (6, 58)


def test_a_rollout_at_once_is_its_moves_in_turn_and_a_new_game_forgets():
    (seen, _, _, starts), network, state = rollout("memory", 60), nn.RecurrentQNetwork(), None
    whole, last = network(seen, None, starts)
    for step in range(60):
        values, state = network(seen[step], state, starts[step])
        assert torch.allclose(values, whole[step], atol=1e-5)
        is_fresh = torch.isclose(values, network(seen[step])[0], atol=1e-6).all(1)
        assert torch.equal(is_fresh, starts[step])
    assert torch.allclose(state, last, atol=1e-5) and starts[1:].any()


@pytest.mark.parametrize("kind", PLAYERS)
def test_a_live_module_plays_its_best_legal_move_as_the_reference(kind):
    network = kind(gamma=0.9) if kind is nn.ValueNetwork else kind()
    result = p13agents.evaluate({"mine": network}, 4, task="hand3", ceiling=False, workers=0)
    about = result.statistics.tasks[0].agents["mine"].about
    assert about.reference_network == 1 and (about.kind == "search") == (kind is nn.ValueNetwork)
    assert result.summary["agents"]["mine"]["faults"] == 0
    if kind is not nn.ValueNetwork:
        seen, masks = (part[0] for part in rollout("classic", 1)[:2])
        scores = network(seen) if kind is nn.QNetwork else network(seen)[0]
        best = scores.masked_fill(masks == 0, -torch.inf).argmax(1)
        agent, turns = p13agents.load(network), zip(seen.numpy(), masks.numpy(), strict=True)
        assert [agent.new_game()(*turn) for turn in turns] == best.tolist()


def test_an_evaluation_keeps_a_memory_for_each_game():
    network = nn.RecurrentActorCritic()
    result = p13agents.evaluate({"mine": network}, 5, 0, task="memory", ceiling=False, workers=0)
    for number, row in enumerate(result.games):
        game, state = p13env.State(number, task="memory"), None
        while not game.over:
            logits, _, state = network(torch.tensor(game.observation())[None], state)
            game.step(
                int(logits[0].masked_fill(torch.tensor(game.mask() == 0), -torch.inf).argmax())
            )
        assert row["score"] == game.score


class Subclass(nn.QNetwork):
    pass


@pytest.mark.parametrize(
    "change",
    [
        lambda network: Subclass(),
        lambda network: vars(network).update(heads=nn.QNetwork().heads) or network,
        lambda network: network.encoder.rounds.append(nn._Round()) and network,
        lambda network: network.encoder.register_forward_hook(lambda *_: None) and network,
        lambda network: network.encoder.counts.points.add_(0.1).any() and network,
    ],
)
def test_a_changed_network_plays_but_is_not_the_reference(change):
    assert p13agents.load(change(nn.QNetwork())).about.reference_network is None


def test_what_cannot_play_is_refused():
    with pytest.raises(InputError, match="give an ActorCritic"):
        p13agents.load(nn.Encoder())
    with pytest.raises(InputError, match=r"ValueNetwork\(gamma="):
        p13agents.load(nn.ValueNetwork())
    with pytest.raises(InputError, match="give it the tracker"):
        p13agents.evaluate({"mine": nn.ValueNetwork(0.9)}, 2, task="memory", workers=0)


@pytest.mark.parametrize("kind", [nn.QNetwork, nn.ValueNetwork])
def test_a_network_of_values_predicts_its_best_action_and_its_value(kind):
    observations, masks = (part[-1].numpy() for part in rollout("classic", 5)[:2])
    if kind is nn.QNetwork:
        network = kind()
        action_values = network(torch.tensor(observations)).detach()
    else:
        network = kind(gamma=0.5)
        action_values, _ = look_ahead(network, observations, masks, p13env.Rules(), 0.5)
    action_values = np.where(masks, action_values.numpy(), -np.inf)
    probabilities, values = p13agents.load(network).predict(observations, masks)
    assert np.array_equal(probabilities, np.eye(58)[action_values.argmax(1)])
    assert np.allclose(values, action_values.max(1), atol=1e-6)


def test_it_is_made_whole_on_the_default_device():
    with torch.device("meta"):
        network = nn.RecurrentActorCritic()
    tensors = [*network.parameters(), *network.buffers()]
    assert {tensor.device.type for tensor in tensors} == {"meta"}


@pytest.mark.parametrize("kind", [nn.ActorCritic, nn.RecurrentQNetwork, nn.ValueNetwork])
def test_a_module_in_bfloat16_plays(kind):
    network = kind(gamma=0.9) if kind is nn.ValueNetwork else kind()
    observations, masks = (part[0].numpy() for part in rollout("classic", 1)[:2])
    agent = p13agents.load(network.bfloat16())
    actions = agent.new_games(len(masks))(observations, masks)
    assert masks[np.arange(len(masks)), actions].all()
    if kind is nn.ActorCritic:
        probabilities, _ = agent.predict(observations, masks)
        assert np.allclose(probabilities.sum(1), 1)
