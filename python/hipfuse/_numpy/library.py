"""NumPy as a library. Its bfloat16 and fp8 types are those of ml_dtypes."""

import functools
import operator
import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np

from hipfuse import _native
from hipfuse import _ops as ops
from hipfuse._host.numbers import Number, computed
from hipfuse._host.script import Node, Script
from hipfuse._host.sizes import Shape
from hipfuse._numpy import creation, indexing, operands, random, reductions, scalars, ufuncs
from hipfuse._numpy.dispatch import Call
from hipfuse._numpy.values import Traced, mapped, refusal
from hipfuse._ops import DType
from hipfuse._outside.code import passing_truth, users_line
from hipfuse._tracing import steps
from hipfuse._tracing.arrays import Array, order_without
from hipfuse._tracing.library import CPU, Allocator, Description, Library, node_of
from hipfuse._tracing.trace import Trace, current_trace

_HARMLESS_MEMBERS = {
    "__doc__",
    "__module__",
    "__new__",
    "__init__",
    "__array_finalize__",
    "__repr__",
    "__str__",
    "__reduce__",
}
_OUR_NAMES = {ours: theirs for theirs, ours in ufuncs.RENAMED.items() if ours != "round"}


class _Ufunc:
    """A ufunc's results must be traced even where its operands are not, as they may be indexed later."""

    def __init__(self, library: "NumPy", real: Any) -> None:
        self._library, self._real = library, real

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._library.foreign_call(self._real, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._real, name)
        return functools.partial(self._library.foreign_call, found) if callable(found) else found

    def __eq__(self, other: object) -> bool:
        return self._real is getattr(other, "_real", other)

    def __hash__(self) -> int:
        return hash(self._real)


class _Subscripted:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __getitem__(self, key: Any) -> Any:
        return self._function(key)


def _joined(columns: bool, key: Any) -> Any:
    """`r_[key]` and `c_[key]`."""
    entries = key if type(key) is tuple else (key,)
    parts = [
        creation.grid(False, each) if type(each) is slice else operands.operand(each) for each in entries
    ]
    arrays = [Array.new(each) for each in operands.promoted(*parts)]
    return (
        operands.FUNCTIONS["column_stack"](arrays)
        if columns
        else operands.FUNCTIONS["concatenate"]([operands.FUNCTIONS["atleast_1d"](each) for each in arrays])
    )


operands.implements("mgrid", operands.CONSTRUCTORS)(functools.partial(creation.grid, False))
operands.implements("ogrid", operands.CONSTRUCTORS)(functools.partial(creation.grid, True))
operands.implements("r_")(functools.partial(_joined, False))
operands.implements("c_")(functools.partial(_joined, True))


def _name_of(function: Any) -> str:
    """Its name in our table: `sum`, or `linalg.norm`."""
    name, module = function.__name__, getattr(function, "__module__", None) or ""
    if name == "sliding_window_view":
        return f"lib.stride_tricks.{name}"
    folder = next(
        (
            each
            for each in module.split(".")
            if each in ("linalg", "fft", "special", "ma", "polynomial", "emath", "_scimath_impl")
        ),
        None,
    )
    if folder is None and module.startswith(("scipy", "cupyx")):
        return f"{module}.{name}"
    return f"{folder}.{name}" if folder else str(name)


class NumPy(Library):
    name = "NumPy"
    module: Any = np
    kind: Any = np.ndarray
    ufunc_kind: type = np.ufunc
    has_scalars = True
    python_operator, python_function = staticmethod(scalars.operate), staticmethod(scalars.apply)

    def __init__(self) -> None:
        self.reader = _native.ArrayReader(self.describe, np.ndarray if self.module is np else None)

    def owns(self, value: object) -> bool:
        return issubclass(type(value), self.kind)

    def describe(self, array: Any) -> Description:
        dtype = ops.as_dtype(array.dtype)
        return _native.numpy_address(array), CPU, 0, dtype, array.shape, array.strides, array.itemsize

    def allocator(self, like: Any) -> Allocator:
        def prepare(shape: Shape, strides: Shape, dtype: DType) -> Callable[[], Any]:
            return functools.partial(
                self.kind, shape, dtype.dtype, None, 0, tuple(each * dtype.itemsize for each in strides)
            )

        return prepare

    def admit(self, trace: Trace, node: Node, array: Any) -> None:
        kind = type(array)
        own = [
            each
            for each in kind.__mro__
            if issubclass(each, self.kind) and each not in (self.kind, np.memmap)
        ]
        if any(
            hasattr(self.kind, name) and name not in _HARMLESS_MEMBERS for each in own for name in vars(each)
        ):
            is_masked = hasattr(kind, "mask")
            raise TypeError(
                f"{kind.__name__} is a subclass with operations of its own, which fusing would ignore; "
                + ("pass its data and its mask apart" if is_masked else "pass a plain array")
            )

    def note_write(self, trace: Trace, node: Node, array: Any) -> None:
        if not array.flags.writeable:
            raise ValueError("an array that the fused function writes to is read-only")
        trace.script.require_is(
            trace.script.attribute(trace.script.attribute(node, "flags"), "writeable"), True
        )

    def host_view(self, script: Script, node: Node, step: steps.Step) -> Node:
        if isinstance(step, steps.Sliced):
            return script.make(
                operator.getitem, node, node_of(script, (*(cut.as_slice() for cut in step.cuts), ...))
            )
        if isinstance(step, steps.Part):
            return script.make(getattr, node, step.name)
        if isinstance(step, steps.Retyped):
            return script.make(self.kind.view, node, step.dtype.dtype)
        if isinstance(own := cast(object, step), indexing.Diagonal):
            return script.make(self.kind.diagonal, node, 0, -2, -1)
        if isinstance(own, indexing.Windows):
            windows = self.module.lib.stride_tricks.sliding_window_view
            return script.make(windows, node, node_of(script, own.width), own.axis)
        functions = {steps.Permuted: "transpose", steps.Reshaped: "reshape", steps.Broadcast: "broadcast_to"}
        name = functions[type(step)]
        return script.make(
            getattr(self.kind, name, None) or getattr(self.module, name), node, node_of(script, step[0])
        )

    def snapshot_of(self, array: Any) -> Callable[[Any], object]:
        return lambda array: (array.shape, array.dtype, array.tobytes())

    def run(self, trace: Trace, body: Callable[[], Iterable[Any]]) -> None:
        results, writes = list(body()), any(each.storage.writes for each in trace.inputs)
        is_empty_graph = trace.graph.stands_alone and not results and not writes  # so nothing in it is wrong
        for error in () if is_empty_graph else trace.notes.get(refusal, ()):
            if users_line(error):  # so the function caught it, and went another way than with real arrays
                raise error
        if (line := trace.notes.get(passing_truth)) and writes:
            raise ops.Unsupported(
                f"cannot branch on a traced value ({line}): the function would write to its arguments "
                "even if that test failed"
            )

    def wrap(self, array: Array) -> Traced:
        return Traced(array, self.kind, self.has_scalars and array.ndim == 0)

    def wrap_input(self, array: Array, real: Any, node: Node, is_argument: bool) -> Any:
        script, value = current_trace().script, Traced(array, self.kind)

        def pinned() -> Any:
            array.storage.last_use = next(array.storage.clock)
            snapshot = self.snapshot_of(real)
            script.require_value(script.call(snapshot, node), snapshot(real))
            return real.copy("K")

        return value if is_argument or array.storage.writes else value._know(pinned, False)

    def unwrap(self, value: object) -> Array | None:
        return value._array if type(value) is Traced else None

    def deliver(self, script: Script, value: Any, node: Node) -> Node:
        if value._other_type:
            raise value._unknown_type()
        if value._python_type:
            return script.make(value._python_type, node)
        return script.item(node, ()) if value._is_scalar else node

    def lift(self, real: Any) -> Any:
        """A real array that the function made becomes a traced one, so that it can be indexed and changed."""
        if type(real) is not self.kind or ops.find_dtype(real.dtype) is None or real.ndim >= _native.MAX_RANK:
            return real
        return Traced(self.constant(real), self.kind)._know(lambda: real, True)

    def constant(self, value: Any) -> Array:
        leaves: list[Any] = []
        mapped(leaves.append, value)
        if isinstance(value, list | tuple) and any(
            isinstance(each, Array | Number | Traced) for each in leaves
        ):
            return creation.nested(mapped(lambda each: self.unwrap(each) or each, value))
        if hasattr(value, "__torch_function__") or hasattr(value, "_hipfuse_selection"):
            raise TypeError(
                f"an operand must be an array of {self.name} or a number, not {type(value).__name__}"
            )
        real = self.module.asarray(value)
        if isinstance(value, self.kind):
            self.admit(current_trace(), current_trace().script.constant(value), value)
        if real.size == 1 and real is not value:
            return Array.new(ops.full(real.shape, real.item(), ops.as_dtype(real.dtype)))
        return Array.new(
            current_trace().constant(real).term,
            operands.order_for("K", current_trace().constant(real), real.ndim),
        )

    def call(self, name: str, args: Any, kwargs: Any) -> Any:
        """A function of the module by its name, or a method by `ndarray.` and its name."""
        if name.startswith("ndarray."):
            method = name.removeprefix("ndarray.")
            return Call(
                self,
                lambda real, *rest, **options: getattr(real, method)(*rest, **options),
                name,
                None,
                args,
                kwargs,
            ).run()
        real = (
            getattr(self.module, name, None)
            if name != "astype"
            else lambda real, *rest, **options: real.astype(*rest, **options)
        )
        ufunc = getattr(np, name, None) if name not in operands.FUNCTIONS else None
        return Call(self, real, "__call__" if ufunc else name, ufunc, args, kwargs).run()  # type: ignore[arg-type]

    def foreign_call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if function is getattr:
            return super().foreign_call(function, *args)
        owner: Any = getattr(function, "__self__", function)
        if not issubclass(type(owner), np.ufunc | self.ufunc_kind):
            return Call(self, function, _name_of(function), None, args, kwargs).run()
        name = str(owner.__name__).removeprefix("cupy_")
        if name in operands.FUNCTIONS and owner is function:
            return Call(self, function, name, None, args, kwargs).run()
        ufunc = owner if isinstance(owner, np.ufunc) else getattr(np, name, None)
        if not isinstance(ufunc, np.ufunc):
            return Call(self, function, name, None, args, kwargs).run()
        return Call(
            self, function, "__call__" if owner is function else function.__name__, ufunc, args, kwargs
        ).run()

    def _convert(self, kind: Any, *given: Any) -> Any:
        """A call of a scalar type, such as `float32(x)`."""
        if len(given) == 1 and isinstance(given[0], Traced | list | tuple):
            converted = self.call("array", (given[0], kind), {})
            return converted[()] if converted.ndim == 0 else converted
        return computed(kind, *given)

    def _subscript(self, maker: Any, name: str, key: Any) -> Any:
        return Call(self, maker.__getitem__, name, None, (key,), {}).run()

    def stand_in(self, value: Any, node: Node, is_callee: bool) -> Any:
        if isinstance(value, np.ufunc | self.ufunc_kind):
            return _Ufunc(self, value)
        if (replaced := random.stand_in(self, self.module.random, value, node, is_callee)) is not value:
            return replaced
        if isinstance(value, type):
            is_scalar_type = is_callee and issubclass(value, np.generic) and ops.find_dtype(value) is not None
            return functools.partial(self._convert, value) if is_scalar_type else value
        for name in "mgrid", "ogrid", "r_", "c_":
            if value is vars(self.module).get(name):
                return _Subscripted(functools.partial(self._subscript, value, name))
        module = (getattr(value, "__module__", None) or "").partition(".")[0]
        is_function = (
            callable(value) and hasattr(value, "__name__") and not isinstance(value, types.MethodType)
        )
        if is_function and module in ("numpy", "scipy", "cupyx", self.module.__name__):
            return functools.wraps(value)(functools.partial(self.foreign_call, value))
        return value

    def own_function(self, name: str) -> Callable[..., Any] | None:
        name = _OUR_NAMES.get(name, name)
        if name in ufuncs.UFUNCS or name in ("round", "real", "imag"):
            return lambda *values: self.call(name, values, {})
        return None

    def common_type(self, given: Sequence[Any]) -> DType:
        return operands.result_type(*given)

    def floating_type(self, dtype: DType) -> DType:
        return dtype if dtype.is_inexact else ops.as_dtype(np.result_type(dtype.dtype, np.float16))

    def mean_type(self, dtype: DType) -> DType:
        return dtype if dtype.is_inexact else ops.float64

    def sum_type(self, dtype: DType) -> DType:
        return reductions.sum_type(dtype)

    def order_of_reduction(self, array: Array, axes: Sequence[int], keepdims: bool) -> Sequence[int] | None:
        return order_without(array, axes, keepdims)
