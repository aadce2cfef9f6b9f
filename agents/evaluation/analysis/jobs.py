"""Spreading work that is done deal by deal over the runner's workers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from p13agents.runner import FunctionJob, Runner
from p13agents.support.console import progress_bar


def map_over_deals(
    function: Callable[..., list[Any]],
    requests: Sequence[Any],
    shared_arguments: tuple[object, ...],
    *,
    deals_per_job: int,
    runner: Runner,
    title: str,
    progress: bool,
) -> Iterator[Any]:
    """Yield the answer to each request, in order. Jobs that the journal holds are not run again.

    Args:
        function: Called on a worker as `function(some_requests, *shared_arguments)`. It returns
            a list with an answer for each of those requests.
        requests: What is asked about each deal.
        shared_arguments: The arguments that are the same for every job.
        deals_per_job: How many requests one call of `function` gets.
        runner: The workers, and the journal. A job's key there is made from the reprs of its
            arguments, so those must show all that its answers depend on.
        title: The title of the progress bar.
        progress: Whether to show that bar.

    Yields:
        The answers. One that comes from the journal has been through JSON, so its tuples have
        become lists.
    """
    jobs = (
        FunctionJob(function, (requests[first : first + deals_per_job], *shared_arguments))
        for first in range(0, len(requests), deals_per_job)
    )
    has_work = len(requests) > 0
    with progress_bar(title, len(requests), progress and has_work) as bar:
        for answers in runner.map(jobs):
            for answer in answers:
                yield answer
                bar.advance(1)
