"""Runs `p13 evaluate` from a clone of the project, as `python evaluate.py [arguments]`.

The command's code is in `agents/cli/evaluate.py`, and `--help` lists its arguments.
"""

import sys

try:
    from p13agents.cli import main
except ModuleNotFoundError as error:
    sys.exit(f"error: {error}. Install the project first: pip install -e .")

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
