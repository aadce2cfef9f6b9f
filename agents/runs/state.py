"""Storing the state that a method names, without pickle, so that resuming runs nobody's code.

A state is packed as a *tree* of JSON, in which each array is replaced by the name of a tensor.
The tensors hold the arrays' bytes, so they take any dtype and any value, infinity included.

To restore a value, the method first makes a *fresh* one, as a new run would. What can be changed in
place then is: networks, optimisers, generators, arrays, lists and dictionaries. So the method's
other references to them stay good. All else is replaced.

torch and JAX are never imported here. A value can only be theirs if they are loaded already.
"""

import collections
import sys
from typing import Any

import numpy as np

from p13agents.support.weights import Tensors
from p13env import InputError

_JSON_TYPES = (type(None), bool, int, float, str)
_DTYPE_KINDS_OF_NO_NUMBERS = "OSU"  # objects, bytes and text


def pack_state(value: Any, tensors: Tensors) -> Any:
    """Return a value's tree, and add copies of its arrays to `tensors`.

    Raises:
        InputError: if some part of the value is of a kind that cannot be stored.
    """
    if type(value) in _JSON_TYPES:
        return value
    if hasattr(value, "state_dict") and hasattr(value, "load_state_dict"):
        return {"kind": "state_dict", "state": pack_state(value.state_dict(), tensors)}
    if isinstance(value, np.random.Generator):
        return {"kind": "numpy_generator", "state": pack_state(value.bit_generator.state, tensors)}
    if _is_instance(value, "torch", "Generator"):
        return {"kind": "torch_generator", "state": pack_state(value.get_state(), tensors)}

    if isinstance(value, np.ndarray | np.generic):
        kind = "numpy" if isinstance(value, np.ndarray) else "numpy_scalar"
        return {"kind": kind, **_pack_array(np.asarray(value), tensors)}
    if _is_instance(value, "torch", "Tensor"):
        return _pack_torch_tensor(value, tensors)
    if _is_instance(value, "jax", "Array"):
        return _pack_jax_array(value, tensors)
    return _pack_container(value, tensors)


def _is_instance(value: Any, library: str, class_name: str) -> bool:
    """Return whether a value is of a library's class, without importing the library."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, getattr(module, class_name))


def _pack_array(array: np.ndarray, tensors: Tensors) -> dict[str, Any]:
    """Add an array's bytes to `tensors`, and return what it takes to find and read them."""
    if array.dtype.kind in _DTYPE_KINDS_OF_NO_NUMBERS or array.dtype.fields:
        raise InputError(f"an array of {array.dtype} cannot be stored: use arrays of numbers")
    name = str(len(tensors))
    tensors[name] = np.frombuffer(array.tobytes(), np.uint8)
    return {"tensor": name, "dtype": array.dtype.name, "shape": list(array.shape)}


def _pack_torch_tensor(tensor: Any, tensors: Tensors) -> dict[str, Any]:
    """Pack a tensor through its bytes, since NumPy lacks some of torch's dtypes."""
    torch = sys.modules["torch"]
    as_bytes = tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
    return {
        "kind": "torch",
        **_pack_array(as_bytes, tensors),
        "dtype": str(tensor.dtype).removeprefix("torch."),
        "shape": list(tensor.shape),
        "device": str(tensor.device),
    }


def _pack_jax_array(array: Any, tensors: Tensors) -> dict[str, Any]:
    """Pack an array of JAX, which may be one of random keys."""
    jax = sys.modules["jax"]
    if jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key):
        numbers = _pack_array(np.asarray(jax.random.key_data(array)), tensors)
        return {"kind": "jax_key", **numbers, "impl": str(jax.random.key_impl(array))}
    return {"kind": "jax", **_pack_array(np.asarray(array), tensors)}


def _pack_container(value: Any, tensors: Tensors) -> dict[str, Any]:
    """Pack a dictionary, a sequence or any other of JAX's pytrees."""
    if isinstance(value, dict):
        keys = [pack_state(key, tensors) for key in value]
        items = [pack_state(item, tensors) for item in value.values()]
        return {"kind": "dict", "keys": keys, "items": items}
    if isinstance(value, list | collections.deque):
        return {"kind": "list", "items": [pack_state(item, tensors) for item in value]}
    if isinstance(value, tuple):
        items = [pack_state(item, tensors) for item in value]
        return {"kind": "tuple", "items": items, "fields": getattr(value, "_fields", None)}

    jax = sys.modules.get("jax")
    if jax is not None and not jax.tree_util.all_leaves([value]):
        return {"kind": "pytree", "state": pack_state(jax.tree.leaves(value), tensors)}
    raise InputError(
        f"a {type(value).__name__} cannot be stored: name its arrays and numbers instead, or give "
        "it the methods state_dict and load_state_dict"
    )


def restore_state(fresh: Any, tree: Any, tensors: Tensors) -> Any:
    """Return the value that `pack_state` packed.

    Args:
        fresh: the same value as a new run has it, or None if there is none. It is changed in place
            and returned, where that is possible.
        tree: what `pack_state` returned.
        tensors: the tensors that it added to.
    """
    if not isinstance(tree, dict):
        return tree
    kind = tree["kind"]
    if "tensor" in tree:
        return _restore_array(fresh, tree, tensors[tree["tensor"]])
    if kind == "dict":
        return _restore_dict(fresh, tree, tensors)
    if "items" in tree:
        return _restore_sequence(fresh, tree, tensors)

    state = restore_state(None, tree["state"], tensors)
    if kind == "pytree":
        jax = sys.modules["jax"]
        return jax.tree.unflatten(jax.tree.structure(fresh), state)
    if kind == "numpy_generator":
        fresh.bit_generator.state = state
    elif kind == "torch_generator":
        fresh.set_state(state)
    else:
        fresh.load_state_dict(state)
    return fresh


def _restore_array(fresh: Any, tree: dict[str, Any], as_bytes: np.ndarray) -> Any:
    """Restore an array of any of the three libraries."""
    kind = tree["kind"]
    if kind == "torch":
        return _restore_torch_tensor(fresh, tree, as_bytes)

    array = as_bytes.view(tree["dtype"]).reshape(tree["shape"]).copy()
    if kind == "jax_key":
        return sys.modules["jax"].random.wrap_key_data(array, impl=tree["impl"])
    if kind == "jax":
        return sys.modules["jax"].numpy.asarray(array)
    if kind == "numpy_scalar":
        return array[()]
    if isinstance(fresh, np.ndarray) and fresh.flags.writeable and _are_alike(fresh, array):
        fresh[...] = array
        return fresh
    return array


def _restore_torch_tensor(fresh: Any, tree: dict[str, Any], as_bytes: np.ndarray) -> Any:
    """Restore a tensor, on the device of the fresh one, or else on its own if that exists here."""
    torch = sys.modules["torch"]
    dtype = getattr(torch, tree["dtype"])
    tensor = torch.empty(tree["shape"], dtype=dtype)
    tensor.view(-1).view(torch.uint8).numpy()[:] = as_bytes

    if not isinstance(fresh, torch.Tensor):
        device = torch.device(tree["device"])
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        has_device = accelerator is not None and accelerator.type == device.type
        return tensor.to(device.type) if has_device else tensor
    if _are_alike(fresh, tensor):
        fresh.detach().copy_(tensor)
        return fresh
    return tensor.to(fresh.device)


def _are_alike(first: Any, second: Any) -> bool:
    """Return whether two arrays have the same shape and dtype."""
    return bool(first.shape == second.shape and first.dtype == second.dtype)


def _restore_dict(fresh: Any, tree: dict[str, Any], tensors: Tensors) -> dict[Any, Any]:
    """Restore a dictionary."""
    restored = fresh if isinstance(fresh, dict) else {}
    fresh_items = dict(restored)
    restored.clear()
    for key_tree, item_tree in zip(tree["keys"], tree["items"], strict=True):
        key = restore_state(None, key_tree, tensors)
        restored[key] = restore_state(fresh_items.get(key), item_tree, tensors)
    return restored


def _restore_sequence(fresh: Any, tree: dict[str, Any], tensors: Tensors) -> Any:
    """Restore a list, a deque, a tuple or a named tuple."""
    is_sequence = isinstance(fresh, list | collections.deque | tuple)
    fresh_by_index = dict(enumerate(fresh)) if is_sequence else {}
    items = [
        restore_state(fresh_by_index.get(index), item_tree, tensors)
        for index, item_tree in enumerate(tree["items"])
    ]

    if tree["kind"] == "list":
        if not isinstance(fresh, list | collections.deque):
            return items
        fresh.clear()
        fresh.extend(items)
        return fresh
    if tree["fields"] is None:
        return tuple(items)
    if hasattr(fresh, "_fields"):
        return type(fresh)(*items)
    return collections.namedtuple("Restored", tree["fields"])(*items)
