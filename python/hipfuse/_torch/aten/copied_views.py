"""Copies where PyTorch has a view that no steps describe. A use that tells the two apart is refused."""

import dataclasses
import sys
import traceback

from hipfuse import _ops as ops
from hipfuse._outside.code import is_library
from hipfuse._tracing.arrays import Array, Storage
from hipfuse._tracing.trace import current_trace

BY_TENSOR = "a subscript with a tensor of no axes"
CONJUGATE = "conj"


@dataclasses.dataclass
class _Copy:
    name: str
    base: Storage
    base_writes: int
    line: str  # the user's, since a write is found only when the function has returned
    key: tuple[object, ...] | None  # the subscript that took it
    own_writes: int = 0  # those that have reached the base

    def tick(self) -> int:
        if len(self.base.writes) != self.base_writes:
            raise ops.lacking(f"view by {self.name} that is used after its base is written; clone it first")
        return 0


def _copies() -> dict[Storage, _Copy]:
    found: dict[Storage, _Copy] = current_trace().notes.setdefault(_Copy, {})
    return found


def users_line() -> str:
    for frame, line in traceback.walk_stack(sys._getframe()):
        if not is_library(dict.get(frame.f_globals, "__name__")):
            return f"{frame.f_code.co_filename}, line {line}, in {frame.f_code.co_name}"
    return "in PyTorch"


def copied_view(name: str, base: Array, contents: ops.Term, key: tuple[object, ...] | None = None) -> Array:
    made = Array.new(contents, base.order if name == CONJUGATE else None)
    copy = _copies()[made.storage] = _Copy(
        name, base.storage, len(base.storage.writes), users_line(), key and (base, *key)
    )
    made.storage.clock = iter(copy.tick, None)  # each use of a storage reads its clock
    return made


def note_assignment(target: Array, key: tuple[object, ...], value: object) -> None:
    """As at the end of `x[i] += 1`."""
    if isinstance(value, Array) and (copy := _copies().get(value.storage)) and copy.key == (target, *key):
        copy.own_writes = len(value.storage.writes)


def check_writes() -> None:
    for storage, copy in _copies().items():
        if len(storage.writes) != copy.own_writes:
            raise ops.lacking(
                f"write through a view by {copy.name}; assign to its base instead ({copy.line})"
            )


def check_result(array: Array) -> None:
    if (
        (copy := _copies().get(array.storage))
        and copy.base.source
        and copy.name not in (BY_TENSOR, CONJUGATE)
    ):
        raise ops.lacking(
            f"way to return an argument's view by {copy.name}; return a clone of it ({copy.line})"
        )
