"""One call of a NumPy function inside a trace.

Values that do not depend on the arguments keep a recipe for their real array. So a small constant is
computed at once, and Python can branch on it or give it to a function that we lack.
"""

from __future__ import annotations

import copy
import functools
import inspect
import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from hipfuse import _ops as ops
from hipfuse._host.numbers import Number, computed, is_number, pinned
from hipfuse._numpy import creation, indexing, mathematics, reductions, shapes, ufuncs  # noqa: F401
from hipfuse._numpy.composed import COMPOSED
from hipfuse._numpy.operands import (
    CONSTRUCTORS,
    ELEMENTWISE,
    FUNCTIONS,
    KEEP_ARRAYS,
    WRITERS,
    array,
    operand,
    result_type,
    type_key,
)
from hipfuse._numpy.values import Chosen, Traced, mapped, refusal
from hipfuse._ops import Term, Unsupported
from hipfuse._tracing import subscripts
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.subscripts import Selection
from hipfuse._tracing.trace import current_trace

_SMALL = 256  # elements of a constant that is computed while tracing
_REDUCE_A_SELECTION = (
    "sum",
    "prod",
    "mean",
    "std",
    "var",
    "max",
    "min",
    "amax",
    "amin",
    "any",
    "all",
    "count_nonzero",
)
# Their later arguments are counts and places, so a constant array is given to them as a list.
_TAKE_LISTS = (
    "repeat",
    "delete",
    "insert",
    "split",
    "array_split",
    "hsplit",
    "vsplit",
    "pad",
    "tile",
    "roll",
    "reshape",
)


class Front(Protocol):
    kind: type
    module: Any
    has_scalars: bool

    def owns(self, value: object) -> bool: ...
    def lift(self, real: Any) -> Any: ...


def _outer(ufunc: np.ufunc, a: Any, b: Any, **options: Any) -> Any:
    a, b = array(a), array(b)
    return ufuncs.call(ufunc, shapes.reshape(a, a.shape + (1,) * b.ndim), b, **options)


_UFUNC_METHODS: dict[str, Callable[..., Any]] = {
    "__call__": ufuncs.call,
    "reduce": reductions.reduce_with,
    "accumulate": reductions.accumulate_with,
    "outer": _outer,
    "at": indexing.at,
}


@functools.cache
def _parameters_from_out(name: str) -> tuple[int, list[str]]:
    """Where `out` comes among a function's parameters, and their names from there on."""
    try:
        given = inspect.signature(getattr(np, name)).parameters.values()
        names = [each.name for each in given if each.kind <= each.POSITIONAL_OR_KEYWORD]
        return names.index("out"), names[names.index("out") :]
    except (AttributeError, TypeError, ValueError):
        return 0, []


def _axes_taken(key: tuple[Any, ...]) -> int:
    return sum(
        each.ndim if type(each) is Traced and each.dtype == bool else each is not None and each is not ...
        for each in key
    )


def _read_only(real: Any) -> Any:
    """The graph holds the same memory, so a function that we lack must not write to it."""
    if type(real) is np.ndarray:
        real = real.view()
        real.flags.writeable = False
    return real


class Call:
    """`real` is the library's function. With a ufunc, `name` is that of its method."""

    def __init__(
        self,
        front: Front,
        real: Callable[..., Any],
        name: str,
        ufunc: np.ufunc | None,
        args: Any,
        kwargs: Any,
    ) -> None:
        self.front, self.real, self.name, self.ufunc = front, real, name, ufunc
        place, names = _parameters_from_out(name)
        if names and place < len(args) <= place + len(names):
            args, kwargs = args[:place], dict(zip(names, args[place:], strict=False), **kwargs)
        self.args, self.kwargs = args, {key: each for key, each in kwargs.items() if each is not np._NoValue}
        self.leaves: list[Any] = []
        mapped(self.leaves.append, (args, kwargs))
        self.traced = [each for each in self.leaves if type(each) is Traced]
        self.chosen = [each for each in self.leaves if type(each) is Chosen]
        self.has_numbers = any(isinstance(each, Number) for each in self.leaves)
        self.recipes = {id(each): each._known() for each in self.traced}
        out = self.kwargs.get(
            "out", args[-1] if ufunc and name == "__call__" and len(args) > ufunc.nin else None
        )
        self.out = out[0] if type(out) is tuple and len(out) == 1 else out
        self.target = args[0] if name in WRITERS or name == "at" else self.out

    def run(self) -> Any:
        try:
            self._check_types_are_known()
            return self._run()
        except TypeError as error:
            if self.name != "__call__" or isinstance(error, Unsupported):  # else it is NumPy's, about types
                refusal(error)
            raise

    def _check_types_are_known(self) -> None:
        for each in self.traced:
            if each._other_type is None:
                continue
            others = [operand(self._argument(leaf)) for leaf in self.leaves if leaf is not each]
            is_settled = (
                self.name == "__call__"
                and sum(leaf._other_type is not None for leaf in self.traced) == 1
                and not self.chosen
                and any(not isinstance(type_key(other), type) for other in others)
                and result_type(each._array, *others) is result_type(each._other_type(), *others)
            )
            if not is_settled:
                raise each._unknown_type()

    def _run(self) -> Any:
        function = FUNCTIONS.get(self.name) if self.ufunc is None else _UFUNC_METHODS.get(self.name)
        if self.ufunc is not None and function is not None:
            function = functools.partial(function, self.ufunc)
        if self.chosen and not self.name.startswith("ndarray.__"):
            return self._on_selection(function)
        if not self.traced and not self.chosen and self.name not in CONSTRUCTORS:
            if (
                self.has_numbers
                and not self.kwargs
                and all(map(is_number, self.args))
                and self.name not in KEEP_ARRAYS
                and is_number(self.real(*(getattr(each, "value", each) for each in self.args)))
            ):
                return computed(self.real, *self.args)
            if not self.has_numbers or function is None:
                return mapped(self.front.lift, self._evaluate())
        is_known = all(self.recipes.values()) and not self.chosen
        if self.name in COMPOSED and not is_known:
            module = current_trace().see_function(self.front.module)
            return COMPOSED[self.name](module, *self.args, **self.kwargs)
        if is_known and self.name == "where" and len(self.args) == 1:
            return mapped(self.front.lift, self._evaluate())
        try:
            if function is None:
                raise ops.lacking(self.name if self.ufunc is None else f"{self.ufunc.__name__}.{self.name}")
            made = self._trace(function)
        except TypeError:
            if not is_known or self.target is not None:
                raise
            return mapped(self.front.lift, self._evaluate())
        return self._with_recipes(made) if is_known else made

    def _evaluate(self) -> Any:
        def real(leaf: Any) -> Any:
            recipe = self.recipes.get(id(leaf))
            if recipe is None:
                return pinned(leaf)
            return (
                copies.setdefault(id(leaf), copy.copy(recipe.make()))
                if leaf is self.target
                else _read_only(recipe.make())
            )

        copies: dict[int, Any] = {}
        result = self.real(*mapped(real, self.args), **mapped(real, self.kwargs))
        return copies.get(id(self.target), result)

    def _with_recipes(self, made: Any) -> Any:
        is_pure = not self.has_numbers and all(each and each.is_pure for each in self.recipes.values())
        if self.target is not None:
            if type(self.target) is Traced:
                self.target._know(self._evaluate, is_pure)
            return made
        results = list(made) if isinstance(made, tuple | list) else [made]
        fresh = [each for each in results if type(each) is Traced and id(each) not in self.recipes]
        is_small = is_pure and all(
            ops.hint(math.prod(each.shape)) <= _SMALL for each in (*self.traced, *fresh)
        )
        if is_small and fresh and self.traced and not any(self._is_view(each._array) for each in fresh):
            return mapped(self.front.lift, self._evaluate())
        evaluate = functools.cache(self._evaluate)
        for place, each in enumerate(results):
            if any(each is other for other in fresh):
                each._know(evaluate if each is made else lambda place=place: evaluate()[place], is_pure)
        return made

    def _is_view(self, result: Array) -> bool:
        return any(result.storage is each._array.storage for each in self.traced)

    def _argument(self, leaf: Any) -> Any:
        if type(leaf) is Chosen:
            return leaf._hipfuse_selection
        return leaf._array if type(leaf) is Traced else leaf

    def _constant_or_argument(self, leaf: Any) -> Any:
        """A constant mask has a known count, and a constant integer can cut a slice."""
        recipe = self.recipes.get(id(leaf))
        if recipe is None:
            return self._argument(leaf)
        if self.name in _TAKE_LISTS and leaf.dtype.kind in "iub":
            return recipe.make().tolist()
        is_mask = leaf.dtype == bool and leaf.ndim == 1 and recipe.is_pure
        if not is_mask or not self.name.startswith("ndarray.__"):
            return leaf._array
        key, shape = self.args[1] if type(self.args[1]) is tuple else (self.args[1],), self.args[0].shape
        for place in (at for at, each in enumerate(key) if each is leaf):
            from_end = any(each is ... for each in key[:place])
            axis = -_axes_taken(key[place:]) if from_end else _axes_taken(key[:place])
            if -len(shape) <= axis < len(shape) and shape[axis] != leaf.shape[0]:
                raise IndexError(
                    f"a mask of the shape {ops.shown(leaf.shape)} does not match {ops.shown(shape)}"
                )
        return recipe.make().nonzero()[0]

    def _trace(self, function: Callable[..., Any]) -> Any:
        is_subscript = self.name.startswith("ndarray.__")
        args = [
            mapped(
                self._constant_or_argument if place == 1 or (place and not is_subscript) else self._argument,
                each,
            )
            for place, each in enumerate(self.args)
        ]
        kwargs = mapped(self._constant_or_argument, self.kwargs)
        if self.name in WRITERS and not isinstance(args[0], Array):
            raise Unsupported(
                "cannot write to an array that is neither an argument nor found through one or a global"
            )
        if self.name == "__call__" or self.out is None:
            kwargs = (
                kwargs
                if self.name == "__call__"
                else {key: each for key, each in kwargs.items() if key != "out"}
            )
            return mapped(self._result, function(*args, **kwargs))
        del kwargs["out"]
        made = function(*args, **kwargs)
        if self.name not in ELEMENTWISE and made.shape != self.out.shape:
            raise ValueError(
                f"out has the shape {ops.shown(self.out.shape)}, but the result {ops.shown(made.shape)}"
            )
        ufuncs.store(
            self.out._array,
            made if type(made) is Term else made.term,
            "unsafe" if self.name in _REDUCE_A_SELECTION else "same_kind",
        )
        return self.out

    def _result(self, made: Any) -> Any:
        if type(made) is Selection:
            return Chosen(made)
        if type(made) is not Term and type(made) is not Array:
            return made
        result = made if isinstance(made, Array) else Array.new(made)
        for each in self.traced:
            changes_kind = each._python_type or (each._is_scalar and self.name in KEEP_ARRAYS)
            if each._array is result and not changes_kind:
                return each
        if result.is_weak and not any(each._array.is_weak and not each._python_type for each in self.traced):
            result = Array.new(result.term)  # only what hipfuse's own functions made stays weak
        first = self.args[0] if self.args else None
        is_scalar = result.ndim == 0 and self.front.has_scalars and self.name not in KEEP_ARRAYS
        if self.name == "astype" and type(first) is Traced:
            is_scalar = first._is_scalar
        if self.name == "ndarray.__getitem__":
            is_scalar &= not any(each is ... for each in self.leaves)
        if is_scalar and self._is_view(result):  # a scalar is a copy
            result = Array.new(result.term)
        traced = Traced(result, self.front.kind, is_scalar)
        if self.front.has_scalars and self.name in ("allclose", "array_equal"):
            traced._python_type = bool
            current_trace().python_bools[id(traced)] = traced
        return traced

    def _on_selection(self, function: Callable[..., Any] | None) -> Any:
        first = self.chosen[0]._hipfuse_selection
        fits = all(first.is_under(each._hipfuse_selection.mask) for each in self.chosen)
        fits &= all(each.ndim <= first.trailing for each in self.traced) and self.out is None
        if function is None or not fits:
            raise subscripts.refuse_selection()

        def whole(leaf: Any) -> Any:
            return Array.new(leaf._hipfuse_selection.values) if type(leaf) is Chosen else self._argument(leaf)

        args, kwargs = mapped(whole, self.args), mapped(whole, self.kwargs)
        if self.name == "__call__" or self.name in ELEMENTWISE:
            return Chosen(first._replace(values=function(*args, **kwargs).term))
        if self.name not in _REDUCE_A_SELECTION or len(args) > 2:
            raise subscripts.refuse_selection()
        axes = first.axes_for(args[1] if len(args) > 1 else kwargs.pop("axis", None))
        if axes is None or kwargs.get("keepdims") or "where" in kwargs:
            raise subscripts.refuse_selection()
        return self._result(function(args[0], axes, **kwargs, where=Array.new(first.mask)))
