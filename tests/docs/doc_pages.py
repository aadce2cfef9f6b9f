"""Reading the pages of the docs: their code blocks, and the examples in those."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from helpers import ROOT

PAGES = [
    "README.md",
    *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md")),
]

_SHELLS = ("sh", "bash", "shell")
_NOT_CODE = ("", "text", "diff", "latex", "bibtex", "toml", "json", "csv", "mermaid")
_BLOCK = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
_COMMAND = re.compile(r"^(\$ )?(p13|python|pip) ", re.MULTILINE)
_COMMENT = re.compile(r"(^|\s)#.*")


class Example(NamedTuple):
    """A block of Python, or one command of a shell. A whole script counts as one command."""

    is_python: bool
    text: str


def read(page: str) -> str:
    """Return the text of a page, given its path from the repository's root."""
    return (ROOT / page).read_text("utf-8")


def without_code(text: str) -> str:
    """Return Markdown without its code blocks."""
    return _BLOCK.sub("", text)


def examples_in(text: str) -> Iterator[Example]:
    """Yield the examples in a page's text, and fail on a block that might hide one."""
    for _, language, indented in _BLOCK.findall(text):
        block = textwrap.dedent(indented)
        if language == "python":
            yield Example(is_python=True, text=block)
        elif language in _SHELLS:
            for command in _commands_in(block):
                yield Example(is_python=False, text=command)
        else:
            assert language in _NOT_CODE, f"no test runs blocks of {language}"
            assert not _COMMAND.search(block), f"mark this block as sh:\n{block}"


def _commands_in(block: str) -> Iterator[str]:
    """Yield a shell block's commands, without their comments."""
    if block.startswith("#!"):
        yield block
        return
    for line in block.replace("\\\n", " ").splitlines():
        for command in _COMMENT.sub("", line).split("&&"):
            if command.strip():
                yield " ".join(command.split())
