"""Guards what code may read without passing a stand-in: the user's classes, and functions inside wrappers.

Such code runs as it is. So all that its names could reach must stay as it was, or the call is traced again.
"""

import functools
import random
import sys
import types
from collections.abc import Callable, Mapping
from typing import Any

from hipfuse._host.numbers import is_number
from hipfuse._host.script import Node, Script
from hipfuse._outside.code import STATEFUL, Facts, facts_of, is_empty, is_library

Snapshot = Callable[[Any], Callable[[Any], object] | None]


def _random_states() -> object:
    generator = getattr(sys.modules.get("numpy.random"), "get_state", None)
    state = generator(legacy=False)["state"] if generator else {}
    return random.getstate(), [bytes(each) if hasattr(each, "shape") else each for each in state.values()]


def holds_arrays(value: object) -> bool:
    """Whether it is an object such as a `poly1d` or a spline, whose code reads arrays that can change."""
    return type(value).__module__.partition(".")[0] in ("numpy", "scipy") and hasattr(value, "__dict__")


class Pins:
    def __init__(self, script: Script, facts: Facts, snapshot_of: Snapshot) -> None:
        """`snapshot_of(value)` gives None, or for an array a function that gives its contents."""
        self.script, self.facts, self.snapshot_of = script, facts, snapshot_of
        self._roots: list[Any] = []
        self._visited: set[int] = set()
        self._holders: list[tuple[Any, set[str]]] = []  # each with the attributes that are pinned
        self._may_draw = False
        self._states: object = None

    def add(self, root: Any) -> None:
        if not self._roots:
            self._states = _random_states()
        self._roots.append(root)

    def finish(self) -> None:
        """Runs after the trace, when all of the names are known."""
        for root in self._roots:
            self._visit(root)
        known = -1
        while known != (known := len(self.facts.names) + len(self._holders)):
            for holder, done in list(self._holders):
                self._pin_attributes(holder, done)
        if self._may_draw and self._states != _random_states():
            raise TypeError(
                "a random number was drawn where hipfuse cannot renew it in each call, such as in the "
                "constructor of a class; draw it in the fused function itself, or pass it as an argument"
            )

    def _pin(self, value: Any, node: Node, name: str = "") -> None:
        script = self.script
        if type(value) is int and name in self.facts.stored:  # a counter
            return
        if is_number(value) or isinstance(value, str | bytes | None):
            script.require_value(node, value)
            return
        script.require_is(node, script.constant(value))
        self._visit(value)

    def _visit(self, value: Any) -> None:
        if id(value) in self._visited:
            return
        self._visited.add(id(value))
        script, kind = self.script, type(value)
        if (snapshot := self.snapshot_of(value)) is not None:
            script.require_value(script.call(snapshot, value), snapshot(value))
        elif isinstance(value, types.FunctionType):
            self._visit_function(value)
        elif isinstance(value, tuple | list | dict):
            script.require_length(script.call(tuple, value), len(value))
            for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
                self._pin(item, script.item(value, key))
        elif isinstance(value, property | types.MethodType | functools.partial):
            for name in "fget", "__func__", "__self__", "func", "args", "keywords":
                self._visit(getattr(value, name, None))
        elif isinstance(value, type):
            self._holders += [(each, set()) for each in value.__mro__ if not is_library(each.__module__)]
        elif isinstance(value, types.ModuleType):
            self._holders += [] if is_library(value.__name__) else [(value, set())]
        elif kind.__module__.startswith(("numpy.random", "random")):
            self._may_draw, self._states = True, None  # its state before the trace is unknown
        elif not is_library(kind.__module__) or kind is types.SimpleNamespace:
            self._holders.append((value, set()))
            self._visit(kind)
        elif kind.__module__.startswith(STATEFUL):  # its own code may read any attribute
            self._visit(getattr(value, "__dict__", None))
        elif wrapped := getattr(value, "__wrapped__", None) or getattr(value, "pyfunc", None):
            self._visit(wrapped)
        elif holds_arrays(value):
            for name, member in vars(value).items():
                if self.snapshot_of(member) is not None:
                    self._pin(member, script.item(script.attribute(value, "__dict__"), name))

    def _visit_function(self, function: types.FunctionType) -> None:
        script, scope = self.script, function.__globals__
        if is_library(scope.get("__name__")):
            self._visit(getattr(function, "__wrapped__", None))
            return
        facts = facts_of(function.__code__)
        self.facts.add(facts)
        self._may_draw |= any("rand" in name for name in facts.names)
        for name in facts.names & scope.keys():
            self._pin(scope[name], script.item(scope, name), name)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            if not is_empty(cell):
                self._pin(cell.cell_contents, script.attribute(cell, "cell_contents"), name)
        self._visit(function.__defaults__)
        self._visit(function.__kwdefaults__)

    def _pin_attributes(self, holder: Any, done: set[str]) -> None:
        members = getattr(holder, "__dict__", {})
        slots = getattr(type(holder), "__slots__", ())
        for name in [*members, *([] if isinstance(holder, type) else slots)]:
            member = members.get(name)
            is_special = name.startswith("__") and isinstance(member, types.FunctionType | staticmethod)
            if name in done or not (is_special or name in self.facts.names) or not hasattr(holder, name):
                continue
            done.add(name)
            if is_special or isinstance(member, classmethod | staticmethod):
                self._visit(getattr(member, "__func__", member))
            else:
                self._pin(getattr(holder, name), self.script.attribute(holder, name), name)
