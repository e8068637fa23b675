"""Reads the graph files that `bench_fusion --save` writes, which are valid and in dependency order."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class UnsupportedError(Exception):
    """The graph cannot be put to a peer."""


@dataclass(frozen=True)
class Tensor:
    variable: str  # its name in generated Python
    type: str
    dims: tuple[int, ...]
    strides: tuple[int, ...]
    is_virtual: bool
    is_nonnegative: bool
    value: float | None
    name: str

    def memory_order(self) -> list[int]:
        """The axes from outermost to innermost."""
        return sorted(range(len(self.dims)), key=lambda axis: (self.dims[axis] > 1, -self.strides[axis]))

    def storage_dims(self) -> list[int]:
        """The packed array, with its axes in memory order, of which this tensor is a corner."""
        dims: list[int] = []
        step = 1
        order = self.memory_order()
        for place in reversed(range(len(order))):
            axis = order[place]
            if self.dims[axis] == 1:
                dims.insert(0, 1)
                continue
            has_outer = place > 0 and self.dims[order[place - 1]] > 1
            dim = self.strides[order[place - 1]] // step if has_outer else self.dims[axis]
            if self.strides[axis] != step or dim < self.dims[axis]:
                raise UnsupportedError(f"strides {self.strides} are no permuted corner of a packed array")
            dims.insert(0, dim)
            step *= dim
        return dims


@dataclass(frozen=True)
class Node:
    mode: str  # a reduction's starts with "reduce_"
    compute_type: str
    inputs: tuple[Tensor, ...]
    output: Tensor
    axis: int | None = None
    start: int = 0
    step: int = 1
    order: tuple[int, ...] = ()


@dataclass(frozen=True)
class Graph:
    nodes: tuple[Node, ...]
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]

    def scatter_targets(self) -> list[Tensor]:
        return [node.output for node in self.nodes if node.mode == "scatter"]

    def replaced_by(self, output: Tensor) -> Tensor | None:
        """An output named "new_x" is written over the input "x"."""
        return next((tensor for tensor in self.inputs if output.name == "new_" + tensor.name), None)

    def types(self) -> set[str]:
        return {tensor.type for node in self.nodes for tensor in (*node.inputs, node.output)}


def _read_value(record: dict[str, Any]) -> float | None:
    if record.get("value") is None:
        return None
    return int(record["value"]) if record["data_type"] in ("int32", "int64") else float(record["value"])


def _read_tensor(index: int, record: dict[str, Any]) -> Tensor:
    if math.prod(record["dims"]) == 0:
        raise UnsupportedError("a tensor has no elements")
    return Tensor(
        variable=f"t{index}",
        type=record["data_type"],
        dims=tuple(record["dims"]),
        strides=tuple(record["strides"]),
        is_virtual=record.get("virtual", False),
        is_nonnegative="nonneg" in record.get("name", ""),
        value=_read_value(record),
        name=record.get("name", ""),
    )


def _read_node_of_version_2(record: dict[str, Any], tensors: dict[int, Tensor]) -> Node:
    kind, fields = record["op"], record.get("attributes", {})
    for key in fields:
        if key.startswith(("relu_", "swish_", "elu_", "softplus_")) or (
            key == "combine" and fields[key] != "unset"
        ):
            raise UnsupportedError(f"{key} is set")
    return Node(
        {"pointwise": fields.get("mode"), "reduction": f"reduce_{fields.get('mode')}"}.get(kind, kind),
        record["compute_data_type"],
        tuple(tensors[uid] for uid in record["inputs"]),
        tensors[record["output"]],
        fields.get("axis"),
        int(fields.get("start", 0)),
        fields.get("step", 1),
        tuple(fields.get("order", ())),
    )


def _read_node(record: dict[str, Any], tensors: dict[int, Tensor]) -> Node:
    if "op" in record:
        return _read_node_of_version_2(record, tensors)
    compute_type = record["compute_data_type"]
    if record["type"] == "ReductionAttributes":
        source, result = tensors[record["in_tensor_uid"]], tensors[record["out_tensor_uid"]]
        return Node("reduce_" + record["mode"].removesuffix("_op"), compute_type, (source,), result)
    if "in_tensor_uids" in record:
        return Node(
            record["type"].lower(),
            compute_type,
            tuple(tensors[uid] for uid in record["in_tensor_uids"]),
            tensors[record["out_tensor_uid"]],
            int(record.get("axis", 0)),
            int(record.get("start", 0)),
            int(record.get("step", 1)),
            tuple(int(axis) for axis in record.get("order", ())),
        )
    fields = record["inputs"]
    for key, value in fields.items():
        if value is not None and key.startswith(("relu_", "swish_", "elu_", "softplus_")):
            raise UnsupportedError(f"{key} is set")
    uids = [fields.get(f"in_{n}_tensor_uid") for n in range(3)]
    inputs = tuple(tensors[uid] for uid in uids if uid is not None)
    output = tensors[record["outputs"]["out_0_tensor_uid"]]
    mode = fields["operation"].removesuffix("_op")
    return Node(mode, compute_type, inputs, output, fields.get("axis_tensor_uid"))


def read_graph(path: Path) -> Graph:
    document = json.loads(path.read_text(encoding="utf-8"))
    tensors = {record["uid"]: _read_tensor(i, record) for i, record in enumerate(document["tensors"])}
    nodes = tuple(_read_node(record, tensors) for record in document["nodes"])
    read = {tensor for node in nodes for tensor in node.inputs} - {node.output for node in nodes}
    read |= {node.output for node in nodes if node.mode == "scatter"}  # the caller owns a target
    return Graph(
        nodes,
        inputs=tuple(tensor for tensor in tensors.values() if tensor in read and tensor.value is None),
        outputs=tuple(node.output for node in nodes if not node.output.is_virtual),
    )
