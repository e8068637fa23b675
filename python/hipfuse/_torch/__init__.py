"""The front end for PyTorch."""

from typing import Any

import torch
from torch.distributions import Distribution

from hipfuse import _torch_operators  # noqa: F401
from hipfuse._outside.proxies import Proxy
from hipfuse._torch import aten, methods
from hipfuse._torch.library import PyTorch


def _divergence(p: Any, q: Any) -> Any:
    """PyTorch picks the formula by `type`, which does not see through a stand-in."""
    formula = torch.distributions.kl._dispatch_kl(p.__class__, q.__class__)
    if formula is NotImplemented:
        raise NotImplementedError(f"no KL divergence of {p.__class__.__name__} and {q.__class__.__name__}")
    return formula(p, q)


for _pair in (Proxy, Proxy), (Proxy, Distribution), (Distribution, Proxy):
    torch.distributions.register_kl(*_pair)(_divergence)
methods.install()
LIBRARY = PyTorch()

# Functions that PyTorch builds from those in the table of lowerings.
_COMPOSITES = {
    "torch": """as_tensor atleast_1d atleast_2d atleast_3d broadcast_shapes column_stack dstack hsplit hstack
        kron tensor trapezoid vsplit vstack""",
    "torch.nn.functional": """adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d
        cosine_embedding_loss cross_entropy dropout1d dropout2d dropout3d grid_sample gumbel_softmax
        hinge_embedding_loss interpolate local_response_norm logsigmoid lp_pool1d lp_pool2d
        margin_ranking_loss multilabel_soft_margin_loss normalize poisson_nll_loss softmin softsign
        tanhshrink triplet_margin_loss unfold""",
}


def supported() -> list[str]:
    """The public names of what a fused function can call, such as `torch.exp` and `Tensor.add_`."""
    found = {f"{space}.{name}" for space, names in _COMPOSITES.items() for name in names.split()}
    spaces = [
        ("torch", torch, ""),
        ("torch.nn.functional", torch.nn.functional, ""),
        ("torch.special", torch.special, "special_"),
        ("torch.linalg", torch.linalg, "linalg_"),
    ]
    for label, space, prefix in spaces:
        names = (
            name for name in dir(space) if aten.is_lowered(prefix + name) and callable(getattr(space, name))
        )
        found |= {f"{label}.{name}" for name in names if not name.startswith("_")}
    return sorted(found | {f"Tensor.{name}" for name in methods.names()})
