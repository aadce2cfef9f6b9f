"""Changing the number of torch's threads for a while. Nothing is done unless torch is imported."""

import contextlib
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def preserve_torch_threads() -> Iterator[None]:
    """Undo at the end of the block any change that it has made to the number of threads."""
    torch = sys.modules.get("torch")
    with contextlib.ExitStack() as on_exit:
        if torch is not None:
            on_exit.callback(torch.set_num_threads, torch.get_num_threads())
        yield


@contextlib.contextmanager
def one_torch_thread() -> Iterator[None]:
    """Keep torch to one thread until the block ends."""
    torch = sys.modules.get("torch")
    with preserve_torch_threads():
        if torch is not None:
            torch.set_num_threads(1)
        yield
