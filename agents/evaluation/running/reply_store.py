"""The store of language models' replies, which sees to it that none is paid for twice.

It is the transcript of the calls so far, in a file that only grows. An evaluation that goes on
after a stop plays all its models' games from their start, and takes their replies from here.

A reply is looked up by its model's version, its deal and its prompt, and is given out once. So a
model that samples has a reply of its own in each game, as it has in an unbroken evaluation.

A model may get another label and keep its replies. But a version such as "1" may not tell two
models apart. So once two labels share a version, each takes only the replies that it gave itself.
"""

import contextlib
import json
import threading
from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from p13agents.evaluation.games_csv import FORMAT
from p13agents.evaluation.records import Entrant
from p13agents.evaluation.result import Json
from p13agents.support.console import notice
from p13agents.support.storage import move_aside

# It has a name of its own, so that an earlier result in the folder keeps its transcript meanwhile.
PARTIAL_TRANSCRIPT = "transcripts.partial.jsonl"

_ERRORS_OF_A_DAMAGED_LINE = (ValueError, KeyError, TypeError, RecursionError)


class _VersionedRun(NamedTuple):
    """A model's version, with the number of its run among those of its label."""

    version: str | int | None
    run: int


class ReplyStore:
    """The calls that were made to language models for one folder. Several threads may share it.

    Args:
        folder: Where the file is kept. With None, there is no file.
        models: The language models of the evaluation.
        resume: Whether to use the replies that the file holds. One that is not used is moved aside.

    Attributes:
        transcript: A line for each call, as in `transcripts.jsonl` but with `model` and no `row`.
    """

    def __init__(self, folder: Path | None, models: Sequence[Entrant], resume: bool) -> None:
        self.transcript: list[Json] = []
        self._shared_versions = _versions_with_several_labels(models)
        self._path = None if folder is None else folder / PARTIAL_TRANSCRIPT
        self._unused: dict[str, deque[str]] = defaultdict(deque)  # replies by their key
        self._unsaved: deque[Json] = deque()
        self._lock = threading.RLock()
        if self._path is None or not self._path.exists():
            return

        if resume:
            self._read(self._path)
        if self._unused:
            notice(f"going on from the replies in {self._path}")
        else:
            move_aside(self._path.parent, [PARTIAL_TRANSCRIPT])
            self.transcript.clear()

    def identify(self, entrant: Entrant) -> Json | None:
        """Return what a model's replies are stored under, or None if it has no version."""
        if entrant.about.version is None:
            return None
        return self._identity(_VersionedRun(entrant.about.version, entrant.run), entrant.label)

    def take(self, model: Json | None, deal: object, prompt: str) -> str | None:
        """Return a reply from before this evaluation that has not been taken yet, or None."""
        with self._lock:
            replies = self._unused.get(_key(model, deal, prompt))
            return replies.popleft() if replies else None

    def add(self, line: Json) -> None:
        """Add a new call to the transcript, and save it."""
        with self._lock:
            self.transcript.append(line)
            self._unsaved.append(line)
            self.save()

    def save(self) -> None:
        """Append the calls that the file does not have yet. If that fails, they are kept here."""
        with self._lock:
            while self._path is not None and self._unsaved:
                _append_line(self._path, json.dumps(self._unsaved[0]))
                self._unsaved.popleft()

    def remove_if_used_up(self) -> None:
        """Delete the file once a result is written, unless it has replies that the result lacks."""
        if self._path is None:
            return
        if any(self._unused.values()):
            notice(f"{self._path} is kept, since it has replies that this evaluation did not use")
        else:
            self._path.unlink(missing_ok=True)

    def _identity(self, version: _VersionedRun, label: str) -> Json:
        """Return a model's version and run, with its label if that version is shared."""
        identity = version._asdict()
        if version in self._shared_versions:
            identity["label"] = label
        return identity

    def _read(self, path: Path) -> None:
        """Read the file's calls. A damaged line is skipped, so its question is asked again."""
        replies = []
        with path.open("rb") as file:
            for text in file:
                with contextlib.suppress(*_ERRORS_OF_A_DAMAGED_LINE):
                    line = json.loads(text)
                    model = line["model"]
                    has_reply = line["format"] == FORMAT and isinstance(line["reply"], str)
                    if has_reply and model is not None:
                        version = _VersionedRun(model["version"], model["run"])
                        if "label" in model:  # it was shared then, even if it is not now
                            self._shared_versions.add(version)
                        replies.append((version, line))
                    self.transcript.append(line)

        # Only now are all the shared versions known, on which the keys depend.
        for version, line in replies:
            with contextlib.suppress(*_ERRORS_OF_A_DAMAGED_LINE):
                key = _key(self._identity(version, line["agent"]), line["deal"], line["prompt"])
                self._unused[key].append(line["reply"])


def _versions_with_several_labels(models: Sequence[Entrant]) -> set[_VersionedRun]:
    """Return the versions that more than one label has."""
    labels_by_version = defaultdict(set)
    for model in models:
        labels_by_version[_VersionedRun(model.about.version, model.run)].add(model.label)
    return {version for version, labels in labels_by_version.items() if len(labels) > 1}


def _append_line(path: Path, line: str) -> None:
    """Add a line to a file, after ending any line that a crash or a full disk cut short."""
    with path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        last_byte = file.read()
        if last_byte not in (b"", b"\n"):
            file.write(b"\n")
        file.write(f"{line}\n".encode())


def _key(model: Json | None, deal: object, prompt: str) -> str:
    """Return the text by which a reply is looked up."""
    return json.dumps([model, deal, prompt], sort_keys=True)
