"""Frees attention of operands that rule out its fastest kernels, before tracing picks one."""

import operator
from typing import Any

import torch
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.utils._python_dispatch import TorchDispatchMode

from hipfuse._backend import hardware

_PARAMETERS = ("query", "key", "value", "attn_mask", "dropout_p", "is_causal")
_WIDEST_FLASH_HEAD = 256


class _OnlyPure(TorchDispatchMode):  # type: ignore[misc]
    def __torch_dispatch__(self, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op.namespace != "aten" or torch.Tag.nondeterministic_seeded in op.tags:
            raise LookupError(op)
        return op(*args, **(kwargs or {}))


def _example(node: Any) -> Any:
    return node.meta.get("example_value") if isinstance(node, torch.fx.Node) else None


def _constant_part(result: Any) -> list[Any] | None:
    """The nodes behind a value, in order, if no input, size or write bears on it."""
    found, pending = set(), [result]
    while pending:
        if (node := pending.pop()) not in found:
            value = _example(node)
            if node.op not in ("call_function", "call_method") or not isinstance(value, torch.Tensor):
                return None
            if value.requires_grad or (not value.is_inference() and value._version):
                return None
            found.add(node)
            pending += node.all_input_nodes
    return [node for node in result.graph.nodes if node in found]


def _writes_anything(graph: Any) -> bool:
    """For tensors of inference mode, which do not count their versions."""
    in_place = {
        getattr(operator, name) for name in dir(operator) if name[0] == "i" and hasattr(operator, name[1:])
    }
    in_place |= {operator.setitem, operator.iand, operator.ior}
    for node in graph.nodes:
        name = str(getattr(node.target, "__name__", node.target)).partition(".")[0]
        if node.op in ("call_function", "call_method") and (name.endswith("_") or node.target in in_place):
            return True
        if (
            node.kwargs.get("out") is not None
            or node.kwargs.get("inplace")
            or getattr(node.target, "namespace", "aten") != "aten"
        ):
            return True
    return False


def _kind_of(mask: Any) -> str:
    """Which pairs a constant mask lets through unchanged: "all", "causal", or "" for anything else."""
    nodes, values = _constant_part(mask), dict[Any, Any]()
    if nodes is None or (
        any(_example(each).is_inference() for each in nodes) and _writes_anything(mask.graph)
    ):
        return ""
    # Autocast at this point may differ from the graph's, so it must have nothing to change.
    with unset_fake_temporarily(), torch._C._DisableAutocast():
        try:
            with _OnlyPure():
                for node in nodes:
                    args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
                    function = (
                        node.target if node.op == "call_function" else getattr(torch.Tensor, node.target)
                    )
                    values[node] = function(*args, **kwargs)
                    if values[node].dtype != _example(node).dtype:
                        return ""
        except Exception:  # the graph will meet it too, if it is a fault
            return ""
        given = values[mask]
        passes = given if given.dtype is torch.bool else given == 0
        if given.is_floating_point() and not (passes | (given <= torch.finfo(given.dtype).min)).all():
            return ""
        if passes.all():
            return "all"
        return "causal" if passes.ndim >= 2 and (passes == torch.ones_like(passes).tril()).all() else ""


def _before_repeat(node: Any) -> Any:
    """`x` where the node is `x[:, :, None].expand(...).reshape(...)`, which repeats each head."""
    chain = [node]
    for names in ("reshape", "flatten"), ("expand",), ("getitem", "unsqueeze"):
        if getattr(chain[-1].target, "__name__", chain[-1].target) not in names or not chain[-1].args:
            return None
        chain.append(chain[-1].args[0])
    if any(
        isinstance(each, torch.fx.Node | list | tuple)
        for key in chain[2].args[1:]
        for each in (key if type(key) is tuple else [key])
    ):  # an index may reorder
        return None
    merged, spread, lifted, source = values = [_example(each) for each in chain]
    if [getattr(each, "ndim", 0) for each in values] != [4, 5, 5, 4] or any(
        len(each.users) > 1 for each in chain[:3]
    ):
        return None
    if any(not each.is_inference() and each._version for each in values) or (
        source.is_inference() and _writes_anything(node.graph)
    ):
        return None
    is_same = torch.fx.experimental.symbolic_shapes.statically_known_true
    batch, heads, length, width = source.shape
    wanted = (
        batch,
        heads,
        1,
        length,
        width,
        batch,
        heads,
        length,
        width,
        batch,
        heads * spread.shape[2],
        length,
        width,
    )
    found = (*lifted.shape, *spread.shape[:2], *spread.shape[3:], *merged.shape)
    return chain[3] if all(is_same(a == b) for a, b in zip(wanted, found, strict=True)) else None


def _takes_groups(query: Any, result: Any) -> bool:
    """Whether a kernel other than the plain one does, given no mask."""
    width = query.shape[-1]
    if not hardware.is_gpu(query.device) or type(width) is not int:
        return bool(query.device.type == "cpu")
    fits = width % 8 == 0 and width <= _WIDEST_FLASH_HEAD and hardware.is_recent_nvidia(query.device)
    return (
        fits
        and hardware.uses_matrix_units(query.device, result.dtype)
        and torch.backends.cuda.flash_sdp_enabled()
    )


def rewrite(module: Any) -> None:
    """A constant causal mask becomes `is_causal`, and repeated heads of keys and values `enable_gqa`."""
    kinds: dict[Any, str] = {}
    for node in module.graph.find_nodes(
        op="call_function", target=torch.nn.functional.scaled_dot_product_attention
    ):
        given = dict(zip(_PARAMETERS, node.args, strict=False)) | dict(node.kwargs)
        query, key, value, mask = (_example(given.get(name)) for name in _PARAMETERS[:4])
        if query is None or key is None or value is None or len(node.args) > len(_PARAMETERS):
            continue
        pairs = (query.shape[-2], key.shape[-2])
        if mask is not None and not given.get("is_causal") and all(type(each) is int for each in pairs):
            if given["attn_mask"] not in kinds:
                kinds[given["attn_mask"]] = _kind_of(given["attn_mask"])
            kind = kinds[given["attn_mask"]]
            if kind == "all" or (kind and pairs[0] == pairs[1] and tuple(mask.shape[-2:]) == pairs):
                given |= {"attn_mask": None, "is_causal": kind == "causal"}
        is_square = not given.get("is_causal") or str(pairs[0]) == str(pairs[1])
        if (
            given.get("attn_mask") is None
            and is_square
            and query.ndim == 4
            and _takes_groups(query, _example(node))
        ):
            sources = [_before_repeat(given[name]) for name in ("key", "value")]
            heads = {str(each.shape[1]) for each in (query, key, value)}
            if all(sources) and len(heads) == 1 and len({str(_example(each).shape) for each in sources}) == 1:
                given |= {"key": sources[0], "value": sources[1], "enable_gqa": True}
        node.args, node.kwargs = tuple(given.pop(name) for name in _PARAMETERS[:3]), given
    module.recompile()
