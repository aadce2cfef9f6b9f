"""Keeping torch to one thread for a while."""

import contextlib
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def one_torch_thread() -> Iterator[None]:
    """Keep torch to one thread until the block ends, if it has been imported."""
    torch = sys.modules.get("torch")
    with contextlib.ExitStack() as on_exit:
        if torch is not None:
            on_exit.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
