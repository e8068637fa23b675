"""JAX turns what does not fit an fp8 type into NaN or an infinity, where the compiler would saturate."""

import math

from hipfuse import _ops as ops
from hipfuse._jax.values import Value
from hipfuse._ops import DType, Term
from hipfuse._tracing.arrays import Array


def is_fp8(dtype: DType) -> bool:
    return dtype.name.startswith("float8")


def _codes(x: Term, dtype: DType) -> Term:
    wide = x if x.dtype is ops.float64 else ops.cast(x, ops.float32)
    tie = dtype.largest + 2.0 ** (math.floor(math.log2(dtype.largest)) - dtype.digits)
    is_over = abs(wide) > tie if dtype is ops.float8_e4m3fn else abs(wide) >= tie
    codes = ops.bitcast(ops.cast(wide, dtype), ops.uint8)
    # The code after the largest finite one is NaN or the infinity. A type with no -0 has NaN there.
    return ops.where(is_over, 0x80 if dtype.name.endswith("fnuz") else codes + 1, codes)


def converted(x: Term, dtype: DType) -> Term:
    if dtype is not ops.float8_e5m2:
        return ops.bitcast(_codes(x, dtype), dtype)
    # A move of an e5m2 would saturate its infinities, so it is held in float32. It is half of a float16.
    half = ops.bitcast(ops.cast(_codes(x, dtype), ops.uint16) << 8, ops.float16)
    return ops.convert(ops.cast(half, ops.float32), dtype)


def encode_result(value: Value) -> None:
    """Has the kernel write the codes as bytes into the fp8 array, unless it has them already."""
    term = value.term
    is_pending = is_fp8(term.dtype) and (term.held is not term.dtype or term.dtype is ops.float8_e5m2)
    if is_pending and value.array.storage.source is None:
        codes = Array.new(_codes(term, term.dtype))
        codes.dtype = term.dtype
        value.keep(codes)
