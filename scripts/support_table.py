"""Prints docs/python-support.md from the front ends' own tables. It needs hipfuse, PyTorch and JAX."""

from collections import defaultdict
from collections.abc import Iterable

from hipfuse import _jax, _numpy, _torch

INTRODUCTION = """\
# What a fused function may call

`scripts/support_table.py` makes this page from the code. Operators, subscripts and assignment to them
work in every library. Any other call on a traced array is an error that names it.
"""


def table(title: str, remark: str, names: Iterable[str]) -> str:
    spaces = defaultdict(list)
    for name in sorted(names):
        space, _, word = name.rpartition(".")
        spaces[space].append(word)
    rows = (f"| `{space}` | `{' '.join(words)}` |\n" for space, words in sorted(spaces.items()))
    return f"\n## {title}\n\n{remark}\n\n| In | Names |\n|---|---|\n{''.join(rows)}"


def main() -> None:
    primitives = (f"jax.lax.{name}" for name in _jax.supported())
    print(
        INTRODUCTION,
        table(
            "NumPy and CuPy",
            "An array's methods of these names work too. `dot`, `matmul` and `einsum` stop short of matrix "
            "products.",
            _numpy.supported(),
        ),
        table("PyTorch", "So does whatever PyTorch composes of these, modules included.", _torch.supported()),
        table("JAX", "These are primitives. Any function that JAX traces to them works.", primitives),
        sep="",
        end="",
    )


if __name__ == "__main__":
    main()
