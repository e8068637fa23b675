"""Checks that the Python package's imports run one way."""

import ast
import graphlib
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "python"

# A package may import itself and those before it.
LAYERS = (
    "_native _host _ops _tracing _outside _api _numpy _cupy _jax _torch_operators _torch _calls "
    "_torch_autograd _torch_graphs _backend _fused _grad _ready_made _commands __init__"
)


def module_of(file):
    return ".".join(file.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")


def imports_of(text, modules):
    """Those inside functions count too."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names if each.name in modules)
        elif isinstance(node, ast.ImportFrom) and node.module in modules:
            names = (f"{node.module}.{each.name}" for each in node.names)
            yield from (name if name in modules else node.module for name in names)


def check(texts):
    def level(module):
        return LAYERS.split().index([*module.split("."), "__init__"][1])

    graph = {module: set(imports_of(text, texts)) for module, text in texts.items()}
    upward = [(module, used) for module in graph for used in graph[module] if level(used) > level(module)]
    assert not upward, upward
    graphlib.TopologicalSorter(graph).prepare()


class ImportsTest(unittest.TestCase):
    def test_the_package_has_no_cycle_and_keeps_to_its_layers(self):
        texts = {
            module_of(file): file.read_text(encoding="utf-8")
            for file in SOURCE.glob("hipfuse/**/*.py*")
            if file.suffix != ".pyc"
        }
        self.assertIn("hipfuse._ops.terms", texts)
        check(texts)

    def test_a_breach_is_caught(self):
        with self.assertRaises(AssertionError):
            check({"hipfuse._ops": "def f():\n import hipfuse._calls", "hipfuse._calls": ""})
        with self.assertRaises(graphlib.CycleError):
            check(
                {"hipfuse._ops.a": "import hipfuse._ops.b", "hipfuse._ops.b": "from hipfuse._ops.a import x"}
            )


if __name__ == "__main__":
    unittest.main()
