"""What a function's code can reach, as far as its names tell. That decides how another tracer records it."""

import dataclasses
import functools
import types
from collections.abc import Iterable
from typing import Any

import torch

from hipfuse._calls.function import Function
from hipfuse._outside.code import facts_of, is_empty, is_library


@dataclasses.dataclass
class Reach:
    has_tensors: bool = False  # other than its arguments
    has_our_names: bool = False  # so it cannot run undecorated


def _parts(value: Any, names: set[str]) -> Iterable[Any]:
    if isinstance(value, Function):
        return [value._function]
    if isinstance(value, types.FunctionType):
        cells = (cell.cell_contents for cell in value.__closure__ or () if not is_empty(cell))
        if is_library(value.__globals__.get("__name__")):  # a cell of ours holds the function of `grad`
            return [getattr(value, "__wrapped__", None), *(cells if _is_ours(value) else ())]
        own = facts_of(value.__code__).names
        names |= own
        return [*cells, value.__defaults__, value.__kwdefaults__, *map(value.__globals__.get, own)]
    if isinstance(value, types.MethodType | functools.partial | property):
        return [
            getattr(value, name, None)
            for name in ("__func__", "__self__", "func", "args", "keywords", "fget")
        ]
    if isinstance(value, tuple | list | dict):
        return value.values() if isinstance(value, dict) else value
    if isinstance(value, torch.nn.Module):
        names |= {"forward", "_parameters", "_buffers", "_modules"}
    elif isinstance(value, types.ModuleType) and is_library(value.__name__):
        return ()
    owners = (value, *(value if isinstance(value, type) else type(value)).__mro__)
    return [
        each for owner in owners for name, each in getattr(owner, "__dict__", {}).items() if name in names
    ]


def _is_ours(value: Any) -> bool:
    module = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None)
    return (
        isinstance(value, types.ModuleType | types.FunctionType)
        and str(module).partition(".")[0] == "hipfuse"
    )


def reach_of(*roots: Any) -> Reach:
    names, known = {"__call__"}, 0
    seen: dict[int, Any] = {}
    while known != (
        known := len(names)
    ):  # a name that is found late may be an attribute of what was seen early
        pending, seen = list(roots), {}
        while pending:
            if id(value := pending.pop()) not in seen:
                seen[id(value)] = value
                pending += () if isinstance(value, torch.Tensor) else _parts(value, names)
    return Reach(
        any(isinstance(each, torch.Tensor) for each in seen.values()),
        "astype" in names or any(map(_is_ours, seen.values())),
    )
