"""What pyproject.toml cannot say: every build starts in an empty folder.

setuptools would otherwise reuse `build/`, and ship all that an earlier release left there.
"""

import tempfile

from setuptools import setup

with tempfile.TemporaryDirectory() as scratch:
    setup(options={"build": {"build_base": scratch}})
