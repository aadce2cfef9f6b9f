"""Running jobs in this process, in worker processes or on Ray, with the same results each way.

A *job* is a fixed piece of work, such as a chunk of an evaluation's games. An *executor* gives each
job a *worker*, which is a process that it can call functions in. The *runner* hands a series of
jobs to an executor, and writes their results in a *journal*, so that stopped work can go on.
"""

from p13agents.runner.jobs import FunctionJob, Job, Runner, open_runner

__all__ = ["FunctionJob", "Job", "Runner", "open_runner"]
