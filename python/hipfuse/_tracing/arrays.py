"""Arrays that share storage as a library's do. A write replaces the term that all its views read."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hipfuse import _ops as ops
from hipfuse._host.script import Node
from hipfuse._host.sizes import Dim, Shape, hint, same
from hipfuse._ops import Cut, DType, Term
from hipfuse._tracing import steps as view_steps
from hipfuse._tracing.steps import Broadcast, Part, Permuted, Reshaped, Retyped, Sliced, Step

NEVER = 2**62


class Write(NamedTuple):
    steps: tuple[Step, ...]
    value: Term  # as the view sees it
    cuts: tuple[Cut, ...] | None  # the box of the storage that it lies in; None for all of it
    box: Term  # the contents of that


class Storage:
    """The memory of one array. `source` is where a call finds it, unless the function itself made it."""

    def __init__(self, term: Term, strides: Shape, source: Node | None = None) -> None:
        self.term = term
        self.strides = strides
        self.source = source
        self.is_constant = False  # the source is the trace's own, so writes must not reach it
        self.writes: list[Write] = []
        self.written: Term | None = None  # what the last of those made of it
        self.has_new_history = False  # gradients see one of the writes
        # Two sources may overlap only if neither is used after the other is written.
        self.clock: Iterator[int] = itertools.repeat(0)
        self.first_write = NEVER
        self.last_use = 0


class Detachment:
    """Marks an array and its views as hidden from their storage's gradient, both to read and to write."""

    history: Term | None = None  # the storage as they see it, if they were written a value with a gradient


class Array:
    """A storage, or a view of one. A front end wraps it in an object with its library's operators."""

    __slots__ = ("_read", "detachment", "dtype", "is_weak", "shape", "steps", "storage", "strides")

    def __init__(
        self, storage: Storage, steps: tuple[Step, ...], shape: Shape, strides: Shape, dtype: DType
    ) -> None:
        self.storage = storage
        self.steps = steps
        self.shape = shape
        self.strides = strides  # in elements; they decide memory orders and what a reshape must copy
        self.dtype = dtype
        self.is_weak = False  # it came from Python numbers alone, and promotes as they do
        self.detachment: Detachment | None = None
        self._read: tuple[Term, Term] | None = None  # the storage's term, and this view of it

    @staticmethod
    def of(storage: Storage) -> Array:
        return Array(storage, (), storage.term.shape, storage.strides, storage.term.dtype)

    @staticmethod
    def new(term: Term, order: Sequence[int] | None = None) -> Array:
        """An array with storage of its own. `order` lists the axes slowest first, by default as they come."""
        return Array.of(Storage(term, view_steps.dense_strides(term.shape, order or range(term.ndim))))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def order(self) -> tuple[int, ...]:
        return order_like(self.shape, [self])

    @property
    def term(self) -> Term:
        storage = self.storage
        if storage.term.graph is not ops.active_graph():
            raise TypeError("a traced value was kept from another call of a fused function")
        storage.last_use = next(storage.clock)
        whole = self._whole()
        if self._read is None or self._read[0] is not whole:
            self._read = whole, read_through(storage, whole, self.steps)
        term = self._read[1]
        return (
            term if not whole.graph.notes_gradients or whole.graph.is_recording() else ops.stop_gradient(term)
        )

    def _whole(self) -> Term:
        term = self.storage.term
        if self.detachment is None:
            return term
        history = self.detachment.history
        return ops.stop_gradient(term) if history is None else ops.with_gradient_of(term, lambda: history)

    def is_dense(self, order: Iterable[int]) -> bool:
        """Whether it has no gaps, with the axes in this order, slowest first."""
        span = 1
        for axis in reversed(list(order)):
            if self.shape[axis] != 1 and self.strides[axis] != span:
                return any(dim == 0 for dim in self.shape)
            span *= self.shape[axis]
        return True

    def write(self, value: Term) -> None:
        """`value` has this array's type, and broadcasts to its shape."""
        storage, bases = self.storage, [self._whole()]
        if value.graph is not storage.term.graph:
            raise TypeError("a traced value was kept from another call of a fused function")
        while value.ndim > self.ndim and value.shape[0] == 1:
            value = ops.reshape(value, value.shape[1:])
        written = part = ops.broadcast_to(value, self.shape)
        bases += (read_through(storage, bases[0], self.steps[:count]) for count in range(1, len(self.steps)))
        cuts, box = None, part
        for step, base in zip(reversed(self.steps), reversed(bases), strict=False):
            whole = step.write(base, part)
            cuts, box = (step.cuts, part) if isinstance(step, Sliced) else (None, whole)
            part = whole
        storage.written, storage.term = part, self._as_gradients_see(part)
        storage.writes.append(Write(self.steps, written, cuts, box))
        storage.last_use = next(storage.clock)
        storage.first_write = min(storage.first_write, storage.last_use)

    def _as_gradients_see(self, written: Term) -> Term:
        """A write that is hidden from them changes the elements, and leaves the history."""
        graph, storage = written.graph, self.storage
        if not graph.notes_gradients:
            return written
        if graph.is_recording() and self.detachment is None:
            storage.has_new_history = True
            return written
        if (
            graph.is_recording()
            and self.detachment
            and (self.detachment.history or ops.has_gradient(written))
        ):
            self.detachment.history = written
        return ops.with_gradient_of(written, lambda: storage.term)

    def _sharing(self, steps: tuple[Step, ...], shape: Shape, strides: Shape, dtype: DType) -> Array:
        made = Array(self.storage, steps, shape, strides, dtype)
        made.detachment = self.detachment or (
            None if self.storage.term.graph.is_recording() else Detachment()
        )
        return made

    def _view(self, step: Step, shape: Shape, strides: Shape, dtype: DType | None = None) -> Array:
        return self._sharing((*self.steps, step), shape, strides, dtype or self.dtype)

    def alias(self) -> Array:
        return self._sharing(self.steps, self.shape, self.strides, self.dtype)

    def detached(self) -> Array:
        made = self.alias()
        made.detachment = Detachment()
        return made

    def cut(self, cuts: Sequence[Cut]) -> Array:
        """Takes a cut for each axis."""
        if all(cut.is_all_of(dim) for cut, dim in zip(cuts, self.shape, strict=True)):
            return self.alias()
        strides = tuple(stride * cut.step for cut, stride in zip(cuts, self.strides, strict=True))
        return self._view(Sliced(tuple(cuts)), tuple(cut.length for cut in cuts), strides)

    def sliced(self, axis: int, start: Dim, count: Dim, step: int = 1) -> Array:
        return self.cut(
            [Cut(start, count, step) if at == axis else Cut(0, dim) for at, dim in enumerate(self.shape)]
        )

    def permuted(self, order: Sequence[int]) -> Array:
        if len(order) != self.ndim:
            raise ValueError(f"the axes {tuple(order)} do not match an array with {self.ndim} axes")
        order = ops.normal_axes(tuple(order), self.ndim)
        if order == tuple(range(self.ndim)):
            return self.alias()
        shape, strides = (tuple(each[axis] for axis in order) for each in (self.shape, self.strides))
        return self._view(Permuted(order), shape, strides)

    def broadcast(self, shape: Shape) -> Array:
        shape, added = ops.broadcast_to(self.term, shape).shape, len(shape) - self.ndim
        kept = zip(self.shape, shape[added:], self.strides, strict=True)
        return self._view(
            Broadcast(shape), shape, (0,) * added + tuple(s if same(a, b) else 0 for a, b, s in kept)
        )

    def reshaped(self, shape: Shape) -> Array | None:
        """One dim may be -1. None if a library would have to copy."""
        shape = ops.completed_shape(self.shape, shape)
        if len(shape) == self.ndim and all(map(same, shape, self.shape)):
            return self.alias()
        strides = view_steps.strides_after_reshape(self.shape, self.strides, shape)
        return None if strides is None else self._view(Reshaped(shape), shape, strides)

    def reshaped_or_copied(self, shape: Shape) -> Array:
        return self.reshaped(shape) or Array.new(ops.reshape(self.term, shape))

    def part(self, name: str) -> Array:
        """The `real` or `imag` parts of a complex array."""
        return self._view(Part(name), self.shape, tuple(2 * each for each in self.strides), self.dtype.real)

    def retyped(self, dtype: DType) -> Array:
        old, new = self.dtype.itemsize, dtype.itemsize
        if old == new:
            return self._view(Retyped(dtype), self.shape, self.strides, dtype)
        if not self.shape or (self.shape[-1] != 1 and self.strides[-1] != 1):
            raise ValueError(
                "to be viewed as a type of another size, an array's last axis must be contiguous"
            )
        strides = (*(each * old // new for each in self.strides[:-1]), 1)
        return self._view(Retyped(dtype), ops.reinterpret(self.term, dtype).shape, strides, dtype)


def read_through(storage: Storage, whole: Term, steps: tuple[Step, ...]) -> Term:
    """What was last written through the same steps need not be put into the storage and cut out again."""
    term, done = whole, 0
    if whole is storage.written:
        last, written, *_ = storage.writes[-1]
        if view_steps.is_same_step(last, steps[: len(last)]):
            term, done = written, len(last)
    for step in steps[done:]:
        term = step.read(term)
    return term


def order_like(shape: Shape, arrays: Iterable[Array]) -> tuple[int, ...]:
    """The order of axes that NumPy gives an elementwise result: the operands', where they agree on one."""
    rank = len(shape)
    rows = [
        [0] * (rank - each.ndim)
        + [abs(hint(s)) if hint(d) != 1 else 0 for d, s in zip(each.shape, each.strides, strict=True)]
        for each in arrays
        if 1 < each.ndim <= rank
    ]
    fastest_first: list[int] = []
    for axis in reversed(range(rank)):
        place = len(fastest_first)
        for earlier in reversed(range(place)):
            other = fastest_first[earlier]
            votes = [row[other] > row[axis] for row in rows if row[axis] and row[other]]
            if votes and not all(votes):
                break
            place = earlier if votes else place
        fastest_first.insert(place, axis)
    return tuple(reversed(fastest_first))


def order_without(array: Array, axes: Sequence[int], keepdims: bool) -> tuple[int, ...]:
    """The order of a reduction's result: that of the axes which remain."""
    order = order_like(array.shape, [array])
    if keepdims:
        return order
    kept = [axis for axis in range(array.ndim) if axis not in axes]
    return tuple(kept.index(axis) for axis in order if axis not in axes)
