"""One of AOTAutograd's graphs as a callable. The cache keeps the graph, and each process plans it again."""

import collections
import enum
import functools
import io
import logging
import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch._inductor.output_code import OutputCode
from torch._subclasses.fake_tensor import unset_fake_temporarily

from hipfuse._backend import capture, products, regions, simplify, support, tensors, updates
from hipfuse._backend.ir import Graph, Node
from hipfuse._backend.program import Program

log = logging.getLogger("hipfuse")


class Role(enum.Enum):
    INFERENCE = enum.auto()
    FORWARD = enum.auto()
    BACKWARD = enum.auto()


class Settings(NamedTuple):
    role: Role
    steady: frozenset[int]  # the inputs that stay where they are: parameters, or what the forward graph saved
    captures: bool
    captured_on: int | None  # the device, if this graph or its forward one is captured
    tangents: tuple[int, ...] = ()
    donated: frozenset[int] = frozenset()


class _Case(NamedTuple):
    """How a backward graph is called."""

    absent: tuple[int, ...] = ()  # the tangents that are None
    keeps_saved: bool = False


def _operator(namespace: str, name: str, overload: str) -> Any:
    packet = getattr(getattr(torch.ops, namespace), name)
    return getattr(packet, overload) if overload else packet


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, torch._ops.OpOverload):
            return _operator, (value.namespace, value._opname, value._overloadname)
        if isinstance(value, torch._ops.HigherOrderOperator):
            return _operator, (value.namespace, value.name(), "")
        return NotImplemented


def _report(role: Role, steps: Sequence[Node | regions.Region]) -> None:
    calls = [step for step in steps if isinstance(step, Node) and step.name != "getitem"]
    fused = sum(isinstance(step, regions.Region) for step in steps)
    log.info("%s graph: %d fused regions and %d calls of ATen", role.name.lower(), fused, len(calls))
    unfused = collections.Counter(
        (str(call.op) if hasattr(call.op, "_schema") else call.name, call.reason)
        for call in calls
        if call.reason != support.LIBRARY
    )
    for (name, reason), count in unfused.items():
        log.info(
            "%s stays in ATen (%d of them): %s",
            name,
            count,
            reason or "its input is also used in another way",
        )


def plan(graph: Graph, settings: Settings, case: _Case) -> Program:
    if case.absent:
        graph = simplify.without_tangents(graph, case.absent)
    graph = simplify.simplified(simplify.without_lists(graph))
    graph = products.rewritten(graph, is_bound_by_host=not settings.captures)
    graph = support.seeded(support.classified(graph))
    graph = updates.in_place(graph, saves_results=settings.role is Role.FORWARD)
    steps = regions.cut(graph)
    trusted = () if settings.role is Role.BACKWARD else settings.steady
    program = Program(graph, steps, trusted, () if case.keeps_saved else settings.donated)
    _report(settings.role, steps)
    log.debug("%s", program.text)
    return program


class Compiled(OutputCode):  # type: ignore[misc]
    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__()
        self._boxed_call = True  # wrappers copy only the instance's attributes
        self._graph, self._settings = graph, settings
        self._functions: dict[_Case, Callable[[list[Any]], Any]] = {}
        # Where a model gives a loss among other results, the loss alone is likely to be used.
        tensors = tuple(at for at in settings.tangents if graph.inputs[at].form.shape)
        likely = _Case(tensors if len(tensors) < len(settings.tangents) else ())
        self._programs = {likely: plan(graph, settings, likely)}
        self._programs[likely].start()

    def _function(self, case: _Case) -> Callable[[list[Any]], Any]:
        graph, settings = self._graph, self._settings
        function = (self._programs.get(case) or plan(graph, settings, case)).function()
        if settings.captured_on is not None:
            is_backward, is_inference = settings.role is Role.BACKWARD, settings.role is Role.INFERENCE
            if settings.captures:
                function = capture.captured(
                    function, graph, settings.steady, settings.captured_on, is_backward, is_inference
                )
            else:
                function = capture.after_captured_forward(function, settings.captured_on)
        self._functions[case] = function
        return function

    @functools.cached_property
    def _run(self) -> Callable[[list[Any]], Any]:
        return self._run_backward if self._settings.role is Role.BACKWARD else self._function(_Case())

    def _run_backward(self, inputs: list[Any]) -> Any:
        settings = self._settings
        keeps_saved = bool(settings.donated) and torch._C._autograd._get_current_graph_task_keep_graph()
        case = _Case(tuple(at for at in settings.tangents if inputs[at] is None), keeps_saved)
        for at in settings.tangents:  # a capture takes only tensors and ints
            inputs[at] = 0 if inputs[at] is None else tensors.resolved(inputs[at])
        function = self._functions.get(case) or self._function(case)
        with torch._C._DisableAutocast():  # AOTAutograd does so only if the forward pass had it on
            return function(inputs)

    def __call__(self, inputs: list[Any]) -> Any:
        return self._run(inputs)

    def __copy__(self) -> "Compiled":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        file = io.BytesIO()
        with unset_fake_temporarily():  # a GPU's constant is really copied to the host
            _Pickler(file).dump((self._graph, self._settings))
        return _loaded, (file.getvalue(),)

    def prepare_for_serialization(self) -> None:
        """Only the graph and the settings are ever stored."""

    def post_compile(self, *_arguments: Any) -> None:
        """Loading has already started the kernels' compiles."""

    def set_triton_bundle(self, _bundle: Any) -> None:
        """There is none."""


def _loaded(data: bytes) -> Compiled:
    with unset_fake_temporarily():
        graph, settings = pickle.loads(data)
    return Compiled(graph, settings)
