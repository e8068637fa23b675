"""Functions that move elements. In a kernel they move no memory; one that is returned is a new array."""

from collections.abc import Sequence

from hipfuse import _ops as ops
from hipfuse._api.applying import Operand, library, on_arrays, promoted
from hipfuse._ops import Term
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.library import Value


def reshape(x: Value, /, shape: Sequence[int]) -> Value:
    return on_arrays(lambda array: ops.reshape(array.term, ops.as_shape(shape)), x)


def permute_dims(x: Value, /, axes: Sequence[int]) -> Value:
    return on_arrays(lambda array: array.permuted(axes).term, x)


def squeeze(x: Value, /, axis: int | Sequence[int]) -> Value:
    return on_arrays(lambda array: ops.reshape(array.term, ops.squeezed_shape(array.shape, axis)), x)


def expand_dims(x: Value, /, axis: int = 0) -> Value:
    return on_arrays(lambda array: ops.expand_dims(array.term, axis), x)


def flip(x: Value, /, axis: int | Sequence[int] | None = None) -> Value:
    return on_arrays(lambda array: ops.flip(array.term, ops.normal_axes(axis, array.ndim)), x)


def broadcast_to(x: Value, /, shape: Sequence[int]) -> Value:
    return on_arrays(lambda array: ops.broadcast_to(array.term, ops.as_shape(shape)), x)


def concat(arrays: Sequence[Value], /, axis: int | None = 0) -> Value:
    def join(*parts: Array) -> Term:
        terms = promoted(parts) if parts else []
        return ops.concat([ops.reshape(each, [-1]) for each in terms] if axis is None else terms, axis or 0)

    return on_arrays(join, *arrays)


def stack(arrays: Sequence[Value], /, axis: int = 0) -> Value:
    return concat([expand_dims(part, axis) for part in arrays], axis)


def roll(x: Value, /, shift: int | Sequence[int], axis: int | Sequence[int] | None = None) -> Value:
    return on_arrays(lambda array: ops.roll_axes(array.term, shift, axis), x)


def pad(x: Value, /, widths: Sequence[tuple[int, int]], mode: str = "constant", value: float = 0) -> Value:
    """Takes (before, after) for each axis. The modes are constant, edge, reflect and wrap."""

    def padded(array: Array) -> Term:
        if len(widths) != array.ndim:
            raise ValueError(
                f"pad needs a pair of widths for each of {array.ndim} axes, but has {len(widths)}"
            )
        term = array.term
        for axis, (before, after) in enumerate(widths):
            term = ops.pad(term, axis, ops.as_dim(before), ops.as_dim(after), mode, value)
        return term

    return on_arrays(padded, x)


def tril(x: Value, /, k: int = 0) -> Value:
    return on_arrays(lambda array: ops.tril(array.term, ops.as_dim(k)), x)


def triu(x: Value, /, k: int = 0) -> Value:
    return on_arrays(lambda array: ops.triu(array.term, ops.as_dim(k)), x)


def take(x: Value, indices: Value, /, axis: int | None = None) -> Value:
    """A negative index counts from the end. Without an axis, `x` is flattened."""

    def taken(array: Array, index: Array) -> Term:
        term = ops.reshape(array.term, [-1]) if axis is None else array.term
        return ops.index(term, [index.term], ops.normal_axis(axis or 0, term.ndim))

    return on_arrays(taken, x, indices)


def take_along_axis(x: Value, indices: Value, /, axis: int = -1) -> Value:
    """A negative index counts from the end."""
    return on_arrays(lambda array, index: ops.take_along_axis(array.term, index.term, axis), x, indices)


def gather(x: Value, index: Value, /, axis: int = 0, *, out_of_range: str = "error") -> Value:
    """NumPy's `take_along_axis` if `index` has as many axes as `x`, and otherwise its `take`.

    An index out of range, a negative one included, is an error. With `out_of_range="skip"` it gives zero.
    """
    return on_arrays(lambda array, at: ops.gather(array.term, at.term, axis, out_of_range), x, index)


def scatter(
    target: Value,
    index: Value,
    values: Operand,
    /,
    axis: int = 0,
    *,
    out_of_range: str = "error",
    unique: bool = False,
) -> Value:
    """Writes `values` in place where `gather(target, index, axis)` would read, and returns `target`.

    Of several writes to one place the last wins; `unique` promises that there are none, which is faster.
    An index out of range, a negative one included, is an error. With `out_of_range="skip"` it writes nothing.
    """
    traced = library()
    if traced.unwrap(target) is None:
        raise TypeError(f"the target of a scatter must be an array that {traced.name} can change")
    array, given = traced.array_of(target), traced.operand(values)
    term = (
        ops.saturate(given.term, array.dtype) if isinstance(given, Array) else ops.scalar(given, array.dtype)
    )
    array.write(ops.scatter(array.term, traced.array_of(index).term, term, axis, None, out_of_range, unique))
    return target
