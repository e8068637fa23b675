"""Decides what a traced function sees in place of each value, and what later calls must check of it."""

import argparse
import array
import collections
import contextvars
import copy
import dataclasses
import enum
import functools
import io
import random
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from hipfuse._host.numbers import Number, is_number, plain
from hipfuse._host.script import Node
from hipfuse._outside import library_stand_ins
from hipfuse._outside.code import STATEFUL, Facts, facts_of, is_library
from hipfuse._outside.functions import Copier
from hipfuse._outside.pins import Pins, holds_arrays
from hipfuse._outside.proxies import Watched, watched_by
from hipfuse._outside.stores import Store, extend, refill
from hipfuse._tracing.library import Library
from hipfuse._tracing.trace import Trace, layout_of

_ATOMS = (type(None), bool, np.bool_, str, bytes, range, frozenset, np.dtype, enum.Enum, type(...))
_HOLDERS = (Mapping, types.SimpleNamespace, argparse.Namespace, collections.deque, contextvars.ContextVar)
_LONGEST_ITEMISED = 16  # a longer sequence of numbers is checked as a whole


def _reading(name: str) -> Callable[..., Any]:
    def read(self: "_OutsideList", *arguments: Any) -> Any:
        self.was_read = True
        return getattr(list, name)(self, *arguments)

    return read


class _OutsideList(list[Any]):
    """A true list, for C code's sake. One that the function only appends to is a log, and is not watched."""

    was_read = False
    __getitem__, __iter__, __len__ = _reading("__getitem__"), _reading("__iter__"), _reading("__len__")
    __contains__, __eq__, __add__ = _reading("__contains__"), _reading("__eq__"), _reading("__add__")
    __reversed__, __ne__, __mul__ = _reading("__reversed__"), _reading("__ne__"), _reading("__mul__")
    __rmul__, copy, index, count = map(_reading, ("__rmul__", "copy", "index", "count"))
    __class__ = list  # type: ignore[assignment]

    def __radd__(self, other: Any) -> Any:
        return other + self.copy()


@dataclasses.dataclass
class _Copy:
    """A container that the function gets a copy of."""

    real: Any
    node: Node
    copy: Any
    before: list[Any]
    is_argument: bool
    checks: list[Node]


def _contents(container: Any) -> list[Any]:
    if isinstance(container, dict):
        return [each for pair in container.items() for each in pair]
    return list.copy(container) if isinstance(container, list) else list(container)


def _identities(*arrays: object) -> tuple[int, ...]:
    first: dict[int, int] = {}
    return tuple(first.setdefault(id(array), place) for place, array in enumerate(arrays))


class Watcher:
    def __init__(self, trace: Trace, library_of: Callable[[object], Library | None]) -> None:
        self.trace, self.script = trace, trace.script
        self.library_of = library_of
        self.stores: list[Store] = []
        self.facts = Facts()
        self._copier = Copier(self)
        self._pins = Pins(self.script, self.facts, self._snapshot_of)
        self._seen: dict[int, tuple[Any, Node, Any]] = {}  # the value, its node and its stand-in
        self._origins: dict[int, tuple[Any, Node]] = {}  # by the id of a stand-in
        self._copies: list[_Copy] = []
        self._arrays: list[tuple[Any, Node]] = []

    def see(self, value: Any, node: Node, name: str, is_argument: bool = False) -> Any:
        """`is_argument` holds for the items of an argument too, but not for its attributes."""
        if isinstance(value, Number) or watched_by(value) or self.trace.library.unwrap(value) is not None:
            return value  # it was stored by a trace
        if type(value) is types.FunctionType and getattr(value.__globals__, "watcher", None) is self:
            return value  # the traced code made it or has seen it, and gives it to `fuse` or `grad`
        if isinstance(value, _ATOMS):
            self.script.require_value(node, value)
            return value
        if is_number(value):
            return self._number(value, node, name, is_argument)
        if isinstance(value, tuple):
            return self._tuple(value, node, name, is_argument)
        if self.library_of(value):
            self._arrays.append((value, node))
        if id(value) in self._seen and (self.trace.merges_inputs or not self.library_of(value)):
            _, first, stand_in = self._seen[id(value)]
            self.script.require_is(*((node, first) if node.payload is None else (first, node)))
            return stand_in
        return self._remember(value, node, self._stand_in(value, node, name, is_argument))

    def _remember(self, value: Any, node: Node, stand_in: Any) -> Any:
        self._seen[id(value)] = value, node, stand_in
        self._origins[id(stand_in)] = value, node
        return stand_in

    def _number(self, value: Any, node: Node, name: str, is_argument: bool) -> Any:
        has_changed = self.trace.history.has_changed(node.path, value)
        varies = has_changed or (is_argument and isinstance(value, float | np.floating))
        is_item = name.endswith("]")
        may_count = self.facts.updates_items if is_item else name.rpartition(".")[2] in self.facts.stored
        is_exact = type(value) in (int, float, complex) or isinstance(value, np.number)
        if is_exact and node.payload is None and (varies or (may_count and not is_argument)):
            self.script.require_type(node, type(value))
            return Number(self.script, node, value, is_steady=not varies)
        self.script.require_value(node, value)
        return value

    def _items(self, value: Any, node: Node, name: str, is_argument: bool) -> list[Any]:
        script = self.script
        if len(value) > _LONGEST_ITEMISED and all(type(each) in (int, float, str) for each in value):
            script.require_value(node, copy.copy(value))
            return list(value)
        script.require_type(node, type(value))
        script.require_length(node, len(value))
        return [
            self.see(each, script.item(node, at), f"{name}[{at}]", is_argument)
            for at, each in enumerate(value)
        ]

    def _tuple(self, value: tuple[Any, ...], node: Node, name: str, is_argument: bool) -> Any:
        items = self._items(value, node, name, is_argument)
        if not is_library(type(value).__module__):
            self._pins.add(type(value))
        if all(seen is each for seen, each in zip(items, value, strict=True)):
            return value
        return tuple.__new__(type(value), items) if hasattr(value, "_fields") else tuple(items)

    def _stand_in(self, value: Any, node: Node, name: str, is_argument: bool) -> Any:
        script, kind = self.script, type(value)
        if self.library_of(value):
            return self._array(value, node, name, is_argument)
        if kind in (list, set) or (is_argument and kind in (dict, collections.OrderedDict)):
            return self._container(value, node, name, is_argument)
        if kind is types.FunctionType and self._is_users(value):
            self.facts.add(facts_of(value.__code__))
            function = self._remember(value, node, self._copier.blank_copy(value))
            self._copier.fill(function, value, node)
            if any(not key.startswith("__") for key in vars(value)):
                self._pins.add(vars(value))
            return function
        if kind is types.MethodType and self.replacement(value, False) is value:
            parts = (
                self.see(getattr(value, part), script.attribute(node, part), name)
                for part in ("__func__", "__self__")
            )
            return types.MethodType(*parts)
        if isinstance(value, functools.partial) and is_library(kind.__module__):
            script.require_type(node, kind)
            function, args, keywords = (
                self.see(getattr(value, part), script.attribute(node, part), f"{name}.{part}")
                for part in ("func", "args", "keywords")
            )
            return functools.partial(function, *args, **keywords)
        if kind is slice:
            script.require_type(node, kind)
            parts = (
                self.see(getattr(value, part), script.attribute(node, part), name)
                for part in ("start", "stop", "step")
            )
            return slice(*parts)
        if isinstance(value, types.ModuleType):
            script.require_is(node, script.constant(value))
            return Watched(self, value, script.constant(value), name).proxy
        if (replaced := self.trace.library.stand_in(value, node, False)) is not value:
            if callable(value) and not hasattr(kind, "__self__"):  # a method is made anew by each look-up
                script.require_is(node, script.constant(value))
            return replaced
        if not isinstance(value, type) and self._holds_state(value):
            script.require_type(node, kind)
            return Watched(self, value, node, name).proxy

        if isinstance(value, Iterator) and not isinstance(value, io.IOBase):
            raise TypeError(f"{name} is an iterator, which a fused function would advance only once")
        if isinstance(value, bytearray | memoryview | array.array):
            script.require_value(script.call(bytes, node), bytes(value))

        # Each look-up makes a bound method anew.
        is_bound = isinstance(value, types.BuiltinFunctionType | types.MethodType)
        is_value = not callable(value) and id(kind.__eq__) != id(object.__eq__) and kind.__hash__ is not None
        (script.require_value if is_bound or is_value else script.require_is)(node, script.constant(value))
        is_wrapper = hasattr(value, "__wrapped__") or holds_arrays(value)
        if not is_library(value.__module__) if isinstance(value, type) else is_wrapper:
            self._pins.add(value)
        return self.replacement(value, False)

    def _holds_state(self, value: Any) -> bool:
        module = type(value).__module__
        return (
            isinstance(value, (*_HOLDERS, random.Random))
            or not is_library(module)
            or module.startswith(STATEFUL)
        )

    def _is_users(self, function: Any) -> bool:
        """A library's decorator counts, since its cells lead to the user's function."""
        while isinstance(function, types.FunctionType):
            if not is_library(dict.get(function.__globals__, "__name__")):
                return True
            function = getattr(function, "__wrapped__", None)
        return False

    def check_library(self, array: Any, name: str) -> None:
        trace, library = self.trace, self.library_of(array)
        if library is not None and library is not trace.library:
            trace.check_device(layout_of(library, array), name)
            raise TypeError(
                f"mixed libraries: {trace.example_name} is from {trace.library.name}, "
                f"but {name} from {library.name}"
            )

    def _array(self, value: Any, node: Node, name: str, is_argument: bool) -> Any:
        library = self.trace.library
        if library.owns(value) and (guest := library.wrap_guest(self.trace, value, node)) is not None:
            return guest
        if is_argument:
            self.check_library(value, name)
        if is_argument or self.trace.can_take(value):
            return self.trace.library.wrap_input(
                self.trace.input(value, node, name), value, node, is_argument
            )
        self.script.require_is(node, self.script.constant(value))
        self._pins.add(value)
        return value

    def _snapshot_of(self, value: Any) -> Callable[[Any], object] | None:
        library = self.library_of(value)
        return library.snapshot_of(value) if library else None

    def _container(self, value: Any, node: Node, name: str, is_argument: bool) -> Any:
        script, known = self.script, len(self.script.checks)
        stand_in = self._remember(
            value, node, type(value)() if is_argument or type(value) is set else _OutsideList()
        )
        if isinstance(value, set):
            script.require_value(node, set(value))
            stand_in.update(value)
        elif isinstance(value, list):
            stand_in.extend(self._items(value, node, name, is_argument))
        else:
            script.require_type(node, type(value))
            script.require_value(script.call(tuple, node), tuple(value))
            for key, each in value.items():
                stand_in[key] = self.see(each, script.item(node, key), f"{name}[{key!r}]", is_argument)
        is_plain = all(is_number(each) or isinstance(each, (*_ATOMS, tuple)) for each in value)
        checks = list(script.checks)[known:] if is_plain and type(stand_in) is _OutsideList else []
        self._copies.append(_Copy(value, node, stand_in, _contents(stand_in), is_argument, checks))
        return stand_in

    def replacement(self, value: Any, is_callee: bool) -> Any:
        """For a part of a library, which needs no check."""
        if isinstance(value, types.ModuleType):
            return self.see(value, self.script.constant(value), value.__name__)
        replaced = self.trace.library.stand_in(value, self.script.constant(value), is_callee)
        return (
            library_stand_ins.replacement(self.script, value, self.facts.names)
            if replaced is value
            else replaced
        )

    def release(self) -> None:
        self._seen, self._origins, self._copies, self._arrays, self.stores = {}, {}, [], [], []

    def origin(self, stand_in: Any) -> tuple[Any, Node] | None:
        return self._origins.get(id(stand_in))

    def original(self, value: Any) -> Any:
        """What a side effect of the trace keeps in place of a stand-in."""
        if self.trace.library.unwrap(value) is not None:
            return value
        if origin := self.origin(value):
            return origin[0]
        if type(value) in (tuple, list):
            return type(value)(map(self.original, value))
        if type(value) is dict:
            return {key: self.original(each) for key, each in value.items()}
        return plain(value)

    def _stores_to_copies(self) -> Iterator[Store]:
        for each in self._copies:
            after, kept = _contents(each.copy), len(each.before)
            only_grew = len(after) >= kept and all(a is b for a, b in zip(after, each.before, strict=False))
            if only_grew and len(after) == kept:
                continue
            if only_grew and isinstance(each.real, list):
                is_log = type(each.copy) is _OutsideList and not each.copy.was_read
                for check in each.checks if is_log else ():
                    del self.script.checks[check]
                yield Store(extend, each.real, each.node, None, after[kept:], None, each.is_argument)
            else:
                contents = dict(each.copy) if isinstance(each.real, dict) else after
                changed = [
                    at for at, (a, b) in enumerate(zip(after, each.before, strict=False)) if a is not b
                ]
                place = self.script.item(each.node, changed[0]) if len(changed) == 1 else each.node
                yield Store(refill, each.real, each.node, None, contents, place, each.is_argument)

    def finish(self) -> list[Store]:
        """Adds the last checks, and gives all that the function assigned."""
        self._pins.finish()
        if self.facts.is_with_bool and self.trace.python_bools:
            raise TypeError("`is True` and `is False` cannot see a bool that depends on the data; use ==")
        if self.facts.compares_identities and len(self._arrays) > 1:
            arrays, nodes = zip(*self._arrays, strict=True)
            self.script.require_value(self.script.call(_identities, *nodes), _identities(*arrays))
        return [*self.stores, *self._copier.stores(), *self._stores_to_copies()]
