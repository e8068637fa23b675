"""Takes a call of PyTorch's to its lowering, and gives traced tensors back."""

from collections.abc import Callable, Iterator
from typing import Any

import torch

from hipfuse import _ops as ops
from hipfuse._host.numbers import Number, is_number, pinned, plain
from hipfuse._host.script import Stage
from hipfuse._torch import aten, memory, scalars, selections
from hipfuse._torch.aten.operands import as_type, order_like, result_type, stored, term
from hipfuse._torch.checks import checks_of, default_device, refuse_autograd
from hipfuse._torch.scalars import Scalar
from hipfuse._torch.values import Chosen, Extreme, Home, Least, Traced
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.subscripts import Selection
from hipfuse._tracing.trace import current_trace

_TUPLES = {name: getattr(torch.return_types, name) for name in ("cummax", "cummin", "aminmax")}
_TUPLES |= {"max": Extreme, "min": Least}
_RESHAPING_IN_PLACE = {"squeeze_", "unsqueeze_", "t_", "transpose_", "swapaxes_", "swapdims_", "detach_"}
_NEVER_AUTOCAST = {"add", "sub", "mul", "div", "neg", "_to_copy", "clone", "contiguous"}
_DIVISIONS = {"floor_divide", "remainder", "fmod", "div", "divide"}
BY_ZERO = "ZeroDivisionError"  # PyTorch's message


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple) and not isinstance(value, Extreme):
        return (list if isinstance(value, list) else tuple)(mapped(function, each) for each in value)
    return (
        {key: mapped(function, each) for key, each in value.items()}
        if type(value) is dict
        else function(value)
    )


def leaves(value: Any) -> Iterator[Any]:
    found: list[Any] = []
    mapped(found.append, value)
    return iter(found)


def full_device(device: Any) -> Any:
    device, own = torch.device(pinned(device)), current_trace().example.device
    if device.type == "cuda" and device.index is None:
        return own if own.type == "cuda" else torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu") if device.type == "cpu" else device


def home_of(values: Any, device: Any = None) -> Home:
    """A CPU tensor goes along with those of another device."""
    homes = [
        each._home if isinstance(each, Traced | Chosen) else Home(each.device)
        for each in leaves(values)
        if isinstance(each, torch.Tensor | Chosen | Extreme)
    ]
    if device is None:
        device = max((each.device for each in homes), key=lambda each: each.type != "cpu", default=None)
    kind = next((each.kind for each in homes if each.kind is not torch.Tensor), torch.Tensor)
    return Home(full_device(default_device() if device is None else device), kind)


def _borrowed(tensor: Any) -> Array:
    """A real tensor that reached an operation without passing the watcher's stand-ins."""
    trace = current_trace()
    if tensor.device == trace.example.device:
        array = trace.constant(tensor)
    elif tensor.ndim == 0:
        with memory.untraced():
            array = Array.new(stored(tensor.item(), as_type(tensor.dtype)))
    else:
        with memory.untraced():
            array = trace.constant(tensor.to(trace.example.device))
    trace.notes.setdefault(_borrowed, []).append(array.storage)
    return array


def check_borrowed() -> None:
    if any(
        storage.writes and (storage.is_constant or not storage.source)
        for storage in current_trace().notes.get(_borrowed, ())
    ):
        raise ops.lacking(
            "write to a tensor of another device, or of a class; pass the tensor as an argument"
        )


def array_of(value: Any, is_differentiable: bool = True) -> Any:
    """The Array for any kind of tensor. Anything else stays as it is."""
    if type(value) is Scalar:
        return value.array()
    if isinstance(value, Extreme):
        value = value.values
    if not isinstance(value, torch.Tensor):
        return value
    checks = checks_of(current_trace())
    array, real = (value._array, None) if isinstance(value, Traced) else (_borrowed(value), value)
    if isinstance(value, Traced) and value._source:
        real = value._source.real
        checks.note_use(value._source.node)
    if is_differentiable:
        if real is value and real.requires_grad and real.device != checks.trace.example.device:
            array = Array.new(array.term)  # its copy on this device is no leaf
        checks.follow_gradient(array, real)
        return array
    return array.detached() if array.dtype.is_inexact and checks.trace.graph.notes_gradients else array


def from_data(data: Any, dtype: Any = None) -> Array:
    """What `torch.tensor` makes."""
    if isinstance(data, torch.Tensor | Extreme):
        array = array_of(data, False)
        return Array.new(stored(array, as_type(dtype or array.dtype)), order_like(array.shape, [array]))
    items = list(leaves(data))
    if any(isinstance(each, Number | Traced | Scalar) for each in items) or (
        len(items) == 1 and type(items[0]) in (int, float, bool)
    ):
        parts = mapped(lambda each: array_of(each, False), data)
        kinds = [Array.new(ops.full([1], 0, _type_of(each))) for each in leaves(parts)]
        return Array.new(_nested(parts, as_type(dtype) if dtype else result_type(*kinds)))
    with memory.untraced():
        real = torch.tensor(data, dtype=dtype and memory.torch_type(as_type(dtype)), device="cpu")
    if dtype is None and real.is_floating_point():
        aten.modes.default_type()
    return from_data(real)


def _type_of(number: Any) -> ops.DType:
    if isinstance(number, Array):
        return result_type(number)
    return (
        result_type(number) if number.__class__ in (bool, int, float, complex) else as_type(number.__class__)
    )


def _nested(data: Any, dtype: ops.DType) -> ops.Term:
    if isinstance(data, list | tuple):
        return ops.stack([_nested(each, dtype) for each in data], 0)
    return ops.reshape(stored(data, dtype), ())


def wrapped(result: Any, home: Home, given: Any = ()) -> Any:
    """An operand that is the result stays the same object."""
    known = {id(each._array): each for each in leaves(given) if isinstance(each, Traced)}

    def wrap(each: Any) -> Any:
        if isinstance(each, Array):
            return known[id(each)] if id(each) in known else Traced._of(each, home)
        return each

    return Chosen(result, home) if isinstance(result, Selection) else mapped(wrap, result)


def _autocast_type(real: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Its rules differ between devices and versions, so PyTorch is asked, with zeros."""

    def zeros(value: Any) -> Any:
        if type(value) is Scalar:
            return {"floating": 1.0, "signed": 1, "bool": True}[value._array.dtype.kind]
        if not isinstance(value, Traced | Extreme):
            return plain(value)
        return torch.zeros(ops.shown(value.shape), dtype=value.dtype, device=value.device)

    with memory.untraced():
        return as_type(next(leaves(real(*mapped(zeros, args), **mapped(zeros, kwargs)))).dtype)


def _under_autocast(
    name: str, real: Any, given: tuple[Any, Any], arrays: tuple[Any, Any], result: Any
) -> Any:
    first, operands = next(leaves(result), None), [each for each in leaves(arrays) if isinstance(each, Array)]
    if (
        not operands
        or not isinstance(first, Array)
        or first.dtype.kind != "floating"
        or first.dtype is ops.float64
    ):
        return result
    if (
        name in _NEVER_AUTOCAST
        or name in aten.DRAWS
        or any(first.storage is each.storage for each in operands)
    ):
        return result
    try:
        wanted = _autocast_type(real, *given)
    except (TypeError, ValueError):  # a spelling that PyTorch lacks
        return result

    def converted(each: Any) -> Any:
        if isinstance(each, Array) and each.dtype.kind == "floating" and not each.is_weak:
            return Array.new(ops.convert(each.term, wanted), order_like(each.shape, [each]))
        return each

    return result if wanted is first.dtype else aten.lower(name, *mapped(converted, arrays))


def _reshape_in_place(name: str, tensor: Any, arrays: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if not isinstance(tensor, Traced) or tensor._source:
        raise ops.lacking(f"{name} of an argument; use {name[:-1]}")
    tensor._array = aten.lower(name[:-1], arrays, options)
    return tensor


def _check_divisor(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """On the CPU alone, PyTorch raises for an integer that is divided by zero."""
    name = name.removesuffix("_")
    if name not in _DIVISIONS or (name.startswith("div") and kwargs.get("rounding_mode") is None):
        return
    pair = [*args, *(kwargs[key] for key in ("input", "other") if key in kwargs)]
    chosen = [each._hipfuse_selection for each in pair if isinstance(each, Chosen)]
    pair = [Array.new(each._hipfuse_selection.values) if isinstance(each, Chosen) else each for each in pair]
    if len(pair) != 2 or not (dtype := result_type(*pair)).is_integer:
        return
    is_fresh = isinstance(pair[1], Number) and pair[1].node.stage > Stage.SIZED
    if is_number(pair[1]) and not is_fresh and pair[1] != 0:
        return
    if any(isinstance(each, Array) and 0 in ops.shown(each.shape) for each in pair):
        return
    is_zero = ops.equal(term(pair[1], dtype), 0)
    current_trace().fail_if(is_zero & chosen[0].mask if chosen else is_zero, RuntimeError, BY_ZERO)


def call(name: str, real: Callable[..., Any] | None, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """`name` is lowered. `real` is PyTorch's function, unless the call has already been through autocast."""
    if kwargs.get("requires_grad"):
        refuse_autograd("requires_grad=True")
    if kwargs.get("layout") not in (None, torch.strided) or kwargs.get("pin_memory"):
        raise ops.lacking(f"{name} with a sparse layout or pinned memory")
    if name in ("stack", "cat") and args and isinstance(args[0], Extreme):
        args = (tuple(args[0]), *args[1:])
    if (
        isinstance(out := kwargs.get("out"), Traced) and not out._source and out._array.shape == (0,)
    ):  # it is resized
        result = call(name, real, args, {key: each for key, each in kwargs.items() if key != "out"})
        out._array = result.to(out.dtype)._array
        return out
    given, home = (args, kwargs), home_of((args, kwargs), kwargs.get("device"))
    is_differentiable = name not in aten.NO_GRADIENT
    takes_form = name.endswith("_as")  # of its second operand

    def operand(each: Any) -> Any:
        if type(each) is Scalar:
            return each
        return array_of(each, is_differentiable and not (takes_form and each is not args[0]))

    arrays = mapped(operand, given)
    if any(type(each) is Scalar for each in leaves(arrays)):
        numbers = scalars.as_operands(name, list(leaves(arrays)))
        arrays = mapped(lambda each: numbers.get(id(each), each), arrays)
    if current_trace().example.device.type == "cpu":
        _check_divisor(name, *arrays)
    if any(isinstance(each, Chosen) for each in leaves(arrays)):
        result = selections.lower(name, *arrays)
        return result if isinstance(result, Chosen) else wrapped(result, home)
    if name in _RESHAPING_IN_PLACE:
        return _reshape_in_place(name, args[0] if real else None, *arrays)
    result = aten.lower(name, *arrays)
    if real and torch.is_autocast_enabled(home.device.type if home.device.type == "cuda" else "cpu"):
        result = _under_autocast(name, real, given, arrays, result)
    if current_trace().graph.notes_gradients:
        for each in leaves(result):
            if isinstance(each, Array):
                ops.mark_boundary(each.storage.term)
    result = wrapped(result, home, given)
    return _TUPLES[name](result) if real and name in _TUPLES and type(result) is tuple else result


def entries_of(key: Any) -> list[Any]:
    """A subscript, with Arrays for its tensors and lists."""
    is_tuple = isinstance(key, tuple) and not isinstance(key, Extreme)
    if isinstance(key, list) and len(key) < 32:  # PyTorch still takes some lists for tuples
        is_tuple = any(
            isinstance(each, torch.Tensor | list | tuple | slice | None) or each is ... for each in key
        )

    def entry(each: Any) -> Any:
        if isinstance(each, torch.Tensor | Extreme | Scalar):
            return array_of(each, False)
        if isinstance(each, list | tuple | range) or (hasattr(each, "__array__") and not is_number(each)):
            return from_data(each, None if len(each) else torch.int64)
        return each

    return [entry(each) for each in (key if is_tuple else [key])]
