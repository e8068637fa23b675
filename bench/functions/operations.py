"""Reductions with several fields, scans, padded loads and random numbers, beside torch.compile on a GPU."""

from typing import Any

import torch
from side_by_side import Case, Function, main
from torch.nn import functional


def _on(function: Function, *dims: int, dtype: Any = torch.float32) -> Case:
    return Case(function, lambda: (torch.randn(dims, device="cuda").to(dtype),))


def _is_dropout(result: Any, x: Any) -> bool:
    kept = result != 0
    is_scaled = torch.allclose(result[kept].float(), x[kept].float() / 0.9, rtol=0.01)
    return bool(is_scaled and abs(kept.float().mean() - 0.9) < 1e-3)


def cases() -> dict[str, Case]:
    square = 8192, 8192
    dropout = _on(lambda x: functional.dropout(x, 0.1), *square)
    return {
        "argmax_rows": _on(lambda x: x.argmax(1), *square),
        "argmax_columns": _on(lambda x: x.argmax(0), *square),
        "argmax_vocabulary": _on(lambda x: x.argmax(1), 1024, 128256, dtype=torch.bfloat16),
        "variance_rows": _on(lambda x: x.var(1), *square),
        "variance_columns": _on(lambda x: x.var(0), *square),
        "max_pool_5x5": _on(lambda x: functional.max_pool2d(x, 5, 1, 2), 32, 128, 128, 128),
        "average_pool_5x5": _on(lambda x: functional.avg_pool2d(x, 5, 1, 2), 32, 128, 128, 128),
        "roll": _on(lambda x: x.roll((3, 5), (0, 1)), *square),
        "dropout": dropout._replace(check=_is_dropout),
        "cumsum_rows": _on(lambda x: x.cumsum(1), *square),
        "cumsum_columns": _on(lambda x: x.cumsum(0), *square),
        "cumsum_one_row": _on(lambda x: x.cumsum(0), 1 << 26),
    }


if __name__ == "__main__":
    main(__doc__, cases)
