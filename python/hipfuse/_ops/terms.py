"""Typed values of a graph under construction."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, Concatenate, ParamSpec, TypeAlias

from hipfuse import _native
from hipfuse._host.script import Node, Script
from hipfuse._host.sizes import Shape, Symbols
from hipfuse._ops import dtypes
from hipfuse._ops.dtypes import DType

_Rest = ParamSpec("_Rest")
_LEFT_OUT = {
    "sort argsort partition argpartition lexsort median nanmedian": "sorting and selection",
    "percentile quantile topk top_k kthvalue": "sorting and selection",
    "matmul tensordot mm bmm addmm baddbmm linear dot_general inv solve": "matrix products",
    "convolve correlate convolution conv_general_dilated": "convolutions",
    "fft _fft_c2c _fft_r2c _fft_c2r": "FFTs",
    "nonzero flatnonzero argwhere unique unique_dim _unique2": "shapes that depend on the data",
    "masked_select compress extract": "shapes that depend on the data",
}


class Unsupported(TypeError, NotImplementedError):
    """The function does something that no fused kernel can."""


def lacking(name: str) -> Unsupported:
    word = name.rpartition(".")[2]
    for words, kind in _LEFT_OUT.items():
        if word in words.split() or (name.startswith("fft.") and "fft" in words):
            return Unsupported(
                f"hipfuse has no {name}: {kind} stay with the library, so call it outside the fused function"
            )
    return Unsupported(f"hipfuse has no {name}")


def no_matrix_product(name: str) -> Unsupported:
    return Unsupported(
        f"hipfuse has no {name} of matrices: matrix products stay with the library, "
        "so call it outside the fused function"
    )


class Graph:
    """A builder, and where a call finds the scalars that it declares."""

    def __init__(self, name: str, script: Script) -> None:
        self.builder = _native.Builder(name)
        self.script = script
        self.symbols = Symbols(self.builder, script)
        self.scalars: dict[tuple[Node, DType], Term] = {}
        self.names: dict[Node, str] = {}
        self.stands_alone = False  # it may rely on no step of the script, since it is to be saved
        self.is_deterministic = False  # scatters add floats in a way that no order changes
        self.literals: list[float] = []  # the floating ones, in order
        self.varying_literals: frozenset[int] = frozenset()  # their places, where earlier traces differed
        self.variables: list[int] = []  # the tensors by which gradients are being taken
        self.originals: dict[int, int] = {}  # of the tensors that differ from them only in their gradients
        self.may_have_variables = False  # when it is replayed
        self.is_recording: Callable[[], bool] = lambda: True  # false where the library switches gradients off
        self.credits_overwritten = False  # each of a scatter's writes to one place gets the gradient
        self._made: dict[tuple[Any, ...], int] = {}

    @property
    def notes_gradients(self) -> bool:
        return bool(self.variables) or self.may_have_variables

    @property
    def gradient_options(self) -> tuple[bool, bool]:
        return self.credits_overwritten, self.is_deterministic

    def remembered(self, make: Callable[..., int], *arguments: Any, like: Any = None) -> int:
        """One tensor for equal calls of the builder, so that two masks can be told to be the same."""
        key = make.__name__, like or arguments
        if key not in self._made:
            self._made[key] = make(*arguments)
        return self._made[key]


_active: ContextVar[Graph | None] = ContextVar("hipfuse_graph", default=None)


def active_graph() -> Graph:
    if (graph := _active.get()) is None:
        raise TypeError("hipfuse's operations work only inside a function decorated with hipfuse.fuse")
    return graph


def _no_library(function: Any, *_args: object, **_kwargs: object) -> Any:
    raise AttributeError(f"{function} cannot take a number that changes here")


@contextlib.contextmanager
def recording(graph: Graph | None = None) -> Iterator[Graph]:
    """Operations within it add to the graph, by default a new one."""
    graph = graph or Graph("", Script(_no_library))
    token = _active.set(graph)
    try:
        yield graph
    finally:
        _active.reset(token)


# The elementwise functions by their names in the array API standard, and their forms for complex numbers.
ELEMENTWISE: dict[str, Callable[..., Term]] = {}
COMPLEX: dict[str, Callable[..., Term]] = {}


def _operators(name: str) -> tuple[Callable[[Term, Operand], Term], Callable[[Term, Operand], Term]]:
    return (lambda a, b: ELEMENTWISE[name](a, b)), (lambda a, b: ELEMENTWISE[name](b, a))


class Term:
    """An immutable array. A narrow type may be `held` in its working type, with floats not yet rounded."""

    __slots__ = ("_shape", "dtype", "graph", "held", "imag", "known", "tensor")

    def __init__(self, graph: Graph, tensor: int, dtype: DType, held: DType | None = None) -> None:
        self.graph = graph
        self.tensor = tensor  # the builder's; of a complex term, the real part
        self.dtype = dtype
        self.held = held or dtype
        self.imag: Term | None = None
        self.known: Any = None  # the value of a literal
        self._shape: Shape | None = None

    @property
    def shape(self) -> Shape:
        if self._shape is None:
            self._shape = tuple(map(self.graph.symbols.dim, self.graph.builder.shape(self.tensor)))
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def real(self) -> Term:
        return self if self.imag is None else Term(self.graph, self.tensor, self.dtype.real)

    def like(self, tensor: int) -> Term:
        """A tensor of the same type, such as a view of this one."""
        return Term(self.graph, tensor, self.dtype, self.held)

    def __repr__(self) -> str:
        return f"<term {self.dtype.name}[{self.ndim} axes]>"

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__ = _operators("floor_divide")
    __mod__, __rmod__ = _operators("remainder")
    __pow__, __rpow__ = _operators("pow")
    __and__, __rand__ = _operators("bitwise_and")
    __or__, __ror__ = _operators("bitwise_or")
    __xor__, __rxor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__ = _operators("bitwise_right_shift")
    __lt__, __gt__ = _operators("less")
    __le__, __ge__ = _operators("less_equal")

    def __neg__(self) -> Term:
        return ELEMENTWISE["negative"](self)

    def __abs__(self) -> Term:
        return ELEMENTWISE["abs"](self)

    def __invert__(self) -> Term:
        return ELEMENTWISE["bitwise_invert"](self)


Operand: TypeAlias = Term | complex  # a number takes the type of the terms beside it


def pair(real: Term, imag: Term) -> Term:
    """A complex term from parts of one shape, both float32 or both float64."""
    joined = Term(real.graph, real.tensor, dtypes.complex_of(real.dtype), real.dtype)
    joined.imag = imag
    return joined


def on_parts(function: Callable[Concatenate[Term, _Rest], Term]) -> Callable[Concatenate[Term, _Rest], Term]:
    """Extends to complex terms a function that treats both parts alike."""

    @functools.wraps(function)
    def extended(x: Term, /, *args: _Rest.args, **kwargs: _Rest.kwargs) -> Term:
        if x.imag is None:
            return function(x, *args, **kwargs)
        return pair(function(x.real, *args, **kwargs), function(x.imag, *args, **kwargs))

    return extended
