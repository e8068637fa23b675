import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def test_the_manual_lists_what_numpy_and_jax_may_call(capsys):
    """PyTorch's names are left out, since they vary with its version."""
    pytest.importorskip("torch")
    pytest.importorskip("jax")
    runpy.run_path(ROOT / "scripts/support_table.py", run_name="__main__")
    rows = [row for row in capsys.readouterr().out.splitlines() if row.startswith(("| `numpy", "| `jax"))]
    assert len(rows) > 3
    assert not set(rows) - set((ROOT / "docs/python-support.md").read_text(encoding="utf-8").splitlines())
