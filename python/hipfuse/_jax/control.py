"""Calls, branches and loops. A graph has none of them, so each is written out."""

from typing import Any

import numpy as np

from hipfuse import _ops as ops
from hipfuse._jax.elementwise import chosen
from hipfuse._jax.lowering import Site, evaluate, rule
from hipfuse._jax.values import Value, constant, element, type_of
from hipfuse._ops import Term

MOST_STEPS = 256


def _too_long(name: str) -> ops.Unsupported:
    return ops.Unsupported(f"hipfuse has no {name} of more than {MOST_STEPS} steps, since it unrolls loops")


@rule("jit", "closed_call", "eval_jaxpr", "remat2", "custom_jvp_call", "custom_vjp_call")
def _call(site: Site, *_terms: Term) -> list[Value]:
    return evaluate(site["jaxpr" if "jaxpr" in site.params else "call_jaxpr"], site.values)


@rule("cond")
def _cond(site: Site, which: Term, *_terms: Term) -> list[Any]:
    """Every branch is computed. None can fail, and a choice never leaks the other side."""
    index, *operands = site.values
    if index.known is not None and 0 <= index.known < len(site["branches"]):
        return evaluate(site["branches"][int(index.known)], operands)
    results = zip(*(evaluate(each, operands) for each in site["branches"]), strict=True)
    return [chosen(which, [each.term for each in cases]) for cases in results]


@rule("platform_index")
def _platform(site: Site) -> list[Value]:
    """The branch for any platform, if there is one, is written in primitives that all have."""
    platforms = site["platforms"]
    at = next((at for at, each in enumerate(platforms) if each is None), 0)
    return [constant(np.int32(at))]


@rule("scan")
def _scan(site: Site, *_terms: Term) -> list[Any]:
    body, length = site["jaxpr"], int(site["length"])
    if length > MOST_STEPS:
        raise _too_long("scan")
    # What is scanned over, or stacked, has one more axis outside the body than inside.
    fixed = sum(a.aval.ndim == b.aval.ndim for a, b in zip(site.values, body.invars, strict=True))
    carried = sum(a.ndim == b.aval.ndim for a, b in zip(site.avals, body.outvars, strict=True))
    constants, carry = site.values[: fixed - carried], site.values[fixed - carried : fixed]
    rows = {}
    for step in reversed(range(length)) if site["reverse"] else range(length):
        pairs = zip(site.values[fixed:], body.invars[fixed:], strict=True)
        items = [Value(element(each.term, 0, step), inner.aval) for each, inner in pairs]
        results = evaluate(body, [*constants, *carry, *items])
        carry, rows[step] = results[:carried], results[carried:]
    stacked = [
        ops.stack([rows[step][at].term for step in range(length)], 0)
        if length
        else ops.full(aval.shape, 0, type_of(aval.dtype))
        for at, aval in enumerate(site.avals[carried:])
    ]
    return [*carry, *stacked]


@rule("while")
def _while(site: Site, *_terms: Term) -> list[Value]:
    first, second = site["cond_nconsts"], site["cond_nconsts"] + site["body_nconsts"]
    carry = list(site.values[second:])
    for _ in range(MOST_STEPS + 1):
        (test,) = evaluate(site["cond_jaxpr"], [*site.values[:first], *carry])
        if test.aval.ndim or (test.known is None and test.recipe is None):
            raise ops.Unsupported("hipfuse has no while loop whose number of steps depends on the data")
        if not (test.recipe() if test.known is None and test.recipe else test.known):
            return carry
        carry = evaluate(site["body_jaxpr"], [*site.values[first:second], *carry])
    raise _too_long("while loop")
