"""A method's network is stored, and what is loaded plays as what was saved, or is refused."""

import json
import shutil
import sys
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch

import p13agents
from p13agents import nn
from p13agents.baselines.runs import RunSettings
from p13agents.loading.trained import TrainedNetwork, save_named_network
from p13agents.methods.method import import_method
from p13agents.runs.best_weights import write_best_weights
from p13env import InputError, Rules, State

RULES = Rules(hand_size=3)
HEADER = """
from dataclasses import dataclass
from pathlib import Path
from p13agents.baselines.runs import RunSettings
Path("imported").touch()

@dataclass(frozen=True)
class Settings(RunSettings):
    widths: tuple[int, ...] = (8,)
    gamma: float = 0.5

def train(settings): ...
"""
TORCH = "import torch\nfrom p13agents import nn\n"
STOCK = TORCH + "def make_network(settings): return nn.ActorCritic()"
SUBCLASS = (
    TORCH
    + """
class Eager(nn.ActorCritic):
    def forward(self, observations):
        from bonus import BONUS
        logits, values = super().forward(observations)
        return logits + BONUS * (torch.arange(58) < 45), values
def make_network(settings): return Eager()
"""
)
HEADS = (
    TORCH
    + """
class Heads(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Encoder()
        self.head = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(16, 1))
    def forward(self, observations):
        return self.head(self.body(observations)[0])[..., 0]
def make_network(settings): return Heads()
"""
)
SIDE_PATH = HEADS.replace("[..., 0]", "[..., 0] + observations[:, :58]")
RECURRENT = (
    TORCH
    + """
class Gru(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.cell = torch.nn.GRUCell(780, width)
        self.norm = torch.nn.BatchNorm1d(width)
        self.head = torch.nn.Linear(width, 58)
    def new_state(self, n): return torch.zeros(n, self.cell.hidden_size)
    def forward(self, observations, state):
        state = self.cell(observations, state)
        return self.head(self.norm(state)), state
def make_network(settings):
    assert isinstance(settings.widths, tuple)
    return Gru(*settings.widths)
"""
)
WORST_ACTION = (
    STOCK
    + """
def make_agent(network, settings):
    def choose(observation, mask):
        logits, _ = network(torch.tensor(observation))
        return int((100.0 * mask - logits.numpy()).argmax())
    return choose
"""
)
RANDOM_ACTION = """
def make_agent(network, settings):
    return lambda observation, mask: int(torch.multinomial(torch.tensor(mask).float(), 1))
"""
JAX_FROM_SCRATCH = """
import jax
def make_network(settings):
    def init(key): return {"layers": [jax.random.normal(key, (780, 58))]}
    def apply(weights, observation): return observation @ weights["layers"][0]
    return init, apply
"""
JAX_HEADS = """
from p13agents import nn_jax
def apply(weights, observation):
    actions, _ = nn_jax.encode(weights, observation)
    return actions.sum(1)
def make_network(settings): return nn_jax.init, apply
"""
needs_jax = pytest.mark.skipif(find_spec("jax") is None, reason="JAX is not installed")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def new_method(code, bonus=5):
    """Import a method, as from a folder that is deleted afterwards."""
    Path("idea").mkdir()
    Path("idea/mine.py").write_text(HEADER + code)
    Path("idea/bonus.py").write_text(f"BONUS = {bonus}")
    method = import_method("idea/mine.py")
    shutil.rmtree("idea")
    return method


def store(code, folder="run", bonus=5, weights=None):
    """Store a method's new network as a run, and return the network in training."""
    method = new_method(code, bonus)
    settings = method.module.Settings(widths=(6,))
    trained = TrainedNetwork(method, settings, RULES, method.module.make_network(settings), weights)
    saved = trained.save()
    Path(folder).mkdir()
    write_best_weights(
        Path(folder),
        saved.tensors,
        network=saved.description,
        rules=RULES,
        settings={**asdict(settings), "threads": 4},
        curve=[{"steps": settings.steps, "win_rate": 0.0}],
    )
    return trained


def actions_of(agent, deal=11):
    state = State(deal, task="hand3")
    policy = agent.new_game()
    actions = []
    while not state.over:
        actions.append(policy(state.observation(), state.mask()))
        state.step(actions[-1])
    return actions


def assert_plays_as(trained, folder="run"):
    loaded = p13agents.load(folder, task="hand3", allow_pickle=True)
    with trained.playing() as agent:
        expected = actions_of(agent)
    assert actions_of(loaded) == expected
    return loaded


@pytest.mark.parametrize(
    ("code", "encoder"),
    [(SUBCLASS, 1), (HEADS, 1), (SIDE_PATH, None), (RECURRENT, None), (WORST_ACTION, 1)],
    ids=["subclass", "heads", "side path", "recurrent", "make_agent"],
)
def test_a_torch_network_plays_as_it_was_trained(code, encoder):
    about = assert_plays_as(store(code)).about
    assert about.reference_network is None and about.reference_encoder == encoder
    assert about.trained_on == RULES and about.training.finished


@needs_jax
def test_a_jax_network_plays_as_it_was_trained():
    matrix = np.random.default_rng(0).normal(size=(780, 58)).astype(np.float32)
    loaded = assert_plays_as(store(JAX_FROM_SCRATCH, weights={"layers": [matrix]}))
    state = State(0, task="hand3")
    probabilities, _ = loaded.predict(state.observation()[None], state.mask()[None])
    odds = np.exp(state.observation() @ matrix) * state.mask()
    assert np.allclose(probabilities[0], odds / odds.sum(), atol=1e-5)
    assert loaded.about.reference_encoder is None


@needs_jax
def test_jax_heads_on_our_encoder_are_marked():
    weights = {name: tensor.numpy() for name, tensor in nn.ActorCritic().state_dict().items()}
    about = assert_plays_as(store(JAX_HEADS, weights=weights)).about
    assert about.reference_network is None and about.reference_encoder == 1


@pytest.mark.parametrize("missing", ["stable_baselines3", pytest.param("torch", marks=needs_jax)])
def test_our_own_network_needs_no_consent_no_code_and_no_other_library(missing, monkeypatch):
    trained = store(STOCK)
    Path("imported").unlink()
    for module in ("loading.reference", "support.extras"):
        monkeypatch.setattr(
            f"p13agents.{module}.find_spec",
            lambda name: None if name == missing else find_spec(name),
        )
    loaded = p13agents.load("run", task="hand3")
    with trained.playing() as agent:
        assert actions_of(loaded) == actions_of(agent)
    assert isinstance(loaded.network.policy, torch.nn.Module) == (missing != "torch")
    assert loaded.about.reference_network == loaded.about.reference_encoder == 1
    assert not Path("imported").exists()


def test_kept_code_runs_only_with_consent(refused):
    store(HEADS)
    for name in [name for name in sys.modules if name.startswith("p13_method_")]:
        del sys.modules[name]
    Path("imported").unlink()
    assert "--allow-pickle" in refused("evaluate", "run", "--task", "hand3")
    assert "method's own network" in refused("train", "--init", "run", "--task", "hand3")
    assert not Path("imported").exists()
    p13agents.load("run", task="hand3", allow_pickle=True)
    assert Path("imported").exists()


def test_a_worker_plays_two_runs_whose_modules_share_a_name():
    trained = {"up": store(SUBCLASS, "up", bonus=5), "down": store(SUBCLASS, "down", bonus=-5)}
    Path("bonus.py").write_text("raise RuntimeError")
    p13agents.load("up", task="hand3", allow_pickle=True)
    p13agents.load("down", task="hand3", allow_pickle=True)
    Path("imported").unlink()  # this process has the code, so only a worker imports it again
    result = p13agents.evaluate(
        list(trained), 1, [11], task="hand3", ceiling=False, workers=1, allow_pickle=True
    )
    for match, network in zip(result.tasks[0].matches, trained.values(), strict=True):
        with network.playing() as agent:
            assert list(match.actions(0)) == actions_of(agent)
    assert Path("imported").exists()
    summary = result.summary["agents"]["up"]
    assert summary["reference_encoder"] == 1 and summary["settings"]["widths"] == [6]
    assert "threads" not in summary["settings"]


@pytest.mark.parametrize(
    ("code", "old", "new", "message"),
    [
        (SUBCLASS, "BONUS = 5", "BONUS = 4", "does not play here as it did"),
        (WORST_ACTION, "mask - logits", "mask + logits", "does not play here as it did"),
        (STOCK, '"ActorCritic"', '"QNetwork"', "does not play here as it did"),
        (HEADS, "import torch", "import absent_library", "absent_library"),
    ],
    ids=["scores", "actions", "class", "library"],
)
def test_a_network_that_plays_otherwise_here_is_refused(code, old, new, message):
    store(code)
    description = Path("run/best.json")
    description.write_text(description.read_text("utf-8").replace(old, new))
    with pytest.raises(InputError, match=message):
        p13agents.load("run", task="hand3", allow_pickle=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda network: network.register_forward_hook(lambda _, __, out: (-out[0],)), "otherwise"),
        (lambda network: network.add_module("extra", torch.nn.Linear(2, 2)), "make_network alone"),
        (lambda network: network.register_forward_hook(lambda _, __, out: out[1]), "make_agent"),
    ],
)
def test_a_network_that_would_not_load_is_refused_before_it_is_stored(change, message):
    method = new_method(STOCK)
    network = nn.ActorCritic()
    change(network)
    with pytest.raises(InputError, match=message):
        TrainedNetwork(method, method.module.Settings(), RULES, network).save()


def test_an_agent_that_draws_its_own_random_numbers_is_stored():
    store(STOCK + RANDOM_ACTION)
    assert actions_of(p13agents.load("run", task="hand3", allow_pickle=True))


def test_saving_changes_neither_the_random_numbers_nor_the_mode():
    method = new_method(HEADS)
    network = method.module.make_network(None)
    random_state = torch.get_rng_state()
    TrainedNetwork(method, method.module.Settings(), RULES, network).save()
    assert torch.equal(torch.get_rng_state(), random_state)
    assert all(layer.training for layer in network.modules())


def test_a_value_network_is_stored_with_its_discount():
    store(STOCK.replace("ActorCritic()", "ValueNetwork(gamma=0.25)"))
    assert p13agents.load("run", task="hand3").network.policy.gamma == 0.25
    assert "method" not in json.loads(Path("run/best.json").read_text("utf-8"))


class Eager(nn.ActorCritic):
    def forward(self, observations):
        logits, values = super().forward(observations)
        return logits - 5 * (torch.arange(58) < 45), values


@pytest.mark.parametrize("shows_module", [True, False])
def test_a_method_that_only_names_our_class_must_train_that_class(shows_module):
    def save(network):
        def policy(observations, masks):
            logits, _ = network(torch.as_tensor(observations))
            return logits.masked_fill(torch.as_tensor(masks == 0), -torch.inf).argmax(1)

        state_dict = network.state_dict if shows_module else network.state_dict().copy
        return save_named_network("ActorCritic", policy, state_dict, RunSettings(), RULES)

    assert not save(nn.ActorCritic()).needs_consent
    with_head = nn.ActorCritic()
    with_head.extra = torch.nn.Linear(2, 2)
    for changed in (Eager(), with_head):
        with pytest.raises(InputError, match=r"scored as the wrong agent.*make_network"):
            save(changed)


def test_live_heads_on_our_encoder_play_and_are_marked():
    network = new_method(HEADS).module.make_network(None)
    agent = p13agents.load(network, task="hand3")
    assert agent.about.reference_encoder == 1 and agent.about.reference_network is None
    assert actions_of(agent) == actions_of(agent)  # so its dropout is off
    network.body.rounds.append(nn._Round())
    assert p13agents.load(network).about.reference_encoder is None
