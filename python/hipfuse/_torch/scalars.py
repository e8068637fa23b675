"""Python's own numbers that depend on the data, such as `x.sum().item()`. They stay in the kernel."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from hipfuse import _ops as ops
from hipfuse._host.numbers import is_number
from hipfuse._ops import DType, Term
from hipfuse._torch.aten.operands import result_type, term
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.trace import current_trace

_CLASSES = {ops.bool: bool, ops.int64: int, ops.float64: float}
_COMPARISONS = {"eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal"}
_COMPARISONS |= {"gt": "greater", "ge": "greater_equal"}
_ARITHMETIC = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide"}
_DIVISIONS = {"truediv": "divide", "floordiv": "floor_divide", "mod": "remainder"}
_MATH_NAMES = "sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan tanh erf isnan isinf isfinite"
_MATH = {getattr(math, name): ops.ELEMENTWISE[name] for name in _MATH_NAMES.split()}
_TO_INT: dict[Any, Any] = {int: ops.trunc, math.trunc: ops.trunc, math.floor: ops.floor, math.ceil: ops.ceil}
_TO_INT[round] = ops.round

# The lowerings that only compute with their numbers. Others may branch on them.
_PROMOTING = {"add", "sub", "mul", "div", "pow", "clamp", "clip", "clamp_min", "clamp_max", *_COMPARISONS}
_TAKING = {*_PROMOTING, "floor_divide", "remainder", "fmod", "where", "lerp", "addcmul", "addcdiv"}
_TAKING |= {"masked_fill", "fill", "full", "full_like", "new_full"}


def refuse(what: str) -> NoReturn:
    raise ops.Unsupported(
        f"{what} needs the value of a number that depends on the data, as that of item() does: a fused "
        "function can compute with one, but cannot branch on it or take a shape from it"
    )


def _refuse_open() -> NoReturn:
    raise ops.Unsupported(
        "the type of this max or min depends on which operand wins; use torch.clamp or torch.maximum"
    )


def _weak(x: Term) -> Array:
    made = Array.new(x)
    made.is_weak = True
    return made


class Scalar:
    """`isinstance` takes it for a bool, an int or a float. `methods` gives it what involves tensors."""

    def __init__(self, x: Term, others: Sequence[Array] = (), tensors: Sequence[Array] = ()) -> None:
        self._array = _weak(x)
        self._others = others  # of the types that it has if another operand of max or min wins
        self._writes = [(each.storage, len(each.storage.writes)) for each in tensors]  # which it may be
        if x.dtype is ops.bool:
            current_trace().python_bools[id(self)] = self

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return Scalar if self._others else _CLASSES[self._array.dtype]

    def array(self) -> Array:
        if self._others:
            _refuse_open()
        return self._array

    def __getattr__(self, name: str) -> Any:
        if self._others and not name.startswith("_"):
            _refuse_open()
        raise AttributeError(name)

    def __neg__(self) -> Any:
        return _operate("mul", self, -1)

    def __abs__(self) -> Any:
        return Scalar(abs(term(self.array(), _widest([self, 0]))))

    def __round__(self, digits: Any = None) -> Any:
        return apply(round, self) if digits is None else refuse("round() to some digits")

    def __repr__(self) -> str:
        return "<traced number>"

    def __format__(self, _specification: str) -> str:
        return repr(self)

    def __hash__(self) -> int:
        refuse("hash()")


def _operand(value: Any) -> Any:
    if type(value) is not Scalar:
        return value
    if any(len(storage.writes) != count for storage, count in value._writes):
        _refuse_open()
    return value._array


def _widest(values: Sequence[Any]) -> DType:
    kinds = {each._array.dtype.kind for each in values if type(each) is Scalar}
    if "floating" in kinds or any(isinstance(each, float) for each in values):
        return ops.float64
    return ops.bool if all(isinstance(each, bool) for each in values) else ops.int64


def _is_real(value: Any) -> bool:
    return type(value) is Scalar or (is_number(value) and isinstance(value, int | float))


def _terms(values: Sequence[Any], dtype: DType) -> list[Term]:
    return [term(_operand(each), dtype) for each in values]


def _check_fits(x: Term) -> None:
    message = "an int that a fused function computed from the data is not finite, or does not fit 64 bits"
    current_trace().fail_if(~(abs(ops.convert(x, ops.float64)) < 2.0**63), OverflowError, message)


def _checked(function: Callable[..., Term], values: Sequence[Any]) -> Scalar:
    """Python raises where a tensor would get a NaN or an infinity from finite numbers."""
    operands = _terms([each.array() if type(each) is Scalar else each for each in values], ops.float64)
    made = function(*operands)
    if made.dtype.is_inexact:
        is_new = functools.reduce(operator.and_, map(ops.isfinite, operands), ~ops.isfinite(made))
        current_trace().fail_if(is_new, ValueError, "a Python number met a math domain or range error")
    return Scalar(made)


def _operate(name: str, *values: Any) -> Any:
    if not all(map(_is_real, values)):
        return NotImplemented
    others = [other for each in values if type(each) is Scalar for other in each._others]
    if others and (name not in _ARITHMETIC or not any(map(is_number, values))):
        _refuse_open()
    dtype = _widest([*values, 0.0 if name == "truediv" else 0])
    if name == "pow":
        if dtype is ops.int64 and not is_number(values[1]):
            refuse("the type of a power of ints")
        if dtype is ops.float64 or values[1] < 0:
            return _checked(ops.pow, values)
    function = ops.ELEMENTWISE[(_COMPARISONS | _ARITHMETIC | _DIVISIONS).get(name, name)]
    a, b = _terms(values, dtype)
    if name in _DIVISIONS and (type(values[1]) is Scalar or values[1] == 0):
        current_trace().fail_if(ops.equal(b, 0), ZeroDivisionError, "division by zero")
    if dtype is ops.int64 and name in ("add", "sub", "mul", "pow"):
        _check_fits(function(*_terms(values, ops.float64)))
    if dtype is ops.float64 and (name == "truediv" or any(isinstance(each, float) for each in values)):
        others = [
            each if each.dtype.is_inexact else Array.new(term(each, result_type(0.0)))
            for each in others
            if not each.is_weak
        ]
    return Scalar(function(a, b), others)


def item(x: Array) -> Scalar:
    if any(each != 1 for each in x.shape):
        raise RuntimeError(f"a tensor of the shape {ops.shown(x.shape)} cannot be converted to a number")
    if x.dtype.kind == "complex" or x.dtype is ops.uint64:
        raise ops.lacking(f"item() of {x.dtype.name}")
    dtype = ops.float64 if x.dtype.is_inexact else ops.bool if x.dtype is ops.bool else ops.int64
    return Scalar(ops.cast(ops.rounded(ops.reshape(x.term, ())), dtype))


def _extreme(function: Any, first: Any, second: Any) -> Any:
    if is_number(first) and is_number(second):
        return function(first, second)
    tensors = [each for each in (first, second) if isinstance(each, Array)]
    if any(each.ndim or (each.dtype.kind != "floating" and each.dtype is not ops.int64) for each in tensors):
        _refuse_open()
    values = [item(each) if isinstance(each, Array) else each for each in (first, second)]
    dtype = _widest(values)
    a, b = _terms([each.array() if type(each) is Scalar else each for each in values], dtype)
    narrower = [_weak(*_terms([each], _widest([each]))) for each in values if _widest([each]) is not dtype]
    return Scalar(ops.where(b > a if function is max else b < a, b, a), [*tensors, *narrower], tensors)


def apply(function: Any, *values: Any) -> Any:
    """A builtin, or a function of `math`, of Arrays and numbers. NotImplemented leaves it to Python."""
    if not all(isinstance(each, Array) or _is_real(each) for each in values):
        return NotImplemented
    if function in (max, min) and len(values) > 1:
        return functools.reduce(functools.partial(_extreme, function), values)
    if function is math.pow and len(values) == 2:
        return _checked(ops.pow, [item(each) if isinstance(each, Array) else each for each in values])
    if len(values) != 1 or not (function in _MATH or function in _TO_INT or function in (float, bool)):
        return NotImplemented
    number = item(values[0]) if isinstance(values[0], Array) else values[0]
    x = ops.stop_gradient(number._array.term)
    if function in _MATH:
        return _checked(_MATH[function], [Scalar(x)])
    if function in _TO_INT and x.dtype.is_inexact:
        _check_fits(x)
        x = _TO_INT[function](x)
    return Scalar(ops.cast(x, ops.int64 if function in _TO_INT else ops.as_dtype(function)))


def as_operands(name: str, given: Sequence[Any]) -> dict[int, Array]:
    """By their ids, the Arrays of the Scalars among a lowering's arguments, whose tensors are Arrays."""
    found = [each for each in given if type(each) is Scalar]
    name = name.removeprefix("_foreach_").removesuffix("_")
    if name not in _TAKING:
        refuse(name)
    rest = [each for each in given if isinstance(each, Array) or is_number(each)]
    for each in found:
        if each._others and (name not in _PROMOTING or len(found) > 1):
            _refuse_open()
        if any(result_type(*rest, other) is not result_type(*rest, each._array) for other in each._others):
            _refuse_open()
    return {id(each): _operand(each) for each in found}


def _install() -> None:
    def method(name: str, way: int) -> Callable[[Any, Any], Any]:
        return lambda self, other: _operate(name, *(self, other)[::way])

    def in_place(self: Scalar, _other: Any) -> Any:
        self.array()  # a tensor would be written
        return NotImplemented

    for name in (*_ARITHMETIC, *_DIVISIONS, "pow", *_COMPARISONS):
        setattr(Scalar, f"__{name}__", method(name, 1))
        if name not in _COMPARISONS:
            setattr(Scalar, f"__r{name}__", method(name, -1))
            setattr(Scalar, f"__i{name}__", in_place)
    for name in "int", "float", "complex", "index", "array":
        setattr(Scalar, f"__{name}__", lambda *_args, name=name, **_options: refuse(f"{name}()"))


_install()
