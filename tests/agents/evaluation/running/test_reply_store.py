"""After a stop no reply is paid for twice, and none is given to a model that did not make it."""

import itertools
from pathlib import Path

import pytest

import p13agents
from p13agents import from_text
from p13env import InputError

PARTIAL = Path("r/transcripts.partial.jsonl")


@pytest.fixture(autouse=True)
def _no_report(monkeypatch):
    monkeypatch.setattr("p13agents.evaluation.evaluate.write_files", lambda *args, **options: None)


class Model:
    """Counts its calls, and numbers its replies so that no two are alike."""

    def __init__(self, name="model"):
        self.name = name
        self.calls = 0
        self._numbers = itertools.count(1)

    def __call__(self, prompt):
        self.calls = number = next(self._numbers)
        return f"This is {self.name}'s reply {number}.\nMove: 1"


def evaluate(agents, games=3, **options):
    options = {"deals": 0, "out": "r", "workers": 0, "ceiling": False} | options
    return p13agents.evaluate(agents, games, **options)


def stop(agents, games=3, max_calls=50, **options):
    with pytest.raises(InputError, match="unfinished") as stopped:
        evaluate(agents, games, max_calls=max_calls, **options)
    return stopped.value


def replies(result):
    return [line["reply"] for line in result.transcripts]


@pytest.mark.parametrize(("label", "games", "at_once"), [("b", 3, 2), ("a", 5, 2), ("a", 3, 1)])
def test_other_settings_go_on_from_the_same_replies(label, games, at_once):
    before, after = Model("before"), Model("after")
    stop({"a": from_text(before, "v", games_at_once=2)})
    saved = PARTIAL.read_text("utf-8")
    stop({label: from_text(after, "v", games_at_once=at_once)}, games, max_calls=1)
    assert PARTIAL.read_text("utf-8").startswith(saved)

    result = evaluate({label: from_text(after, "v", games_at_once=at_once)}, games)
    assert sum("before" in reply for reply in replies(result)) == 50
    assert len(set(replies(result))) == len(result.transcripts) and not PARTIAL.exists()
    assert result.summary["agents"][label]["seconds_per_move"] is None


def test_a_result_of_fewer_games_keeps_the_replies_of_the_others():
    model = Model()
    agents = {"m": from_text(model, "v")}
    stop(agents, max_calls=70)
    evaluate(agents, 1)
    assert model.calls == 70
    assert len(evaluate(agents).transcripts) == model.calls > 70


def test_more_retries_give_what_an_unbroken_run_gives():
    def needs_a_second_try(prompt):
        return "1" if "was no move" in prompt.splitlines()[-1] else "Hard to say."

    stop({"m": from_text(needs_a_second_try, "v", retries=0)}, max_calls=2)
    agents = {"m": from_text(needs_a_second_try, "v", retries=2)}
    resumed, unbroken = evaluate(agents), evaluate(agents, out=None)
    assert resumed.games == unbroken.games and resumed.transcripts == unbroken.transcripts
    assert resumed.summary["agents"]["m"]["faults"] == 0


def test_games_with_the_same_prompts_each_have_their_own_replies():
    model = Model()
    group = {"m": [from_text(model, "v")] * 2}
    stop(group, None, deals=[0, 0], max_calls=80)
    result = evaluate(group, None, deals=[0, 0])
    assert len(set(replies(result))) == len(result.transcripts) == model.calls


def test_two_models_with_one_version_do_not_get_each_others_replies():
    agents = {label: from_text(Model(label), "1") for label in ("a", "b")}
    stop(agents, 1, max_calls=10)
    swapped = evaluate({"b": agents["b"], "a": agents["a"]}, 1)
    assert all(f"is {line['agent']}'s" in line["reply"] for line in swapped.transcripts)
    assert not PARTIAL.exists()


def test_a_version_that_gains_or_loses_a_label_keeps_its_replies():
    models = {label: Model(label) for label in ("a", "b")}
    agents = {label: from_text(model, "1") for label, model in models.items()}
    stop({"a": agents["a"]}, 1, max_calls=5)
    stop({"b": agents["b"], "a": agents["a"]}, 1, max_calls=5)
    for label, model in models.items():
        alone = evaluate({label: agents[label]}, 1)
        assert all(f"is {label}'s" in reply for reply in replies(alone))
        assert len(alone.transcripts) == model.calls


def test_a_second_label_with_the_same_version_repeats_no_call_of_the_first():
    first, second = Model("a"), Model("b")
    stop({"a": from_text(first, "1")}, 1, max_calls=5)
    result = evaluate({"b": from_text(second, "1"), "a": from_text(first, "1")}, 1)
    assert all(f"is {line['agent']}'s" in line["reply"] for line in result.transcripts)
    assert len(result.transcripts) == first.calls + second.calls


def test_without_resume_the_replies_are_moved_aside():
    error = stop({"m": from_text(Model("before"), "v")}, resume=False)
    assert "without --no-resume" in str(error)
    saved = PARTIAL.read_text("utf-8")
    result = evaluate({"m": from_text(Model("after"), "v")}, resume=False)
    assert not any("before" in reply for reply in replies(result))
    assert Path("r/earlier-1", PARTIAL.name).read_text("utf-8") == saved


def test_a_model_with_no_version_is_promised_nothing(monkeypatch):
    monkeypatch.setattr("p13agents.text.calling._RETRY_WAITS", ())
    answers = iter(["Move: 1"] * 5)
    with pytest.raises(InputError, match=r"unfinished.*no version.*calls are made again") as error:
        evaluate({"m": from_text(lambda prompt: next(answers))})
    assert "goes on" not in str(error.value)
    assert "Move: 1" not in replies(evaluate({"m": from_text(lambda prompt: "1")}))


def test_a_table_that_is_played_again_for_another_agents_sake_repeats_no_call():
    class FailsInBatches:
        def act(self, observations, masks):
            (mask,) = masks
            return [mask.argmax()]

    model = Model()
    agents = {"m": from_text(model, "v", games_at_once=2), "other": FailsInBatches()}
    result = evaluate(agents, 2, players=2)
    asked = [(line["row"], line["move"]) for line in result.transcripts]
    assert len(set(asked)) == len(asked) and model.calls <= len(asked)
