"""Former names. Delete this file with its RENAMED lines."""

# ruff: noqa: RUF100

from p13agents.evaluation.report.roster import Roster as Cast  # noqa  # RENAMED
from p13agents.evaluation.report.styles import COLOURS as COLOURS  # noqa  # RENAMED
