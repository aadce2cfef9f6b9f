"""Collecting a method's code, and importing it apart from other modules."""

import inspect
import pickle
import shutil
import sys
from pathlib import Path

import pytest

from p13agents.methods.method import import_method, method_in
from p13env import InputError

METHOD = """
import json
import layers
from parts.deep import helper

class Settings: ...

def make_network(settings):
    import late.module
    return layers.WIDTH, helper.DEPTH, late.module.NAME, json.dumps(1)

def train(settings): ...
"""


def write_method(folder, width):
    files = {
        "my-idea.v2.py": METHOD,
        "layers.py": f"WIDTH = {width}",
        "parts/__init__.py": "",
        "parts/deep/helper.py": "from ..sizes import DEPTH",
        "parts/sizes.py": "DEPTH = 2",
        "late/module.py": "NAME = 'late'",
        "unused.py": "raise RuntimeError",
    }
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)
    return Path(folder, "my-idea.v2.py"), set(files)


def test_the_code_is_the_file_and_what_it_imports_from_its_folder():
    file, names = write_method("idea", width=8)
    assert set(import_method(file).code.files) == names - {"unused.py"}


def test_modules_of_one_name_are_kept_apart_and_need_their_files_no_more():
    first = import_method(write_method("first", width=8)[0])
    second = import_method(write_method("second", width=9)[0])
    pickled = pickle.dumps(first)
    shutil.rmtree("first")
    package, _, _ = first.module.__name__.partition(".")
    for name in [name for name in sys.modules if name.startswith(package)]:
        del sys.modules[name]

    travelled = pickle.loads(pickled)
    assert travelled.module is not first.module
    assert travelled.module.make_network(None) == (8, 2, "late", "1")
    assert second.module.make_network(None) == (9, 2, "late", "1")
    assert "layers" not in sys.modules
    assert inspect.getsource(travelled.module.train) == "def train(settings): ...\n"


def test_a_module_that_is_running_is_a_method_too(monkeypatch):
    Path("running_idea.py").write_text("import running_part")
    Path("running_part.py").write_text("")
    monkeypatch.syspath_prepend(Path.cwd())
    method = method_in(__import__("running_idea"))
    assert method.name == "running_idea" and not method.is_baseline
    assert list(method.code.files) == ["running_idea.py", "running_part.py"]


def test_a_baseline_is_known_by_its_name_and_by_its_file():
    method = import_method("recurrent-ppo")
    assert method.is_baseline and method.name == "recurrent_ppo"
    assert import_method(method.module.__file__) == method


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "name a Python file, or one of afterstates"),
        ("def f(:", "is not valid Python"),
        ("import absent_library", "ModuleNotFoundError.*absent_library"),
        ("class Settings: ...\ndef train(settings): ...", "has no make_network"),
    ],
)
def test_what_is_no_method_is_refused(text, message):
    if text is not None:
        Path("idea.py").write_text(text)
    with pytest.raises(InputError, match=message):
        import_method("idea.py")
