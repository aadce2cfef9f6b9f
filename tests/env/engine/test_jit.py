"""The compile cache, on a small package that is laid out unlike ours."""

from pathlib import Path

import pytest
from helpers import python

from p13env.engine import bits
from p13env.engine.fingerprint import fingerprint
from p13env.engine.rules import play

SOURCES = {
    "top.py": "from p13env.engine.jit import entry\nfrom far.away.callee import scaled\n"
    "@entry\ndef answer(x):\n    return scaled(x)\n",
    "far/away/callee.py": "from p13env.engine.jit import kernel\nfrom far import numbers\n"
    "@kernel\ndef scaled(x):\n    return x * numbers.TABLE[0] + 1\n",
    "far/numbers.py": "import numpy as np\nTABLE = np.array([10])\n",
}


def answer(before_the_call="pass"):
    """The result, and whether it came from the cache."""
    call = "print(top.answer(2), len(top.answer.stats.cache_hits))"
    return python("-B", "-c", f"import top; {before_the_call}; {call}").split()


def test_the_cache_follows_the_sources_as_they_were_imported():
    for name, text in SOURCES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    edit = f"open('far/numbers.py', 'w').write({SOURCES['far/numbers.py'].replace('10', '20')!r})"
    assert answer(edit) == ["21", "0"]
    assert answer() == ["41", "0"]
    assert answer() == ["41", "1"]
    Path("far/away/callee.py").write_text(SOURCES["far/away/callee.py"].replace("+ 1", "- 1"))
    assert answer() == ["39", "0"]


def test_a_fingerprint_reaches_the_intrinsics(monkeypatch):
    before = fingerprint(play)
    monkeypatch.setattr(bits, "_cttz", bits._ctpop)
    assert fingerprint(play) != before


CLASSES = """
from typing import NamedTuple
class Base:
    def inherited(self): return 11
class Helper(Base):
    def method(self): return Helper().inherited() + 12
    @property
    def attribute(self): return 13
    @staticmethod
    def static(): return 14
    @classmethod
    def make(cls): return 15
class Pair(NamedTuple):
    first: int = 16
    def doubled(self): return 17
PAIR = Pair(0)
def caller(): return Helper, PAIR
"""


@pytest.mark.parametrize("number", range(11, 18))
def test_a_fingerprint_follows_the_methods_of_classes(number):
    def fingerprint_of(source):
        namespace = {"__name__": "some_module"}
        exec(source, namespace)
        return fingerprint(namespace["caller"])

    assert fingerprint_of(CLASSES) == fingerprint_of(CLASSES)
    assert fingerprint_of(CLASSES.replace(str(number), "0")) != fingerprint_of(CLASSES)


RACE = """
import pathlib, subprocess, sys, time
from numba.core import event
from p13env.engine.jit import entry

@entry
def double(x):
    return 2 * x

class StartRival(event.Listener):
    def on_start(self, compiling):
        self.rival = subprocess.Popen([sys.executable, __file__, "rival"])
        while not pathlib.Path("missed").exists() and self.rival.poll() is None:
            time.sleep(0.01)

    def on_end(self, compiling):
        pass

if sys.argv[1:]:
    files = double._cache._cache_file
    load = files.load
    files.load = lambda key: load(key) or pathlib.Path("missed").touch()
    print(double(2), len(double.stats.cache_hits), "scipy.linalg" in sys.modules)
else:
    with event.install_listener("numba:compile", StartRival()) as listener:
        double(2)
    listener.rival.wait()
"""


def test_a_process_waits_for_one_that_is_compiling_and_loads_no_compiler():
    Path("race.py").write_text(RACE)
    assert python("race.py").split() == ["4", "1", "False"]
