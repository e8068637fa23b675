"""Which tensors and modes a trace can follow, and how later calls tell that they are the same."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

import torch
from torch.autograd import forward_ad
from torch.utils._python_dispatch import _disable_current_modes

from hipfuse import _ops as ops
from hipfuse._host.script import Node
from hipfuse._ops import DType, Unsupported
from hipfuse._torch import memory
from hipfuse._tracing.arrays import Array, Storage
from hipfuse._tracing.trace import Trace

_C = torch._C
_PLAIN_CLASSES = (torch.Tensor, torch.nn.Parameter)
_HARMLESS_MEMBERS = {
    "__doc__",
    "__module__",
    "__new__",
    "__init__",
    "__repr__",
    "__str__",
    "__dict__",
    "__weakref__",
}
_HARMLESS_MEMBERS |= {
    "__deepcopy__",
    "__reduce_ex__",
    "__annotations__",
    "__firstlineno__",
    "__static_attributes__",
}

# What a function may ask about the modes. Each later call must get the same answer.
_READERS = """get_default_dtype get_default_device is_grad_enabled is_inference_mode_enabled
is_autocast_enabled get_autocast_dtype get_autocast_gpu_dtype get_autocast_cpu_dtype
is_autocast_cpu_enabled are_deterministic_algorithms_enabled get_num_threads get_float32_matmul_precision"""
STATE_READERS = {getattr(torch, name) for name in _READERS.split() if hasattr(torch, name)}


def refuse_autograd(what: str) -> NoReturn:
    raise RuntimeError(
        f"a fused function cannot use {what}. Do that outside it, or take the gradient with hipfuse.grad"
    )


class Leaf(NamedTuple):
    """An input that requires a gradient, as it was when that first mattered."""

    storage: Storage
    term: ops.Term


def chosen_devices() -> tuple[Any, ...]:
    """For each function mode, the default device that it sets, or None if it is of another kind."""
    modes = map(_C._get_function_stack_at, range(_C._len_torch_function_stack()))
    return tuple(mode.device if type(mode).__module__ == "torch.utils._device" else None for mode in modes)


def default_device() -> Any:
    return torch.device(next(filter(None, reversed(chosen_devices())), None) or _C._get_default_device())


def is_under_another_tracer() -> bool:
    return bool(
        _C._len_torch_dispatch_stack()
        or _C._is_tracing()
        or _C._are_functorch_transforms_active()
        or _C._dispatch_tls_is_dispatch_key_included(_C.DispatchKey.PreDispatch)
        or None in chosen_devices()
    )


@contextlib.contextmanager
def outside_other_tracers() -> Iterator[None]:
    if not is_under_another_tracer():
        yield
        return
    modes = [_C._pop_torch_function_stack() for _ in range(_C._len_torch_function_stack())]
    try:
        with _disable_current_modes():
            yield
    finally:
        for mode in reversed(modes):
            _C._push_on_torch_function_stack(mode)


def _has_tangent(tensor: Any) -> bool:
    with _C._DisableTorchDispatch():
        return forward_ad.unpack_dual(tensor).tangent is not None


def _refuse_unusual(tensor: Any) -> None:
    kind = type(tensor)
    own = (each for each in kind.__mro__ if issubclass(each, torch.Tensor) and each not in _PLAIN_CLASSES)
    if any(
        hasattr(torch.Tensor, name) and name not in _HARMLESS_MEMBERS for each in own for name in vars(each)
    ):
        if hasattr(kind, "_array"):
            raise TypeError("a traced value was kept from another call of a fused function")
        raise TypeError(
            f"{kind.__name__} is a subclass with operations of its own, which a fused function would ignore; "
            "pass a plain tensor"
        )
    if tensor.is_neg() or tensor.is_conj():
        bit = "neg" if tensor.is_neg() else "conj"
        raise ValueError(
            f"a tensor has its {bit} bit set, so its memory is not its value; call resolve_{bit}()"
        )
    if _C._functorch.is_functorch_wrapped_tensor(tensor) or torch._is_functional_tensor(tensor):
        raise TypeError("a fused function cannot take a tensor that escaped from a transform of torch.func")
    if tensor._is_zerotensor() or any(getattr(tensor, "names", ())):
        raise TypeError("a fused function takes no named tensors, and no zero tensors without memory")


class Checks:
    """Of one trace. A check describes the caller's modes, so none is made while the function runs."""

    def __init__(self, trace: Trace) -> None:
        self.script, self.trace = trace.script, trace
        self.own: set[Node] = set()  # inputs that each call makes for itself
        self.asserts = False  # it may raise after the kernels have run
        self.through_data: set[Node] = set()
        self.leaves: dict[Storage, Leaf] = {}
        self.wants_gradients = torch.is_grad_enabled()  # the caller does
        self.own_gradients = 0  # calls of hipfuse.grad that are under way
        self._has_forward_mode = _C._is_fwd_grad_enabled()
        self._used: dict[Node, bool] = {}  # as an operand, and whether ever in inference mode
        self._waiting: list[Callable[[], None]] | None = None

    def _when_outside(self, action: Callable[[], None]) -> None:
        if self._waiting is None:
            action()
        else:
            self._waiting.append(action)

    @contextlib.contextmanager
    def function_running(self) -> Iterator[None]:
        script = self.script
        self.follow(_C._len_torch_function_stack)
        script.require_value(script.attribute(forward_ad, "_current_level"), forward_ad._current_level)
        if chosen_devices():
            self.follow(chosen_devices)
        if torch.is_autocast_enabled(device := self.trace.example.device.type):
            self.follow(torch.get_autocast_dtype, device)
        waiting: list[Callable[[], None]] = []
        self._waiting = waiting
        yield
        self._waiting = None
        for action in waiting:
            action()

    def follow(self, reader: Callable[..., Any], *arguments: Any) -> None:
        script = self.script
        self._when_outside(lambda: script.require_value(script.call(reader, *arguments), reader(*arguments)))

    def own_input(self, dtype: DType, name: str) -> tuple[Array, Node]:
        """A new tensor with no axes, on the call's device."""
        allocate = memory.allocation(self.trace.example.device, (), (), dtype)
        with memory.untraced():
            example = allocate()
        self.own.add(node := self.script.call(allocate))
        return self.trace.input(example, node, name), node

    def admit(self, node: Node, tensor: Any) -> None:
        if node in self.own:
            return
        _refuse_unusual(tensor)
        if forward_ad._current_level >= 0:
            if _has_tangent(tensor):
                raise RuntimeError("a fused function has no forward-mode derivative; use torch.func.jvp")
            self.script.require_is(self.script.call(_has_tangent, node), False)
        if tensor.requires_grad:
            self.follow(torch.is_grad_enabled)
        self._when_outside(lambda: self._guard(node, tensor))

    def _guard(self, node: Node, tensor: Any) -> None:
        """One call compares `requires_grad` and the dispatch keys, those of the thread's modes included.

        The keys show autocast, inference mode, other tracers, and every kind of tensor that is refused.
        """
        free = [[None] * tensor.ndim]
        guard = _C._dynamo.guards.TensorGuards(tensor, dynamic_dims_sizes=free, dynamic_dims_strides=free)
        self.script.require_is(self.script.call(guard.check, node), True)

    def note_use(self, node: Node) -> None:
        self._used[node] = self._used.get(node, False) or torch.is_inference_mode_enabled()

    def follow_gradient(self, array: Array, real: Any) -> None:
        """For an operand through which a gradient can flow. `real` is the caller's tensor, if it is one."""
        storage, is_leaf = array.storage, real is not None and real.requires_grad
        if not is_leaf and not self.trace.graph.variables:
            return
        if not torch.is_grad_enabled():
            # Only inference mode and the forward of an autograd.Function switch the forward mode off too.
            is_custom = (
                self._has_forward_mode
                and not _C._is_fwd_grad_enabled()
                and not torch.is_inference_mode_enabled()
            )
            if (
                is_custom
                and ((is_leaf and self.wants_gradients) or ops.has_gradient(storage.term))
                and not array.detachment
            ):
                refuse_autograd("a torch.autograd.Function, whose backward it would ignore")
        elif is_leaf and not self.wants_gradients:
            if not self.own_gradients:
                refuse_autograd("torch.enable_grad() when it is called with gradients off")
        elif is_leaf and storage not in self.leaves:
            if storage.source is None:
                raise ops.lacking("gradient for a tensor of another device; move it first")
            storage.term = ops.variable(storage.term)
            self.leaves[storage] = Leaf(storage, storage.term)

    def note_write(self, node: Node, tensor: Any) -> None:
        if node in self.own:
            return
        if self.asserts and any(each.node is node for each in self.trace.inputs):
            raise Unsupported(
                "a fused function that writes to a tensor cannot also check elements, by assert or in a "
                "distribution (give that validate_args=False), since the write would come first"
            )
        if node in self.through_data and node not in self._used:  # which hides a write from autograd
            return
        if node not in self._used:
            if tensor.requires_grad and torch.is_grad_enabled():
                raise RuntimeError("a tensor that requires a gradient cannot be given as out=")
            self.note_use(node)
        if tensor.is_inference() and not self._used[node]:
            raise RuntimeError("an inference tensor cannot be updated in place outside inference mode")
        # So that autograd notices, if it had saved the old contents.
        self.script.afterwards(_C._increment_version, self.script.tuple_of([node]))


def checks_of(trace: Trace) -> Checks:
    if Checks not in trace.notes:
        trace.notes[Checks] = Checks(trace)
    found: Checks = trace.notes[Checks]
    return found
