"""Write a docs page and a picture for each task, in docs/tasks/.

    python benchmarks/task_pages.py

The spaces and the counts of cards are read from the package. A test fails if a page is out of date.
"""

import textwrap
from typing import Any, NamedTuple

import gymnasium as gym
from pages import ROOT, table
from PIL import Image

import p13env
from p13env.engine.layout import MEAN_PYRAMID_SCORE
from p13env.plain.cards import RANK_NAMES
from p13env.plain.tasks import EVERY_TASK, LADDER, MID_GAME_TASKS, SUITE, Task, deck_shape
from p13env.plain.variant import default_reward

FOLDER = ROOT / "docs/tasks"
PICTURED_DEAL = 7
PICTURE_COLOURS = 64
LINE_WIDTH = 105
HEADER = "<!-- Written by benchmarks/task_pages.py. Change that script, and run it again. -->"


class Group(NamedTuple):
    """Tasks that are scored in the same way.

    Attributes:
        title: its heading in the list of all tasks.
        tasks: its tasks.
        introduction: what they have in common.
        scoring: how an agent is scored on one of them.
    """

    title: str
    tasks: tuple[Task, ...]
    introduction: str
    scoring: str


GROUPS = (
    Group(
        title="Suite tasks",
        tasks=SUITE,
        introduction="""These are whole games with the full deck, and they are the main benchmark.
            [The suite](../suite.md) has their scores and the protocol.""",
        scoring="""An agent's score is the share of the winnable test deals that it wins.
            [The suite](../suite.md) has the scoreboard, this task's ceiling, and the protocol for
            reporting a result.""",
    ),
    Group(
        title="Ladder tasks",
        tasks=LADDER,
        introduction="""These are whole games with smaller decks, on which the optimal policy is
            known. [The ladder](../ladder.md) has their scores.""",
        scoring="""An agent's score is its share of the optimum: its wins, divided by the wins that
            the optimal policy expects on the same deals. [The ladder](../ladder.md) has the
            scoreboard and this task's optimum.""",
    ),
    Group(
        title="Mid-game tasks",
        tasks=MID_GAME_TASKS,
        introduction="""These start late in a game, so episodes are short and every action's exact
            value is known. [Exact fair play](../fair-play.md) has their scores.""",
        scoring="""An agent's score is its share of the optimum, which is worked out from the exact
            regret of each of its moves. [Exact fair play](../fair-play.md) has the optimum and the
            built-in agents' scores.""",
    ),
)

PURPOSE_BY_TASK = {
    "classic": """This is the game as people play it, and the easiest task of the suite. The large
        hand forgives many mistakes, so the task mostly measures how quickly an agent learns. Start
        here to check that a method works.""",
    "hand3": """A smaller hand than in [`classic`](classic.md) forces more discards, and each one
        buries a card. The agent has to weigh what it may draw against what it gives up.
        [`open3`](open3.md) and [`memory`](memory.md) are the same game with more and with less
        information.""",
    "hand2": """With an even smaller hand than in [`hand3`](hand3.md), the agent must often commit
        to a move before it knows which cards will come. This is the suite's hardest test of
        decisions under uncertainty. [`open2`](open2.md) is the same game with nothing hidden.""",
    "open3": """This is [`hand3`](hand3.md) with the stock face up. Nothing is left to chance, so a
        perfect planner wins every winnable deal. The gap between an agent's scores on the two tasks
        shows how well it plans.""",
    "open2": """This is [`hand2`](hand2.md) with the stock face up. Nothing is left to chance, but
        the small hand leaves little room for error, so the agent must plan further ahead than in
        [`open3`](open3.md).""",
    "memory": """This is [`hand3`](hand3.md) with the buried cards and the counts of unseen cards
        hidden. An agent that remembers the episode can rebuild both, so the gap between its scores
        on the two tasks shows what its memory lacks. Use it to test recurrent policies and other
        sequence models.""",
    "deck24": """This is the smallest whole game. The exact value of every action is known from the
        first step, so you can measure an agent's true regret. [`deck32`](deck32.md) is the next
        size.""",
    "deck32": """This is the middle rung of the ladder, between [`deck24`](deck24.md) and
        [`deck40`](deck40.md). Train on one rung and evaluate on the others to test whether a policy
        transfers between sizes.""",
    "deck40": """This is the largest whole game whose optimum is known. It has the full pyramid and
        the hand of [`hand2`](hand2.md). Compare it with the smaller rungs to see how an agent's
        regret grows with the size of the problem.""",
    "tiny": """This task has so few states that tabular methods can learn it.
        `p13env.tabular.model("tiny")` gives its whole transition table, so you can check an
        algorithm against the exact answer. This is done in
        [the lesson](../../examples/lesson.ipynb).""",
    "small": """This is a larger relative of [`tiny`](tiny.md). `p13env.tabular.model("small")`
        still lists every state, so you can compute any policy's exact value, and compare tabular
        methods with function approximation.""",
    "endgame": """Each episode is the end of a game of [`hand2`](hand2.md) that can still be won or
        lost. The task tests decisions under uncertainty in short episodes, and its test positions
        are held out, so an agent has to generalise.""",
}

OBSERVATION_BY_SIGHT = {
    "standard": """The agent sees the pyramid, its hand, the whole pile, and how many cards of each
        rank are still unseen. Only the order of the stock is hidden.""",
    "open": """The agent sees the pyramid, its hand, the whole pile, and the stock in the order in
        which it will be drawn. Nothing is hidden.""",
    "top": """The agent sees the pyramid, its hand and the top card of the pile. The buried cards,
        the counts of unseen cards and the order of the stock are hidden.""",
}

REWARDS_BY_NAME = {
    "score": f"""A step earns the sum of the ranks that it removes from the pyramid, divided by
        {MEAN_PYRAMID_SCORE:g}. Winning earns 1 more. Pass `reward="win"` for a sparse reward of 1
        for the win alone.""",
    "win": """Winning earns 1 and every other step earns 0, so a policy's expected return is its
        chance to win.""",
}


def paragraph(text: str) -> str:
    """Return text from this file as a wrapped paragraph."""
    one_line = " ".join(text.split())
    return textwrap.fill(one_line, LINE_WIDTH, break_long_words=False, break_on_hyphens=False)


def start_env(task: Task) -> Any:
    """Return the task's environment at the start of the pictured deal."""
    env = gym.make(task.id, render_mode="rgb_array")
    env.reset(seed=PICTURED_DEAL)
    return env


def facts_table(task: Task, env: Any) -> str:
    """Return the table of a task's id, spaces and cards."""
    state = env.unwrapped.get_state()
    rows = [
        ("Gymnasium id", f"`{task.id}`"),
        ("Action space", f"`{env.action_space}`"),
        ("Observation space", f"`{env.observation_space}`"),
        ("Cards in the pyramid", state.cards_left),
        ("Cards in the hand", state.rules.hand_size),
        ("Cards in the stock", len(state.stock)),
    ]
    return table(["Task", f"`{task.name}`"], rows)


def describe_start(task: Task, rules: p13env.Rules) -> str:
    """Say how the task's episodes begin."""
    if task.name == "endgame":
        return """`reset(seed=n)` picks a stored position and shuffles its stock. Only the numbers
            in `p13env.TEST_DEALS` and `p13env.VALIDATION_DEALS` pick held-out positions."""
    if task in MID_GAME_TASKS:
        return "Every episode starts from the position above. The seed shuffles its stock."
    deck = deck_shape(rules.start)
    lowest_rank = RANK_NAMES[deck.ranks[0]]
    highest_rank = RANK_NAMES[deck.ranks[-1]]
    return f"""The deck has {deck.size} cards, with the ranks {lowest_rank} to {highest_rank}, and
        the pyramid has {deck.rows} rows. `reset(seed=n)` plays deal number n, which is the same on
        every machine. The numbers in `p13env.TEST_DEALS` and `p13env.VALIDATION_DEALS` are held out
        for evaluation."""


def task_page(task: Task, group: Group) -> str:
    """Return the Markdown of a task's page."""
    env = start_env(task)
    rules = env.unwrapped.rules
    actions = """An action removes a king, removes two cards that add up to 13, or discards a hand
        card. Few actions are legal at a time, and `info["action_mask"]` marks them.
        [The environment](../environment.md) has the table of actions, the layout of an observation,
        and the arguments of `gym.make`."""
    episode_end = f"""The episode terminates with a win when the pyramid, the stock and the hand are
        all empty. It terminates with a loss when the stock is empty and no card can be removed any
        more, as [the rules](../rules.md) define. It is truncated after
        {env.spec.max_episode_steps} steps, which only illegal actions can reach."""
    blocks = [
        f"# {task.name}",
        HEADER,
        paragraph(PURPOSE_BY_TASK[task.name]),
        f'<img src="images/{task.name}.png" width="420" alt="The start of a game of {task.name}">',
        "```python\nimport gymnasium as gym\nimport p13env\n\n"
        f'env = gym.make("{task.id}")\n'
        f"observation, info = env.reset(seed={PICTURED_DEAL})  # the game in the picture\n```",
        facts_table(task, env),
        "## Observations and actions",
        paragraph(OBSERVATION_BY_SIGHT[rules.sight]),
        paragraph(actions),
        "## Rewards",
        paragraph(REWARDS_BY_NAME[default_reward(rules)]),
        "## Starting state",
        paragraph(describe_start(task, rules)),
        "## Episode end",
        paragraph(episode_end),
        "## Scores",
        paragraph(group.scoring),
    ]
    return "\n\n".join(blocks) + "\n"


def index_page() -> str:
    """Return the Markdown of the page that lists all tasks."""
    introduction = """All tasks have the same action space and observation space, so one network can
        play them all. `gym.make` takes a task's id. The option `--task` of the commands takes its
        id or its short name."""
    blocks = ["# All tasks", HEADER, paragraph(introduction)]
    for group in GROUPS:
        rows = []
        for task in group.tasks:
            link = f"[`{task.name}`]({task.name}.md)"
            rows.append((link, f"`{task.id}`", task.tests))
        blocks.append(f"## {group.title}")
        blocks.append(paragraph(group.introduction))
        blocks.append(table(["task", "id", "what it tests"], rows))
    return "\n\n".join(blocks) + "\n"


def all_pages() -> dict[str, str]:
    """Return each page's Markdown by the name of its file."""
    pages = {"index.md": index_page()}
    for group in GROUPS:
        for task in group.tasks:
            pages[f"{task.name}.md"] = task_page(task, group)
    return pages


def main() -> None:
    """Write the pages and their pictures."""
    (FOLDER / "images").mkdir(parents=True, exist_ok=True)
    for name, text in all_pages().items():
        (FOLDER / name).write_text(text, "utf-8")
    for task in EVERY_TASK:
        picture = Image.fromarray(start_env(task).render())
        small_picture = picture.quantize(PICTURE_COLOURS, Image.Quantize.FASTOCTREE)
        small_picture.save(FOLDER / f"images/{task.name}.png", optimize=True)


if __name__ == "__main__":
    main()
