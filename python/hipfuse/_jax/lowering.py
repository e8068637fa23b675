"""The table of primitives, and how one primitive or a whole jaxpr goes through it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from hipfuse import _ops as ops
from hipfuse._host.sizes import Shape
from hipfuse._jax.values import MOST_KNOWN, Value, constant, dims, type_of, value_of
from hipfuse._ops import DType, Term


class Site:
    """One use of a primitive."""

    def __init__(self, values: Sequence[Value], params: dict[str, Any], avals: Sequence[Any]) -> None:
        self.values, self.params = values, params
        self.avals = avals  # of the results

    def __getitem__(self, name: str) -> Any:
        return self.params[name]

    @property
    def dtype(self) -> DType:
        return type_of(self.avals[0].dtype)

    @property
    def shape(self) -> Shape:
        return dims(self.avals[0].shape)


# A rule takes the site and the operands' terms. It gives a term, or a list of terms or of Values.
Rule = Callable[..., Any]
RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def _spread(site: Site, x: Any) -> Any:
    shape, kept = site.avals[0].shape, dict(zip(site["broadcast_dimensions"], x.shape, strict=True))
    return np.broadcast_to(x.reshape([kept.get(axis, 1) for axis in range(len(shape))]), shape)


def _reshaped(site: Site, x: Any) -> Any:
    order = site.params.get("dimensions") if "new_sizes" in site.params else None
    return (x if order is None else x.transpose(order)).reshape(site.avals[0].shape)


# JAX computes even a literal index with primitives. Following them here turns such a scatter into a slice.
_ON_INTEGERS: dict[str, Callable[..., Any]] = {
    "add": lambda _, a, b: a + b,
    "sub": lambda _, a, b: a - b,
    "mul": lambda _, a, b: a * b,
    "lt": lambda _, a, b: a < b,
    "le": lambda _, a, b: a <= b,
    "gt": lambda _, a, b: a > b,
    "ge": lambda _, a, b: a >= b,
    "eq": lambda _, a, b: a == b,
    "ne": lambda _, a, b: a != b,
    "and": lambda _, a, b: a & b,
    "or": lambda _, a, b: a | b,
    "not": lambda _, a: ~a,
    "max": lambda _, a, b: np.maximum(a, b),
    "min": lambda _, a, b: np.minimum(a, b),
    "clamp": lambda _, low, x, high: np.minimum(np.maximum(x, low), high),
    "select_n": lambda _, which, *cases: np.choose(which.astype(int), cases, mode="clip"),
    "convert_element_type": lambda _, x: x,
    "copy": lambda _, x: x,
    "broadcast_in_dim": _spread,
    "reshape": _reshaped,
    "squeeze": _reshaped,
    "concatenate": lambda site, *parts: np.concatenate(parts, site["dimension"]),
    "iota": lambda site: np.indices(site.avals[0].shape)[site["dimension"]],
}


def _folded(name: str, site: Site) -> Any:
    if len(site.avals) == 1 and site.avals[0].size == 0 and isinstance(site.avals[0].dtype, np.dtype):
        return np.zeros(site.avals[0].shape, site.avals[0].dtype)
    if name not in _ON_INTEGERS or any(each.known is None for each in site.values):
        return None
    (aval,) = site.avals
    if aval.size > MOST_KNOWN or site.params.get("out_dtype") is not None:
        return None
    if any(each.dtype.kind not in "biu" for each in (aval, *(value.known for value in site.values))):
        return None
    with np.errstate(over="ignore"):
        return np.asarray(_ON_INTEGERS[name](site, *(each.known for each in site.values))).astype(aval.dtype)


def _recipes(primitive: Any, site: Site) -> Sequence[Callable[[], Any] | None]:
    recipes = [each.recipe for each in site.values if each.recipe is not None]
    if len(recipes) < len(site.values):
        return [None] * len(site.avals)
    params = site.params
    made: list[Any] = []

    def result(place: int) -> Any:
        if not made:
            operands = [each() for each in recipes]
            with jax.core.eval_context():
                found = primitive.bind(*operands, **params)
            made.extend(found if primitive.multiple_results else [found])
        return made[place]

    return [functools.partial(result, place) for place in range(len(site.avals))]


def apply(
    primitive: Any, values: Sequence[Value], params: dict[str, Any], avals: Sequence[Any]
) -> list[Value]:
    name, site = primitive.name, Site(values, params, avals)
    if name not in RULES:
        raise ops.lacking(name)
    if len(avals) == 1 and avals[0].size == 0:
        made = ops.full(site.shape, 0, site.dtype)
    else:
        made = RULES[name](site, *(each.term for each in values))
    results = []
    for term, aval, recipe in zip(
        made if isinstance(made, list) else [made], avals, _recipes(primitive, site), strict=True
    ):
        if isinstance(term, Value):
            results.append(term if term.aval == aval else Value(term.term, aval, term.known, term.recipe))
            continue
        assert isinstance(term, Term)
        if term.dtype is not type_of(aval.dtype) or ops.shown(term.shape) != aval.shape:
            raise ops.Unsupported(f"hipfuse has no {name} that gives {aval.str_short()} for these operands")
        results.append(Value(term, aval, _folded(name, site), recipe))
    return results


def evaluate(jaxpr: Any, arguments: Sequence[Value]) -> list[Value]:
    found = dict(zip(jaxpr.constvars, map(value_of, getattr(jaxpr, "consts", ())), strict=True))
    found.update(zip(jaxpr.invars, arguments, strict=True))

    def read(atom: Any) -> Value:
        return constant(atom.val, atom.aval) if isinstance(atom, Literal) else found[atom]

    for step in jaxpr.eqns:
        avals = [each.aval for each in step.outvars]
        results = apply(step.primitive, [read(each) for each in step.invars], step.params, avals)
        found.update(zip(step.outvars, results, strict=True))
    return [read(each) for each in jaxpr.outvars]
