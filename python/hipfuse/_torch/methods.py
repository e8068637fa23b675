"""The methods, attributes and operators of traced tensors."""

import functools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import torch

from hipfuse import _ops as ops
from hipfuse._host.numbers import is_number
from hipfuse._outside.code import passing_truth
from hipfuse._torch import assertions, aten, dispatch, intercepts, memory, scalars
from hipfuse._torch.aten import indexing
from hipfuse._torch.aten.operands import as_type, order_for, suggested_order
from hipfuse._torch.checks import checks_of, refuse_autograd
from hipfuse._torch.memory import torch_type
from hipfuse._torch.values import Chosen, Dims, Extreme, Traced
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.steps import is_same_step
from hipfuse._tracing.subscripts import refuse_selection
from hipfuse._tracing.trace import current_trace

_OPERATORS = {
    **{name: name for name in ("add", "sub", "mul", "pow", "matmul")},
    **{"truediv": "div", "floordiv": "floor_divide", "mod": "remainder"},
    **{name: f"bitwise_{name}" for name in ("and", "or", "xor")},
    **{"lshift": "bitwise_left_shift", "rshift": "bitwise_right_shift"},
}
_CASTS = {"float": "float32", "double": "float64", "half": "float16", "bfloat16": "bfloat16", "bool": "bool"}
_CASTS |= {"long": "int64", "int": "int32", "short": "int16", "char": "int8", "byte": "uint8"}
_CASTS |= {"cfloat": "complex64", "cdouble": "complex128"}
_NEED_ELEMENTS = (
    "item tolist numpy data_ptr untyped_storage __bool__ __float__ __int__ __index__ __complex__ __array__"
)
_WRITTEN_IN_PYTHON = ("norm",)  # with other arguments than ATen's


def _call(name: str, *args: Any, **kwargs: Any) -> Any:
    return dispatch.call(name, None, args, kwargs)


def _method(name: str) -> Callable[..., Any]:
    real = getattr(torch.Tensor, name)
    return lambda *args, **kwargs: dispatch.call(name, real, args, kwargs)


def _operator(special: str, name: str, is_reflected: bool = False) -> Callable[[Any, Any], Any]:
    def real(*operands: Any) -> Any:
        return getattr(torch.Tensor, special)(*operands[:: -1 if is_reflected else 1])

    def operate(self: Any, other: Any) -> Any:
        if not (is_number(other) or isinstance(other, torch.Tensor | Chosen | Extreme | scalars.Scalar)):
            return NotImplemented
        return dispatch.call(name, real, (other, self) if is_reflected else (self, other), {})

    return operate


def _refusing(name: str) -> Callable[..., NoReturn]:
    def refuse(*_args: object, **_kwargs: object) -> NoReturn:
        raise intercepts.refuse_elements(name.strip("_") + "()")

    return refuse


def _truth(value: Any, frame: types.FrameType) -> bool:
    """A test that only guards an error is taken to pass, and each call checks that it did."""
    array, asserted = dispatch.array_of(value, False), assertions.asserted_truth(frame)
    wanted = passing_truth(frame) if asserted is None else asserted
    if wanted is None or any(each != 1 for each in array.shape):
        raise intercepts.refuse_elements("bool()")
    current_trace().python_bools.pop(id(value), None)
    truth = ops.cast(array.term, ops.bool)
    if asserted is None:
        assertions.require(truth if wanted else ~truth, ValueError, "the data failed the function's own test")
    else:
        assertions.require(truth if wanted else ~truth, AssertionError, "an assert failed")
    return wanted


def _has_history(array: Array) -> bool:
    term = array.detachment.history if array.detachment else array.storage.term
    return term is not None and array.dtype.is_inexact and ops.has_gradient(term)


class _Conversions:
    """Of a tensor, or of x[mask]."""

    dtype: Any
    device: Any

    def to(self: Any, *given: Any, dtype: Any = None, device: Any = None, **options: Any) -> Any:
        flags = [each for each in given if isinstance(each, bool)]
        for each in given:
            if isinstance(each, torch.Tensor):
                dtype, device = each.dtype, each.device
            elif isinstance(each, torch.dtype | ops.DType | type):
                dtype = each
            elif not isinstance(each, bool | None):
                device = each
        dtype = self.dtype if dtype is None else torch_type(as_type(dtype))
        device = self.device if device is None else dispatch.full_device(device)
        layout = options.pop("memory_format", None) or torch.preserve_format
        copies = options.pop("copy", len(flags) > 1 and flags[1])
        if options.keys() - {"non_blocking"}:
            raise TypeError(f"to() got an unexpected keyword among {', '.join(options)}")
        is_same = (dtype, device) == (self.dtype, self.device) and not copies
        if is_same and (
            layout == torch.preserve_format
            or tuple(order_for(layout, self._array)) == tuple(suggested_order(self._array))
        ):
            return self
        return _call("_to_copy", self, dtype=dtype, device=device, memory_format=layout)

    def type_as(self, other: Any) -> Any:
        return self.to(other.device, other.dtype)

    def type(self, dtype: Any = None, non_blocking: bool = False) -> Any:
        if dtype is None:
            with memory.untraced():
                name = torch.empty(0, dtype=self.dtype, device="cpu").type()
            return name.replace("torch.", "torch.cuda.") if self.device.type == "cuda" else name
        if isinstance(dtype, torch.dtype | ops.DType):
            return self.to(dtype)
        legacy = functools.reduce(getattr, dtype.split(".")[1:], torch) if isinstance(dtype, str) else dtype
        return self.to("cuda" if legacy.is_cuda else "cpu", legacy.dtype)

    def cpu(self, **options: Any) -> Any:
        return self.to("cpu", **options)

    def cuda(self, device: Any = "cuda", non_blocking: bool = False, **options: Any) -> Any:
        return self.to(device, **options)

    def __neg__(self) -> Any:
        return _call("neg", self)

    def __abs__(self) -> Any:
        return _call("abs", self)

    def __invert__(self) -> Any:
        return _call("bitwise_not", self)

    def __pos__(self) -> Any:
        return self

    def __hash__(self) -> int:
        return id(self)

    @classmethod
    def __torch_function__(cls, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return intercepts.intercept(function, tuple(args), kwargs or {})


class _Members:
    """Of a tensor."""

    _array: Array
    _home: Any
    _source: Any

    shape = property(lambda self: Dims(self._array.shape))
    ndim = property(lambda self: self._array.ndim)
    dtype = property(lambda self: torch_type(self._array.dtype))
    device = property(lambda self: self._home.device)
    itemsize = property(lambda self: self._array.dtype.itemsize)
    nbytes = property(lambda self: self.numel() * self.itemsize)
    is_cuda = property(lambda self: self.device.type == "cuda")
    is_cpu = property(lambda self: self.device.type == "cpu")
    layout = torch.strided
    is_sparse = is_nested = is_quantized = is_meta = is_mps = is_xpu = is_xla = is_mkldnn = False
    T = property(lambda self: _call("numpy_T", self))
    mT = property(lambda self: _call("mT", self))
    H = mH = property(lambda self: self.mT.conj())
    real = property(lambda self: _call("real", self), lambda self, value: self.real.copy_(value))
    imag = property(lambda self: _call("imag", self), lambda self, value: self.imag.copy_(value))
    requires_grad = property(
        lambda self: bool(self._source and self._source.real.requires_grad) or _has_history(self._array),
        lambda self, on: self.requires_grad_(on),
    )

    def requires_grad_(self: Any, requires_grad: bool = True) -> Any:
        if requires_grad != self.requires_grad:
            refuse_autograd("requires_grad_()")
        return self

    @property
    def data(self) -> Any:
        if self._source:
            checks_of(current_trace()).through_data.add(self._source.node)
        return Traced._of(self._array.detached(), self._home)

    @data.setter
    def data(self, value: Any) -> None:
        """As at the end of `p.data -= step`."""
        given = dispatch.array_of(value, False)
        if given.storage is not self._array.storage or not is_same_step(given.steps, self._array.steps):
            raise ops.lacking("assignment to Tensor.data; use data.copy_()")

    @property
    def grad(self) -> Any:
        return self._outside("grad") if self._source else None

    def _outside(self, name: str) -> Any:
        trace, (real, node) = current_trace(), self._source
        return trace.see(getattr(real, name), trace.script.attribute(node, name), name)

    def __getattr__(self, name: str) -> Any:
        """An attribute that the user gave the tensor."""
        if self._source and not name.startswith("__"):
            script, is_there = current_trace().script, hasattr(self._source.real, name)
            script.require_is(script.call(hasattr, self._source.node, name), is_there)
            if is_there:
                return self._outside(name)
        raise AttributeError(f"'Tensor' object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in ("_array", "_home", "_source", "data", "real", "imag", "requires_grad"):
            raise ops.lacking(f"assignment to a tensor's attribute {name}")
        object.__setattr__(self, name, value)

    def size(self: Any, dim: int | None = None) -> Any:
        return self.shape if dim is None else self._array.shape[ops.normal_axis(dim, self.ndim)]

    def stride(self: Any, dim: int | None = None) -> Any:
        if any(each == 1 for each in self._array.shape):
            raise ops.lacking("Tensor.stride where an axis has length 1")
        return self._array.strides if dim is None else self._array.strides[dim]

    def dim(self) -> int:
        return self._array.ndim

    ndimension = dim

    def element_size(self) -> int:
        return self._array.dtype.itemsize

    def astype(self, dtype: Any) -> Any:
        """NumPy's spelling, which saturates on a tensor."""
        array = dispatch.array_of(self)
        return Traced._of(
            Array.new(ops.saturate(array.term, as_type(dtype)), order_for(None, array)), self._home
        )

    def where(self, condition: Any, other: Any) -> Any:
        return _call("where", condition, self, other)

    def new_tensor(self: Any, data: Any, dtype: Any = None, device: Any = None) -> Any:
        return intercepts.intercept(torch.tensor, (data, dtype or self.dtype, device or self.device), {})

    def __bool__(self) -> bool:
        return _truth(self, sys._getframe(1))

    def item(self) -> Any:
        return scalars.item(dispatch.array_of(self, False))

    @staticmethod
    def _hipfuse_builtin(function: Any, *args: Any) -> Any:
        if function in (len, any, all):
            return NotImplemented
        is_differentiable = function in (max, min)
        arrays = (
            dispatch.array_of(each, is_differentiable) if isinstance(each, Traced) else each for each in args
        )
        return scalars.apply(function, *arrays)

    def __len__(self) -> int:
        if not self._array.ndim:
            raise TypeError("len() of a 0-d tensor")
        return int(self._array.shape[0])

    def __iter__(self) -> Iterator[Any]:
        if not self._array.ndim:
            raise TypeError("iteration over a 0-d tensor")
        rows: tuple[Any, ...] = _call("unbind", self)
        return iter(rows)

    def __getitem__(self, key: Any) -> Any:
        return dispatch.wrapped(
            indexing.get_item(dispatch.array_of(self), dispatch.entries_of(key)), self._home
        )

    def __setitem__(self, key: Any, value: Any) -> None:
        given = value._hipfuse_selection if isinstance(value, Chosen) else dispatch.array_of(value)
        indexing.set_item(dispatch.array_of(self), dispatch.entries_of(key), given)

    def __deepcopy__(self, _memo: object) -> Any:
        return _call("clone", self)

    def __repr__(self) -> str:
        return f"<traced tensor {self._array.dtype.name}{list(ops.shown(self._array.shape))}>"

    def __format__(self, _specification: str) -> str:
        return repr(self)


def _refuse_selection(_self: object, name: object = None, *_rest: object) -> NoReturn:
    raise AttributeError(name) if isinstance(name, str) and name.startswith("_") else refuse_selection()


def _members_of(kind: type) -> dict[str, Any]:
    return {name: each for name, each in vars(kind).items() if name not in vars(_Blank)}


class _Blank:
    """Has only what every class has."""

    unused: int


def _cast(name: str) -> Callable[..., Any]:
    return lambda self, **options: self.to(getattr(torch, name), **options)


def install() -> None:
    operators = _members_of(_Conversions)
    for short, name in _OPERATORS.items():
        operators[f"__{short}__"] = _operator(f"__{short}__", name)
        operators[f"__r{short}__"] = _operator(f"__r{short}__", name, True)
        if short != "matmul":
            operators[f"__i{short}__"] = _operator(f"__i{short}__", f"{name}_")
    operators |= {
        f"__{name}__": _operator(f"__{name}__", name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
    }
    operators |= {short: _cast(name) for short, name in _CASTS.items()}
    operators |= {name: _refusing(name) for name in _NEED_ELEMENTS.split()}
    operators["__array_priority__"] = torch.Tensor.__array_priority__
    methods = {
        name: _method(name)
        for name in (*aten.LOWERINGS, *(f"{each}_" for each in aten.LOWERINGS))
        if not name.startswith("_")
        and name not in _WRITTEN_IN_PYTHON
        and callable(getattr(torch.Tensor, name, None))
    }
    refusals = dict.fromkeys(
        ("__getattr__", "__len__", "__iter__", "__getitem__", "__setitem__"), _refuse_selection
    )
    pair = {name: each for name, each in operators.items() if name.startswith("__") and name != "__bool__"}
    for kind, members in [
        (Traced, methods | operators | _members_of(_Members)),
        (Chosen, methods | operators | refusals),
        (Extreme, pair),
        (
            scalars.Scalar,
            {"__bool__": _Members.__bool__, "_hipfuse_builtin": vars(_Members)["_hipfuse_builtin"]},
        ),
    ]:
        for name, member in members.items():
            setattr(kind, name, member)


def names() -> list[str]:
    refused = set(_NEED_ELEMENTS.split()) - {"item"}
    return [name for name in vars(Traced) if not name.startswith("_") and name not in refused]
