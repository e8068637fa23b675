"""The trace that JAX hands its primitives to, and the arrays that a fused function sees."""

import operator
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax._src import core, dtypes
from jax.extend.core import set_current_trace

from hipfuse._host.numbers import Number
from hipfuse._jax.lowering import RULES, apply
from hipfuse._jax.memory import device_of
from hipfuse._jax.values import Value, aval_of_number, value_of
from hipfuse._ops import lacking
from hipfuse._tracing.trace import current_trace

# They go through a stand-in, as the functions do.
_METHODS = (
    "all any argmax argmin argpartition argsort choose clip compress cumprod cumsum diagonal dot max mean "
    "min nonzero prod ptp repeat reshape round searchsorted sort squeeze std sum swapaxes take trace "
    "transpose var"
)


def _concrete(use: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def convert(self: "Traced", *args: Any, **kwargs: Any) -> Any:
        value = self._hipfuse_value
        if value.known is None and value.recipe is None:
            raise TypeError(f"a traced value has no elements yet, so it cannot {use}")
        real = value.known if value.known is not None or value.recipe is None else value.recipe()
        return function(np.asarray(real), *args, **kwargs)

    return convert


class Traced(jax.core.Tracer):  # type: ignore[misc]
    __slots__ = ("_hipfuse_value",)

    def __init__(self, value: Value) -> None:
        super().__init__(current_trace().notes[Lowering], value.aval)
        self._hipfuse_value = value

    def to_concrete_value(self) -> Any:
        return self._hipfuse_value.known

    __bool__ = _concrete("decide a branch; use jnp.where or lax.cond", bool)
    __int__ = _concrete("be used as a Python number", int)
    __float__ = _concrete("be used as a Python number", float)
    __complex__ = _concrete("be used as a Python number", complex)
    __index__ = _concrete("be used as a length, an axis or a slice's bound", operator.index)
    __array__ = _concrete("be given to NumPy; use jax.numpy", np.array)
    item = _concrete("give an item()", np.ndarray.item)
    tolist = _concrete("give a list", np.ndarray.tolist)

    @property
    def at(self) -> Any:
        return self._trace.stand_in(super().at, "Array.at")

    @property
    def device(self) -> Any:
        return device_of(current_trace().example)

    def devices(self) -> set[Any]:
        return {self.device}

    def block_until_ready(self) -> "Traced":
        return self


def _method(name: str) -> Callable[..., Any]:
    def call(self: Traced, /, *args: Any, **kwargs: Any) -> Any:
        return self._trace.stand_in(getattr(super(Traced, self), name), f"Array.{name}")(*args, **kwargs)

    return call


for _name in _METHODS.split():
    setattr(Traced, _name, _method(_name))


def traced(given: Any) -> Any:
    return given if isinstance(given, jax.core.Tracer) else Traced(value_of(given))


class Lowering(jax.core.Trace):  # type: ignore[misc]
    """Transformations inside the function stack their traces on this one, so it sees plain primitives."""

    def __init__(self, stand_in: Callable[[Any, str], Any]) -> None:
        super().__init__()
        self.stand_in = stand_in

    def stage_value(self, given: Any) -> Any:
        return traced(given)

    def process_primitive(self, primitive: Any, operands: Any, params: dict[str, Any], /) -> Any:
        if primitive.name not in RULES:
            raise lacking(primitive.name)
        values = [value_of(each) for each in operands]
        with set_current_trace(self):
            avals, _ = primitive.abstract_eval(*(each.aval for each in values), **params)
            made = apply(primitive, values, params, avals if primitive.multiple_results else [avals])
        return [Traced(each) for each in made] if primitive.multiple_results else Traced(made[0])

    def process_custom_jvp_call(self, _primitive: Any, function: Any, *rest: Any, **_options: Any) -> Any:
        """No derivative is taken at this level."""
        with set_current_trace(self):
            return function.call_wrapped(*rest[-1])

    process_custom_vjp_call = process_custom_jvp_call


# For a changing number that reaches JAX past the stand-ins, as through a method of a value under vmap.
core.pytype_aval_mappings[Number] = aval_of_number
dtypes.register_canonicalize_value_handler(Number, traced)
