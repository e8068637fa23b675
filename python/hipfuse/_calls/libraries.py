"""Tells which library an array is from. A library's front end is imported when its arrays first appear."""

import importlib
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from typing import Any

from hipfuse._numpy import LIBRARY as NUMPY
from hipfuse._outside.code import is_library
from hipfuse._tracing.library import Library

# Each library's module, its array class, and our module for it.
_OTHERS = [
    ("torch", "Tensor", "hipfuse._torch"),
    ("cupy", "ndarray", "hipfuse._cupy"),
    ("jax", "Array", "hipfuse._jax"),
]
_DEEPEST_SEARCH = 6

# A child that is forked during an import would wait for ever on that module's lock.
_importing = threading.RLock()
os.register_at_fork(
    before=_importing.acquire,
    after_in_parent=_importing.release,
    after_in_child=_importing._at_fork_reinit,  # type: ignore[attr-defined]
)


def library_of(value: object) -> Library | None:
    if NUMPY.owns(value):
        return NUMPY
    for module, array_class, ours in _OTHERS:
        if isinstance(value, getattr(sys.modules.get(module), array_class, ())):
            with _importing:
                library: Library = importlib.import_module(ours).LIBRARY
            return library
    return None


def _parts(value: Any, name: str) -> Iterator[tuple[Any, str]]:
    if isinstance(value, tuple | list | Mapping):
        entries = value.items() if isinstance(value, Mapping) else enumerate(value)
        yield from ((each, f"{name}[{key!r}]") for key, each in entries)
    elif not is_library(module := type(value).__module__) or module.startswith(
        ("torch.nn", "types", "argparse")
    ):
        for attribute in (*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())):
            yield getattr(value, attribute, None), f"{name}.{attribute}"


def first_array(named: list[tuple[Any, str]]) -> tuple[Library, Any, str]:
    """The array that lies least deep in the arguments decides the library and the device."""
    visited: set[int] = set()
    guest = None  # it decides only if there is no other
    for _ in range(_DEEPEST_SEARCH):
        for value, name in named:
            if library := library_of(value):
                if not library.may_go_along(value):
                    return guest if guest and guest[0] is not library else (library, value, name)
                guest = guest or (library, value, name)
        unseen = {id(value): (value, name) for value, name in named if id(value) not in visited}
        visited.update(unseen)
        named = [part for value, name in unseen.values() for part in _parts(value, name)]
    if guest:
        return guest
    raise TypeError("a fused function needs at least one array among its arguments, to know where to run")
