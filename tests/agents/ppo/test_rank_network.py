"""The rank network, and the policies that are built on it."""

import os

import numpy as np
import pytest
import torch
from helpers import python
from rank_policies import new_policy, played
from sb3_contrib import MaskablePPO

import p13agents
from p13agents.ppo import RankPolicy, RecurrentMaskablePPO, RecurrentRankPolicy, make_vec_env
from p13agents.ppo.rank_network.edges import N_RELATIONS
from p13agents.ppo.rank_network.graph import MAX_EDGES_PER_GAME, build_graph
from p13agents.ppo.rank_network.messages import PassMessages, SumCards
from p13env import InputError, State, decode

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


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
        links = set(zip(*(part // N_RELATIONS for part in edges_of(graph)), strict=True))
        assert all((node, node + 1) in links for node in range(end - len(stock), end - 1))
        assert len(graph.senders) <= MAX_EDGES_PER_GAME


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
from p13agents.ppo.rank_network.graph import build_graph
for options in {{"sight": "top"}}, {{"sight": "open"}}, {{"players": 2}}:
    state = p13env.State(1, **options)
    for _ in range(6):
        state.step(state.mask().nonzero()[0][-1])
    graph = build_graph(state.seat_observation()[None], True, state.rules.sight, False, True)
    print(hashlib.sha256(b"".join(part.tobytes() for part in graph[:-1])).hexdigest())
"""
    plain = python("-W", "error", "-c", script, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert plain == python("-c", script)


def test_a_saved_policy_keeps_its_settings():
    policy = new_policy(width=20, rounds=1, sight="open")
    policy.save("policy.pt")
    observations = played("open", moves=2)[0]
    loaded = RankPolicy.load("policy.pt", "cpu")
    assert torch.equal(outputs(loaded, observations), outputs(policy, observations))
