"""Makes `python -m p13agents` run the command `p13`."""

import sys

from p13agents.cli import main

sys.exit(main())
