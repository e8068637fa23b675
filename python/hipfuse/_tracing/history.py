"""What a function's earlier traces met, from which the next one guesses what will go on changing."""

from collections.abc import Hashable, Sequence
from typing import Any

_MOST_ENTRIES = 4096


class History:
    def __init__(self) -> None:
        self._first: dict[tuple[Hashable, type], Any] = {}
        self._changed: set[Hashable] = set()
        self._literals: list[float] = []
        self.varying_literals: frozenset[int] = frozenset()

    @property
    def has_variables(self) -> bool:
        return bool(self._changed)

    def has_changed(self, key: Hashable, value: Any) -> bool:
        """Notes the value, and tells whether the key has ever had two."""
        if len(self._first) >= _MOST_ENTRIES:
            self._first, self._changed = {}, set()
        first = self._first.setdefault((key, type(value)), value)
        if first is not value and first != value:
            self._changed.add(key)
        return key in self._changed

    def note_literals(self, literals: Sequence[float]) -> None:
        """A function that turns a changing number into a literal would otherwise compile for each value."""
        pairs = zip(self._literals, literals, strict=False) if len(literals) == len(self._literals) else None
        differing = {place for place, (a, b) in enumerate(pairs or ()) if a != b}
        self.varying_literals = frozenset() if pairs is None else self.varying_literals | differing
        self._literals = list(literals)
