"""Operations that only move elements. The builder checks and infers their shapes."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from hipfuse._host.sizes import Dim, Shape, extent_of, hint, same
from hipfuse._ops import dtypes
from hipfuse._ops.conversions import bitcast, cast, in_one_holder, scalar, unified
from hipfuse._ops.dtypes import DType
from hipfuse._ops.terms import Operand, Term, active_graph, on_parts, pair


class AxisError(ValueError, IndexError):
    """NumPy raises the one for an axis out of range, and PyTorch the other."""


def extents(shape: Sequence[Dim]) -> list[Any]:
    return [extent_of(dim) for dim in shape]


def shown(shape: Sequence[Dim]) -> Shape:
    """For a message."""
    return tuple(map(hint, shape))


def as_dim(value: Any) -> Dim:
    return value if type(value) is int else active_graph().symbols.as_dim(value)


def as_shape(*values: Any) -> Shape:
    """Takes integers, or one sequence of them."""
    is_sequence = len(values) == 1 and (isinstance(values[0], Sequence) or getattr(values[0], "ndim", 0) > 0)
    return tuple(map(as_dim, values[0] if is_sequence else values))


def normal_axis(axis: int, rank: int) -> int:
    if not -rank <= (axis := operator.index(axis)) < rank:
        raise AxisError(f"axis {axis} is out of range for an array with {rank} axes")
    return axis % rank


def normal_axes(axes: int | Sequence[int] | None, rank: int) -> tuple[int, ...]:
    """None stands for all."""
    given = range(rank) if axes is None else axes if isinstance(axes, Sequence) else [axes]
    found = tuple(normal_axis(axis, rank) for axis in given)
    if len(set(found)) < len(found):
        raise ValueError(f"the axes {axes} name one axis twice")
    return found


@on_parts
def reshape(x: Term, shape: Sequence[Dim]) -> Term:
    """One dim may be -1."""
    return x.like(x.graph.remembered(x.graph.builder.reshape, x.tensor, tuple(extents(shape))))


@on_parts
def broadcast_to(x: Term, shape: Sequence[Dim]) -> Term:
    return x.like(x.graph.builder.broadcast_to(x.tensor, extents(shape)))


def full(shape: Sequence[Dim], value: Any, dtype: DType) -> Term:
    return broadcast_to(cast(scalar(value, dtype), dtype), shape)


def iota(shape: Sequence[Dim], axis: int, dtype: DType = dtypes.int64) -> Term:
    """Each element's position along the axis."""
    graph = active_graph()
    wide = dtype if dtype in (dtypes.int32, dtypes.float32, dtypes.float64) else dtypes.int64
    return cast(
        Term(graph, graph.remembered(graph.builder.indices, tuple(extents(shape)), axis, wide.code), wide),
        dtype,
    )


def completed_shape(old: Shape, new: Sequence[Dim]) -> Shape:
    """The shape that a reshape gives."""
    return reshape(full(old, False, dtypes.bool), new).shape


def squeezed_shape(shape: Shape, axis: int | Sequence[int] | None) -> Shape:
    """None stands for all axes of length 1."""
    axes = [at for at, dim in enumerate(shape) if dim == 1] if axis is None else normal_axes(axis, len(shape))
    if any(shape[at] != 1 for at in axes):
        raise ValueError(f"cannot squeeze axis {axis} of the shape {shown(shape)}: its length is not 1")
    return tuple(dim for at, dim in enumerate(shape) if at not in axes)


def broadcast_shapes(*shapes: Sequence[Dim]) -> Shape:
    graph = active_graph()
    common = extents(())
    for shape in shapes:
        common = graph.builder.broadcast_shapes(common, extents(shape))
    return tuple(map(graph.symbols.dim, common))


def broadcast_all(*terms: Term) -> list[Term]:
    shape = broadcast_shapes(*(each.shape for each in terms))
    return [broadcast_to(each, shape) for each in terms]


def expand_dims(x: Term, axis: int) -> Term:
    axis = normal_axis(axis, x.ndim + 1)
    return reshape(x, (*x.shape[:axis], 1, *x.shape[axis:]))


def along(x: Term, axis: int, rank: int) -> Term:
    """A term with one axis, placed on an axis of this rank."""
    return reshape(x, [x.shape[0] if each == axis else 1 for each in range(rank)])


@on_parts
def permute(x: Term, order: Sequence[int]) -> Term:
    return x.like(x.graph.builder.permute(x.tensor, list(order)))


class Cut(NamedTuple):
    """`length` elements of an axis, all within it."""

    start: Dim
    length: Dim
    step: int = 1

    def as_slice(self) -> slice:
        stop = self.start + self.length * self.step
        return slice(self.start, None if self.step < 0 and stop < 0 else stop, self.step)

    def is_all_of(self, dim: Dim) -> bool:
        return self.step == 1 and same(self.start, 0) and same(self.length, dim)


def cut_of(entry: slice, length: Dim) -> Cut:
    """What Python's slice takes of an axis."""
    if entry.start is None and entry.stop is None and entry.step is None:
        return Cut(0, length)
    graph = active_graph()
    start, stop = (None if each is None else extent_of(as_dim(each)) for each in (entry.start, entry.stop))
    step = 1 if entry.step is None else operator.index(entry.step)
    first, count, step = graph.builder.cut_of(extent_of(length), start, stop, step)
    return Cut(graph.symbols.dim(first), graph.symbols.dim(count), step)


@on_parts
def slice_axis(x: Term, axis: int, start: Dim, length: Dim, step: int = 1) -> Term:
    if Cut(start, length, step).is_all_of(x.shape[axis]):
        return x
    return x.like(
        x.graph.remembered(x.graph.builder.cut, x.tensor, axis, extent_of(start), extent_of(length), step)
    )


def slices(x: Term, cuts: Sequence[Cut]) -> Term:
    for axis, cut in enumerate(cuts):
        x = slice_axis(x, axis, *cut)
    return x


def flip(x: Term, axes: Sequence[int]) -> Term:
    for axis in axes:
        x = slice_axis(x, axis, *cut_of(slice(None, None, -1), x.shape[axis]))
    return x


def concat(parts: Sequence[Operand], axis: int) -> Term:
    if not parts:
        raise ValueError("at least one array is needed to concatenate")
    terms = unified(*parts)
    if terms[0].imag is not None:
        return pair(concat([each.real for each in terms], axis), concat([each.imag for each in terms], axis))  # type: ignore[misc]
    first, *_ = terms = in_one_holder(terms)
    return first.like(first.graph.builder.concat([each.tensor for each in terms], axis, first.held.code))


def stack(parts: Sequence[Term], axis: int) -> Term:
    return concat([expand_dims(each, axis) for each in parts], axis)


def repeat(x: Term, times: Dim, axis: int) -> Term:
    """Each element so many times in a row."""
    before, dim, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    return reshape(
        broadcast_to(expand_dims(x, axis + 1), (*before, dim, times, *after)), (*before, dim * times, *after)
    )


def tile(x: Term, times: Sequence[Dim]) -> Term:
    """Takes a count for each axis."""
    for axis, count in enumerate(times):
        before, dim, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
        x = reshape(
            broadcast_to(expand_dims(x, axis), (*before, count, dim, *after)), (*before, count * dim, *after)
        )
    return x


def as_pairs(z: Term) -> Term:
    """Complex numbers as they lie in memory: reals, with a last axis of 2."""
    assert z.imag is not None
    return stack([z.real, z.imag], -1)


def from_pairs(x: Term) -> Term:
    return pair(*(reshape(slice_axis(x, x.ndim - 1, part, 1), x.shape[:-1]) for part in (0, 1)))


def reinterpret(x: Term, dtype: DType) -> Term:
    """The same bytes as another type. If its size differs, the last axis makes up for that."""
    old, new = x.dtype.itemsize, dtype.itemsize
    if x.dtype is dtype:
        return x
    if x.imag is not None:
        flat = reinterpret(reshape(as_pairs(x), (*x.shape[:-1], 2 * x.shape[-1] if x.ndim else 2)), dtype)
        return flat if x.ndim else reshape(flat, ())
    if dtype.kind == "complex":
        flat = reinterpret(x, dtype.real)
        return from_pairs(reshape(flat, (*flat.shape[:-1], -1, 2)))
    if old == new:
        return bitcast(x, dtype)
    *rest, last = x.shape
    if last * old % new != 0:
        raise ValueError(f"a last axis of {hint(last)} {x.dtype.name} is no whole number of {dtype.name}")
    bits, wanted = bitcast(x, dtypes.BY_NAME[f"uint{8 * old}"]), dtypes.BY_NAME[f"uint{8 * new}"]
    if old > new:
        shifts = iota([old // new], 0, bits.dtype) * (8 * new)
        return bitcast(
            reshape(cast(expand_dims(bits, -1) >> shifts, wanted), (*rest, last * (old // new))), dtype
        )
    count = new // old
    pieces = (
        cast(slice_axis(bits, len(rest), at, last // count, count), wanted) << 8 * old * at
        for at in range(count)
    )
    return bitcast(functools.reduce(operator.or_, pieces), dtype)


def declare_input(name: str, dtype: DType, shape: Shape, strides: Shape) -> tuple[Term, int]:
    """Also gives the builder's tensor, which for a complex type has a last axis of 2."""
    graph = active_graph()
    if dtype.kind == "complex":
        pairs, tensor = declare_input(name, dtype.real, (*shape, 2), (*(2 * each for each in strides), 1))
        return from_pairs(pairs), tensor
    tensor = graph.builder.input(name, dtype.code, extents(shape), list(strides))
    return Term(graph, tensor, dtype), tensor


def declare_output(x: Term, name: str, strides: Shape) -> int:
    if x.imag is not None:
        return declare_output(as_pairs(x), name, (*(2 * each for each in strides), 1))
    return x.graph.builder.output(x.tensor, name, x.dtype.code, list(shown(strides)))
