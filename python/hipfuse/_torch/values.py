"""What a fused function sees in place of tensors. `methods` gives these classes their members."""

from typing import Any, NamedTuple

import torch

from hipfuse import _ops as ops
from hipfuse._host.numbers import Number
from hipfuse._host.script import Node
from hipfuse._torch.memory import torch_type
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.subscripts import Selection


class Home(NamedTuple):
    """Where PyTorch would have a tensor, and as what class. A result is moved there after the kernels."""

    device: Any
    kind: type = torch.Tensor


class Source(NamedTuple):
    real: Any
    node: Node


class Traced(torch.Tensor):  # type: ignore[misc]
    """A true tensor, though without memory, so that PyTorch's own code can take it."""

    _array: Array = None  # type: ignore[assignment]
    _home: Home = Home(None)
    _source: Source | None = None

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        own = type(self._source.real) if self._source else torch.Tensor
        return own if issubclass(own, torch.nn.Parameter) else self._home.kind

    @staticmethod
    def _of(array: Array, home: Home) -> "Traced":
        made: Traced = torch.Tensor._make_wrapper_subclass(
            Traced,
            ops.shown(array.shape),
            strides=[abs(each) for each in ops.shown(array.strides)],
            dtype=torch_type(array.dtype),
            device=home.device,
        )
        made._array, made._home = array, home
        return made

    @classmethod
    def __torch_dispatch__(cls, *_args: object, **_kwargs: object) -> None:
        raise TypeError("a traced value was kept from another call of a fused function")


class Chosen:
    """`x[mask]`"""

    def __init__(self, selection: Selection, home: Home) -> None:
        self._hipfuse_selection, self._home = selection, home

    _hipfuse_selection: Selection = None  # type: ignore[assignment]
    dtype = property(lambda self: torch_type(self._hipfuse_selection.values.dtype))
    device = property(lambda self: self._home.device)


class Extreme(tuple[Any, ...]):
    """The values and indices of `max` along an axis. Where a tensor is expected, it serves as the values."""

    _real: Any = torch.return_types.max

    def __new__(cls, items: Any) -> Any:
        return super().__new__(cls, items) if isinstance(items[0], Traced) else cls._real(items)

    values = property(lambda self: self[0])
    indices = property(lambda self: self[1])

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(key) if isinstance(key, int | slice) else self.values[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.values, name)


class Least(Extreme):
    _real = torch.return_types.min


class Dims(tuple[Any, ...]):
    """A shape with dims that vary, which `torch.Size` would fix."""

    def __new__(cls, dims: Any) -> Any:
        return (
            super().__new__(cls, dims) if any(isinstance(each, Number) for each in dims) else torch.Size(dims)
        )

    __class__ = torch.Size

    def __getitem__(self, key: Any) -> Any:
        return Dims(super().__getitem__(key)) if isinstance(key, slice) else super().__getitem__(key)

    def __add__(self, other: Any) -> Any:
        return Dims((*self, *other))

    def numel(self) -> Any:
        count = 1
        for dim in self:
            count *= dim
        return count
