"""The Inspect tasks, played by Inspect's mock model, and their logs in an evaluation."""

import functools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import python

import p13agents
import p13env

pytestmark = [pytest.mark.ecosystem, pytest.mark.usefixtures("no_charts")]


@pytest.fixture(autouse=True)
def _inspects_own_files_stay_here(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


def run(name, reply, limits=None, **options):
    """`reply` is a function of chat messages, as `from_text` takes one."""
    import inspect_ai
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def answer(messages, *_):
        text = reply([{"role": one.role, "content": one.text} for one in messages])
        output = ModelOutput.from_content("model", text)
        output.usage = ModelUsage(total_tokens=1)  # or the mock would download a tokenizer
        return output

    model = get_model("mockllm/model", custom_outputs=answer, memoize=False)
    evaluate = functools.partial(inspect_ai.eval, display="none", log_realtime=False)
    (log,) = evaluate(f"p13env/{name}", model, task_args=options, **limits or {})
    return log


def metrics(log):
    return {s.name: {k: m.value for k, m in s.metrics.items()} for s in log.results.scores}


def test_puzzles_count_right_moves_wrong_moves_and_no_moves_apart():
    puzzles = p13env.puzzles("test", 20)

    def reply(chat):
        (puzzle,) = (p for p in puzzles if p.prompt == "\n\n".join(m["content"] for m in chat))
        wrong = [action for action in puzzle.moves if action not in puzzle.winning_actions]
        action = {1: puzzle.winning_actions, 2: puzzle.winning_actions, 3: wrong}.get(puzzle.level)
        return f"Move: {puzzle.moves[action[0]]}" if action else "I cannot say."

    found = metrics(run("puzzles", reply, count=20))
    right, chance = found["keeps_the_win"], [len(p.winning_actions) / len(p.moves) for p in puzzles]
    assert [right[f"level_{level}"] for level in range(1, 6)] == [1, 1, 0, 0, 0]
    assert (right["accuracy"], right["stderr"]) == pytest.approx((0.4, (0.4 * 0.6 / 19) ** 0.5))
    means = [found[name]["mean"] for name in ("wrong_move", "no_move", "chance")]
    assert means == pytest.approx([0.2, 0.4, np.mean(chance)])


def test_puzzles_take_a_task_and_a_level():
    log = run("puzzles", lambda chat: "1", task="open2", level=4, count=3, split="validation")
    expected = p13env.puzzles("validation", 3, task="open2", level=4)
    assert {sample.id for sample in log.samples} == {f"open2-{p.deal}" for p in expected}


def fussy(chat):
    """It needs a second try on a king, and gives up once a game's history is long."""
    question = chat[-1]["content"]
    needs_a_hint = "Top of the pile: K" in question and "was no move" not in question
    return "Hm." if needs_a_hint or "Turn 9:" in question else "Move: 1"


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_a_log_of_games_is_the_result_that_from_text_gives(log_format):
    log = run("games", fussy, {"log_format": log_format}, task=["open3", "memory"], count=3)
    brought = p13agents.evaluate([log.location, "scoreboard"], workers=0, out="report")
    own = {"mockllm/model": p13agents.from_text(fussy, chat=True)}
    played = p13agents.evaluate(own, 3, task="open3,memory", workers=0)
    rows = [row for row in brought.games if row["agent"] == "mockllm/model"]
    assert rows == list(played.games) and sum(bool(row["fault"]) for row in rows) == 3
    assert p13agents.open_result(log.location).transcripts == played.transcripts
    assert "careful" in p13agents.open_result("report").summary["suite"]
    means = [metrics(log)[name]["mean"] for name in ("won", "score", "no_move")]
    assert means == pytest.approx(
        np.mean([[r["won"], r["score"], bool(r["fault"])] for r in rows], 0)
    )


def test_epochs_are_runs_and_a_game_that_a_limit_cuts_short_is_lost():
    log = run("games", lambda chat: "1", {"epochs": 2, "token_limit": 5, "limit": 2})
    result = p13agents.evaluate({"mine": log.location}, workers=0)
    assert [(row["deal"] % 10, row["run"]) for row in result.games] == [
        (0, 0),
        (1, 0),
        (0, 1),
        (1, 1),
    ]
    assert all("Inspect's token limit" in row["fault"] for row in result.games)
    assert all(0 < row["steps"] <= 5 for row in result.games)


def test_only_a_finished_log_of_games_is_taken(refused):
    outage = run("games", lambda chat: 1 / 0, {"fail_on_error": False}, count=1)
    assert "eval-retry" in refused("evaluate", outage.location)
    assert "p13env/games" in refused("evaluate", run("puzzles", fussy, count=1).location)
    whole = Path(run("games", fussy, count=1).location).read_bytes()
    for name, content in {"cut.eval": whole[:-99], "empty.eval": b"", "other.json": b"[]"}.items():
        Path(name).write_bytes(content)
        assert f"{name} is damaged" in refused("evaluate", name)


def test_a_late_task_is_played_from_its_positions_and_an_edited_log_is_refused(refused):
    log = run("games", lambda chat: "1", {"log_format": "json"}, task="endgame", count=2)
    own = {"mockllm/model": p13agents.from_text(lambda prompt: "1")}
    played = p13agents.evaluate(own, 2, task="endgame", workers=0)
    assert list(p13agents.evaluate(log.location, workers=0).games) == list(played.games)
    for actions in ([], [999]):
        edited = json.loads(Path(log.location).read_text())
        edited["samples"][0]["store"]["actions"] = actions
        Path("edited.json").write_text(json.dumps(edited))
        assert "edited.json is damaged" in refused("evaluate", "edited.json")


def test_the_command_finds_the_task_from_any_folder_and_loads_no_torch():
    use = "import sys; from inspect_ai._cli.main import main; sys.modules['torch'] = None; main()"
    options = ["--model", "none", "-T", "count=2", "--limit", "2", "--log-format", "json"]
    python("-c", use, "eval", "p13env/puzzles", *options, "--display", "none")
    (log,) = Path("logs").glob("*.json")
    assert len(json.loads(log.read_text())["eval"]["dataset"]["sample_ids"]) == 2


def test_a_wrong_option_is_named_without_a_traceback():
    command = [Path(sys.executable).with_name("inspect"), "eval", "p13env/games", "-T", "count=0"]
    done = subprocess.run([*command, "--model", "none"], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("Error: count must be")
