"""Compiles regions in the background, and binds each use of one to its arguments."""

import concurrent.futures
import contextlib
import functools
import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from hipfuse import _native
from hipfuse import _ops as ops
from hipfuse._backend import recipes
from hipfuse._backend.ir import Dim, Form
from hipfuse._torch import LIBRARY, memory

_MOST_VARIANTS = 64  # of one region, for sizes that an earlier graph cannot serve

_running: set[concurrent.futures.Future[Any]] = set()


@functools.cache
def _pool(_process: int) -> concurrent.futures.ThreadPoolExecutor:
    """A forked child has none of its parent's threads."""
    return concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0)), "hipfuse")


def wait() -> None:
    """Until no thread loads a kernel, which would spoil the capture of a stream."""
    concurrent.futures.wait(list(_running))


os.register_at_fork(before=wait)


class Place(NamedTuple):
    """Where a call finds one of a recipe's inputs or outputs."""

    form: Form
    argument: int  # for a new tensor, one that it may replace, or -1
    offsets: Sequence[Dim] = ()
    is_written: bool = False
    allocated: Form | None = None  # how a new tensor is shaped for its next reader


class _Variant(NamedTuple):
    routine: concurrent.futures.Future[_native.Routine]
    tensors: list[int]
    sizes: dict[str, int] | None  # the only ones that it serves


def _bytes_allocator(device: Any, count: int) -> Callable[[], Any]:
    return memory.allocation(device, (count,), (1,), ops.uint8)


class Kernels:
    """Those of one recipe."""

    def __init__(self, recipe: recipes.Recipe, hints: dict[str, int]) -> None:
        self.recipe, self.hints = recipe, hints
        self.is_reported = False  # that they could not be had
        self._variants: list[_Variant] = []

    def start(self) -> None:
        if not self._variants:
            with contextlib.suppress(Exception):  # `bind` meets it again
                self._add_variant(self.hints)

    def _add_variant(self, sizes: dict[str, int]) -> _Variant:
        builder, tensors, varies = recipes.lower(self.recipe, sizes)
        device = memory.runtime_name(self.recipe.device)
        routine = _pool(os.getpid()).submit(_native.Routine, builder, device, varies)
        _running.add(routine)
        routine.add_done_callback(_running.discard)
        variant = _Variant(routine, tensors, None if varies else sizes)
        self._variants = [*self._variants[-_MOST_VARIANTS:], variant]
        return variant

    def _place(self, place: Place, tensor: int, sizes: dict[str, int]) -> _native.Place:
        dtype, (shape, strides) = ops.as_dtype(place.form.dtype), recipes.layout_at(place.form, sizes)
        if dtype.kind == "complex":
            shape, strides = (*shape, 2), (*(2 * each for each in strides), 1)
        allocate = None
        if form := place.allocated:
            own = recipes.evaluated((form.shape, form.strides), sizes)
            allocate = memory.allocation(form.device, own[0], own[1], dtype)
        offset = sum(recipes.evaluated(place.offsets, sizes)) * dtype.itemsize
        return _native.Place(tensor, shape, strides, place.argument, offset, place.is_written, allocate)

    def bind(self, places: Sequence[Place], sizes: dict[str, int]) -> _native.Step:
        own, device = {name: sizes[name] for name in self.hints}, self.recipe.device

        def bound(variant: _Variant) -> _native.Step | None:
            if variant.sizes not in (None, own):
                return None
            return variant.routine.result().bind(
                [self._place(*each, sizes) for each in zip(places, variant.tensors, strict=True)],
                list(own.values()),
                LIBRARY.reader,
                functools.partial(_bytes_allocator, device),
                memory.stream_getter(device),
            )

        try:
            step = next(filter(None, map(bound, self._variants)), None) or bound(self._add_variant(own))
        except RuntimeError:  # a compiler may work the next time
            self._variants = []
            raise
        assert step is not None
        return step


_by_recipe: weakref.WeakValueDictionary[tuple[Any, ...], Kernels] = weakref.WeakValueDictionary()


def kernels_of(recipe: recipes.Recipe, hints: dict[str, int]) -> Kernels:
    text = repr(recipe)
    key = text, torch.are_deterministic_algorithms_enabled(), torch.get_default_dtype()
    return _by_recipe.setdefault(
        key, Kernels(recipe, {name: hints[name] for name in recipes.symbols_in(text)})
    )
