"""CuPy's arrays, on CUDA and ROCm. Its functions are NumPy's twins, and are traced as those."""

from collections.abc import Callable, Sequence
from typing import Any

import cupy

from hipfuse import _ops as ops
from hipfuse._host.script import Node
from hipfuse._host.sizes import Shape
from hipfuse._numpy.library import NumPy
from hipfuse._ops import DType
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.library import CUDA, ROCM, Allocator, Description
from hipfuse._tracing.trace import Trace

_DEVICE_KIND = ROCM if cupy.cuda.runtime.is_hip else CUDA


class CuPy(NumPy):
    name = "CuPy"
    module = cupy
    kind = cupy.ndarray
    ufunc_kind = cupy.ufunc
    has_scalars = False

    def describe(self, array: Any) -> Description:
        memory, dtype = array.data, ops.as_dtype(array.dtype)
        # The memory of an empty array may belong to no device.
        index = memory.device_id if memory.device_id >= 0 else cupy.cuda.runtime.getDevice()
        return memory.ptr, _DEVICE_KIND, index, dtype, array.shape, array.strides, array.itemsize

    def allocator(self, like: Any) -> Allocator:
        index = self.describe(like)[2]

        def prepare(shape: Shape, strides: Shape, dtype: DType) -> Callable[[], Any]:
            element, order = dtype.dtype, sorted(range(len(shape)), key=lambda axis: -strides[axis])
            stored, axes = tuple(shape[axis] for axis in order), tuple(map(order.index, range(len(order))))
            is_row_major = order == sorted(order)

            def allocate() -> Any:
                if cupy.cuda.runtime.getDevice() != index:
                    with cupy.cuda.Device(index):
                        return allocate()
                return (
                    cupy.ndarray(shape, element)
                    if is_row_major
                    else cupy.ndarray(stored, element).transpose(axes)
                )

            return allocate

        return prepare

    def stream_getter(self, like: Any) -> Callable[[], int] | None:
        index = self.describe(like)[2]
        return lambda: int(cupy.cuda.get_current_stream(index).ptr)

    def note_write(self, trace: Trace, node: Node, array: Any) -> None:
        """No array of CuPy's is read-only."""

    def loop_keys(self, keys: list[Any]) -> list[Any]:
        """With ml_dtypes a Python number widens bfloat16, which need not hold in CuPy."""
        narrow = next((each for each in keys if getattr(each, "name", None) == "bfloat16"), None)
        if narrow is None:
            return keys
        probe = cupy.empty(0, narrow)
        return [(probe * each(1)).dtype if each is int or each is float else each for each in keys]

    def order_like(self, shape: Shape, arrays: Sequence[Array]) -> Sequence[int]:
        """Column-major if all operands with several axes are, and otherwise row-major."""
        rank = len(shape)
        shaped = [each for each in arrays if each.ndim > 0]
        is_fortran = all(each.is_dense(range(each.ndim)[::-1]) for each in shaped) and not all(
            each.is_dense(range(each.ndim)) for each in shaped
        )
        return range(rank)[::-1] if is_fortran else range(rank)

    def order_of_reduction(self, array: Array, axes: Sequence[int], keepdims: bool) -> Sequence[int] | None:
        return None


LIBRARY = CuPy()
