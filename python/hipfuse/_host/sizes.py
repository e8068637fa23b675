"""Dims that may differ from call to call. The builder reasons about them, and guards what it assumes."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from hipfuse import _native
from hipfuse._host.numbers import Number, computed
from hipfuse._host.script import Node, Script, Stage

# Where a symbolic dim can be given, it is a Size. That acts as an int in every way, so it is typed as one.
Dim: TypeAlias = int
Shape: TypeAlias = tuple[Dim, ...]

_ROOM = 2**31  # a caller's int beyond this is no length


class Symbols:
    """The symbols of one graph, and where a call finds those that no array's layout gives."""

    def __init__(self, builder: _native.Builder, script: Script) -> None:
        self.builder = builder
        self.script = script
        self.given: list[Node] = []
        self._size_of: dict[Node, Dim] = {}

    def dim(self, extent: _native.Extent | int) -> Dim:
        if not isinstance(extent, int):
            extent = self.builder.simplified(extent)
        return extent if isinstance(extent, int) else Size(self, extent)  # type: ignore[return-value]

    def as_dim(self, value: Any) -> Dim:
        """Any integer of the user's. One that has been seen to change gets a symbol."""
        if type(value) is not Number:
            size: Dim = value
            return size if type(value) is Size else operator.index(value)
        known = operator.index(value.value)
        if value.is_steady or value.node.stage != Stage.READ or abs(known) >= _ROOM:
            return operator.index(value)
        if value.node not in self._size_of:
            self.given.append(value.node)
            self._size_of[value.node] = self.dim(self.builder.integer(known))
        return self._size_of[value.node]


def extent_of(dim: Any) -> Any:
    return dim.extent if type(dim) is Size else dim


def hint(dim: Any) -> int:
    """The length in this call. Nothing makes sure that it is the same in the next."""
    return int(dim.value if type(dim) is Size else dim)


def same(a: Dim, b: Dim) -> bool:
    """Whether two dims are known to be equal. Unlike ==, it assumes nothing."""
    return type(difference := a - b) is int and difference == 0


def least(a: Dim, b: Dim) -> Dim:
    """Unlike `min`, it does not assume which is the less."""
    size: Any = a if type(a) is Size else b  # type: ignore[comparison-overlap]
    if type(size) is not Size:
        return min(a, b)
    return size.symbols.dim(_native.least_of(extent_of(a), extent_of(b)))


def greatest(a: Dim, b: Dim) -> Dim:
    return -least(-a, -b)


_ARITHMETIC: dict[object, Callable[..., Any]] = {
    operator.add: lambda a, b: a + b,
    operator.sub: lambda a, b: a + b * -1,
    operator.mul: lambda a, b: a * b,
    operator.floordiv: _native.floor_quotient,
    operator.mod: lambda a, b: a + _native.floor_quotient(a, b) * b * -1,
    operator.neg: lambda a: a * -1,
    operator.pos: lambda a: a,
}
_QUESTIONS: dict[object, Callable[..., bool]] = {
    operator.eq: lambda builder, a, b: builder.is_equal(a, b),
    operator.ne: lambda builder, a, b: not builder.is_equal(a, b),
    operator.le: lambda builder, a, b: builder.is_at_most(a, b),
    operator.ge: lambda builder, a, b: builder.is_at_most(b, a),
    operator.lt: lambda builder, a, b: not builder.is_at_most(b, a),
    operator.gt: lambda builder, a, b: not builder.is_at_most(a, b),
}


class Size(Number):
    """An int that follows from the symbols. Arithmetic with other ints keeps it so."""

    __slots__ = ("extent", "symbols")

    def __init__(self, symbols: Symbols, extent: _native.Extent) -> None:
        super().__init__(symbols.script, None, symbols.builder.hint(extent))
        self.symbols = symbols
        self.extent = extent

    @property
    def node(self) -> Node:
        return self.script.extent(self.extent)

    def pin(self) -> int:
        return self.symbols.builder.fix(self.extent)

    def _operate(self, function: Callable[..., Any], *operands: Any) -> Any:
        if function in _ARITHMETIC:
            operands = tuple(self._joined(each) for each in operands)
        if all(type(each) is Size or (type(each) is int and abs(each) < 2**62) for each in operands):
            extents = [extent_of(each) for each in operands]
            if function in _QUESTIONS:
                return _QUESTIONS[function](self.symbols.builder, *extents)
            if function in (operator.floordiv, operator.mod) and operands[1] == 0:
                raise ZeroDivisionError("integer division or modulo by zero")
            if function in _ARITHMETIC:
                return self.symbols.dim(_ARITHMETIC[function](*extents))
        return computed(function, *operands)

    def _joined(self, operand: Any) -> Any:
        """A caller's int that is added to a dim is likely to be one."""
        is_int = type(operand) is Number and type(operand.value) is int and operand.node.stage == Stage.READ
        return self.symbols.as_dim(operand) if is_int else operand
