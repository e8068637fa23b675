"""Subscripts by NumPy's rules, which PyTorch and JAX share. An entry may be an Array of integers or bools."""

from typing import Any, NamedTuple

from hipfuse import _ops as ops
from hipfuse._host.sizes import Dim, hint
from hipfuse._ops import Cut, Term, Unsupported
from hipfuse._tracing.arrays import Array, order_like
from hipfuse._tracing.steps import is_same_step


class Selection(NamedTuple):
    """Stands for `x[mask]`, whose length depends on the data, by all of x. Only the chosen elements count."""

    values: Term
    mask: Term  # of the same rank
    leading: int  # how many axes come before the mask's, and after them
    trailing: int

    def axes_for(self, axis: Any) -> tuple[int, ...] | None:
        """The axes of `values` for those of a reduction, unless it would keep the axis of chosen elements."""
        rank, extra = self.leading + 1 + self.trailing, self.values.ndim - self.leading - self.trailing - 1
        axes = ops.normal_axes(axis, rank)
        others = (each if each < self.leading else each + extra for each in axes if each != self.leading)
        return (*others, *range(self.leading, self.leading + extra + 1)) if self.leading in axes else None

    def is_under(self, mask: Term) -> bool:
        return self.mask.tensor == mask.tensor


def refuse_selection() -> Unsupported:
    return Unsupported(
        "the shape of x[mask] depends on the data. A fused function can compute with it element by element, "
        "reduce it, or assign it under the same mask; for anything else use where(mask, ...)"
    )


class _Parsed(NamedTuple):
    view: Array  # with the integers, slices and new axes applied
    indices: dict[int, Term]  # by the view's axis
    is_adjacent: bool  # else the indices' axes come first in the result


def _axes_taken(entry: Any) -> int:
    if isinstance(entry, Array):
        return entry.ndim if entry.dtype is ops.bool else 1
    if entry is None or entry is ...:
        return 0
    if isinstance(entry, bool) or not (isinstance(entry, slice) or hasattr(entry, "__index__")):
        raise IndexError(
            "a subscript takes integers, slices, None, ... and integer or boolean arrays, "
            f"not {entry.__class__.__name__}"
        )
    return 1


def position_of(entry: Any, length: Dim, axis: int) -> Dim:
    place = ops.as_dim(entry)
    if not -length <= place < length:
        raise IndexError(
            f"index {hint(place)} is out of range for axis {axis}, whose length is {hint(length)}"
        )
    return place + length if place < 0 else place


def _parse(array: Array, key: Any) -> _Parsed:
    entries = list(key) if isinstance(key, tuple) else [key]
    unnamed = array.ndim - sum(map(_axes_taken, entries))
    ellipses = sum(entry is ... for entry in entries)
    if unnamed < 0 or ellipses > 1:
        raise IndexError(f"a subscript has too many entries for an array with {array.ndim} axes")

    cuts: list[Cut] = []
    shape: list[Dim] = []
    indices: dict[int, Term] = {}
    advanced = []  # beside an array, an integer counts as one
    for place, entry in enumerate(entries if ellipses else [*entries, ...]):
        axis = len(cuts)
        if entry is None:
            shape.append(1)
        elif isinstance(entry, slice):
            cuts.append(ops.cut_of(entry, array.shape[axis]))
            shape.append(cuts[-1].length)
        elif entry is ... or isinstance(entry, Array):
            if entry is not ...:
                if entry.dtype.is_inexact:
                    raise IndexError(
                        f"an array in a subscript must hold integers or bools, not {entry.dtype.name}"
                    )
                indices[len(shape)] = entry.term
                advanced.append(place)
            dims = array.shape[axis : axis + (unnamed if entry is ... else _axes_taken(entry))]
            cuts += [Cut(0, dim) for dim in dims]
            shape += dims
        else:
            cuts.append(Cut(position_of(entry, array.shape[axis], axis), 1))
            advanced.append(place)
    view = array.cut(cuts).reshaped_or_copied(tuple(shape))
    return _Parsed(view, indices, not advanced or advanced[-1] - advanced[0] < len(advanced))


def _mask_of(parsed: _Parsed) -> Term | None:
    if all(each.dtype is not ops.bool for each in parsed.indices.values()):
        return None
    if len(parsed.indices) > 1:
        raise refuse_selection()
    ((axis, mask),) = parsed.indices.items()
    shape = parsed.view.shape
    if mask.shape != shape[axis : axis + mask.ndim]:
        raise IndexError(f"a mask of the shape {ops.shown(mask.shape)} does not match {ops.shown(shape)}")
    return ops.reshape(mask, (1,) * axis + mask.shape + (1,) * (len(shape) - axis - mask.ndim))


def _gathered_axes(parsed: _Parsed) -> tuple[Array, int]:
    """The view with the indexed axes side by side, and the first of them."""
    view, axes = parsed.view, list(parsed.indices)
    if parsed.is_adjacent:
        return view, axes[0]
    return view.permuted(axes + [axis for axis in range(view.ndim) if axis not in axes]), 0


def get(array: Array, key: Any) -> Array | Selection:
    parsed = _parse(array, key)
    if not parsed.indices:
        return parsed.view
    if (mask := _mask_of(parsed)) is not None:
        ((first, given),) = parsed.indices.items()
        return Selection(parsed.view.term, mask, first, mask.ndim - first - given.ndim)
    view, first = _gathered_axes(parsed)
    return Array.new(ops.index(view.term, list(parsed.indices.values()), first))


def numpy_order(array: Array, key: tuple[Any, ...], shape: tuple[Dim, ...]) -> list[int]:
    """NumPy stores the indices' axes of `array[key]` slowest, and keeps the order of the others."""
    parsed = _parse(array, key)
    view, first = _gathered_axes(parsed)
    taken = len(parsed.indices)
    count = len(shape) - view.ndim + taken
    rest = [axis for axis in range(view.ndim) if not first <= axis < first + taken]
    are_alone = all(hint(view.shape[axis]) == 1 for axis in rest)
    indices = [each for each in key if isinstance(each, Array) and are_alone]
    given = order_like(shape[first : first + count], indices)
    rest.sort(key=lambda axis: -abs(hint(view.strides[axis])))
    return [first + axis for axis in given] + [
        axis if axis < first else axis + count - taken for axis in rest
    ]


def is_view_at(value: Array, array: Array, key: tuple[Any, ...]) -> bool:
    """Whether `array[key] = value` would change nothing, as at the end of `array[key] += 1`."""
    return not any(isinstance(each, Array) for each in key) and is_same_step(
        value.steps, _parse(array, key).view.steps
    )


def put(array: Array, key: Any, value: Term | Selection, combine: str | None = None) -> None:
    """`value` has the array's type. With `combine`, a reduction's name, each write accumulates."""
    parsed = _parse(array, key)
    view, mask = parsed.view, _mask_of(parsed)
    if isinstance(value, Selection):
        if mask is None or not value.is_under(mask):
            raise refuse_selection()
        value = value.values
    elif mask is not None:
        first, given = next(iter(parsed.indices.items()))
        after = view.ndim - first - given.ndim
        if value.ndim > after:  # it has an axis for the chosen elements
            if value.shape[value.ndim - after - 1] != 1:
                raise refuse_selection()
            value = ops.reshape(
                value,
                value.shape[: value.ndim - after - 1] + (1,) * given.ndim + value.shape[value.ndim - after :],
            )

    if parsed.indices and mask is None:
        view, first = _gathered_axes(parsed)
        view.write(ops.index_put(view.term, list(parsed.indices.values()), first, value, combine))
        return
    if combine is not None:
        value = ops.ELEMENTWISE[ops.COMBINERS[combine]](view.term, value)
    view.write(value if mask is None else ops.where(mask, value, view.term))
