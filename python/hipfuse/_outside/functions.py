"""Copies of the user's functions that read their globals, cells and defaults through stand-ins."""

import builtins
import operator
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from hipfuse._host.numbers import Number, computed, is_number
from hipfuse._host.script import Node
from hipfuse._outside.code import is_called, is_empty, is_library
from hipfuse._outside.library_stand_ins import on_traced
from hipfuse._outside.proxies import Seeing, watched_by
from hipfuse._outside.stores import Store


def _length(value: Any) -> Any:
    """The builtin insists on a true int, which would pin a dim."""
    if (traced := on_traced(len, value)) is not NotImplemented:
        return traced
    is_array = hasattr(type(value), "shape") and hasattr(type(value), "ndim") and value.ndim > 0
    return value.shape[0] if is_array else len(value)


def _conversion(kind: type) -> Callable[..., Any]:
    def convert(*args: Any, **kwargs: Any) -> Any:
        if not kwargs and (traced := on_traced(kind, *args)) is not NotImplemented:
            return traced
        if len(args) != 1 or kwargs or not isinstance(args[0], Number) or kind is bool:
            return kind(*args, **kwargs)
        return args[0] if type(args[0].value) is kind else computed(kind, args[0])

    return convert


def _extreme(function: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*args: Any, **kwargs: Any) -> Any:
        if not kwargs and (traced := on_traced(function, *args)) is not NotImplemented:
            return traced
        # Of floats alone the result has one type, whichever it is. Others are compared, and that is checked.
        if len(args) > 1 and not kwargs and all(is_number(each) and each.__class__ is float for each in args):
            return computed(function, *args)
        return function(*args, **kwargs)

    return choose


def _test(function: Callable[[Any], bool]) -> Callable[[Any], Any]:
    return lambda items: (
        function(items) if (traced := on_traced(function, items)) is NotImplemented else traced
    )


def _type(*args: Any, **kwargs: Any) -> Any:
    return args[0].__class__ if len(args) == 1 else type(*args, **kwargs)


_BUILTINS = {"len": _length, "min": _extreme(min), "max": _extreme(max), "any": _test(any), "all": _test(all)}
_CALLED_BUILTINS = {
    "type": _type,
    "int": _conversion(int),
    "float": _conversion(float),
    "bool": _conversion(bool),
}
if sys.version_info < (3, 11):  # its code does not show what is only called
    _BUILTINS["type"] = _type


class Globals(dict[str, Any]):
    """Holds what the function assigns, since the interpreter writes to a dict directly."""

    def __init__(self, watcher: Seeing, real: dict[str, Any]) -> None:
        def import_(*args: Any, **kwargs: Any) -> Any:
            module = builtins.__import__(*args, **kwargs)
            return watcher.see(module, watcher.script.constant(module), module.__name__)

        self.given: dict[str, Any] = {
            name: real[name] for name in ("__name__", "__package__", "__spec__") if name in real
        }
        self.given["__builtins__"] = {**vars(builtins), "__import__": import_}
        super().__init__(self.given)
        self.watcher, self.real = watcher, real
        self.seen: dict[str, Any] = {}

    def __missing__(self, name: str) -> Any:
        if name not in self.real:
            script = self.watcher.script  # a later global would hide the builtin
            script.require_is(script.call(operator.contains, self.real, name), False)
            if name in _CALLED_BUILTINS and is_called(sys._getframe(1)):
                return _CALLED_BUILTINS[name]
            return _BUILTINS[name] if name in _BUILTINS else vars(builtins)[name]
        if name not in self.seen:
            self.seen[name] = self.watcher.see(
                self.real[name], self.watcher.script.item(self.real, name), name
            )
        found = self.seen[name]
        return (
            self.watcher.replacement(found, is_called(sys._getframe(1))) if isinstance(found, type) else found
        )

    def get(self, name: str, default: Any = None) -> Any:
        script = self.watcher.script
        script.require_is(script.call(operator.contains, self.real, name), name in self.real)
        return self[name] if name in self.real or name in self else default

    def stores(self) -> Iterator[Store]:
        script = self.watcher.script
        for name, value in self.items():
            if (
                name not in self.given
                and name != "__warningregistry__"
                and self.seen.get(name, self) is not value
            ):
                place = script.item(self.real, name)
                yield Store(operator.setitem, self.real, script.constant(self.real), name, value, place)


class Copier:
    """Copies the functions of one trace. They share globals and cells as the originals do."""

    def __init__(self, watcher: Seeing) -> None:
        self.watcher, self.script = watcher, watcher.script
        self._globals: dict[int, Globals] = {}
        self._cells: dict[int, types.CellType] = {}
        self._filled: list[tuple[types.CellType, Node, types.CellType, Any]] = []

    def blank_copy(self, function: types.FunctionType) -> types.FunctionType:
        """Its cells and defaults come later, since they may lead back to it."""
        real = function.__globals__
        if id(real) not in self._globals:
            self._globals[id(real)] = Globals(self.watcher, real)
        cells = tuple(
            self._cells.setdefault(id(cell), types.CellType()) for cell in function.__closure__ or ()
        )
        scope = real if is_library(real.get("__name__")) else self._globals[id(real)]
        copy = types.FunctionType(function.__code__, scope, function.__name__, None, cells)
        copy.__dict__, copy.__qualname__ = function.__dict__, function.__qualname__
        return copy

    def fill(self, copy: types.FunctionType, function: types.FunctionType, node: Node) -> None:
        script, see = self.script, self.watcher.see
        script.require_is(script.attribute(node, "__code__"), function.__code__)
        if node.payload is None:  # a lambda that is made anew for each call can share one trace
            script.require_is(script.attribute(node, "__globals__"), function.__globals__)
        for name in "__defaults__", "__kwdefaults__":
            if (defaults := getattr(function, name)) is not None:
                seen = see(defaults, script.attribute(node, name), f"{function.__name__}.{name}")
                setattr(copy, name, seen.copy() if watched_by(seen) else seen)

        cells = zip(
            function.__code__.co_freevars, function.__closure__ or (), copy.__closure__ or (), strict=True
        )
        for place, (name, real, cell) in enumerate(cells):
            if is_empty(real):
                continue
            owner = script.item(script.attribute(node, "__closure__"), place)
            owner = owner if node.payload is None else script.constant(real)
            seen = see(real.cell_contents, script.attribute(owner, "cell_contents"), name)
            if is_empty(cell):
                cell.cell_contents = seen
                self._filled.append((real, owner, cell, seen))

    def stores(self) -> Iterator[Store]:
        for scope in self._globals.values():
            yield from scope.stores()
        for real, owner, cell, seen in self._filled:
            if not is_empty(cell) and cell.cell_contents is not seen:
                place = self.script.attribute(owner, "cell_contents")
                yield Store(setattr, real, owner, "cell_contents", cell.cell_contents, place)
