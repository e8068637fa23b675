"""Copies where PyTorch has a view that no steps describe.

A write that would tell the two apart is refused. If one is returned, the call takes the true view instead.
"""

import dataclasses
import sys
import traceback
from collections.abc import Callable
from typing import Any

from hipfuse import _ops as ops
from hipfuse._host.sizes import Shape
from hipfuse._outside.code import is_library
from hipfuse._tracing.arrays import Array, Detachment, Storage
from hipfuse._tracing.steps import Reshaped
from hipfuse._tracing.trace import current_trace


@dataclasses.dataclass
class Copy:
    base: Array
    method: Callable[..., Any]  # of tensors, which takes the true view
    arguments: tuple[Any, ...]
    fixed: tuple[Any, ...]  # the same, with each Array's Term at the time
    base_writes: int
    line: str  # the user's, since a write is found only when the function has returned
    own_writes: int = 0  # those that have reached the base

    @property
    def name(self) -> str:
        return "a subscript with a tensor of no axes" if self.method is subscript else self.method.__name__

    def tick(self) -> int:
        if len(self.base.storage.writes) != self.base_writes:
            raise ops.lacking(f"view by {self.name} that is used after its base is written; clone it first")
        return 0


def subscript(tensor: Any, *key: Any) -> Any:
    return tensor[key]


def copies() -> dict[Storage, Copy]:
    found: dict[Storage, Copy] = current_trace().notes.setdefault(Copy, {})
    return found


def users_line() -> str:
    for frame, line in traceback.walk_stack(sys._getframe()):
        if not is_library(dict.get(frame.f_globals, "__name__")):
            return f"{frame.f_code.co_filename}, line {line}, in {frame.f_code.co_name}"
    return "in PyTorch"


def copied_view(
    contents: ops.Term, strides: Shape, method: Callable[..., Any], base: Array, *arguments: Any
) -> Array:
    """Stands for `method(base, *arguments)`, whose strides these are."""
    made = Array.new(contents)
    fixed = tuple(each.term if isinstance(each, Array) else each for each in arguments)
    copy = Copy(base, method, arguments, fixed, len(base.storage.writes), users_line())
    copies()[made.storage] = copy
    made.storage.clock = iter(copy.tick, None)  # each use of a storage reads its clock
    # With a step, the strides decide only what PyTorch would do, and not the layout of an output.
    view = Array(made.storage, (Reshaped(made.shape),), made.shape, strides, made.dtype)
    view.detachment = base.alias().detachment and Detachment()
    return view


def note_assignment(target: Array, key: tuple[Any, ...], value: object) -> None:
    """As at the end of `x[i] += 1`."""
    copy = copies().get(value.storage) if isinstance(value, Array) else None
    if (
        isinstance(value, Array)
        and copy
        and (copy.base, copy.method, copy.arguments) == (target, subscript, key)
    ):
        copy.own_writes = len(value.storage.writes)


def check_writes() -> None:
    for storage, copy in copies().items():
        if len(storage.writes) != copy.own_writes:
            raise ops.lacking(f"write through a view by {copy.name}; assign to its base ({copy.line})")
