"""PyTorch's rules for the types of operands, for axes, and for the memory order of results."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from hipfuse import _ops as ops
from hipfuse._host.numbers import Number, computed, is_number
from hipfuse._host.sizes import Shape, hint
from hipfuse._ops import DType, Term
from hipfuse._torch.aten.modes import default_type
from hipfuse._tracing.arrays import Array

_RANKS = {"bool": 0, "unsigned": 1, "signed": 1, "floating": 2, "complex": 3}
_PYTHON_TYPES = {bool: ops.bool, int: ops.int64, float: ops.float64, complex: ops.complex128}


def as_type(dtype: Any) -> DType:
    return _PYTHON_TYPES.get(dtype) or ops.as_dtype(dtype)


def can_cast(source: DType, target: DType) -> bool:
    return _RANKS[source.kind] <= _RANKS[target.kind]


def promote_types(a: DType, b: DType) -> DType:
    low, high = sorted((a, b), key=lambda each: (_RANKS[each.kind], each.itemsize))
    if low is high:
        return high
    if high.kind == "complex":
        return ops.complex128 if low is ops.float64 else high
    if _RANKS[low.kind] < _RANKS[high.kind]:
        return high
    if high.kind == "floating":
        return ops.float32 if low.itemsize == high.itemsize else high
    if any(each.kind == "unsigned" and each.itemsize > 1 for each in (a, b)):
        raise RuntimeError(f"PyTorch does not promote {a.name} with {b.name}")
    return ops.int16 if high.itemsize == 1 else high


def _rank_of_number(value: Any) -> int:
    if isinstance(value, Array):
        return _RANKS[value.dtype.kind]
    if not is_number(value):
        raise TypeError(f"an operand must be a tensor or a number, not {type(value).__name__}")
    if isinstance(value, bool | np.bool_):
        return 0
    return (
        1
        if isinstance(value, int | np.integer)
        else 3
        if isinstance(value, complex | np.complexfloating)
        else 2
    )


def _over(strong: DType, weak: DType) -> DType:
    if can_cast(weak, strong):
        return strong
    return ops.complex_of(strong) if strong.kind == "floating" else weak


def result_type(*operands: Any) -> DType:
    """Tensors with axes decide, unless one with none, or else a number, is of a higher kind."""
    classes: dict[bool, DType] = {}
    rank = -1
    for each in operands:
        if isinstance(each, Array) and not each.is_weak:
            classes[each.ndim > 0] = promote_types(classes.get(each.ndim > 0, each.dtype), each.dtype)
        else:
            rank = max(rank, _rank_of_number(each))
    found = classes.get(False)
    if rank > max((_RANKS[each.kind] for each in classes.values()), default=-1):
        weak = (ops.bool, ops.int64)[rank] if rank < 2 else default_type()
        weak = ops.complex_of(weak) if rank == 3 else weak
        found = weak if found is None else _over(found, weak)
    if True not in classes:
        assert found is not None
        return found
    return classes[True] if found is None else _over(classes[True], found)


def floating_type(dtype: DType) -> DType:
    return dtype if dtype.is_inexact else default_type()


def sum_type(dtype: DType) -> DType:
    return dtype if dtype.is_inexact else ops.int64


def term(value: Any, dtype: DType) -> Term:
    """An operand of arithmetic. An integer that does not fit wraps."""
    if isinstance(value, Array):
        return ops.convert(value.term, dtype)
    if dtype.is_integer and dtype.itemsize < 8:
        if isinstance(value, Number):
            return ops.cast(ops.scalar(value, ops.int64), dtype)
        low, high = dtype.limits
        value = (int(value) - low) % (high - low + 1) + low
    return ops.scalar(value, dtype)


def stored(value: Any, dtype: DType) -> Term:
    """As it is written to a tensor of the type. A number must fit."""
    if isinstance(value, Array):
        return value.term if value.dtype is dtype else ops.cast(value.term, dtype)
    if dtype.is_integer and _rank_of_number(value) == 2:
        value = computed(int, value)
    if dtype.kind == "unsigned" and not isinstance(value, Number) and -dtype.limits[1] <= value < 0:
        value = int(value) + dtype.limits[1] + 1
    return ops.cast(ops.scalar(value, dtype), dtype)


def promoted(*operands: Any, floating: bool = False) -> list[Term]:
    dtype = result_type(*operands)
    return [term(each, floating_type(dtype) if floating else dtype) for each in operands]


def inexact(x: Any) -> Term:
    return promoted(x, floating=True)[0]


def needs_floats(name: str, x: Array) -> Term:
    if not x.dtype.is_inexact:
        raise RuntimeError(f"{name} needs a floating or complex tensor, not one of {x.dtype.name}")
    return x.term


def typed(x: Array, dtype: Any) -> Array:
    """What an operation's `dtype` argument makes of its operand."""
    return x if dtype is None else Array.new(stored(x, as_type(dtype)))


def axis_of(dim: Any, rank: int) -> int:
    """A tensor with no axes counts as having one."""
    return ops.normal_axis(dim, max(rank, 1))


def axes_of(dim: Any, rank: int) -> tuple[int, ...]:
    """None and the empty list stand for all."""
    is_all = dim is None or (isinstance(dim, Sequence) and not dim)
    return ops.normal_axes(None if is_all else dim, max(rank, 1))[: rank or 0]


def each_axis(value: Any, count: int) -> tuple[Any, ...]:
    given = tuple(value) if isinstance(value, Sequence) else (value,)
    if len(given) not in (1, count):
        raise RuntimeError(f"expected one number or {count}, but got {len(given)}")
    return given * (count // len(given))


def order_like(shape: Shape, arrays: Sequence[Array]) -> tuple[int, ...]:
    """Of an elementwise result, slowest first. For two axes, the first operand that has both decides."""
    rank = len(shape)
    rows = [
        [0] * (rank - each.ndim)
        + [hint(s) * (hint(d) != 1) for d, s in zip(each.shape, each.strides, strict=True)]
        for each in arrays
        if 1 < each.ndim <= rank
    ]
    long = [axis for axis in range(rank) if hint(shape[axis]) != 1]
    axes = long[::-1]
    for start in range(1, len(axes)):
        moving = start
        for earlier in reversed(range(start)):
            gaps = (
                row[axes[earlier]] - row[axes[moving]]
                for row in rows
                if row[axes[earlier]] * row[axes[moving]]
            )
            if (gap := next(filter(None, gaps), 0)) < 0:
                break
            if gap > 0:
                axes[earlier], axes[moving], moving = axes[moving], axes[earlier], earlier
    return tuple(axes.pop() if axis in long else axis for axis in range(rank))


def arranged(result: Term, *operands: Any) -> Array:
    return Array.new(result, order_like(result.shape, [each for each in operands if isinstance(each, Array)]))


def channels_last(rank: int) -> tuple[int, ...]:
    return (0, *range(2, rank), 1)


def suggested_order(x: Array) -> Sequence[int]:
    """Channels last if the strides are like that, and otherwise row-major."""
    if x.ndim in (4, 5):
        strides = [hint(x.strides[axis]) for axis in channels_last(x.ndim) if hint(x.shape[axis]) > 1]
        if all(strides) and strides == sorted(strides, reverse=True):
            return channels_last(x.ndim)
    return range(x.ndim)


def order_for(memory_format: Any, x: Array) -> Sequence[int]:
    if memory_format in (None, torch.preserve_format):
        return order_like(x.shape, [x])
    if memory_format == torch.contiguous_format:
        return range(x.ndim)
    if x.ndim != (4 if memory_format == torch.channels_last else 5):
        raise RuntimeError(f"{memory_format} does not suit a tensor with {x.ndim} axes")
    return channels_last(x.ndim)
