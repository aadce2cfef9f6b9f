"""Limits on input, set well above real use, so that a mistake is refused before it eats memory."""

MAX_TEXT_BYTES = 256 * 2**20  # the size of a file of deals
MAX_SMALL_FILE_BYTES = 16 * 2**20  # the size of a position, of settings, or of a run's JSON
MAX_MODEL_BYTES = 2**30  # the size of weights, of a checkpoint, or of an SB3 file
MAX_LINE_LENGTH = 10_000  # the characters in one line of a text file
MAX_DEAL_POOL = 10_000_000  # the deals in `deals=` of an environment's constructor
MAX_GAMES = 1_000_000_000  # the games in one evaluation
MAX_BATCH = 2**20  # the games that are stepped at once
MAX_WORKERS = 1024  # the threads or processes on one machine
