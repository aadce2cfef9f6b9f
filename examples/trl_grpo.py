"""GRPO on puzzles and then on whole games, with a small model on the CPU. It needs the extra `trl`.

It shows the wiring. To learn the game takes a larger model, a GPU and thousands of steps.
"""

import argparse
import random
import tempfile

import torch
import transformers
from datasets import Dataset
from transformers.utils import get_json_schema
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer
from trl.chat_template_utils import qwen2_5_chat_template

import p13env
from p13env.trl import Game, game_dataset, puzzle_dataset, puzzle_reward

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--steps", type=int, default=6, help="of GRPO on puzzles; the rest follows it")
options = parser.parse_args()

transformers.set_seed(0)
tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
tokenizer.chat_template = qwen2_5_chat_template  # SmolLM2's own has the same marks, but no tools
model = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype="float32")
model.requires_grad_(False).model.layers[-4:].requires_grad_(True)  # to spare the CPU
scratch = tempfile.TemporaryDirectory()
ON_A_CPU = {
    "output_dir": scratch.name, "save_strategy": "no", "use_cpu": True, "bf16": False,
    "activation_checkpointing": False, "logging_steps": 1, "disable_tqdm": True,
}  # fmt: skip


def lessons(count: int) -> Dataset:
    """The form of an answer, with moves at random. GRPO learns nothing while every reply gets 0."""
    rows = []
    for puzzle, deal in zip(
        puzzle_dataset("train", count, 1, level=1), game_dataset(count, 1), strict=True
    ):
        said = {"role": "assistant", "content": f"Move: {random.randint(1, len(puzzle['moves']))}"}
        rows.append({"prompt": puzzle["prompt"], "completion": [said], "tools": None})
        game, move = Game(), {"move": str(random.randint(1, 3))}
        call = {"type": "function", "function": {"name": "play", "arguments": move}}
        called = {"role": "assistant", "content": "", "tool_calls": [call]}
        chat = [deal["prompt"][0], {"role": "user", "content": game.reset(**deal)}]
        if len(rows) % 4 == 1:  # or it would never make a second move
            chat += [called, {"role": "tool", "content": game.play(**move)}]
        rows.append({"prompt": chat, "completion": [called], "tools": [get_json_schema(game.play)]})
    return Dataset.from_list(rows, on_mixed_types="use_json")


def train(trainer: transformers.Trainer, *shown: str) -> None:
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    for name in shown:
        print(f"  {name}:", *(f"{step[name]:.2f}" for step in trainer.state.log_history[:-1]))


@torch.no_grad()
def validate(count: int) -> None:
    puzzles, replies = p13env.puzzles("validation", count, level=1), []
    for row in puzzle_dataset("validation", count, level=1):
        asked = tokenizer.apply_chat_template(
            row["prompt"], add_generation_prompt=True, return_tensors="pt"
        )
        tokens = model.eval().generate(**asked, max_new_tokens=8, do_sample=False, use_cache=True)[
            0
        ]
        replies.append(
            tokenizer.decode(tokens[asked.input_ids.shape[1] :], skip_special_tokens=True)
        )
    pairs = list(zip(puzzles, replies, strict=True))
    moves = sum(puzzle.read(reply) is not None for puzzle, reply in pairs)
    right = sum(puzzle.grade(reply) for puzzle, reply in pairs)
    chance = sum(len(puzzle.winning_actions) / len(puzzle.moves) for puzzle in puzzles)
    print(
        f"  of {count} validation puzzles: {moves} moves, {right:.0f} right; chance is {chance:.1f}"
    )


print("Before training")
validate(2 * options.steps)

print("Supervised lessons in the form of an answer")
config = SFTConfig(
    per_device_train_batch_size=1,
    num_train_epochs=1,
    learning_rate=1e-3,
    max_length=None,
    **ON_A_CPU,
)
train(
    SFTTrainer(model, config, train_dataset=lessons(2 * options.steps), processing_class=tokenizer),
    "loss",
)
validate(2 * options.steps)

print("GRPO on puzzles")
config = GRPOConfig(
    num_generations=4, per_device_train_batch_size=1, gradient_accumulation_steps=4,
    max_steps=options.steps, learning_rate=2e-5, max_completion_length=8, **ON_A_CPU,
)  # fmt: skip
puzzles = puzzle_dataset("train", options.steps, level=1)
train(GRPOTrainer(model, puzzle_reward, config, puzzles, processing_class=tokenizer), "reward")
validate(2 * options.steps)

print("GRPO on games, each cut off after three moves")
config = GRPOConfig(
    num_generations=2, per_device_train_batch_size=1, gradient_accumulation_steps=2, max_steps=2,
    learning_rate=2e-5, max_completion_length=1200, max_tool_calling_iterations=3, **ON_A_CPU,
    generation_kwargs={"max_new_tokens": 40},
)  # fmt: skip
trainer = GRPOTrainer(
    model,
    args=config,
    train_dataset=game_dataset(2),
    environment_factory=Game,
    processing_class=tokenizer,
)
train(trainer, "reward", "tools/call_frequency")
