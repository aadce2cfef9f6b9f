"""Checks of input, limits, files and threads."""

from p13env.migrations.former_names import keep_former_names
from p13env.support.errors import (
    check_choice,
    check_format,
    check_integer,
    prefix_errors,
    short_repr,
)
from p13env.support.files import decode_unicode, open_text, read_bytes, read_unicode
from p13env.support.limits import (
    MAX_BATCH,
    MAX_DEAL_POOL,
    MAX_GAMES,
    MAX_MODEL_BYTES,
    MAX_SMALL_FILE_BYTES,
    MAX_WORKERS,
)
from p13env.support.threads import WAKE_SECONDS, Future, ThreadPool

__all__ = [
    "MAX_BATCH",
    "MAX_DEAL_POOL",
    "MAX_GAMES",
    "MAX_MODEL_BYTES",
    "MAX_SMALL_FILE_BYTES",
    "MAX_WORKERS",
    "WAKE_SECONDS",
    "Future",
    "ThreadPool",
    "check_choice",
    "check_format",
    "check_integer",
    "decode_unicode",
    "keep_former_names",
    "open_text",
    "prefix_errors",
    "read_bytes",
    "read_unicode",
    "short_repr",
]
