"""Has each call rebuild what the function returned or stored, with real arrays in place of traced ones."""

import copy
import types
from collections.abc import Callable, Iterator
from typing import Any

from hipfuse._calls.outputs import Outputs
from hipfuse._host.numbers import Number
from hipfuse._host.script import Node
from hipfuse._outside.code import is_library
from hipfuse._outside.watcher import Watcher
from hipfuse._tracing import subscripts


def _attributes(value: Any) -> dict[str, Any]:
    slots = (name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ()))
    named = {
        name: getattr(value, name) for name in slots if not name.startswith("__") and hasattr(value, name)
    }
    return {**getattr(value, "__dict__", {}), **named}


def _is_record(value: Any) -> bool:
    return type(value) is types.SimpleNamespace or not (
        isinstance(value, type) or is_library(type(value).__module__)
    )


def _filled(
    blank: Any, names: tuple[str, ...], attributes: tuple[Any, ...], keys: Any, items: tuple[Any, ...]
) -> Any:
    """No constructor runs again: what it did is part of the trace."""
    made = blank()
    for name, each in zip(names, attributes, strict=True):
        object.__setattr__(made, name, each)
    if isinstance(made, list):
        made.extend(items)
    for key, each in zip(keys, items, strict=False):
        made[key] = each
    return made


def _mapping(keys: tuple[Any, ...], items: tuple[Any, ...]) -> dict[Any, Any]:
    return dict(zip(keys, items, strict=True))


def _blank_like(value: Any) -> Callable[[], Any]:
    kind = type(value)
    if is_library(kind.__module__) and isinstance(value, dict):  # a defaultdict keeps its factory
        empty = copy.copy(value)
        empty.clear()
        return empty.copy
    base = next(
        (each for each in kind.__mro__ if is_library(each.__module__) and "__new__" in vars(each)), object
    )
    new: Callable[..., Any] = base.__new__
    return lambda: new(kind)


class Results:
    def __init__(self, watcher: Watcher, outputs: Outputs) -> None:
        self.watcher, self.outputs = watcher, outputs
        self.script, self.library = watcher.script, watcher.trace.library
        self._nodes: dict[int, tuple[Any, Node]] = {}

    def leaves(self, value: Any, visited: set[int]) -> Iterator[Any]:
        """The traced arrays and the Numbers in a value, each once."""
        if id(value) in visited:
            return
        visited.add(id(value))
        if isinstance(value, Number) or self.library.unwrap(value) is not None:
            yield value
        elif self.watcher.origin(value) is None:
            parts = (
                value.values()
                if isinstance(value, dict)
                else value
                if isinstance(value, tuple | list)
                else ()
            )
            for each in (*parts, *(_attributes(value).values() if _is_record(value) else ())):
                yield from self.leaves(each, visited)

    def count_uses(self, value: Any) -> None:
        arrays = filter(None, map(self.library.unwrap, self.leaves(value, set())))
        self.outputs.uses.update(array.storage for array in arrays)

    def node_of(self, value: Any) -> Node:
        if id(value) not in self._nodes:
            self._nodes[id(value)] = value, self._build(value)
        return self._nodes[id(value)][1]

    def _all(self, values: Any) -> Node:
        return self.script.tuple_of([self.node_of(each) for each in values])

    def sequence_like(self, value: Any, items: Node) -> Node:
        kind = type(value)
        if hasattr(kind, "_fields") and not hasattr(kind, "n_fields"):
            return self.script.make(tuple.__new__, kind, items)
        return items if kind is tuple else self.script.make(kind, items)

    def _build(self, value: Any) -> Node:
        script, kind = self.script, type(value)
        if isinstance(value, Number):
            return value.node
        if (array := self.library.unwrap(value)) is not None:
            return self.library.deliver(script, value, self.outputs.node_of(array))
        if origin := self.watcher.origin(value):
            return origin[1]
        if self.library.owns(value):  # the caller may write to it
            return self.outputs.node_of(self.library.constant(value))
        if isinstance(value, subscripts.Selection) or hasattr(kind, "_hipfuse_selection"):
            raise subscripts.refuse_selection()
        if isinstance(value, Iterator | types.FunctionType):
            raise TypeError(
                f"a fused function cannot return a {kind.__name__}, which could use its arrays later"
            )
        if kind is str and "<traced " in value:
            raise TypeError("a fused function cannot return a text that shows an array's elements")
        if isinstance(value, tuple) or kind is list:
            return self.sequence_like(value, self._all(value))
        if kind is dict:
            return script.make(_mapping, self._all(value), self._all(value.values()))
        if isinstance(value, dict | list) or (_is_record(value) and not hasattr(kind, "__members__")):
            named = _attributes(value)
            keys, items = (
                (value, value.values())
                if isinstance(value, dict)
                else ((), value if isinstance(value, list) else ())
            )
            parts = self._all(named.values()), self._all(keys), self._all(items)
            return script.make(_filled, _blank_like(value), tuple(named), *parts)
        return script.make(copy.copy, value) if isinstance(value, set | bytearray) else script.constant(value)
