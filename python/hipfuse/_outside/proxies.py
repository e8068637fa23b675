"""Stand-ins for objects. Each attribute and item is watched from when the function first reads it."""

import collections
import dataclasses
import functools
import operator
import random
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

from hipfuse._host.numbers import pinned
from hipfuse._host.script import Node, Script
from hipfuse._outside.code import is_called, is_library
from hipfuse._outside.library_stand_ins import random_method
from hipfuse._outside.stores import Store, call_method


class Seeing(Protocol):
    script: Script
    stores: list[Store]

    def see(self, value: Any, node: Node, name: str) -> Any: ...
    def replacement(self, value: Any, is_callee: bool) -> Any: ...
    def original(self, value: Any) -> Any: ...


_C_METHODS = (types.BuiltinFunctionType, types.MethodWrapperType)
_READING_METHODS = frozenset({"get", "index", "count", "__len__", "__contains__", "__bool__"})
_FORWARDED = (
    "call len iter reversed contains bool getitem setitem delitem enter exit float int index neg abs eq ne "
    "lt le gt ge add radd sub rsub mul rmul truediv rtruediv pow rpow matmul rmatmul or ror and rand array"
)


class Watched:
    """One object, and what the function has read from it and written to it."""

    def __init__(self, watcher: Seeing, value: Any, node: Node, name: str) -> None:
        self.watcher, self.script = watcher, watcher.script
        self.value, self.node, self.name = value, node, name
        self.attributes: dict[str, Any] = {}
        self.items: dict[Any, Any] = {}
        self.added_keys: list[Any] = []
        self._uses: set[str] = set()
        self.proxy: Any = object.__new__(_proxy_class(type(value)))
        object.__setattr__(self.proxy, "_hipfuse_watched", self)

    def _declared(self, name: str) -> Any:
        return next((vars(each)[name] for each in type(self.value).__mro__ if name in vars(each)), None)

    def _run(self, function: Any, *arguments: Any) -> Any:
        return self.watcher.see(function, self.script.constant(function), self.name)(self.proxy, *arguments)

    def _stores_of(self, name: str) -> Iterator[Store]:
        """To any object, the last first."""
        return (each for each in reversed(self.watcher.stores) if type(each.key) is str and each.key == name)

    def _table_with(self, name: str) -> Any:
        """The object's dict, or one in it, if the function last assigned the name as an item there."""
        for store in self._stores_of(name):
            if store.assign is setattr and store.owner is self.value:
                break
            members = getattr(self.value, "__dict__", {})
            if store.assign is operator.setitem and any(
                store.owner is each for each in (members, *members.values())
            ):
                return store.owner
        return None

    def attribute(self, name: str) -> Any:
        # `torch.func.functional_call` swaps parameters so. The real object would give the old one.
        if (table := self._table_with(name)) is not None and self._declared(name) is None:
            if table is vars(self.value):
                return self.attribute("__dict__")[name]
            if name not in vars(self.value) and isinstance(self._declared("__getattr__"), types.FunctionType):
                return self._run(self._declared("__getattr__"), name)
        if name in self.attributes:
            return self.attributes[name]
        declared = self._declared(name)
        if isinstance(declared, property) and isinstance(declared.fget, types.FunctionType):
            return self._run(declared.fget)
        if type(declared).__name__ == "lazy_property" and name not in vars(self.value):
            # PyTorch's. On the real object it would leave a traced value behind.
            members = self.script.attribute(self.node, "__dict__")
            self.script.require_is(self.script.call(operator.contains, members, name), False)
            self.set_attribute(name, self._run(declared.wrapped))
            return self.attributes[name]
        if not hasattr(self.value, name):
            self.script.require_is(self.script.call(hasattr, self.node, name), False)
        found = getattr(self.value, name)
        if (
            isinstance(found, _C_METHODS)
            and found.__self__ is self.value
            and not isinstance(self.value, types.ModuleType)
        ):
            return self._c_method(name, found)
        seen = self.watcher.see(found, self.script.attribute(self.node, name), f"{self.name}.{name}")
        self.attributes[name] = seen
        return seen

    def set_attribute(self, name: str, value: Any) -> None:
        declared = self._declared(name)
        if isinstance(declared, property) and isinstance(declared.fset, types.FunctionType):
            self._run(declared.fset, value)
        elif self.attributes.get(name, self) is not value or self._table_with(name) is not None:
            is_record = dataclasses.is_dataclass(self.value)
            if is_record and self.value.__dataclass_params__.frozen:
                raise dataclasses.FrozenInstanceError(f"cannot assign to field {name!r}")
            self.attributes[name] = value
            place = self.script.attribute(self.node, name)
            self.watcher.stores.append(Store(setattr, self.value, self.node, name, value, place))

    def _note(self, use: str) -> None:
        self._uses.add(use)
        if len(self._uses) > 1:
            raise TypeError(
                f"a fused function cannot both read {self.name} and change it by its methods; use a list"
            )

    def _change(self, name: str, *arguments: Any) -> None:
        self._note("change")
        self.watcher.stores.append(Store(call_method, self.value, self.node, name, arguments))

    def _attribute_store(self, key: Any) -> Store | None:
        """The last assignment of this item, if it was to an attribute that an object keeps here."""
        if type(key) is not str or not isinstance(self.value, dict) or key not in self.value:
            return None
        for store in self._stores_of(key):
            if store.owner is self.value:
                break
            if store.assign is setattr and (members := getattr(store.owner, "__dict__", None)) is not None:
                is_kept_apart = key not in members and getattr(store.owner, key, self) is self.value[key]
                if members is self.value or (
                    is_kept_apart and any(each is self.value for each in members.values())
                ):
                    return store
        return None

    def _item(self, key: Any) -> Any:
        self._note("read")
        key = pinned(key)
        if isinstance(key, slice):
            return self._read(operator.getitem, key)
        if (store := self._attribute_store(key)) is not None:
            return store.value
        if key not in self.items:
            if isinstance(self.value, Mapping) and key not in self.value:
                self._read(operator.contains, key)
            node = self.script.item(self.node, key)
            self.items[key] = self.watcher.see(self.value[key], node, f"{self.name}[{key!r}]")
        return self.items[key]

    def _set_item(self, key: Any, value: Any) -> None:
        key = pinned(key)
        if self.items.get(key, self) is not value or self._attribute_store(key):
            self.items[key] = value
            self.added_keys.append(key)
            place = self.script.item(self.node, key)
            self.watcher.stores.append(Store(operator.setitem, self.value, self.node, key, value, place))

    def _read(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._note("read")
        arguments = tuple(map(pinned, arguments))
        node = self.script.call(function, self.node, *arguments)
        return self.watcher.see(function(self.value, *arguments), node, self.name)

    def _keys(self) -> dict[Any, Any]:
        keys = tuple(self.value)
        self.script.require_value(self.script.call(tuple, self.node), keys)
        return dict.fromkeys((*keys, *self.added_keys))

    def _has(self, key: Any) -> bool:
        return pinned(key) in self.items or bool(self._read(operator.contains, key))

    def _update(self, *others: Any, **more: Any) -> None:
        for key, value in dict(*others, **more).items():
            self._set_item(key, value)

    def _set_default(self, key: Any, default: Any = None) -> Any:
        if not self._has(key):
            self._set_item(key, default)
        return self._item(key)

    def _c_method(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        """A method that cannot take the proxy for its object."""
        methods: dict[str, Callable[..., Any]] = {
            "__getitem__": self._item,
            "__setitem__": self._set_item,
            "__iter__": lambda: iter(self._read(tuple)),
            "__reversed__": lambda: reversed(list(self.proxy)),
        }
        if isinstance(self.value, Mapping):

            def copy() -> dict[Any, Any]:
                return {key: self._item(key) for key in self._keys()}

            methods |= {
                "__iter__": lambda: iter(self._keys()),
                "__len__": lambda: len(self._keys()),
                "__contains__": self._has,
                "__eq__": lambda other: copy() == other,
                "__or__": lambda other: {**copy(), **other},
                "__ror__": lambda other: {**other, **copy()},
                "get": lambda key, default=None: self._item(key) if self._has(key) else default,
                "keys": lambda: self._keys().keys(),
                "values": lambda: copy().values(),
                "items": lambda: copy().items(),
                "copy": copy,
                "update": self._update,
                "setdefault": self._set_default,
            }
        if isinstance(self.value, collections.deque):
            changes = (
                "append",
                "appendleft",
                "extend",
                "extendleft",
                "insert",
                "remove",
                "rotate",
                "reverse",
            )
            methods |= {each: functools.partial(self._change, each) for each in (*changes, "clear")}
            methods["copy"] = lambda: collections.deque(self.proxy, self.proxy.maxlen)
        if isinstance(self.value, random.Random) and not name.startswith("_"):
            return random_method(self.script, self.script.attribute(self.node, name), name)
        if name in methods:
            return methods[name]
        if name in _READING_METHODS:
            return lambda *arguments: self._read(getattr(type(self.value), name), *arguments)

        def call_once(*arguments: Any) -> Any:
            if name.startswith("pop"):
                raise TypeError(
                    f"a fused function cannot call {self.name}.{name}(): it would do so only once"
                )
            return method(*map(self.watcher.original, arguments))

        return call_once


def watched_by(value: object) -> Watched | None:
    found: Watched | None = object.__getattribute__(value, "_hipfuse_watched") if _is_proxy(value) else None
    return found


def _is_proxy(value: object) -> bool:
    return issubclass(type(value), Proxy)


class Proxy:
    __slots__ = ("__weakref__", "_hipfuse_watched")

    def __getattribute__(self, name: str) -> Any:
        watched: Watched = object.__getattribute__(self, "_hipfuse_watched")
        value = watched.value
        if name in ("__class__", "__dataclass_fields__"):
            return getattr(value, name)
        if isinstance(value, types.ModuleType) and is_library(value.__name__):
            found = getattr(value, name)
            if callable(found) or isinstance(found, types.ModuleType | float | None):
                return watched.watcher.replacement(
                    found, isinstance(found, type) and is_called(sys._getframe(1))
                )
        return watched.attribute(name)

    def __setattr__(self, name: str, value: Any) -> None:
        object.__getattribute__(self, "_hipfuse_watched").set_attribute(name, value)

    def __hash__(self) -> int:
        return hash(object.__getattribute__(self, "_hipfuse_watched").value)

    def __repr__(self) -> str:
        return repr(object.__getattribute__(self, "_hipfuse_watched").value)


def _forwarding(name: str) -> Callable[..., Any]:
    def forward(self: Proxy, /, *args: Any, **kwargs: Any) -> Any:
        return object.__getattribute__(self, "_hipfuse_watched").attribute(name)(*args, **kwargs)

    return forward


_FORWARDERS = {f"__{name}__": _forwarding(f"__{name}__") for name in _FORWARDED.split()}
_classes: dict[tuple[str, ...], type] = {}


def _proxy_class(kind: type) -> type:
    """Python looks operators up on the class, so a proxy's class has just those of the object's."""
    declared = {name for each in kind.__mro__[:-1] for name in vars(each)}
    names = tuple(name for name in (*_FORWARDERS, "__dataclass_fields__") if name in declared)
    if names not in _classes:  # there are few such sets, and none keeps a class of the user's alive
        members: dict[str, Any] = {name: _FORWARDERS.get(name, {}) for name in names}
        _classes[names] = type("Proxy", (Proxy,), {"__slots__": (), "__hash__": Proxy.__hash__, **members})
    return _classes[names]
