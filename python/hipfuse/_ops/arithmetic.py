"""Operators, comparisons and selection, with the results that Python and NumPy give."""

import functools
import math
from collections.abc import Callable

from hipfuse._ops import dtypes
from hipfuse._ops.conversions import cast, composite, mode, pointwise, rounded, unified
from hipfuse._ops.terms import COMPLEX, ELEMENTWISE, Operand, Term, Unsupported, pair

Function = Callable[..., Term]
FLOATING: set[str] = set()  # the functions that take no integers


def elementwise(name: str, floating: bool = False) -> Callable[[Function], Function]:
    """Lists a function of real terms of one type, and lets it take numbers and complex terms."""

    def register(function: Function) -> Function:
        @functools.wraps(function)
        def apply(*operands: Operand) -> Term:
            terms = unified(*operands)
            if terms[0].imag is None:
                return function(*terms)
            if name not in COMPLEX:
                raise Unsupported(f"hipfuse has no {name} of complex numbers")
            return COMPLEX[name](*terms)

        ELEMENTWISE[name] = apply
        FLOATING.update([name] if floating else [])
        return apply

    return register


def from_mode(name: str, row: str = "", on_bools: str = "", floating: bool = False) -> Function:
    def apply(*terms: Term) -> Term:
        return mode(on_bools if on_bools and terms[0].dtype is dtypes.bool else row or name, *terms)

    return elementwise(name, floating)(apply)


def from_composite(name: str, floating: bool = False) -> Function:
    return elementwise(name, floating)(lambda *terms: composite(name, *terms))


add = from_mode("add", on_bools="logical_or")
subtract = from_mode("subtract", "sub")
multiply = from_mode("multiply", "mul", "logical_and")
divide = from_mode("divide", "div", floating=True)
negative = from_mode("negative", "neg")
maximum = from_mode("maximum", "max")
minimum = from_mode("minimum", "min")
equal = from_mode("equal", "cmp_eq")
not_equal = from_mode("not_equal", "cmp_neq")
less = from_mode("less", "cmp_lt")
less_equal = from_mode("less_equal", "cmp_le")
greater = from_mode("greater", "cmp_gt")
greater_equal = from_mode("greater_equal", "cmp_ge")
bitwise_and = from_mode("bitwise_and", on_bools="logical_and")
bitwise_or = from_mode("bitwise_or", on_bools="logical_or")
bitwise_xor = from_mode("bitwise_xor", on_bools="cmp_neq")
bitwise_invert = from_mode("bitwise_invert", "bitwise_not", "logical_not")
bitwise_left_shift = from_mode("bitwise_left_shift", "shift_left")
bitwise_right_shift = from_mode("bitwise_right_shift", "shift_right")
logical_and = from_mode("logical_and")
logical_or = from_mode("logical_or")
logical_not = from_mode("logical_not")
add_square = from_mode("add_square")
copysign = from_mode("copysign", floating=True)


def where(condition: Term, a: Operand, b: Operand) -> Term:
    """At least one of `a` and `b` is a term. The condition may have any type."""
    a, b = unified(a, b)
    if a.imag is not None and b.imag is not None:
        return pair(where(condition, a.real, b.real), where(condition, a.imag, b.imag))
    mask = condition if condition.dtype is dtypes.bool else cast(condition, dtypes.bool)
    held = a.held if a.held is b.held else a.dtype.working
    return Term(a.graph, pointwise("binary_select", [a, b, mask], dtypes.float32, held), a.dtype, held)


def clip(x: Term, low: Operand | None, high: Operand | None) -> Term:
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


@elementwise("positive")
def positive(x: Term) -> Term:
    return x


@elementwise("abs")
def abs(x: Term) -> Term:
    return x if x.dtype.kind in ("bool", "unsigned") else mode("abs", x)


@elementwise("square")
def square(x: Term) -> Term:
    return x * x


@elementwise("reciprocal", floating=True)
def reciprocal(x: Term) -> Term:
    return mode("reciprocal", x) if x.dtype.is_inexact else trunc_divide(1, x)


@elementwise("bitwise_right_shift_logical")
def bitwise_right_shift_logical(a: Term, b: Term) -> Term:
    if a.dtype.kind != "signed" or a.dtype.working is a.dtype:
        return mode("shift_right_logical", a, b)
    unsigned = dtypes.BY_NAME[f"u{a.dtype.name}"]  # or the sign's copies in the working type would come in
    return cast(cast(a, unsigned) >> cast(b, unsigned), a.dtype)


@elementwise("trunc_divide")
def trunc_divide(a: Term, b: Term) -> Term:
    """Rounds toward zero, as C does. An integer over zero is 0."""
    return trunc(a / b) if a.dtype.is_inexact else mode("div", a, b)


@elementwise("fmod")
def fmod(a: Term, b: Term) -> Term:
    """The remainder with the sign of `a`. An integer modulo zero is 0."""
    if a.dtype.is_inexact:
        return mode("mod", rounded(a), rounded(b))
    return mode("mod", a, b) if b.known else where(equal(b, 0), 0, mode("mod", a, b))


def _shift_for(b: Term) -> int | None:
    is_power_of_two = b.dtype.is_integer and b.known and b.known > 0 and b.known.bit_count() == 1
    return int(b.known.bit_length()) - 1 if is_power_of_two else None


def _exact(x: Term) -> Term:
    """A remainder would magnify the digits that a narrow type does not have."""
    return rounded(x) if x.dtype.is_inexact else x


@elementwise("remainder")
def remainder(a: Term, b: Term) -> Term:
    """It has the sign of `b`."""
    return a & (b.known - 1) if _shift_for(b) is not None else composite("remainder", _exact(a), _exact(b))


@elementwise("floor_divide")
def floor_divide(a: Term, b: Term) -> Term:
    shift = _shift_for(b)
    return a >> shift if shift is not None else composite("floor_divide", _exact(a), _exact(b))


def _whole_power(x: Term, exponent: int) -> Term:
    if exponent == 1:
        return x
    root = _whole_power(x, exponent // 2)
    return root * root * x if exponent % 2 else root * root


@elementwise("pow")
def pow(x: Term, y: Term) -> Term:
    most = 4 if x.dtype.is_inexact else math.inf  # each product rounds
    if y.known is not None and 1 <= y.known <= most and y.known % 1 == 0:
        return _whole_power(x, int(y.known))
    if y.known in (-1, -2) and x.dtype.is_inexact:
        return _whole_power(reciprocal(x), -int(y.known))
    return x | ~y if x.dtype is dtypes.bool else mode("pow", x, y)


def _rounding(name: str) -> Function:
    return elementwise(name)(lambda x: mode(name, x) if x.dtype.is_inexact else x)


ceil, floor, round = _rounding("ceil"), _rounding("floor"), _rounding("round")


logical_xor, signbit = from_composite("logical_xor"), from_composite("signbit")
isnan, isinf, isfinite = from_composite("isnan"), from_composite("isinf"), from_composite("isfinite")


@elementwise("trunc")
def trunc(x: Term) -> Term:
    return composite("trunc", x) if x.dtype.is_inexact else x


@elementwise("sign")
def sign(x: Term) -> Term:
    """NaN stays NaN."""
    return x if x.dtype is dtypes.bool else composite("sign", x)


@elementwise("fmax")
def fmax(a: Term, b: Term) -> Term:
    return where((a >= b) | isnan(b), a, b)


@elementwise("fmin")
def fmin(a: Term, b: Term) -> Term:
    return where((a <= b) | isnan(b), a, b)


def compare_exactly(name: str, a: Term, b: Term) -> Term:
    """Compares integers of any two types."""
    rows = {
        "equal": "eq",
        "not_equal": "neq",
        "less": "lt",
        "less_equal": "le",
        "greater": "gt",
        "greater_equal": "ge",
    }
    return Term(a.graph, pointwise(f"cmp_{rows[name]}", [a, b], dtypes.int64, dtypes.bool), dtypes.bool)
