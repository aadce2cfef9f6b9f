"""A Griffe extension that shows each docstring's example as code.

Griffe is the library that reads the docstrings for the API reference. It takes the text under
"Example:" for Markdown, while ours is always Python.
"""

import re
import textwrap
from typing import Any

import griffe

# The heading, and the indented or blank lines under it.
EXAMPLE = re.compile(r"^Example:\n((?:    .*(?:\n|\Z)|\n)+)", re.MULTILINE)


class ExamplesAsCode(griffe.Extension):
    """Turns the section "Example:" of every docstring into a code block."""

    def on_instance(self, *, obj: griffe.Object, **kwargs: Any) -> None:
        """Change the docstring of a module, class or function that has just been read."""
        if obj.docstring is not None:
            obj.docstring.value = EXAMPLE.sub(_as_code_block, obj.docstring.value)


def _as_code_block(example: re.Match[str]) -> str:
    code = textwrap.dedent(example[1]).strip()
    language = "pycon" if code.startswith(">>>") else "python"
    return f"```{language}\n{code}\n```\n\n"
