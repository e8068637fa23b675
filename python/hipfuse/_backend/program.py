"""Prints a graph's steps as straight-line Python, which frees each tensor after its last use.

The text has only names that are made here, and numbers. All else reaches it through its globals.
"""

import math
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch

from hipfuse._backend import kernels, recipes, support, tensors
from hipfuse._backend.ir import FORMULA_SCOPE, Form, Formula, Graph, Kind, Node, nodes_in
from hipfuse._backend.kernels import Place
from hipfuse._backend.regions import Region
from hipfuse._backend.uses import BySizes, Use

_TRUE_TO_FORM = {"mm", "addmm", "bmm"}


def _memory_of(node: Node) -> Node:
    node = node.root
    while node.kind is Kind.UPDATED:
        node = node.args[0]
    return node


def _operands_of(step: Node | Region) -> list[Node]:
    if isinstance(step, Node):
        return step.inputs
    return [*step.inputs, *(each.args[0] for each in step.outputs if each.kind is Kind.WRITE)]


class Program:
    def __init__(
        self, graph: Graph, steps: Sequence[Node | Region], trusted: Collection[int], donated: Collection[int]
    ) -> None:
        """The `trusted` inputs have their forms for certain. The `donated` ones may be written over."""
        self.graph, self.steps = graph, steps
        self._lines: list[str] = []
        self._scope = FORMULA_SCOPE | {"view": tensors.view, "conformed": tensors.conformed}
        self._names: dict[Node, str] = {}
        self._forms: dict[Node, Form] = {}  # of the tensor that a name holds, where that is not the node's
        self._uses: dict[str, Use] = {}
        self._returned = {_memory_of(node) for node in nodes_in(graph.outputs)}
        self._last_use = {_memory_of(each): step for step in steps for each in _operands_of(step)}
        self._first_view: dict[Node, Node] = {}
        self._shared = set(self._returned)  # the program is not alone in having their memory
        for call in (step for step in steps if isinstance(step, Node)):
            for each in call.inputs:
                self._first_view.setdefault(each.root, each)
                self._shared.update(() if support.is_library_call(call) else [_memory_of(each)])
        self._read = {
            node.root for node in graph.nodes if node.kind is Kind.VIEW
        }  # by address and form alone
        self._read |= {each.root for step in steps if isinstance(step, Region) for each in step.inputs}
        self._donated = {graph.inputs[place] for place in donated}
        self._print(trusted)
        self.text = "\n    ".join(["def run(inputs):", *self._lines])

    def _global(self, value: Any) -> str:
        self._scope[name := f"g{len(self._scope)}"] = value
        return name

    def _define(self, node: Node) -> str:
        return self._names.setdefault(node, f"v{len(self._names)}")

    def _text(self, value: Any) -> str:
        if type(value) is Node:
            return self._tensor(value)
        if type(value) in (list, tuple):
            items = "".join(f"{self._text(each)}, " for each in value)
            return f"[{items}]" if type(value) is list else f"({items})"
        if type(value) is dict:
            return (
                f"{{{', '.join(f'{self._global(key)}: {self._text(each)}' for key, each in value.items())}}}"
            )
        is_plain = (
            value is None or type(value) in (int, bool) or (type(value) is float and math.isfinite(value))
        )
        return str(value) if is_plain or type(value) is Formula else self._global(value)

    def _tensor(self, node: Node) -> str:
        root = _memory_of(node)
        name, offsets = self._names[root], [str(each) for each in node.offsets if each != 0]
        if not offsets and node.form == self._forms.get(root, root.form):
            return name
        layout = f"{self._text(node.form.shape)}, {self._text(node.form.strides)}"
        return f"view({name}, {layout}, {' + '.join(offsets) or 0})"

    def _conform(self, node: Node) -> None:
        if type(node.form) is not Form or not (node in self._last_use or node in self._returned):
            return
        name, is_read = self._names[node], node in self._read
        is_doubted = is_read and node.kind is Kind.CALL and not support.is_library_call(node)
        shape, strides = self._text(node.form.shape), self._text(node.form.strides)
        dtype = self._text(node.form.dtype if is_read else None)
        faults = [f"{name}.stride() != {strides}"] if node.form.shape else []
        faults += [f"{name}.shape != {shape}"] if is_doubted else []
        if is_doubted or (is_read and node.op == "input"):  # a hook may have narrowed what was saved
            faults.append(f"{name}.dtype is not {dtype}")
        if not faults:
            return
        differs = " or ".join(faults) if is_read else f"{name} is not None and {faults[0]}"
        self._lines.append(f"if {differs}: {name} = conformed({name}, {shape}, {strides}, {dtype})")

    def _call(self, node: Node) -> None:
        op = node.op
        if node.name in _TRUE_TO_FORM:
            op = getattr(torch, node.name)  # its binding parses arguments faster than the dispatcher's
        elif node.name.startswith("_scaled_dot_product") or node.name == "convolution":
            op = getattr(torch._C._VariableFunctions, node.name, op)
        arguments = [*map(self._text, node.args), *([f"**{self._text(node.kwargs)}"] if node.kwargs else [])]
        text = (
            "{}[{}]".format(*arguments)
            if op is operator.getitem
            else f"{self._global(op)}({', '.join(arguments)})"
        )
        self._lines.append(f"{self._define(node)} = {text}")
        if node.name not in _TRUE_TO_FORM:
            self._conform(node)

    def _donor(self, output: Node, region: Region, taken: set[Node]) -> Node | None:
        """The root of an input that dies here, and has the output's layout."""
        for each in region.inputs:
            root, form = each.root, each.form
            is_own = root.kind is Kind.FUSED or support.is_library_call(root)
            is_own = is_own or (root in self._donated and output not in self._returned)
            if not is_own or root in self._shared or root in taken or self._last_use[root] is not region:
                continue
            is_whole = root.form.is_dense and root.count == each.count and not any(each.offsets)
            is_whole = is_whole and (form.is_fixed or each.name not in ("slice", "as_strided"))
            if is_whole and (form.dtype, form.device, form.layout) == (
                output.form.dtype,
                region.device,
                output.form.layout,
            ):
                return root
        return None

    def _allocated(self, node: Node) -> Form:
        """As the first call wants it, which saves a view."""
        view = self._first_view.get(node, node)
        is_whole = (
            view.form.is_fixed and view.form.is_dense and view.count == node.count and not any(view.offsets)
        )
        form: Form = view.form if is_whole and node.form.is_fixed and node.form.is_dense else node.form
        return form

    def _region(self, region: Region) -> None:
        roots = {root: at for at, root in enumerate(dict.fromkeys(map(_memory_of, _operands_of(region))))}
        places = [Place(each.form, roots[_memory_of(each)], each.offsets) for each in region.inputs]
        results, taken = "", set[Node]()
        for node in region.outputs:
            if node.kind is Kind.WRITE:
                places.append(Place(node.form, roots[_memory_of(node.args[0])], node.args[0].offsets, True))
                continue
            if donor := self._donor(node, region, taken):
                taken.add(donor)
            self._forms[node] = self._forms.get(donor, donor.form) if donor else self._allocated(node)
            places.append(Place(node.form, roots[donor] if donor else -1, (), True, self._forms[node]))
            results += f"{self._define(node)}, "
        name = f"k{len(self._uses)}"
        recipe = recipes.recipe_of(*region)
        self._uses[name] = use = Use(region, kernels.kernels_of(recipe, self.graph.hints), places)
        if symbols := self.graph.symbols and recipes.symbols_in(repr((use.kernels.hints, places))):
            self._scope[name] = BySizes(use, symbols)
            name += f"[{', '.join(symbols)},]"
        self._lines.append(
            f"{results and results + '= '}{name}({', '.join(self._names[each] for each in roots)})"
        )

    def _print(self, trusted: Collection[int]) -> None:
        graph, lines = self.graph, self._lines
        lines += [f"[{', '.join(map(self._define, graph.inputs))}] = inputs", "inputs.clear()"]
        for symbol, (place, method, axis) in graph.symbols.items():
            lines.append(f"{symbol} = v{place}.{method}({axis})" if method else f"{symbol} = v{place}")
        self._names |= {
            node: self._global(node.kwargs["value"]) for node in graph.nodes if node.op == "constant"
        }
        for place, node in enumerate(graph.inputs):
            if node not in self._last_use and node not in self._returned:
                lines.append(f"del v{place}")
            elif place not in trusted:
                self._conform(node)
        for step in self.steps:
            self._call(step) if isinstance(step, Node) else self._region(step)
            made = (
                [step] if isinstance(step, Node) else [each for each in step.outputs if each in self._names]
            )
            ended = [each for each in map(_memory_of, _operands_of(step)) if self._last_use[each] is step]
            ended += [each for each in made if each not in self._last_use]
            dead = [
                self._names[each]
                for each in dict.fromkeys(ended)
                if each not in self._returned and each.op != "constant"
            ]
            lines += [f"del {', '.join(dead)}"] if dead else []
        lines.append(f"return {self._text(graph.outputs)}")

    def start(self) -> None:
        """Has the kernels compiled, and does not wait for them."""
        for use in self._uses.values():
            use.kernels.start()

    def function(self) -> Callable[[list[Any]], list[Any]]:
        """It takes a list of the inputs, and empties that."""
        self.start()
        kernels.wait()
        scope: dict[str, Any] = {
            name: use.bind({}) for name, use in self._uses.items() if name not in self._scope
        }
        scope |= self._scope
        exec(compile(self.text, "<hipfuse>", "exec"), scope)
        run: Callable[[list[Any]], list[Any]] = scope["run"]
        return run
