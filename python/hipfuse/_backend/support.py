"""Which nodes a kernel can compute. Each is lowered once on its own, to find out."""

import dataclasses
from typing import Any

import torch

from hipfuse._backend import recipes
from hipfuse._backend.importer import is_mutation
from hipfuse._backend.ir import Form, Graph, Kind, Node, leaves
from hipfuse._torch import aten

LIBRARY = "the library's own"  # the reason for what is never meant to be fused
_DIVISIONS = {"floor_divide", "remainder", "fmod", "div"}
_MOVE_NAMES = """_to_copy clone lift_fresh_copy copy fill full arange scalar_tensor cat stack constant_pad_nd
masked_fill rsub flip tril triu repeat slice_scatter select_scatter"""
_MOVES = set(_MOVE_NAMES.split())
_NUMBERS = (torch.float32, torch.float64, torch.int32, torch.int64, torch.bool)  # that a launch can carry
_MOST_REMEMBERED = 1 << 14

_reasons: dict[str, str] = {}


def is_light(name: str) -> bool:
    """Each element of its result costs a few instructions, so it may be computed more than once."""
    return name in aten.POINTWISE or name in _MOVES


def is_library_call(node: Node) -> bool:
    """A product, a convolution or attention. Its results are new tensors, and it keeps no operand."""
    if node.name == "getitem":
        return type(node.args[0]) is Node and is_library_call(node.args[0])
    products = ("mm", "mm_into_odd_rows", "addmm", "bmm", "baddbmm", "convolution", "convolution_backward")
    return node.name in products or (node.name.startswith("_scaled_dot_product") and "math" not in node.name)


def device_of(node: Node) -> Any:
    return next(each.device for each in leaves(node.form) if each)


def _why_not_these(node: Node) -> str:
    """What rules out its operands, whatever the operation is."""
    forms = [each for each in leaves(node.form) if each]
    if not forms or any(type(each.form) is not Form for each in node.inputs):
        return "a value is no strided tensor, or its size depends on the data"
    device = forms[0].device
    if device.type not in ("cpu", "cuda"):
        return f"hipfuse does not run on {device.type}"
    for form in (*forms, *(each.form for each in node.inputs)):
        is_number = form.device.type == "cpu" and not form.shape and form.dtype in _NUMBERS
        if form.device != device and not is_number:
            return "it copies between devices"
        if form.count == 0:
            return "a tensor is empty"
    if node.kind is not Kind.VIEW and any(form.may_overlap for form in forms):
        return "its result overlaps itself"
    return ""


def _may_divide_by_zero(node: Node) -> bool:
    """ATen raises for that on the CPU, and a kernel would give 0."""
    if node.name not in _DIVISIONS or device_of(node).type != "cpu" or node.form.dtype.is_floating_point:
        return False
    return not node.form.dtype.is_complex and (type(node.args[1]) is Node or node.args[1] == 0)


def why_not(node: Node, hints: dict[str, int]) -> str:
    """Empty if a kernel can compute the node."""
    name = recipes.lowered_name(node)
    if is_library_call(node):
        return LIBRARY
    if is_mutation(node.op) and name != "copy_":
        return "it writes to an operand"
    if not hasattr(node.op, "_schema") or not aten.is_lowered(name) or name.startswith("_foreach_"):
        return "hipfuse has no such operation"
    if node.kwargs.get("generator") is not None or node.kwargs.get("pin_memory"):
        return "it needs a generator or pinned memory"
    if reason := _why_not_these(node):
        return reason
    if _may_divide_by_zero(node):
        return "ATen checks the divisor"
    if name == "copy_":
        node = dataclasses.replace(node, kind=Kind.WRITE)
    elif name in aten.DRAWS:
        seed = Node("input", (), {}, Form(torch.int64, device_of(node), (), ()), Kind.GIVEN)
        node = node.with_arguments(node.args, node.kwargs | {recipes.SEED: seed})
    recipe = recipes.recipe_of(device_of(node), node.inputs, [node], [node] if name == "copy_" else [])
    if (key := repr(recipe)) not in _reasons:
        if len(_reasons) >= _MOST_REMEMBERED:
            _reasons.clear()
        try:
            recipes.lower(recipe, {each: hints[each] for each in recipes.symbols_in(key)})
            _reasons[key] = ""
        except Exception as error:  # whatever it is, ATen can still run the node
            _reasons[key] = str(error) or type(error).__name__
    return _reasons[key]


def classified(graph: Graph) -> Graph:
    """Marks what is fused. The other calls, and the views that only a stride can give, get their reasons."""

    def rule(node: Node, _old: Node) -> Node | None:
        if node.kind is Kind.GIVEN:
            return None
        if node.name == "getitem" and type(whole := node.args[0]) is Node:
            return dataclasses.replace(
                node, kind=whole.kind if whole.kind is Kind.FUSED else node.kind, reason=whole.reason
            )
        reason = why_not(node, graph.hints)
        is_fused = node.kind is Kind.CALL and not reason and node.name != "copy_"
        return dataclasses.replace(node, kind=Kind.FUSED if is_fused else node.kind, reason=reason)

    return graph.rewritten(rule)


def seeded(graph: Graph) -> Graph:
    """One call draws a seed for each of a device's draws. So PyTorch's generator governs them all."""
    draws = [node for node in graph.nodes if node.kind is Kind.FUSED and node.name in aten.DRAWS]
    places = {node: place for place, node in enumerate(draws)}
    seeds = {
        device: Node(
            torch.ops.aten.randint.low,
            (-(2**63), 2**63 - 1, [len(draws)]),
            {"dtype": torch.int64, "device": device},
            Form(torch.int64, device, (len(draws),), (1,)),
            reason=LIBRARY,
        )
        for device in map(device_of, draws)
    }

    def rule(node: Node, old: Node) -> Node | None:
        if old not in places:
            return None
        every, place = seeds[device_of(node)], places[old]
        own = Node(torch.ops.aten.select.int, (every, 0, place), {}, every.form.packed(()), Kind.VIEW, place)
        return node.with_arguments(node.args, node.kwargs | {recipes.SEED: own})

    return graph.rewritten(rule) if draws else graph
