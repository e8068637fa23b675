"""What hipfuse needs of an array library: how to call kernels on its arrays, and how to trace its code."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from hipfuse import _native
from hipfuse import _ops as ops
from hipfuse._host.numbers import Number, is_number
from hipfuse._host.script import Node, Script
from hipfuse._host.sizes import Shape
from hipfuse._ops import DType, Term
from hipfuse._tracing.arrays import Array, order_like
from hipfuse._tracing.steps import Step

Trace: TypeAlias = Any  # it holds a Library, so only subclasses can name its class

# DLPack's numbers for the kinds of device.
CPU, CUDA, ROCM = 1, 2, 10

# Address, kind of device, its index, type, shape, strides, and the units of stride in an element.
Description = tuple[int, int, int, DType, Shape, Shape, int]
# Takes a shape, strides in elements and a type. What it gives runs in each call, and makes such an array.
Allocator = Callable[[Shape, Shape, DType], Callable[[], Any]]


class Value:
    """An array inside a fused function. It has a shape and a type, but no elements."""

    __slots__ = ()

    if TYPE_CHECKING:  # each library's own class has that library's operators and methods
        shape: Shape

        def __getattr__(self, name: str) -> Any: ...
        def __getitem__(self, key: Any) -> Value: ...
        def __setitem__(self, key: Any, value: Any) -> None: ...
        def __len__(self) -> int: ...
        def __neg__(self) -> Value: ...
        def __add__(self, other: Any) -> Value: ...

        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__
        __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = __add__
        __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __lt__ = __le__ = __gt__ = __ge__ = __add__
        __invert__ = __abs__ = __pos__ = __neg__


def node_of(script: Script, value: Any) -> Node:
    """A number, or a tuple or slice of them, as each call finds it."""
    if isinstance(value, Number):
        return value.node
    if isinstance(value, slice | tuple):
        parts = (value.start, value.stop, value.step) if isinstance(value, slice) else value
        nodes = [node_of(script, each) for each in parts]
        if any(node.payload is None for node in nodes):
            return script.call(slice, *nodes) if isinstance(value, slice) else script.tuple_of(nodes)
    return script.constant(value)


class Library(ABC):
    name: str
    reader: _native.ArrayReader
    synchronizes = False  # a call waits for its kernels, since the library shows no stream
    index_type: DType = ops.int64
    # Takes a function that gives a value and anything else, and its arguments, if the library can itself.
    own_value_and_gradients: Callable[..., Any] | None = None

    # Calls

    @abstractmethod
    def owns(self, value: object) -> bool:
        """Whether the value is one of the library's real arrays."""

    @abstractmethod
    def describe(self, array: Any) -> Description: ...

    @abstractmethod
    def allocator(self, like: Any) -> Allocator:
        """For the device of `like`, which it must not keep."""

    def stream_getter(self, like: Any) -> Callable[[], int] | None:
        return None

    @abstractmethod
    def admit(self, trace: Trace, node: Node, array: Any) -> None:
        """Refuses an array whose elements are not simply those in its memory, in later calls too."""

    @abstractmethod
    def note_write(self, trace: Trace, node: Node, array: Any) -> None:
        """Refuses an array that cannot be written, and has later calls check that."""

    @abstractmethod
    def host_view(self, script: Script, node: Node, step: Step) -> Node:
        """Has each call take a view of a real array."""

    @abstractmethod
    def snapshot_of(self, array: Any) -> Callable[[Any], object]:
        """Gives a function whose result changes when the array's elements do."""

    def can_merge(self, first: Any, second: Any) -> bool:
        """Whether two arrays with the same memory and layout can be one input."""
        return True

    def is_recorded(self, out: Any) -> bool:
        """Whether another tracer must record a call that is about to be traced. It may refuse the call."""
        return False

    # For a library whose transformations take a call over: given a name, the function and its arguments.
    staged_call: Callable[..., Any] | None = None

    # Tracing

    def run(self, trace: Trace, body: Callable[[], Iterable[Any]]) -> None:
        """Runs `body` under the library's hooks. It calls the function, and gives the values that left it."""
        body()

    def differentiating(self) -> contextlib.AbstractContextManager[None]:
        """Surrounds a function whose gradient `hf.grad` takes."""
        return contextlib.nullcontext()

    @abstractmethod
    def wrap(self, array: Array) -> Any:
        """What the function sees for an array."""

    def wrap_input(self, array: Array, real: Any, node: Node, is_argument: bool) -> Any:
        return self.wrap(array)

    def may_go_along(self, array: Any) -> bool:
        """Whether the library takes it beside arrays of another device."""
        return False

    def wrap_guest(self, trace: Trace, real: Any, node: Node) -> Any:
        """The stand-in for such an array, if the call is on another device. Otherwise None."""
        return None

    @abstractmethod
    def unwrap(self, value: object) -> Array | None:
        """The reverse of `wrap`. None for anything else."""

    def deliver(self, script: Script, value: Any, node: Node) -> Node:
        """What the caller gets for a traced value, from the array that holds its elements."""
        return node

    def stand_in(self, value: Any, node: Node, is_callee: bool) -> Any:
        """What the function sees for a function, class or object. A class is replaced only as a callee."""
        return value

    def foreign_call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """A call that a Number was given, or with `getattr`, an attribute that it lacks."""
        if function is getattr and not args[1].startswith("_"):
            return getattr(self.wrap(self.array_of(args[0])), args[1])
        if function is getattr:
            raise AttributeError(args[1])
        return function(*(each.pin() if isinstance(each, Number) else each for each in args), **kwargs)

    # The functions of hipfuse

    @abstractmethod
    def constant(self, value: Any) -> Array:
        """Takes a real array, or anything that the library makes one from."""

    @abstractmethod
    def common_type(self, operands: Sequence[Any]) -> DType:
        """Of Arrays and numbers."""

    @abstractmethod
    def floating_type(self, dtype: DType) -> DType:
        """Of `exp`, for any operand."""

    def loop_keys(self, keys: list[Any]) -> list[Any]:
        """The types of a ufunc's operands, changed so that NumPy picks the loop that this library would."""
        return keys

    def mean_type(self, dtype: DType) -> DType:
        return self.floating_type(dtype)

    @abstractmethod
    def sum_type(self, dtype: DType) -> DType: ...

    def order_like(self, shape: Shape, arrays: Sequence[Array]) -> Sequence[int]:
        return order_like(shape, arrays)

    def order_of_reduction(self, array: Array, axes: Sequence[int], keepdims: bool) -> Sequence[int] | None:
        return None

    def own_function(self, name: str) -> Callable[..., Any] | None:
        """The library's form of an elementwise function of the array API, if `hf` should go through it."""
        return None

    def given_type(self, dtype: object) -> DType:
        return ops.as_dtype(dtype)

    def operand(self, value: Any) -> Any:
        """An Array, or a number as it is."""
        return value if is_number(value) else self.unwrap(value) or self.constant(value)

    def array_of(self, value: Any) -> Array:
        if not is_number(value):
            return self.unwrap(value) or self.constant(value)
        is_weak = value.__class__ in (bool, int, float, complex)
        array = Array.new(ops.scalar(value, ops.as_dtype(value.__class__)))
        array.is_weak = is_weak
        return array

    def term_of(self, operand: Any, dtype: DType) -> Term:
        return ops.convert(operand.term, dtype) if isinstance(operand, Array) else ops.scalar(operand, dtype)

    def perform(self, function: Callable[..., Any], *values: Any) -> Any:
        """Applies a function from operands to an Array, or to a tuple of them."""
        result = function(*map(self.operand, values))
        return tuple(map(self.wrap, result)) if isinstance(result, tuple) else self.wrap(result)
