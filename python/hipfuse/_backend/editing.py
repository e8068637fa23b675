"""Small edits of an FX graph that keep its fake values true."""

from typing import Any

import torch

from hipfuse._backend.ir import name_of
from hipfuse._torch import aten


def value_of(node: Any) -> Any:
    return node.meta.get("val") if isinstance(node, torch.fx.Node) else None


def is_call(node: Any, *names: str) -> bool:
    return isinstance(node, torch.fx.Node) and node.op == "call_function" and name_of(node.target) in names


def is_lowered(node: Any) -> bool:
    return bool(
        node.op == "call_function"
        and hasattr(node.target, "_schema")
        and aten.is_lowered(name_of(node.target))
    )


def without_aliases(node: Any) -> Any:
    while is_call(node, "alias", "detach"):
        node = node.args[0]
    return node


def insert(before: Any, op: Any, *args: Any, **kwargs: Any) -> Any:
    """The new node belongs to the same pass, and is checkpointed as the other is."""
    with before.graph.inserting_before(before):
        node = before.graph.call_function(op, args, kwargs)
    values = torch.fx.node.map_arg((args, kwargs), value_of)
    node.meta = {
        key: each for key, each in before.meta.items() if key not in ("tensor_meta", "unbacked_bindings")
    }
    with torch._guards.detect_fake_mode(values), torch._dispatch.python.enable_python_dispatcher():
        node.meta["val"] = op(*values[0], **values[1])
    return node


def replace(node: Any, other: Any) -> None:
    node.replace_all_uses_with(other)
    node.graph.erase_node(node)
