"""The back end for `torch.compile`, which the package's entry point names."""

from hipfuse._backend.compiler import Backend

backend = Backend()
