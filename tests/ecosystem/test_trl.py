"""TRL's own `GRPOTrainer`, with a tiny model whose replies are written for it."""

import json
import re

import pytest
from helpers import ROOT, python

import p13env
from p13env.notation.prompts import moves_in_words
from p13env.trl import Game, game_dataset, puzzle_dataset, puzzle_reward

pytestmark = pytest.mark.ecosystem


@pytest.fixture(autouse=True)
def _nothing_is_reported(monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")


def tiny_model():
    import tokenizers
    import transformers
    from trl.chat_template_utils import qwen2_5_chat_template

    pieces = tokenizers.ByteLevelBPETokenizer()
    texts = [puzzle.prompt for puzzle in p13env.puzzles("validation", 20)]
    pieces.train_from_iterator(texts, 600, special_tokens=["<|im_start|>", "<|im_end|>"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer,
        eos_token="<|im_end|>",
        chat_template=qwen2_5_chat_template,
    )
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), hidden_size=8, intermediate_size=8, num_hidden_layers=1,
        num_attention_heads=1, max_position_embeddings=32_768, eos_token_id=tokenizer.eos_token_id,
    )  # fmt: skip
    return transformers.LlamaForCausalLM(config), tokenizer


def one_step(reply, **options):
    """The figures of a step with two rollouts. `reply` takes a rollout's place and its text."""
    import torch
    from trl import GRPOConfig, GRPOTrainer

    model, tokenizer = tiny_model()

    def generate(input_ids, **_):
        texts = tokenizer.batch_decode(input_ids)
        replies = [f"{reply(place, text)}<|im_end|>" for place, text in enumerate(texts)]
        tokens = tokenizer(replies, padding=True, padding_side="right", return_tensors="pt")
        return torch.cat([input_ids, tokens.input_ids], 1)

    model.generate = generate
    config = GRPOConfig(
        "out", use_cpu=True, bf16=False, max_steps=1, logging_steps=1, save_strategy="no",
        num_generations=2, per_device_train_batch_size=2, max_completion_length=20_000,
    )  # fmt: skip
    trainer = GRPOTrainer(model, args=config, processing_class=tokenizer, **options)
    trainer.train()
    return trainer.state.log_history[0]


def test_the_trainer_takes_the_puzzles_and_their_reward():
    (puzzle,) = p13env.puzzles("train", 1, level=2)
    right_first = sorted(puzzle.moves, key=lambda action: action not in puzzle.winning_actions)

    def reply(place, text):
        assert puzzle.instructions in text and puzzle.question in text
        return f"Move: {puzzle.moves[right_first[-place]]}"

    step = one_step(
        reply, train_dataset=puzzle_dataset("train", 1, level=2), reward_funcs=puzzle_reward
    )
    assert step["reward"] == 0.5 and step["grad_norm"] > 0


def test_the_rows_of_another_task_get_no_reward():
    from datasets import Dataset, concatenate_datasets

    sums = Dataset.from_list([{"prompt": [{"role": "user", "content": "40 + 2?"}], "task": "sums"}])
    columns = concatenate_datasets([puzzle_dataset("validation", 1), sums]).to_dict()
    right = columns["keeps_the_win"][0].index(True) + 1
    assert puzzle_reward([f"Move: {right}", "42"], **columns) == [1.0, None]


def test_the_trainer_plays_a_whole_game_and_is_paid_its_return():
    deals = game_dataset(20).filter(lambda row: p13env.solve(row["deal"], task="open3").actions)
    deal = deals[0]["deal"]
    state, env, line, paid = (
        p13env.State(deal, task="open3"),
        p13env.Pyramid13Env(task="open3"),
        [],
        0,
    )
    env.reset(seed=deal)
    for action in p13env.solve(state).actions:
        line.append(moves_in_words(state.observation(), state.mask())[action])
        state.step(action)
        paid += env.step(action)[1]

    def reply(place, text):
        """The first rollout wins, and the second makes no move."""
        if place or "The game is won." in text:
            return "Done."
        call = {"name": "play", "arguments": {"move": line[text.count("<tool_response>")]}}
        return f"<tool_call>\n{json.dumps(call)}\n</tool_call>"

    step = one_step(reply, train_dataset=deals.select([0]), environment_factory=Game)
    assert step["reward"] == pytest.approx(paid / 2) and step["grad_norm"] > 0
    assert step["tools/call_frequency"] == len(line) / 2 and step["tools/failure_frequency"] == 0


def test_the_example_runs():
    for part in tiny_model():
        part.save_pretrained("tiny")
    out = python(ROOT / "examples/trl_grpo.py", "--model", "tiny", "--steps", 1)
    assert len(re.findall("of 2 validation puzzles", out)) == 3 and "call_frequency" in out
