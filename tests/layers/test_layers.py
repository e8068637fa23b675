"""Checks that includes run one way through the project's folders."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A layer may include itself and the layers before it.
LAYERS = [
    "include",
    "cache",
    "codegen/base",
    "codegen/graph",
    "codegen/ir",
    "codegen/kernel",
    "codegen/schedule",
    "codegen/fusion",
    "codegen/prelude",
    "codegen/emit",
    "codegen/program",
    "codegen",
    "codegen/grad",
    "src/backend",
    "src/inspect",
    "src/model",
    "src/runtime",
    "src/formats",
    "src/api",
    "src/reference",
    "src/hipdnn",
    "src/cli",
    "examples",
    "bench",
    "python",
    "tests",
]

# These may include even less.
ONLY = {
    "cache": [],
    "codegen/prelude": [],
    "codegen/grad": ["include", "codegen/base", "codegen/graph"],
    "src/backend": ["include", "codegen/base"],
    "src/model": ["include", "codegen/base", "codegen/graph"],
    "src/formats": ["include", "codegen/base", "codegen/graph", "src/model"],
    # The reference shares no pass or formula with the compiler that it judges.
    "src/reference": ["include", "codegen/base", "codegen/graph", "src/backend", "src/runtime", "src/model"],
    "examples": ["include"],
}

IO_HEADERS = {"cstdio", "dlfcn.h", "fcntl.h", "filesystem", "fstream", "iostream", "thread", "unistd.h"}
VENDOR_HEADER = re.compile(r"hip/|cuda|nvrtc")
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)


def layer_of(path: str) -> str | None:
    return max((layer for layer in LAYERS if path.startswith(layer + "/")), key=len, default=None)


def fault(path: str, header: str) -> str | None:
    """Why a file may not include a header, if it may not."""
    layer = layer_of(path)
    if layer is None:
        return "its folder is in no layer"
    is_compiler = layer.startswith("codegen")
    used = "include" if header.startswith("hipfuse/") else layer_of(header)
    if ".." in header.split("/"):
        return "includes are written from the repository's root"
    if is_compiler and (header in IO_HEADERS or used == "cache"):
        return "the compiler is a pure function"
    if VENDOR_HEADER.match(header) and not path.startswith(("tests/", "examples/", "include/hipdnn/")):
        return "the build needs no GPU SDK"
    if used not in (None, layer) and used not in ONLY.get(layer, LAYERS[: LAYERS.index(layer)]):
        return f"{layer} may not use {used}"
    return None


class LayersTest(unittest.TestCase):
    def test_the_project_keeps_to_its_layers(self) -> None:
        includes = [
            (file.relative_to(ROOT).as_posix(), header)
            for folder in {layer.split("/")[0] for layer in LAYERS}
            for file in (ROOT / folder).rglob("*")
            if file.suffix in (".c", ".cpp", ".h", ".hpp")
            for header in INCLUDE.findall(file.read_text(encoding="utf-8"))
        ]
        self.assertIn(("cache/key.cpp", "cache/key.hpp"), includes)
        faults = [
            f"{path} includes {header}: {why}" for path, header in includes if (why := fault(path, header))
        ]
        self.assertFalse(faults, "\n" + "\n".join(faults))

    def test_each_rule_catches_a_breach(self) -> None:
        for path, header in [
            ("cache/key.cpp", "codegen/base/failure.hpp"),
            ("cache/key.cpp", "hipfuse/enums.hpp"),
            ("codegen/emit/a.cpp", "cache/key.hpp"),
            ("codegen/emit/a.cpp", "fstream"),
            ("codegen/ir/a.cpp", "codegen/schedule/b.hpp"),
            ("codegen/ir/a.cpp", "../schedule/b.hpp"),
            ("codegen/grad/a.cpp", "codegen/ir/graph.hpp"),
            ("codegen/ir/a.cpp", "codegen/grad/gradients.hpp"),
            ("codegen/compile.cpp", "src/backend/backend.hpp"),
            ("include/hipfuse/a.hpp", "codegen/base/types.hpp"),
            ("src/backend/a.cpp", "hip/hiprtc.h"),
            ("src/reference/a.cpp", "codegen/prelude/core.hpp"),
            ("src/new/a.cpp", "vector"),
        ]:
            self.assertIsNotNone(fault(path, header), (path, header))


if __name__ == "__main__":
    unittest.main()
