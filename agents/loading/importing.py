"""Importing the object that a user names as "module:attribute". This runs the user's code."""

import difflib
import hashlib
import importlib
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from p13agents.core.faults import describe_error
from p13agents.loading.built_in import BUILT_IN, EVERY_BUILT_IN
from p13agents.loading.names import BUILT_IN_PREFIX, MODULE_AND_ATTRIBUTE
from p13env import InputError
from p13env.toolkit.support import short_repr


class ImportedAgent(NamedTuple):
    """What "module:attribute" names.

    Attributes:
        value: the attribute, which may be any kind of agent.
        about_fields: the fields of the agent's `About` that say where it came from.
    """

    value: object
    about_fields: dict[str, str]


def import_agent(spec: str) -> ImportedAgent:
    """Import an attribute of a module that is installed or lies in the working folder.

    Raises:
        InputError: if `spec` does not have the form "module:attribute", the module cannot be
            imported, or it lacks the attribute.
    """
    match = MODULE_AND_ATTRIBUTE.fullmatch(spec)
    if match is None or spec.startswith(BUILT_IN_PREFIX):
        raise unknown_agent_error(spec)
    module_name = match["module"]
    attribute = match["attribute"]

    module = _import_module(module_name, spec)
    source_file = _source_file_of(module)
    _refuse_hidden_file(module_name, source_file)

    value: object = module
    for part in attribute.split("."):
        if not hasattr(value, part):
            raise InputError(
                f"{spec}: the module {module_name} has no {attribute!r}; check its name"
            )
        value = getattr(value, part)

    about_fields = {"source": spec}
    if source_file is not None:
        about_fields["source_sha256"] = hashlib.sha256(source_file.read_bytes()).hexdigest()
    return ImportedAgent(value, about_fields)


def unknown_agent_error(spec: str) -> InputError:
    """Return the error for a string that names no agent, with a guess at what was meant."""
    similar_names = difflib.get_close_matches(spec, EVERY_BUILT_IN, n=1)
    looks_like_path = re.search(r"[/\\.]", spec) is not None
    if similar_names:
        hint = f"did you mean {similar_names[0]}? Or name"
    elif looks_like_path:
        return InputError(f"{spec}: there is no such run or file; check the path")
    else:
        hint = f"use {', '.join(BUILT_IN)},"
    return InputError(
        f"unknown agent {short_repr(spec)}: {hint} a run's folder, a weights file, "
        "or module:attribute"
    )


def _import_module(name: str, spec: str) -> ModuleType:
    """Import a module, and turn any failure of its code into an InputError."""
    working_folder = str(Path.cwd())
    if working_folder not in sys.path:
        sys.path.append(working_folder)
    try:
        importlib.invalidate_caches()  # the file may be newer than this process
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        # The missing module may instead be one that the user's module imports.
        is_missing = isinstance(error, ModuleNotFoundError) and name.startswith(str(error.name))
        if is_missing:
            cause = "is neither installed nor in the working folder"
        else:
            cause = describe_error(error)
        raise InputError(f"the module {name} of {spec} cannot be imported: it {cause}") from error


def _source_file_of(module: ModuleType) -> Path | None:
    """Return the file that a module was read from, or None if it has none."""
    file_name = getattr(module, "__file__", None)
    if file_name and Path(file_name).is_file():
        return Path(file_name)
    return None


def _refuse_hidden_file(module_name: str, source_file: Path | None) -> None:
    """Refuse a module that was imported in place of the user's file of the same name."""
    users_file = Path(f"{module_name}.py")
    if not users_file.is_file():
        return
    if source_file is None or not source_file.samefile(users_file):
        raise InputError(
            f"{module_name} is both your {users_file} and another module: rename your file"
        )
