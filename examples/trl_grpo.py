"""GRPO on puzzles and then on whole games, with a small model on the CPU. It needs the extra `trl`.

It shows the wiring. To learn the game takes a larger model, a GPU and thousands of steps.
"""

import argparse
import random
import tempfile
from typing import Any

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
n_validation_puzzles = 2 * options.steps

transformers.set_seed(0)
tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
tokenizer.chat_template = qwen2_5_chat_template  # SmolLM2's own has the same marks, but no tools
model = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype="float32")
# To spare the CPU, train only the last four layers.
model.requires_grad_(False)
model.model.layers[-4:].requires_grad_(True)

scratch_folder = tempfile.TemporaryDirectory()
CPU_SETTINGS = {
    "output_dir": scratch_folder.name,
    "save_strategy": "no",
    "use_cpu": True,
    "bf16": False,
    "activation_checkpointing": False,
    "logging_steps": 1,
    "disable_tqdm": True,
}


def puzzle_lesson(puzzle_row: dict[str, Any]) -> dict[str, Any]:
    """Make a supervised example that answers a puzzle with a random move."""
    move_number = random.randint(1, len(puzzle_row["moves"]))
    answer = {"role": "assistant", "content": f"Move: {move_number}"}
    return {"prompt": puzzle_row["prompt"], "completion": [answer], "tools": None}


def game_lesson(game_row: dict[str, Any], is_second_move: bool) -> dict[str, Any]:
    """Make a supervised example that calls the tool `play` with a random move."""
    move = str(random.randint(1, 3))
    tool_call = {"type": "function", "function": {"name": "play", "arguments": {"move": move}}}
    answer = {"role": "assistant", "content": "", "tool_calls": [tool_call]}

    game = Game()
    system_message, _ = game_row["prompt"]
    chat = [system_message, {"role": "user", "content": game.reset(**game_row)}]
    if is_second_move:
        chat.append(answer)
        chat.append({"role": "tool", "content": game.play(move)})
    return {"prompt": chat, "completion": [answer], "tools": [get_json_schema(game.play)]}


def format_lessons(count: int) -> Dataset:
    """Make examples of the form of an answer. GRPO learns nothing while every reply gets 0."""
    puzzle_rows = puzzle_dataset("train", count, seed=1, level=1)
    game_rows = game_dataset(count, seed=1)
    lessons = []
    for index, (puzzle_row, game_row) in enumerate(zip(puzzle_rows, game_rows, strict=True)):
        lessons.append(puzzle_lesson(puzzle_row))
        # Half of the games show a second move, or the model would never make one.
        lessons.append(game_lesson(game_row, is_second_move=index % 2 == 0))
    return Dataset.from_list(lessons, on_mixed_types="use_json")


def train(trainer: transformers.Trainer, metrics: list[str]) -> None:
    """Run a trainer quietly, and then print these metrics for each of its steps."""
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    step_logs = trainer.state.log_history[:-1]  # the last entry sums up the run
    for metric in metrics:
        values = [f"{log[metric]:.2f}" for log in step_logs]
        print(f"  {metric}:", *values)


@torch.no_grad()
def generate_reply(chat: list[dict[str, str]]) -> str:
    """Get the model's likeliest short reply to a chat."""
    inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    model.eval()
    (tokens,) = model.generate(**inputs, max_new_tokens=8, do_sample=False, use_cache=True)
    prompt_length = inputs.input_ids.shape[1]
    return tokenizer.decode(tokens[prompt_length:], skip_special_tokens=True)


def validate(count: int) -> None:
    """Print how many replies to validation puzzles are moves, and how many of those are right."""
    puzzles = p13env.puzzles("validation", count, level=1)
    rows = puzzle_dataset("validation", count, level=1)
    n_moves = 0
    n_right = 0.0
    chance = 0.0  # how many random moves would get right
    for puzzle, row in zip(puzzles, rows, strict=True):
        reply = generate_reply(row["prompt"])
        if puzzle.read(reply) is not None:
            n_moves += 1
        n_right += puzzle.grade(reply)
        chance += len(puzzle.winning_actions) / len(puzzle.moves)
    print(
        f"  of {count} validation puzzles: {n_moves} moves, {n_right:.0f} right; "
        f"chance is {chance:.1f}"
    )


print("Before training")
validate(n_validation_puzzles)

print("Supervised lessons in the form of an answer")
config = SFTConfig(
    per_device_train_batch_size=1,
    num_train_epochs=1,
    learning_rate=1e-3,
    max_length=None,
    **CPU_SETTINGS,
)
trainer = SFTTrainer(
    model, args=config, train_dataset=format_lessons(2 * options.steps), processing_class=tokenizer
)
train(trainer, metrics=["loss"])
validate(n_validation_puzzles)

print("GRPO on puzzles")
config = GRPOConfig(
    num_generations=4,
    per_device_train_batch_size=1,
    gradient_accumulation_steps=4,
    max_steps=options.steps,
    learning_rate=2e-5,
    max_completion_length=8,
    **CPU_SETTINGS,
)
trainer = GRPOTrainer(
    model,
    reward_funcs=puzzle_reward,
    args=config,
    train_dataset=puzzle_dataset("train", options.steps, level=1),
    processing_class=tokenizer,
)
train(trainer, metrics=["reward"])
validate(n_validation_puzzles)

print("GRPO on games, each cut off after three moves")
config = GRPOConfig(
    num_generations=2,
    per_device_train_batch_size=1,
    gradient_accumulation_steps=2,
    max_steps=2,
    learning_rate=2e-5,
    max_completion_length=1200,
    max_tool_calling_iterations=3,
    generation_kwargs={"max_new_tokens": 40},
    **CPU_SETTINGS,
)
trainer = GRPOTrainer(
    model,
    args=config,
    train_dataset=game_dataset(2),
    environment_factory=Game,
    processing_class=tokenizer,
)
train(trainer, metrics=["reward", "tools/call_frequency"])
