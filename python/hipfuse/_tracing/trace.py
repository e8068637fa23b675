"""One run of a function on traced arrays."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

from hipfuse import _native
from hipfuse import _ops as ops
from hipfuse._host.script import Node, Script
from hipfuse._host.sizes import Dim, Shape
from hipfuse._tracing.arrays import Array, Storage
from hipfuse._tracing.history import History
from hipfuse._tracing.library import CPU, CUDA, ROCM, Library

_BACK_ENDS = {CPU: "cpu", CUDA: "cuda", ROCM: "hip"}


class Layout(NamedTuple):
    address: int
    device: str  # as the runtime names it
    dtype: ops.DType
    shape: Shape
    strides: Shape  # in elements, and 0 on an axis of length 1


def layout_of(library: Library, array: Any) -> Layout:
    address, kind, index, dtype, shape, strides, unit = library.describe(array)
    if len(shape) + (dtype.kind == "complex") > _native.MAX_RANK:
        raise ValueError(f"an array has {len(shape)} axes; the limit is {_native.MAX_RANK}")
    for dim, stride in zip(shape, strides, strict=True):
        if stride % unit and dim > 1:
            raise ValueError(
                f"an array has a stride of {stride} bytes, which is no multiple of its elements' size"
            )
    used = tuple(stride // unit if dim > 1 else 0 for dim, stride in zip(shape, strides, strict=True))
    return Layout(address, f"{_BACK_ENDS[kind]}:{index}", dtype, tuple(shape), used)


class Check(NamedTuple):
    """An error that depends on the data. A call raises it once its kernels have run."""

    has_failed: Array  # one bool
    kind: type[Exception]
    message: str


class Input(NamedTuple):
    node: Node
    real: Any
    name: str
    storage: Storage
    tensor: int
    term: ops.Term  # before any write


def _symbolic_strides(layout: Layout, shape: Shape) -> Shape:
    """An axis that follows another without a gap does so in each call that the trace serves."""
    strides, span, known = list(layout.strides), 1, 1
    for axis in sorted(range(len(shape)), key=lambda axis: abs(layout.strides[axis])):
        if stride := layout.strides[axis]:
            strides[axis] = span if stride == known else -span if stride == -known else stride
            span, known = strides[axis] * shape[axis], stride * layout.shape[axis]
    return tuple(strides)


class Trace:
    def __init__(
        self, name: str, library: Library, example: Any, example_name: str, history: History
    ) -> None:
        self.library = library
        self.example = example  # one of the call's arrays
        self.example_name = example_name
        self.device = layout_of(library, example).device
        self.history = history
        self.script = Script(library.foreign_call)
        self.graph = ops.Graph(name, self.script)
        self.graph.varying_literals = history.varying_literals
        self.inputs: list[Input] = []
        self.kept_apart: list[tuple[str, str]] = []  # inputs with one memory, which autograd tells apart
        self.checks: list[Check] = []
        self.python_bools: dict[int, object] = {}  # by id: stand-ins that were not tested for truth
        self.strides_vary = False
        self.notes: dict[object, Any] = {}  # for the front end
        self.see_function: Callable[[Any], Any] = lambda function: function  # has what it reads watched
        self.see: Callable[[Any, Node, str], Any] = lambda value, _node, _name: value  # the watcher's
        self._clock = itertools.count(1)
        self._by_layout: dict[Layout, Input] = {}
        self._constants: dict[int, Array] = {}

    @property
    def merges_inputs(self) -> bool:
        """A graph that is saved has an input for each parameter, whatever the example was."""
        return not self.graph.stands_alone

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        token = current.set(self)
        try:
            with ops.recording(self.graph):
                yield
        finally:
            current.reset(token)

    def fail_if(self, condition: ops.Term, kind: type[Exception], message: str) -> None:
        self.checks.append(Check(Array.new(ops.any(condition, range(condition.ndim))), kind, message))

    def release(self) -> None:
        self.example, self.inputs, self._by_layout, self.notes = None, [], {}, {}

    def can_take(self, array: Any) -> bool:
        try:
            return self.library.owns(array) and layout_of(self.library, array).device == self.device
        except (TypeError, ValueError):
            return False

    def check_device(self, layout: Layout, name: str) -> Layout:
        if layout.device != self.device:
            raise ValueError(
                f"mixed devices: {self.example_name} is on {self.device}, but {name} is on {layout.device}"
            )
        return layout

    def _dim(self, key: object, length: int) -> Dim:
        varies = self.history.has_changed(key, length) and length > 1
        return self.graph.symbols.dim(self.graph.builder.symbol(length, 2)) if varies else length

    def note_strides(self, node: Node, layout: Layout) -> None:
        order = tuple(sorted(range(len(layout.shape)), key=layout.strides.__getitem__))
        self.strides_vary |= self.history.has_changed(
            (node.path, layout.dtype, layout.shape, order), layout.strides
        )

    def input(self, array: Any, node: Node, name: str) -> Array:
        """The array that each call finds at the node."""
        library, script = self.library, self.script
        script.require_type(node, type(array))
        library.admit(self, node, array)
        layout = self.check_device(layout_of(library, array), name)
        twin = self._by_layout.get(layout) if self.merges_inputs and 0 not in layout.shape else None
        if twin and library.can_merge(twin.real, array):
            script.require_is(script.call(library.reader.is_same_memory, twin.node, node), True)
            return Array.of(twin.storage)
        if twin:
            self.kept_apart.append((twin.name, name))

        shape = layout.shape
        if node.payload is None:
            shape = tuple(
                self._dim((node.path, layout.dtype, len(shape), axis), dim) for axis, dim in enumerate(shape)
            )
            self.note_strides(node, layout)
        term, tensor = ops.declare_input(name, layout.dtype, shape, layout.strides)
        storage = Storage(term, _symbolic_strides(layout, shape), node)
        storage.clock = self._clock
        self.inputs.append(Input(node, array, name, storage, tensor, term))
        self._by_layout[layout] = self.inputs[-1]
        return Array.of(storage)

    def constant(self, array: Any) -> Array:
        """A real array of the library that turned up while tracing. The trace keeps it."""
        if id(array) not in self._constants:
            made = self.input(array, self.script.constant(array), f"constant_{len(self._constants)}")
            assert made.storage.source is not None
            made.storage.is_constant = made.storage.source.payload is not None
            self._constants[id(array)] = made
        return self._constants[id(array)]


current: ContextVar[Trace | None] = ContextVar("hipfuse_trace", default=None)


def current_trace() -> Trace:
    if (trace := current.get()) is None:
        raise TypeError("hipfuse's operations work only inside a function decorated with hipfuse.fuse")
    return trace
