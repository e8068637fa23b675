"""Reductions, scans, windows, and the products that are reductions."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from hipfuse import _ops as ops
from hipfuse._host.sizes import hint
from hipfuse._jax.lowering import RULES, Site, rule
from hipfuse._jax.shapes import padded
from hipfuse._ops import Term

_WIDEST_UNROLLED = 16
_OF_TRUTHS = {"and": "min", "or": "max"}


def _axes(given: Sequence[Any]) -> list[int]:
    return [int(each) for each in given]


def _reducer(name: str, x: Term) -> str:
    if name in _OF_TRUTHS and x.dtype is not ops.bool:
        raise ops.Unsupported(f"hipfuse has no reduce_{name} of {x.dtype.name}")
    return _OF_TRUTHS.get(name, name)


def _reduced(name: str, x: Term, axes: Sequence[int]) -> Term:
    if not axes:
        return x
    if name in ("add", "mul"):
        return (ops.sum if name == "add" else ops.prod)(x, axes)
    return ops.reduce(_reducer(name, x), x, axes)


def _reduce(name: str, site: Site, x: Term) -> Term:
    return _reduced(name, x, _axes(site["axes"]))


def _scan(name: str, site: Site, x: Term) -> Term:
    flipped = [site["axis"]] if site["reverse"] else []
    return ops.flip(ops.scan(name, ops.flip(x, flipped), site["axis"]), flipped)


def _windows(name: str, site: Site, x: Term) -> Term:
    name = _reducer(name, x)
    widths = [(*pair, gap - 1) for pair, gap in zip(site["padding"], site["base_dilation"], strict=True)]
    x = padded(x, ops.scalar(ops.extreme(x.dtype, name), x.dtype), widths)
    forms = zip(
        *(_axes(site[f"window_{each}"]) for each in ("dimensions", "strides", "dilation")), strict=True
    )
    for axis, (width, step, spacing) in enumerate(forms):
        if width > _WIDEST_UNROLLED:
            x = _reduced(name, ops.windows(x, axis, width, step, spacing), [x.ndim])
            continue
        count = (x.shape[axis] - (width - 1) * spacing - 1) // step + 1
        shifted = [ops.slice_axis(x, axis, at * spacing, count, step) for at in range(width)]
        x = functools.reduce(ops.ELEMENTWISE[ops.COMBINERS[name]], shifted)
    return x


for _theirs, _ours in {"sum": "add", "prod": "mul", "max": "max", "min": "min"}.items():
    RULES[f"reduce_{_theirs}"] = functools.partial(_reduce, _ours)
    RULES[f"cum{_theirs}"] = functools.partial(_scan, _ours)
    if _theirs != "prod":
        RULES[f"reduce_window_{_theirs}"] = functools.partial(_windows, _ours)
for _theirs in _OF_TRUTHS:
    RULES[f"reduce_{_theirs}"] = functools.partial(_reduce, _theirs)


def _operation_of(jaxpr: Any, primitive: str) -> str:
    """The name of the one primitive that a reducer applies to its two operands."""
    while len(jaxpr.eqns) == 1 and len(jaxpr.invars) == 2:
        (step,) = jaxpr.eqns
        if (
            sorted(map(id, step.invars)) != sorted(map(id, jaxpr.invars))
            or jaxpr.outvars[0] is not step.outvars[0]
        ):
            break
        if step.primitive.name in (*ops.COMBINERS, *_OF_TRUTHS):
            return str(step.primitive.name)
        if step.primitive.name != "jit":
            break
        jaxpr = step.params["jaxpr"]
    raise ops.Unsupported(
        f"hipfuse has no {primitive} with a reducer other than add, mul, max, min, and or or"
    )


@rule("reduce")
def _reduce_with(site: Site, x: Term, *rest: Term) -> Term:
    name = _reducer(_operation_of(site["jaxpr"], "reduce"), x)
    return ops.ELEMENTWISE[ops.COMBINERS[name]](_reduced(name, x, _axes(site["dimensions"])), rest[0])


@rule("reduce_window")
def _windows_with(site: Site, x: Term, *rest: Term) -> Term:
    name = _reducer(_operation_of(site["jaxpr"], "reduce_window"), x)
    return ops.ELEMENTWISE[ops.COMBINERS[name]](_windows(name, site, x), rest[0])


@rule("cumlogsumexp")
def _running_logsumexp(site: Site, x: Term) -> Term:
    """Each round doubles the number of elements that a place has taken in."""
    axis, reach = site["axis"], 1
    while reach < hint(x.shape[axis]):
        shift = -reach if site["reverse"] else reach
        x, reach = ops.logaddexp(x, ops.pad(x, axis, shift, -shift, fill=-math.inf)), 2 * reach
    return x


@rule("argmax")
def _argmax(site: Site, x: Term) -> Term:
    return ops.cast(ops.argmax(x, _axes(site["axes"])), site.dtype)


@rule("argmin")
def _argmin(site: Site, x: Term) -> Term:
    return ops.cast(ops.argmin(x, _axes(site["axes"])), site.dtype)


@rule("dot_general")
def _dot(site: Site, a: Term, b: Term) -> Term:
    """Inner and outer products, and a matrix times a vector, read each element once."""
    summed, batched = site["dimension_numbers"]
    free = [
        [axis for axis in range(x.ndim) if axis not in (*summed[side], *batched[side])]
        for side, x in enumerate((a, b))
    ]
    if len(summed[0]) and all(
        any(hint(x.shape[at]) > 1 for at in own) for x, own in zip((a, b), free, strict=True)
    ):
        raise ops.lacking("dot_general")
    factors = []
    for side, x in enumerate((a, b)):
        x = ops.permute(ops.convert(x, site.dtype), _axes([*batched[side], *free[side], *summed[side]]))
        gap = len(batched[0]) + (0 if side else len(free[0]))
        factors.append(ops.reshape(x, (*x.shape[:gap], *[1] * len(free[1 - side]), *x.shape[gap:])))
    product = factors[0] * factors[1]
    return _reduced("add", product, range(product.ndim - len(summed[0]), product.ndim))
