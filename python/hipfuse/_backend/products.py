"""Better calls of ATen's matrix products on a GPU."""

import collections
import math
from typing import Any

import torch

from hipfuse._backend import hardware, support
from hipfuse._backend.ir import Form, Graph, Kind, Node, view_of

aten = torch.ops.aten

_ALIGNMENT = 8  # elements of 16 bits
_LEAST_GAIN = 150  # multiply-adds for each byte that padding copies
_LEAST_SIDE = 512  # of a product that keeps a device busy
_LAUNCH = 1 << 30  # multiply-adds that take about as long as the host needs for a call
_WORTH_A_LAUNCH = 3  # biases that one kernel adds


def _matrices(node: Node) -> tuple[Node, Node] | None:
    if node.op not in (aten.mm.default, aten.addmm.default) or node.kwargs or not node.form:
        return None
    a, b = node.args[-2:]
    return (a, b) if all(each.form and each.form.is_fixed and each.count for each in (a, b, node)) else None


def mm_into_odd_rows(a: Any, b: Any) -> Any:
    """A product whose result has rows that do not start on 16 bytes, with no copy of that.

    Every eighth row is misaligned alike, so each such set is an aligned matrix but for its ends.
    """
    length = b.shape[1]
    result, middle = a.new_empty((a.shape[0], length)), (length // _ALIGNMENT - 1) * _ALIGNMENT
    for ends in slice(None, _ALIGNMENT), slice(-2 * _ALIGNMENT, None):
        result[:, ends] = torch.mm(a, b[:, ends])
    for row in range(_ALIGNMENT):
        columns = slice(start := -row * length % _ALIGNMENT, start + middle)
        torch.mm(a[row::_ALIGNMENT], b[:, columns], out=result[row::_ALIGNMENT, columns])
    return result


def _has_only_odd_rows(node: Node, a: Node, b: Node) -> bool:
    (rows, depth), length = a.form.shape, b.form.shape[1]
    is_packed = a.form.strides == (depth, 1) and b.form.strides == (1, depth) and depth % _ALIGNMENT == 0
    is_large = min(rows // _ALIGNMENT, length) >= _LEAST_SIDE and node.count * depth >= _ALIGNMENT * _LAUNCH
    return node.op is aten.mm.default and is_packed and is_large and length % _ALIGNMENT != 0


class _Padder:
    def __init__(self) -> None:
        self.made: dict[tuple[Node, tuple[int, ...]], Node] = {}

    def padded(self, x: Node, shape: tuple[int, ...]) -> Node:
        """In the order that it has in memory, so that a matrix and its transpose share one copy."""
        if x.form.shape == shape:
            return x
        if x.kind is Kind.VIEW and x.name == "t" and len(shape) == 2:
            base = self.padded(x.args[0], shape[::-1])
            return view_of(
                aten.t.default, base, form=x.form.packed(shape, [1 - at for at in base.form.order])
            )
        if (x, shape) not in self.made:
            widths = [
                each
                for old, new in zip(x.form.shape[::-1], shape[::-1], strict=True)
                for each in (0, new - old)
            ]
            self.made[x, shape] = Node(
                aten.constant_pad_nd.default, (x, widths), {}, x.form.packed(shape, x.form.order)
            )
        return self.made[x, shape]

    def aligned(self, node: Node, a: Node, b: Node) -> Node | None:
        """A row that does not start on 16 bytes costs a product most of its speed."""
        dims = [*a.form.shape, b.form.shape[1]]
        fastest = {a.form.order[1], 1 + b.form.order[1], 2}
        m, k, n = (dim + -dim % _ALIGNMENT * (at in fastest) for at, dim in enumerate(dims))
        # Products that share an operand pad it alike, whichever way they read it.
        m, k, n = (dim + -dim % _ALIGNMENT for dim in dims) if [m, k, n] != dims else dims
        shapes = {a: (m, k), b: (k, n), node: (m, n)}
        copied = sum(each.form.bytes for each, shape in shapes.items() if shape != each.form.shape)
        if not copied or math.prod(dims) < _LEAST_GAIN * copied or a is b:
            return None
        args = [self.padded(each, shapes[each]) for each in (a, b)]
        if node.op is aten.addmm.default:
            if node.args[0].form.shape != (dims[2],):
                return None
            args.insert(0, self.padded(node.args[0], (n,)))
        result = Node(node.op, tuple(args), {}, node.form.packed((m, n)))
        if (m, n) == node.form.shape:
            return result
        for axis, dim in enumerate(node.form.shape):
            shape = (*node.form.shape[: axis + 1], *result.form.shape[axis + 1 :])
            form = Form(node.form.dtype, node.form.device, shape, result.form.strides)
            result = view_of(aten.slice.Tensor, result, axis, 0, dim, form=form)
        return Node(aten.clone.default, (result,), {}, node.form)


def _without_bias(node: Node, a: Node, b: Node) -> Node:
    """The product stays in float32 until it has its bias, so it is still rounded once."""
    dtype, device = node.form.dtype, node.form.device
    if dtype.itemsize > 2:
        product = Node(aten.mm.default, (a, b), {}, node.form)
        return Node(aten.add.Tensor, (product, node.args[0]), {}, node.form)
    wide = Form(torch.float32, device, node.form.shape, node.form.strides)
    total = Node(
        aten.add.Tensor, (Node(aten.mm.dtype, (a, b, torch.float32), {}, wide), node.args[0]), {}, wide
    )
    return Node(aten._to_copy.default, (total,), {"dtype": dtype}, node.form)


def rewritten(graph: Graph, is_bound_by_host: bool) -> Graph:
    """Where the host is the limit, the next kernel adds a bias, since `mm` is the cheaper call."""
    padder, users, returned = _Padder(), graph.users(), graph.returned()

    def calls_on(node: Node) -> frozenset[Node]:
        """Its readers that no kernel can compute."""
        through_views = (call for each in users[node] if each.kind is Kind.VIEW for call in calls_on(each))
        direct = (each for each in users[node] if each.kind is not Kind.VIEW)
        return frozenset((*through_views, *(each for each in direct if support.why_not(each, graph.hints))))

    def may_lose_bias(node: Node) -> bool:
        if not is_bound_by_host or node.op is not aten.addmm.default or node in returned:
            return False
        if not (pair := _matrices(node)) or node.count * pair[0].form.shape[1] > _LAUNCH:
            return False
        return node.form.dtype.is_floating_point and hardware.is_recent_nvidia(node.form.device)

    biased = {node: calls_on(node) for node in graph.nodes if may_lose_bias(node)}
    # Such as attention's three operands, whose biases then share a kernel.
    alike = collections.Counter(biased.values())

    def rule(node: Node, old: Node) -> Any:
        if not (pair := _matrices(node)) or not hardware.is_gpu(device := node.form.device):
            return None
        if hardware.uses_matrix_units(device, node.form.dtype):
            if _has_only_odd_rows(node, *pair) and (old in returned or calls_on(old)):
                return Node(mm_into_odd_rows, pair, {}, node.form)
            if padded := padder.aligned(node, *pair):
                return padded
        if old in biased and (not biased[old] or alike[biased[old]] >= _WORTH_A_LAUNCH):
            return _without_bias(node, *pair)
        return None

    return graph.rewritten(rule)
