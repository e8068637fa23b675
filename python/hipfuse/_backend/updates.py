"""Writes to inputs in place. AOTAutograd gives each as a new value and a closing `copy_`."""

import dataclasses
import itertools
from typing import Any

import torch

from hipfuse._backend.importer import is_mutation, may_alias
from hipfuse._backend.ir import Form, Formula, Graph, Kind, Node, hint, product

aten = torch.ops.aten

AFTER = "after"  # the keyword under which a write has the nodes that must first read the old contents
_BOXES = {"slice_scatter": aten.slice.Tensor, "select_scatter": aten.select.int}
_SCATTERS = {"index_put", "index_copy", "index_add", "index_fill", "scatter", "scatter_add", "scatter_reduce"}


def _readers(node: Node, users: dict[Node, list[Node]]) -> list[Node]:
    found = []
    for user in users[node]:
        found += _readers(user, users) if user.kind is Kind.VIEW else [user]
    return found


def _is_same_window(a: Node, b: Node) -> bool:
    def start(node: Node) -> list[Any]:
        return [each for each in node.offsets if each != 0]

    return a.root is b.root and a.form.layout == b.form.layout and start(a) == start(b)


def _box(target: Node, scatter: Node) -> Node | None:
    """The view of the target that a `slice_scatter` or `select_scatter` replaces."""
    form, (_, source, *rest) = target.form, scatter.args
    axis, start = scatter.argument(2, "dim", 0) % len(form.shape), scatter.argument(3, "start") or 0
    strides = list(form.strides)
    if scatter.kwargs or type(start) is Node or hint(start) < 0 or source.form.dtype != form.dtype:
        return None
    if scatter.name == "select_scatter":
        del strides[axis]
    elif scatter.argument(5, "step", 1) != 1:
        return None
    offset = product(start, form.strides[axis])
    if isinstance(start, Formula) and not start.text.isidentifier():  # it may be negative at other sizes
        return None
    box = Form(form.dtype, form.device, source.form.shape, tuple(strides))
    return Node(_BOXES[scatter.name], (target, *rest), {}, box, Kind.VIEW, offset)


def _without_aliases(node: Node) -> Node:
    while node.kind is Kind.VIEW and node.name in ("alias", "detach"):
        node = node.args[0]
    return node


def _write(target: Node, value: Node) -> Node:
    """Of as small a part as holds the change."""
    value = _without_aliases(value)
    while value.kind is Kind.FUSED and value.name in _BOXES and _is_same_window(value.args[0], target):
        if (box := _box(target, value)) is None:
            break
        target, value = box, _without_aliases(value.args[1])
    return Node(aten.copy_.default, (target, value), {}, target.form, Kind.WRITE, has_effect=True)


class _Updates:
    def __init__(self, graph: Graph, saves_results: bool) -> None:
        self.graph, self.users = graph, graph.users()
        self.places = {node: place for place, node in enumerate(graph.nodes)}
        self.returned, self.saves_results = graph.returned(), saves_results
        self.early: dict[Node, Node] = {}  # each scatter that writes in place, and the version before it
        self.done: set[Node] = set()  # the `copy_` nodes that are left with nothing to do
        self.fused: set[Node] = set()
        writers = [node for node in graph.nodes if is_mutation(node.op)]
        for node in writers:
            if node.name == "copy_" and not node.reason and self.can_fuse(node):
                self.fused.add(node)
                self.find_scatters(node)

    def can_fuse(self, copy: Node) -> bool:
        """Every other use of the memory must be a read that is known, and comes first."""
        target = copy.args[0]
        others = [each for each in _readers(target, self.users) if each is not copy]
        return target.op == "input" and all(
            self.places[each] < self.places[copy] and not (each.kind is Kind.CALL and may_alias(each.op))
            for each in others
        )

    def find_scatters(self, copy: Node) -> None:
        target, value = copy.args[:2]
        chain = [value]
        while value.kind is Kind.FUSED and (value.name in _BOXES or value.name in _SCATTERS):
            if (value.form.dtype, value.form.layout) != (target.form.dtype, target.form.layout):
                return
            chain.append(value := _without_aliases(value.args[0]))
        if value is not target or len(chain) == 1 or (self.saves_results and chain[0] in self.returned):
            return
        for later, earlier in itertools.pairwise(chain):
            readers = [each for each in _readers(earlier, self.users) if each is not copy]
            if earlier in self.returned or any(self.places[each] > self.places[later] for each in readers):
                return
            if any(each.kind is Kind.CALL and may_alias(each.op) for each in readers):
                return
        self.early.update(itertools.pairwise(chain))
        self.done.add(copy)

    def rewritten(self) -> Graph:
        new: dict[Node, Node] = {}

        def rule(node: Node, old: Node) -> Node | None:
            if old in self.done:
                node = node.args[1]
            elif old in self.early or old in self.fused:
                before = new[self.early.get(old, old.args[0])]
                write = _write(before, node if old in self.early else node.args[1])
                node = Node("updated", (before, write), {}, before.form, Kind.UPDATED)
            new[old] = node
            return node

        return self.graph.rewritten(rule)


def _ordered(graph: Graph) -> Graph:
    users = graph.users()
    new: dict[Node, Node] = {}

    def rule(node: Node, old: Node) -> Node:
        if old.kind is Kind.WRITE:
            readers = [each for each in _readers(old.args[0].root, users) if each.kind is not Kind.UPDATED]
            node = dataclasses.replace(node, kwargs={AFTER: [new[each] for each in readers if each in new]})
        new[old] = node
        return node

    return graph.rewritten(rule)


def in_place(graph: Graph, saves_results: bool) -> Graph:
    """With `saves_results`, an output may go to the backward pass, which may write over it."""
    updates = _Updates(graph, saves_results)
    return _ordered(updates.rewritten()) if updates.fused else graph
