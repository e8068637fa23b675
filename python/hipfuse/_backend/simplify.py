"""Rewrites that leave every value as it is, and save a copy, a launch or a cut."""

import math
import operator
from collections.abc import Collection
from typing import Any

import torch

from hipfuse._backend import support
from hipfuse._backend.importer import is_mutation, may_alias
from hipfuse._backend.ir import Form, Graph, Kind, Node, hint, leaves, mapped, nodes_in, view_of

aten = torch.ops.aten

_FILLS = {
    "zeros": 0,
    "ones": 1,
    "empty": 0,
    "empty_strided": 0,
    "empty_permuted": 0,
    "_efficientzerotensor": 0,
}
_FILLS |= {f"new_{name}": value for name, value in _FILLS.items()}
_FILLS |= {"zeros_like": 0, "ones_like": 1, "empty_like": 0, "zero": 0}
_ENTRY_NAMES = {"norm": "linalg_vector_norm", "maximum": "clamp_min", "minimum": "clamp_max"}
_RESHAPES = {"view", "_unsafe_view", "alias", "detach", "unsqueeze", "squeeze"}
# Each gives zeros if an operand in one of these places is all zeros.
_LINEAR: dict[str, tuple[int, ...]] = dict.fromkeys(("_to_copy", "clone", "neg", "div", "sum", "mean"), (0,))
_LINEAR |= dict.fromkeys(("mul", "mm", "bmm"), (0, 1))


def filled(form: Form, value: Any) -> Node:
    return Node(
        aten.full.default, (list(form.shape), value), {"dtype": form.dtype, "device": form.device}, form
    )


def mutated(graph: Graph) -> set[Node]:
    """The roots that an operation may write to."""
    writers = (node for node in graph.nodes if is_mutation(node.op))
    return {
        each.root for node in writers for each in (node.inputs[:1] if node.name == "copy_" else node.inputs)
    }


def without_tangents(graph: Graph, absent: Collection[int]) -> Graph:
    """For inputs that stand for zeros. What follows from them alone is dropped, as eager drops it."""
    zeros: set[Node] = set()

    def rule(node: Node, _old: Node) -> Node | None:
        if type(node.form) is not Form or node.kind is Kind.GIVEN:
            return None
        is_zero = [type(each) is Node and each in zeros for each in node.args]
        if node.name == "add" and any(is_zero) and not node.kwargs and not all(is_zero):
            other = node.args[is_zero[0]]
            if type(other) is Node and other.form and other.form.shape == node.form.shape:
                return Node(aten._to_copy.default, (other,), {"dtype": node.form.dtype}, node.form)
        if node.kind is Kind.VIEW:
            zeros.update([node] if is_zero[0] else [])
        elif any(is_zero[at] for at in _LINEAR.get(node.name, ())) or (node.name == "add" and all(is_zero)):
            zeros.add(node := filled(node.form, 0))
        return node

    gone = {graph.inputs[place] for place in absent}

    def first_rule(node: Node, old: Node) -> Node | None:
        if old not in gone:
            return rule(node, old)
        zeros.add(made := filled(node.form, 0))
        return made

    return graph.rewritten(first_rule)


def without_lists(graph: Graph) -> Graph:
    """A `_foreach_` operation becomes one for each entry, if a kernel can compute them all."""
    entries: dict[Node, list[Node]] = {}

    def rule(node: Node, _old: Node) -> Node | None:
        if node.op is operator.getitem and type(node.args[0]) is Node and node.args[0] in entries:
            return entries[node.args[0]][int(node.args[1])]
        name = node.name.removeprefix("_foreach_")
        if name == node.name or not node.form or is_mutation(node.op):
            return None
        if name.startswith("addc") and type(node.args[-1]) is Node:  # it has a factor for each entry
            return None
        packet = getattr(aten, _ENTRY_NAMES.get(name, name), None)
        if packet is None:
            return None
        op, rows = getattr(packet, packet.overloads()[0]), []
        for place, form in enumerate(node.form):
            args = tuple(each[place] if type(each) is list else each for each in node.args)
            factor = (
                {"value": args[3]} if name.startswith("addc") and args[3:] else {}
            )  # only a keyword there
            rows.append(Node(op, args[:3] if factor else args, node.kwargs | factor, form))
        if not any(support.why_not(row, graph.hints) for row in rows):
            entries[node] = rows
        return None

    return graph.rewritten(rule)


def _plainer(node: Node) -> Node:
    """In ATen's usual spelling, without the operands that give only a shape, or nothing at all."""
    if node.kind is not Kind.CALL or type(node.form) is not Form or node.form.may_overlap:
        return node
    if node.name in _FILLS and not node.kwargs.get("pin_memory"):
        return filled(node.form, _FILLS[node.name])
    if node.name in ("full_like", "fill", "new_full") and not node.kwargs.get("pin_memory"):
        value = node.args[2 if node.name == "new_full" else 1]
        return node if type(value) is Node else filled(node.form, value)
    if node.name == "prims::fma" and node.form.dtype.is_floating_point:  # how Dynamo spells `addcmul_`
        a, b, c = node.args
        if type(a) is Node and type(c) is Node:
            if type(b) is Node:
                return Node(aten.addcmul.default, (c, a, b), {}, node.form)
            return Node(aten.add.Tensor, (c, a), {"alpha": b}, node.form)
    if node.name == "copy":
        return node.with_arguments((filled(node.form, 0), *node.args[1:]))
    if node.name == "cat":
        parts = [
            each
            for each in node.args[0]
            if not each.form or each.form.count or each.form.dtype != node.form.dtype
        ]
        if len(parts) == 1 and parts[0].form and parts[0].form.shape == node.form.shape:
            return Node(aten.clone.default, (parts[0],), {}, node.form)
        return node.with_arguments((parts, *node.args[1:])) if parts else node
    return node


def _is_needless_copy(node: Node) -> bool:
    if node.name not in ("clone", "_to_copy", "prims::convert_element_type") or node.kwargs.get("pin_memory"):
        return False
    own, source = node.form, node.args[0].form
    return bool(own and source) and (own.dtype, own.device, own.layout) == (
        source.dtype,
        source.device,
        source.layout,
    )


def _same_elements(node: Node) -> Node | None:
    """An `as_strided` that changes only the strides which do not matter."""
    is_strided = node.kind is Kind.VIEW and node.name == "as_strided" and node.offset == 0
    if is_strided and node.form.layout == node.args[0].form.layout:
        return view_of(aten.alias.default, node.args[0], form=node.form)
    return None


def _axes_before_reshape(before: Form, after: Form, axes: set[int]) -> list[int] | None:
    """The axes that hold the same elements as these, if the reshape mixes them with no others."""
    spans, reach = [], 1
    for axis, dim in enumerate(map(hint, after.shape)):
        spans += [(reach, reach * dim, axis in axes)] if dim > 1 else []
        reach *= dim
    found, reach = [], 1
    for axis, dim in enumerate(map(hint, before.shape)):
        kinds = {is_in for start, end, is_in in spans if start < reach * dim and end > reach and dim > 1}
        if len(kinds) > 1:
            return None
        found += [axis] if True in kinds else []
        reach *= dim
    # Sizes that vary may line up at their hints alone. Not so if both sides keep the same dims.
    kept = [dim for axis, dim in enumerate(before.shape) if axis not in found and dim != 1]
    left = [dim for axis, dim in enumerate(after.shape) if axis not in axes and dim != 1]
    is_fixed = all(type(dim) is int for dim in (*kept, *left))
    is_sound = (before.is_fixed or (is_fixed and found == list(range(len(found))))) and is_fixed
    return found if found and is_sound and math.prod(map(hint, kept)) == math.prod(map(hint, left)) else None


def _sum_before_reshape(node: Node) -> Node | None:
    """A bias's gradient then shares the kernel of what it sums, even if that has reductions of its own."""
    if node.op is not aten.sum.dim_IntList or not node.form or not node.args[1]:
        return None
    source = given = node.args[0]
    while source.kind is Kind.VIEW and source.name in _RESHAPES:
        source = source.args[0]
    if (
        source is given
        or source.kind is not Kind.CALL
        or support.is_library_call(source)
        or not given.form.shape
    ):
        return None
    axes = _axes_before_reshape(source.form, given.form, {at % len(given.form.shape) for at in node.args[1]})
    if axes is None or node.form.layout != node.form.packed(node.form.shape).layout:
        return None
    shape = [1 if axis in axes else dim for axis, dim in enumerate(source.form.shape)]
    total = Node(node.op, (source, axes, True), {"dtype": node.form.dtype}, node.form.packed(shape))
    return view_of(aten.view.default, total, list(node.form.shape), form=node.form)


def _scatter_onto_sum(node: Node) -> Node | None:
    """Where an embedding's table has another gradient too, its rows are added to that, and not to zeros."""
    if node.op is not aten.add.Tensor or node.kwargs or len(node.inputs) != 2 or node.form.dtype.itemsize < 4:
        return None
    for rows, base in node.args, node.args[::-1]:
        is_plain = rows.name == "embedding_dense_backward" and rows.args[3:] == (-1, False)
        if is_plain and rows.form == base.form == node.form:
            return Node(aten.index_put.default, (base, [rows.args[1]], rows.args[0], True), {}, node.form)
    return None


def _key(node: Node) -> Any:
    """Equal for two nodes that have one value."""
    parts = mapped(lambda each: id(each) if type(each) is Node else repr(each), (node.args, node.kwargs))
    return node.op, repr(parts), node.form, node.offset


def simplified(graph: Graph) -> Graph:
    """A result that is returned keeps memory of its own, and so does a copy of what is written to."""
    returned, written = graph.returned(), mutated(graph)
    returned |= {each for node in returned if node.op is operator.getitem for each in node.inputs}
    calls = (node for node in graph.nodes if node.kind is Kind.CALL and node.name not in ("copy_", "getitem"))
    returned |= {each.root for node in calls if may_alias(node.op) for each in node.inputs}
    known: dict[Any, Node] = {}

    def rule(node: Node, old: Node) -> Node | None:
        if node.kind is Kind.GIVEN or node.has_effect or not node.form or old in written:
            return None
        if any(each.root in written for each in nodes_in(old.args)) and node.name != "copy":
            return _plainer(node)
        node = _plainer(node)
        node = _same_elements(node) or _sum_before_reshape(node) or _scatter_onto_sum(node) or node
        if old in returned:
            return node
        if _is_needless_copy(node):
            return view_of(aten.alias.default, node.args[0], form=node.form)
        is_pure = node.kind is Kind.VIEW or support.is_light(node.name)
        is_plain = not any(isinstance(each, torch.Tensor) for each in leaves(node.args))
        return known.setdefault(_key(node), node) if is_pure and is_plain else node

    return graph.rewritten(rule)
