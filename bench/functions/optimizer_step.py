"""AdamW over the parameters of GPT-2 as one fused function of lists, beside PyTorch's own fused step."""

import time
from typing import Any

import hipfuse as hf
import torch
from gpu_timing import copy_bytes_per_microsecond, replayed_microseconds

_RATE, _DECAY, _BETAS, _EPSILON = 1e-3, 0.01, (0.9, 0.999), 1e-8


def _shapes(width: int = 768, layers: int = 12) -> list[tuple[int, ...]]:
    norm: list[tuple[int, ...]] = [(width,), (width,)]
    sides = [(width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)]
    linear = [shape for each in sides for shape in (each, each[1:])]
    return [(50257, width), (1024, width), *layers * [*norm, *linear[:4], *norm, *linear[4:]], *norm]


@hf.fuse
def _adamw(
    weights: list[Any], gradients: list[Any], means: list[Any], squares: list[Any], step: float
) -> None:
    first, second = (1 - beta**step for beta in _BETAS)
    for weight, gradient, mean, square in zip(weights, gradients, means, squares, strict=True):
        mean.lerp_(gradient, 1 - _BETAS[0])
        square.mul_(_BETAS[1]).addcmul_(gradient, gradient, value=1 - _BETAS[1])
        weight.mul_(1 - _RATE * _DECAY).sub_(_RATE / first * mean / ((square / second).sqrt() + _EPSILON))


def main() -> None:
    weights, gradients = ([torch.randn(each, device="cuda") for each in _shapes()] for _ in range(2))
    state = weights, gradients, *([torch.zeros_like(each) for each in weights] for _ in range(2))
    theirs = [each.clone().requires_grad_() for each in weights]
    for each, gradient in zip(theirs, gradients, strict=True):
        each.grad = gradient
    peer = torch.optim.AdamW(theirs, _RATE, _BETAS, _EPSILON, _DECAY, fused=True, capturable=True)

    host_ms = []
    for step in 1.0, 2.0, 3.0:
        start = time.perf_counter()
        _adamw(*state, step)
        host_ms.append((time.perf_counter() - start) * 1e3)
        peer.step()
    torch.testing.assert_close(weights, [each.detach() for each in theirs])

    floor = 7 * sum(each.nbytes for each in weights) / copy_bytes_per_microsecond()
    ours = replayed_microseconds(lambda: _adamw(*state, 4.0))
    print(f"{torch.cuda.get_device_name()}, {len(weights)} parameters, floor {floor:.0f} us")
    print(_adamw.explain(*state, 4.0).splitlines()[0])
    print(f"hipfuse: {ours:.0f} us, {100 * floor / ours:.1f}% of the floor")
    print(f"torch.optim.AdamW(fused=True): {replayed_microseconds(peer.step):.0f} us")
    print(f"On the host: {host_ms[0]:.0f} ms for the first call, {host_ms[-1]:.2f} ms for a later one")


if __name__ == "__main__":
    main()
