"""A function from a prompt to a reply, such as a language model, as an agent.

`model.py` makes the agent, `conversation.py` asks it for the moves of one game, and `calling.py`
makes each call to the function, with its time limit and its retries.
"""

from p13agents.text.model import from_text

__all__ = ["from_text"]
