"""Norms whose rows are too long to stay on chip, beside torch.compile on a GPU."""

from typing import Any

import torch
from side_by_side import Case, Function, main
from torch.nn import functional


def _case(function: Function, *shapes: tuple[int, ...], dtype: Any = torch.bfloat16) -> Case:
    return Case(function, lambda: tuple(torch.randn(each, device="cuda").to(dtype) for each in shapes))


def _group_norm(x: Any, weight: Any, bias: Any) -> Any:
    return functional.silu(functional.group_norm(x, 32, weight, bias))


def _batch_norm(x: Any, weight: Any, bias: Any) -> Any:
    return functional.batch_norm(x, None, None, weight, bias, training=True).relu()


def _batch_norm_backward(dy: Any, normal: Any, scale: Any) -> Any:
    g, wide, axes = dy.float(), normal.float(), (0, 2, 3)
    dx = g - g.mean(axes, keepdim=True) - wide * (g * wide).mean(axes, keepdim=True)
    return (dx * scale).to(dy.dtype)


def cases() -> dict[str, Case]:
    planes = (96, 192, 48, 48)
    return {
        "group_norm_384": _case(_group_norm, (3, 256, 384, 384), (256,), (256,)),
        "group_norm_768": _case(_group_norm, (1, 128, 768, 768), (128,), (128,)),
        "batch_norm_nchw": _case(_batch_norm, (160, 192, 48, 48), (192,), (192,)),
        "batch_norm_nchw_backward": _case(_batch_norm_backward, planes, planes, (192, 1, 1)),
        "instance_norm": _case(functional.instance_norm, (2, 32, 720, 1280), dtype=torch.float32),
        "softmax_of_odd_rows": _case(lambda x: x.softmax(-1), (96, 1_000_003)),
    }


if __name__ == "__main__":
    main(__doc__, cases)
