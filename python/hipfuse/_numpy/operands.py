"""NumPy's rules for the types of operands, and the table of its functions that we have."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from hipfuse import _ops as ops
from hipfuse._host.numbers import is_number
from hipfuse._ops import DType, Term
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.trace import current_trace

_Function = TypeVar("_Function", bound=Callable[..., Any])

# By their names under `numpy`. Each takes traced values as Arrays, and gives Arrays or Terms.
FUNCTIONS: dict[str, Callable[..., Any]] = {}
ELEMENTWISE: set[str] = set()  # they can take x[mask]
CONSTRUCTORS: set[str] = set()  # they are traced even if no argument is
KEEP_ARRAYS: set[str] = set()  # a result with no axes is still an array, and no scalar
WRITERS: set[str] = set()  # they change their first argument

_WEAK: dict[str, type] = {"signed": int, "floating": float, "complex": complex}


def implements(names: str, *tags: set[str]) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        FUNCTIONS.update(dict.fromkeys(names.split(), function))
        for tag in tags:
            tag.update(names.split())
        return function

    return register


def operand(value: Any) -> Any:
    """An Array, or a number as it is."""
    return value if isinstance(value, Array) or is_number(value) else array(value)


def array(value: Any) -> Array:
    if isinstance(value, Array):
        return value
    if is_number(value):
        return Array.new(ops.scalar(value, ops.as_dtype(value.__class__)))
    return current_trace().library.array_of(value)


def type_key(value: Any) -> Any:
    """NumPy's type of an operand, or the Python class of a weak one."""
    if isinstance(value, Array):
        return _WEAK[value.dtype.kind] if value.is_weak and value.dtype.kind in _WEAK else value.dtype.dtype
    return value.__class__ if value.__class__ in (int, float, complex) else np.dtype(value.__class__)


def result_type(*operands: Any) -> DType:
    keys = map(type_key, operands)
    return ops.as_dtype(np.result_type(*(key() if isinstance(key, type) else key for key in keys)))


def fail_if(condition: Callable[[], Term], kind: type[Exception], message: str) -> None:
    """For an error that NumPy finds in the data. CuPy does not look."""
    library: Any = current_trace().library
    if library.module is np:
        current_trace().fail_if(condition(), kind, message)


def term(value: Any, dtype: DType) -> Term:
    if isinstance(value, Array):
        if type_key(value) is int and dtype.is_integer and dtype is not value.dtype:
            low, high = dtype.limits[0], min(dtype.limits[1], value.dtype.limits[1])
            message = f"a Python integer is out of bounds for {dtype.name}"
            fail_if(lambda: (value.term < low) | (value.term > high), OverflowError, message)
        return ops.convert(value.term, dtype)
    return (
        ops.scalar(value, dtype)
        if isinstance(type_key(value), type)
        else ops.convert(array(value).term, dtype)
    )


def assigned(value: Any, dtype: DType) -> Term:
    """As it is stored in an array of the type."""
    value = operand(value)
    is_cast = isinstance(value, Array) or (dtype.is_integer and not isinstance(value, int))
    return ops.cast(array(value).term if is_cast else ops.scalar(value, dtype), dtype)


def promoted(*values: Any, floating: bool = False) -> list[Term]:
    operands = [operand(each) for each in values]
    dtype = result_type(*operands)
    return [term(each, ops.float64 if floating and not dtype.is_inexact else dtype) for each in operands]


def inexact(value: Any) -> Term:
    return promoted(value, floating=True)[0]


def like(result: Term, *sources: Any) -> Array:
    """A new array with its axes in the order of the operands'."""
    return Array.new(
        result,
        current_trace().library.order_like(
            result.shape, [each for each in sources if isinstance(each, Array)]
        ),
    )


def order_for(order: str | None, source: Array | None, rank: int) -> Sequence[int]:
    """What NumPy's `order` asks for."""
    order, fortran = (order or "K").upper(), range(rank - 1, -1, -1)
    if order not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be one of 'C', 'F', 'A' or 'K', not {order!r}")
    if source is None or source.ndim != rank or order in "CF":
        return fortran if order == "F" else range(rank)
    if source.is_dense(range(rank)):
        return range(rank)
    if source.is_dense(fortran):
        return fortran
    return (
        range(rank)
        if order == "A"
        else sorted(range(rank), key=lambda axis: -abs(ops.hint(source.strides[axis])))
    )
