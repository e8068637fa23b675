"""NumPy's functions that are made of arithmetic, shifted slices and sums."""

import functools
import math
import operator
import string
from collections.abc import Iterator, Sequence
from typing import Any

from hipfuse import _ops as ops
from hipfuse._numpy import ufuncs
from hipfuse._numpy.operands import ELEMENTWISE, array, assigned, implements, inexact, like, operand, promoted
from hipfuse._numpy.shapes import concatenate, expand_dims, moveaxis, ravel, unstack
from hipfuse._ops import Term, Unsupported
from hipfuse._tracing.arrays import Array, order_like
from hipfuse._tracing.steps import inverse


@implements("clip", ELEMENTWISE)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Array:
    a, low, high = array(a), a_min if min is None else min, a_max if max is None else max
    if a.dtype.is_integer:  # a Python int beyond the type clips nothing
        low = None if low.__class__ is int and low <= a.dtype.limits[0] else low
        high = None if high.__class__ is int and high >= a.dtype.limits[1] else high
    bounds = [operand(each) for each in (low, high) if each is not None]
    x, *terms = promoted(a, *bounds)
    return like(
        ops.clip(x, None if low is None else terms[0], None if high is None else terms[-1]), a, *bounds
    )


@implements("round around", ELEMENTWISE)
def _round(a: Any, decimals: int = 0) -> Array:
    x, decimals = (a := array(a)).term, operator.index(decimals)
    if a.dtype is ops.bool:
        return ufuncs.apply("rint", a)
    if decimals == 0 or (decimals > 0 and a.dtype.is_integer):
        return like(ops.round(x), a)

    @ops.on_parts
    def scaled(part: Term) -> Term:
        scale = ops.rounded(ops.scalar(10.0 ** abs(decimals), part.dtype))
        return (
            ops.round(ops.rounded(part * scale)) / scale
            if decimals > 0
            else ops.round(ops.rounded(part / scale)) * scale
        )

    return like(ops.cast(scaled(inexact(a)), a.dtype), a)


implements("fix", ELEMENTWISE)(lambda x: ufuncs.apply("trunc", x))
implements("real")(lambda val: array(val).part("real") if array(val).dtype.kind == "complex" else array(val))
implements("imag")(
    lambda val: array(val).part("imag") if array(val).dtype.kind == "complex" else ops.imag(array(val).term)
)
implements("isposinf", ELEMENTWISE)(lambda x: like(ops.isinf(array(x).term) & (array(x).term > 0), x))
implements("isneginf", ELEMENTWISE)(lambda x: like(ops.isinf(array(x).term) & (array(x).term < 0), x))
implements("isreal", ELEMENTWISE)(lambda x: like(ops.equal(ops.imag(array(x).term), 0), x))
implements("iscomplex", ELEMENTWISE)(lambda x: like(ops.not_equal(ops.imag(array(x).term), 0), x))
implements("sinc", ELEMENTWISE)(lambda x: like(ops.sinc(inexact(x)), x))


@implements("angle", ELEMENTWISE)
def _angle(z: Any, deg: bool = False) -> Array:
    z = array(z)
    turn = ops.angle(z.term) if z.dtype.kind == "complex" else ufuncs.apply("arctan2", 0, z).term
    return like(turn * (180 / math.pi) if deg else turn, z)


@implements("nan_to_num", ELEMENTWISE)
def _nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Array:
    given = array(x)
    fills: Iterator[Any] = (
        None if each is None or not given.dtype.is_inexact else assigned(each, given.dtype.real)
        for each in (nan, posinf, neginf)
    )
    result = ops.nan_to_num(given.term, *fills)
    if copy:
        return like(result, given)
    given.write(result)
    return given


@implements("isclose", ELEMENTWISE)
def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Array:
    x, y = promoted(a, b, floating=True)
    wide = x.dtype.real.working
    rtol, atol = (assigned(each, wide) if isinstance(each, Array) else each for each in (rtol, atol))
    return like(ops.isclose(x, y, rtol, atol, equal_nan), a, b)


@implements("allclose")
def _allclose(*args: Any, **options: Any) -> Term:
    close = _isclose(*args, **options).term
    return ops.all(close, range(close.ndim))


@implements("array_equal")
def _array_equal(a1: Any, a2: Any) -> Any:
    a1, a2 = array(a1), array(a2)
    return a1.shape == a2.shape and ops.all(ufuncs.apply("equal", a1, a2).term, range(a1.ndim))


def _part(x: Term, axis: int, start: int | None, stop: int | None) -> Term:
    return ops.slice_axis(x, axis, *ops.cut_of(slice(start, stop), x.shape[axis]))


@implements("diff")
def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Array:
    a = array(a)
    axis = ops.normal_axis(axis, a.ndim)
    edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
    parts = [array(each) for each in (prepend, a, append) if each is not None]
    x = (
        concatenate([each if each.ndim else each.broadcast(edge) for each in parts], axis)
        if len(parts) > 1
        else a
    ).term
    for _ in range(n):
        x = (ops.not_equal if x.dtype is ops.bool else ops.subtract)(
            _part(x, axis, 1, None), _part(x, axis, None, -1)
        )
    return like(x, a) if n else a


implements("ediff1d")(lambda ary: _diff(ravel(ary)))


def _slope(f: Term, axis: int, spacing: Any, edge_order: int) -> Term:
    if f.shape[axis] <= edge_order:
        raise ValueError(f"gradient needs at least {edge_order + 1} elements along each axis")
    if array(spacing).ndim > 0:
        if edge_order != 1:
            raise Unsupported("hipfuse has no gradient with coordinates and edge_order=2")
        gaps = ops.convert(ops.along(_diff(Array.new(inexact(spacing))).term, axis, f.ndim), f.dtype)
        slopes = (_part(f, axis, 1, None) - _part(f, axis, None, -1)) / gaps
        before, after = _part(gaps, axis, None, -1), _part(gaps, axis, 1, None)
        inner = (_part(slopes, axis, None, -1) * after + _part(slopes, axis, 1, None) * before) / (
            before + after
        )
        return ops.concat([_part(slopes, axis, None, 1), inner, _part(slopes, axis, -1, None)], axis)
    step = assigned(spacing, f.dtype)
    if edge_order == 1:  # at an end, the neighbour that is missing is the element itself
        padded, place = ops.pad(f, axis, 1, 1, "edge"), ops.along(ops.iota([f.shape[axis]], 0), axis, f.ndim)
        is_end = ops.equal(place, 0) | ops.equal(place, f.shape[axis] - 1)
        return (_part(padded, axis, 2, None) - _part(padded, axis, None, -2)) / ops.where(
            is_end, step, 2 * step
        )
    first = 4 * _part(f, axis, 1, 2) - 3 * _part(f, axis, 0, 1) - _part(f, axis, 2, 3)
    last = 3 * _part(f, axis, -1, None) - 4 * _part(f, axis, -2, -1) + _part(f, axis, -3, -2)
    return ops.concat([first, _part(f, axis, 2, None) - _part(f, axis, None, -2), last], axis) / (2 * step)


@implements("gradient")
def _gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: int = 1) -> Any:
    axes = ops.normal_axes(axis, (f := array(f)).ndim)
    spacings = (spacings or (1.0,)) * len(axes) if len(spacings) <= 1 else spacings
    slopes = tuple(
        like(_slope(inexact(f), *pair, edge_order), f) for pair in zip(axes, spacings, strict=True)
    )
    return slopes[0] if len(slopes) == 1 else slopes


@implements("trapezoid trapz")
def _trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Term:
    axis = ops.normal_axis(axis, (y := array(y)).ndim)
    if x is not None:
        dx = Array.new(ops.along(_diff(x).term, axis, y.ndim)) if array(x).ndim == 1 else _diff(x, axis=axis)
    heights, widths = promoted(y, dx, floating=True)
    areas = widths * (_part(heights, axis, 1, None) + _part(heights, axis, None, -1)) / 2
    return ops.sum(areas, [axis - y.ndim + areas.ndim])


@implements("unwrap")
def _unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * math.pi) -> Array:
    x, axis = inexact(p := array(p)), ops.normal_axis(axis, array(p).ndim)
    if p.dtype.is_integer and isinstance(period, int):
        raise Unsupported("hipfuse has no unwrap of integers")
    jumps, half = _part(x, axis, 1, None) - _part(x, axis, None, -1), period / 2
    folded = (jumps + half) % period - half
    folded = ops.where(ops.equal(folded, -half) & (jumps > 0), half, folded)
    mended = ops.where(abs(jumps) < (half if discont is None else discont), 0, folded - jumps)
    return like(x + ops.cumsum(ops.pad(mended, axis, 1, 0), axis), p)


def _horner(coefficients: Sequence[Array], x: Any) -> Array:
    result = like(ops.full(array(x).shape, 0, array(x).dtype), x)
    for each in coefficients:
        result = ufuncs.apply("add", ufuncs.apply("multiply", result, x), each)
    return result


implements("polyval")(lambda p, x: _horner(unstack(p), array(x)))


@implements("cross linalg.cross")
def _cross(a: Any, b: Any, *, axis: int = -1) -> Array:
    u, v = (unstack(Array.new(each), axis=axis) for each in promoted(array(a), array(b)))
    if (len(u), len(v)) != (3, 3):
        raise ValueError("cross takes vectors of 3 elements")
    parts = [u[i].term * v[j].term - u[j].term * v[i].term for i, j in ((1, 2), (2, 0), (0, 1))]
    return moveaxis(Array.new(ops.stack(parts, -1)), -1, axis)


implements("outer linalg.outer")(
    lambda a, b: ufuncs.apply("multiply", Array.new(ops.expand_dims(ravel(a).term, 1)), ravel(b))
)


@implements("einsum")
def _einsum(subscripts: str, /, *operands: Any, optimize: Any = False) -> Array:
    terms = promoted(*map(array, operands))
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    spare = "".join(letter for letter in string.ascii_letters if letter not in subscripts)
    hidden = [
        x.ndim - len(each) + 3 if "..." in each else 0
        for each, x in zip(given.split(","), terms, strict=True)
    ]
    labels = [
        each.replace("...", spare[max(hidden) - count : max(hidden)])
        for each, count in zip(given.split(","), hidden, strict=True)
    ]
    if not arrow:
        wanted = "..." + "".join(
            sorted(letter for letter in set(given) if letter.isalpha() and given.count(letter) == 1)
        )
    wanted = wanted.replace("...", spare[: max(hidden)])
    if any(len(set(each)) != x.ndim or len(each) != x.ndim for each, x in zip(labels, terms, strict=True)):
        raise Unsupported(
            f"hipfuse has einsum where each axis of an operand has a letter of its own, unlike {subscripts}"
        )
    letters = list(dict.fromkeys(wanted + "".join(labels)))
    order = [[letters.index(letter) for letter in each] for each in labels]
    if len(terms) == 1 and len(letters) == len(wanted):
        return array(operands[0]).permuted(inverse(order[0]))
    spread = [
        expand_dims(array(each).permuted(inverse(own)), [at for at in range(len(letters)) if at not in own])
        for each, own in zip(operands, order, strict=True)
    ]
    axes = order_like((1,) * len(letters), spread)
    return Array.new(ops.contract(terms, order, len(wanted)), [axis for axis in axes if axis < len(wanted)])


def _vector_product(name: str, a: Any, b: Any) -> Any:
    a, b = array(a), array(b)
    if min(a.ndim, b.ndim) == 0 and name != "matmul":
        return ufuncs.apply("multiply", a, b)
    if min(a.ndim, b.ndim) != 1:
        raise ops.no_matrix_product(name)
    if a.shape[-1] != b.shape[-1 if b.ndim == 1 or name == "inner" else -2]:
        raise ValueError(f"{name}: the shapes {ops.shown(a.shape)} and {ops.shown(b.shape)} are not aligned")
    return _einsum("...i,...i" if b.ndim == 1 or name == "inner" else "i,...ij", a, b)


for _name in "dot", "inner", "matmul":
    implements(_name)(functools.partial(_vector_product, _name))


@implements("vecdot linalg.vecdot")
def _vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    return _einsum("...i,...i", Array.new(ops.conj(moveaxis(x1, axis, -1).term)), moveaxis(x2, axis, -1))


implements("vdot")(lambda a, b: _vecdot(ravel(a), ravel(b)))
