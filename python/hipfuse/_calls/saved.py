"""A fused function's graph, for the C++ API and the commands."""

import os
from pathlib import Path

from hipfuse import _native


class Graph:
    """Its tensors have the arguments' names, and result_0, result_1 and so on. Floats are double scalars."""

    def __init__(self, graph: _native.GraphSpec) -> None:
        self._json = graph.to_json()
        self._binary = graph.to_binary()

    def to_json(self) -> str:
        return self._json

    def to_binary(self) -> bytes:
        return self._binary

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes JSON, or the binary form if the name ends in .bin."""
        Path(path).write_bytes(self._binary if Path(path).suffix == ".bin" else self._json.encode())
