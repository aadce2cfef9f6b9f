"""Masked PPO (proximal policy optimisation) with a transformer over the raw cards.

The network is given no count, nor any other feature made by hand. Each card in sight is a token,
which is the sum of learned embeddings of its rank and its place. All that the network is told of
the rules is which cards an action takes, and which cards each head of attention may look at: those
that pair with a card, have its rank, lie on it or lie under it. The algorithm is that of `ppo.py`.

To train one run, call `python -m p13agents.baselines.transformer_ppo`; each setting is a flag.
For several tasks, seeds or settings, call `p13 train --method transformer_ppo`.

The game is Pyramid13, a card game with observations of 780 zeros and ones, and 58 actions. An
observation has a row for each of the 13 ranks, with a 1 in the column of each card of that rank.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from p13agents.baselines.runs import Run, RunSettings, choose_device, main
from p13agents.muon import make_optimizer
from p13env import InputError
from p13env.toolkit import layout
from p13env.toolkit.layout import ACTIONS, OBSERVATION_SIZE

ILLEGAL_LOGIT = -1e8  # finite, since minus infinity would make the entropy NaN
WARMUP_UPDATES = 5  # the learning rate rises over the first updates

N_RANKS = 13
N_HEADS = 4  # one for each relation between cards
# A card's place is its column in the observation, or one of these.
NEXT_DRAW = layout.ROW_SIZE  # and onwards, for the cards of an open stock
NOWHERE = NEXT_DRAW + layout.MAX_PILE  # a card that is gone or hidden
N_PLACES = NOWHERE + 1
# The zones after the pyramid: the top of the pile, the rest of it, the hand, unseen, and the stock.
ZONE_STARTS = (
    layout.PILE_COLUMN,
    layout.PILE_COLUMN + 1,
    layout.HAND_COLUMN,
    layout.UNSEEN_COLUMN,
    NEXT_DRAW,
)
ACTION_WIDTH = 16  # of the vector from which an action is scored
POOL_WEIGHT = 1 / 16  # keeps a sum over the cards about as large as one token
TO_GAME_BIAS = 1.0  # of attention to the game's token: at first it weighs as much as three cards
GAME_TO_CARD_BIAS = -2.0  # lower, since the game's token looks at so many cards
GAMES_AT_ONCE = 64  # in the layers. Larger batches do not fit a CPU's cache


@dataclass(frozen=True)
class Settings(RunSettings):
    """The transformer's size, and PPO's hyperparameters.

    `RunSettings` adds the task, the seed, `steps` (the total to train for), `n_envs` (the games
    that are played at once), `n_steps` (the steps of each game in one rollout) and more.
    Its `updates` is the number of rollouts: `steps / (n_envs * n_steps)`, rounded up.
    """

    width: int = 32  # of a token
    n_layers: int = 2  # of the transformer
    relations: bool = True  # whether each head of attention keeps to one relation of the rules
    optimizer: Literal["muon", "adam"] = "muon"  # Muon orthogonalises each matrix's step
    learning_rate: float = 1e-2  # the peak, from which it falls linearly to 0
    n_epochs: int = 1  # passes over each rollout
    batch_size: int = 256  # steps in a minibatch
    gamma: float = 0.99  # the discount factor
    gae_lambda: float = 0.6  # λ of generalised advantage estimation
    clip_range: float = 0.2  # how far the probability ratio may move from 1 before it is clipped
    ent_coef: float = 0.03  # the weight of the entropy bonus, which falls linearly to 0
    vf_coef: float = 40.0  # the value loss's weight: large, so the critic shapes the shared layers
    max_grad_norm: float = 0.5  # gradients are clipped to this norm
    device: str = "cpu"  # the torch device that holds the network
    threads: int = 1  # the CPU threads that torch may use

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("learning_rate", "n_epochs", "batch_size", "max_grad_norm", "threads")
        self.require_positive(
            "gamma", "gae_lambda", "clip_range", "ent_coef", "vf_coef", or_zero=True
        )
        self.require_positive("width", "n_layers")
        if self.width % N_HEADS != 0:
            raise InputError(f"width must be a multiple of the {N_HEADS} heads, not {self.width}")


def order_of_places() -> Tensor:
    """Return a table, (places, places): must a card at the first wait for one at the second?"""
    waits_for = torch.zeros(N_PLACES, N_PLACES, dtype=torch.bool)
    for slot, covering_slots in enumerate(layout.COVERING_SLOTS.tolist()):
        for other_slot in range(layout.PYRAMID_SIZE):
            waits_for[slot, other_slot] = bool(covering_slots >> other_slot & 1)
    for first in (layout.PILE_COLUMN, NEXT_DRAW):
        for place in range(first, first + layout.MAX_PILE):
            waits_for[place, first:place] = True
    return waits_for


def places_of_actions() -> Tensor:
    """Return a table, (places, 58): does the action take a free card at that place?"""
    takes = torch.zeros(N_PLACES, ACTIONS, dtype=torch.bool)
    for action, kind in enumerate(layout.KIND_OF.tolist()):
        if kind in (layout.HAND_LANE, layout.TOP_LANE, layout.LANE_LANE, layout.LANE_KING):
            lanes = (layout.FIRST_LANE[action], layout.LAST_LANE[action])
            for slot, (_, lane) in enumerate(layout.SLOT_PLACES):
                takes[slot, action] = lane in lanes
        if kind in (layout.TOP_LANE, layout.HAND_TOP, layout.TOP_KING):
            takes[layout.PILE_COLUMN, action] = True
    return takes


def constant(table: Tensor) -> Tensor:
    """Make a buffer, which follows its module to a device and is not among its weights."""
    return nn.Buffer(table, persistent=False)


class Cards(NamedTuple):
    """The cards of n games. Those in sight come first, and the rest of a row is `NOWHERE`."""

    ranks: Tensor  # (n, cards): from 0 for an ace to 12 for a king
    places: Tensor  # (n, cards)


def read_cards(observations: Tensor, has_open_stock: bool) -> Cards:
    """Read the 52 cards from observations of shape (n, 780)."""
    is_there = observations.unflatten(-1, (N_RANKS, layout.ROW_SIZE)) != 0
    columns = torch.arange(layout.ROW_SIZE, device=observations.device)
    places = columns
    if has_open_stock:
        # The pile and the stock fill the same columns from opposite ends, with a gap between them.
        is_gap = ~is_there.any(dim=1, keepdim=True) & (columns >= layout.PILE_COLUMN)
        is_stock = (is_gap.cumsum(dim=-1) > 0) & (columns < layout.HAND_COLUMN)
        places = torch.where(is_stock, NEXT_DRAW + layout.NEXT_DRAW_COLUMN - columns, columns)
        is_there &= columns < layout.UNSEEN_COLUMN  # those would show the stock a second time
    places = torch.where(is_there, places, NOWHERE).flatten(1)
    places, entries = places.topk(layout.DECK_SIZE, largest=False)
    return Cards(ranks=entries // layout.ROW_SIZE, places=places)


class Layer(nn.Module):
    """A transformer's layer: attention and then an MLP, each added to its input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.queries_keys_values = nn.Linear(width, 3 * width, bias=False)
        self.merge_heads = nn.Linear(width, width)
        self.mlp_in = nn.Linear(width, 2 * width)
        self.mlp_out = nn.Linear(2 * width, width)

    def forward(self, tokens: Tensor, bias: Tensor) -> Tensor:
        """Update tokens, (n, tokens, width), under a bias of shape (n, heads, tokens, tokens)."""
        projected = self.queries_keys_values(tokens).unflatten(-1, (3, N_HEADS, -1))
        queries, keys, values = (part.transpose(1, 2) for part in projected.unbind(2))
        heads = nn.functional.scaled_dot_product_attention(queries, keys, values, bias)
        tokens = tokens + self.merge_heads(heads.transpose(1, 2).flatten(2))
        return tokens + self.mlp_out(self.mlp_in(tokens).relu())


class CardTransformer(nn.Module):
    """An actor-critic with a token for each card in sight, and one for the whole game."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width = settings.width
        self.has_open_stock = settings.rules.sight == "open"
        self.has_relations = settings.relations
        self.waits_for = constant(order_of_places())
        self.takes = constant(places_of_actions())
        zones = torch.bucketize(torch.arange(N_PLACES), torch.tensor(ZONE_STARTS), right=True)
        self.zone_of_place = constant(zones)
        kinds, kind_of_action = torch.tensor(layout.KIND_OF).unique(return_inverse=True)
        self.kind_of_action = constant(kind_of_action)

        # Ranks, and the places of one zone, start out nearly alike, so they share what they learn.
        self.rank_embedding = nn.Parameter(0.1 * torch.randn(N_RANKS, width))
        self.place_embedding = nn.Parameter(0.1 * torch.randn(N_PLACES, width))
        self.zone_embedding = nn.Parameter(0.7 * torch.randn(len(ZONE_STARTS) + 1, width))
        self.game_token = nn.Parameter(0.5 * torch.randn(width))
        self.layers = nn.ModuleList(Layer(width) for _ in range(settings.n_layers))

        self.pool = nn.Linear(width, width)
        self.summarise = nn.Linear(2 * width, 2 * width)
        self.critic = nn.Linear(2 * width, 1)
        self.card_part = nn.Linear(width, ACTION_WIDTH)
        self.kind_parts = nn.Linear(2 * width, len(kinds) * ACTION_WIDTH)
        self.action = nn.Linear(ACTION_WIDTH, ACTION_WIDTH)
        self.actor = nn.Linear(ACTION_WIDTH, 1, bias=False)

        gains: dict[nn.Module, float] = {self.actor: 0.01, self.critic: 0.1}  # 1 for the rest
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.orthogonal_(layer.weight, gains.get(layer, 1.0))
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Map observations, (n, 780), to unmasked logits, (n, 58), and values, (n,)."""
        cards = read_cards(observations, self.has_open_stock)

        # Games with about as many cards go through the layers together, so that little is padding.
        n_cards = (cards.places != NOWHERE).sum(dim=1)
        order = n_cards.argsort(stable=True)
        outputs = []
        for games in order.split(GAMES_AT_ONCE):
            most_cards = int(n_cards[games].max())
            chunk = Cards(cards.ranks[games, :most_cards], cards.places[games, :most_cards])
            outputs.append(self.encode(chunk))
        unsort = order.argsort()
        game, pooled, card_parts = (torch.cat(part)[unsort] for part in zip(*outputs, strict=True))

        # An action is scored from its cards, and from what the whole game says of its kind.
        summary = self.summarise(torch.cat([game, pooled], dim=1)).relu()
        kind_parts = self.kind_parts(summary).unflatten(1, (-1, ACTION_WIDTH))
        actions = (card_parts + kind_parts[:, self.kind_of_action]).relu()
        logits = self.actor(self.action(actions).relu())
        return logits.squeeze(-1), self.critic(summary).squeeze(-1)

    def encode(self, cards: Cards) -> tuple[Tensor, Tensor, Tensor]:
        """Run the layers on the cards of n games.

        Returns:
            The game's token and a sum over its cards, both (n, width), and a sum over each action's
            cards, (n, 58, 16).
        """
        ranks, places = cards
        embed = nn.functional.embedding
        place_embedding = self.place_embedding + self.zone_embedding[self.zone_of_place]
        tokens = embed(ranks, self.rank_embedding) + embed(places, place_embedding)
        tokens = torch.cat([self.game_token.expand(len(tokens), 1, -1), tokens], dim=1)

        waits_for = self.waits_for[places[:, :, None], places[:, None]]
        bias = self.attention_bias(cards, waits_for)
        for layer in self.layers:
            tokens = layer(tokens, bias)
        game, tokens = tokens[:, 0], tokens[:, 1:]

        in_sight = places != NOWHERE
        pooled = (POOL_WEIGHT * in_sight[:, None] @ self.pool(tokens).relu()).squeeze(1)

        # Which cards each action takes, (n, cards, 58). A discard takes the first of its rank.
        is_free = ~waits_for.any(dim=2)
        takes = self.takes[places] & is_free[..., None]
        is_first_in_hand = places == layout.HAND_COLUMN
        has_rank = nn.functional.one_hot(ranks, N_RANKS).bool()
        takes[..., layout.DISCARD :] = has_rank & is_first_in_hand[..., None]
        return game, pooled, takes.mT.float() @ self.card_part(tokens)

    def attention_bias(self, cards: Cards, waits_for: Tensor) -> Tensor:
        """Return what each head may look at, as a bias of shape (n, heads, tokens, tokens)."""
        ranks, places = cards
        n, n_cards = ranks.shape
        in_sight = (places != NOWHERE)[:, None]
        may_attend = in_sight[:, None]
        if self.has_relations:
            # A card cannot pair with one that it lies on. A drawn one can wait for a later draw.
            is_blocked = (waits_for | waits_for.mT) & (places < NEXT_DRAW)[:, None]
            points = ranks + 1
            add_up_to_13 = points[:, :, None] + points[:, None] == layout.KING
            same_rank = ranks[:, :, None] == ranks[:, None]
            relations = [add_up_to_13 & ~is_blocked, same_rank, waits_for, waits_for.mT]
            may_attend = may_attend & torch.stack(relations, dim=1)

        # Token 0 is the game's. It looks at all cards, and every head looks at it, so that the
        # share of attention that is left for a head's cards grows with their number.
        bias = torch.empty(n, N_HEADS, n_cards + 1, n_cards + 1, device=ranks.device)
        bias[:, :, 1:, 1:] = torch.where(may_attend, 0.0, ILLEGAL_LOGIT)
        bias[:, :, 0, 1:] = torch.where(in_sight, GAME_TO_CARD_BIAS, ILLEGAL_LOGIT)
        bias[:, :, :, 0] = TO_GAME_BIAS
        return bias


def make_network(settings: Settings) -> CardTransformer:
    """Build a new network. Training and evaluation both take it from here."""
    return CardTransformer(settings)


def log_probs_and_values(
    network: CardTransformer, observations: Tensor, masks: Tensor
) -> tuple[Tensor, Tensor]:
    """Run the actor and the critic, with illegal actions masked out.

    Args:
        network: The actor-critic.
        observations: Shape (n, 780).
        masks: Shape (n, 58), with a 1 for each legal action.

    Returns:
        Every action's log-probability, of shape (n, 58), and the values, of shape (n,).
    """
    logits, values = network(observations)
    logits = logits.masked_fill(masks == 0, ILLEGAL_LOGIT)
    return logits.log_softmax(dim=-1), values


def sample_actions(probabilities: Tensor, masks: Tensor) -> Tensor:
    """Draw a legal action from each row: (n, 58) and (n, 58) give (n,).

    This is how `torch.multinomial` draws, but on MPS that can give an action of probability 0.
    """
    noise = torch.empty_like(probabilities).exponential_()
    return (probabilities / noise).masked_fill(masks == 0, -1).argmax(dim=-1)


def select(log_probs: Tensor, actions: Tensor) -> Tensor:
    """Pick the log-probability of the given action from each row: (n, 58) and (n,) give (n,)."""
    return log_probs.gather(-1, actions.unsqueeze(-1)).squeeze(-1)


def estimate_advantages(
    settings: Settings, rewards: Tensor, values: Tensor, dones: Tensor, next_value: Tensor
) -> Tensor:
    """Compute advantages by generalised advantage estimation (GAE), backwards through a rollout.

    Args:
        settings: Gives `gamma` and `gae_lambda`.
        rewards: Shape (n_steps, n_envs).
        values: The critic's value before each step, of the same shape.
        dones: 1 where a step ended its episode and 0 elsewhere, of the same shape.
        next_value: The critic's value after the last step, of shape (n_envs,).

    Returns:
        The advantages, of shape (n_steps, n_envs).
    """
    advantages = torch.zeros_like(values)
    advantage = torch.zeros_like(next_value)
    for t in reversed(range(len(rewards))):
        continues = 1.0 - dones[t]
        delta = rewards[t] + settings.gamma * continues * next_value - values[t]
        advantage = delta + settings.gamma * settings.gae_lambda * continues * advantage
        advantages[t] = advantage
        next_value = values[t]
    return advantages


def train(settings: Settings) -> CardTransformer:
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
    device = choose_device(settings.device)
    network = make_network(settings).to(device)
    optimizer = make_optimizer(settings.optimizer, network.parameters(), settings.learning_rate)
    run = Run(settings, network=network, raw_observation=True)
    # A checkpoint holds these and the games. In a resumed run, they are restored here.
    run.keep(network=network, optimizer=optimizer)

    def to_tensor(array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=device)

    # Storage for one rollout.
    shape = (settings.n_steps, settings.n_envs)
    observations = torch.zeros(*shape, OBSERVATION_SIZE, dtype=torch.int8, device=device)
    masks = torch.zeros(*shape, ACTIONS, dtype=torch.int8, device=device)
    actions = torch.zeros(shape, dtype=torch.int64, device=device)
    old_log_probs = torch.zeros(shape, device=device)
    values = torch.zeros(shape, device=device)
    rewards = torch.zeros(shape, device=device)
    dones = torch.zeros(shape, device=device)

    # A game that ends starts again within the same step.
    envs = run.games()
    observation, info = envs.reset(seed=settings.seed)

    for update in run.updates():
        # Anneal the learning rate and the entropy bonus.
        fraction_left = 1 - update / settings.updates
        warmup = (update + 1) / WARMUP_UPDATES
        for group in optimizer.param_groups:
            group["lr"] = settings.learning_rate * min(fraction_left, warmup)
        ent_coef = settings.ent_coef * fraction_left

        # Rollout: sample actions from the policy for n_steps steps in every game.
        for t in range(settings.n_steps):
            observations[t] = to_tensor(observation)
            masks[t] = to_tensor(info["action_mask"])
            with torch.no_grad():
                log_probs, values[t] = log_probs_and_values(network, observations[t], masks[t])
            actions[t] = sample_actions(log_probs.exp(), masks[t])
            old_log_probs[t] = select(log_probs, actions[t])

            # Legal play never reaches the time limit, so no episode is truncated.
            observation, reward, terminated, _, info = envs.step(actions[t].cpu().numpy())
            rewards[t] = to_tensor(reward.astype(np.float32))
            dones[t] = to_tensor(terminated)

        # Generalised advantage estimation, bootstrapped from the value of the next observation.
        with torch.no_grad():
            _, next_value = network(to_tensor(observation))
        advantages = estimate_advantages(settings, rewards, values, dones, next_value)
        returns = advantages + values
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)

        # Flatten the rollout into one batch of n_steps * n_envs steps.
        batch_observations = observations.flatten(0, 1)
        batch_masks = masks.flatten(0, 1)
        batch_actions = actions.flatten()
        batch_old_log_probs = old_log_probs.flatten()
        batch_advantages = advantages.flatten()
        batch_returns = returns.flatten()

        # Optimise the policy and the value function, on shuffled minibatches.
        for _ in range(settings.n_epochs):
            for minibatch in torch.randperm(len(batch_actions)).split(settings.batch_size):
                log_probs, new_values = log_probs_and_values(
                    network, batch_observations[minibatch], batch_masks[minibatch]
                )

                # Policy loss: the clipped surrogate objective.
                new_log_probs = select(log_probs, batch_actions[minibatch])
                ratio = (new_log_probs - batch_old_log_probs[minibatch]).exp()
                clipped_ratio = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
                advantage = batch_advantages[minibatch]
                policy_loss = -torch.min(ratio * advantage, clipped_ratio * advantage).mean()

                # Value loss: the mean squared error, with no clipping.
                value_loss = (new_values - batch_returns[minibatch]).square().mean()

                # Entropy, which is a bonus that keeps the policy exploring.
                entropy = -(log_probs.exp() * log_probs).sum(dim=-1).mean()

                loss = policy_loss + settings.vf_coef * value_loss - ent_coef * entropy
                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), settings.max_grad_norm)
                optimizer.step()

                # `run.log` takes the mean over an update's minibatches.
                run.log(
                    policy_loss=policy_loss,
                    value_loss=value_loss,
                    entropy=entropy,
                    approx_kl=(ratio - 1 - ratio.log()).mean(),
                    clip_fraction=(ratio != clipped_ratio).float().mean(),
                )

        run.log(
            explained_variance=1 - (returns - values).var(correction=0) / returns.var(correction=0)
        )

        # Ten times in a run by default, this plays validation games and saves a checkpoint.
        run.after_update(update + 1)

    return network


if __name__ == "__main__":
    main(Settings, train, "Masked PPO with a transformer over the raw cards.")
