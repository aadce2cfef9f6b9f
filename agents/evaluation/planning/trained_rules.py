"""Finding the rules that a stored network trained on, without loading the network."""

from p13agents.loading.names import as_path, built_in_name
from p13agents.runs import layout
from p13agents.support.paths import path_exists
from p13agents.support.storage import report_damage_in
from p13agents.support.weights import WEIGHTS_SUFFIXES, read_description
from p13env import Rules


def trained_rules_of(spec: object) -> Rules | None:
    """Return the rules in the description of a run's weights, or None if there are none.

    Args:
        spec: Any agent or stored result. Only a run's folder, or a weights file, has such rules.

    Raises:
        InputError: If the description is damaged.
    """
    path = None if built_in_name(spec) else as_path(spec)
    if path is None:
        return None
    is_weights_file = path.suffix in WEIGHTS_SUFFIXES and path.is_file()
    weights_path = path if is_weights_file else path / layout.BEST_WEIGHTS

    description_path = weights_path.with_suffix(".json")
    tensors_path = weights_path.with_suffix(".safetensors")
    if not path_exists(description_path) or not path_exists(tensors_path):
        return None
    stored_rules = read_description(description_path).get("rules")
    with report_damage_in(description_path):
        return None if stored_rules is None else Rules(**stored_rules)
