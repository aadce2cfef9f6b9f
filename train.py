"""Run `p13 train` from a checkout of the project. `python train.py --help` lists the flags."""

import sys

try:
    from p13agents.cli import main
except ModuleNotFoundError as error:
    sys.exit(f"error: {error}. Install the project first: pip install -e .")

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
