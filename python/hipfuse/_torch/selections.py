"""Operations on `x[mask]`, whose length depends on the data. All of x is computed, beside the mask."""

from collections.abc import Callable
from typing import Any

from hipfuse import _ops as ops
from hipfuse._host.numbers import is_number
from hipfuse._torch import aten
from hipfuse._torch.aten.operands import sum_type, typed
from hipfuse._torch.values import Chosen, Traced
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.subscripts import Selection, refuse_selection

_KEEP_THE_LENGTH = {
    "_to_copy",
    "clone",
    "detach",
    "rsub",
    "zeros_like",
    "ones_like",
    "full_like",
    "fill",
    "zero",
}
LOSSES = {
    "mse_loss",
    "l1_loss",
    "smooth_l1_loss",
    "huber_loss",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
}
_REDUCERS = {"sum": "add", "prod": "mul", "max": "max", "amax": "max", "min": "min", "amin": "min"}


def _reduced(name: str, chosen: Selection, dim: Any = None, dtype: Any = None, **options: Any) -> ops.Term:
    axes, x = chosen.axes_for(options.pop("axis", dim)), typed(Array.new(chosen.values), dtype).term
    correction = options.pop("correction", int(options.pop("unbiased", True)))
    if axes is None or options or (name in ("max", "min") and dim is not None):
        raise refuse_selection()
    mask = ops.broadcast_to(chosen.mask, x.shape)
    if name in ("sum", "prod") and dtype is None:
        x = ops.convert(x, sum_type(x.dtype))
    if name in _REDUCERS:
        return ops.masked(_REDUCERS[name], x, mask, axes)
    if name in ("any", "all"):
        found = ops.masked("max" if name == "any" else "min", ops.cast(x, ops.bool), mask, axes)
        return ops.cast(found, ops.uint8) if x.dtype is ops.uint8 else found
    if name not in ("mean", "var", "std") or not x.dtype.is_inexact:
        raise refuse_selection()
    if name == "mean":
        return ops.masked_mean(x, mask, axes)
    variance = ops.masked_var(x, mask, axes, False, correction)
    return variance if name == "var" else ops.spread_of(variance)


def lower(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    given = (*args, *kwargs.values())
    chosen = [each._hipfuse_selection for each in given if isinstance(each, Chosen)]
    if not chosen or "out" in kwargs:
        raise refuse_selection()
    first, plain_name = chosen[0], name if name in aten.LOWERINGS else name.removesuffix("_")
    if plain_name not in aten.POINTWISE and plain_name not in _KEEP_THE_LENGTH:
        if (
            not isinstance(args[0], Chosen)
            or len(args) > 2
            or any(isinstance(each, Array | bool) for each in args)
        ):
            raise refuse_selection()
        return Array.new(_reduced(name, first, *args[1:], **kwargs))
    fits = all(first.is_under(each.mask) for each in chosen)
    if not fits or any(isinstance(each, Array) and each.ndim > first.trailing for each in given):
        raise refuse_selection()

    def whole(each: Any) -> Any:
        return Array.new(each._hipfuse_selection.values) if isinstance(each, Chosen) else each

    options = {key: whole(each) for key, each in kwargs.items()}
    result = first._replace(values=aten.lower(name, tuple(map(whole, args)), options).term)
    if plain_name == name:
        return result
    args[0]._hipfuse_selection = result
    return args[0]


def loss(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """One of LOSSES, of two selections under one mask."""
    options = dict(kwargs)
    reduction, chosen = (
        options.pop("reduction", "mean"),
        [getattr(each, "_hipfuse_selection", None) for each in args],
    )
    first = chosen[0]
    if not first or not all(each and each.is_under(first.mask) for each in chosen):
        raise refuse_selection()
    if (
        any(each is not None and not is_number(each) for each in options.values())
        or options.get("reduce") is not None
        or options.get("size_average") is not None
    ):
        raise refuse_selection()

    def whole(each: Any) -> Traced:
        """The elements that are not chosen may be NaN, as missing targets are."""
        values = each._hipfuse_selection.values
        return Traced._of(
            Array.new(ops.with_gradient_of(values, lambda: ops.where(first.mask, values, 0))), each._home
        )

    wholes = map(whole, args)
    losses = Chosen(
        first._replace(values=function(*wholes, **options, reduction="none")._array.term), args[0]._home
    )
    return losses if reduction == "none" else getattr(losses, reduction)()
