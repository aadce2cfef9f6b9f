"""A pytest plugin that skips, in the light install, each test that needs a library which it lacks.

The lack may show in this process, in a command's error line or in a child's traceback, so it is
read from the failure's text. The full install skips nothing this way.
"""

import re
from importlib import metadata

import pytest

FOR_NETWORKS = "torch|stable_baselines3|sb3_contrib|tensorboard"
IN_EXTRAS = "jax|optax|minari|h5py|moviepy|playwright|nbformat"
LACK = re.compile(rf"(needs |No module named ')(the full install|{FOR_NETWORKS}|{IN_EXTRAS})\b")


def is_installed():
    return any(metadata.distributions(name="p13env-core"))


def skip_if_a_library_lacks(report):
    if not report.failed:
        return report
    error_lines = [line for line in report.longreprtext.splitlines() if line.startswith("E ")]
    if lack := LACK.search("\n".join([*error_lines, report.capstderr])):
        report.outcome = "skipped"
        report.longrepr = (report.fspath, 0, f"needs {lack[2]}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return skip_if_a_library_lacks((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return skip_if_a_library_lacks((yield))
