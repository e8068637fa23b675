"""Rewrites the forward and backward passes together, and chooses what the one saves for the other."""

import dataclasses
import operator
from typing import Any
from unittest import mock

import torch
from torch._functorch import partitioners
from torch.utils.checkpoint import CheckpointPolicy

from hipfuse._backend import layouts, pools, support
from hipfuse._backend.editing import insert, is_call, is_lowered, replace, value_of, without_aliases
from hipfuse._backend.ir import name_of

aten = torch.ops.aten

_CASTS = ("_to_copy", "prims::convert_element_type")


def _sums_of_one_element(graph: Any) -> None:
    """The sum of `where(arange(n) == target, x, 0)` along its row, as in cross-entropy's gradient, is `x`."""
    for total in graph.find_nodes(op="call_function", target=aten.sum.dim_IntList):
        choice = total.args[0].args[0] if is_call(total.args[0], *_CASTS) else total.args[0]
        if (
            not is_call(choice, "where")
            or not is_call(test := choice.args[0], "eq")
            or total.args[2:] != (True,)
        ):
            continue
        (classes, target), (_, share, zero), rank = test.args, choice.args, value_of(choice).ndim
        if (
            not is_call(classes, "arange")
            or len(classes.args) != 1
            or list(total.args[1] or ()) not in ([-1], [rank - 1])
        ):
            continue
        values = [value_of(each) for each in (target, share)]
        if not is_call(zero, "scalar_tensor") or zero.args != (0,) or any(each is None for each in values):
            continue
        is_by_row = all(str(each.shape) == str(value_of(total).shape) for each in values)
        if not is_by_row or {value_of(classes).dtype, values[0].dtype} != {torch.int64}:
            continue
        bounds = (
            insert(total, aten.ge.Scalar, target, 0),
            insert(total, aten.lt.Scalar, target, classes.args[0]),
        )
        chosen = insert(total, aten.where.self, insert(total, aten.logical_and.default, *bounds), share, zero)
        if (
            not is_call(total.args[0], *_CASTS)
            or value_of(choice).itemsize < value_of(total.args[0]).itemsize
        ):
            replace(total, insert(total, aten._to_copy.default, chosen, dtype=value_of(total).dtype))


def _large_sources(node: Any, depth: int) -> set[Any]:
    """What an elementwise value of full size is computed from, but for the values that it broadcasts."""
    if not is_lowered(node) or not support.is_light(name_of(node.target)):
        return {node}
    shape = str(value_of(node).shape)
    own = [each for each in node.all_input_nodes if str(getattr(value_of(each), "shape", None)) == shape]
    return {source for each in own for source in _large_sources(each, depth - 1)} if depth else {node}


def _masks_from_saved_values(graph: Any) -> None:
    """After a batch norm, a ReLU's gradient takes its mask from the norm's input, which it reads anyway."""
    for backward in graph.find_nodes(op="call_function", target=aten.threshold_backward.default):
        if is_call(relu := without_aliases(backward.args[1]), "relu") and backward.args[2] == 0:
            sources = _large_sources(relu.args[0], 8)
            norms = [each for each in backward.users if is_call(each, "native_batch_norm_backward")]
            if any(sources == {each.args[1]} for each in norms):
                backward.update_arg(1, relu.args[0])


def _without_unread_statistics(graph: Any) -> None:
    """A batch norm's gradient reads the batch's or the running ones, so the others need not be saved."""
    for backward in graph.find_nodes(op="call_function", target=aten.native_batch_norm_backward.default):
        if backward.args[7]:
            backward.args = (*backward.args[:3], None, None, *backward.args[5:])
        else:  # on a GPU, ATen wants tensors there
            backward.args = (*backward.args[:5], *backward.args[3:5], *backward.args[7:])


def _save_what_old_contents_gave(graph: Any) -> None:
    """The partitioner would recompute it from an input that the forward pass has since written to."""
    # An input that needs a gradient is written to after the graph, which shows only a plain copy of it.
    for copy in graph.find_nodes(op="call_function", target=aten.clone.default):
        if copy.args[0].op == "placeholder" and not copy.kwargs:
            copy.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    pending = [node.args[0] for node in graph.find_nodes(op="call_function", target=aten.copy_.default)]
    while pending:
        for user in (source := pending.pop()).users:
            is_view = getattr(user.target, "is_view", False) or is_call(user, "_unsafe_view")
            if (is_view or user.target is operator.getitem) and user.args[0] is source:
                pending.append(user)
            elif user.op == "call_function" and not is_call(user, "copy_", "sym_size", "sym_stride"):
                user.meta["recompute"] = CheckpointPolicy.MUST_SAVE


def _operation_types(graph: Any) -> Any:
    """The partitioner's lists describe Inductor's kernels. These describe ours."""
    theirs = partitioners.get_default_op_list()
    nodes = [node for node in graph.nodes if is_lowered(node) and not is_call(node, "bmm", "copy_")]
    views = {
        node.target.overloadpacket for node in nodes if node.target.is_view or is_call(node, "_unsafe_view")
    }
    light = {node.target.overloadpacket for node in nodes if support.is_light(name_of(node.target))}
    return dataclasses.replace(
        theirs,
        fusible_ops={*theirs.fusible_ops, *(node.target.overloadpacket for node in nodes)},
        view_ops={*theirs.view_ops, *views},
        recomputable_ops={*theirs.recomputable_ops, *views, *light, operator.getitem},
    )


def partition(module: Any, inputs: Any, **options: Any) -> Any:
    graph = module.graph
    _sums_of_one_element(graph)
    _without_unread_statistics(graph)
    _masks_from_saved_values(graph)
    pools.compact(graph)
    graph.eliminate_dead_code()
    layouts.prefer_channels_last(graph)
    _save_what_old_contents_gave(graph)
    types = _operation_types(graph)
    with mock.patch.object(partitioners, "get_default_op_list", lambda: types):
        return partitioners.min_cut_rematerialization_partition(module, inputs, **options)
