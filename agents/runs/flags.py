"""Settings as flags and as typed values, for any dataclass of settings.

tyro turns words into a value of a field's type, and writes the help from the fields' comments. It
is given one flag at a time. So we know which settings were given, which a resumed run and a
settings file depend on, and a wrong one gets a message of one line.
"""

import contextlib
import dataclasses
import difflib
import enum
import io
import os
import sys
import typing
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import tyro

from p13agents.support.console import set_output_encodings
from p13agents.support.wording import whole_number
from p13env import InputError, Rules
from p13env.toolkit.game import find_task
from p13env.toolkit.support import short_repr

HELP_FLAGS = ("-h", "--help")

_BOOL_BY_WORD = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}

_CONSTRUCTORS = tyro.constructors.ConstructorRegistry()


@_CONSTRUCTORS.primitive_rule
def _read_counts(
    type_info: tyro.constructors.PrimitiveTypeInfo,
) -> tyro.constructors.PrimitiveConstructorSpec[int] | None:
    """Have every integer take the forms 1e6 and 1,000,000 too."""
    if type_info.type is not int:
        return None
    return tyro.constructors.PrimitiveConstructorSpec(
        nargs=1,
        metavar="INT",
        instance_from_str=lambda words: whole_number(words[0]),
        is_instance=lambda value: isinstance(value, int),
        str_from_instance=lambda value: [str(value)],
    )


def flag_of(name: str) -> str:
    """Return a setting's flag, such as `--n-envs` for `n_envs`."""
    return "--" + name.replace("_", "-")


def rule_flags(rules: Rules) -> list[str]:
    """Return the flags that select these rules. The default rules need none."""
    default_rules = Rules()
    if rules.task and rules != default_rules:
        return ["--task", find_task(rules.task).name]

    words = []
    for name, value in rules.as_dict().items():
        if value == getattr(default_rules, name):
            continue
        words.append(flag_of(name))
        if value is not True:  # a switch, such as --cooperative, takes no value
            words.append(str(value))
    return words


def types_of(kind: type) -> dict[str, Any]:
    """Return the type of each setting of a dataclass, by its name."""
    hints = typing.get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind) if field.init}


def standard_name(typed_name: object, names: Collection[str]) -> str:
    """Return a setting's name with underscores.

    Raises:
        InputError: if it is not among `names`.
    """
    name = str(typed_name).lstrip("-").replace("-", "_")
    if name in names:
        return name
    similar_names = difflib.get_close_matches(name, names, n=1)
    hint = f"did you mean {similar_names[0]!r}?" if similar_names else "--help lists the settings"
    raise InputError(f"unknown setting {short_repr(typed_name)}: {hint}")


def print_help(kind: type, program: str, description: str) -> None:
    """Print a flag for each setting of a dataclass, with its comment and its default."""
    set_output_encodings()  # a comment may have letters such as λ
    with contextlib.suppress(SystemExit):
        _run_tyro(kind, ["--help"], prog=program, description=description)


def help_without_usage(kind: type, heading: str) -> str:
    """Return what `print_help` prints from this heading on, for a command with more flags."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        print_help(kind, program="", description=heading)
    _usage, _, flags = output.getvalue().partition(heading)
    return heading + flags.rstrip()


def _run_tyro(kind: type, words: list[str], **options: Any) -> Any:
    """Call `tyro.cli`, which raises SystemExit if the words do not fit, and hide its complaint."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
        # A None there is Python's way to forbid an import, and tyro takes it for a loaded torch.
        if "torch" in sys.modules and sys.modules["torch"] is None:
            stack.callback(sys.modules.setdefault, "torch", sys.modules.pop("torch"))
        return tyro.cli(kind, args=words, registry=_CONSTRUCTORS, **options)


def parse_flags(types: dict[str, Any], words: Sequence[str]) -> dict[str, Any]:
    """Return the settings that some flags give, and no others.

    Args:
        types: each setting's type, by its name.
        words: such as `["--steps", "1e6", "--no-mask"]`.

    Raises:
        InputError: if a flag is unknown, or its value does not fit its type.
    """
    settings = {}
    for flag, value_words in _split_at_flags(words):
        negated_name = flag.removeprefix("--no-").replace("-", "_")
        is_negation = flag.startswith("--no-") and _takes_bool(types.get(negated_name))
        if is_negation and not value_words:
            settings[negated_name] = False
            continue
        name = standard_name(flag, types)
        if _takes_bool(types[name]) and not value_words:
            settings[name] = True
        else:
            settings[name] = parse_value(name, types[name], value_words)
    return settings


def _split_at_flags(words: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Return each flag with the words that follow it."""
    groups: list[tuple[str, list[str]]] = []
    for word in words:
        if word.startswith("--"):
            flag, equals_sign, value = word.partition("=")
            groups.append((flag, [value] if equals_sign else []))
        elif groups:
            _, value_words = groups[-1]
            value_words.append(word)
        else:
            raise InputError(f"{short_repr(word)} follows no flag: --help lists the flags")
    return groups


def _takes_bool(annotation: Any) -> bool:
    """Return whether a type is `bool`, or a union with it."""
    return annotation is bool or bool in typing.get_args(annotation)


def parse_value(name: str, annotation: Any, words: Sequence[str]) -> Any:
    """Return the value of a setting that some words stand for. A tuple has a word for each item.

    Raises:
        InputError: if they are no value of its type.
    """
    text = " ".join(words)
    if annotation is bool and text.lower() in _BOOL_BY_WORD:
        return _BOOL_BY_WORD[text.lower()]
    if annotation is str and len(words) == 1:  # it may begin with a hyphen, as a flag does
        return text

    holder: Any = dataclasses.make_dataclass("Holder", [("value", annotation)])
    try:
        parsed = _run_tyro(holder, ["--value", *words], add_help=False)
    except SystemExit:
        raise _type_error(name, annotation, text) from None
    return parsed.value


def _type_error(name: str, annotation: Any, value: Any) -> InputError:
    """Return the error for a value that does not fit its setting's type."""
    return InputError(f"{name} must be {_describe_type(annotation)}, not {short_repr(value)}")


def _describe_type(annotation: Any) -> str:
    """Say in words what a setting of this type takes."""
    words_by_type = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    if annotation in words_by_type:
        return words_by_type[annotation]
    if typing.get_origin(annotation) is typing.Literal:
        return "one of " + ", ".join(repr(choice) for choice in typing.get_args(annotation))
    return f"of the type {annotation}".replace("typing.", "")


def typed_value(name: str, annotation: Any, value: Any) -> Any:
    """Return a value from Python or from a file as its setting's type, such as a list as a tuple.

    Raises:
        InputError: if it is no value of that type.
    """
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list) and typing.get_origin(annotation) is tuple:  # as files hold one
        value = tuple(value)
    if _has_type(value, annotation):
        return value
    # Nearly any value can be written as words, so these two types would take it.
    is_text = isinstance(value, str | os.PathLike)
    if annotation is bool or (annotation is str and not is_text):
        raise _type_error(name, annotation, value)

    takes_integers = annotation is int or int in typing.get_args(annotation)
    return parse_value(name, annotation, _as_words(value, takes_integers))


def _has_type(value: Any, annotation: Any) -> bool:
    """Return whether a value is plainly of a type, so that it need not be converted."""
    arguments = typing.get_args(annotation)
    if typing.get_origin(annotation) is typing.Literal:
        return isinstance(value, str) and value in arguments
    if isinstance(value, tuple) and Ellipsis in arguments:
        return all(_has_type(item, arguments[0]) for item in value)
    return type(value) is annotation


def _as_words(value: Any, takes_integers: bool) -> list[str]:
    """Return a value as it would be typed after its flag."""
    if isinstance(value, list | tuple):
        words = []
        for item in value:
            words.extend(_as_words(item, takes_integers))
        return words
    if isinstance(value, enum.Enum):
        return [value.name]
    if takes_integers and isinstance(value, float) and value.is_integer():  # such as 1e6
        return [str(int(value))]
    return [str(value)]
