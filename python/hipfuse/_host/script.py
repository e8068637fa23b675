"""The steps that a call takes on the host. They are recorded while a function is traced, and run natively.

A script finds a call's arrays and numbers, checks that all else is as it was in the trace, and assembles the
result. If a check fails, or a step that it needs raises, the call misses and the function is traced again.
"""

import enum
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from hipfuse import _native
from hipfuse._native import Action


class Stage(enum.IntEnum):
    """When a step can run."""

    READ = 0
    SIZED = 1  # the symbols have their values
    ACCEPTED = 2  # every check has passed
    FINISHED = 3  # the kernels are launched


class Node:
    """The result of a step. Nodes with one `path` stand for the same thing in two traces of a function."""

    __slots__ = ("action", "operands", "path", "payload", "stage")

    def __init__(
        self, action: Action | None, operands: tuple["Node", ...], stage: Stage, path: Hashable, payload: Any
    ) -> None:
        self.action = action  # None for a constant, and for what the native call provides
        self.operands = operands
        self.stage = stage
        self.path = path
        self.payload = payload


class Assembled(NamedTuple):
    script: _native.Script
    register_of: dict[Node, int]


def _provided(name: str, stage: Stage = Stage.READ) -> Node:
    return Node(None, (), stage, name, None)


class Script:
    def __init__(self, foreign_call: Callable[..., Any]) -> None:
        self.foreign_call = (
            foreign_call  # takes a function that an array library passed on, and its arguments
        )
        self.args, self.kwargs, self.out = _provided("args"), _provided("kwargs"), _provided("out")
        self.extents: list[_native.Extent] = []
        self.new_arrays: list[Node] = []
        self.checks: dict[Node, None] = {}  # in order, since a check may make the next step safe
        self.effects: list[Node] = []
        self._known: dict[Hashable, Node] = {}

    def constant(self, value: object) -> Node:
        if type(value) is Node:
            return value
        key = value if type(value) is str else ("int", value) if type(value) is int else id(value)
        if key not in self._known:
            self._known[key] = Node(None, (), Stage.READ, key, (value,))
        return self._known[key]

    def _step(self, action: Action, *given: object, stage: Stage = Stage.READ, shared: bool = True) -> Node:
        operands = tuple(map(self.constant, given))
        key = action, operands
        if not shared or key not in self._known:
            stage = max([stage, *(each.stage for each in operands)])
            path = hash((action.value, *(each.path for each in operands)))
            self._known[key] = Node(action, operands, stage, path, None)
        return self._known[key] if shared else self._known.pop(key)

    def attribute(self, owner: object, name: str) -> Node:
        return self._step(Action.attribute, owner, name)

    def item(self, container: object, key: object) -> Node:
        return self._step(Action.item, container, key)

    def tuple_of(self, items: Iterable[object]) -> Node:
        return self._step(Action.tuple, *items)

    def call(self, function: object, *arguments: object, fresh: bool = False) -> Node:
        """A `fresh` step has an effect, such as a random draw. It runs once in each call that is accepted."""
        if not fresh:
            return self._step(Action.call, function, *arguments)
        self.effects.append(self._step(Action.call, function, *arguments, stage=Stage.ACCEPTED, shared=False))
        return self.effects[-1]

    def make(self, function: object, *arguments: object) -> Node:
        """Builds a part of the result, which no other part shares."""
        return self._step(Action.call, function, *arguments, stage=Stage.FINISHED, shared=False)

    def afterwards(self, function: object, *arguments: object) -> None:
        self.effects.append(self.make(function, *arguments))

    def first_afterwards(self, function: object, *arguments: object) -> None:
        """It comes before any view of a result is taken, and before any write is made known."""
        self.effects.insert(0, self.make(function, *arguments))

    def extent(self, extent: _native.Extent) -> Node:
        if extent not in self.extents:
            self.extents.append(extent)
        return self._step(Action.extent, self.extents.index(extent), stage=Stage.SIZED)

    def new_array(self) -> Node:
        self.new_arrays.append(_provided(f"new {len(self.new_arrays)}", Stage.FINISHED))
        return self.new_arrays[-1]

    def _require(self, action: Action, node: Node, expected: object) -> None:
        if node.stage > Stage.SIZED:
            raise TypeError(
                "a number that is new in each call, such as a random draw or the time, can be computed with "
                "but cannot decide a branch, a shape or an index"
            )
        if node.payload is None:
            self.checks[self._step(action, node, expected)] = None

    def require_is(self, node: Node, expected: object) -> None:
        """`expected` may be another node."""
        if node is not expected:
            self._require(Action.require_is, node, expected)

    def require_value(self, node: Node, expected: object) -> None:
        """Of one type and equal, item for item. Floats must have the same bits."""
        self._require(Action.require_value, node, expected)

    def require_type(self, node: Node, expected: type) -> None:
        self._require(Action.require_type, node, expected)

    def require_length(self, node: Node, expected: int) -> None:
        self._require(Action.require_length, node, expected)

    def deciding(self, wanted: Iterable[Node]) -> set[Node]:
        """The nodes whose values, and not only their types, matter to the checks or to `wanted`."""
        found: dict[Node, None] = {}
        for node in (*(each for each in self.checks if each.action != Action.require_type), *wanted):
            _collect(node, found)
        return set(found)

    def assemble(self, wanted: Sequence[Node]) -> Assembled:
        """Leaves out the steps that neither a check, an effect nor `wanted` needs."""
        needed: dict[Node, None] = {}
        for node in (*self.checks, *self.effects, *wanted):
            _collect(node, needed)
        constants = [node for node in needed if node.payload is not None]
        steps = sorted((node for node in needed if node.action is not None), key=lambda node: node.stage)
        registers = [self.args, self.kwargs, self.out, *self.new_arrays, *steps]
        register_of = {node: place for place, node in enumerate(registers)}
        register_of.update((node, ~place) for place, node in enumerate(constants))
        script = _native.Script([node.payload[0] for node in constants], self.extents, len(registers))
        for node in steps:
            assert node.action is not None
            operands = [register_of[each] for each in node.operands]
            script.add(node.stage.value, node.action, register_of[node], operands)
        return Assembled(script, register_of)


def _collect(root: Node, found: dict[Node, None]) -> None:
    """Adds the node after all that it needs. A long chain of arithmetic must not overflow the stack."""
    pending = [(root, False)]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            found[node] = None
        elif node not in found:
            pending.append((node, True))
            pending.extend((each, False) for each in reversed(node.operands))
