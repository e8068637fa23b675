"""Stencils, cropped views and concatenations of unequal pieces, beside torch.compile on a GPU."""

from typing import Any

import torch
from side_by_side import Case, Function, main


def _case(function: Function, *shapes: tuple[int, ...], dtype: Any = torch.bfloat16, **facts: Any) -> Case:
    return Case(
        function, lambda: tuple(torch.randn(each, device="cuda").to(dtype) for each in shapes), **facts
    )


def _partial_rotary(x: Any, cos: Any, sin: Any) -> Any:
    first, second = x[..., :16].float(), x[..., 16:32].float()
    turned = first * cos - second * sin, second * cos + first * sin
    return torch.cat([*(each.to(x.dtype) for each in turned), x[..., 32:]], -1)


def _heat_step(u: Any) -> Any:
    wide = u.float()
    around = wide[2:, 1:-1] + wide[:-2, 1:-1] + wide[1:-1, 2:] + wide[1:-1, :-2]
    return (0.6 * wide[1:-1, 1:-1] + 0.1 * around).to(u.dtype)


def cases() -> dict[str, Case]:
    return {
        "partial_rotary": _case(_partial_rotary, (8, 2048, 32, 80), (2048, 1, 16), (2048, 1, 16)),
        "heat_step": _case(_heat_step, (8192, 8192), dtype=torch.float32),
        "heat_step_bfloat16": _case(_heat_step, (8194, 8194)),
        "cropped_bias": _case(
            lambda x, bias: x[:, 3:-2] + bias, (16384, 4096), (4091,), unread_bytes=16384 * 5 * 2
        ),
        "odd_channels_first": _case(lambda x: x.permute(0, 3, 1, 2).contiguous(), (64, 113, 113, 67)),
    }


if __name__ == "__main__":
    main(__doc__, cases)
