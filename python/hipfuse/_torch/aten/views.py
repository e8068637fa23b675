"""Operations whose results share their operand's memory, and the questions about a tensor's form."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from hipfuse import _ops as ops
from hipfuse._host.sizes import Dim, least
from hipfuse._torch.aten.copied_views import copied_view
from hipfuse._torch.aten.operands import as_type, axis_of, order_for, result_type
from hipfuse._torch.aten.table import NO_GRADIENT, lowers
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.subscripts import position_of

Arrays = tuple[Array, ...]

lowers("numel nelement", NO_GRADIENT)(lambda x: math.prod(x.shape))
lowers("is_floating_point", NO_GRADIENT)(lambda x: x.dtype.kind == "floating")
lowers("is_complex", NO_GRADIENT)(lambda x: x.dtype.kind == "complex")
lowers("result_type", NO_GRADIENT)(lambda tensor, other: getattr(torch, result_type(tensor, other).name))
lowers("detach", NO_GRADIENT)(lambda x: x.detached())
lowers("alias lift_fresh")(lambda x: x.alias())


@lowers("is_contiguous", NO_GRADIENT)
def is_contiguous(x: Array, memory_format: Any = torch.contiguous_format) -> bool:
    rank = {torch.channels_last: 4, torch.channels_last_3d: 5}.get(memory_format, x.ndim)
    return x.ndim == rank and x.is_dense(order_for(memory_format, x))


@lowers("contiguous")
def contiguous(x: Array, memory_format: Any = torch.contiguous_format) -> Array:
    order = order_for(memory_format, x)
    return x if x.is_dense(order) else Array.new(x.term, order)


@lowers("reshape _unsafe_view")
def reshape(x: Array, *dims: Any, shape: Any = None) -> Array:
    return x.reshaped_or_copied(ops.as_shape(*dims or [shape]))


@lowers("view")
def view(x: Array, *dims: Any, size: Any = None, dtype: Any = None) -> Array:
    if dtype is not None or (dims and isinstance(dims[0], torch.dtype | ops.DType)):
        made = x.retyped(as_type(dtype or dims[0]))
        return made.detached() if made.dtype.is_inexact and ops.active_graph().notes_gradients else made
    if (found := x.reshaped(ops.as_shape(*dims or [size]))) is None:
        raise RuntimeError("view size is not compatible with the tensor's size and stride; use reshape")
    return found


lowers("view_as")(lambda x, other: view(x, other.shape))
lowers("reshape_as")(lambda x, other: reshape(x, other.shape))
lowers("_reshape_alias")(lambda x, size, stride: view(x, size))
lowers("ravel")(lambda x: reshape(contiguous(x), -1))


@lowers("flatten")
def flatten(x: Array, start_dim: int = 0, end_dim: int = -1) -> Array:
    first, last = axis_of(start_dim, x.ndim), axis_of(end_dim, x.ndim) + 1
    if first >= last:
        raise RuntimeError("flatten's start_dim cannot come after its end_dim")
    if x.ndim and last - first == 1:
        return x
    return reshape(x, (*x.shape[:first], math.prod(x.shape[first:last]), *x.shape[last:]))


@lowers("unflatten")
def unflatten(x: Array, dim: int, sizes: Any) -> Array:
    axis = axis_of(dim, x.ndim)
    parts = ops.completed_shape((x.shape[axis],), ops.as_shape(sizes))
    return view(x, (*x.shape[:axis], *parts, *x.shape[axis + 1 :]))


@lowers("squeeze")
def squeeze(x: Array, *dims: Any, dim: Any = None) -> Array:
    given = dims[0] if len(dims) == 1 else dims or dim
    axes = ops.normal_axes(given, max(x.ndim, 1))
    return view(x, [length for axis, length in enumerate(x.shape) if axis not in axes or length != 1])


@lowers("unsqueeze")
def unsqueeze(x: Array, dim: int) -> Array:
    axis = ops.normal_axis(dim, x.ndim + 1)
    return view(x, (*x.shape[:axis], 1, *x.shape[axis:]))


@lowers("permute")
def permute(x: Array, *order: Any, dims: Any = None) -> Array:
    return x.permuted(order[0] if len(order) == 1 and isinstance(order[0], Sequence) else dims or order)


@lowers("transpose swapdims")
def transpose(x: Array, dim0: Any = None, dim1: Any = None, *more: int) -> Array:
    """Two axes are swapped. Any other arguments are NumPy's."""
    if dim1 is None or more:
        given = dim0 if isinstance(dim0, Sequence) else [dim0, dim1, *more] if more else range(x.ndim)[::-1]
        return x.permuted(given)
    swapped = {axis_of(dim0, x.ndim): axis_of(dim1, x.ndim), axis_of(dim1, x.ndim): axis_of(dim0, x.ndim)}
    return x.permuted([swapped.get(axis, axis) for axis in range(x.ndim)])


lowers("swapaxes")(lambda x, axis0, axis1: transpose(x, axis0, axis1))
lowers("t numpy_T")(lambda x: transpose(x))
lowers("mT")(lambda x: transpose(x, -2, -1))


@lowers("movedim moveaxis")
def movedim(x: Array, source: Any, destination: Any) -> Array:
    moved = dict(zip(ops.normal_axes(destination, x.ndim), ops.normal_axes(source, x.ndim), strict=True))
    rest = (axis for axis in range(x.ndim) if axis not in moved.values())
    return x.permuted([moved[place] if place in moved else next(rest) for place in range(x.ndim)])


@lowers("expand broadcast_to")
def expand(x: Array, *dims: Any, size: Any = None, implicit: bool = False) -> Array:
    shape = ops.as_shape(*dims or [size])
    own = (-1,) * (len(shape) - x.ndim) + x.shape
    if len(shape) < x.ndim:
        raise RuntimeError(f"cannot expand a tensor with {x.ndim} axes to {len(shape)}")
    return x.broadcast(tuple(old if new == -1 else new for old, new in zip(own, shape, strict=True)))


lowers("expand_as")(lambda x, other: expand(x, other.shape))


@lowers("broadcast_tensors")
def broadcast_tensors(tensors: Sequence[Array]) -> Arrays:
    shape = ops.broadcast_shapes(*(each.shape for each in tensors))
    return tuple(each.broadcast(shape) for each in tensors)


@lowers("meshgrid")
def meshgrid(tensors: Sequence[Array], indexing: str | None = None) -> Arrays:
    axes = list(range(len(tensors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    placed = zip(tensors, axes, strict=True)
    return broadcast_tensors(
        [reshape(x, [-1 if at == axis else 1 for at in range(len(axes))]) for x, axis in placed]
    )


@lowers("slice")
def slice_(x: Array, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Array:
    axis = ops.normal_axis(dim, x.ndim)
    end = None if type(end) is int and end >= 2**62 else end
    return x.sliced(axis, *ops.cut_of(slice(start, end, step), x.shape[axis]))


@lowers("narrow")
def narrow(x: Array, dim: int, start: Any, length: Any) -> Array:
    axis, start, length = ops.normal_axis(dim, x.ndim), ops.as_dim(start), ops.as_dim(length)
    start = start + x.shape[axis] if start < 0 else start
    if start < 0 or length < 0 or start + length > x.shape[axis]:
        raise RuntimeError(f"narrow's range does not lie within an axis of length {ops.hint(x.shape[axis])}")
    return x.sliced(axis, start, length)


@lowers("select")
def select(x: Array, dim: int, index: Any) -> Array:
    axis = ops.normal_axis(dim, x.ndim)
    return squeeze(x.sliced(axis, position_of(index, x.shape[axis], axis), 1), axis)


@lowers("unbind")
def unbind(x: Array, dim: int = 0) -> Arrays:
    return tuple(select(x, dim, at) for at in range(x.shape[ops.normal_axis(dim, x.ndim)]))


@lowers("split_with_sizes")
def split_with_sizes(x: Array, split_sizes: Sequence[Dim], dim: int = 0) -> Arrays:
    axis, sizes = ops.normal_axis(dim, x.ndim), ops.as_shape(split_sizes)
    if sum(sizes) != x.shape[axis]:
        raise RuntimeError(f"the sizes {ops.shown(sizes)} do not add up to {ops.hint(x.shape[axis])}")
    return tuple(narrow(x, axis, sum(sizes[:at]), size) for at, size in enumerate(sizes))


@lowers("split")
def split(x: Array, split_size: Any, dim: int = 0) -> Arrays:
    if isinstance(split_size, Sequence):
        return split_with_sizes(x, split_size, dim)
    length, size = x.shape[ops.normal_axis(dim, x.ndim)], ops.as_dim(split_size)
    whole = max(-(-ops.hint(length) // max(ops.hint(size), 1)) - 1, 0)
    if not (length - whole * size <= size and (length > whole * size or whole == 0)):
        raise RuntimeError(f"cannot split an axis into parts of length {ops.hint(size)}")
    return split_with_sizes(x, [*[size] * whole, length - whole * size], dim)


@lowers("chunk")
def chunk(x: Array, chunks: int, dim: int = 0) -> Arrays:
    length, chunks = x.shape[ops.normal_axis(dim, x.ndim)], int(chunks)
    if length % chunks == 0:
        return split_with_sizes(x, [length // chunks] * chunks, dim)
    return split(x, length // chunks + 1, dim)


@lowers("tensor_split")
def tensor_split(x: Array, indices_or_sections: Any, dim: int = 0) -> Arrays:
    ends = indices_or_sections
    if not isinstance(ends, Sequence):
        length, count = x.shape[ops.normal_axis(dim, x.ndim)], int(ends)
        ends = [length // count * at + least(at, length % count) for at in range(1, count)]
    return tuple(slice_(x, dim, *pair) for pair in zip([0, *ends], [*ends, None], strict=True))


lowers("real")(lambda x: x.part("real") if x.dtype.kind == "complex" else x)
lowers("view_as_real")(lambda x: unsqueeze(x, -1).retyped(x.dtype.real))


@lowers("imag")
def imag(x: Array) -> Array:
    if x.dtype.kind != "complex":
        raise RuntimeError("imag is not implemented for tensors with non-complex dtypes")
    return x.part("imag")


@lowers("view_as_complex")
def view_as_complex(x: Array) -> Array:
    if x.dtype not in (ops.float32, ops.float64) or x.shape[-1:] != (2,):
        raise RuntimeError("view_as_complex needs float32 or float64, and a last axis of length 2")
    return squeeze(x.retyped(ops.complex_of(x.dtype)), -1)


@lowers("diagonal")
def diagonal(x: Array, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Array:
    """A slice of the two axes as one, which is a view only if they can be merged."""
    pair, given = movedim(x, (dim1, dim2), (-2, -1)), (offset, dim1, dim2)
    if ops.hint(pair.strides[-2]) < ops.hint(pair.strides[-1]):
        pair, offset = transpose(pair, -2, -1), -offset
    rows, columns = map(int, pair.shape[-2:])
    count = max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)
    start = (offset if offset >= 0 else -offset * columns) if count else 0
    merged = (*pair.shape[:-2], rows * columns)
    taken = pair.reshaped_or_copied(merged).sliced(len(merged) - 1, start, count, columns + 1)
    if taken.storage is x.storage:
        return taken
    strides = (*pair.strides[:-2], pair.strides[-2] + pair.strides[-1])
    return copied_view(taken.term, strides, torch.Tensor.diagonal, x, *given)


@lowers("unfold")
def unfold(x: Array, dimension: int, size: int, step: int) -> Array:
    axis = ops.normal_axis(dimension, x.ndim)
    if size > x.shape[axis]:
        raise RuntimeError(f"unfold's size is more than the axis's length, {ops.hint(x.shape[axis])}")
    if size == step:
        count = x.shape[axis] // size
        return movedim(unflatten(x.sliced(axis, 0, count * size), axis, (count, size)), axis + 1, -1)
    size, step = int(size), int(step)
    strides = (*x.strides[:axis], x.strides[axis] * step, *x.strides[axis + 1 :], x.strides[axis])
    return copied_view(
        ops.windows(x.term, axis, size, step), strides, torch.Tensor.unfold, x, axis, size, step
    )
