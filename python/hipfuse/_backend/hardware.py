"""What the rewrites of products, convolutions and attention need to know of a device."""

from typing import Any

import torch


def is_gpu(device: Any) -> bool:
    return bool(device.type == "cuda")


def uses_matrix_units(device: Any, dtype: Any) -> bool:
    """They need rows that start on 16 bytes."""
    return is_gpu(device) and dtype in (torch.float16, torch.bfloat16)


def is_recent_nvidia(device: Any) -> bool:
    return is_gpu(device) and not torch.version.hip and torch.cuda.get_device_capability(device) >= (8, 0)
