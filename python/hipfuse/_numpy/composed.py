"""NumPy's functions that are written in its others. Each takes the module as a traced function sees it."""

import math
import operator
from collections.abc import Callable
from typing import Any

from hipfuse._ops import Unsupported
from hipfuse._tracing.trace import current_trace

COMPOSED: dict[str, Callable[..., Any]] = {}
_MOST_VARIABLES = 16  # beyond it a covariance is a matrix product


def _composed(function: Callable[..., Any]) -> Callable[..., Any]:
    COMPOSED[function.__name__] = function
    return function


def _fail_if(condition: Any, message: str) -> None:
    current_trace().fail_if(condition._array.term, ValueError, message)


@_composed
def isscalar(xp: Any, element: Any) -> bool:
    return bool(getattr(element, "_is_scalar", False))


@_composed
def piecewise(xp: Any, x: Any, condlist: Any, funclist: Any, *args: Any, **kwargs: Any) -> Any:
    x = xp.asarray(x)
    masks = [
        xp.asarray(each, bool) for each in (condlist if isinstance(condlist, list | tuple) else [condlist])
    ]
    if len(funclist) == len(masks) + 1:
        masks.append(~xp.any(xp.stack(masks), 0))
    result = xp.zeros_like(x)
    for mask, piece in zip(masks, funclist, strict=True):
        result[mask] = piece(x[mask], *args, **kwargs) if callable(piece) else piece
    return result


@_composed
def kron(xp: Any, a: Any, b: Any) -> Any:
    rank = max(xp.ndim(a), xp.ndim(b))
    a, b = (xp.array(each, ndmin=rank) for each in (a, b))
    product = xp.expand_dims(a, tuple(range(1, 2 * rank, 2))) * xp.expand_dims(
        b, tuple(range(0, 2 * rank, 2))
    )
    return product.reshape(tuple(map(operator.mul, a.shape, b.shape)))


@_composed
def block(xp: Any, arrays: Any) -> Any:
    def depth(part: Any) -> int:
        return 1 + depth(part[0]) if isinstance(part, list) else 0

    def rank(part: Any) -> int:
        return max(map(rank, part)) if isinstance(part, list) else int(xp.ndim(part))

    def joined(part: Any, level: int) -> Any:
        if depth(part) != level:
            raise ValueError("the lists of a block must be nested to one depth")
        if level == 0:
            return xp.array(part, ndmin=max(depth(arrays), rank(arrays)))
        return xp.concatenate([joined(each, level - 1) for each in part], -level)

    return joined(arrays, depth(arrays))


@_composed
def vander(xp: Any, x: Any, N: Any = None, increasing: bool = False) -> Any:
    if (x := xp.asarray(x)).ndim != 1:
        raise ValueError("vander takes an array with one axis")
    x = x.astype(xp.promote_types(x.dtype, int))
    powers = [xp.ones_like(x)]
    for _ in range(1, x.shape[0] if N is None else N):
        powers.append(powers[-1] * x)
    return xp.stack(powers if increasing else powers[::-1], 1)[:, :N]


@_composed
def cov(xp: Any, m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Any:
    parts = [xp.asarray(each) for each in (m, y) if each is not None]
    if any(each.ndim > 2 for each in parts) or (not rowvar and any(each.shape[0] == 1 for each in parts)):
        raise Unsupported("hipfuse has cov for arrays with one or two axes, and several observations")
    rows = xp.vstack([each if rowvar else each.T for each in parts])
    if rows.shape[0] > _MOST_VARIABLES:
        raise Unsupported(
            f"hipfuse has no matrix products, and cov of over {_MOST_VARIABLES} variables is one"
        )
    rows = rows.astype(xp.promote_types(rows.dtype, float))
    rows = rows - rows.mean(1, keepdims=True)
    count = max(rows.shape[1] - (int(not bias) if ddof is None else ddof), 0)
    return ((rows[:, None] * rows.conj()).sum(-1) / count).copy().squeeze()


@_composed
def corrcoef(xp: Any, x: Any, y: Any = None, rowvar: bool = True) -> Any:
    c = cov(xp, x, y, rowvar)
    if c.dtype.kind == "c":
        raise Unsupported("hipfuse has no corrcoef of complex numbers")
    if c.ndim == 0:
        return c / c
    spread = xp.sqrt(c.diagonal())
    return xp.clip(c / spread[:, None] / spread, -1, 1)


@_composed
def histogram(
    xp: Any, a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    if isinstance(bins, str):
        raise Unsupported(f"the shape of a histogram with bins={bins!r} depends on the data")
    a = xp.ravel(a)
    if xp.ndim(bins) == 0:
        if bins < 1:
            raise ValueError("a histogram needs at least one bin")
        low, high = (a.min(), a.max()) if range is None else range
        dtype = xp.result_type(low, high, a)
        dtype = dtype if dtype.kind == "f" else float
        margin = xp.where(low == high, 0.5, 0).astype(xp.result_type(low, high, 0.5))
        edges = xp.linspace(low - margin, high + margin, bins + 1, dtype=dtype)
        _fail_if(~xp.isfinite(edges), "the range of a histogram is not finite")
    else:
        edges = xp.asarray(bins)
    _fail_if(edges[:-1] > edges[1:], "the edges of a histogram must increase")
    count = edges.shape[0] - 1
    places = xp.where(a == edges[-1], count, xp.searchsorted(edges, a, "right"))
    counts = xp.bincount(places, None if weights is None else xp.ravel(weights), count + 2)[1:-1]
    counts = counts if weights is None else counts.astype(xp.asarray(weights).dtype)
    return counts / xp.diff(edges).astype(float) / counts.sum() if density else counts, edges


@_composed
def unravel_index(xp: Any, indices: Any, shape: Any) -> tuple[Any, ...]:
    if (rest := xp.asarray(indices)).dtype.kind not in "iu":
        raise TypeError("unravel_index takes integers")
    rest, places = rest.astype(int), []
    _fail_if((rest < 0) | (rest >= math.prod(shape)), "an index of unravel_index is out of range")
    for dim in reversed(shape):
        places.append(rest % dim)
        rest = rest // dim
    return tuple(reversed(places))


def _polyval(xp: Any, x: Any, c: Any) -> Any:
    if (c := xp.atleast_1d(c)).ndim != 1:
        raise Unsupported("hipfuse has polynomial.polyval for coefficients with one axis")
    return xp.polyval((c if c.dtype.kind in "fc" else c + 0.0)[::-1], x)


COMPOSED["polynomial.polyval"] = _polyval
