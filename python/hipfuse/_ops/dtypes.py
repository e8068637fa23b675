"""Element types: those of the compiler's table, and complex numbers as pairs of them."""

import builtins
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from hipfuse import _native

KINDS = ("bool", "unsigned", "signed", "floating", "complex")


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    """The type of an array's elements. It equals NumPy's and PyTorch's type of the same name."""

    name: str
    itemsize: int
    kind: str  # one of KINDS
    code: int  # the compiler's number for it, or for each of its parts
    working_code: int
    digits: int  # of a floating type's significand
    largest: float  # its greatest finite value

    @property
    def working(self) -> "DType":
        """What a kernel computes it in."""
        return _BY_CODE[self.working_code]

    @property
    def real(self) -> "DType":
        return _BY_CODE[self.code]

    @property
    def is_integer(self) -> builtins.bool:
        return self.kind in ("unsigned", "signed")

    @property
    def is_inexact(self) -> builtins.bool:
        return self.kind in ("floating", "complex")

    @property
    def limits(self) -> tuple[int, int]:
        """The lowest and highest value of an integer type."""
        count = 2 if self.kind == "bool" else 256**self.itemsize
        return (-count // 2, count // 2 - 1) if self.kind == "signed" else (0, count - 1)

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's type. NumPy and JAX look for this attribute."""
        if not self.name.startswith(("bfloat", "float8")):
            return np.dtype(self.name)
        try:
            import ml_dtypes
        except ImportError:
            raise TypeError(f"NumPy has no {self.name} of its own; install ml_dtypes") from None
        found: np.dtype[Any] = np.dtype(getattr(ml_dtypes, self.name))
        return found

    def __repr__(self) -> str:
        return f"hipfuse.{self.name}"

    def __eq__(self, other: object) -> builtins.bool:
        return self is other or _name_of(other) == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)


_BY_CODE = {
    code: DType(name, size, KINDS[kind], code, working, digits, largest)
    for name, size, kind, code, working, digits, largest in _native.types()
}
BY_NAME = {each.name: each for each in _BY_CODE.values()}
for _part in BY_NAME["float32"], BY_NAME["float64"]:
    _name = f"complex{16 * _part.itemsize}"
    BY_NAME[_name] = DType(
        _name, 2 * _part.itemsize, "complex", _part.code, _part.code, _part.digits, _part.largest
    )

bool, int8, int16, int32, int64 = (BY_NAME[name] for name in ("bool", "int8", "int16", "int32", "int64"))
uint8, uint16, uint32, uint64 = (BY_NAME[f"uint{bits}"] for bits in (8, 16, 32, 64))
float16, bfloat16, float32, float64 = (
    BY_NAME[name] for name in ("float16", "bfloat16", "float32", "float64")
)
float8_e4m3fn, float8_e4m3fnuz = BY_NAME["float8_e4m3fn"], BY_NAME["float8_e4m3fnuz"]
float8_e5m2, float8_e5m2fnuz = BY_NAME["float8_e5m2"], BY_NAME["float8_e5m2fnuz"]
complex64, complex128 = BY_NAME["complex64"], BY_NAME["complex128"]

_NAME_BY_CLASS: dict[type, str] = {}  # NumPy works a type's name out anew each time


def _name_of(dtype: Any) -> str | None:
    if isinstance(dtype, DType):
        return dtype.name
    if isinstance(dtype, str) and dtype in BY_NAME:
        return dtype
    if type(dtype) is getattr(sys.modules.get("torch"), "dtype", None):
        return str(dtype).removeprefix("torch.")
    if not isinstance(dtype, str | type | np.dtype):
        return None
    try:
        known = np.dtype(dtype)
    except TypeError:
        return None
    if type(known) not in _NAME_BY_CLASS:
        _NAME_BY_CLASS[type(known)] = known.name
    return _NAME_BY_CLASS[type(known)] if known.isnative else None


def by_code(code: int) -> DType:
    return _BY_CODE[code]


def find_dtype(dtype: object) -> DType | None:
    return BY_NAME.get(_name_of(dtype) or "")


def as_dtype(dtype: object) -> DType:
    """The DType for one of ours, NumPy's, PyTorch's or JAX's, or for its name."""
    found = find_dtype(dtype)
    if found is None:
        raise TypeError(f"hipfuse does not support the type {dtype}; it has {', '.join(BY_NAME)}")
    return found


def complex_of(part: DType) -> DType:
    return complex128 if part is float64 else complex64
