"""Runs a region in ATen, one operation at a time, when no kernel can be had for it."""

from collections.abc import Sequence
from typing import Any

import torch

from hipfuse._backend import recipes
from hipfuse._backend.ir import Dim, Form, Kind, Node, mapped
from hipfuse._backend.kernels import Place
from hipfuse._backend.regions import Region
from hipfuse._backend.tensors import conformed, view


class Unfused:
    """It is called as the region's kernels would be."""

    def __init__(self, region: Region, places: Sequence[Place], sizes: dict[str, int]) -> None:
        self.region, self.places, self.sizes = region, places, sizes

    def _layout(self, form: Form) -> Any:
        return recipes.evaluated((form.shape, form.strides), self.sizes)

    def _view(self, base: Any, form: Form, offsets: Sequence[Dim]) -> Any:
        return view(base, *self._layout(form), sum(recipes.evaluated(offsets, self.sizes)))

    def _computed(self, node: Node, values: dict[Node, Any]) -> Any:
        if node.kind is Kind.WRITE:
            return values[node.args[1]].clone()  # it may be a view of what another write changes
        if node.kind is Kind.VIEW:
            base = values[node.args[0]]
            return self._view(base, node.form, [node.offset]) if type(node.form) is Form else base
        given = node.args, {key: each for key, each in node.kwargs.items() if key != recipes.SEED}
        args, kwargs = mapped(
            lambda each: values[each] if type(each) is Node else recipes.evaluated(each, self.sizes), given
        )
        # An entry of a `_foreach_` operation has the right name, but any overload.
        result = getattr(node.op, "overloadpacket", node.op)(*args, **kwargs)
        if type(node.form) is not Form:
            return result
        shape, strides = self._layout(node.form)
        return conformed(result, shape, strides, node.form.dtype)

    def __call__(self, *arguments: Any) -> tuple[Any, ...]:
        region, count = self.region, len(self.region.inputs)
        values = {
            node: self._view(arguments[place.argument], place.form, place.offsets)
            for node, place in zip(region.inputs, self.places[:count], strict=True)
        }
        for node in region.body:
            values[node] = self._computed(node, values)
        results = []
        for node, place in zip(region.outputs, self.places[count:], strict=True):
            if form := place.allocated:
                results.append(torch.empty_strided(*self._layout(form), dtype=form.dtype, device=form.device))
            target = results[-1] if form else arguments[place.argument]
            self._view(target, place.form, place.offsets).copy_(values[node])
        return tuple(results)
