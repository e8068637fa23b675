"""Random draws. They have PyTorch's distributions, and not its bits."""

import math
from collections.abc import Callable
from typing import Any

from hipfuse import _ops as ops
from hipfuse._host.numbers import computed, is_number
from hipfuse._host.sizes import Shape
from hipfuse._ops import DType, Term
from hipfuse._torch.aten.creation import type_or_default
from hipfuse._torch.aten.operands import arranged, as_type, needs_floats, order_for, result_type, term
from hipfuse._torch.aten.table import NO_GRADIENT, lowers
from hipfuse._torch.generators import next_key
from hipfuse._tracing.arrays import Array

DRAWS: set[str] = set()


def _uniform(shape: Shape, dtype: DType, generator: Any) -> Term:
    return ops.uniform(next_key(generator), shape, dtype)


def _normal(shape: Shape, dtype: DType, generator: Any) -> Term:
    return ops.normal(next_key(generator), shape, dtype)


def _sampler(name: str, draw: Callable[[Shape, DType, Any], Term]) -> None:
    def sample(*dims: Any, size: Any = None, generator: Any = None, dtype: Any = None) -> Term:
        if (wanted := type_or_default(dtype)).kind != "floating":
            raise ops.lacking(f"{name} of {wanted.name}")
        return draw(ops.as_shape(*dims or [size]), wanted, generator)

    def like(x: Array, generator: Any = None, dtype: Any = None, memory_format: Any = None) -> Array:
        return Array.new(
            sample(x.shape, generator=generator, dtype=dtype or x.dtype), order_for(memory_format, x)
        )

    lowers(name, DRAWS)(sample)
    lowers(f"{name}_like", DRAWS, NO_GRADIENT)(like)


_sampler("rand", _uniform)
_sampler("randn", _normal)


@lowers("randint", DRAWS)
def randint(
    *given: Any, low: Any = 0, high: Any = None, size: Any = None, generator: Any = None, dtype: Any = None
) -> Term:
    bounds = [*given, *(each for each in (high, size) if each is not None)]
    low, high, size = bounds if len(bounds) == 3 else (low, *bounds)
    if low >= high:
        raise RuntimeError("randint needs a low that is less than its high")
    first, count = ops.scalar(low, ops.int64), ops.scalar(high - low, ops.int64)
    return ops.cast(
        ops.integers(next_key(generator), ops.as_shape(size), first, count), as_type(dtype or int)
    )


@lowers("randint_like", DRAWS, NO_GRADIENT)
def randint_like(
    x: Array, *given: Any, dtype: Any = None, memory_format: Any = None, **options: Any
) -> Array:
    return Array.new(
        randint(*given, size=x.shape, dtype=dtype or x.dtype, **options), order_for(memory_format, x)
    )


@lowers("normal", DRAWS)
def normal(
    mean: Any = 0.0, std: Any = 1.0, size: Any = None, generator: Any = None, dtype: Any = None
) -> Term:
    arrays = [each for each in (mean, std) if isinstance(each, Array)]
    wanted = arrays[0].dtype if arrays else type_or_default(dtype)
    shape = ops.broadcast_shapes(*(each.shape for each in arrays)) if arrays else ops.as_shape(size)
    drawn = _normal(shape, wanted, generator) * term(std, wanted) + term(mean, wanted)
    return ops.with_slopes(drawn, [drawn], lambda _: [ops.scalar(0, wanted)])


def _filling(name: str, draw: Callable[..., Term]) -> None:
    def fill(x: Array, *given: Any, generator: Any = None, **options: Any) -> Array:
        real = x.dtype.working if x.dtype.is_inexact else ops.float32
        x.write(ops.convert(draw(lambda kind: kind(x.shape, real, generator), *given, **options), x.dtype))
        return x

    lowers(name, DRAWS)(fill)


def _waits(draw: Callable[..., Term]) -> Term:
    """Never 0, since a logarithm often follows."""
    uniform = draw(_uniform)
    return ops.maximum(-ops.log1p(-uniform), 2.0 ** -(uniform.dtype.digits + 1))


_filling("normal_", lambda draw, mean=0.0, std=1.0: draw(_normal) * std + mean)
_filling("log_normal_", lambda draw, mean=1.0, std=2.0: ops.exp(draw(_normal) * std + mean))
_filling("exponential_", lambda draw, lambd=1.0: _waits(draw) / lambd)
_filling(
    "cauchy_", lambda draw, median=0.0, sigma=1.0: ops.tan((draw(_uniform) - 0.5) * math.pi) * sigma + median
)
_filling("bernoulli_", lambda draw, p=0.5: (uniform := draw(_uniform)) < term(p, uniform.dtype))


@lowers("uniform_", DRAWS)
def uniform_(x: Array, low: Any = 0.0, to: Any = 1.0, generator: Any = None, **named: Any) -> Array:
    low = named.get("from", low)
    drawn = _uniform(x.shape, x.dtype, generator) * (to - low) + low
    x.write(ops.where(ops.equal(drawn, to), low, drawn))
    return x


@lowers("bernoulli", DRAWS, NO_GRADIENT)
def bernoulli(x: Array, p: Any = None, generator: Any = None) -> Term:
    chance = x if p is None else p
    real = ops.float64 if result_type(chance) is ops.float64 else ops.float32
    return ops.cast(_uniform(x.shape, real, generator) < term(chance, real), x.dtype)


@lowers("multinomial", DRAWS, NO_GRADIENT)
def multinomial(x: Array, num_samples: int, replacement: bool = False, generator: Any = None) -> Term:
    """Of waits whose rates are the weights, each is the shortest with its own probability."""
    if num_samples != 1 and not replacement:
        raise ops.lacking("multinomial of several samples without replacement")
    real, shape = x.dtype.working, (*x.shape[:-1], ops.as_dim(num_samples), x.shape[-1])
    waits = _waits(lambda kind: kind(shape, real, generator))
    return ops.argmax(ops.expand_dims(term(x, real), -2) / waits, [x.ndim])


def _scale(p: float) -> float:
    return 1 / (1 - p) if p < 1 else 0.0


def _dropped(x: Array, p: Any, shape: Shape) -> tuple[Array, Array]:
    if not (is_number(p) and 0 <= p <= 1):
        raise RuntimeError(f"a dropout probability must be between 0 and 1, not {p}")
    t, kept = needs_floats("dropout", x), _uniform(shape, ops.float32, None) >= p
    return arranged(t * ops.convert(kept, x.dtype) * computed(_scale, p), x), arranged(kept, x)


lowers("dropout", DRAWS)(lambda x, p, train: _dropped(x, p, x.shape)[0] if train and p != 0 else x)
lowers("native_dropout", DRAWS)(lambda x, p, train: _dropped(x, 0 if train is False else p, x.shape))
lowers("feature_dropout", DRAWS)(
    lambda x, p, train: _dropped(x, p, x.shape[:2] + (1,) * (x.ndim - 2))[0] if train and p != 0 else x
)
