"""From names to a plan, from a plan to games, and from games to figures and files."""

from ..migrations.pickles import Evaluation as Evaluation
