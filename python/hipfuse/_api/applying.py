"""Applies an operation to values of the traced library."""

from collections.abc import Callable
from typing import Any, TypeAlias

from hipfuse import _ops as ops
from hipfuse._ops import DType, Term
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.library import Library, Value
from hipfuse._tracing.trace import current_trace

Operand: TypeAlias = Value | float


def library() -> Library:
    return current_trace().library


def _is_weak(operand: Any) -> bool:
    return operand.is_weak if isinstance(operand, Array) else operand.__class__ in (bool, int, float, complex)


def result_of(term: Term, operands: tuple[Any, ...]) -> Array:
    arrays = [each for each in operands if isinstance(each, Array)]
    result = Array.new(term, library().order_like(term.shape, arrays))
    result.is_weak = all(map(_is_weak, operands))
    return result


def promoted(operands: tuple[Any, ...], floating: bool = False) -> list[Term]:
    """Python's numbers alone stay in 64 bits, as they are weak."""
    traced = library()
    if all(map(_is_weak, operands)):
        types = [each.dtype if isinstance(each, Array) else ops.as_dtype(each.__class__) for each in operands]
        dtype = max([*types, *[ops.float64] * floating], key=lambda each: ops.KINDS.index(each.kind))
    else:
        dtype = traced.common_type(operands)
        dtype = traced.floating_type(dtype) if floating else dtype
    return [traced.term_of(each, dtype) for each in operands]


def pointwise(function: Callable[..., Term], *values: Operand, floating: bool = False) -> Value:
    result: Value = library().perform(
        lambda *operands: result_of(function(*promoted(operands, floating)), operands), *values
    )
    return result


def named(name: str, *values: Operand) -> Value:
    """The library's own function where it has one, since that has rules of its own for types."""
    own = library().own_function(name)
    if own is not None and not all(_is_weak(library().operand(each)) for each in values):
        result: Value = own(*values)
        return result
    return pointwise(ops.ELEMENTWISE[name], *values, floating=name in ops.FLOATING)


def on_arrays(function: Callable[..., Term | Array], *values: Any) -> Value:
    """`function` takes Arrays. A term that it gives becomes a new row-major array."""

    def apply(*operands: Any) -> Array:
        made = function(*(each if isinstance(each, Array) else library().array_of(each) for each in operands))
        return made if isinstance(made, Array) else Array.new(made)

    result: Value = library().perform(apply, *values)
    return result


def given_type(dtype: object) -> DType:
    return library().given_type(dtype)
