"""Limits on input, set well above real use, so that a mistake is refused before it eats memory."""

MAX_TEXT_BYTES = 256 * 2**20  # a file of deals
MAX_SMALL_FILE_BYTES = 16 * 2**20  # a position, settings, or a run's JSON
MAX_MODEL_BYTES = 2**30  # weights, a checkpoint or an SB3 file
MAX_LINE_LENGTH = 10_000
MAX_DEAL_POOL = 10_000_000  # `deals=` in a constructor
MAX_GAMES = 1_000_000_000  # one evaluation
MAX_BATCH = 2**20  # games stepped at once
MAX_WORKERS = 1024  # threads or processes on one machine
