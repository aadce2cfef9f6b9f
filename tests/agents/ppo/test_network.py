"""The rank network, its optimiser and its teacher."""

import copy
import os
import re

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import ROOT, pick, python
from sb3_contrib import MaskablePPO

import p13agents
from p13agents.heuristics.lookahead import safe_masks
from p13agents.muon import MuonAdam
from p13agents.ppo import RankPolicy, RecurrentMaskablePPO, RecurrentRankPolicy, make_vec_env
from p13agents.ppo.graph import MOST_EDGES, RELATIONS, build_graph
from p13agents.ppo.lean_policy import to_device
from p13agents.ppo.messages import PassMessages, SumCards
from p13agents.ppo.surprises import SurpriseBuffer, draw_by_size
from p13agents.training.config import make_config
from p13agents.training.teacher import move_values, teach
from p13env import InputError, Rules, State, decode, sample_state

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def played(sight="standard", hand_size=3, moves=30):
    """Observations and masks from all stages of some games, the same under every sight."""
    env = gym.make_vec("Pyramid13-v0", 4, hand_size=hand_size, sight=sight)
    observations, info = env.reset(seed=[1, 2, 3, 4])
    rng, seen = np.random.default_rng(0), []
    for _ in range(moves):
        seen.append((observations.copy(), info["action_mask"].copy()))
        observations, *_, info = env.step(pick(info["action_mask"], rng))
    observations, masks = (np.concatenate(part) for part in zip(*seen, strict=True))
    return observations[masks.any(1)], masks[masks.any(1)]


def new_policy(**settings):
    torch.manual_seed(0)
    env = make_vec_env(1)
    policy = RankPolicy(env.observation_space, env.action_space, lambda _: 0.01, **settings)
    torch.nn.init.normal_(policy.network.logit.weight)
    return policy


def outputs(policy, observations):
    return torch.cat(policy.network(torch.tensor(observations)), 1).detach()


def edges_of(graph):
    receivers = np.repeat(np.arange(len(graph.first_edge) - 1), np.diff(graph.first_edge))
    return receivers, graph.senders.astype(np.int64)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("sight", ["standard", "open", "top"])
@pytest.mark.parametrize(
    ("width", "dtype"), [(8, torch.float32), (20, torch.float32), (7, torch.bfloat16)]
)
@pytest.mark.parametrize("reads_pairs", [False, True])
def test_sums_and_their_gradients_are_the_plain_ones(device, sight, width, dtype, reads_pairs):
    graph = build_graph(played(sight)[0], True, sight, reads_pairs=reads_pairs)
    games, end = len(graph.first_card) - 1, graph.first_card[-1]
    cases = [
        (PassMessages, (graph.senders, graph.first_edge), len(graph.first_edge) - 1, None),
        (SumCards, (graph.first_card, graph.game_of, end), len(graph.game_of), games),
    ]
    pairs = [edges_of(graph), (graph.game_of[games:end], np.arange(games, end))]
    for (function, layout, rows, sums), (receivers, senders) in zip(cases, pairs, strict=True):
        table = torch.randint(-3, 4, (rows, width)).float().requires_grad_()  # exact in bfloat16
        plain = torch.zeros(sums or rows, width).index_add(
            0, torch.tensor(receivers), table[senders]
        )
        ours = function.apply(
            table.to(device, dtype), *(torch.tensor(a).to(device) for a in layout)
        )
        ours, weights = ours.float().cpu(), torch.randint_like(plain, -3, 4)
        assert torch.equal(ours, plain)
        assert torch.equal(*(torch.autograd.grad(out, table, weights)[0] for out in (ours, plain)))


def results_and_gradients(network, observations, recalled):
    logits, values = network(torch.tensor(observations), recalled)
    loss = (logits * torch.arange(logits.numel()).view_as(logits).cos()).sum() + values.sin().sum()
    sources = [*network.parameters(), *([] if recalled is None else [recalled])]
    return [logits, values, *torch.autograd.grad(loss, sources)]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"sight": "standard", "width": 16},
        {"sight": "open", "width": 80, "rounds": 2, "pair_inputs": True},
        {"sight": "open", "width": 16, "derived_inputs": False},
        {"sight": "top", "width": 32, "rounds": 1, "messages": False},
    ],
    ids=str,
)
def test_the_compiled_passes_compute_what_torch_does(settings):
    network = new_policy(**settings).network
    observations = played(network.sight or "standard", moves=70)[0]
    observations[3] = 0  # a game with no cards, and so no moves
    shape = len(observations), 14, len(network.read.weight)
    recalled = torch.randn(shape, requires_grad=True) if network.sight == "top" else None
    assert network._is_compiled()
    ours = results_and_gradients(network, observations, recalled)
    with torch.no_grad():
        assert torch.equal(network(torch.tensor(observations), recalled)[0], ours[0])
    network._is_compiled = lambda: False
    theirs = results_and_gradients(network, observations, recalled)
    for mine, other in zip(ours, theirs, strict=True):
        assert (mine - other).norm() <= 1e-3 * other.norm()


def test_one_line_of_the_package_imports_the_compiled_passes():
    importing = re.compile(r"^ *(from|import) .*\bfast\b", re.MULTILINE)
    sources = (path for path in (ROOT / "agents").rglob("*.py") if path.parent.name != "fast")
    found = [path for path in sources for _ in importing.finditer(path.read_text("utf-8"))]
    assert found == [ROOT / "agents/ppo/__init__.py"]


@pytest.mark.parametrize(("device", "waits"), [("cuda", False), ("mps", True), ("cpu", True)])
def test_a_copy_is_waited_for_on_every_device_but_cuda(monkeypatch, device, waits):
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, device, non_blocking: non_blocking)
    assert to_device(np.zeros(1), torch.device(device)) is not waits


def test_passes_that_await_their_gradients_share_no_memory():
    network, observations = new_policy().network, torch.tensor(played()[0])

    def gradient(values):
        return torch.autograd.grad(values.sum(), network.read.weight, retain_graph=True)[0]

    first = network(observations[:20])[1]
    alone = gradient(first)
    gradient(network(observations[20:40])[1])
    assert torch.equal(gradient(first), alone)


def test_a_weight_that_is_nan_shows_in_the_outputs():
    policy = new_policy()
    policy.network.read.weight.data[0, 0] = torch.nan
    assert outputs(policy, played()[0])[:, -1].isnan().all()


def test_an_open_stock_is_a_chain_of_nodes_in_its_order():
    for observation in played("open")[0]:
        graph, stock = build_graph(observation[None], True, "open"), decode(observation).stock
        end = graph.first_card[-1]
        assert tuple(graph.rank_of[end - len(stock) : end]) == stock
        links = set(zip(*(part // RELATIONS for part in edges_of(graph)), strict=True))
        assert all((node, node + 1) in links for node in range(end - len(stock), end - 1))
        assert len(graph.senders) <= MOST_EDGES


@pytest.mark.parametrize("derived_inputs", [True, False])
def test_a_network_reads_what_its_sight_shows_and_no_more(derived_inputs):
    seen = {sight: played(sight, moves=8)[0] for sight in ("top", "standard", "open")}
    for sight, wider in [("top", "standard"), ("top", "open"), ("standard", "open")]:
        policy = new_policy(sight=sight, derived_inputs=derived_inputs)
        assert torch.equal(outputs(policy, seen[sight]), outputs(policy, seen[wider]))
    ranks = State(0, hand_size=3).deal.ranks
    assert ranks[-1] != ranks[-2]
    deals = ranks, (*ranks[:-2], ranks[-1], ranks[-2])
    twins = np.array([State(deal, task="open3").observation() for deal in deals])
    first, second = outputs(new_policy(sight="open", derived_inputs=derived_inputs), twins)
    assert not torch.allclose(first, second, atol=1e-6, rtol=0)


@pytest.mark.parametrize("sight", ["standard", "open"])
def test_blanks_are_refused_unless_they_were_declared(sight):
    policy, blanked = new_policy(sight=sight), played("top", moves=3)[0]
    with pytest.raises(InputError, match="declare no sight"):
        outputs(policy, blanked)
    policy.network.expects_blanks = True
    assert outputs(policy, blanked).isfinite().all()
    with pytest.raises(InputError):
        outputs(policy, np.ones_like(blanked))


SMALL = {"n_steps": 8, "batch_size": 16, "n_epochs": 2, "learning_rate": 0.01, "seed": 0}
MODELS = [(MaskablePPO, RankPolicy), (RecurrentMaskablePPO, RecurrentRankPolicy)]


@pytest.mark.parametrize(("algorithm", "policy"), MODELS)
@pytest.mark.parametrize("sight", ["top", "standard", "open"])
def test_with_no_argument_a_network_reads_what_its_environment_showed(algorithm, policy, sight):
    env = make_vec_env(4, hand_size=3, sight=sight)
    model = algorithm(policy, env, policy_kwargs={"width": 16, "rounds": 1}, **SMALL).learn(32)
    model.save("model.zip")
    seen = [played(shown, moves=8)[0] for shown in ("top", "standard", "open")]
    loaded = p13agents.load("model.zip", sight=sight).network
    for one in (model, algorithm.load("model.zip"), loaded):
        with torch.no_grad():
            top, standard, wide = (outputs(one.policy, observations) for observations in seen)
        assert torch.equal(top, standard) == (sight == "top")
        assert torch.equal(standard, wide) == (sight != "open")


@pytest.mark.parametrize(("algorithm", "policy"), MODELS)
def test_a_model_that_was_stored_with_no_word_of_its_sight_keeps_it(algorithm, policy):
    """Nor is it shut out for a `net_arch`, which was ignored."""
    sight, size = "standard" if policy is RankPolicy else "top", {"width": 16, "rounds": 1}
    env = make_vec_env(4, sight="open")
    model = algorithm(policy, env, policy_kwargs=size | {"sight": sight}, **SMALL).learn(32)
    model.policy_kwargs = size | {"net_arch": [8]}
    observations = played("open", moves=8)[0]
    expected = outputs(model.policy, observations)
    for _ in range(2):
        model.save("model.zip")
        model = algorithm.load("model.zip", env)
        assert torch.equal(outputs(model.policy, observations), expected)
    assert model.learn(32).policy.network.sight == sight


@pytest.mark.parametrize(("algorithm", "policy"), MODELS)
@pytest.mark.parametrize("unused", [{"net_arch": [256]}, {"activation_fn": torch.nn.ReLU}])
def test_an_mlps_setting_is_refused_before_the_first_move(algorithm, policy, unused):
    model = algorithm(policy, make_vec_env(2), policy_kwargs=unused, **SMALL)
    with pytest.raises(InputError, match=f"no use for {next(iter(unused))}.*width"):
        model.learn(1)
    assert model.num_timesteps == 0


def test_the_shipped_network_still_computes_what_it_was_released_with():
    logits, value = p13agents.load("ppo").network.policy.network(
        torch.tensor(State(1).observation()[None])
    )
    assert [logits.sum().item(), value.item()] == pytest.approx([-33.1043, 1.5496], abs=1e-3)


def test_the_graph_is_the_same_with_compiling_switched_off():
    # Without the package's __init__, which would spend seconds on importing torch.
    script = f"""
import hashlib, sys, types, p13agents, p13env
sys.modules["p13agents.ppo"] = types.ModuleType("p13agents.ppo")
sys.modules["p13agents.ppo"].__path__ = {list(p13agents.ppo.__path__)!r}
from p13agents.ppo.graph import build_graph
for options in {{"sight": "top"}}, {{"sight": "open"}}, {{"players": 2}}:
    state = p13env.State(1, **options)
    for _ in range(6):
        state.step(state.mask().nonzero()[0][-1])
    graph = build_graph(state.seat_observation()[None], True, state.rules.sight, False, True)
    print(hashlib.sha256(b"".join(part.tobytes() for part in graph[:-1])).hexdigest())
"""
    plain = python("-W", "error", "-c", script, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert plain == python("-c", script)


def test_our_muon_agrees_with_torchs():
    torch.manual_seed(0)
    shapes = [(12, 20), (20, 12), (70, 90), (16, 16), (9,), (1, 9)]
    ours = [torch.randn(shape, requires_grad=True) for shape in shapes]
    first, theirs = copy.deepcopy(ours), copy.deepcopy(ours)
    optimizers = [
        MuonAdam(ours, 0.01, decay=0.3),
        torch.optim.Muon(theirs[:4], 0.01, 0.3, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(theirs[4:], 0.01, (0.9, 0.99)),
    ]
    for _ in range(4):
        for mine, other in zip(ours, theirs, strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for mine, other, start in zip(ours, theirs, first, strict=True):
        assert (mine - other).norm() < 0.02 * (other - start).norm()  # torch's is in bfloat16


def test_muon_takes_a_faded_momentum_for_none():
    weight = torch.nn.Parameter(torch.zeros(4, 6))
    weight.grad = torch.eye(4, 6) * torch.tensor([[1], [1], [1e-4], [1e-20]])
    MuonAdam([weight], 0.1).step()
    assert weight.diagonal().count_nonzero() == 3


def take_lessons(policy, config, seen, masks):
    teach(policy, config, np.random.RandomState(0))
    for _ in range(20):
        parts = policy.evaluate_actions(seen, torch.tensor(masks.argmax(1)), torch.tensor(masks))
        policy.optimizer.zero_grad()
        (0 * sum(part.sum() for part in parts)).backward()  # the lessons alone
        policy.optimizer.step()


def test_the_teacher_moves_probability_off_moves_that_fail_the_check():
    observations, masks = played(hand_size=5)
    safe = safe_masks(observations, Rules())
    failing = torch.tensor((masks != 0) & ~safe & safe.any(1, keepdims=True))
    policy, seen = new_policy(width=16, rounds=1), torch.tensor(observations)

    def on_failing_moves():
        probabilities = policy.get_distribution(seen, masks).distribution.probs
        return probabilities[failing].sum().item()

    before = on_failing_moves()
    take_lessons(policy, make_config({"teacher": 1.0}), seen, masks)
    assert before > 1 and on_failing_moves() < before / 2


def test_looking_ahead_moves_probability_to_the_moves_that_the_critic_prefers():
    config = make_config({"task": "open3", "teacher": 1e-9, "lookahead": 1.0})
    observations, masks = played("open")
    policy, seen = new_policy(width=16, rounds=1, sight="open"), torch.tensor(observations)
    policy.predict_values = p13agents.load("ppo", task="open3").network.policy.predict_values
    safe = safe_masks(observations, config.rules)
    values = move_values(policy, observations, safe, config, np.random.RandomState(0))
    with_choice = safe.sum(1) > 1

    def regret():
        chances = policy.get_distribution(seen, safe).distribution.probs
        return (values.max(1).values - (chances * values).sum(1))[with_choice].mean().item()

    before = regret()
    take_lessons(policy, config, seen, masks)
    assert before > 0.01 and regret() < 0.7 * before


@pytest.mark.parametrize("task", ["open2", "hand2"])
def test_a_moves_value_is_its_reward_and_the_critics_view_of_what_follows(task):
    """Behind a hidden stock, one sampled next card serves all the moves of a position."""
    config = make_config({"task": task, "gamma": 0.5})
    policy, state = p13agents.load("ppo", task=task).network.policy, State(3, task=task)
    rng, drew_by_sample = np.random.default_rng(0), False
    env = gym.make(config.rules.task).unwrapped
    random = np.random.RandomState(0)

    def by_stepping(start):
        values = np.zeros(58)
        for action in np.flatnonzero(start.mask()):
            env.set_state(start)
            after, reward, over, *_ = env.step(action)
            later = policy.predict_values(torch.tensor(after)[None]).item()
            values[action] = reward + 0.5 * later * (not over)
        return values * (start.mask().sum() > 1)

    for _ in range(25 if task == "open2" else 3):
        seen, legal = state.observation()[None], state.mask()[None] != 0
        found = move_values(policy, seen, legal, config, random)[0].numpy()
        if not np.allclose(found, by_stepping(state), atol=1e-4):
            drew_by_sample = True
            guesses = (sample_state(seen[0], rng, task=task) for _ in range(300))
            assert any(np.allclose(found, by_stepping(guess), atol=1e-4) for guess in guesses)
        state.step(int(pick(state.mask(), rng)))
    assert drew_by_sample == (task == "hand2")


def test_moves_are_drawn_with_the_chances_that_they_are_weighted_by():
    np.random.seed(0)
    numbers = np.array([0, 0, 0.1, -0.1, 0.5, -1, 30, -30])
    draws = [draw_by_size(numbers, 4) for _ in range(3000)]
    assert all(len(set(drawn)) == 4 for drawn, _ in draws)
    shares = np.bincount(np.concatenate([drawn for drawn, _ in draws])) / len(draws)
    assert shares == pytest.approx(draws[0][1], abs=0.03)
    assert 0 < shares[0] < shares[5] < shares[6] == 1
    assert draw_by_size(np.zeros(8), 4)[1].tolist() == [0.5] * 8


def surprises(share, value_lambda=0.0):
    arguments = {"share": share, "value_lambda": value_lambda}
    return {"rollout_buffer_class": SurpriseBuffer, "rollout_buffer_kwargs": arguments}


def test_the_policy_and_the_critic_each_get_sb3s_targets_for_their_own_lambda():
    def rollout(**options):
        model = MaskablePPO("MlpPolicy", make_vec_env(4), n_steps=64, seed=0, **options)
        model.train = lambda: None
        return model.learn(1).rollout_buffer

    ours = rollout(gae_lambda=0.5, **surprises(1, 0.9))
    assert np.array_equal(ours.advantages, rollout(gae_lambda=0.5).advantages)
    batch, far = next(ours.get()), rollout(gae_lambda=0.9)
    assert np.array_equal(np.sort(batch.returns.flatten()), np.sort(far.returns.ravel()))


def test_learning_from_a_share_of_the_moves_keeps_the_mean_advantage_and_error():
    options = {"n_steps": 16, "n_epochs": 1, "seed": 0} | surprises(0.25)
    buffer = MaskablePPO("MlpPolicy", make_vec_env(8), **options).learn(1).rollout_buffer
    buffer.advantages[:], buffer.errors[:] = np.random.exponential(size=(2, 16, 8)) ** 3
    batches = [batch for _ in range(100) for batch in buffer.get(16)]
    assert len(batches) == 200 and {len(batch.actions) for batch in batches} == {16}
    errors = torch.cat([batch.returns - batch.old_values for batch in batches])
    assert errors.mean().item() == pytest.approx(buffer.errors.mean(), rel=0.03)
    advantages = torch.cat([batch.advantages for batch in batches])
    assert advantages.mean().item() == pytest.approx(buffer.advantages.mean(), rel=0.03)
    assert all(b.action_masks.gather(1, b.actions.long()).all() for b in batches)


def test_learning_from_every_move_takes_sb3s_own_batches():
    stock, ours = (
        MaskablePPO("MlpPolicy", make_vec_env(5), **SMALL, **changes).learn(1).policy.state_dict()
        for changes in ({}, surprises(1))
    )
    torch.testing.assert_close(ours, stock, atol=0, rtol=0)


def test_a_saved_policy_keeps_its_settings():
    policy = new_policy(width=20, rounds=1, sight="open")
    policy.save("policy.pt")
    observations = played("open", moves=2)[0]
    loaded = RankPolicy.load("policy.pt", "cpu")
    assert torch.equal(outputs(loaded, observations), outputs(policy, observations))
