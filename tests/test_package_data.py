"""The package ships no file that nothing reads."""

from pathlib import Path

from helpers import ROOT, python

# Python reports each file that it opens. This is a new process, so that no cache hides a read.
USE_EVERY_FEATURE = """
import re, sys
opened = set()
sys.addaudithook(lambda event, arguments: event == "open" and opened.add(str(arguments[0])))

import p13agents, p13env
from p13agents.loading.built_in import PRETRAINED, SHIPPED
from p13agents.training.config import read_settings
from p13env.toolkit.game import shipped_chances

for split in ("validation", "test"):
    p13env.puzzles(split)
p13env.State(0, task="endgame")
shipped_chances([0], "deck24")
for name in SHIPPED:
    p13agents.load(name, players=2)
    read_settings(PRETRAINED / f"{name}.toml")  # as `p13 train --config` does
p13agents.evaluate("scoreboard", games=1, task="hand3,open3", workers=0, out="suite")
p13agents.open_result("scoreboard")
p13agents.evaluate("scoreboard", games=1, task="ladder", workers=0, ceiling=False, out="ladder")
p13agents.evaluate("scoreboard", 1, "validation", task="ladder", workers=0, ceiling=False)
p13agents.evaluate("scoreboard", games=1, deals="validation", workers=0, ceiling=False)
agents = {"greedy": "greedy", "in bold": lambda observation, mask: int(mask.argmax())}
p13agents.evaluate(agents, games=1, task="tiny", workers=0, out="mid-game")
p13agents.evaluate("greedy", games=1, players=2, cooperative=True, workers=0, out="teams")
p13agents.evaluate(["greedy", "tips"], games=1, players=2, workers=0, out="tournament")

from p13agents.web import api, games, server, watching
rules = p13env.Rules()
free_play = api.FreePlayApi(games.FreePlay(rules, 7), watching.Agents([], rules))
client = server.create_app(free_play).test_client()
addresses = ["/"]
for address in addresses:  # the page, and each file that it or one of its scripts names
    text = client.get(address).text
    addresses += re.findall(r'(?:href|src)="(/[^"]+)', text)
    addresses += [f"/static/{name}" for name in re.findall(r'from "[.]/([^"]+)', text)]
print(*opened, sep="\\n")
"""
FOR_OTHER_TOOLS = {"py.typed", "LICENSE.txt"}


def test_every_data_file_in_the_package_is_read():
    opened = {Path(name).resolve() for name in python("-c", USE_EVERY_FEATURE).splitlines()}
    files = [path for folder in ("p13env", "agents") for path in (ROOT / folder).rglob("*.*")]
    data_files = {
        path.resolve()
        for path in files
        if path.suffix != ".py"
        and path.name not in FOR_OTHER_TOOLS
        and "__pycache__" not in path.parts
    }
    assert len(data_files) > 50
    assert data_files - opened == set()
