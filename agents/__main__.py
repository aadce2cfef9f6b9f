"""`python -m p13agents` is `p13`."""

import sys

from .cli import main

sys.exit(main())
