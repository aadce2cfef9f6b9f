"""Turn dataclasses, such as those of the statistics, into the plain data of `summary.json`."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from p13agents.evaluation.statistics.intervals import Estimate

Json = dict[str, Any]

# Keys of a field's metadata.
INLINE = "inline"  # If it is true, the fields of the field's value stand in its place.
INTERVAL_KEY = "interval"  # The JSON key of an estimate's interval, if not "<name>_interval".


def as_json(value: Any) -> Any:
    """Return a value with all its dataclasses turned into dicts, and its tuples into lists.

    A field that holds an `Estimate` becomes two keys: one for its value, which is None for NaN, and
    one for its interval. A field whose default is None is left out while it is None.
    """
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if not dataclasses.is_dataclass(value):
        return value
    entries: Json = {}
    for field in dataclasses.fields(value):
        entries |= _entries_of_field(field, getattr(value, field.name))
    return entries


def _entries_of_field(field: dataclasses.Field, value: Any) -> Json:
    """Return the keys and values that one field adds to its dataclass's JSON object."""
    if isinstance(value, Estimate):
        interval_key = field.metadata.get(INTERVAL_KEY, f"{field.name}_interval")
        return {
            field.name: None if math.isnan(value.value) else value.value,
            interval_key: [value.low, value.high],
        }
    if value is None and field.default is None:
        return {}
    if field.metadata.get(INLINE):
        return as_json(value)
    return {field.name: as_json(value)}
