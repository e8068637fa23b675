"""Replacements for those functions of the standard library that must run again in each call."""

import datetime
import functools
import math
import os
import random
import time
import uuid
from collections.abc import Callable
from typing import Any

from hipfuse._host.numbers import Number, computed, is_number, pinned, plain
from hipfuse._host.script import Node, Script

_CLOCKS = {
    id(getattr(time, name + unit))
    for name in ("time", "perf_counter", "monotonic", "process_time", "thread_time", "clock_gettime")
    for unit in ("", "_ns")
}
_TODAY = frozenset({"now", "utcnow", "today"})
# Each reads the clock unless it has so many arguments.
_CALENDARS = {id(getattr(time, name)): 1 for name in ("localtime", "gmtime", "ctime", "asctime")}
_CALENDARS[id(time.strftime)] = 2
_STATE_METHODS = ("seed", "setstate", "getstate")


def on_traced(function: Callable[..., Any], *args: Any) -> Any:
    """A front end may trace Python's own functions of its scalars. NotImplemented if none does."""
    for each in args:
        if (hook := getattr(type(each), "_hipfuse_builtin", None)) is not None:
            return hook(function, *args)
    return NotImplemented


def _on_the_host(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        if not kwargs and (traced := on_traced(function, *args)) is not NotImplemented:
            return traced
        if kwargs or not all(map(is_number, args)):
            return function(*args, **kwargs)
        return computed(function, *args)

    return call


def fresh_number(
    script: Script, function: Node, example: Callable[..., Any], name: str
) -> Callable[..., Any]:
    """Stands for a function that gives a new number each time. `example` gives one of the same type."""

    def draw(*args: Any, **kwargs: Any) -> Number:
        value = example(*map(plain, args), **{key: plain(each) for key, each in kwargs.items()})
        if not is_number(value) or not all(map(is_number, args)):
            raise TypeError(
                f"{name} would give the same {type(value).__name__} in every call of a fused function"
            )
        options = {key: pinned(each) for key, each in kwargs.items()}
        target = (
            script.call(functools.partial(functools.partial, **options), function) if options else function
        )
        nodes = (each.node if isinstance(each, Number) else each for each in args)
        return Number(script, script.call(target, *nodes, fresh=True), value)

    return draw


def random_method(script: Script, node: Node, name: str) -> Callable[..., Any]:
    """A method of a `random.Random`."""
    if name in _STATE_METHODS:
        return lambda *args: script.call(node, *map(pinned, args), fresh=True) and None
    return fresh_number(script, node, getattr(random.Random(0), name), f"random.{name}")


def _unless_fresh(function: Callable[..., Any], name: str, needed: float) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        if sum(each is not None for each in args) < needed:
            raise TypeError(
                f"{name}() would give the same value in every call of a fused function; "
                "pass what it needs as an argument, or use time.time()"
            )
        return function(*args, **kwargs)

    return call


def _is_date_class(value: Any) -> bool:
    return issubclass(type(value), type) and issubclass(value, datetime.date)


class _DateClass:
    """Stands for `date` or `datetime`, in a function that may ask it for the present."""

    def __init__(self, real: type) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._real, name)
        return _unless_fresh(found, f"{self._real.__name__}.{name}", math.inf) if name in _TODAY else found

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._real(*args, **kwargs)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, self._real)


def replacement(script: Script, value: Any, names: set[str]) -> Any:
    """`names` are those that the function's code mentions."""
    if _is_date_class(value) and not _TODAY.isdisjoint(names):
        return _DateClass(value)
    if _is_date_class(getattr(value, "__self__", None)) and value.__name__ in _TODAY:
        return getattr(_DateClass(value.__self__), value.__name__)
    if id(value) in _CALENDARS or value is uuid.uuid1 or value is uuid.uuid4:
        return _unless_fresh(value, value.__name__, _CALENDARS.get(id(value), math.inf))
    if getattr(value, "__self__", None) is math:
        return _on_the_host(value)
    if isinstance(getattr(value, "__self__", None), random.Random):
        return random_method(script, script.constant(value), value.__name__)
    if id(value) in _CLOCKS or value is os.urandom:
        return fresh_number(script, script.constant(value), value, value.__name__)
    if value is os.getenv:

        def getenv(*args: Any) -> Any:
            script.require_value(script.call(os.getenv, *args), found := os.getenv(*args))
            return found

        return getenv
    return value
