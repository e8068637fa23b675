"""A call's arguments and results as flat lists, which an operator can take. Dynamo runs `flatten`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from hipfuse import _ops as ops
from hipfuse._torch.values import Dims, Extreme, Traced
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.trace import current_trace

Spec = tuple[Any, ...]  # a literal: a word for the kind of value, and what that kind needs


def flatten(value: Any, leaves: list[Any], objects: list[Any]) -> Spec:
    """Tensors and numbers go to `leaves`, and what no literal can describe goes to `objects`."""
    if value is None or isinstance(value, (bool, str)):
        return "constant", value
    if isinstance(value, torch.dtype):
        return "dtype", str(value).removeprefix("torch.")
    if isinstance(value, ops.DType):
        return "dtype", value.name
    if isinstance(value, torch.device):
        return "device", str(value)
    if isinstance(value, (torch.Tensor, int, float, torch.SymInt, torch.SymFloat)):
        leaves.append(value)
        return "leaf", len(leaves) - 1
    if (
        isinstance(value, (np.ndarray, np.generic))
        and value.ndim == 0
        and torch.compiler.is_dynamo_compiling()
    ):
        leaves.append(torch.as_tensor(value))  # Dynamo has made a tensor of NumPy's scalar
        return "number", len(leaves) - 1
    if type(value) in (tuple, list, torch.Size):
        return "list" if type(value) is list else "tuple", tuple(
            [flatten(each, leaves, objects) for each in value]
        )
    if type(value) is dict and all([isinstance(key, (str, int)) for key in value]):
        return "dict", tuple([flatten(each, leaves, objects) for each in value.values()]), tuple(value)
    objects.append(value)
    return "object", len(objects) - 1


def number_places(spec: Spec) -> list[int]:
    if spec[0] in ("tuple", "list", "dict"):
        return [place for each in spec[1] for place in number_places(each)]
    return [spec[1]] if spec[0] == "number" else []


def _rebuilt(
    spec: Spec, leaves: Sequence[Any], objects: Sequence[Any], containers: list[tuple[Any, Any]]
) -> Any:
    kind, what = spec[:2]
    if kind in ("leaf", "number"):
        return leaves[what]
    if kind == "object":
        trace = current_trace()
        return trace.see(objects[what], trace.script.constant(objects[what]), type(objects[what]).__name__)
    if kind in ("constant", "dtype", "device"):
        return what if kind == "constant" else getattr(torch, what) if kind == "dtype" else torch.device(what)
    items = [_rebuilt(each, leaves, objects, containers) for each in what]
    if kind == "tuple":
        return tuple(items)
    made = items if kind == "list" else dict(zip(spec[2], items, strict=True))
    containers.append((made, _identities(made)))
    return made


def _identities(container: Any) -> list[Any]:
    return [
        (key, id(each))
        for key, each in (container.items() if type(container) is dict else enumerate(container))
    ]


def _with_plain_tuples(value: Any) -> Any:
    if isinstance(value, Extreme):
        return value._real(tuple(value))
    return tuple(value) if isinstance(value, Dims) else value


def _into(out: Any, result: Any) -> Any:
    if out is None:
        return result
    array = current_trace().library.array_of(result)
    if out.shape != array.shape:
        raise ValueError(
            f"out has the shape {ops.shown(out.shape)}, but the result has {ops.shown(array.shape)}"
        )
    if not torch.can_cast(result.dtype, out.dtype):
        raise TypeError(f"out has the type {out.dtype}, but the result is {result.dtype}")
    return out.copy_(result)


def traced_call(
    fused: Any, spec: Spec, leaves: Sequence[Any], objects: Sequence[Any] = ()
) -> tuple[list[Any], Any]:
    """Runs in a trace. The spec is of (args, kwargs, out). Gives the result's leaves and structure."""
    containers: list[tuple[Any, Any]] = []
    args, kwargs, out = _rebuilt(spec, leaves, objects, containers)
    result = fused(*args, **kwargs)
    if any(_identities(container) != before for container, before in containers):
        raise ops.lacking("way to change a list or dict among the arguments while PyTorch traces the call")
    if out is not None:
        outs, is_many = out if isinstance(out, tuple) else (out,), isinstance(result, tuple | list)
        filled = [_into(*pair) for pair in zip(outs, result if is_many else [result], strict=True)]
        result = tuple(filled) if is_many else filled[0]
    found: tuple[list[Any], Any] = pytree.tree_flatten(pytree.tree_map(_with_plain_tuples, result))
    return found


def new_arrays(results: Sequence[Any]) -> dict[Any, Array]:
    """By storage, what the operator must write: a result itself, or the storage that several are views of."""
    found: dict[Any, Array] = {}
    for each in {id(each): each for each in results if isinstance(each, Traced)}.values():
        storage = each._array.storage
        if storage.source is None:
            found[storage] = Array.of(storage) if storage in found else each._array
    return found


def form_of(results: Sequence[Any], leaves: Sequence[Any]) -> str:
    """What a graph of PyTorch's takes for granted of a call, but for the shapes."""
    storages = [each._array.storage if isinstance(each, Traced) else None for each in leaves]

    def described(value: Any) -> Any:
        if not isinstance(value, Traced):
            return None if isinstance(value, int) and not isinstance(value, bool) else value
        array = value._array
        return array.dtype.name, array.storage in storages and storages.index(array.storage)

    return repr(([*map(described, results)], [bool(each and each.writes) for each in storages]))
