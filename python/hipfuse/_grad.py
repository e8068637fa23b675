"""Functions that give the gradients of other functions."""

import contextlib
import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hipfuse import _ops as ops
from hipfuse._fused import Fused
from hipfuse._host.numbers import is_number
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.library import Library
from hipfuse._tracing.trace import current_trace


def _mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, Mapping):
        return {key: _mapped(function, each) for key, each in tree.items()}
    if not isinstance(tree, tuple | list):
        return None if tree is None else function(tree)
    items = [_mapped(function, each) for each in tree]
    kind: Any = tree.__class__
    return kind._make(items) if hasattr(kind, "_fields") else kind(items)


def _as_array(library: Library, value: Any) -> Array:
    if not (is_number(value) or library.unwrap(value) or library.owns(value)):
        raise TypeError(
            "a gradient is taken by arrays, floats, or tuples, lists and dicts of them, "
            f"not by a {value.__class__.__name__}"
        )
    array = library.array_of(value)
    if not array.dtype.is_inexact:
        raise TypeError(f"a gradient is taken by floating arrays, not by one of {array.dtype.name}")
    return array


def _copy(array: Array, term: ops.Term) -> Array:
    made = Array.new(term, array.order)
    made.is_weak = array.is_weak
    return made


def _value_and_gradients(function: Callable[..., Any], *chosen: Any) -> tuple[Any, Any]:
    """As `jax.value_and_grad` does, by all the arguments and with `has_aux`."""
    library = current_trace().library
    arrays: list[Array] = []
    _mapped(lambda each: arrays.append(_as_array(library, each)), chosen)
    terms = [each.term for each in arrays]
    with library.differentiating(), ops.variables(terms) as variables:
        copies = map(_copy, arrays, variables)
        value, aux = function(*_mapped(lambda _: library.wrap(next(copies)), chosen))
        if isinstance(value, tuple | list | Mapping | None):
            raise TypeError(
                f"a gradient needs one number as the result, not a {value.__class__.__name__}; see has_aux"
            )
        result = library.array_of(value).term
        if result.ndim or result.dtype.kind != "floating":
            raise TypeError(
                "a gradient needs a real floating result with no axes, "
                f"not {result.dtype.name} of the shape {ops.shown(result.shape)}"
            )
        found = ops.gradients([(result, ops.scalar(1, result.dtype))], variables)
    gradients = (
        Array.new(term or ops.full(array.shape, 0, array.dtype), array.order)
        for array, term in zip(arrays, found, strict=True)
    )
    return (value, aux), _mapped(lambda _: library.wrap(next(gradients)), chosen)


def _derived(
    function: Callable[..., Any], argnums: int | Sequence[int], has_aux: bool, gives_value: bool
) -> Fused:
    is_many = isinstance(argnums, Sequence)
    given = [operator.index(each) for each in (argnums if isinstance(argnums, Sequence) else [argnums])]

    def derived(*args: Any, **kwargs: Any) -> Any:
        trace = current_trace()
        if not all(-len(args) <= each < len(args) for each in given):
            raise TypeError(f"argnums is {argnums}, but the call has {len(args)} positional arguments")
        places, inner = [each % len(args) for each in given], trace.see_function(function)
        if len(set(places)) < len(places):
            raise ValueError(f"argnums names an argument twice: {argnums}")

        def of_chosen(*chosen: Any) -> tuple[Any, Any]:
            replaced = dict(zip(places, chosen, strict=True))
            result = inner(*(replaced.get(at, each) for at, each in enumerate(args)), **kwargs)
            if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
                raise TypeError("with has_aux the function must give a pair: its value, and anything else")
            return tuple(result) if has_aux else (result, None)

        take = trace.library.own_value_and_gradients or _value_and_gradients
        (value, aux), gradients = take(of_chosen, *(args[at] for at in places))
        gradients = gradients if is_many else gradients[0]
        if gives_value:
            return (value, aux) if has_aux else value, gradients
        return (gradients, aux) if has_aux else gradients

    with contextlib.suppress(ValueError):  # a builtin may not tell
        vars(derived)["__signature__"] = inspect.signature(function)
    derived.__name__ = f"grad_{getattr(function, '__name__', 'function')}"
    derived.__qualname__ = derived.__name__
    return Fused(derived)


def grad(function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Fused:
    """A fused function that gives the gradient of one whose result is a real number.

    It is taken by the positional argument `argnums`, or by each of a sequence. With `has_aux` the function
    gives `(value, aux)`, and this one `(gradient, aux)`.
    """
    return _derived(function, argnums, has_aux, False)


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Fused:
    """Like `grad`, but it gives `(value, gradient)`, or with `has_aux`, `((value, aux), gradient)`."""
    return _derived(function, argnums, has_aux, True)
