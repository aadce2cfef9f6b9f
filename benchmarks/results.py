"""Every agent against the ceiling. Writes the tables of results in the docs.

Give names from PARTS to make only those. Full reports go to runs/results, and a part that was
stopped goes on from its finished games.
"""

import sys
from typing import Any

from pages import as_code, publish, table

import p13agents
from p13agents.heuristics.tips import ADVICE
from p13agents.loading.built_in import PRETRAINED, SHIPPED
from p13agents.support.weights import read_weights
from p13agents.support.wording import gap, share
from p13env.solver.post_mortem import LOSING_MOVE_KINDS

PAGE = "docs/results.md"
AGENTS = ["random", "greedy", "tips", "careful", "ppo-classic", "best-classic"]
GAMES_A_RULE = 500
GAMES_A_TEAM = 1000
SECONDS_AN_HOUR = 3600


def evaluate(name: str, agents: Any, **options: Any) -> p13agents.Result:
    """Evaluate into a folder of this name."""
    return p13agents.evaluate(agents, out=f"runs/results/{name}", progress=True, **options)


def ceiling_cell(summary: dict[str, Any]) -> str:
    """Write the share of the deals that can be won."""
    return share(summary["ceiling"], "rate", "interval")


def headline() -> None:
    """The scoreboard's rows on `classic`, and the kinds of move that lose their games."""
    result = evaluate("headline", ["scoreboard"], task="classic")
    agents = {label: result.summary["agents"][label] for label in result.statistics.ranking}

    rows = [["*ceiling*", ceiling_cell(result.summary), "", ""]]
    for label, agent in agents.items():
        shares = [share(agent, "win_rate"), share(agent, "share_of_winnable")]
        rows.append([f"`{label}`", *shares, f"{agent['mean_score']:.1f}"])
    header = ["agent", "win rate", "share of the winnable", "mean score"]
    publish(PAGE, "headline", table(header, rows))

    rows = []
    for label, agent in agents.items():
        losing_moves = agent["losing_moves"]
        counts = losing_moves["kinds"].values()
        rows.append([f"`{label}`", losing_moves["analysed"], *counts, losing_moves["undecided"]])
    publish(
        PAGE, "losing", table(["agent", "games analysed", *LOSING_MOVE_KINDS, "undecided"], rows)
    )


def rules() -> None:
    """Win rates under each other goal and each hand size."""
    variants: list[tuple[str, object]] = [("goal", "pyramid"), ("goal", "all")]
    variants += [("hand_size", size) for size in range(1, 11)]
    rows = []
    for option, value in variants:
        options = {option: value, "games": GAMES_A_RULE, "losing_moves": 0}
        summary = evaluate(f"{option}-{value}", AGENTS, **options).summary
        win_rates = [share(agent, "win_rate") for agent in summary["agents"].values()]
        rows.append([f"{option.replace('_', ' ')} {value}", ceiling_cell(summary), *win_rates])
    publish(PAGE, "rules", table(["rules", "ceiling", *as_code(AGENTS)], rows))


def advice() -> None:
    """What each piece of advice adds to the win rate of `tips`."""
    agents = {"tips": "tips"} | {name: f"tips[without={name}]" for name in ADVICE}
    summary = evaluate("advice", agents, ceiling=False).summary
    rows = []
    for difference in summary["differences"]:
        if difference["first"] != "tips":
            continue
        left_out = difference["second"]
        win_rate = share(summary["agents"][left_out], "win_rate")
        gain = gap(difference["win_rate_difference"], difference["interval"])
        rows.append([f"`{left_out}`", win_rate, gain, effect_in_words(*difference["interval"])])
    header = ["advice", "win rate without it", "percentage points that it adds", ""]
    publish(PAGE, "advice", table(header, rows))


def effect_in_words(low: float, high: float) -> str:
    """Say what the interval of a gain shows."""
    if low > 0:
        return "helps"
    if high < 0:
        return "**hurts**"
    return "no clear effect"


def duels() -> None:
    """`duel` against each scripted agent, at a table of two."""
    rows = []
    for opponent in ("greedy", "tips", "careful"):
        summary = evaluate(f"duel-{opponent}", ["duel", opponent], players=2).summary
        ours, theirs = summary["head_to_head"]
        rows.append(
            [
                f"`{opponent}`",
                share(ours, "sole_wins"),
                share(theirs, "sole_wins"),
                gap(ours["sole_win_lead"], ours["sole_win_lead_interval"]),
                share(summary, "nobody_wins"),
                gap(summary["first_seat_advantage"], summary["first_seat_advantage_interval"]),
            ]
        )
    header = [
        "against",
        "`duel` alone wins",
        "the other alone wins",
        "`duel`'s lead",
        "nobody wins",
        "first seat's advantage",
    ]
    publish("docs/multiplayer.md", "duels", table(header, rows))


def teams() -> None:
    """Win rates of cooperative teams in which every seat has the same agent."""
    agents = ["greedy", "tips", "careful", "ppo"]
    rows = []
    for players in (2, 3, 4):
        options = {"games": GAMES_A_TEAM, "players": players, "cooperative": True}
        row = [str(players)]
        for agent in agents:
            summary = evaluate(f"team-{players}-{agent}", [agent], **options).summary
            row.append(share(summary["teams"][0], "win_rate"))
        rows.append(row)
    publish("docs/multiplayer.md", "teams", table(["players", *as_code(agents)], rows))


def shipped() -> None:
    """How each shipped network was trained."""

    def by_task_with_ppo_first(name: str) -> tuple[str, bool]:
        family, _, task = name.partition("-")
        return task, family != "ppo"

    rows = [shipped_row(name) for name in sorted(SHIPPED, key=by_task_with_ppo_first)]
    header = ["network", "settings", "starts from", "steps", "best checkpoint at", "core-hours"]
    publish("docs/networks.md", "shipped", table(header, rows))


def shipped_row(name: str) -> list[str]:
    """Return a shipped network's row, from the description beside its weights."""
    description = read_weights(PRETRAINED / f"{name}.safetensors").description
    settings = description["training"]
    last_validation = description["curve"][-1]
    at_most = last_validation["seconds"] * settings["threads"]  # for a run that kept no CPU time
    cpu_seconds = last_validation.get("cpu_seconds", at_most)
    return [
        f"`{name}`",
        f"[{name}.toml](../agents/pretrained/{name}.toml)",
        f"`{settings['init']}`" if settings["init"] else "scratch",
        f"{settings['steps']:,}",
        f"{description['best']['steps']:,}",
        f"{cpu_seconds / SECONDS_AN_HOUR:.2f}",
    ]


PARTS = {part.__name__: part for part in (headline, rules, advice, duels, teams, shipped)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
