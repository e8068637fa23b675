"""The elementwise primitives. JAX has promoted their operands, and XLA's rules decide the corner cases."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax

from hipfuse import _ops as ops
from hipfuse._jax import fp8
from hipfuse._jax.lowering import RULES, Site, rule
from hipfuse._jax.memory import device_of
from hipfuse._ops import DType, Term
from hipfuse._tracing.trace import current_trace

_SAME_NAMES = (
    "abs acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor imag log "
    "log1p log2 nextafter real rsqrt sign sin sinh sqrt square tan tanh"
)
_OTHER_NAMES = {
    "add": "add",
    "add_any": "add",
    "sub": "subtract",
    "neg": "negative",
    "max": "maximum",
    "min": "minimum",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "not": "bitwise_invert",
    "is_finite": "isfinite",
    "shift_left": "bitwise_left_shift",
    "shift_right_logical": "bitwise_right_shift_logical",
}


def plain_rule(name: str, function: Callable[..., Term]) -> None:
    RULES[name] = lambda _site, *terms: function(*terms)


for _theirs, _ours in ({each: each for each in _SAME_NAMES.split()} | _OTHER_NAMES).items():
    plain_rule(_theirs, ops.ELEMENTWISE[_ours])


def _integer_type(dtype: DType, prefix: str) -> DType:
    return ops.BY_NAME[f"{prefix}{8 * dtype.itemsize}"]


def _unsigned(x: Term) -> Term:
    return ops.cast(x, _integer_type(x.dtype, "uint"))


def sinpi(x: Term) -> Term:
    """The argument is reduced exactly, so the zeros are exact."""
    whole = ops.round(x)
    return ops.sin((x - whole) * math.pi) * (1 - 2 * abs(ops.fmod(whole, 2)))


def cospi(x: Term) -> Term:
    whole = ops.round(x)
    return ops.sin((0.5 - abs(x - whole)) * math.pi) * (1 - 2 * abs(ops.fmod(whole, 2)))


def _leading_zeros(x: Term) -> Term:
    bits = _unsigned(x)
    for step in range((8 * x.dtype.itemsize).bit_length() - 1):
        bits = bits | (bits >> 2**step)
    return ops.cast(ops.count_bits(~bits), x.dtype)


def _ordered(x: Term) -> Term:
    """Integers in the total order of the floats."""
    if not x.dtype.is_inexact:
        return x
    bits = ops.bitcast(x, _integer_type(x.dtype, "int"))
    return ops.where(bits < 0, bits ^ bits.dtype.limits[1], bits)


def _high_product(a: Term, b: Term) -> Term:
    if a.dtype.itemsize == 8:
        raise ops.Unsupported(f"hipfuse has no mulhi of {a.dtype.name}")
    wide = ops.int64 if a.dtype.kind == "signed" else ops.uint64
    return ops.cast((ops.cast(a, wide) * ops.cast(b, wide)) >> 8 * a.dtype.itemsize, a.dtype)


_FORMULAS: dict[str, Callable[..., Term]] = {
    "logistic": lambda x: ops.sigmoid(x) if x.imag is None else 1 / (1 + ops.exp(-x)),
    "clamp": lambda low, x, high: ops.clip(x, low, high),
    "conj": lambda z: ops.conj(ops.convert(z, ops.complex_of(z.dtype.real))),
    "complex": ops.make_complex,
    "one_minus_square": lambda x: (1 - x) * (1 + x),
    "fmuladd": lambda a, b, c: a * b + c,
    "sinpi": sinpi,
    "cospi": cospi,
    "tanpi": lambda x: sinpi(x) / cospi(x),
    "asinpi": lambda x: ops.asin(x) / math.pi,
    "acospi": lambda x: ops.acos(x) / math.pi,
    "atanpi": lambda x: ops.atan(x) / math.pi,
    "atan2pi": lambda y, x: ops.atan2(y, x) / math.pi,
    "exp2m1": lambda x: ops.where(abs(x) < 1, ops.expm1(x * math.log(2)), ops.exp2(x) - 1),
    "log2p1": lambda x: ops.where(abs(x) < 0.5, ops.log1p(x) / math.log(2), ops.log2(1 + x)),
    "population_count": lambda x: ops.cast(ops.count_bits(_unsigned(x)), x.dtype),
    "clz": _leading_zeros,
    "mulhi": _high_product,
    "eq_to": lambda a, b: ops.equal(_ordered(a), _ordered(b)),
    "lt_to": lambda a, b: _ordered(a) < _ordered(b),
    "le_to": lambda a, b: _ordered(a) <= _ordered(b),
}
for _theirs, _formula in _FORMULAS.items():
    plain_rule(_theirs, _formula)


@rule("copy", "stop_gradient", "name", "stage")
def _unchanged(_site: Site, x: Term) -> Term:
    return x


@rule("optimization_barrier")
def _barrier(_site: Site, *terms: Term) -> list[Term]:
    return list(terms)


def _check_place(place: Any) -> None:
    """Takes a device, a sharding or None."""
    if place is None or isinstance(getattr(place, "mesh", None), jax.sharding.AbstractMesh):
        return
    if getattr(place, "device_set", {place}) != {device_of(current_trace().example)}:
        raise ops.Unsupported("hipfuse has no device_put to another device")


@rule("device_put")
def _device_put(site: Site, *terms: Term) -> list[Term]:
    for place in site["devices"]:
        _check_place(place)
    return list(terms)


@rule("mul")
def _multiply(site: Site, a: Term, b: Term) -> Term:
    return ops.convert(a, site.dtype) * ops.convert(b, site.dtype)


@rule("div")
def _divide(_site: Site, a: Term, b: Term) -> Term:
    """An integer over zero has all bits set."""
    if a.dtype.is_inexact:
        return a / b
    quotient = ops.trunc_divide(a, b)
    ones = -1 if a.dtype.kind == "signed" else a.dtype.limits[1]
    return quotient if b.known else ops.where(ops.equal(b, 0), ones, quotient)


@rule("rem")
def _remainder(_site: Site, a: Term, b: Term) -> Term:
    return ops.fmod(a, b) if a.dtype.is_inexact or b.known else ops.where(ops.equal(b, 0), a, ops.fmod(a, b))


@rule("shift_right_arithmetic")
def _shift_in_sign(_site: Site, a: Term, b: Term) -> Term:
    signed = _integer_type(a.dtype, "int")
    return ops.cast(ops.cast(a, signed) >> ops.cast(b, signed), a.dtype)


@rule("pow")
def _power(site: Site, x: Term, y: Term) -> Term:
    x, y = ops.convert(x, site.dtype), ops.convert(y, site.dtype)
    if y.imag is None:
        return ops.pow(x, y)
    is_undefined = ops.equal(x, 0) & ops.not_equal(y.imag, 0)  # NumPy has 0 for some of these
    return ops.where(is_undefined, complex(math.nan, math.nan), ops.pow(x, y))


@rule("integer_pow")
def _whole_power(site: Site, x: Term) -> Term:
    exponent = int(site["y"])
    if exponent == 0:
        return ops.full(x.shape, 1, x.dtype)
    result = x
    for digit in bin(abs(exponent))[3:]:
        result = result * result * x if digit == "1" else result * result
    return result if exponent > 0 else 1 / result


@rule("polynomial")
def _polynomial(_site: Site, x: Term, *coefficients: Term) -> Term:
    total = coefficients[-1]
    for each in reversed(coefficients[:-1]):
        total = total * x + each
    return total


@rule("round")
def _round(site: Site, x: Term) -> Term:
    if site["rounding_method"].name == "TO_NEAREST_EVEN":
        return ops.round(x)
    whole = ops.trunc(x)
    return ops.where(abs(x - whole) >= 0.5, whole + ops.sign(x), whole)


@rule("select_n")
def _select(_site: Site, which: Term, *cases: Term) -> Term:
    return chosen(which, cases)


def chosen(which: Term, cases: Sequence[Term]) -> Term:
    result = cases[0]
    for at, case in enumerate(cases[1:], 1):
        result = ops.where(which if which.dtype is ops.bool else which >= at, case, result)
    return result


@rule("convert_element_type")
def _convert(site: Site, x: Term) -> Term:
    _check_place(site["sharding"])
    if x.dtype is site.dtype:
        return x
    if fp8.is_fp8(site.dtype):
        return fp8.converted(x.real, site.dtype)
    if x.known is not None and x.dtype.is_integer and site.dtype.kind == "floating" and abs(x.known) <= 256:
        return ops.scalar(x.known, site.dtype)  # it stays a literal, which a power looks for
    return ops.cast(x, site.dtype)


@rule("bitcast_convert_type")
def _bitcast(site: Site, x: Term) -> Term:
    old, new = x.dtype.itemsize, site.dtype.itemsize
    if old == new:
        return ops.bitcast(x, site.dtype)
    if old > new:
        return ops.reinterpret(ops.expand_dims(x, -1), site.dtype)
    return ops.reshape(ops.reinterpret(x, site.dtype), x.shape[:-1])
