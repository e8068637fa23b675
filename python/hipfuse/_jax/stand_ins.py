"""Stand-ins for JAX's functions. They give it values that it knows, and name a call that cannot be fused."""

import collections
import types
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from hipfuse import _ops as ops
from hipfuse._host.numbers import Number, pinned
from hipfuse._jax.tracers import traced
from hipfuse._jax.values import held_value
from hipfuse._outside.proxies import Watched, watched_by
from hipfuse._tracing.trace import current_trace

# Their functions take numbers as operands. The others pass them on to the user's code.
_NUMERIC = tuple(
    f"jax.{prefix}{name}"
    for prefix in ("", "_src.")
    for name in ("numpy", "nn", "lax", "scipy", "random", "ops")
)
_TRANSFORMATIONS = {"jit", "vmap", "grad", "value_and_grad", "jacfwd", "jacrev", "hessian", "checkpoint"}
_JITTED = type(jax.jit(abs))
_NEEDS_ELEMENTS = (jax.errors.ConcretizationTypeError, jax.errors.NonConcreteBooleanIndexError)


def _as_tree(value: Any) -> Any:
    """JAX tells a pytree by its exact class, which the stand-in for one does not have."""
    kind = type(value)
    if kind is Function:
        return value._real
    if kind is tuple or value.__class__ is list:
        return value.__class__(map(_as_tree, value))
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return tuple.__new__(kind, map(_as_tree, value))
    if value.__class__ in (dict, collections.OrderedDict):
        return value.__class__((key, _as_tree(each)) for key, each in value.items())
    if (watched := watched_by(value)) and jax.tree_util.is_tree_node(value.__class__):
        return _rebuilt(watched)
    return value


def _names_of(real: Any) -> tuple[str, ...]:
    slots = (name for kind in type(real).__mro__ for name in vars(kind).get("__slots__", ()))
    return *getattr(real, "__dict__", ()), *(
        each for each in slots if each[:2] != "__" and hasattr(real, each)
    )


def _rebuilt(watched: Watched) -> Any:
    """An object of the registered class itself, with the attributes that the function sees."""
    kind, script, names = type(watched.value), watched.script, _names_of(watched.value)
    if isinstance(watched.value, dict | list):
        raise ops.Unsupported(
            f"hipfuse cannot give JAX a {kind.__name__} as a pytree; use a plain dict or list"
        )
    current_trace().see_function(kind)  # its methods will run unwatched
    script.require_value(script.call(_names_of, watched.node), names)
    made = object.__new__(kind)
    for name in names:
        object.__setattr__(made, name, _as_tree(watched.attribute(name)))
    fixed = jax.tree.leaves(jax.tree_util.flatten_one_level(made)[1])  # JAX's caches will keep these
    for name in names:
        if isinstance(found := getattr(made, name), Number) and any(found is each for each in fixed):
            object.__setattr__(made, name, found.pin())
    return made


def _replaced(function: Callable[[Any], Any], value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_replaced(function, each) for each in value)
    if type(value) is dict:
        return {key: _replaced(function, each) for key, each in value.items()}
    return function(value)


def _as_operand(value: Any) -> Any:
    return traced(value) if isinstance(value, Number) else value


def _as_constant(value: Any) -> Any:
    held = held_value(value)
    return held.recipe() if held is not None and held.recipe is not None else pinned(value)


def _is_fixable(value: Any) -> bool:
    held = held_value(value)
    return isinstance(value, Number) or (held is not None and held.recipe is not None)


class Function:
    """One of JAX's functions, or an object that leads to some, such as a ufunc or `x.at`."""

    def __init__(self, real: Any, name: str, is_numeric: bool = True) -> None:
        self._real, self._name, self._is_numeric = real, name, is_numeric

    def _run(self, given: Any) -> Any:
        if not self._is_numeric:
            return self._real(*given[0], **given[1])
        try:
            args, kwargs = _replaced(_as_operand, given)
            return self._real(*args, **kwargs)
        except (TypeError, ValueError, IndexError, OverflowError):
            # JAX needs some numbers as they are, such as an axis. A trace then serves only those.
            fixable: list[bool] = []
            _replaced(lambda each: fixable.append(_is_fixable(each)), given)
            if not any(fixable):
                raise
        args, kwargs = _replaced(_as_constant, given)
        return self._real(*args, **kwargs)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            result = self._run(_as_tree((args, kwargs)))
        except _NEEDS_ELEMENTS as error:
            raise ops.Unsupported(
                f"hipfuse has no {self._name} of these operands: it needs the elements of a traced value, "
                "and shapes that depend on the data stay with the library"
            ) from error
        except ops.Unsupported as error:
            if not getattr(error, "is_named", False):  # the innermost call is the one on the user's line
                error.args, error.is_named = (f"{self._name}: {error.args[0]}",), True  # type: ignore[attr-defined]
            raise
        is_transformed = not self._is_numeric and self._name.rpartition(".")[2] in _TRANSFORMATIONS
        return (
            Function(result, self._name + "(...)", False) if is_transformed and callable(result) else result
        )

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._real, name)
        is_method = isinstance(found, types.MethodType)
        return Function(found, f"{self._name}.{name}", self._is_numeric) if is_method else found

    def __getitem__(self, key: Any) -> "Function":
        return Function(self._real[key], f"{self._name}[...]")

    def __eq__(self, other: object) -> bool:
        return bool(self._real == (other._real if type(other) is Function else other))

    def __hash__(self) -> int:
        return hash(self._real)


def _refusing_draws(value: Any) -> Any:
    """NumPy would draw once, while the function is traced. With a seed, that is what it should do."""
    is_maker = value is np.random.default_rng or isinstance(value, type)

    class Refusal:
        def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
            if is_maker and any(each is not None for each in (*args, *kwargs.values())):
                return value(*map(pinned, args), **{key: pinned(each) for key, each in kwargs.items()})
            raise ops.Unsupported(
                "numpy.random would give the same numbers in every call of a fused function of JAX arrays; "
                "use jax.random with a key argument"
            )

        def __getattr__(self, _name: str) -> Any:
            return Refusal()()

    return Refusal()


def stand_in(value: Any, is_callee: bool) -> Any:
    if isinstance(value, type) and not is_callee:
        return value
    owner = (
        getattr(value, "__self__", value)
        if isinstance(value, types.BuiltinFunctionType | types.MethodType)
        else value
    )
    homes = (type(owner).__module__, getattr(value, "__module__", None) if callable(value) else None)
    kind_home, home = (each if isinstance(each, str) else "" for each in homes)
    if kind_home.startswith("numpy.random") or home.startswith("numpy.random"):
        return _refusing_draws(value)
    if not callable(value):
        return value
    name = getattr(value, "__name__", type(value).__name__)
    if (home, name) == ("hipfuse._api.elementwise", "where"):  # for its weak types
        return Function(jax.numpy.where, "hipfuse.where")
    if isinstance(value, type):
        return Function(value, f"jax.numpy.{name}") if kind_home.startswith("jax._src.numpy") else value
    if type(value) is _JITTED and home.partition(".")[0] != "jax":
        return Function(value, name)
    if home.partition(".")[0] != "jax":
        return value
    package = next((each for each in _NUMERIC if home.startswith(each)), "jax").replace("._src", "")
    return Function(value, f"{package}.{name}", package != "jax")
