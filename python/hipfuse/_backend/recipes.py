"""A fused region as plain values, and its lowering to a core graph. Equal regions share their kernels."""

import dataclasses
import functools
import re
import types
from collections.abc import Sequence
from typing import Any, NamedTuple

from hipfuse import _native
from hipfuse import _ops as ops
from hipfuse._backend.ir import FORMULA_SCOPE, Form, Formula, Kind, Node, mapped
from hipfuse._host.script import Script, Stage
from hipfuse._torch import aten, generators, memory
from hipfuse._torch.aten.operands import stored
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.trace import Trace

SEED = "seed"  # the keyword under which a draw has its seed
_ARITHMETIC = re.compile(r"(?:[-+*/%(), .e\d]|s(?=\d)|float|max|min|math\.sqrt|math\.pow)*")
_OTHER_NAMES = {
    "view": "reshape",  # strides mean nothing within a kernel
    "prims::convert_element_type": "_to_copy",
    "unsafe_split": "split",
    "unsafe_split_with_sizes": "split_with_sizes",
}


@dataclasses.dataclass(frozen=True)
class Ref:
    place: int  # of an operation, or the complement of an input's


class Operation(NamedTuple):
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    form: Any


class Recipe(NamedTuple):
    device: Any
    inputs: tuple[Form, ...]  # one on another device is a number that the host passes on
    operations: tuple[Operation, ...]
    outputs: tuple[Ref, ...]


def lowered_name(node: Node) -> str:
    return _OTHER_NAMES.get(node.name, node.name)


def recipe_of(device: Any, inputs: Sequence[Node], body: Sequence[Node], outputs: Sequence[Node]) -> Recipe:
    refs = {node: Ref(~place) for place, node in enumerate(inputs)}
    operations: list[Operation] = []
    for node in body:
        given = ((node.args[1],), {}) if node.kind is Kind.WRITE else (node.args, node.kwargs)
        args, kwargs = mapped(lambda each: refs[each] if type(each) is Node else each, given)
        refs[node] = Ref(len(operations))
        operations.append(Operation(lowered_name(node), args, kwargs, node.form))
    forms = tuple(node.form for node in inputs)
    return Recipe(device, forms, tuple(operations), tuple(refs[node] for node in outputs))


def symbols_in(text: str) -> list[str]:
    return sorted(set(re.findall(r"\bs\d+\b", text)))


@functools.lru_cache(4096)
def _code(text: str) -> types.CodeType:
    return compile(text, "<size>", "eval")


def evaluated(value: Any, sizes: dict[str, Any]) -> Any:
    return mapped(lambda x: eval(_code(x.text), FORMULA_SCOPE, sizes) if type(x) is Formula else x, value)


def layout_at(form: Form, sizes: dict[str, int]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """With 0 for the stride of an axis of length 1."""
    shape, strides = evaluated((form.shape, form.strides), sizes)
    return shape, tuple(stride * (dim != 1) for dim, stride in zip(shape, strides, strict=True))


class _Trace(Trace):
    """What the lowerings ask of a trace. It watches no function."""

    def __init__(self, device: Any) -> None:
        self.device = memory.runtime_name(device)
        self.script = Script(self._refuse)
        self.graph = ops.Graph("torch.compile", self.script)
        self.graph.stands_alone = True
        self.checks, self.notes = [], {}

    @staticmethod
    def _refuse(function: Any, *_args: Any, **_kwargs: Any) -> Any:
        raise ops.lacking(f"{function} of a size")


class Lowered(NamedTuple):
    builder: _native.Builder
    tensors: list[int]  # the builder's, for the inputs and then the outputs
    varies: bool


class _Lowering:
    def __init__(self, recipe: Recipe, sizes: dict[str, int], varies: bool) -> None:
        self.recipe, self.sizes, self.varies = recipe, sizes, varies
        self.trace = _Trace(recipe.device)
        graph = self.trace.graph
        self.symbols = {
            name: graph.symbols.dim(graph.builder.integer(size)) if varies else size
            for name, size in sizes.items()
        }
        self.values: dict[Ref, Any] = {}
        self.tensors: list[int] = []

    def shape_of(self, form: Form) -> tuple[int, ...]:
        """Only a constant 1 broadcasts."""
        return tuple(dim if dim > 1 else int(dim) for dim in evaluated(form.shape, self.symbols))

    def declare(self, place: int, form: Form) -> None:
        name, dtype, graph = f"input_{place}", ops.as_dtype(form.dtype), self.trace.graph
        if form.device == self.recipe.device:
            term, tensor = ops.declare_input(name, dtype, self.shape_of(form), layout_at(form, self.sizes)[1])
        else:
            tensor = graph.builder.runtime_scalar(name, dtype.code)
            term = ops.Term(graph, tensor, dtype)
        self.values[Ref(~place)] = Array.new(term)
        self.tensors.append(tensor)

    def fraction(self, formula: Formula) -> Array:
        """The kernel computes it, so that it need not be a constant."""
        scope: dict[str, Any] = {name: ops.scalar(size, ops.float64) for name, size in self.symbols.items()}
        if not _ARITHMETIC.fullmatch(formula.text):
            raise ops.lacking("such function of a size")
        scope |= {"float": lambda x: x, "max": ops.maximum, "min": ops.minimum}
        scope["math"] = types.SimpleNamespace(sqrt=ops.sqrt, pow=ops.pow)
        made = Array.new(eval(_code(formula.text), scope))
        made.is_weak = True
        return made

    def operand(self, value: Any) -> Any:
        if type(value) is Formula:
            is_fraction = self.varies and type(value.hint) is float
            return self.fraction(value) if is_fraction else evaluated(value, self.symbols)
        return self.values[value] if type(value) is Ref else value

    def checked(self, result: Any, form: Any) -> Any:
        """Rounded to its type, as a tensor in memory would be."""
        if type(form) is tuple:
            return tuple(each and self.checked(got, each) for got, each in zip(result, form, strict=True))
        if not isinstance(result, Array):
            raise ops.Unsupported("the shape of its result depends on the data")
        if result.dtype != form.dtype or ops.shown(result.shape) != evaluated(form.shape, self.sizes):
            raise ops.Unsupported("ATen gives another type or shape for these arguments")
        return Array.new(ops.rounded(result.term))

    def apply(self, operation: Operation) -> Any:
        name, form = operation.name, operation.form
        args, kwargs = mapped(self.operand, (operation.args, operation.kwargs))
        if name == "getitem":
            return args[0][args[1]]
        if name == "copy_":
            return Array.new(ops.broadcast_to(stored(args[0], ops.as_dtype(form.dtype)), self.shape_of(form)))
        if SEED in kwargs:
            generators.use_seed(kwargs.pop(SEED).term)
        return self.checked(aten.lower(name, args, kwargs), form)

    def run(self) -> None:
        with self.trace.running():
            for place, form in enumerate(self.recipe.inputs):
                self.declare(place, form)
            for place, operation in enumerate(self.recipe.operations):
                self.values[Ref(place)] = self.apply(operation)
            for place, ref in enumerate(self.recipe.outputs):
                strides = layout_at(self.recipe.operations[ref.place].form, self.sizes)[1]
                self.tensors.append(ops.declare_output(self.values[ref].term, f"result_{place}", strides))
        if self.trace.checks:
            raise ops.Unsupported("ATen checks the elements of its operands")

    @property
    def needs_script(self) -> bool:
        return any(each.stage >= Stage.SIZED for each in self.trace.script.checks)


def lower(recipe: Recipe, sizes: dict[str, int]) -> Lowered:
    """The graph serves other sizes too, unless a lowering had Python compute with one."""
    lowering = _Lowering(recipe, sizes, bool(sizes))
    lowering.run()
    if lowering.needs_script:
        lowering = _Lowering(recipe, sizes, False)
        lowering.run()
    return Lowered(lowering.trace.graph.builder, lowering.tensors, lowering.varies)
