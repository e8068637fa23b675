"""A slice of PyTorch's own samples. opinfo.py runs them all."""

import pytest

pytest.importorskip("torch")
pytest.importorskip("expecttest")

import opinfo

# An operation or two for each way of lowering, and for each rewrite that looks at values.
SLICE = {
    "float32": """div.floor_rounding lerp polygamma.polygamma_n_2 special.i1e var_mean
        max.reduction_with_dim cumsum log_softmax split diagonal_scatter __getitem__ index_add
        scatter_reduce.amax put take nn.functional.layer_norm nn.functional.group_norm
        nn.functional.batch_norm nn.functional.max_pool2d nn.functional.nll_loss""",
    "bfloat16": "add nn.functional.gelu sum cat",
    "int64": "bitwise_left_shift argmax gather as_strided",
}


@pytest.mark.parametrize(
    "name, dtype", [(name, dtype) for dtype, names in SLICE.items() for name in names.split()]
)
def test_an_operation_agrees_with_eager_and_runs_in_our_kernels(name, dtype):
    outcome = opinfo.check(name, [dtype], most_samples=1)
    assert outcome.samples and not outcome.faults and not outcome.calls, outcome
