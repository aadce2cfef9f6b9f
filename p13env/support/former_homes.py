"""Pickles name a class by its module, so a class that moves must still be found where it was."""

import importlib
import sys
from types import ModuleType
from typing import Any


def keep_former_home(former: str, **homes: str) -> None:
    """`homes` gives each class's module today, which is imported only if a pickle asks for it."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {former!r} has no attribute {name!r}")
        return getattr(importlib.import_module(homes[name]), name)

    module = sys.modules[former] = ModuleType(former)
    vars(module)["__getattr__"] = find
