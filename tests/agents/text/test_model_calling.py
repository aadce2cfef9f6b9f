"""A language model's service may fail. That is never scored, and no reply is paid for twice."""

import asyncio
import errno
import itertools
import json
import re
import sys
import threading
from pathlib import Path

import pytest

import p13agents
from p13agents import from_text
from p13agents.evaluation.running import reply_store
from p13agents.text import calling
from p13env import InputError

pytestmark = pytest.mark.usefixtures("no_charts")


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr("p13agents.text.calling._RETRY_WAITS", (0.001, 0.002, 0.004, 0.008))


def evaluate(function, games=6, at_once=4, **options):
    agent = from_text(function, "1", games_at_once=at_once)
    return p13agents.evaluate({"m": agent}, games, 0, **{"ceiling": False} | options)


def test_a_call_that_fails_is_made_again_after_growing_waits(monkeypatch):
    calls, waits = itertools.count(), []
    monkeypatch.setattr("p13agents.text.calling.time.sleep", waits.append)
    flaky = evaluate(lambda prompt: 1 / 0 if next(calls) % 50 < 3 else "1", at_once=1)
    assert waits[:6] == [0.001, 0.002, 0.004] * 2
    sound = evaluate(lambda prompt: "1")
    assert flaky.games == sound.games and flaky.transcripts == sound.transcripts


@pytest.mark.parametrize("at_once", [1, 4])
def test_an_outage_leaves_games_unfinished_and_the_same_call_finishes_them(at_once):
    paid, limit = [], 130

    def service(prompt):
        if len(paid) >= limit:
            raise ConnectionError("429")
        paid.append(prompt)
        return "1"

    with pytest.raises(InputError, match=r"ConnectionError: 429.*unfinished.*no score") as stop:
        evaluate(service, at_once=at_once, out="r")
    assert len(stop.value.transcripts) == len(paid) and not Path("r/summary.json").exists()
    limit = 9999
    result = evaluate(service, at_once=at_once, out="r")
    assert sorted(paid) == sorted(line["prompt"] for line in result.transcripts)
    assert result.games == evaluate(lambda prompt: "1").games
    assert not list(Path("r").rglob("progress.jsonl"))


def test_the_command_fails_in_one_line(p13):
    Path("down.py").write_text("import p13agents\nagent = p13agents.from_text(lambda p: 1 / 0)")
    code, _, err = p13("evaluate", "down:agent", "--games", 2)
    assert code != 0 and "unfinished" in err.splitlines()[-1] and "Traceback" not in err


@pytest.mark.parametrize(("at_once", "expected_calls"), [(1, 1), (5, 25)])
def test_a_model_that_always_hangs_is_given_up_on(at_once, expected_calls):
    """A function that may not be thread-safe is not called beside its own late call."""
    released, calls = threading.Event(), []
    with pytest.raises(InputError, match=r"no reply within 0\.05 s") as stop:
        evaluate(
            lambda prompt: calls.append(prompt) or released.wait(), 50, at_once, time_limit=0.05
        )
    released.set()
    assert [line["reply"] for line in stop.value.transcripts] == [None] * expected_calls
    assert len(calls) == expected_calls


def test_the_limit_is_for_one_call_and_a_late_one_stays_in_the_transcript():
    released, calls = threading.Event(), itertools.count()

    def hangs_once(prompt):
        return "1" if next(calls) else released.wait()

    result = evaluate(hangs_once, 1, time_limit=1, out="r")
    released.set()
    steps, figures = result.games[0]["steps"], result.summary["agents"]["m"]
    assert [line["reply"] for line in result.transcripts] == [None] + ["1"] * steps
    assert (figures["faults"], figures["replies"], next(calls)) == (0, steps, steps + 1)
    assert p13agents.open_result("r").transcripts == result.transcripts


def test_the_first_reply_to_come_is_used_even_from_a_call_that_was_made_again():
    first_returns, second_returns, calls = threading.Event(), threading.Event(), itertools.count()

    def slow_at_first(prompt):
        call = next(calls)
        if call == 0:
            first_returns.wait()
            return "Move: 1"
        if call == 1:
            first_returns.set()
            second_returns.wait()
        return "1"

    result = evaluate(slow_at_first, 1, time_limit=0.5)
    second_returns.set()
    assert [line["reply"] for line in result.transcripts if line["move"] == 1] == [None, "Move: 1"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [([], 600), (["--workers", 0], None), (["--workers", 0, "--time-limit", 60], 60)],
)
def test_a_model_has_ten_minutes_by_default_and_any_limit_that_is_set(
    flags, expected, p13, monkeypatch
):
    limits, calls_for_one_reply = set(), calling._CallsForOneReply
    monkeypatch.setattr(
        calling,
        "_CallsForOneReply",
        lambda function, limit: limits.add(limit) or calls_for_one_reply(function, limit),
    )
    Path("quick.py").write_text("import p13agents\nagent = p13agents.from_text(lambda p: '1')")
    assert p13("evaluate", "quick:agent", "--games", 1, "--no-ceiling", *flags).code == 0
    del sys.modules["quick"]
    assert limits == {expected}


@pytest.mark.parametrize("at_once", [1, 4])
def test_our_own_full_disk_leaves_games_unfinished_and_loses_no_reply(at_once, monkeypatch):
    paid, writes, append_line = [], itertools.count(), reply_store._append_line

    def full_for_a_moment(path, line):
        if next(writes) != 7:
            return append_line(path, line)
        with path.open("a") as file:
            file.write(line[:50])
        raise OSError(errno.ENOSPC, "No space left on device")

    def model(prompt):
        paid.append(prompt)
        return "1"

    monkeypatch.setattr(reply_store, "_append_line", full_for_a_moment)
    with pytest.raises(InputError, match=r"this machine.*No space left.*unfinished"):
        evaluate(model, 2, at_once, out="r")
    result = evaluate(model, 2, at_once, out="r")
    assert result.summary["agents"]["m"]["faults"] == 0 and len(paid) == len(result.transcripts)


def test_an_async_function_that_exits_does_not_stop_the_loop():
    calls = itertools.count()

    async def exits_once(prompt):
        if next(calls) == 0:
            raise SystemExit
        return "1"

    assert evaluate(exits_once, 1, time_limit=5).games == evaluate(lambda prompt: "1", 1).games


def test_an_async_function_keeps_one_loop_for_its_client():
    loops = set()

    async def client(prompt):
        loops.add(asyncio.get_running_loop())
        await asyncio.sleep(0)
        return "1"

    expected = evaluate(lambda prompt: "1").games
    assert evaluate(client).games == evaluate(lambda prompt: client(prompt)).games == expected
    assert len(loops) == 1


def test_transcripts_of_any_size_open_again(monkeypatch):
    result = evaluate(lambda prompt: "\u2028\x85\n\nMove: 1", 1, out="r")
    with Path("r/transcripts.jsonl").open("a") as file:
        file.writelines(" " * 2**20 + "\n" for _ in range(257))
    assert p13agents.open_result("r").transcripts == result.transcripts
    Path("r/transcripts.jsonl").unlink()


@pytest.mark.parametrize("at_once", [1, 4])
def test_a_limit_on_calls_stops_it_and_the_same_call_goes_on(at_once):
    paid, result = [], None
    for run in itertools.count(1):
        try:
            result = evaluate(lambda p: paid.append(p) or "1", 6, at_once, out="r", max_calls=70)
            break
        except InputError as stop:
            assert "limit of 70 calls" in str(stop) and len(paid) == 70 * run
            assert so_far() == stop.transcripts and len(so_far()) == len(paid)
    assert run == 3 and sorted(paid) == sorted(line["prompt"] for line in result.transcripts)
    assert result.games == evaluate(lambda prompt: "1").games
    assert not Path("r/transcripts.partial.jsonl").exists()


def so_far():
    return list(
        map(json.loads, Path("r/transcripts.partial.jsonl").read_text("utf-8").splitlines())
    )


def test_the_limit_is_for_all_models_and_counts_the_calls_that_fail():
    calls = itertools.count()
    flaky = from_text(lambda prompt: "1" if next(calls) % 2 else 1 / 0, "1")
    with pytest.raises(InputError, match="b reached the limit of 60 calls"):
        p13agents.evaluate({"a": flaky, "b": flaky}, 1, 0, max_calls=60)
    assert next(calls) == 60


def test_a_limit_that_could_never_be_gone_on_from_is_refused_before_any_call(refused):
    Path("bare.py").write_text("import p13agents\nagent = p13agents.from_text(lambda p: 1 / 0)")
    assert "has no version" in refused("evaluate", "bare:agent", "--games", 2, "--max-calls", 9)


def test_each_call_is_on_disk_before_the_next_and_an_earlier_result_stays_whole():
    earlier, written = evaluate(lambda prompt: "Move: 1", 1, out="r").transcripts, []

    def watching(prompt):
        written.append(len(so_far()) if written else 0)
        assert len(written) != 5 or p13agents.open_result("r").transcripts == earlier
        return "1"

    evaluate(watching, 1, out="r")
    assert written == list(range(len(earlier)))


@pytest.mark.parametrize("rules", [{"task": "open3,hand2"}, {"players": 2}])
def test_it_says_how_many_calls_to_expect_before_the_first(rules, capsys):
    said = []
    result = evaluate(lambda prompt: said.append(capsys.readouterr().err) or "1", 5, 1, **rules)
    expected = int(re.search(r"expect about (\d+) calls to m", said[0])[1])
    assert expected == pytest.approx(len(result.transcripts), rel=0.2)
