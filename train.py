"""`p13 train`, from a checkout."""

import sys

try:
    from p13agents.cli import main
except ModuleNotFoundError as error:
    sys.exit(f"error: {error}. Install the project first: pip install -e .")

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
