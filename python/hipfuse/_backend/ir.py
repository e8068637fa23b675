"""A graph of ATen's operations that holds no fake tensors, so that it can be cached and planned later."""

from __future__ import annotations

import dataclasses
import enum
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import torch


@dataclasses.dataclass(frozen=True)
class Formula:
    """A number that follows from the symbols `s0`, `s1` and so on, as a Python expression."""

    text: str
    hint: Any = dataclasses.field(compare=False, repr=False)

    def __str__(self) -> str:
        return f"({self.text})"


Dim: TypeAlias = int | Formula
FORMULA_SCOPE: dict[str, Any] = {"math": math, "torch": torch}


def hint(dim: Any) -> Any:
    return dim.hint if type(dim) is Formula else dim


def product(a: Dim, b: Dim) -> Dim:
    if type(a) is int and type(b) is int:
        return a * b
    return 0 if 0 in (a, b) else b if a == 1 else a if b == 1 else Formula(f"{a}*{b}", hint(a) * hint(b))


def dense_strides(shape: Sequence[Dim], order: Iterable[int]) -> tuple[Dim, ...]:
    """`order` lists the axes, slowest first."""
    strides: list[Dim] = [1] * len(shape)
    span: Dim = 1
    for axis in reversed(list(order)):
        strides[axis], span = span, product(span, shape[axis])
    return tuple(strides)


@dataclasses.dataclass(frozen=True)
class Form:
    """A strided tensor, but for its address."""

    dtype: Any
    device: Any
    shape: tuple[Dim, ...]
    strides: tuple[Dim, ...]

    @property
    def count(self) -> int:
        return int(math.prod(map(hint, self.shape)))

    @property
    def bytes(self) -> int:
        return int(self.count * self.dtype.itemsize)

    @property
    def is_fixed(self) -> bool:
        return all(type(each) is int for each in (*self.shape, *self.strides))

    @property
    def order(self) -> list[int]:
        return sorted(range(len(self.shape)), key=lambda axis: -hint(self.strides[axis]))

    @property
    def layout(self) -> tuple[tuple[Dim, Dim], ...]:
        """Without the strides that do not matter."""
        return tuple((dim, 0 if dim == 1 else at) for dim, at in zip(self.shape, self.strides, strict=True))

    @property
    def is_dense(self) -> bool:
        packed = dense_strides(tuple(map(hint, self.shape)), self.order)
        return all(dim == 1 or hint(at) == own for (dim, at), own in zip(self.layout, packed, strict=True))

    @property
    def may_overlap(self) -> bool:
        reach = 0
        for axis in reversed(self.order):
            dim, stride = hint(self.shape[axis]), hint(self.strides[axis])
            if dim > 1 and stride <= reach:
                return True
            reach += (dim - 1) * stride
        return False

    def packed(self, shape: Sequence[Dim], order: Iterable[int] | None = None) -> Form:
        strides = dense_strides(shape, range(len(shape)) if order is None else order)
        return Form(self.dtype, self.device, tuple(shape), strides)


class Kind(enum.Enum):
    GIVEN = enum.auto()  # an input or a constant
    VIEW = enum.auto()  # of its first argument
    FUSED = enum.auto()
    WRITE = enum.auto()  # a fused `copy_` into an input
    UPDATED = enum.auto()  # its first argument, once its second has written to that
    CALL = enum.auto()


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(mapped(function, each) for each in value)
    if isinstance(value, dict):
        return {key: mapped(function, each) for key, each in value.items()}
    return function(value)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from leaves(each)
    else:
        yield value


def name_of(op: Any) -> str:
    """ATen's name without the overload, or a qualified one for any other operator."""
    schema = getattr(op, "_schema", None)
    return str(schema.name.removeprefix("aten::") if schema else getattr(op, "__name__", ""))


@dataclasses.dataclass(eq=False, repr=False)
class Node:
    op: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    form: Any  # a Form, a tuple of Forms and Nones, or None for whatever no Form describes
    kind: Kind = Kind.CALL
    offset: Dim = 0  # of a view, in elements from its first argument
    has_effect: bool = False
    reason: str = ""  # why no kernel can compute it

    def __post_init__(self) -> None:
        self.name = name_of(self.op)
        self.inputs = list(dict.fromkeys(nodes_in((self.args, self.kwargs))))
        self.root: Node = self.args[0].root if self.kind is Kind.VIEW else self  # what owns its memory

    def with_arguments(self, args: Sequence[Any], kwargs: dict[str, Any] | None = None) -> Node:
        return dataclasses.replace(self, args=tuple(args), kwargs=self.kwargs if kwargs is None else kwargs)

    def argument(self, place: int, name: str, default: Any = None) -> Any:
        return self.args[place] if place < len(self.args) else self.kwargs.get(name, default)

    @property
    def count(self) -> int:
        return max((each.count for each in leaves(self.form) if each), default=0)

    @property
    def offsets(self) -> list[Dim]:
        """Their sum leads from the root's first element to its own."""
        return [*self.args[0].offsets, self.offset] if self.kind is Kind.VIEW else []


def nodes_in(value: Any) -> Iterator[Node]:
    return (each for each in leaves(value) if type(each) is Node)


def view_of(op: Any, base: Node, *args: Any, form: Form) -> Node:
    """One that starts where its base does."""
    return Node(op, (base, *args), {}, form, Kind.VIEW)


@dataclasses.dataclass
class Graph:
    nodes: list[Node]  # in an order that can run. Those that are given come first
    inputs: list[Node]
    outputs: list[Any]
    symbols: dict[str, tuple[int, str, int]]  # the input that shows each, and its method and axis
    hints: dict[str, int]

    def users(self) -> dict[Node, list[Node]]:
        found: dict[Node, list[Node]] = {node: [] for node in self.nodes}
        for node in self.nodes:
            for each in node.inputs:
                found[each].append(node)
        return found

    def returned(self) -> set[Node]:
        """The roots of the outputs."""
        return {node.root for node in nodes_in(self.outputs)}

    def rewritten(self, rule: Callable[[Node, Node], Node | None]) -> Graph:
        """A new graph, without what is dead. The rule gets each node with its new arguments, and as it was.

        It gives the node that replaces it, whose arguments may be new too, or None.
        """
        new: dict[Node, Node] = {}
        order: dict[Node, None] = {}

        def renewed(value: Any) -> Any:
            return new[value] if type(value) is Node else value

        def add(node: Node) -> None:
            if node not in order:
                for each in node.inputs:
                    add(each)
                order[node] = None

        for old in self.nodes:
            is_same = all(new[each] is each for each in old.inputs)
            node = old if is_same else old.with_arguments(*mapped(renewed, (old.args, old.kwargs)))
            new[old] = rule(node, old) or node
            add(new[old])
        outputs = mapped(renewed, self.outputs)
        live = set(nodes_in(outputs))
        for node in reversed(order):
            if node.has_effect or node in live:
                live.update((node, *node.inputs))
        nodes = [*self.inputs, *(node for node in order if node in live and node.op != "input")]
        return dataclasses.replace(self, nodes=nodes, outputs=outputs)
