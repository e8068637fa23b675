"""Makes terms of numbers, changes their types, and applies the compiler's pointwise modes."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from hipfuse import _native
from hipfuse._host.numbers import Number, computed, is_number
from hipfuse._host.script import Node, Stage
from hipfuse._host.sizes import Size
from hipfuse._ops import dtypes
from hipfuse._ops.dtypes import DType
from hipfuse._ops.terms import ELEMENTWISE, Graph, Operand, Term, Unsupported, active_graph, on_parts, pair

MODES = _native.pointwise_modes()  # each name's number, and whether it gives a truth value

# What a graph that stands alone computes for itself, of the arithmetic on float arguments.
_IN_GRAPH: dict[object, str] = {
    operator.add: "add",
    operator.sub: "subtract",
    operator.mul: "multiply",
    operator.pow: "pow",
}
_IN_GRAPH |= {operator.truediv: "divide", operator.neg: "negative", abs: "abs"}


def pointwise(name: str, operands: Sequence[Term], compute: DType, result: DType, **parameters: float) -> int:
    """One node, exactly as it is asked for."""
    if name not in MODES:
        raise Unsupported(f"hipfuse has no mode {name}")
    graph, tensors = operands[0].graph, tuple(each.tensor for each in operands)
    arguments = MODES[name][0], tensors, compute.code, result.code, tuple(parameters.items())
    if MODES[name][1] and graph.originals:  # a comparison has no gradient
        originals = tuple(graph.originals.get(each, each) for each in tensors)
        return graph.remembered(
            graph.builder.pointwise, *arguments, like=(arguments[0], originals, *arguments[2:])
        )
    return graph.remembered(graph.builder.pointwise, *arguments)


def _moved(name: str, x: Term, dtype: DType, held: DType | None = None) -> Term:
    return Term(x.graph, pointwise(name, [x], dtypes.float32, held or dtype), dtype, held)


def runtime_scalar(graph: Graph, node: Node, dtype: DType) -> Term:
    if (node, dtype) not in graph.scalars:
        name = graph.names.get(node, f"scalar_{len(graph.scalars)}")
        graph.scalars[node, dtype] = Term(graph, graph.builder.runtime_scalar(name, dtype.code), dtype)
    return graph.scalars[node, dtype]


def _in_graph(graph: Graph, node: Node) -> Term | None:
    if node in graph.names:
        return runtime_scalar(graph, node, dtypes.float64)
    if node.payload is not None:
        return scalar(node.payload[0], dtypes.float64) if isinstance(node.payload[0], int | float) else None
    function = node.operands[0].payload if node.operands else None
    name = next((name for each, name in _IN_GRAPH.items() if function and function[0] is each), None)
    operands = [_in_graph(graph, each) for each in node.operands[1:]] if name else [None]
    return None if name is None or any(each is None for each in operands) else ELEMENTWISE[name](*operands)


def _changing(graph: Graph, number: Number, dtype: DType) -> Term | None:
    if isinstance(number, Size):
        return Term(graph, graph.builder.size(number.extent), dtypes.int64)
    if number.is_steady:
        return None
    if graph.stands_alone:
        return _in_graph(graph, number.node) if isinstance(number, float | np.floating) else None
    if dtype.is_inexact or not isinstance(number.value, int | np.integer):
        is_narrow = dtype.working is dtypes.float32  # the host converts once, and not each thread
        return runtime_scalar(graph, number.node, dtypes.float32 if is_narrow else dtypes.float64)
    return runtime_scalar(graph, number.node, dtypes.uint64 if dtype is dtypes.uint64 else dtypes.int64)


def _literal(graph: Graph, value: Any, dtype: DType) -> Term:
    held = dtype if dtype is dtypes.bool else dtype.working
    if dtype.is_inexact:
        value = float(value)
        graph.literals.append(value)
        if len(graph.literals) - 1 in graph.varying_literals:  # so that the traces can share their kernels
            return convert(runtime_scalar(graph, graph.script.constant(value), held), dtype)
    elif dtype is dtypes.bool:
        value = int(bool(value))
    elif not dtype.limits[0] <= (value := int(value)) <= dtype.limits[1]:
        raise OverflowError(f"the integer {value} is out of bounds for {dtype.name}")
    if held is dtypes.uint64 and value >= 2**63:  # a literal is signed
        return cast(_literal(graph, value - 2**64, dtypes.int64), dtype)
    make: Any = graph.builder.float_literal if dtype.is_inexact else graph.builder.integer_literal
    is_negative_zero = value == 0 and math.copysign(1, value) < 0  # it equals zero, so it cannot be looked up
    term = Term(
        graph,
        make(value, held.code) if is_negative_zero else graph.remembered(make, value, held.code),
        dtype,
        held,
    )
    term.known = value
    return term


def scalar(number: Any, dtype: DType) -> Term:
    """A number as a term with no axes. An integer must fit the type; a narrow float is not rounded."""
    if dtype.kind == "complex":
        parts = (computed(getattr, number, part) for part in ("real", "imag"))
        joined = pair(*(scalar(part, dtype.real) for part in parts))
        joined.known = None if isinstance(number, Number) else number
        return joined
    if not is_number(number) or isinstance(number, complex | np.complexfloating):
        raise TypeError(f"a {number.__class__.__name__} cannot be converted to {dtype.name}")
    graph = active_graph()
    if not isinstance(number, Number):
        return _literal(graph, number, dtype)
    if (
        dtype.is_integer
        and not (isinstance(number, Size) and dtype is dtypes.int64)
        and number.node.stage <= Stage.SIZED
        and not dtype.limits[0] <= number <= dtype.limits[1]
    ):
        raise OverflowError(f"the integer {number.value} is out of bounds for {dtype.name}")
    term = _changing(graph, number, dtype)
    return _literal(graph, number.pin(), dtype) if term is None else convert(term, dtype)


def unified(*operands: Operand) -> list[Term]:
    """Turns the numbers among operands into terms of the others' one type."""
    dtype = next(each.dtype for each in operands if type(each) is Term)
    terms = [each if type(each) is Term else scalar(each, dtype) for each in operands]
    for each in terms:
        if each.dtype is not dtype:
            raise TypeError(f"operands of {dtype.name} and {each.dtype.name} must be converted to one type")
        if each.graph is not terms[0].graph:
            raise TypeError("a traced value was kept from another call of a fused function")
    return terms


@on_parts
def rounded(x: Term) -> Term:
    """The same, held in its own type."""
    return x if x.held is x.dtype else _moved("identity", x, x.dtype)


def _holds(wide: DType, narrow: DType) -> bool:
    return wide.limits[0] <= narrow.limits[0] and narrow.limits[1] <= wide.limits[1]


def _changed(x: Term, dtype: DType, wraps: bool) -> Term:
    if x.imag is not None and dtype is dtypes.bool:
        parts = [_changed(part, dtype, wraps) for part in (x.real, x.imag)]
        return Term(x.graph, pointwise("logical_or", parts, dtype, dtype), dtype)
    if dtype.kind == "complex":
        real = _changed(x.real, dtype.real, wraps)
        if x.imag is not None:
            return pair(real, _changed(x.imag, dtype.real, wraps))
        zero = scalar(0, dtype.real)
        return pair(
            real, zero.like(x.graph.builder.broadcast_to(zero.tensor, x.graph.builder.shape(x.tensor)))
        )
    x = x.real
    if x.held is dtype:
        return Term(x.graph, x.tensor, dtype)
    if wraps and x.dtype.is_integer and dtype.is_integer and not _holds(dtype, x.dtype):
        return _moved("wrap", x, dtype)
    return _moved("identity", x if dtype.is_inexact else rounded(x), dtype)


def cast(x: Term, dtype: DType) -> Term:
    """The libraries' `astype`: it rounds to the type, and an integer wraps. A float saturates."""
    return _changed(x, dtype, wraps=True)


def saturate(x: Term, dtype: DType) -> Term:
    """Like `cast`, but an integer saturates too."""
    return _changed(x, dtype, wraps=False)


def convert(x: Term, dtype: DType) -> Term:
    """For promotion. Unlike `cast`, it leaves a narrow float in float32."""
    if x.dtype is dtype:
        return x
    if dtype.kind != "floating" or dtype.working is dtype:
        return cast(x, dtype)
    return Term(x.graph, cast(x, dtype.working).tensor, dtype, dtype.working)


def bitcast(x: Term, dtype: DType) -> Term:
    if x.dtype.itemsize != dtype.itemsize or "complex" in (x.dtype.kind, dtype.kind):
        raise ValueError(
            f"cannot read the bits of {x.dtype.name} as {dtype.name}: they differ in size or parts"
        )
    return rounded(x) if x.dtype is dtype else _moved("bitcast", rounded(x), dtype)


def mode(name: str, *operands: Operand, **parameters: float | None) -> Term:
    """A row of the compiler's table of modes, in the operands' type. Narrow integers wrap."""
    terms = unified(*operands)
    graph, dtype = terms[0].graph, terms[0].dtype
    if dtype.kind == "complex":
        raise Unsupported(f"hipfuse has no {name.removesuffix('_fwd')} of complex numbers")
    given = {key: float(value) for key, value in parameters.items() if value is not None}
    compute = dtype if dtype is dtypes.bool else dtype.working
    if name in MODES and MODES[name][1]:
        terms = [rounded(each) if dtype.is_inexact else each for each in terms]
        return Term(graph, pointwise(name, terms, compute, dtypes.bool), dtypes.bool)
    result = Term(graph, pointwise(name, terms, compute, compute, **given), dtype, compute)
    return _moved("wrap", result, dtype) if dtype.is_integer and compute is not dtype else result


def composite(name: str, *operands: Operand) -> Term:
    """A function that the compiler spells in modes, in the operands' type."""
    terms = unified(*operands)
    graph, dtype = terms[0].graph, terms[0].dtype
    tensor, code = graph.builder.function(name, [each.tensor for each in terms], dtype.code)
    held = dtypes.by_code(code)
    return Term(graph, tensor, held if held is dtypes.bool else dtype, held)


def in_one_holder(terms: Sequence[Term]) -> list[Term]:
    """For a node that moves the elements of several terms and has one type."""
    if all(each.held is terms[0].held for each in terms):
        return list(terms)
    working = terms[0].dtype.working
    return [each if each.held is working else _moved("identity", each, each.dtype, working) for each in terms]
