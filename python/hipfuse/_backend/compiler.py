"""Takes Dynamo's graph through AOTAutograd and its cache."""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.schemas import SerializableAOTDispatchCompiler
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from hipfuse import _native
from hipfuse._backend import attention, capture, importer, joint, layouts
from hipfuse._backend.compiled import Compiled, Role, Settings
from hipfuse._backend.decompositions import decompositions
from hipfuse._backend.ir import leaves
from hipfuse._torch import aten

# Whether each has its launches captured. Nothing is ever tuned.
_MODES = {None: False, "default": False, "max-autotune-no-cudagraphs": False}
_MODES |= {"reduce-overhead": True, "max-autotune": True}
_PLAIN = (torch.Tensor, torch.nn.Parameter)


@functools.cache
def _own_key() -> str:
    digest = hashlib.sha256(" ".join(sorted(aten.LOWERINGS)).encode())
    for file in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(file.read_bytes())
    return f"hipfuse {_native.__version__} {digest.hexdigest()}"


def _cache_tag(captures: bool) -> str:
    """AOTAutograd's key leaves out the back end, and some of the settings that steer its tracing."""
    casts = [torch.is_autocast_enabled(each) and torch.get_autocast_dtype(each) for each in ("cpu", "cuda")]
    kinds = [
        getattr(torch.backends.cuda, f"{each}_sdp_enabled")() for each in ("flash", "mem_efficient", "cudnn")
    ]
    return f"{torch.compiler.config.cache_key_tag} {_own_key()} {captures} {casts} {kinds}"


def _donated(placeholders: Sequence[Any], metadata: Any) -> frozenset[int]:
    """The saved tensors that share their memory with nothing else."""
    offered = list(metadata.bw_donated_idxs or ())
    if offered:  # or AOTAutograd would refuse `retain_graph`, for which we have another program
        metadata.bw_donated_idxs.clear()
    values = [node.meta.get("val") for node in placeholders]
    is_strided = [isinstance(each, torch.Tensor) and each.layout is torch.strided for each in values]
    storages = [
        each.untyped_storage()._cdata if fits else None for each, fits in zip(values, is_strided, strict=True)
    ]
    return frozenset(place for place in offered if is_strided[place] and storages.count(storages[place]) == 1)


class _Compilers:
    """For the graphs that come of one of Dynamo's."""

    def __init__(self, captures: bool) -> None:
        self.captures = captures
        self.captured_on: int | None = None  # the forward graph's device

    def compile(self, role: Role, module: Any, _examples: Sequence[Any]) -> Compiled:
        if role is Role.INFERENCE:
            layouts.prefer_channels_last(module.graph)
        graph, placeholders = importer.read(module), module.graph.find_nodes(op="placeholder")
        context = torch._guards.TracingContext.try_get()
        metadata = context and context.fw_metadata
        captures = self.captures and capture.is_possible(module, graph)
        if role is not Role.BACKWARD:
            self.captured_on = capture.device_index(graph) if captures else None
            steady = frozenset(metadata.static_input_indices if metadata else ())
            return Compiled(graph, Settings(role, steady, captures, self.captured_on))
        tangents = [at for at, node in enumerate(placeholders) if node.name.startswith("tangents")]
        settings = Settings(
            role,
            frozenset(range(len(placeholders))).difference(tangents),
            captures and self.captured_on is not None,
            self.captured_on,
            tuple(at for at in tangents if graph.inputs[at].form and "token" not in placeholders[at].name),
            _donated(placeholders, metadata) if metadata else frozenset(),
        )
        return Compiled(graph, settings)

    def of(self, role: Role) -> Any:
        return SerializableAOTDispatchCompiler(Compiled, functools.partial(self.compile, role))


def _without_zero_tangents(function: Callable[..., Any]) -> Callable[..., Any]:
    """Has autograd pass None for an output that the loss does not use, and not a tensor of zeros."""

    @functools.wraps(function)
    def run(*args: Any) -> Any:
        first = torch.autograd._get_sequence_nr()
        results = function(*args)
        tensors = [each for each in results if isinstance(each, torch.Tensor)]
        if all(type(each) is torch.Tensor for each in tensors):
            for node in {each.grad_fn for each in tensors}:
                if type(node).__name__ == "CompiledFunctionBackward" and node._sequence_nr() >= first:
                    node.set_materialize_grads(False)
        return results

    return run


def _may_leave_outputs_unused(module: Any, examples: Sequence[Any]) -> bool:
    results = [node.meta.get("example_value") for node in module.graph.output_node().all_input_nodes]
    if (
        torch._dynamo.config.compiled_autograd
        or sum(getattr(each, "requires_grad", False) for each in results) < 2
    ):
        return False
    # Zeros can stand for a tangent only if it has a form. It may be that of any value which a result views.
    values = leaves([node.meta.get("example_value") for node in module.graph.nodes])
    if any(
        isinstance(each, torch.Tensor)
        and each.requires_grad
        and (not importer.is_plain(each) or free_unbacked_symbols(each))
        for each in values
    ):
        return False
    tensors = (each for each in leaves(examples) if isinstance(each, torch.Tensor))
    return all(type(each) in _PLAIN or isinstance(each, torch._subclasses.FakeTensor) for each in tensors)


class Backend:
    __name__ = "hipfuse"

    def __call__(
        self,
        module: Any,
        examples: Sequence[Any],
        mode: str | None = None,
        options: dict[str, Any] | None = None,
    ) -> Callable[..., Any]:
        if mode not in _MODES or options:
            modes = ", ".join(filter(None, _MODES))
            raise ValueError(f"the hipfuse back end takes no options, and its modes are {modes}")
        attention.rewrite(module)
        prunes, compilers = _may_leave_outputs_unused(module, examples), _Compilers(_MODES[mode])
        with contextlib.ExitStack() as patches:
            # A backward graph that was compiled later would be outside these settings, and so not cached.
            settings = {"bundled_autograd_cache": True, "force_non_lazy_backward_lowering": True}
            # A checkpoint's own generators, which only a capture needs, would not follow a later seed.
            settings["graphsafe_rng_functionalization"] = _MODES[mode]
            patches.enter_context(torch._functorch.config.patch(settings))
            patches.enter_context(torch.compiler.config.patch(cache_key_tag=_cache_tag(_MODES[mode])))
            function: Callable[..., Any] = aot_autograd(
                fw_compiler=compilers.of(Role.FORWARD),
                bw_compiler=compilers.of(Role.BACKWARD),
                inference_compiler=compilers.of(Role.INFERENCE),
                decompositions=decompositions(),
                partition_fn=joint.partition,
                keep_inference_input_mutations=True,
            )(module, examples)
        return _without_zero_tangents(function) if prunes else function

    @staticmethod
    def reset() -> None:
        capture.reset()
