"""Reads a graph of AOTAutograd's. Numbers that follow from the sizes become formulas."""

import operator
import re
from typing import Any

import sympy
import torch
from torch.utils._sympy.printers import PythonPrinter

from hipfuse._backend import tensors
from hipfuse._backend.ir import Form, Formula, Graph, Kind, Node, mapped, name_of

_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_UNMARKED_VIEWS = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes"}
# Each has a place among its arguments for an offset in its first one's storage.
_BY_STORAGE = {
    "as_strided_scatter": (tensors.as_strided_scatter, 4),
    "as_strided_copy": (tensors.as_strided_copy, 3),
}


class _Unknown(Exception):
    """A size depends on the data."""


def is_plain(value: Any) -> bool:
    if not isinstance(value, torch.Tensor) or value.layout is not torch.strided or value.is_nested:
        return False
    return not (value.is_conj() or value.is_neg() or value.is_quantized)


def may_alias(op: Any) -> bool:
    schema = getattr(op, "_schema", None)
    if schema is None or op.namespace not in ("aten", "prims"):
        return True
    return name_of(op) in _UNMARKED_VIEWS or any(each.alias_info for each in schema.returns)


def is_mutation(op: Any) -> bool:
    return bool(getattr(getattr(op, "_schema", None), "is_mutable", False))


class _Importer:
    def __init__(self, module: Any) -> None:
        self.module = module
        self.symbols: dict[str, tuple[int, str, int]] = {}
        self.hints: dict[str, int] = {}
        self.values: dict[Any, Any] = {}
        self._formulas: dict[Any, Any] = {}

    def find_symbols(self, place: int, value: Any) -> None:
        shown = [(value, "", 0)]
        if is_plain(value):
            shown = [(each, "size", axis) for axis, each in enumerate(value.shape)]
            shown += [(each, "stride", axis) for axis, each in enumerate(value.stride())]
        for number, method, axis in shown:
            if not isinstance(number, torch.SymInt) or number.node.hint is None:
                continue
            name = str(number.node.expr)
            if re.fullmatch(r"s\d+", name) and (name not in self.symbols or not method):
                self.symbols[name], self.hints[name] = (place, method, axis), int(number.node.hint)

    def formula(self, expression: Any) -> Any:
        if expression not in self._formulas:
            if not all(str(each) in self.symbols for each in expression.free_symbols):
                raise _Unknown
            value = expression.xreplace(
                {at: sympy.Integer(self.hints[str(at)]) for at in expression.free_symbols}
            )
            known: Any = bool(value) if value.is_Boolean else int(value) if value.is_Integer else float(value)
            is_fixed = not expression.free_symbols
            text = re.sub(r"torch\.sym_(max|min|float)\b", r"\1", PythonPrinter().doprint(expression))
            text = text.replace("torch._sym_sqrt", "math.sqrt")
            self._formulas[expression] = known if is_fixed else Formula(text, known)
        return self._formulas[expression]

    def number(self, value: Any) -> Any:
        return self.formula(sympy.sympify(value.node.expr)) if isinstance(value, _SYMBOLIC) else value

    def form(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            forms = tuple(map(self.form, value))
            return (
                forms if all(form or each is None for form, each in zip(forms, value, strict=True)) else None
            )
        if not is_plain(value):
            return None
        try:
            shape, strides = (tuple(map(self.number, each)) for each in (value.shape, value.stride()))
        except _Unknown:
            return None
        return Form(value.dtype, value.device, shape, strides)

    def offset_of_view(self, node: Any, form: Any) -> Any:
        """None unless its layout alone tells it from its base."""
        base = (
            self.values.get(node.args[0]) if node.args and isinstance(node.args[0], torch.fx.Node) else None
        )
        if not form or type(base) is not Node or not base.form:
            return None
        if node.target is operator.getitem:
            if base.kind is not Kind.VIEW:
                return None
            source = node.args[0].args[0]
        elif getattr(node.target, "is_view", False) or name_of(node.target) in _UNMARKED_VIEWS:
            if node.target.namespace not in ("aten", "prims") or type(base.form) is not Form:
                return None
            if type(form) is tuple:
                return 0
            source = node.args[0]
        else:
            return None
        before, after = source.meta["val"], node.meta["val"]
        if before.dtype is not after.dtype:
            return None
        try:
            return self.number(after.storage_offset() - before.storage_offset())
        except _Unknown:
            return None

    def arguments(self, given: Any) -> Any:
        return mapped(
            lambda each: self.values[each] if isinstance(each, torch.fx.Node) else self.number(each), given
        )

    def with_relative_offset(self, node: Any, form: Any) -> Node | None:
        function, place = _BY_STORAGE[name_of(node.target)]
        start = node.args[place] if place < len(node.args) else node.kwargs.get("storage_offset")
        if start is None or len(node.args) < place:
            return None
        start = start.meta["val"] if isinstance(start, torch.fx.Node) else start
        try:
            offset = self.number(start - node.args[0].meta["val"].storage_offset())
        except _Unknown:
            return None
        return Node(function, (*self.arguments(node.args[:place]), offset), {}, form)

    def convert(self, node: Any) -> Any:
        value = node.meta.get("val")
        if node.op == "get_attr":
            constant = operator.attrgetter(node.target)(self.module)
            return Node("constant", (), {"value": constant}, self.form(constant), Kind.GIVEN)
        if isinstance(value, _SYMBOLIC):
            try:
                return self.number(value)
            except _Unknown:
                pass
        form = self.form(value)
        offset = self.offset_of_view(node, form)
        args, kwargs = self.arguments((node.args, node.kwargs))
        if offset is not None:
            return Node(node.target, args, kwargs, form, Kind.VIEW, offset)
        if name_of(node.target) in _BY_STORAGE and (relative := self.with_relative_offset(node, form)):
            return relative
        is_foreign = getattr(node.target, "namespace", "aten") not in ("aten", "prims", "hipfuse")
        return Node(
            node.target, args, kwargs, form, has_effect=is_foreign or node.is_impure(impure_random=False)
        )


def read(module: Any) -> Graph:
    importer, inputs, nodes = _Importer(module), [], []
    placeholders = module.graph.find_nodes(op="placeholder")
    for place, node in enumerate(placeholders):
        importer.find_symbols(place, node.meta.get("val"))
    for node in placeholders:
        value = node.meta.get("val")
        inputs.append(Node("input", (), {}, importer.form(value), Kind.GIVEN))
        try:
            importer.values[node] = importer.number(value) if isinstance(value, torch.SymInt) else inputs[-1]
        except _Unknown:
            importer.values[node] = inputs[-1]
    for node in module.graph.nodes:
        if node.op not in ("placeholder", "output"):
            importer.values[node] = made = importer.convert(node)
            nodes += [made] if type(made) is Node else []
    outputs = importer.arguments(module.graph.output_node().args[0])
    return Graph([*inputs, *nodes], inputs, list(outputs), importer.symbols, importer.hints)
