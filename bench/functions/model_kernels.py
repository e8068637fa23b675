"""Kernels of real models as plain PyTorch, beside torch.compile on a GPU. Every result is row-major."""

from collections.abc import Callable
from typing import Any

import torch
from side_by_side import Case, Function, main
from torch import bfloat16, float32

_CASES: dict[str, Case] = {}


def _case(arguments: Callable[[], tuple[Any, ...]], **facts: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        _CASES[function.__name__] = Case(function, arguments, **facts)
        return function

    return register


def _normal(*dims: int, dtype: Any = bfloat16) -> Any:
    return torch.randn(dims, device="cuda").to(dtype)


def _several(count: int, *dims: int, dtype: Any = bfloat16) -> list[Any]:
    return [_normal(*dims, dtype=dtype) for _ in range(count)]


def _standardized(x: Any, axes: Any) -> Any:
    centred = x - x.mean(axes, keepdim=True)
    return centred * torch.rsqrt((centred * centred).mean(axes, keepdim=True) + 1e-5)


def _log_softmax(x: Any) -> Any:
    shifted = x - x.amax(-1, keepdim=True)
    return shifted - shifted.exp().sum(-1, keepdim=True).log()


def _silu(x: Any) -> Any:
    return (x * x.sigmoid()).to(bfloat16)


def _group_norm(x: Any, weight: Any, bias: Any) -> Any:
    return _silu(_standardized(x.float().reshape(x.shape[0], 32, -1), -1).reshape(x.shape) * weight + bias)


def _norm_backward(dy: Any, x: Any, mean: Any, rstd: Any, weight: Any, axes: Any, others: Any) -> Any:
    normed, dy = (x.float() - mean) * rstd, dy.float()
    g = dy * weight
    dx = (g - g.mean(axes, keepdim=True) - normed * (g * normed).mean(axes, keepdim=True)) * rstd
    return dx.to(bfloat16), (dy * normed).sum(others, keepdim=True), dy.sum(others, keepdim=True)


@_case(lambda: (_normal(32, 320, 64, 64), *_several(2, 320, 1, 1)))
def group_norm_unet(*arguments: Any) -> Any:
    return _group_norm(*arguments)


@_case(lambda: (_normal(2, 128, 512, 512), *_several(2, 128, 1, 1)))
def group_norm_vae(*arguments: Any) -> Any:
    return _group_norm(*arguments)


@_case(lambda: (_normal(32, 4096, 320), *_several(2, 320)))
def group_norm_channels_last(x: Any, weight: Any, bias: Any) -> Any:
    normed = _standardized(x.float().reshape(x.shape[0], -1, 32, 10), (1, 3))
    return _silu(normed.reshape(x.shape) * weight + bias)


@_case(lambda: (*_several(2, 256, 14, 14, 1024), *_several(3, 1024, dtype=float32)))
def batch_norm_backward(dy: Any, x: Any, mean: Any, rstd: Any, weight: Any) -> Any:
    return _norm_backward(dy, x, mean, rstd, weight, (0, 1, 2), (0, 1, 2))


@_case(lambda: (*_several(2, 65536, 768), *_several(2, 65536, 1, dtype=float32), _normal(768, dtype=float32)))
def layer_norm_backward_768(dy: Any, x: Any, mean: Any, rstd: Any, weight: Any) -> Any:
    return _norm_backward(dy, x, mean, rstd, weight, -1, 0)


@_case(lambda: (_normal(128, 56, 56, 96),))
def shifted_windows(x: Any) -> Any:
    x = torch.cat([x[:, 3:], x[:, :3]], 1)
    x = torch.cat([x[:, :, 3:], x[:, :, :3]], 2)
    return x.reshape(-1, 8, 7, 8, 7, 96).permute(0, 1, 3, 2, 4, 5).reshape(-1, 49, 96)


@_case(lambda: (_normal(256, 3, 224, 224, dtype=float32),))
def patches_of_14(x: Any) -> Any:
    return x.reshape(-1, 3, 16, 14, 16, 14).permute(0, 2, 4, 1, 3, 5).reshape(-1, 256, 588).to(bfloat16)


@_case(lambda: (_normal(32, 256, 64, 64),))
def upsample_nearest(x: Any) -> Any:
    return x[:, :, :, None, :, None].expand(-1, 256, 64, 2, 64, 2).reshape(-1, 256, 128, 128)


@_case(lambda: (_normal(32, 640, 64, 64), _normal(32, 320, 64, 64)))
def skip_concat(x: Any, skip: Any) -> Any:
    return torch.cat([_silu(x.float()), skip], 1)


@_case(lambda: (_normal(8, 16, 577, 577), _normal(16, 577, 577)))
def capped_softmax_577(x: Any, bias: Any) -> Any:
    return _log_softmax(50 * torch.tanh(x.float() / 50) + bias).exp().to(bfloat16)


@_case(lambda: tuple(_several(2, 1024, 151936)))
def distillation_loss(student: Any, teacher: Any) -> Any:
    p, q = _log_softmax(teacher.float()), _log_softmax(student.float())
    return (p.exp() * (p - q)).sum(-1, keepdim=True)


def _every_other_row() -> Any:
    return torch.randperm(64 * 512, device="cuda").reshape(-1, 512) * 2


@_case(lambda: (_normal(65536, 768), _every_other_row(), _normal(512, 768)), unread_bytes=65536 * 768)
def embedding_layer_norm(table: Any, ids: Any, positions: Any) -> Any:
    return _standardized(table[ids % table.shape[0]].float() + positions, -1).to(bfloat16)


@_case(lambda: (_normal(1024, 2048, 7, 7),))
def global_pool_7x7(x: Any) -> Any:
    return x.float().mean((2, 3), keepdim=True).to(bfloat16)


@_case(lambda: (_normal(8, 2048, 4099), _normal(2048, 4)))
def causal_convolution(x: Any, taps: Any) -> Any:
    return _silu(sum(x[:, :, at : 4096 + at].float() * taps[:, at : at + 1] for at in range(4)))


@_case(
    lambda: tuple(each.abs() + 0.5 for each in _several(3, 1 << 24, dtype=torch.float64)), moves_memory=False
)
def black_scholes(price: Any, strike: Any, years: Any) -> Any:
    spread = 0.3 * years.sqrt()
    d = ((price / strike).log() + 0.065 * years) / spread
    held, owed = 1 + torch.erf(d * 0.70710678), 1 + torch.erf((d - spread) * 0.70710678)
    return price * held / 2 - strike * torch.exp(-0.02 * years) * owed / 2


@_case(lambda: (_normal(8192, 3, dtype=float32),), moves_memory=False)
def gravity(positions: Any) -> Any:
    apart = positions[None] - positions[:, None]
    nearness = torch.rsqrt((apart * apart).sum(-1, keepdim=True) + 0.01)
    return (apart * (nearness * nearness * nearness)).sum(1, keepdim=True)


@_case(lambda: (torch.randint(256, (32, 1080, 1920, 3), device="cuda", dtype=torch.uint8),))
def gray(image: Any) -> Any:
    x = image.float()
    return (0.299 * x[..., 0] + 0.587 * x[..., 1] + 0.114 * x[..., 2]).half()


def cases() -> dict[str, Case]:
    return _CASES


if __name__ == "__main__":
    main(__doc__, cases)
