"""New tensors. Their elements are computed where they are read, so they take no memory."""

import math
from collections.abc import Callable
from typing import Any

from hipfuse import _ops as ops
from hipfuse._host.numbers import computed
from hipfuse._host.sizes import greatest
from hipfuse._ops import DType, Term
from hipfuse._torch.aten.modes import default_type
from hipfuse._torch.aten.operands import as_type, order_for, result_type, stored, term
from hipfuse._torch.aten.table import NO_GRADIENT, lowers
from hipfuse._tracing.arrays import Array


def type_or_default(dtype: Any) -> DType:
    return default_type() if dtype is None else as_type(dtype)


@lowers("full")
def full(size: Any, fill_value: Any, dtype: Any = None, memory_format: Any = None) -> Array:
    if dtype is None and isinstance(fill_value, Array):  # it counts as the number that it holds
        dtype = (
            default_type()
            if fill_value.dtype.is_inexact
            else ops.bool
            if fill_value.dtype is ops.bool
            else ops.int64
        )
    wanted = result_type(fill_value) if dtype is None else as_type(dtype)
    made = Array.new(ops.broadcast_to(stored(fill_value, wanted), ops.as_shape(size)))
    return made if memory_format is None else Array.new(made.term, order_for(memory_format, made))


@lowers("full_like", NO_GRADIENT)
def full_like(x: Array, fill_value: Any, dtype: Any = None, memory_format: Any = None) -> Array:
    return Array.new(full(x.shape, fill_value, dtype or x.dtype).term, order_for(memory_format, x))


def _filled_with(name: str, value: int) -> None:
    def fresh(*dims: Any, size: Any = None, dtype: Any = None, memory_format: Any = None) -> Array:
        return full(ops.as_shape(*dims or [size]), value, type_or_default(dtype), memory_format)

    lowers(name)(fresh)
    lowers(f"new_{name}", NO_GRADIENT)(
        lambda x, *dims, size=None, dtype=None: fresh(*dims, size=size, dtype=dtype or x.dtype)
    )
    lowers(f"{name}_like", NO_GRADIENT)(lambda x, **options: full_like(x, value, **options))


_filled_with("zeros", 0)
_filled_with("empty", 0)
_filled_with("ones", 1)
lowers("new_full", NO_GRADIENT)(
    lambda x, size, fill_value, dtype=None: full(size, fill_value, dtype or x.dtype)
)
lowers("scalar_tensor")(lambda s, dtype=None: full((), s, type_or_default(dtype)))


def _count(start: float, end: float, step: float) -> int:
    return math.ceil((end - start) / step)


@lowers("arange")
def arange(*given: Any, start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None) -> Term:
    if len(given) == 1 and end is None:
        end = given[0]
    else:
        start, end, step = (*given, *(start, end, step)[len(given) :])
    if any(isinstance(each, Array) for each in (start, end, step)):
        raise ops.lacking("arange of tensors, since its shape depends on the data")
    if step == 0 or (end < start if step > 0 else end > start):
        raise RuntimeError("arange's step must lead from its start to its end")
    natural = result_type(start, end, step)
    wanted = natural if dtype is None else as_type(dtype)
    if natural.is_inexact:
        count, wide = int(computed(_count, start, end, step)), ops.float64
    else:
        start, end, step, wide = ops.as_dim(start), ops.as_dim(end), int(step), ops.int64
        count = (end - start + step - (1 if step > 0 else -1)) // step
    if natural.is_inexact and not wanted.is_inexact:
        raise ops.lacking("arange of floats in an integer type")
    return ops.cast(ops.iota([count], 0, wide) * step + start, wanted)


@lowers("linspace")
def linspace(start: Any, end: Any, steps: Any, dtype: Any = None) -> Term:
    """Each half counts from its own end, so that both ends are exact."""
    count, wanted = ops.as_dim(steps), type_or_default(dtype)
    if not wanted.is_inexact:
        start, end = computed(int, start), computed(int, end)
    first, last, at = term(start, ops.float64), term(end, ops.float64), ops.iota([count], 0, ops.float64)
    gaps = ops.scalar(greatest(count - 1, 1), ops.float64)
    step = (last - first) / gaps
    return ops.cast(ops.where(at * 2 < gaps, first + step * at, last - step * (gaps - at)), wanted)


@lowers("logspace")
def logspace(start: Any, end: Any, steps: Any, base: Any = 10.0, dtype: Any = None) -> Term:
    return ops.cast(ops.pow(base, linspace(start, end, steps, ops.float64)), type_or_default(dtype))


@lowers("eye")
def eye(n: Any, m: Any = None, dtype: Any = None) -> Term:
    shape = ops.as_shape(n, n if m is None else m)
    return ops.cast(ops.equal(ops.iota(shape, 0), ops.iota(shape, 1)), type_or_default(dtype))


def _window(name: str, shape: Callable[[Term], Term]) -> None:
    def window(window_length: Any, periodic: bool = True, dtype: Any = None) -> Term:
        length, wanted = ops.as_dim(window_length), type_or_default(dtype)
        if length == 1:
            return ops.full([1], 1, wanted)
        turns = ops.iota([length], 0, wanted.working) / (length - (not periodic))
        return ops.cast(shape(turns * (2 * math.pi)), wanted)

    lowers(f"{name}_window")(window)


_window("hann", lambda angle: 0.5 - 0.5 * ops.cos(angle))
_window("hamming", lambda angle: 0.54 - 0.46 * ops.cos(angle))
_window("blackman", lambda angle: 0.42 - 0.5 * ops.cos(angle) + 0.08 * ops.cos(2 * angle))
_window("bartlett", lambda angle: 1 - abs(angle / math.pi - 1))
