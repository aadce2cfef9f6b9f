"""Gumbel AlphaZero on the reference network, for a game with one player and luck.

Before each move the agent searches, with the network's policy as a prior and its value at the
leaves. The network then learns the search's improved policy, and λ-returns of the search's values.
The first move of each simulation is chosen by sequential halving, as in "Policy improvement by
planning with Gumbel" (Danihelka and others, 2022). Three things differ from that paper:

- The search never reads a hidden stock. A move that draws from it leads to a chance node, which is
  the position before the draw. The network values that too, and the search goes on into each rank
  in proportion to its unseen cards.
- A node's value is the mean of its moves' values under the improved policy, and not the mean of
  all its visits. With no opponent, one good line is enough.
- A position that is reached twice is one node, and a game keeps its nodes from move to move.

Each simulation takes at most one imagined step, which counts towards the benchmark's tracks.

To train one run, call `python -m p13agents.baselines.alphazero`; each setting is a flag.
For several tasks, seeds or settings, call `p13 train --method alphazero`.

The game is Pyramid13, a card game with observations of 780 zeros and ones, and 58 actions.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor

from p13agents import nn
from p13agents.baselines.runs import Run, RunSettings, choose_device, choose_precision, main
from p13agents.muon import make_optimizer
from p13env import InputError, Rules, States
from p13env.toolkit.layout import (
    ACTIONS,
    DECK_SIZE,
    HAND_COLUMN,
    OBSERVATION_SIZE,
    ROW_SIZE,
    UNSEEN_COLUMN,
)

ILLEGAL_LOGIT = -1e8  # finite, since minus infinity would make the loss NaN
WARMUP_UPDATES = 5  # the learning rate rises over the first updates
N_RANKS = 13
N_SUITS = 4
MAX_DEPTH = 2 * DECK_SIZE  # no game has more moves than cards, and a draw may follow each
GAME_OVER = 0  # the one node that stands for every finished game. Its value is 0
UNTRIED = -1  # the child of an edge that no simulation has taken
TINY = 1e-30  # added to a prior, so that nothing is divided by 0
C_VISIT = 50  # the paper's constant: Q-values weigh (C_VISIT + the most visits) * c_scale


@dataclass(frozen=True)
class Settings(RunSettings):
    """Gumbel AlphaZero's hyperparameters.

    `RunSettings` adds the seed, `n_envs` (the games that are played at once), `n_steps` (the steps
    of each game in one rollout) and more. Its `updates` is the number of rollouts.
    """

    task: str = "open2"  # the task's short name or id
    steps: int = 2_500_000  # the real moves. Each adds up to `simulations` imagined ones
    validation_games: int = 200  # fewer than other methods play, since search is slow
    simulations: int = 3  # for each move in training
    play_positions: int = 32  # looked at for a move in validation and evaluation; 1 is no search
    candidates: int = 4  # the actions that sequential halving starts with
    c_scale: float = 1.0  # how much the search's Q-values weigh against the prior's logits
    optimizer: Literal["muon", "adam"] = "muon"  # Muon orthogonalises each matrix's step
    learning_rate: float = 5e-3  # the peak, from which it falls linearly to 0
    buffer_size: int = 60_000  # the latest positions that are kept to learn from
    replay_ratio: float = 1.75  # the positions that are learned from, for each real move
    batch_size: int = 256  # positions in a minibatch
    gamma: float = 0.995  # the discount factor
    td_lambda: float = 0.6  # λ of the returns; 0 is the value that the search found
    vf_coef: float = 100.0  # the value loss's weight: large, so the critic shapes the shared layers
    max_grad_norm: float = 0.5  # gradients are clipped to this norm
    # The type of the layers' products in training: "auto" is bfloat16 if the CPU is faster in it.
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    device: str = "cpu"  # the torch device that holds the network
    threads: int = 1  # the CPU threads that torch may use

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("simulations", "candidates", "learning_rate", "buffer_size")
        self.require_positive("replay_ratio", "batch_size", "max_grad_norm", "threads")
        self.require_positive("play_positions")
        self.require_positive("c_scale", "gamma", "td_lambda", "vf_coef", or_zero=True)
        if self.rules.sight == "top":
            raise InputError(
                f"one observation of {self.task} is too little to look ahead: take another"
            )


def make_network(settings: Settings) -> nn.ActorCritic:
    """Build a new network. Training and evaluation both take it from here."""
    return nn.ActorCritic()


# The game's model: what may follow an observation, as far as the player can know.


def unseen_counts(observations: np.ndarray) -> np.ndarray:
    """Count the unseen cards of each rank: (n, 780) gives (n, 13)."""
    return observations.reshape(-1, N_RANKS, ROW_SIZE)[..., UNSEEN_COLUMN:].sum(axis=-1)


def draw_cards(observations: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the observations with cards of each rank, (n, 13), moved from the stock to the hand.

    A negative count puts cards back. In a rank's row, k cards are k ones in four columns.
    """
    rows = observations.reshape(-1, N_RANKS, ROW_SIZE).copy()
    hand = rows[..., HAND_COLUMN:UNSEEN_COLUMN]
    unseen = rows[..., UNSEEN_COLUMN:]
    hand[:] = np.arange(N_SUITS) < (hand.sum(axis=-1) + counts)[..., None]
    unseen[:] = np.arange(N_SUITS) < (unseen.sum(axis=-1) - counts)[..., None]
    return rows.reshape(-1, OBSERVATION_SIZE)


def undo_luck(before: np.ndarray, after: np.ndarray, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """Put back each card that a move drew, unless the player knew which it would be.

    Args:
        before: The observations before the moves, of shape (n, 780).
        after: The observations after them.
        rules: The rules of the games.

    Returns:
        The positions after the moves, and whether each is a chance node, of shape (n,).
    """
    unseen = unseen_counts(before)
    drawn = unseen - unseen_counts(after)
    could_be_another = (rules.sight != "open") & (np.count_nonzero(unseen, axis=1) > 1)
    is_chance = drawn.any(axis=1) & could_be_another
    return draw_cards(after, -drawn * is_chance[:, None]), is_chance


def games_of(observations: np.ndarray, rules: Rules) -> States:
    """Build a game from each observation. A hidden stock's order is made up, and never used."""
    return States.sample(observations, 1, np.random.default_rng(0), **rules.as_dict())


# The search. Its nodes and its edges are two arrays of records, for all the games together.

NODE = np.dtype(
    [
        ("is_chance", bool),
        ("estimate", np.float32),  # the network's value
        ("value", np.float32),  # the search's value
        ("first_edge", np.int32),  # a node's edges lie together, in the order of their actions
        ("n_edges", np.int32),
    ]
)
EDGE = np.dtype(
    [
        ("action", np.int8),  # or, from a chance node, the rank that is drawn, counted from 0
        ("log_prior", np.float32),  # the network's policy, or the probability of that draw
        ("reward", np.float32),
        ("child", np.int32),
        ("visits", np.int32),
        ("q_value", np.float32),  # these two are computed by `improve`
        ("log_policy", np.float32),
    ]
)


@numba.njit
def improve(nodes: np.ndarray, edges: np.ndarray, index: int, gamma: float, c_scale: float) -> None:
    """Compute a node's Q-values, its improved policy and its value, from its children's values."""
    node = nodes[index]
    own_edges = edges[node.first_edge : node.first_edge + node.n_edges]
    discount = 1.0 if node.is_chance else gamma

    n_visits = 0
    most_visits = 0
    tried_prior = 0.0
    tried_value = 0.0
    for edge in own_edges:
        if edge.visits > 0:
            edge.q_value = edge.reward + discount * nodes[edge.child].value
            prior = math.exp(edge.log_prior) + TINY
            tried_prior += prior
            tried_value += prior * edge.q_value
            n_visits += edge.visits
            most_visits = max(most_visits, edge.visits)

    # An untried action gets the paper's mix of the network's value and the tried actions' values.
    # One draw says little of another, and no value changes how likely a draw is.
    untried_value = node.estimate
    q_weight = 0.0
    if n_visits > 0 and not node.is_chance:
        untried_value = (node.estimate + n_visits * tried_value / tried_prior) / (1 + n_visits)
        q_weight = (C_VISIT + most_visits) * c_scale

    # The improved policy is the softmax of the prior's logits plus the weighted Q-values.
    log_total = -np.inf
    for edge in own_edges:
        if edge.visits == 0:
            edge.q_value = untried_value
        edge.log_policy = edge.log_prior + q_weight * edge.q_value
        log_total = np.logaddexp(log_total, edge.log_policy)
    node.value = 0.0
    for edge in own_edges:
        edge.log_policy -= log_total
        node.value += math.exp(edge.log_policy) * edge.q_value


@numba.njit
def select_edge(edges: np.ndarray, first_edge: int, n_edges: int) -> int:
    """Return a node's edge whose share of the visits is furthest below its improved policy's."""
    n_visits = 0
    for edge in edges[first_edge : first_edge + n_edges]:
        n_visits += edge.visits

    best_index = first_edge
    best_shortfall = -np.inf
    for index in range(first_edge, first_edge + n_edges):
        shortfall = math.exp(edges[index].log_policy) - edges[index].visits / (1 + n_visits)
        if shortfall > best_shortfall:
            best_index = index
            best_shortfall = shortfall
    return best_index


class Paths(NamedTuple):
    """The way that one simulation took in each of n games."""

    nodes: np.ndarray  # (n, MAX_DEPTH), from the root down
    edges: np.ndarray  # (n, MAX_DEPTH): the edge that it took from each of them
    depths: np.ndarray  # (n,): the index of the last of both


@numba.njit
def descend(
    nodes: np.ndarray, edges: np.ndarray, paths: Paths, gamma: float, c_scale: float
) -> None:
    """Extend each path from its first edge, until it takes an untried one or its game ends."""
    for game in range(len(paths.depths)):
        child = edges[paths.edges[game, 0]].child
        while child not in (UNTRIED, GAME_OVER):
            improve(nodes, edges, child, gamma, c_scale)  # another path may have changed it
            edge = select_edge(edges, nodes[child].first_edge, nodes[child].n_edges)
            paths.depths[game] += 1
            paths.nodes[game, paths.depths[game]] = child
            paths.edges[game, paths.depths[game]] = edge
            child = edges[edge].child


@numba.njit
def back_up(
    nodes: np.ndarray, edges: np.ndarray, paths: Paths, gamma: float, c_scale: float
) -> None:
    """Count the visits along each path, and bring its nodes up to date, from the leaf up."""
    for game in range(len(paths.depths)):
        for depth in range(paths.depths[game], -1, -1):
            edges[paths.edges[game, depth]].visits += 1
            improve(nodes, edges, paths.nodes[game, depth], gamma, c_scale)


def with_room(records: np.ndarray, count: int) -> np.ndarray:
    """Return an array of records, or a longer copy if it has no room for so many."""
    return records if count <= len(records) else np.resize(records, 2 * count)


class Choice(NamedTuple):
    """What the search found in n games."""

    actions: np.ndarray  # (n,)
    policies: np.ndarray  # (n, 58): the improved policy
    values: np.ndarray  # (n,): of the position
    chosen_values: np.ndarray  # (n,): of the action


class Search:
    """Searches in a batch of games. The games share no node.

    Attributes:
        imagined_steps: The moves and draws that it has tried.
    """

    def __init__(self, network: nn.ActorCritic, settings: Settings, rules: Rules) -> None:
        self.network = network
        self.settings = settings
        self.rules = rules
        self.imagined_steps = 0
        self.nodes = np.zeros(1, NODE)  # GAME_OVER
        self.edges = np.zeros(0, EDGE)
        self.n_edges = 0
        self.positions = [b""]  # each node's observation, with eight entries to a byte
        self.node_of: dict[tuple[int, bytes], int] = {}  # by its game and its position

    def choose(
        self,
        games: np.ndarray,
        observations: np.ndarray,
        masks: np.ndarray,
        simulations: int,
        gumbel_noise: np.ndarray | float,
    ) -> Choice:
        """Choose an action in each of n games, by sequential halving.

        Args:
            games: The games' numbers in the batch, of shape (n,).
            observations: Shape (n, 780), in int8.
            masks: Shape (n, 58), with a 1 for each legal action.
            simulations: How many to run in each game.
            gumbel_noise: Shape (n, 58), to sample from the improved policy, or 0 for its best.
        """
        rows = np.arange(len(games))
        roots = self.find_nodes(games, observations, masks, np.zeros(len(games), bool))
        root_edges = self.nodes["first_edge"][roots, None] + masks.cumsum(axis=1) - 1
        is_candidate = masks != 0

        def scores() -> np.ndarray:
            log_policies = np.nan_to_num(self.edges["log_policy"][root_edges])  # if it has diverged
            return np.where(is_candidate, log_policies + gumbel_noise, -np.inf)

        # Each phase shares its simulations among the best actions, and the next takes half of them.
        most_candidates = self.settings.candidates
        simulations_a_phase = simulations // max(math.ceil(math.log2(most_candidates)), 1)
        while simulations > 0:
            ranking = np.argsort(-scores(), axis=1)
            n_candidates = np.minimum(is_candidate.sum(axis=1), most_candidates)
            is_candidate &= ranking.argsort(axis=1) < most_candidates
            for turn in range(min(max(simulations_a_phase, most_candidates), simulations)):
                actions = ranking[rows, turn % n_candidates]
                self.simulate(games, roots, root_edges[rows, actions])
                simulations -= 1
            most_candidates = max(most_candidates // 2, 2)

        actions = scores().argmax(axis=1)
        return Choice(
            actions=actions,
            policies=masks * np.exp(self.edges["log_policy"][root_edges]),
            values=self.nodes["value"][roots],
            chosen_values=self.edges["q_value"][root_edges[rows, actions]],
        )

    def simulate(self, games: np.ndarray, roots: np.ndarray, first_edges: np.ndarray) -> None:
        """Run one simulation in each game: descend, expand one edge, and back up."""
        n = len(games)
        paths = Paths(
            nodes=np.zeros((n, MAX_DEPTH), np.int64),
            edges=np.zeros((n, MAX_DEPTH), np.int64),
            depths=np.zeros(n, np.int64),
        )
        paths.nodes[:, 0] = roots
        paths.edges[:, 0] = first_edges
        descend(self.nodes, self.edges, paths, self.settings.gamma, self.settings.c_scale)

        leaves = paths.nodes[np.arange(n), paths.depths]
        last_edges = paths.edges[np.arange(n), paths.depths]
        is_untried = self.edges["child"][last_edges] == UNTRIED
        if is_untried.any():
            self.expand(games[is_untried], leaves[is_untried], last_edges[is_untried])
        back_up(self.nodes, self.edges, paths, self.settings.gamma, self.settings.c_scale)

    def expand(self, games: np.ndarray, parents: np.ndarray, edges: np.ndarray) -> None:
        """Take an untried edge in each game, which is a draw or a move, and link it to its node."""
        packed = np.frombuffer(b"".join(self.positions[node] for node in parents), np.uint8)
        bits = np.unpackbits(packed.reshape(len(parents), -1), axis=1, count=OBSERVATION_SIZE)
        actions = self.edges["action"][edges]
        is_draw = self.nodes["is_chance"][parents]
        self.imagined_steps += len(edges)

        drawn = is_draw[:, None] & (actions[:, None] == np.arange(N_RANKS))
        before = draw_cards(bits.view(np.int8), drawn)
        states = games_of(before, self.rules)
        moved = states[~is_draw]
        self.edges["reward"][edges[~is_draw]] = moved.step(actions[~is_draw], self.settings.reward)
        states[~is_draw] = moved
        after, is_chance = undo_luck(before, states.observations("int8"), self.rules)

        live = ~states.over
        children = np.full(len(edges), GAME_OVER)
        masks = states.masks()
        children[live] = self.find_nodes(games[live], after[live], masks[live], is_chance[live])
        self.edges["child"][edges] = children

    def find_nodes(
        self, games: np.ndarray, observations: np.ndarray, masks: np.ndarray, is_chance: np.ndarray
    ) -> np.ndarray:
        """Return the node of one position in each game, and add those that are new."""
        first_new = len(self.positions)
        nodes = np.zeros(len(games), np.int64)
        for row, packed in enumerate(np.packbits(observations, axis=1)):
            position = packed.tobytes()
            nodes[row] = self.node_of.setdefault((int(games[row]), position), len(self.positions))
            if nodes[row] == len(self.positions):
                self.positions.append(position)

        is_new = nodes >= first_new
        if is_new.any():
            self.evaluate(nodes[is_new], observations[is_new], masks[is_new], is_chance[is_new])
        return nodes

    @torch.no_grad()
    def evaluate(
        self, nodes: np.ndarray, observations: np.ndarray, masks: np.ndarray, is_chance: np.ndarray
    ) -> None:
        """Give new nodes the network's value, and an edge for each legal action or unseen rank."""
        device = self.network.value.weight.device
        logits, values = self.network(torch.as_tensor(observations, device=device))
        logits = logits.cpu()

        unseen = np.zeros(masks.shape, np.float32)
        unseen[:, :N_RANKS] = unseen_counts(observations)
        logits[is_chance] = torch.as_tensor(unseen[is_chance]).log()
        has_edge = np.where(is_chance[:, None], unseen > 0, masks != 0)
        log_priors = masked_log_probs(logits, torch.as_tensor(has_edge)).numpy()

        new_nodes = np.zeros(len(nodes), NODE)
        new_nodes["is_chance"] = is_chance
        new_nodes["estimate"] = new_nodes["value"] = values.cpu().numpy()
        new_nodes["n_edges"] = n_edges = has_edge.sum(axis=1)
        new_nodes["first_edge"] = self.n_edges + n_edges.cumsum() - n_edges
        self.nodes = with_room(self.nodes, len(self.positions))
        self.nodes[nodes] = new_nodes

        new_edges = np.zeros(n_edges.sum(), EDGE)
        _, new_edges["action"] = has_edge.nonzero()
        new_edges["log_prior"] = new_edges["log_policy"] = log_priors[has_edge]
        new_edges["child"] = UNTRIED
        self.edges = with_room(self.edges, self.n_edges + len(new_edges))
        self.edges[self.n_edges : self.n_edges + len(new_edges)] = new_edges
        self.n_edges += len(new_edges)


def masked_log_probs(logits: Tensor, masks: Tensor) -> Tensor:
    """Turn logits into log-probabilities over the legal actions. All have shape (n, 58)."""
    return logits.masked_fill(masks == 0, ILLEGAL_LOGIT).log_softmax(dim=-1)


# Playing.


class SearchAgent:
    """Plays the best action that the search finds.

    Attributes:
        positions_per_move: The most new positions that it looks at for a move. Reports state it.
    """

    def __init__(self, network: nn.ActorCritic, settings: Settings) -> None:
        self.network = network
        self.settings = settings
        self.positions_per_move = settings.play_positions

    def new_games(
        self, count: int, rng: np.random.Generator, rules: Rules
    ) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """Return the policy for a batch of new games."""
        search = Search(self.network, self.settings, rules)
        simulations = self.positions_per_move - 1  # the position on the table may be a new one too

        def choose_actions(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
            live = np.flatnonzero(masks.any(axis=1))
            shown = observations[live].astype(np.int8)
            actions = np.zeros(count, np.int64)
            actions[live] = search.choose(live, shown, masks[live], simulations, 0.0).actions
            return actions

        return choose_actions


def make_agent(network: nn.ActorCritic, settings: Settings) -> SearchAgent:
    """Return the agent that validation and evaluation play."""
    return SearchAgent(network, settings)


# Training.


class Step(NamedTuple):
    """One real move in each of n games."""

    observations: np.ndarray  # (n, 780)
    masks: np.ndarray  # (n, 58)
    choice: Choice
    rewards: np.ndarray  # (n,)
    dones: np.ndarray  # (n,)
    next_observations: np.ndarray  # (n, 780): of a new game, where one has ended


class Examples(NamedTuple):
    """Positions with their targets. A chance node has no legal action, and a policy of zeros."""

    observations: np.ndarray  # (n, 780)
    masks: np.ndarray  # (n, 58)
    policies: np.ndarray  # (n, 58)
    returns: np.ndarray  # (n,)


def examples_of(rollout: list[Step], next_values: np.ndarray, settings: Settings) -> Examples:
    """Compute a rollout's λ-returns, backwards, and return its positions and its chance nodes.

    A position is valued as the search did, plus λ times the error of the action that was taken. So
    the lower value of an exploratory action does not count against the moves before it.
    """
    parts = []
    for step in reversed(rollout):
        choice = step.choice
        continues = ~step.dones

        # The target of a chance node is the value of the position that its draw led to.
        after, is_chance = undo_luck(step.observations, step.next_observations, settings.rules)
        chance_nodes = Examples(
            observations=after,
            masks=np.zeros_like(step.masks),
            policies=np.zeros_like(choice.policies),
            returns=next_values,
        )
        parts.append(Examples(*(field[is_chance & continues] for field in chance_nodes)))

        errors = step.rewards + settings.gamma * continues * next_values - choice.chosen_values
        returns = (choice.values + settings.td_lambda * errors).astype(np.float32)
        parts.append(Examples(step.observations, step.masks, choice.policies, returns))
        next_values = returns
    return joined(parts)


def joined(parts: list[Examples]) -> Examples:
    """Return several batches of examples as one."""
    return Examples(*(np.concatenate(fields) for fields in zip(*parts, strict=True)))


def train(settings: Settings) -> nn.ActorCritic:
    """Train a network, and save it, its learning curve and its log in the run's folder.

    Args:
        settings: The task, the seed and the hyperparameters.

    Returns:
        The trained network.

    Raises:
        InputError: If a setting is wrong, the folder already holds a run, or training diverges.
    """
    torch.manual_seed(settings.seed)
    torch.set_num_threads(settings.threads)
    rng = np.random.default_rng(settings.seed)
    device = choose_device(settings.device)
    precision = choose_precision(settings.precision, device)
    network = make_network(settings).to(device)
    optimizer = make_optimizer(settings.optimizer, network.parameters(), settings.learning_rate)
    buffer = Examples(
        observations=np.zeros((settings.buffer_size, OBSERVATION_SIZE), np.int8),
        masks=np.zeros((settings.buffer_size, ACTIONS), np.int8),
        policies=np.zeros((settings.buffer_size, ACTIONS), np.float32),
        returns=np.zeros(settings.buffer_size, np.float32),
    )
    run = Run(settings, network=network)
    # A checkpoint holds these and the games. In a resumed run, they are restored here.
    kept = run.keep(
        network=network, optimizer=optimizer, rng=rng, buffer=buffer, n_added=0, imagined_steps=0
    )

    rollout_size = settings.n_steps * settings.n_envs
    n_minibatches = max(round(settings.replay_ratio * rollout_size / settings.batch_size), 1)

    # A game that ends starts again within the same step.
    envs = run.games()
    games = np.arange(settings.n_envs)
    observations, info = envs.reset(seed=settings.seed)

    for update in run.updates():
        # Anneal the learning rate.
        fraction_left = 1 - update / settings.updates
        warmup = (update + 1) / WARMUP_UPDATES
        for group in optimizer.param_groups:
            group["lr"] = settings.learning_rate * min(fraction_left, warmup)

        # Rollout: search and move, for n_steps steps in every game. New weights need new nodes.
        search = Search(network, settings, settings.rules)
        rollout = []
        for _ in range(settings.n_steps):
            masks = info["action_mask"]
            noise = kept.rng.gumbel(size=masks.shape)
            with precision:
                choice = search.choose(games, observations, masks, settings.simulations, noise)
            run.log(entropy=torch.special.entr(torch.as_tensor(choice.policies)).sum(dim=1).mean())

            # Legal play never reaches the time limit, so no episode is truncated.
            next_observations, rewards, dones, _, info = envs.step(choice.actions)
            rollout.append(Step(observations, masks, choice, rewards, dones, next_observations))
            observations = next_observations
        kept.imagined_steps += search.imagined_steps

        # The returns bootstrap from the value of the next position. They replace the oldest ones.
        with precision:
            no_chance = np.zeros(settings.n_envs, bool)
            next_nodes = search.find_nodes(games, observations, info["action_mask"], no_chance)
        examples = examples_of(rollout, search.nodes["value"][next_nodes], settings)
        rows = (kept.n_added + np.arange(len(examples.returns))) % settings.buffer_size
        for stored, new in zip(kept.buffer, examples, strict=True):
            stored[rows] = new
        kept.n_added += len(rows)

        # Learn the search's policy and the returns, on minibatches from the buffer.
        for _ in range(n_minibatches):
            n_stored = min(kept.n_added, settings.buffer_size)
            rows = kept.rng.integers(n_stored, size=settings.batch_size)
            batch = (torch.as_tensor(field[rows], device=device) for field in kept.buffer)
            batch_observations, batch_masks, policies, returns = batch
            with precision:
                logits, values = network(batch_observations)
            policy_loss = -(policies * masked_log_probs(logits, batch_masks)).sum(dim=-1).mean()
            value_loss = (values - returns).square().mean()

            loss = policy_loss + settings.vf_coef * value_loss
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), settings.max_grad_norm)
            optimizer.step()

            # `run.log` takes the mean over an update's minibatches.
            variance_left = (values - returns).detach().var(correction=0) / returns.var(
                correction=0
            )
            run.log(
                policy_loss=policy_loss, value_loss=value_loss, explained_variance=1 - variance_left
            )

        # Ten times in a run by default, this plays validation games and saves a checkpoint.
        run.after_update(update + 1, imagined_steps=kept.imagined_steps)

    return network


if __name__ == "__main__":
    description = (
        "Gumbel AlphaZero on the reference network, which searches in training and in play."
    )
    main(Settings, train, description)
