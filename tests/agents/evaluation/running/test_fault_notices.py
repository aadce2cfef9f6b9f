"""What the terminal, the private log and the shared files say of an agent's errors."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import p13agents

pytestmark = pytest.mark.usefixtures("no_charts")
KEY = "sk-" + "0123456789"


def evaluate(agents, games=4, **options):
    return p13agents.evaluate(agents, games, **{"workers": 0, "losing_moves": 0} | options)


def test_an_agent_that_fails_in_every_game_fails_the_command(p13):
    assert p13("evaluate", "greedy", "math:hypot", "--games", 2, "--workers", 0).code == 1
    assert p13agents.open_result("report").summary["agents"]["math:hypot"]["faults"] == 2


def shared_text(folder):
    files = [
        path for path in Path(folder).rglob("*") if path.is_file() and "private" not in path.name
    ]
    return "".join(path.read_text("utf-8", "replace") for path in files)


def test_an_errors_text_goes_to_the_terminal_and_a_private_log_alone(capsys):
    def raises(observation, mask):
        raise PermissionError("sk-0123456789 is no key")

    agents = {
        "raises": raises,
        "returns": lambda *seen: KEY,
        "model": p13agents.from_text(lambda p: {KEY}),
    }
    result = evaluate(agents, out="r")
    assert KEY not in shared_text("r") and KEY.encode() not in pickle.dumps(result)
    assert "raised PermissionError" in shared_text("r") and "in raises" in shared_text("r")
    log = Path("r/errors.private.log")
    assert log.read_text().startswith("PRIVATE") and log.stat().st_mode & 0o077 == 0
    assert KEY in log.read_text() and KEY in capsys.readouterr().err


@pytest.mark.parametrize("folder", ["/scratch/ada/", "D:\\ada\\", ""])
def test_an_errors_place_has_no_folder(folder):
    module = {"__name__": "mine"}
    exec(compile("def agent(*seen):\n    1 / 0", f"{folder}mine.py", "exec"), module)
    fault = evaluate({"it": module["agent"]}).summary["agents"]["it"]["first_faults"][0]
    assert fault["traceback"] == 'File "mine.py", line 2, in agent'


def test_the_terminal_names_the_users_line_and_not_a_librarys(capsys):
    def fails_in_numpy(observation, mask):
        return np.stack([])

    evaluate({"it": fails_in_numpy})
    assert "in fails_in_numpy" in capsys.readouterr().err
