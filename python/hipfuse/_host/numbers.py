"""Numbers that may differ from call to call, and that act as the numbers they stand for."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from hipfuse._host.script import Node, Script, Stage

_PLAIN = (int, float, complex, np.number, np.bool_)
_KINDS_OF_FUNCTION = (type(len), type(_PLAIN.count), type((1).__add__))


def is_number(value: object) -> bool:
    """A traced scalar is none, although `isinstance` takes it for one."""
    return issubclass(type(value), (Number, *_PLAIN))


def plain(value: Any) -> Any:
    """The value that a number has in this call. Nothing makes sure that it has it in the next."""
    return value.value if isinstance(value, Number) else value


def pinned(value: Any) -> Any:
    """The value that a number has in this call, and must have in each call that the trace serves."""
    return value.pin() if isinstance(value, Number) else value


def computed(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls a pure function now, and on the host in each later call if a Number is among its arguments."""
    numbers = [each for each in arguments if isinstance(each, Number)]
    value = function(*map(plain, arguments))
    if not numbers:
        return value
    script = numbers[0].script
    node = script.call(function, *(each.node if isinstance(each, Number) else each for each in arguments))
    is_steady = all(each.is_steady for each in numbers)

    def result(value: Any, node: Node) -> Any:
        if type(value) is tuple:
            return tuple(result(each, script.item(node, place)) for place, each in enumerate(value))
        if isinstance(value, bool | np.bool_) or not is_number(value):
            script.require_value(node, value)
            return value
        if function is operator.pow and node.stage <= Stage.SIZED:  # its type depends on the signs
            script.require_type(node, type(value))
        return Number(script, node, value, is_steady)

    return result(value, node)


def _binary(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda self, other: self._operate(function, self, other) if is_number(other) else NotImplemented


def _both(function: Callable[[Any, Any], Any]) -> tuple[Callable[[Any, Any], Any], ...]:
    def reflected(self: "Number", other: Any) -> Any:
        return self._operate(function, other, self) if is_number(other) else NotImplemented

    return _binary(function), reflected


def _unary(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *rest: self._operate(function, self, *rest)


def _pinning(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *rest: function(self.pin(), *rest)


def _printing(function: Callable[..., str]) -> Callable[..., str]:
    """A text may become a key, so it pins too. One of a fresh number can only be for people to read."""
    return lambda self, *rest: function(self.value if self.node.stage > Stage.SIZED else self.pin(), *rest)


class Number:
    """Arithmetic on it is redone in each call, and a comparison becomes a check.

    What needs a true int or float pins it, so that another value means another trace. It is no subclass of
    those, since C code would then read its value unseen. `isinstance` believes its `__class__`.
    """

    __slots__ = ("_node", "is_steady", "script", "value")

    def __init__(self, script: Script, node: Node | None, value: Any, is_steady: bool = False) -> None:
        self.script = script
        self._node = node
        self.value = value
        self.is_steady = is_steady  # it has not been seen to change, so a kernel may hold it as a literal

    @property
    def node(self) -> Node:
        assert self._node is not None
        return self._node

    def pin(self) -> Any:
        self.script.require_value(self.node, self.value)
        return self.value

    def _operate(self, function: Callable[..., Any], *operands: Any) -> Any:
        return computed(function, *operands)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.value)

    __add__, __radd__ = _both(operator.add)
    __sub__, __rsub__ = _both(operator.sub)
    __mul__, __rmul__ = _both(operator.mul)
    __truediv__, __rtruediv__ = _both(operator.truediv)
    __floordiv__, __rfloordiv__ = _both(operator.floordiv)
    __mod__, __rmod__ = _both(operator.mod)
    __divmod__, __rdivmod__ = _both(divmod)
    __pow__, __rpow__ = _both(operator.pow)
    __and__, __rand__ = _both(operator.and_)
    __or__, __ror__ = _both(operator.or_)
    __xor__, __rxor__ = _both(operator.xor)
    __lshift__, __rlshift__ = _both(operator.lshift)
    __rshift__, __rrshift__ = _both(operator.rshift)
    __lt__, __le__, __gt__, __ge__ = map(_binary, (operator.lt, operator.le, operator.gt, operator.ge))
    __eq__, __ne__ = _binary(operator.eq), _binary(operator.ne)
    __neg__, __pos__, __invert__ = _unary(operator.neg), _unary(operator.pos), _unary(operator.invert)
    __abs__, __round__ = _unary(abs), _unary(round)
    __floor__, __ceil__, __trunc__ = _unary(math.floor), _unary(math.ceil), _unary(math.trunc)
    __int__, __float__, __complex__, __hash__ = (
        _pinning(int),
        _pinning(float),
        _pinning(complex),
        _pinning(hash),
    )
    __index__ = _pinning(operator.index)
    __repr__, __str__, __format__ = _printing(repr), _printing(str), _printing(format)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __copy__(self) -> "Number":
        return self

    def __deepcopy__(self, _memo: object) -> "Number":
        return self

    def __getattr__(self, name: str) -> Any:
        if name == "__jax_array__" or (not name.startswith("_") and not hasattr(self.value, name)):
            return self.script.foreign_call(getattr, self, name)
        if name.startswith("_"):
            raise AttributeError(name)
        if isinstance(getattr(self.value, name), _KINDS_OF_FUNCTION):
            return lambda *rest: computed(getattr(type(self.value), name), self, *rest)
        return computed(getattr, self, name)

    def __array__(self, dtype: Any = None, copy: object = None) -> Any:
        return np.array(self.pin(), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and all(map(is_number, inputs)):
            return computed(ufunc, *inputs)
        return self.script.foreign_call(
            ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **options
        )

    @classmethod
    def __torch_function__(cls, function: Any, _types: object, args: Any = (), kwargs: Any = None) -> Any:
        pending = [*args, *(kwargs or {}).values()]
        while not isinstance(found := pending.pop(), Number):
            pending.extend(found if isinstance(found, tuple | list) else ())
        return found.script.foreign_call(function, *args, **(kwargs or {}))
