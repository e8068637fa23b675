"""What is known of one array: its term, JAX's type for it, and its elements if no data decides them."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from hipfuse import _ops as ops
from hipfuse._host.numbers import Number, pinned, plain
from hipfuse._host.sizes import Dim, Shape, hint
from hipfuse._jax.memory import device_of, is_key
from hipfuse._ops import DType, Term
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.trace import current_trace

MOST_KNOWN = 4096
IMMUTABLE = "JAX arrays cannot be changed, so they take neither out= nor hipfuse.scatter; use x.at[index].set"
_COUNTING_TYPES = (ops.int32, ops.int64, ops.float32, ops.float64)


class Frozen(Array):
    __slots__ = ()

    def write(self, value: Term) -> None:
        raise TypeError(IMMUTABLE)


def type_of(dtype: Any) -> DType:
    """A key is held as one integer, so that every view and gather serves keys too."""
    if not is_key(dtype):
        return ops.as_dtype(dtype)
    if dtype.name != "key<fry>":
        raise ops.Unsupported(f"hipfuse has no random keys of the type {dtype.name}, only threefry2x32's")
    return ops.uint64


def joined_words(high: Term, low: Term) -> Term:
    return (ops.cast(high, ops.uint64) << 32) | ops.cast(low, ops.uint64)


def words_of(key: Term) -> tuple[Term, Term]:
    return ops.cast(key >> 32, ops.uint32), ops.cast(key, ops.uint32)


def element(x: Term, axis: int, at: Dim) -> Term:
    return ops.reshape(ops.slice_axis(x, axis, at, 1), (*x.shape[:axis], *x.shape[axis + 1 :]))


def packed_keys(words: Term) -> Term:
    return joined_words(*(element(words, words.ndim - 1, at) for at in (0, 1)))


def varying_dims() -> dict[int, Dim]:
    """By their lengths in this call.

    JAX sees plain ints, so a trace serves one set of shapes, and any int may be replaced by a dim of that
    length. Where the guess is good, the next shape's trace gives the same kernels.
    """
    found: dict[int, Dim] = current_trace().notes.setdefault(varying_dims, {})
    return found


def dims(shape: Sequence[int]) -> Shape:
    known = varying_dims()
    return tuple(known.get(int(length), int(length)) for length in shape)


def pin_lengths(graph: ops.Graph) -> None:
    """An int that a function of hipfuse's took for a length has shaped what JAX saw."""
    for node, dim in graph.symbols._size_of.items():
        graph.script.require_value(graph.script.call(operator.index, node), hint(dim))


class Value:
    __slots__ = ("_array", "aval", "known", "recipe", "term")

    def __init__(
        self, term: Term, aval: Any, known: Any = None, recipe: Callable[[], Any] | None = None
    ) -> None:
        self.term, self.aval = term, aval
        self.known = known  # the elements of a small constant, as NumPy has them
        self.recipe = recipe  # gives a real array, if Python code needs that of a constant
        self._array: Array | None = None
        for dim in term.shape:
            if type(dim) is not int and hint(dim) > 1:
                varying_dims().setdefault(hint(dim), dim)

    @staticmethod
    def of_input(array: Array, real: Any, recipe: Callable[[], Any] | None) -> "Value":
        aval = jax.core.ShapedArray(real.shape, real.dtype, weak_type=getattr(real, "weak_type", False))
        type_of(real.dtype)
        value = Value(packed_keys(array.term) if is_key(real.dtype) else array.term, aval, None, recipe)
        if not array.storage.is_constant:
            value.keep(array)
        return value

    def keep(self, array: Array) -> None:
        self._array = Frozen(array.storage, array.steps, array.shape, array.strides, array.dtype)
        self._array.is_weak = self.aval.weak_type

    @property
    def array(self) -> Array:
        if self._array is None:
            self.keep(Array.new(ops.stack(words_of(self.term), -1) if is_key(self.aval.dtype) else self.term))
        assert self._array is not None
        return self._array


def of_array(array: Array) -> Value:
    """The result of a function of hipfuse's. Without x64 it is narrowed, as JAX's own are."""
    dtype = jax.dtypes.canonicalize_dtype(array.dtype.dtype)
    is_weak = array.is_weak and array.dtype is not ops.bool
    term = array.term if array.dtype == dtype else ops.cast(array.term, ops.as_dtype(dtype))
    return Value(term, jax.core.ShapedArray(ops.shown(array.shape), dtype, weak_type=is_weak))


def aval_of_number(number: Any) -> Any:
    return jax.typeof(plain(number))


def _real(value: Any) -> Any:
    with jax.core.eval_context():
        return jax.numpy.asarray(pinned(value))


def _filled(number: Any, shape: Sequence[int], dtype: DType) -> Term:
    number = number.item() if dtype.kind != "floating" else float(number)
    term = ops.scalar(varying_dims().get(number, number) if dtype in _COUNTING_TYPES else number, dtype)
    return ops.broadcast_to(term, dims(shape)) if shape else term


def _uploaded(data: Any) -> Term:
    trace = current_trace()
    with jax.core.eval_context():
        return trace.constant(jax.device_put(data, device_of(trace.example))).term


def constant(value: Any, aval: Any = None) -> Value:
    """Takes a number, or an array of JAX or NumPy, that is not among the call's inputs."""
    recipe = functools.partial(_real, value)
    if isinstance(value, Number):
        aval = aval_of_number(value)
        return Value(ops.scalar(value, ops.as_dtype(aval.dtype)), aval, None, recipe)
    if isinstance(value, jax.core.Tracer):
        raise TypeError("a fused function cannot read a value that jax.jit, jax.grad or jax.vmap is tracing")
    aval = aval or jax.typeof(value)
    dtype = type_of(aval.dtype)
    if is_key(aval.dtype):
        return Value(packed_keys(_uploaded(value)), aval, None, recipe)
    if isinstance(value, jax.Array) and value.size > MOST_KNOWN:
        return Value(_uploaded(value), aval, None, recipe)
    data = np.asarray(value).astype(aval.dtype, order="C")  # a copy, which the caller cannot change
    known = data if data.size <= MOST_KNOWN else None
    if known is None or data.tobytes() != data.reshape(-1)[:1].tobytes() * data.size:
        return Value(_uploaded(data), aval, known, recipe)
    first = data.flat[0] if data.size else np.zeros((), aval.dtype)
    return Value(_filled(first, aval.shape, dtype), aval, known, recipe)


def held_value(given: object) -> Value | None:
    """The Value of one of our tracers."""
    found: Value | None = (
        getattr(given, "_hipfuse_value", None) if issubclass(type(given), jax.core.Tracer) else None
    )
    return found


def value_of(given: Any) -> Value:
    found = held_value(given)
    if found is not None and found.term.graph is not ops.active_graph():
        raise TypeError("a traced value was kept from another call of a fused function")
    return found or constant(given)
