"""`python -m p13agents` is `p13`."""

import sys

from p13agents.cli import main

sys.exit(main())
