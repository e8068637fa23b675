"""The table of lowerings, and the forms that follow from each: in place, with `out`, and over lists."""

from collections.abc import Callable
from typing import Any, TypeVar

from hipfuse import _ops as ops
from hipfuse._ops import Term
from hipfuse._torch.aten.operands import arranged, can_cast, stored
from hipfuse._tracing.arrays import Array

_Function = TypeVar("_Function", bound=Callable[..., Any])

# By ATen's names, one function for all overloads. A Term that it gives becomes a new row-major array.
LOWERINGS: dict[str, Callable[..., Any]] = {}
POINTWISE: set[str] = set()  # their Terms take the operands' memory order
NO_GRADIENT: set[str] = set()  # no gradient flows through them

_SYNONYMS = {"axis": "dim", "keepdims": "keepdim", "x2": "other", "ddof": "correction"}
_FIRST = ("condition", "input", "self", "x", "a", "x1")
_PLACEMENT = ("device", "layout", "pin_memory", "non_blocking", "requires_grad")


def lowers(names: str, *tags: set[str]) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        LOWERINGS.update(dict.fromkeys(names.split(), function))
        for tag in tags:
            tag.update(names.split())
        return function

    return register


def is_lowered(name: str) -> bool:
    name = name.removeprefix("_foreach_")
    return name in LOWERINGS or name.removesuffix("_") in LOWERINGS


def _as_arrays(result: Any) -> Any:
    if type(result) in (tuple, list):
        return type(result)(map(_as_arrays, result))
    return Array.new(result) if type(result) is Term else result


def _store(name: str, result: Array, target: Array) -> Array:
    if not can_cast(result.dtype, target.dtype):
        raise RuntimeError(f"the {result.dtype.name} result of {name} cannot be cast to {target.dtype.name}")
    if result.shape != target.shape:
        raise RuntimeError(
            f"{name} gives the shape {ops.shown(result.shape)}, but writes to {ops.shown(target.shape)}"
        )
    target.write(stored(result, target.dtype))
    return target


def _over_lists(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    count = len(args[0])
    if any(isinstance(each, list | tuple) and len(each) != count for each in args):
        raise RuntimeError(f"the lists of _foreach_{name} differ in length")
    if name.startswith("addc") and isinstance(args[-1], Array):  # it has a factor for each entry
        raise ops.lacking(f"_foreach_{name} with a tensor of scalars")
    rows = [[each[at] if isinstance(each, list | tuple) else each for each in args] for at in range(count)]
    results = tuple(lower(name, tuple(row), kwargs) for row in rows)
    return args[0] if name.endswith("_") else results


def lower(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Takes the arguments of ATen's schema or of PyTorch's function. It may give an operand itself."""
    if name.startswith("_foreach_"):
        return _over_lists(name.removeprefix("_foreach_"), args, kwargs)
    options = {_SYNONYMS.get(key, key): each for key, each in kwargs.items() if key not in _PLACEMENT}
    for key in _FIRST:
        args = (*args, options.pop(key)) if key in options else args
    out = options.pop("out", None)
    if name not in LOWERINGS:
        name, out = name.removesuffix("_"), args[0]
    result = LOWERINGS[name](*args, **options)
    if name in POINTWISE and type(result) is Term:
        result = arranged(result, *args, *options.values())
    result = _as_arrays(result)
    if out is None or result is out:
        return result
    if isinstance(out, Array):
        return _store(name, result, out)
    return tuple(_store(name, *pair) for pair in zip(result, out, strict=True))
