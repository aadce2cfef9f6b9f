"""Every agent against the ceiling. Writes the tables of results in the docs.

Give names from PARTS to make only those. Full reports go to runs/results, and a part that was
stopped goes on from its finished games.
"""

import sys
from typing import Any

from pages import publish, table

import p13agents
from p13agents.heuristics.tips import ADVICE
from p13agents.loading.built_in import PRETRAINED, SHIPPED
from p13agents.support.weights import read_weights
from p13agents.support.wording import gap, share
from p13env.solver.post_mortem import KINDS

AGENTS = ["random", "greedy", "tips", "careful", "ppo-classic", "best-classic"]
GAMES_A_RULE = 500
PAGE = "docs/results.md"


def evaluate(name: str, agents: Any, **options: Any) -> Any:
    return p13agents.evaluate(agents, out=f"runs/results/{name}", progress=True, **options)


def headline() -> None:
    result = evaluate("headline", ["scoreboard"], task="classic")
    summary = result.summary
    agents = {name: summary["agents"][name] for name in result.statistics.ranking}
    rows = [["*ceiling*", share(summary["ceiling"], "rate", "interval"), "", ""]]
    for name, figures in agents.items():
        rates = share(figures, "win_rate"), share(figures, "share_of_winnable")
        rows.append([f"`{name}`", *rates, f"{figures['mean_score']:.1f}"])
    head = ["agent", "win rate", "share of the winnable", "mean score"]
    publish(PAGE, "headline", table(head, rows))

    found = {name: figures["losing_moves"] for name, figures in agents.items()}
    rows = [
        [f"`{n}`", f["analysed"], *f["kinds"].values(), f["undecided"]] for n, f in found.items()
    ]
    publish(PAGE, "losing", table(["agent", "games analysed", *KINDS, "undecided"], rows))


def rules() -> None:
    variants = [{"goal": goal} for goal in ("pyramid", "all")]
    variants += [{"hand_size": size} for size in range(1, 11)]
    rows = []
    for options in variants:
        ((option, value),) = options.items()
        summary = evaluate(
            f"{option}-{value}", AGENTS, games=GAMES_A_RULE, losing_moves=0, **options
        ).summary
        cells = [share(summary["ceiling"], "rate", "interval")]
        cells += [share(figures, "win_rate") for figures in summary["agents"].values()]
        rows.append([f"{option.replace('_', ' ')} {value}", *cells])
    publish(PAGE, "rules", table(["rules", "ceiling", *(f"`{a}`" for a in AGENTS)], rows))


def advice() -> None:
    agents = {"tips": "tips"} | {name: f"tips[without={name}]" for name in ADVICE}
    summary = evaluate("advice", agents, ceiling=False).summary
    rows = []
    for worth in summary["differences"][: len(ADVICE)]:
        low, high = worth["interval"]
        verdict = "helps" if low > 0 else "**hurts**" if high < 0 else "no clear effect"
        without = share(summary["agents"][worth["second"]], "win_rate")
        rows.append(
            [
                f"`{worth['second']}`",
                without,
                gap(worth["win_rate_difference"], worth["interval"]),
                verdict,
            ]
        )
    publish(
        PAGE, "advice", table(["advice", "win rate without it", "its worth, in points", ""], rows)
    )


def duels() -> None:
    rows = []
    for other in ("greedy", "tips", "careful"):
        summary = evaluate(f"duel-{other}", ["duel", other], players=2).summary
        ours, theirs = summary["head_to_head"]
        edge = gap(summary["first_seat_advantage"], summary["first_seat_advantage_interval"])
        lead = gap(ours["sole_win_lead"], ours["sole_win_lead_interval"])
        shares = share(ours, "sole_wins"), share(theirs, "sole_wins")
        rows.append([f"`{other}`", *shares, lead, share(summary, "nobody_wins"), edge])
    head = ["against", "`duel` alone wins", "the other alone wins", "`duel`'s lead", "nobody wins"]
    publish("docs/multiplayer.md", "duels", table([*head, "first seat's advantage"], rows))


def teams() -> None:
    names, rows = ["greedy", "tips", "careful", "ppo"], []
    for players in (2, 3, 4):
        options = {"games": 1000, "players": players, "cooperative": True}
        summaries = [
            evaluate(f"team-{players}-{name}", [name], **options).summary for name in names
        ]
        rows.append([players, *(share(summary["teams"][0], "win_rate") for summary in summaries)])
    publish("docs/multiplayer.md", "teams", table(["players", *(f"`{n}`" for n in names)], rows))


def shipped() -> None:
    rows = []
    for name in sorted(SHIPPED, key=lambda name: (name.partition("-")[2], "ppo" not in name)):
        about = read_weights(PRETRAINED / f"{name}.safetensors").description
        settings, end = about["training"], about["curve"][-1]
        hours = end.get("cpu_seconds", end["seconds"] * settings["threads"]) / 3600
        link = f"[{name}.toml](../agents/pretrained/{name}.toml)"
        steps = f"{settings['steps']:,}", f"{about['best']['steps']:,}"
        start = f"`{settings['init']}`" if settings["init"] else "scratch"
        rows.append([f"`{name}`", link, start, *steps, f"{hours:.2f}"])
    head = ["network", "settings", "starts from", "steps", "best checkpoint at", "core-hours"]
    publish("docs/networks.md", "shipped", table(head, rows))


PARTS = {part.__name__: part for part in (headline, rules, advice, duels, teams, shipped)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
