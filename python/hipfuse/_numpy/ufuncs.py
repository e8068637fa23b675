"""NumPy's ufuncs. NumPy itself says which types each computes in."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hipfuse import _ops as ops
from hipfuse._numpy.operands import fail_if, like, operand, term, type_key
from hipfuse._ops import DType, Term, Unsupported
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.trace import current_trace

# The names that differ from the array API standard's.
RENAMED = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    "absolute": "abs",
    "conjugate": "conj",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
    "power": "pow",
    "rint": "round",
}
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")


def _modf(x: Term) -> tuple[Term, Term]:
    whole = ops.trunc(x)
    return ops.with_gradient_of(ops.copysign(ops.where(ops.isinf(x), 0, x - whole), x), lambda: x), whole


def _bitwise_count(x: Term) -> Term:
    return ops.cast(ops.count_bits(ops.cast(abs(x), ops.BY_NAME[f"uint{8 * x.dtype.itemsize}"])), ops.uint8)


UFUNCS: dict[str, Callable[..., Any]] = {
    **{
        name: function
        for name, function in ops.ELEMENTWISE.items()
        if isinstance(getattr(np, name, None), np.ufunc)
    },
    **{theirs: ops.ELEMENTWISE[ours] for theirs, ours in RENAMED.items()},
    **dict.fromkeys(("deg2rad", "radians"), lambda x: x * (math.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda x: x * (180 / math.pi)),
    "true_divide": ops.divide,
    "fabs": ops.abs,
    "float_power": ops.pow,
    "divmod": lambda a, b: (a // b, a % b),
    "modf": _modf,
    "ldexp": ops.ldexp,
    "bitwise_count": _bitwise_count,
}

# Those of scipy.special, which are ufuncs too.
SPECIAL: dict[str, Callable[..., Any]] = {
    **{name: ops.ELEMENTWISE[name] for name in ("erf", "erfc", "xlogy")},
    "expit": ops.sigmoid,
    "log_expit": lambda x: -ops.logaddexp(-x, 0),
    "logit": lambda p: ops.where(abs(p - 0.5) < 0.2, 2 * ops.atanh(2 * p - 1), ops.log(p / (1 - p))),
    "ndtr": lambda x: ops.erfc(x * -math.sqrt(0.5)) / 2,
    "exp10": lambda x: 10**x,
    "entr": lambda x: ops.where(x < 0, -math.inf, -ops.xlogy(x, x)),
    "xlog1py": lambda x, y: ops.where(ops.equal(x, 0) & ~ops.isnan(y), 0, x * ops.log1p(y)),
}


@functools.lru_cache(maxsize=4096)
def _loop(ufunc: np.ufunc, keys: tuple[Any, ...], dtype: Any, casting: Any) -> tuple[DType, ...]:
    signature = (None,) * ufunc.nin + (dtype,) * ufunc.nout
    resolved = ufunc.resolve_dtypes(keys + (None,) * ufunc.nout, signature=signature, casting=casting)
    return tuple(map(ops.as_dtype, resolved))


def _compare_integers(name: str, operands: Sequence[Any]) -> Term | None:
    """NumPy compares an integer array with any Python int, however large."""
    for place, (number, other) in enumerate((operands, operands[::-1])):
        if number.__class__ is int and isinstance(other, Array) and other.dtype.is_integer:
            low, high = other.dtype.limits
            if low <= number <= high:
                return ops.ELEMENTWISE[name](*(term(each, other.dtype) for each in operands))
            ends = (1, 0) if (number > high) == (place == 0) else (0, 1)
            return ops.full(other.shape, getattr(np, name)(*ends), ops.bool)
    return None


def _terms(ufunc: np.ufunc, operands: Sequence[Any], dtype: Any, casting: str) -> Any:
    name = ufunc.__name__
    function = UFUNCS.get(name) or SPECIAL.get(name)
    if function is None:
        raise Unsupported(f"hipfuse has no {name}")
    if name in _COMPARISONS and (exact := _compare_integers(name, operands)) is not None:
        return exact
    keys = tuple(current_trace().library.loop_keys([*map(type_key, operands)]))
    if name in _COMPARISONS and all(isinstance(each, Array) and each.dtype.is_integer for each in operands):
        keys = tuple(each.dtype.dtype for each in operands)
    types = _loop(ufunc, keys, None if dtype is None else np.dtype(dtype), casting)
    terms = [term(each, wanted) for each, wanted in zip(operands, types, strict=False)]
    if name == "power" and types[-1].is_integer and not isinstance(operands[1], Array) and operands[1] < 0:
        raise ValueError("integers to negative integer powers are not allowed")
    if name == "power" and types[-1].kind == "signed" and isinstance(operands[1], Array):
        fail_if(lambda: terms[1] < 0, ValueError, "integers to negative integer powers are not allowed")
    if name in _COMPARISONS and types[0] is not types[1]:
        return ops.compare_exactly(name, *terms)
    made = function(*terms)
    return made if isinstance(made, tuple) else ops.convert(made, types[-1])


def store(out: Array, result: Term, casting: str = "same_kind", where: Any = True) -> None:
    if not np.can_cast(result.dtype.dtype, out.dtype.dtype, casting):  # type: ignore[arg-type]
        raise TypeError(
            f"cannot cast a result of {result.dtype.name} to {out.dtype.name} by the rule {casting!r}"
        )
    if result.ndim > out.ndim:
        raise ValueError(
            f"a result of the shape {ops.shown(result.shape)} does not fit {ops.shown(out.shape)}"
        )
    result = ops.convert(result, out.dtype)
    out.write(result if where is True else ops.where(term(operand(where), ops.bool), result, out.term))


def call(
    ufunc: np.ufunc,
    /,
    *values: Any,
    out: Any = None,
    where: Any = True,
    dtype: Any = None,
    casting: str = "same_kind",
    order: str = "K",
    subok: bool = True,
) -> Any:
    operands = [operand(each) for each in values[: ufunc.nin]]
    outs = values[ufunc.nin :] or (out if isinstance(out, tuple) else (out,) * ufunc.nout)
    made = _terms(ufunc, operands, dtype, casting)
    results = []
    for result, given in zip(made if isinstance(made, tuple) else (made,), outs, strict=True):
        if given is None:
            orders = {"C": range(result.ndim), "F": range(result.ndim - 1, -1, -1)}
            given = Array.new(result, orders[order]) if order in orders else like(result, *operands)
            given.is_weak = all(isinstance(type_key(each), type) for each in operands)
        elif isinstance(given, Array):
            store(given, result, casting, where)
        else:
            raise Unsupported(
                "cannot write to an array that is neither an argument nor found through one or a global"
            )
        results.append(given)
    return results[0] if len(results) == 1 else tuple(results)


def apply(name: str, *values: Any, **options: Any) -> Array:
    result: Array = call(getattr(np, name), *values, **options)
    return result
