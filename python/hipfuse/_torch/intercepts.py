"""The three ways by which a call of PyTorch's reaches a lowering.

A function that has the name of a lowering goes straight there, so dims and numbers that vary go on varying.
One that is written in Python is run, and its calls come back here. Any other goes through PyTorch's
dispatcher, which takes it apart into ATen's operations; its dims and numbers are then fixed, since C++ may
branch on them.
"""

import builtins
import contextlib
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from hipfuse import _ops as ops
from hipfuse._host.numbers import pinned
from hipfuse._torch import assertions, aten, dispatch, generators, selections
from hipfuse._torch.checks import STATE_READERS, checks_of, refuse_autograd
from hipfuse._torch.dispatch import leaves, mapped
from hipfuse._torch.values import Chosen, Extreme, Traced
from hipfuse._tracing.subscripts import refuse_selection
from hipfuse._tracing.trace import current_trace

_OPERATOR_MODULES = ("torch", "torch._C._nn", "torch._C._special", "torch._C._linalg", "torch._C._fft")
_READ_ELEMENTS = {"_local_scalar_dense", "equal", "allclose", "is_nonzero", "_is_all_true", "_is_any_true"}
# A traced value would answer for itself, and not for the tensor that it stands for.
_ABOUT_THE_OBJECT = {
    "storage_offset",
    "is_set_to",
    "is_inference",
    "is_pinned",
    "is_shared",
    "_is_view",
    "is_conj",
}
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_RENAMED = {f"adaptive_max_pool{rank}d": f"_adaptive_max_values{rank}d" for rank in (1, 2, 3)}


def refuse_elements(what: str) -> ops.Unsupported:
    return ops.Unsupported(
        f"{what} needs a tensor's elements, and a traced value has none: a fused function cannot branch on "
        "one or use it as a number. Use torch.where, or keep it a tensor"
    )


def _aten_name(operation: Any) -> str:
    qualified = getattr(operation, "overloadpacket", operation)._qualified_op_name
    return str(qualified).removeprefix("aten::")


def _as_constant(value: Any) -> Any:
    return _tensor(value) if isinstance(value, torch.Tensor) else value


class Mode(TorchDispatchMode):  # type: ignore[misc]
    """Sees every ATen operation, so that none runs once and leaves its result in the trace unseen."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first operation would import Dynamo

    def __torch_dispatch__(self, operation: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = _aten_name(operation), kwargs or {}
        if any(isinstance(each, Traced) for each in leaves((args, kwargs))) and not current_trace().notes.get(
            Mode
        ):
            for given in current_trace().inputs:  # C++ code was entered unseen, and may have read any dim
                mapped(pinned, given.storage.term.shape)
        if aten.is_lowered(name):
            return dispatch.call("lift_fresh_copy" if name == "lift_fresh" else name, None, args, kwargs)
        is_pure = not operation._schema.is_mutable and torch.Tag.nondeterministic_seeded not in operation.tags
        if (
            is_pure
            and "::" not in name
            and not any(isinstance(each, Traced) for each in leaves((args, kwargs)))
        ):
            if torch.is_grad_enabled() and any(
                getattr(each, "requires_grad", False) for each in leaves((args, kwargs))
            ):
                raise ops.lacking(name)
            aten.modes.default_type()
            return mapped(_as_constant, operation(*args, **kwargs))
        # In inference mode an operation comes here before PyTorch has taken it apart.
        # The operation's own method also counts kernels in Python, and `_op_dk` would crash for those.
        if torch._C._dispatch_has_kernel_for_dispatch_key(operation.name(), _COMPOSITE):
            with self.pushed():
                return operation._op_dk(_COMPOSITE, *args, **kwargs)
        raise refuse_elements(name) if name in _READ_ELEMENTS else ops.lacking(name)

    @contextlib.contextmanager
    def pushed(self) -> Iterator[None]:
        """Unlike `with self`, it sets no flags that other threads share."""
        torch._C._push_on_torch_dispatch_stack(self)
        try:
            yield
        finally:
            torch._C._pop_torch_dispatch_stack(None)


def _fixed(value: Any) -> Any:
    if isinstance(value, Chosen):
        raise refuse_selection()
    if not isinstance(value, Traced | Extreme):
        return pinned(value)
    array = dispatch.array_of(value)
    for each in (*array.shape, *array.strides):
        pinned(each)
    return Traced._of(array, (value.values if isinstance(value, Extreme) else value)._home)


def _through_dispatcher(name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    known = {id(each._array): each for each in leaves((args, kwargs)) if isinstance(each, Traced)}
    notes = current_trace().notes
    notes[Mode] = notes.get(Mode, 0) + 1
    try:
        with torch._C.DisableTorchFunctionSubclass():
            result = function(*mapped(_fixed, args), **mapped(_fixed, kwargs))
    except ops.Unsupported as error:
        if f" {name}" not in str(error):
            error.args = (f"{name} cannot be fused: {error}",)
        raise
    finally:
        notes[Mode] -= 1
    return known.get(id(result._array), result) if isinstance(result, Traced) else result


def _tensor(data: Any, dtype: Any = None, device: Any = None, requires_grad: bool = False) -> Any:
    if requires_grad:
        refuse_autograd("requires_grad=True")
    home = dispatch.home_of(data if isinstance(data, torch.Tensor) else (), device)
    return Traced._of(dispatch.from_data(data, dtype), home)


def _as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Any:
    return data.to(device=device, dtype=dtype) if isinstance(data, Traced) else _tensor(data, dtype, device)


_BY_HAND: dict[str, Callable[..., Any]] = {"tensor": _tensor, "as_tensor": _as_tensor}


def intercept(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    current_trace()
    name = getattr(function, "__name__", type(function).__name__)
    if name in _ABOUT_THE_OBJECT:
        raise ops.lacking(f"Tensor.{name}")
    if name == "retain_grad":
        refuse_autograd("retain_grad()")
    if isinstance(function, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
        name = _aten_name(function)
    elif isinstance(function, types.FunctionType):
        if name in selections.LOSSES and any(isinstance(each, Chosen) for each in args):
            return selections.loss(_opened(function), args, kwargs)
        if name in _RENAMED:
            return dispatch.call(_RENAMED[name], function, args, kwargs)
        if name in ("backward", "grad", "register_hook"):
            refuse_autograd(f"{name}()")
        return _opened(function)(*args, **kwargs)
    elif name == "__get__":
        raise ops.lacking(f"Tensor.{function.__self__.__name__}")
    if name == "_is_all_true":
        reason = "an argument of a distribution is outside its constraint"
        assertions.require(dispatch.array_of(args[0], False).term, ValueError, reason)
        return True
    if name in _BY_HAND:
        return _BY_HAND[name](*args, **kwargs)
    if aten.is_lowered(name):
        return dispatch.call(name, function, args, kwargs)
    return _through_dispatcher(name, function, args, kwargs)


def _reading(function: Callable[..., Any]) -> Callable[..., Any]:
    def read(*arguments: Any) -> Any:
        checks_of(current_trace()).follow(function, *arguments)
        return function(*arguments)

    return read


def _refuse(name: str, /, *_args: object, **_kwargs: object) -> None:
    raise ops.lacking(name)


def stand_in(value: Any) -> Any:
    """For a function of PyTorch's. It skips the parser of arguments, which would fix their numbers."""
    if type(value) is torch.jit.ScriptFunction:
        return functools.partial(_refuse, f"way to trace the TorchScript function {value.name}")
    if not isinstance(value, types.BuiltinFunctionType | types.FunctionType):
        return value
    if value in STATE_READERS:
        return _reading(value)
    if value is torch.manual_seed or value in (torch.cuda.manual_seed, torch.cuda.manual_seed_all):
        return functools.partial(generators.reseed, value)
    if value.__module__ in ("torch.random", "torch.cuda.random"):
        return functools.partial(_refuse, f"{value.__module__}.{value.__name__}")
    is_operator = isinstance(value, types.BuiltinFunctionType) and value.__module__ in _OPERATOR_MODULES
    if is_operator and (aten.is_lowered(value.__name__) or value.__name__ in _BY_HAND):
        return functools.wraps(value)(lambda *args, **kwargs: intercept(value, args, kwargs))
    return value


def _has_none(*_values: object) -> bool:
    return False


class _Namespace:
    """One of PyTorch's modules, as its functions in Python see it."""

    def __init__(self, module: types.ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return _has_none if "has_torch_function" in name else _seen_inside(getattr(self._module, name), None)


def _seen_inside(value: Any, scope: dict[str, Any] | None) -> Any:
    if isinstance(value, types.ModuleType) and value.__name__.partition(".")[0] == "torch":
        return _Namespace(value)
    if isinstance(value, types.FunctionType) and value.__globals__ is scope:
        return _opened(value)
    return stand_in(value)


class _Globals(dict[str, Any]):
    def __init__(self, real: dict[str, Any]) -> None:
        super().__init__(
            {name: real[name] for name in ("__name__", "__builtins__", "__package__", "__spec__")}
        )
        self._real = real

    def __missing__(self, name: str) -> Any:
        if "has_torch_function" in name:
            return _has_none
        return _seen_inside(self._real[name], self._real) if name in self._real else vars(builtins)[name]


@functools.lru_cache(maxsize=512)
def _opened(function: types.FunctionType) -> Callable[..., Any]:
    """A copy that does not hand its call over to `__torch_function__`."""

    def cell_for(cell: types.CellType) -> types.CellType:
        inner = cell.cell_contents
        is_twin = isinstance(inner, types.FunctionType) and inner is not function
        return types.CellType(_opened(inner)) if is_twin else cell

    if not function.__globals__["__name__"].startswith("torch."):
        raise ops.lacking(f"{function.__module__}.{function.__name__}")
    cells = tuple(map(cell_for, function.__closure__ or ()))
    copy = types.FunctionType(
        function.__code__, _Globals(function.__globals__), None, function.__defaults__, cells
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
