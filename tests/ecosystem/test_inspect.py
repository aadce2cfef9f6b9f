"""The Inspect tasks, played by Inspect's mock model, and their logs in an evaluation."""

import asyncio
import functools
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, python

import p13agents
import p13env

pytestmark = [pytest.mark.ecosystem, pytest.mark.usefixtures("no_charts")]


@pytest.fixture(autouse=True)
def _inspects_own_files_stay_here(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


def output(text, stop_reason="stop"):
    from inspect_ai.model import ModelOutput, ModelUsage

    result = ModelOutput.from_content("model", text, stop_reason)
    result.usage = ModelUsage(total_tokens=1)  # or the mock would download a tokenizer
    return result


def run(name, reply, limits=None, config=None, **options):
    """`reply` takes chat messages as in `from_text`, and gives text, an output or a coroutine."""
    import inspect_ai
    from inspect_ai.model import GenerateConfig, get_model

    def answer(messages, *_):
        result = reply([{"role": one.role, "content": one.text} for one in messages])
        return output(result) if isinstance(result, str) else result

    config = GenerateConfig(**config or {})
    model = get_model("mockllm/model", config=config, custom_outputs=answer, memoize=False)
    evaluate = functools.partial(inspect_ai.eval, display="none", log_realtime=False)
    (log,) = evaluate(f"p13env/{name}", model, task_args=options, **limits or {})
    return log


@pytest.fixture
def retry(monkeypatch):
    """Run `inspect eval-retry` with a model that works. Give its new log and its count of calls."""
    import inspect_ai
    from inspect_ai.model import get_model

    def run_again(location):
        calls = []

        async def generate(self, input, tools, tool_choice, config):
            calls.append(input)
            return output("1")

        monkeypatch.setattr(type(get_model("mockllm/model").api), "generate", generate)
        (log,) = inspect_ai.eval_retry(str(location), display="none", log_realtime=False)
        return log, len(calls)

    return run_again


def means(log, *names):
    return [metrics(log)[name]["mean"] for name in names]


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
    rest = [found[name]["mean"] for name in ("wrong_move", "no_move", "cut_off", "chance")]
    assert rest == pytest.approx([0.2, 0.4, 0, np.mean(chance)])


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
    assert means(log, "won", "score", "no_move") == pytest.approx(
        np.mean([[r["won"], r["score"], bool(r["fault"])] for r in rows], 0)
    )


def test_a_log_of_the_ladder_has_shares_of_the_optimum():
    log = run("games", fussy, task="deck24,deck32,hand2", count=3)
    read = p13agents.evaluate([log.location], workers=0)
    own = {"mockllm/model": p13agents.from_text(fussy, chat=True)}
    played = p13agents.evaluate(own, 3, task="deck24,deck32,hand2", workers=0)
    assert read.summary["ladder"] == played.summary["ladder"]
    assert read.summary["ladder"]["scores"]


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
    assert means(log, "cut_off", "no_move") == [1, 0]


CAPS = {"max_tokens": "--max-tokens", "model_length": "context", "content_filter": "filter"}


@pytest.mark.parametrize(("stop_reason", "cap"), CAPS.items())
def test_a_reply_that_is_cut_off_is_no_move_and_its_cap_is_named(stop_reason, cap, capsys):
    log = run("games", lambda chat: output("A draft.\nMove: 1", stop_reason), count=1)
    assert means(log, "cut_off", "no_move") == [1, 0]
    result = p13agents.evaluate(log.location, workers=0, losing_moves=0)
    (game,) = result.games
    assert game["steps"] == 0 and cap in game["fault"]
    assert [cap in call["reply"] for call in result.transcripts] == [True] * 3
    assert "draft" not in str(result.transcripts)
    assert capsys.readouterr().err.count("cut off 3 of the 3 replies") == 1


def test_a_game_goes_on_if_the_reply_after_one_that_was_cut_off_is_whole():
    def reply(chat):
        was_told = "was no move: it was cut off" in chat[-1]["content"]
        return "1" if was_told else output("2", "max_tokens")

    log = run("games", reply, task="endgame", count=2)
    own = {"mockllm/model": p13agents.from_text(lambda prompt: "1")}
    played = p13agents.evaluate(own, 2, task="endgame", workers=0)
    assert list(p13agents.evaluate(log.location, workers=0).games) == list(played.games)
    assert means(log, "cut_off", "no_move") == [0, 0]


@pytest.mark.parametrize(
    ("stop_reason", "limits", "cap"),
    [("max_tokens", {}, "--max-tokens"), ("stop", {"message_limit": 2}, "message limit")],
)
def test_a_puzzle_that_is_cut_off_is_not_graded_and_is_counted_apart(stop_reason, limits, cap):
    (puzzle,) = p13env.puzzles("test", 1)
    right = f"Move: {puzzle.moves[puzzle.winning_actions[0]]}"
    log = run("puzzles", lambda chat: output(right, stop_reason), limits, count=1)
    assert metrics(log)["keeps_the_win"]["accuracy"] == 0
    assert means(log, "cut_off", "no_move", "wrong_move") == [1, 0, 0]
    assert cap in log.samples[0].scores["cut_off"].explanation


async def time_out():
    raise TimeoutError


def down_once(outage):
    """A model whose first call ends in `outage`."""
    outages = [outage]
    return lambda chat: outages.pop()() if outages else "1"


@pytest.mark.parametrize("name", ["puzzles", "games"])
@pytest.mark.parametrize(
    ("outage", "limits"),
    [
        (time_out, {"max_samples": 1}),
        (lambda: asyncio.Event().wait(), {"time_limit": 1, "limit": 1}),
    ],
    ids=["timeout", "time limit"],
)
def test_an_outage_leaves_a_sample_unfinished(name, outage, limits, refused):
    log = run(name, down_once(outage), limits, count=2)
    stopped, *others = sorted(log.samples, key=lambda sample: sample.metadata["deal"])
    assert log.status == "error" and "unfinished" in stopped.error.message and not stopped.scores
    assert all(sample.scores and not sample.error for sample in others)
    if name == "games":
        assert "unfinished" in refused("evaluate", log.location)


def test_a_retry_plays_only_the_unfinished_game(retry):
    log = run("games", down_once(time_out), {"max_samples": 1}, task="endgame", count=2)
    finished, n_calls = retry(log.location)
    first, _ = p13agents.evaluate(finished.location, workers=0).games
    assert n_calls == first["steps"] > 0


def test_a_game_that_stopped_with_no_error_is_finished_as_the_messages_say(refused, retry):
    from inspect_ai.log import ProvenanceData, invalidate_samples, write_eval_log

    log = run("games", down_once(time_out), {"score": False}, task="endgame", count=1)
    (sample,) = log.samples
    message = refused("evaluate", log.location)
    assert f"unfinished ({sample.id})" in message and "invalidate_samples" in message
    write_eval_log(invalidate_samples(log, [sample.uuid], ProvenanceData(author="me")))
    assert "marked as invalid" in refused("evaluate", log.location)
    finished, _ = retry(log.location)
    (game,) = p13agents.evaluate(finished.location, workers=0).games
    assert not game["fault"]


def test_a_log_is_unfinished_if_a_game_was_stopped_from_outside_or_is_missing(refused):
    log = run("games", lambda chat: "1", {"log_format": "json", "token_limit": 1}, count=2)
    edited = json.loads(Path(log.location).read_text("utf-8"))
    for kind in ("operator", "time", "working"):
        edited["samples"][0]["limit"]["type"] = kind
        Path("edited.json").write_text(json.dumps(edited))
        assert "unfinished" in refused("evaluate", "edited.json")
    del edited["samples"][0]
    Path("edited.json").write_text(json.dumps(edited))
    assert "unfinished" in refused("evaluate", "edited.json")


def test_deals_that_only_some_tasks_played_are_left_out_in_words(refused, capfd):
    first, second = (p13env.TEST_DEALS[index] for index in range(2))
    options = {"task": ["open3", "memory"], "count": 2, "retries": 0}
    ids = [f"open3-{first}", f"memory-{second}"]
    log = run("games", lambda chat: "?", {"sample_id": ids}, **options)
    assert "no deal in common" in refused("evaluate", log.location)

    log = run("games", lambda chat: "?", {"sample_id": [*ids, f"open3-{second}"]}, **options)
    result = p13agents.evaluate(log.location, workers=0, losing_moves=0)
    assert [row["deal"] for row in result.games] == [second, second]
    assert capfd.readouterr().err.count("leaving out 1 of the 3 games") == 1


def test_the_command_has_the_settings_and_no_key():
    config = {"temperature": 1.0, "top_p": 0.5, "extra_body": {"key": "sk-secret"}}
    limits = {"temperature": 0.0, "reasoning_effort": "low", "max_tokens": 64, "limit": (1, 2)}
    limits |= {"stop_seqs": ["a b", "c"], "token_limit": "output:900"}
    log = run("games", lambda chat: "?", limits, config, count=2, retries=0)
    assert shlex.split(p13agents.open_result(log.location).origin.command) == shlex.split(
        "inspect eval p13env/games --model mockllm/model -T task=open3 -T count=2 -T split=test "
        "-T retries=0 --temperature 0.0 --top-p 0.5 --max-tokens 64 --stop-seqs 'a b,c' "
        "--reasoning-effort low --epochs 1 --limit 2-2 --token-limit output:900"
    )


def test_the_standard_error_of_several_tasks_is_that_of_the_deals_means():
    log = run("games", lambda chat: "?", task="all", count=3, retries=0)
    by_deal = {}
    for sample in log.samples:
        by_deal.setdefault(sample.metadata["deal"], []).append(sample.scores["game"].value["score"])
    deal_means = np.mean(list(by_deal.values()), axis=1)
    expected = deal_means.std(ddof=1) / len(deal_means) ** 0.5
    assert expected > 0 and metrics(log)["score"]["stderr"] == pytest.approx(expected)


def test_inspect_scores_a_log_again():
    from inspect_ai.log import read_eval_log

    log = run("games", lambda chat: "1", {"token_limit": 2}, count=2)
    command = [Path(sys.executable).with_name("inspect"), "score", log.location]
    subprocess.run([*command, "--action", "overwrite", "--overwrite"], check=True)
    again = read_eval_log(log.location)
    assert metrics(again) == metrics(log)
    assert [scorer.name for scorer in again.eval.scorers] == ["p13env_game", "p13env_cut_off"]


def test_a_log_of_the_release_opens():
    own = {"mockllm/model": p13agents.from_text(fussy, chat=True)}
    played = p13agents.evaluate(own, 2, task="memory", workers=0)
    brought = p13agents.evaluate(DATA / "inspect-0.2.0.eval", workers=0)
    assert list(brought.games) == list(played.games)
    assert brought.transcripts == played.transcripts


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
        edited = json.loads(Path(log.location).read_text("utf-8"))
        edited["samples"][0]["store"]["actions"] = actions
        Path("edited.json").write_text(json.dumps(edited))
        assert "edited.json is damaged" in refused("evaluate", "edited.json")


def test_the_command_finds_the_task_from_any_folder_and_loads_no_torch():
    use = "import sys; from inspect_ai._cli.main import main; sys.modules['torch'] = None; main()"
    options = ["--model", "none", "-T", "count=2", "--limit", "2", "--log-format", "json"]
    python("-c", use, "eval", "p13env/puzzles", *options, "--display", "none")
    (log,) = Path("logs").glob("*.json")
    assert len(json.loads(log.read_text("utf-8"))["eval"]["dataset"]["sample_ids"]) == 2


def test_a_wrong_option_is_named_without_a_traceback():
    command = [Path(sys.executable).with_name("inspect"), "eval", "p13env/games", "-T", "count=0"]
    done = subprocess.run([*command, "--model", "none"], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("Error: count must be")
