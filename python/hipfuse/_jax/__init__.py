"""JAX's arrays. Its functions run under a trace of ours, which lowers each primitive as JAX binds it."""

from hipfuse._jax import control, elementwise, indexing, random, reductions, shapes, special, staging, xla  # noqa: F401
from hipfuse._jax.library import Jax
from hipfuse._jax.lowering import RULES

LIBRARY = Jax()
LIBRARY.staged_call = staging.call


def supported() -> list[str]:
    """The names of the primitives that a fused function may use."""
    return sorted(RULES.keys() - {"hipfuse"})
