"""Hand-written RMSNorm, SwiGLU and cross-entropy, forward and backward, beside torch.compile on a GPU.

The floor reads the arguments in each pass, and moves the result, its gradient and theirs once. The plan
is that of the forward pass without what it saves.
"""

from collections.abc import Callable
from typing import Any

import torch
from side_by_side import Case, Function, main

_CASES: dict[str, Case] = {}


def _case(arguments: Callable[[], tuple[Any, ...]]) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        _CASES[function.__name__] = Case(function, arguments, is_trained=True)
        return function

    return register


def _normal(*dims: int) -> Any:
    return torch.randn(dims, device="cuda").bfloat16()


def _logits_and_labels(rows: int, classes: int) -> tuple[Any, ...]:
    labels = torch.randint(classes, (rows,), device="cuda")
    return _normal(rows, classes), labels, torch.ones((), device="cuda")


def _rms_norm(x: Any, weight: Any) -> Any:
    wide = x.float()
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6) * weight).to(x.dtype)


@_case(lambda: (_normal(8, 2048, 4096), _normal(4096), _normal(8, 2048, 4096)))
def rms_norm_4096(x: Any, weight: Any) -> Any:
    return _rms_norm(x, weight)


@_case(lambda: (_normal(64, 1024, 1024), _normal(1024), _normal(64, 1024, 1024)))
def rms_norm_1024(x: Any, weight: Any) -> Any:
    return _rms_norm(x, weight)


@_case(lambda: tuple(_normal(8192, 14336) for _ in range(3)))
def swiglu(gate: Any, up: Any) -> Any:
    return gate * torch.sigmoid(gate) * up


@_case(lambda: (_normal(8192, 2 * 14336), _normal(8192, 14336)))
def swiglu_of_halves(x: Any) -> Any:
    gate, up = x.chunk(2, -1)
    return torch.nn.functional.silu(gate) * up


@_case(lambda: _logits_and_labels(4096, 32000))
def cross_entropy_by_log_softmax(logits: Any, labels: Any) -> Any:
    shifted = logits.float() - logits.float().amax(-1, keepdim=True)
    scores = shifted - shifted.exp().sum(-1, keepdim=True).log()
    return -scores.gather(-1, labels[:, None]).mean()


@_case(lambda: _logits_and_labels(1024, 128256))
def cross_entropy_by_logsumexp(logits: Any, labels: Any) -> Any:
    wide = logits.float()
    return (wide.logsumexp(-1) - wide[torch.arange(len(labels), device=labels.device), labels]).mean()


@_case(lambda: _logits_and_labels(4096, 50257))
def cross_entropy_by_one_hot(logits: Any, labels: Any) -> Any:
    chosen = torch.nn.functional.one_hot(labels, logits.shape[-1])
    return -(chosen * logits.float().log_softmax(-1)).sum(-1).mean()


def cases() -> dict[str, Case]:
    return _CASES


if __name__ == "__main__":
    main(__doc__, cases)
