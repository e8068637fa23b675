"""One use of a region in a program: its kernels bound to their arguments, or ATen in their stead."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from hipfuse._backend.kernels import Kernels, Place
from hipfuse._backend.regions import Region
from hipfuse._backend.unfused import Unfused

log = logging.getLogger("hipfuse")

_MOST_SIZES = 1024  # that one use remembers

Step = Callable[..., tuple[Any, ...]]


def _report(kernels: Kernels, error: Exception) -> None:
    """A warning, since the cause may be a compiler that is missing."""
    if not kernels.is_reported:
        kernels.is_reported = True
        count, reason = len(kernels.recipe.operations), str(error) or type(error).__name__
        log.warning("a region of %d operations stays in ATen: %s", count, reason)


class Use(NamedTuple):
    region: Region
    kernels: Kernels
    places: Sequence[Place]

    def bind(self, sizes: dict[str, int]) -> Step:
        try:
            return self.kernels.bind(self.places, sizes)
        except Exception as error:  # whatever it is, ATen can still run the region
            _report(self.kernels, error)
            return Unfused(self.region, self.places, sizes)


class BySizes(dict[tuple[int, ...], Step]):
    """For a region whose sizes vary."""

    def __init__(self, use: Use, symbols: Sequence[str]) -> None:
        self.use, self.symbols = use, symbols

    def __missing__(self, values: tuple[int, ...]) -> Step:
        if len(self) >= _MOST_SIZES:
            self.clear()
        self[values] = step = self.use.bind(dict(zip(self.symbols, values, strict=True)))
        return step
