"""The steps from a storage to a view of it. Each can be read through, and most can be written through."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from hipfuse import _ops as ops
from hipfuse._host.sizes import Dim, Shape, hint, same
from hipfuse._ops import Cut, DType, Term


class Sliced(NamedTuple):
    cuts: tuple[Cut, ...]  # one for each axis

    def read(self, x: Term) -> Term:
        return ops.slices(x, self.cuts)

    def write(self, x: Term, part: Term) -> Term:
        return ops.update_slices(x, self.cuts, part)


class Permuted(NamedTuple):
    order: tuple[int, ...]

    def read(self, x: Term) -> Term:
        return ops.permute(x, self.order)

    def write(self, x: Term, part: Term) -> Term:
        return ops.permute(part, inverse(self.order))


class Reshaped(NamedTuple):
    shape: Shape

    def read(self, x: Term) -> Term:
        return ops.reshape(x, self.shape)

    def write(self, x: Term, part: Term) -> Term:
        return ops.reshape(part, x.shape)


class Broadcast(NamedTuple):
    shape: Shape

    def read(self, x: Term) -> Term:
        return ops.broadcast_to(x, self.shape)

    def write(self, x: Term, part: Term) -> Term:
        if math.prod(self.shape) != math.prod(x.shape):
            raise ValueError("cannot write to a broadcast array: several of its elements share one place")
        return ops.reshape(part, x.shape)


class Part(NamedTuple):
    """The real or the imaginary parts of complex numbers."""

    name: str

    def read(self, x: Term) -> Term:
        return ops.ELEMENTWISE[self.name](x)

    def write(self, x: Term, part: Term) -> Term:
        return ops.make_complex(*((part, ops.imag(x)) if self.name == "real" else (x.real, part)))


class Retyped(NamedTuple):
    """The same bytes as another type. If its size differs, the last axis makes up for that."""

    dtype: DType

    def read(self, x: Term) -> Term:
        return ops.reinterpret(x, self.dtype)

    def write(self, x: Term, part: Term) -> Term:
        return ops.reinterpret(part, x.dtype)


Step: TypeAlias = Sliced | Permuted | Reshaped | Broadcast | Part | Retyped


def is_same_step(a: object, b: object) -> bool:
    """Whether two steps are known to be equal, whatever the symbols are."""
    if isinstance(a, tuple) and isinstance(b, tuple):
        return type(a) is type(b) and len(a) == len(b) and all(map(is_same_step, a, b))
    return same(a, b) if isinstance(a, int) and isinstance(b, int) else type(a) is type(b) and a == b


def inverse(order: Sequence[int]) -> tuple[int, ...]:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


def dense_strides(shape: Shape, order: Sequence[int]) -> Shape:
    """`order` lists the axes, slowest first."""
    strides, span = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = span
        span = span * shape[axis] if hint(shape[axis]) else span
    return tuple(strides)


def strides_after_reshape(shape: Shape, strides: Shape, new: Shape) -> Shape | None:
    """None if no strides give the elements in the new shape, so that a library would copy them."""
    if any(hint(dim) == 0 for dim in shape):
        return dense_strides(new, range(len(new)))
    runs: list[
        list[Dim]
    ] = []  # the length and the stride of each set of axes that acts as one, fastest first
    for dim, stride in zip(reversed(shape), reversed(strides), strict=True):
        if hint(dim) == 1 and dim == 1:
            continue
        if runs and stride == runs[-1][0] * runs[-1][1]:
            runs[-1][0] *= dim
        else:
            runs.append([dim, stride])
    found: list[Dim] = []
    runs = runs or [[1, 1]]
    taken = 1
    for dim in reversed(new):
        if hint(dim) > 1 and hint(taken) == hint(runs[0][0]) and taken == runs[0][0]:
            runs, taken = runs[1:], 1
        found.append(taken * runs[0][1])
        taken *= dim
        if hint(taken) > hint(runs[0][0]):
            return None
    return tuple(reversed(found))
