"""A small instruction-tuned model from Hugging Face plays `open3`. It needs `transformers`."""

import argparse
import collections
import functools

import transformers

import p13agents

# A model this small seldom gets to a move unless its reply is begun for it.
START_OF_REPLY = "I choose move number"


@functools.cache
def load_generator(model: str) -> transformers.Pipeline:
    """Load the model on first use, so that the agent stays small when it is pickled."""
    return transformers.pipeline("text-generation", model, dtype="float32")  # bfloat16 can be slow


def reply(model: str, prompt: str) -> str:
    """Get the model's reply to a prompt, which holds the rules, the table and the legal moves."""
    chat = [
        {"role": "user", "content": prompt},
        {"role": "assistant", "content": START_OF_REPLY},
    ]
    generate = load_generator(model)
    (output,) = generate(chat, max_new_tokens=3, do_sample=False)
    last_message = output["generated_text"][-1]
    return last_message["content"]


def main() -> None:
    """Compare the model with random play, and show what it replied."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--games", type=int, default=4)
    parser.add_argument("--out", help="a folder for the report, with every prompt and reply")
    options = parser.parse_args()

    agent = p13agents.from_text(functools.partial(reply, options.model), version=options.model)
    agents = {"model": agent, "random": "random"}
    result = p13agents.evaluate(
        agents, games=options.games, task="open3", out=options.out, workers=0
    )

    for label, statistics in result.summary["agents"].items():
        wins = statistics["wins"]
        low, high = statistics["win_rate_interval"]
        print(f"{label}: won {wins} of {statistics['games']} ({low:.0%} to {high:.0%})")
    replies = collections.Counter(call["reply"] for call in result.transcripts)
    n_rejected = result.summary["agents"]["model"].get("rejected_replies", 0)
    print(f"{replies.total()} replies, {n_rejected} rejected; most often {replies.most_common(2)}")


if __name__ == "__main__":
    main()
