"""NumPy's and CuPy's random draws. Each call takes its seed from the library's own generator."""

import functools
import math
from collections.abc import Callable
from typing import Any

from hipfuse import _ops as ops
from hipfuse._host.numbers import Number, is_number
from hipfuse._host.script import Node
from hipfuse._host.sizes import Shape
from hipfuse._numpy.operands import array, inexact
from hipfuse._ops import RandomKey, Term
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.library import Library
from hipfuse._tracing.trace import current_trace

_MAKERS = ("default_rng", "RandomState")


def _seed_from(generator: Any) -> int:
    draw = getattr(generator, "integers", None) or generator.randint
    return int(draw(0, 2**63 - 1, dtype="int64"))


def _wide(value: Any) -> Term:
    return ops.convert(inexact(value), ops.float64)


def _shape(size: Any, *parameters: Term) -> Shape:
    return ops.broadcast_shapes(*(each.shape for each in parameters)) if size is None else ops.as_shape(size)


def _random(key: RandomKey, size: Any = None, dtype: Any = "float64") -> Term:
    return ops.uniform(key, _shape(size), ops.as_dtype(dtype))


def _standard_normal(key: RandomKey, size: Any = None, dtype: Any = "float64") -> Term:
    return ops.normal(key, _shape(size), ops.as_dtype(dtype))


def _uniform(key: RandomKey, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Term:
    low, high = _wide(low), _wide(high)
    return ops.add(low, (high - low) * _random(key, _shape(size, low, high)))


def _normal(key: RandomKey, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Term:
    if is_number(scale) and scale < 0:
        raise ValueError("scale < 0")
    loc, scale = _wide(loc), _wide(scale)
    return ops.add(loc, scale * _standard_normal(key, _shape(size, loc, scale)))


def _exponential(key: RandomKey, scale: Any = 1.0, size: Any = None) -> Term:
    mean = _wide(scale)
    draws: Term = -ops.log1p(-_random(key, _shape(size, mean))) * mean
    return draws


def _gumbel(key: RandomKey, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Term:
    loc, scale = _wide(loc), _wide(scale)
    waits = ops.maximum(_exponential(key, 1.0, _shape(size, loc, scale)), math.ulp(0.5))
    return ops.subtract(loc, scale * ops.log(waits))


def _integers(
    key: RandomKey, low: Any, high: Any = None, size: Any = None, dtype: Any = "int64", endpoint: bool = False
) -> Term:
    low, high = (0, low) if high is None else (low, high)
    if is_number(low) and is_number(high) and low >= high + endpoint:
        raise ValueError("low >= high")
    low, high = (ops.cast(array(each).term, ops.int64) for each in (low, high))
    return ops.cast(
        ops.integers(key, _shape(size, low, high), low, high - low + int(endpoint)), ops.as_dtype(dtype)
    )


def _binomial(key: RandomKey, n: Any, p: Any, size: Any = None) -> Term:
    if not is_number(n) or n != 1:
        raise ops.lacking("binomial of more than one trial")
    p = _wide(p)
    return ops.cast(_random(key, _shape(size, p)) < p, ops.int64)


DRAWS: dict[str, Callable[..., Term]] = {
    **dict.fromkeys(("random", "random_sample"), _random),
    **dict.fromkeys(("integers", "randint"), _integers),
    "rand": lambda key, *shape: _random(key, shape),
    "randn": lambda key, *shape: _standard_normal(key, shape),
    "standard_normal": _standard_normal,
    "uniform": _uniform,
    "normal": _normal,
    "lognormal": lambda key, mean=0.0, sigma=1.0, size=None: ops.exp(_normal(key, mean, sigma, size)),
    "exponential": _exponential,
    "gumbel": _gumbel,
    "binomial": _binomial,
}


class _Generator:
    """Stands for a generator, or for the module that has one."""

    def __init__(self, library: Library, node: Node) -> None:
        self._library, self._node = library, node

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return functools.partial(self._call, name)

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        script, library = current_trace().script, self._library
        if name == "seed" or name in _MAKERS:
            given = (each.node if isinstance(each, Number) else each for each in (*args, *kwargs.values()))
            if not all(each is None or is_number(each) for each in (*args, *kwargs.values())):
                raise ops.lacking(f"random.{name} of anything but a number")
            made = script.call(script.attribute(self._node, name), *given, fresh=True)
            return None if name == "seed" else _Generator(library, made)
        if name not in DRAWS:
            raise ops.lacking(f"random.{name}")
        seed = Number(script, script.call(_seed_from, self._node, fresh=True), 0)
        key = RandomKey(ops.scalar(seed, ops.int64), ops.scalar(0, ops.int64))
        options = {option: library.unwrap(each) or each for option, each in kwargs.items()}
        return library.wrap(
            Array.new(DRAWS[name](key, *(library.unwrap(each) or each for each in args), **options))
        )


def stand_in(library: Library, module: Any, value: Any, node: Node, is_callee: bool) -> Any:
    """`module` is the library's `random`. Any other value comes back as it is."""
    script = current_trace().script
    if isinstance(value, module.Generator | module.RandomState):
        script.require_type(node, type(value))
        return _Generator(library, node)
    name = getattr(value, "__name__", None)
    if not callable(value) or not isinstance(name, str) or (isinstance(value, type) and not is_callee):
        return value
    if getattr(module, name, None) is value:
        script.require_is(node, script.constant(value))
        return getattr(_Generator(library, script.constant(module)), name)
    if isinstance(getattr(value, "__self__", None), module.Generator | module.RandomState):
        return getattr(_Generator(library, script.attribute(node, "__self__")), name)
    return value
