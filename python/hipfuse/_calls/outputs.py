"""The memory that a call's kernels write: new arrays, `out`, and the arrays that the function changed."""

import itertools
from collections import Counter
from typing import Any, NamedTuple

from hipfuse import _ops as ops
from hipfuse._host.script import Node
from hipfuse._host.sizes import Shape, hint
from hipfuse._ops import Cut, DType, Term
from hipfuse._tracing.arrays import Array, Storage, Write
from hipfuse._tracing.steps import dense_strides, is_same_step
from hipfuse._tracing.trace import Input, Trace, layout_of

_MOST_BOXES = 32  # each pair of them is compared
_KINDS = {"bool": 0, "unsigned": 1, "signed": 1, "floating": 2, "complex": 3}


class NewArray(NamedTuple):
    node: Node
    tensor: int
    dtype: DType
    shape: Shape
    strides: Shape
    term: Term


class Target(NamedTuple):
    """An array of the caller's, or a box within one."""

    node: Node
    real: Any
    tensor: int
    cuts: tuple[Cut, ...] | None


def _are_apart(a: tuple[Cut, ...], b: tuple[Cut, ...]) -> bool:
    def ends(cut: Cut) -> tuple[int, int]:
        last = cut.start + (cut.length - 1) * cut.step
        return (cut.start, last) if cut.step > 0 else (last, cut.start)

    def misses(first: Cut, second: Cut) -> bool:
        is_interleaved = first.step == second.step and (first.start - second.start) % first.step != 0
        return is_interleaved or ends(first)[1] < ends(second)[0] or ends(second)[1] < ends(first)[0]

    return any(map(misses, a, b))


def _boxes(storage: Storage) -> list[Write] | None:
    """The last write to each box, if the boxes are apart. Then the rest need not be touched."""
    last: list[Write] = []
    for write in reversed(storage.writes):
        if write.cuts is None or len(last) > _MOST_BOXES:
            return None
        if not any(is_same_step(write.cuts, each.cuts) for each in last):
            last.append(write)
    return (
        last
        if all(_are_apart(a.cuts or (), b.cuts or ()) for a, b in itertools.combinations(last, 2))
        else None
    )


class Outputs:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.script = trace, trace.script
        self.new_arrays: list[NewArray] = []
        self.targets: list[Target] = []
        self.given: list[Term] = []  # the results that go to `out`
        self.uses: Counter[Storage] = Counter()  # by how many distinct results
        self._bases: dict[Storage, Node] = {}
        self._results = itertools.count()

    def _declare(self, term: Term, strides: Shape, name: str | None = None) -> int:
        return ops.declare_output(term, name or f"result_{next(self._results)}", strides)

    def new(self, array: Array) -> Node:
        strides = (
            dense_strides(array.shape, array.order) if array.steps or array.storage.source else array.strides
        )
        node, term = self.script.new_array(), array.term
        self.new_arrays.append(
            NewArray(node, self._declare(term, strides), array.dtype, array.shape, strides, term)
        )
        return node

    def node_of(self, array: Array) -> Node:
        """The real array that stands for a traced one after the call."""
        storage = array.storage
        if storage.term.graph is not self.trace.graph:
            raise TypeError("a traced value was kept from another call of a fused function")
        if storage.source is not None and not storage.is_constant and not self.trace.graph.stands_alone:
            node = storage.source
        elif self.uses[storage] <= 1 or storage.source is not None or self.trace.graph.stands_alone:
            return self.new(array)
        else:  # results that share memory must go on doing so
            node = self._bases[storage] = self._bases.get(storage) or self.new(Array.of(storage))
        if array.detachment and array.detachment.history:
            raise ops.lacking(
                "way to return a detached view that was written a value with a gradient; clone it"
            )
        for step in array.steps:
            node = self.trace.library.host_view(self.script, node, step)
        return node

    def give(self, result: Array, out: Any, node: Node, name: str) -> None:
        """Has a result written to an entry of `out`."""
        trace, library = self.trace, self.trace.library
        self.script.require_type(node, type(out))
        library.admit(trace, node, out)
        library.note_write(trace, node, out)
        layout = trace.check_device(layout_of(library, out), name)
        trace.note_strides(node, layout)
        if layout.shape != ops.shown(result.shape):
            raise ValueError(
                f"{name} has the shape {layout.shape}, but the result has {ops.shown(result.shape)}"
            )
        if _KINDS[layout.dtype.kind] < _KINDS[result.dtype.kind]:
            raise TypeError(f"{name} has the type {layout.dtype.name}, but the result is {result.dtype.name}")
        self.given.append(result.term)
        self.targets.append(
            Target(node, out, self._declare(ops.cast(self.given[-1], layout.dtype), layout.strides), None)
        )

    def write_back(self, given: Input) -> None:
        storage = given.storage
        if not storage.writes or storage.is_constant:
            return
        self.trace.library.note_write(self.trace, given.node, given.real)
        boxes = None if self.trace.graph.stands_alone else _boxes(storage)
        for cuts, term in [(each.cuts, each.box) for each in boxes] if boxes else [(None, storage.term)]:
            steps = [cut.step for cut in cuts] if cuts else [1] * term.ndim
            strides = tuple(hint(stride) * step for stride, step in zip(storage.strides, steps, strict=True))
            tensor = self._declare(term, strides, f"{given.name}_out")
            self.targets.append(Target(given.node, given.real, tensor, cuts))
