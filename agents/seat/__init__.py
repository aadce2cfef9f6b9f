"""One seat at a table, against given opponents, for libraries that train a single agent."""

from p13agents.seat.batch import SeatBatch
from p13agents.seat.env import seat_env

__all__ = ["SeatBatch", "seat_env"]
