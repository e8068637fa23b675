"""Python's own numbers that depend on the data, such as `float(x.sum())`. They stay in the kernel."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hipfuse import _ops as ops
from hipfuse._host.numbers import is_number
from hipfuse._numpy import ufuncs
from hipfuse._numpy.operands import array, promoted, term
from hipfuse._numpy.values import Chosen, Traced, refusal
from hipfuse._ops import Term
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.trace import current_trace

_ARITHMETIC = ("add", "subtract", "multiply", "power", "negative", "positive", "absolute")
_DIVISIONS = ("divide", "floor_divide", "remainder")
_MATH = {
    getattr(math, name): getattr(np, name).__name__
    for name in [
        "sqrt",
        "exp",
        "expm1",
        "log",
        "log1p",
        "log2",
        "log10",
        "pow",
        "hypot",
        "fabs",
        "copysign",
        "degrees",
        "radians",
        "isnan",
        "isinf",
        "isfinite",
        "sin",
        "cos",
        "tan",
        "asin",
        "acos",
        "atan",
        "atan2",
        "sinh",
        "cosh",
        "tanh",
        "asinh",
        "acosh",
        "atanh",
    ]
}
_TO_INT: dict[Any, Any] = {int: ops.trunc, math.trunc: ops.trunc, math.floor: ops.floor, math.ceil: ops.ceil}


def _python_number(x: Term) -> Traced:
    library: Any = current_trace().library
    made = Traced(Array.new(x), library.kind, True)
    made._python_type = {"bool": bool, "signed": int, "floating": float}[x.dtype.kind]
    made._array.is_weak = True
    if made._python_type is bool:
        current_trace().python_bools[id(made)] = made
    return made


def _operand(value: Any) -> Any:
    return value._array if type(value) is Traced else value


def _floats(values: Sequence[Any]) -> list[Array]:
    return [Array.new(term(_operand(each), ops.float64)) for each in values]


def _check_fits(x: Term) -> None:
    message = "an int that a fused function computed from the data is not finite, or does not fit 64 bits"
    current_trace().fail_if(~(abs(ops.convert(x, ops.float64)) < 2.0**63), OverflowError, message)


def _checked(name: str, operands: Sequence[Array]) -> Term:
    """Python raises where NumPy would make a NaN or an infinity of finite numbers."""
    made = ufuncs.apply(name, *operands).term
    if made.dtype.is_inexact:
        is_new = ~ops.isfinite(made)
        for each in operands:
            is_new &= ops.isfinite(each.term)
        current_trace().fail_if(is_new, ValueError, f"{name} of a Python number: math domain or range error")
    return made


def operate(name: str, values: Sequence[Any]) -> Traced:
    """An operator, all of whose operands are Python's numbers."""
    if name in ("divmod", "matmul", "left_shift", "right_shift"):
        raise refusal(ops.lacking(f"{name} of Python numbers that depend on the data"))
    operands = [array(_operand(each)) for each in values]
    if name in (*_ARITHMETIC, *_DIVISIONS, "invert"):
        operands = [Array.new(term(each, ops.int64)) if each.dtype is ops.bool else each for each in operands]
    if name in _DIVISIONS and (type(values[1]) is Traced or values[1] == 0):
        current_trace().fail_if(ops.equal(operands[1].term, 0), ZeroDivisionError, "division by zero")
    are_ints = all(each.dtype.is_integer for each in operands)
    if name == "power" and (not are_ints or (is_number(values[1]) and values[1] < 0)):
        return _python_number(_checked(name, _floats(values)))
    if name in _ARITHMETIC and are_ints:
        _check_fits(ufuncs.apply(name, *_floats(operands)).term)
    return _python_number(ufuncs.apply(name, *operands).term)


def _extreme(function: Any, first: Any, second: Any) -> Any:
    if is_number(first) and is_number(second):
        return function(first, second)
    a, b = promoted(_operand(first), _operand(second))
    chosen = ops.where(b > a if function is max else b < a, b, a)
    kinds = {first.__class__, second.__class__}
    python = kinds & {bool, int, float}
    if kinds == python and len(kinds) == 1:
        return _python_number(chosen)
    made = Traced(Array.new(chosen), np.ndarray, True)
    is_open = any(getattr(each, "_other_type", None) for each in (first, second))
    if kinds - python != {made.__class__} or is_open:
        raise refusal(made._unknown_type())
    made._other_type = python.pop() if python else None
    return made


def apply(function: Any, values: Sequence[Any]) -> Any:
    """A builtin, or a function of `math`. NotImplemented leaves it to Python."""
    first = values[0]
    if function is len and type(first) is Chosen:
        chosen = first._hipfuse_selection
        return NotImplemented if chosen.leading or chosen.trailing else first.size
    is_line = len(values) == 1 and type(first) is Traced and first.ndim == 1 and not first._known()
    if is_line and function in (any, all):
        return _python_number(getattr(first, function.__name__)()._array.term)
    if is_line and function in (max, min) and first.dtype.kind != "c":
        # No comparison with a NaN holds, so only a first one stays.
        found = getattr(np, f"nan{function.__name__}")(first)
        return np.where(np.isnan(first[0]), first[0], found)[()]
    traced = [each for each in values if not is_number(each)]
    if not all(type(each) is Traced and each.ndim == 0 and each.dtype.kind != "c" for each in traced):
        return NotImplemented
    if all(each._known() for each in traced):
        return NotImplemented
    if function in (max, min) and len(values) > 1 and all(each._is_scalar for each in traced):
        return functools.reduce(functools.partial(_extreme, function), values)
    if function in _MATH and len(values) == getattr(np, _MATH[function]).nin:
        return _python_number(_checked(_MATH[function], _floats(values)))
    if len(values) != 1:
        return NotImplemented
    x = first._array.term
    if function in (float, bool):
        return _python_number(ops.cast(ops.rounded(x), ops.as_dtype(function)))
    if function in _TO_INT:
        if x.dtype.is_inexact or x.dtype is ops.uint64:
            _check_fits(x)
        return _python_number(
            ops.cast(_TO_INT[function](ops.rounded(x)) if x.dtype.is_inexact else x, ops.int64)
        )
    return NotImplemented
