"""What a fused function sees in place of an ndarray, and how NumPy's calls on it reach our functions."""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np

from hipfuse import _ops as ops
from hipfuse._host.numbers import Number, is_number
from hipfuse._outside.code import passing_truth
from hipfuse._tracing import subscripts
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.library import Value
from hipfuse._tracing.subscripts import Selection
from hipfuse._tracing.trace import current, current_trace

_NO_NUMBER = "a traced value is not a Python number"


class Recipe(NamedTuple):
    """How to get the real array of a value that does not depend on the arguments."""

    make: Callable[[], Any]
    is_pure: bool  # making it adds no check
    version: int  # it holds while the storage has had this many writes


def refusal(error: TypeError) -> TypeError:
    """Notes an error that the library might not have raised, so that no `except` of the user's hides it."""
    if (trace := current.get()) is not None:
        trace.notes.setdefault(refusal, []).append(error)
    return error


def _call(name: str, /, *args: Any, **kwargs: Any) -> Any:
    library: Any = current_trace().library
    return library.call(name, args, kwargs)


def _operate(name: str, /, *operands: Any) -> Any:
    if all(each.__class__ in (bool, int, float) for each in operands):
        library: Any = current_trace().library
        return library.python_operator(name, operands)
    return _call(name, *operands)


def _unary(name: str) -> Callable[[Any], Any]:
    return lambda self: _operate(name, self)


def _equality(name: str) -> Callable[[Any, Any], Any]:
    def compare(self: Any, other: Any) -> Any:
        if isinstance(other, str | None) and not self._is_scalar:
            return _call("full_like", self, name == "not_equal", bool)
        return _operator(name)(self, other)

    return compare


def _with_real_bounds(key: Any) -> Any:
    if type(key) is tuple:
        return tuple(map(_with_real_bounds, key))
    if type(key) is slice:
        return mapped(lambda each: operator.index(each) if type(each) is Traced else each, key)
    return key


def _method(name: str) -> Callable[..., Any]:
    return lambda self, /, *args, **kwargs: _call(name, self, *args, **kwargs)


def _is_operand(value: object) -> bool:
    return is_number(value) or isinstance(value, list | tuple | range) or hasattr(value, "__array_ufunc__")


def _operator(name: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: _operate(name, self, other) if _is_operand(other) else NotImplemented


def _operators(name: str) -> tuple[Callable[[Any, Any], Any], ...]:
    def in_place(self: Any, other: Any) -> Any:
        if type(self) is Chosen:
            made = _call(name, self, other).astype(self.dtype, casting="same_kind")
            self._hipfuse_selection = made._hipfuse_selection
            return self
        return NotImplemented if self._is_scalar else _call(name, self, other, out=self)

    return (
        _operator(name),
        lambda self, other: _operate(name, other, self) if _is_operand(other) else NotImplemented,
        in_place,
    )


def _concrete(function: Callable[..., Any], use: str) -> Callable[..., Any]:
    return lambda self, *rest, **options: function(self._real(use), *rest, **options)


class Operators(Value):
    __slots__ = ()

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __divmod__, __rdivmod__, _ = _operators("divmod")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    _, __rpow__, __ipow__ = _operators("power")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("less", "less_equal", "greater", "greater_equal"))
    __eq__, __ne__ = _equality("equal"), _equality("not_equal")
    __neg__, __pos__, __abs__, __invert__ = map(_unary, ("negative", "positive", "absolute", "invert"))
    __hash__ = None  # type: ignore[assignment]
    del _

    all, any, max, min, mean, std, var = map(_method, ("all", "any", "max", "min", "mean", "std", "var"))
    sum, prod, astype, clip, round = map(_method, ("sum", "prod", "astype", "clip", "round"))

    def __pow__(self, exponent: Any) -> Any:
        """NumPy's operator has these short cuts, and their types and special cases."""
        if type(exponent) is int and exponent == 2 and not self._is_scalar:
            return _call("square", self)
        # A saved graph cannot branch on its scalars.
        is_known = type(exponent) is float or (
            isinstance(exponent, Number)
            and exponent.__class__ is float
            and not current_trace().graph.stands_alone
        )
        if (
            is_known
            and self.dtype.kind in "fc"
            and not getattr(self, "_python_type", None)
            and exponent == 0.5
        ):
            return _call("sqrt", self)
        return _operator("power")(self, exponent)

    def copy(self, order: str = "C") -> Any:
        return _call("copy", self, order)

    def conj(self) -> Any:
        return _call("conjugate", self) if self.dtype.kind == "c" else self

    conjugate = conj

    @staticmethod
    def _hipfuse_builtin(function: Any, *args: Any) -> Any:
        library: Any = current_trace().library
        return library.python_function(function, args)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return current_trace().library.foreign_call(
            ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **options
        )

    def __array_function__(self, function: Any, _types: object, args: Any, kwargs: Any) -> Any:
        return current_trace().library.foreign_call(function, *args, **kwargs)

    @classmethod
    def __torch_function__(cls, function: Any, *_args: object, **_kwargs: object) -> NoReturn:
        raise TypeError(f"PyTorch's {function.__name__} cannot take a traced array of another library")


class Flags(NamedTuple):
    c_contiguous: bool
    f_contiguous: bool

    def __getitem__(self, key: Any) -> Any:
        return getattr(self, {"C": "c_contiguous", "F": "f_contiguous"}.get(key, str(key).lower()))


class Flat:
    """`x.flat`."""

    def __init__(self, owner: Traced) -> None:
        self._owner = owner

    def __getitem__(self, key: Any) -> Any:
        return self._owner.ravel()[key].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        line = self._owner.flatten()
        line[key] = value
        self._owner[...] = line.reshape(self._owner.shape)

    def __iter__(self) -> Iterator[Any]:
        return (self[at] for at in range(self._owner.size))


class Traced(Operators):
    """It acts as an ndarray, or as a NumPy scalar, and `isinstance` takes it for one."""

    __slots__ = ("_array", "_is_scalar", "_kind", "_other_type", "_python_type", "_recipe")

    def __init__(self, array: Array, kind: type, is_scalar: bool = False) -> None:
        self._array = array
        self._kind = kind
        self._is_scalar = is_scalar
        self._python_type: type | None = None  # of what `float(x)` or `allclose` returns
        self._other_type: type | None = None  # which `max(x, 0.0)` has if the number wins
        self._recipe: Recipe | None = None

    def _know(self, make: Callable[[], Any], is_pure: bool) -> Traced:
        self._recipe = Recipe(functools.cache(make), is_pure, len(self._array.storage.writes))
        return self

    def _known(self) -> Recipe | None:
        recipe = self._recipe
        return recipe if recipe and recipe.version == len(self._array.storage.writes) else None

    def _real(self, use: str) -> Any:
        if recipe := self._known():
            return recipe.make()
        error = TypeError(f"{use}: its elements are unknown until the kernel runs")
        is_numpys_error = use == _NO_NUMBER and self.ndim > 0 and self.size != 1
        raise error if is_numpys_error else refusal(error)

    def _unknown_type(self) -> TypeError:
        return ops.Unsupported(
            "the type of max or min of a NumPy scalar and a Python number depends on the data; "
            "use maximum or minimum"
        )

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._python_type or (self.dtype.type if self._is_scalar else self._kind)

    shape = property(lambda self: self._array.shape)
    ndim = property(lambda self: self._array.ndim)
    dtype = property(lambda self: self._array.dtype.dtype)
    size = property(lambda self: math.prod(self.shape))
    itemsize = property(lambda self: self._array.dtype.itemsize)
    nbytes = property(lambda self: self.size * self.itemsize)
    device = property(lambda self: current_trace().example.device)
    flags = property(lambda self: Flags(*(self._array.is_dense(range(self.ndim)[::way]) for way in (1, -1))))
    T, mT = property(_method("transpose")), property(_method("matrix_transpose"))
    real = property(_method("real"), lambda self, value: self.real.__setitem__(..., value))
    imag = property(_method("imag"), lambda self, value: self.imag.__setitem__(..., value))

    argmax, argmin, cumsum, cumprod = map(_method, ("argmax", "argmin", "cumsum", "cumprod"))
    ravel, squeeze, swapaxes, repeat, take, put = map(
        _method, ("ravel", "squeeze", "swapaxes", "repeat", "take", "put")
    )
    diagonal, trace, dot, choose, searchsorted = map(
        _method, ("diagonal", "trace", "dot", "choose", "searchsorted")
    )
    fill, flat = _method("ndarray.fill"), property(Flat)

    def __getitem__(self, key: Any) -> Any:
        return _call("ndarray.__getitem__", self, _with_real_bounds(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        _call("ndarray.__setitem__", self, _with_real_bounds(key), value)

    def reshape(self, *shape: Any, **options: Any) -> Any:
        return _call("reshape", self, shape[0] if len(shape) == 1 else shape, **options)

    def transpose(self, *axes: Any) -> Any:
        return _call(
            "transpose", self, axes[0] if len(axes) == 1 and not isinstance(axes[0], int) else axes or None
        )

    def flatten(self, order: str = "C") -> Any:
        return self.ravel(order).copy()

    def view(self, dtype: Any = None) -> Traced:
        array = (
            self._array.alias() if dtype in (None, self._kind) else self._array.retyped(ops.as_dtype(dtype))
        )
        return Traced(array, self._kind, self._is_scalar)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return operator.index(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __copy__(self, _memo: object = None) -> Any:
        return self.copy("K")

    __deepcopy__ = __copy__

    def __repr__(self) -> str:
        return f"<traced {self.dtype.name}{list(ops.shown(self.shape))}>"

    def __format__(self, _spec: str) -> str:
        return repr(self)

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        library: Any = current_trace().library
        return current_trace().see_function(library.module)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self._kind, name):
            raise AttributeError(f"{self._kind.__name__!r} object has no attribute {name!r}")
        if not callable(getattr(self._kind, name)) or name in ("sort", "partition", "resize"):
            raise refusal(ops.lacking(f"ndarray.{name}"))
        return functools.partial(_call, f"ndarray.{name}", self)

    def __bool__(self) -> bool:
        """A test that only guards a `raise` is taken to pass, and each call checks that it did."""
        trace, frame = current_trace(), sys._getframe(1)
        can_check = not self._known() and self.size == 1 and not trace.graph.stands_alone
        if not can_check or (truth := passing_truth(frame)) is None:
            return bool(
                self._real("cannot branch on a traced value (use where, and & | ~ for and, or and not)")
            )
        line = f"{frame.f_code.co_filename}, line {frame.f_lineno}, in {frame.f_code.co_name}"
        holds = ops.cast(self._array.term, ops.bool)
        trace.fail_if(
            ~holds if truth else holds, ValueError, f"the data failed the function's own test ({line})"
        )
        trace.notes[passing_truth] = line
        trace.python_bools.pop(id(self), None)
        return truth

    def item(self, *at: Any) -> Any:
        if self._known() or at or self.size != 1 or self.dtype.kind not in "biuf":
            return self._real(_NO_NUMBER).item(*at)
        return self._hipfuse_builtin({"b": bool, "f": float}.get(self.dtype.kind, int), self.reshape(()))

    def __round__(self, digits: Any = None) -> Any:
        if self._known() or not self._is_scalar or (self._python_type and digits is not None):
            return round(self._real(_NO_NUMBER), digits)
        return self._hipfuse_builtin(int, self.round()) if digits is None else self.round(digits)

    __int__, __float__, __complex__, __index__, tolist = (
        _concrete(function, _NO_NUMBER)
        for function in (int, float, complex, operator.index, lambda real: real.tolist())
    )
    __array__ = _concrete(
        lambda real, dtype=None, copy=None: np.array(real, dtype),
        "a traced value was given to code that needs a real array, or used to index an array that the fused "
        "function reached by a route that hipfuse does not follow",
    )


class Chosen(Operators):
    """`x[mask]`."""

    __slots__ = ("_hipfuse_selection",)
    _is_scalar = False

    def __init__(self, selection: Selection) -> None:
        self._hipfuse_selection = selection

    dtype = property(lambda self: self._hipfuse_selection.values.dtype.dtype)

    size = property(lambda self: self._hipfuse_builtin(int, _call("ones_like", self, "int64").sum()))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("_") else refusal(subscripts.refuse_selection())

    def _refuse(self, *_args: object, **_kwargs: object) -> NoReturn:
        raise refusal(subscripts.refuse_selection())

    __len__ = __iter__ = __getitem__ = __setitem__ = __bool__ = __array__ = _refuse


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies a function to the leaves of nested lists, tuples, dicts and slices."""
    kind = type(value)
    if kind is tuple or (issubclass(kind, list) and value.__class__ is list):
        return value.__class__([mapped(function, each) for each in value])
    if kind is dict:
        return {key: mapped(function, each) for key, each in value.items()}
    return slice(*map(function, (value.start, value.stop, value.step))) if kind is slice else function(value)
