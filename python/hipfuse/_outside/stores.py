"""Assignments to what outlives a call: globals, cells, attributes and items."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hipfuse._host.script import Node


@dataclass
class Store:
    """Stands for `assign(owner, key, value)`.

    It is repeated in each call if it stores an array, changes an argument, or changes what the result depends
    on. Any other is a side effect like printing, and happens once.
    """

    assign: Callable[[Any, Any, Any], object]
    owner: Any
    owner_node: Node
    key: Any
    value: Any
    place: Node | None = None  # where the old value was read
    changes_argument: bool = False


def extend(owner: list[Any], _key: None, items: list[Any]) -> None:
    owner.extend(items)


def call_method(owner: Any, name: str, arguments: tuple[Any, ...]) -> None:
    getattr(owner, name)(*arguments)


def refill(owner: Any, _key: None, contents: Any) -> None:
    owner.clear()
    (owner.extend if isinstance(owner, list) else owner.update)(contents)
