"""The buffers of real arrays. JAX shows no stream, so a call waits for its arguments and its kernels."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax._src.interpreters import pxla

from hipfuse import _ops as ops
from hipfuse._host.sizes import Shape
from hipfuse._ops import DType
from hipfuse._tracing.library import CPU, CUDA, ROCM, Description
from hipfuse._tracing.steps import dense_strides

_HOST_ALIGNMENT = 64  # XLA adopts such memory without a copy


def is_key(dtype: Any) -> bool:
    return not isinstance(dtype, np.dtype) and jax.dtypes.issubdtype(dtype, jax.dtypes.prng_key)


def as_keys(words: Any) -> Any:
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def device_of(array: Any) -> Any:
    devices = array.devices()
    if len(devices) != 1:
        raise ValueError(f"a JAX array is spread over {len(devices)} devices; a fused function runs on one")
    return next(iter(devices))


@functools.cache
def _place_of(device: Any) -> tuple[int, int]:
    if device.platform == "cpu":
        return CPU, 0
    if device.platform not in ("gpu", "cuda", "rocm"):
        raise ValueError(f"an array is on the device {device}; hipfuse runs on CUDA, ROCm and the CPU")
    return ROCM if "rocm" in device.client.platform_version.lower() else CUDA, device.local_hardware_id


def describe(array: Any) -> Description:
    """An array of keys is described as its words."""
    if isinstance(array, jax.core.Tracer):
        raise TypeError("a value that JAX is tracing has no memory that a fused function could read")
    array = array._base_array if is_key(array.dtype) else array
    dtype, (kind, index), shape = ops.as_dtype(array.dtype), _place_of(device_of(array)), array.shape
    if kind != CPU and array.sharding.memory_kind not in (None, "device"):
        raise ValueError(f"a JAX array is in {array.sharding.memory_kind} memory; put it on its device first")
    address = array.block_until_ready().unsafe_buffer_pointer() if array.size else 0
    layout = array.format.layout if len(shape) > 1 else None
    order = range(len(shape)) if layout is None else layout.major_to_minor
    return address, kind, index, dtype, shape, dense_strides(shape, order), 1


def _on_host(shape: Shape, element: Any) -> Any:
    size = math.prod(shape) * element.itemsize
    room = np.empty(size + _HOST_ALIGNMENT, np.uint8)
    return np.ndarray(shape, element, room, -room.__array_interface__["data"][0] % _HOST_ALIGNMENT)


@functools.cache
def example_on(device: Any) -> Any:
    with jax.core.eval_context():
        return jax.device_put(np.int8(0), device)


def default_device() -> Any:
    chosen = jax.config.jax_default_device
    return jax.local_devices(backend=chosen)[0] if isinstance(chosen, str | None) else chosen


@functools.lru_cache(maxsize=1024)
def _computed_zeros(device: Any, is_committed: bool, shape: Shape, element: Any) -> Callable[[], Any]:
    """A computation's result has a buffer that nothing shares, so it can be written before anyone sees it."""
    place = {"out_shardings": example_on(device).sharding} if is_committed else {}
    zeros = jax.jit(lambda: jnp.zeros(shape, element), **place)

    def allocate() -> Any:
        with jax.default_device(device):
            return zeros()

    return allocate


def allocator(
    device: Any, is_committed: bool, shape: Shape, _strides: Shape, dtype: DType
) -> Callable[[], Any]:
    """Results are row-major. They are bound to their device only if the first array argument was."""
    element = dtype.dtype
    # JAX narrows a new array of 64 bits unless x64 is on, and the kernel would then write past its end.
    if jax.dtypes.canonicalize_dtype(element) != element:
        raise TypeError(f"a result has the type {dtype.name}, which needs jax_enable_x64")
    if device.platform != "cpu":
        return _computed_zeros(device, is_committed, shape, element)
    # This compiles nothing for a new shape, fills nothing, and takes a tenth of the time of jax.device_put.
    aval, sharding = jax.core.ShapedArray(shape, element), example_on(device).sharding
    return lambda: pxla.batched_device_put(aval, sharding, [_on_host(shape, element)], [device], is_committed)


def weakened(array: Any) -> Any:
    return jax.lax.convert_element_type_p.bind(array, new_dtype=array.dtype, weak_type=True, sharding=None)
