"""The torch.compile back end on whole models, and what it changes besides fusing."""

import runpy
from pathlib import Path

import pytest
from torch_support import DEVICE, F, randint, randn, torch

from backend_support import agree, assert_trains_alike  # isort: skip
from hipfuse._backend import products

pytestmark = pytest.mark.usefixtures("plans")
nn = torch.nn
HERE = Path(__file__).parent


def under_autocast(loss_of):
    return torch.autocast(DEVICE, torch.bfloat16)(loss_of)


def test_a_llama_trains_under_autocast_with_only_products_and_causal_attention_in_aten(plans):
    transformers = pytest.importorskip("transformers")
    sizes = dict(hidden_size=32, intermediate_size=64, num_attention_heads=4, num_key_value_heads=2)
    model = transformers.LlamaForCausalLM(
        transformers.LlamaConfig(num_hidden_layers=2, vocab_size=50, use_cache=False, **sizes)
    )
    tokens = randint(0, 50, 2, 8)
    assert_trains_alike(model, under_autocast(lambda run: run(tokens, labels=tokens).loss), 3e-2)
    assert all(name.startswith(("mm", "bmm", "_scaled_dot_product")) for name in plans.calls), plans.calls
    attention = next(step for step in plans[0].steps if getattr(step, "name", "").startswith("_scaled"))
    assert [each.form.shape[1] for each in attention.inputs] == [4, 2, 2], "no mask, and no repeated heads"
    assert len(plans) == 2, "the logits have no tangent, as was foreseen"
    loss = plans[1].steps[0]
    assert "sum" not in [node.name for node in loss.body]


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, 2, 2), nn.BatchNorm2d(8), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)
        )
        self.block = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1), nn.BatchNorm2d(8))

    def forward(self, x):
        x = self.stem(x)
        return (self.block(x) + x).relu().view(len(x), -1)


def test_a_convolutional_network_trains_and_moves_its_statistics(plans):
    x = randn(4, 3, 16, 16)
    assert_trains_alike(Residual(), lambda run: run(x).square().mean(), 1e-4 if DEVICE == "cpu" else 1e-2)
    assert set(plans.calls) == {"convolution", "convolution_backward"}
    assert torch.int8 in [each.form.dtype for each in plans[1].graph.inputs if each.form]


def test_convolutions_on_matrix_units_are_products_or_channels_last(plans, as_on_a_gpu):
    x = randn(4, 3, 16, 16).requires_grad_()
    assert_trains_alike(Residual(), under_autocast(lambda run: run(x).float().square().mean()), 1e-1)
    (convolution,) = (step for step in plans[0].steps if getattr(step, "name", "") == "convolution")
    assert [each.form.strides[1] for each in convolution.inputs] == [1, 1] and "mm" in plans.calls


def test_the_example_follows_eagers_loss_curve():
    ours, eager = runpy.run_path(str(HERE.parents[1] / "examples/train.py"))["curves"](DEVICE, 200)
    assert eager[-1] < eager[0] / 2
    torch.testing.assert_close(ours, eager, rtol=0.02, atol=0.02)


@pytest.mark.parametrize(
    "mask, is_dropped",
    [
        (lambda x: torch.ones(4, 4, dtype=torch.bool, device=DEVICE).tril(), True),
        (lambda x: torch.full((4, 4), -torch.inf, device=DEVICE).triu(1), True),
        (lambda x: torch.ones(4, 4, dtype=torch.bool, device=DEVICE).tril(1), False),
        (lambda x: torch.ones(4, 4, device=DEVICE).tril(), False),
        (lambda x: torch.ones(4, 4, dtype=torch.bool, device=DEVICE).tril().fill_(True), False),
        (lambda x: torch.ones(4, 4, dtype=torch.bool, device=DEVICE).tril() | (x[0, 0, :, :4] > 0), False),
    ],
)
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_only_a_constant_causal_mask_is_dropped(plans, mask, is_dropped, mode):
    with mode():
        x = randn(1, 2, 4, 8)
        agree(lambda x: F.scaled_dot_product_attention(x, x, x, mask(x)), x)
    assert is_dropped == (not plans.regions)


def test_products_are_padded_or_split_so_that_rows_are_aligned(plans, as_on_a_gpu, monkeypatch):
    monkeypatch.setattr(products, "_LEAST_GAIN", 0)
    monkeypatch.setattr(products, "_LEAST_SIDE", 0)
    monkeypatch.setattr(products, "_LAUNCH", 0)
    x, w = (randn(*shape, dtype=torch.bfloat16) for shape in ((20, 8), (35, 8)))
    agree(lambda x, w: (y := x @ w.t(), y @ w, F.linear(x, w, w[:, 0]) * 2), x, w)
    assert plans.calls == ["mm_into_odd_rows", "mm", "addmm"]
    assert [each.form.shape for each in plans[0].steps if getattr(each, "name", "") == "addmm"] == [(24, 40)]


def test_a_small_product_leaves_its_bias_to_the_next_kernel(plans, as_on_a_gpu):
    for dtype in [torch.float32] + [torch.bfloat16] * (DEVICE != "cpu"):
        agree(
            lambda *given: F.linear(*given).relu(),
            *(randn(*shape, dtype=dtype) for shape in ((4, 8), (8, 8), (8,))),
        )
    assert set(plans.calls) == {"mm"}


def test_the_biases_of_attentions_operands_share_a_kernel(plans, as_on_a_gpu):
    def attend(x, weights, biases):
        heads = (F.linear(x, weights[at], biases[at]).view(1, 4, 2, 8).transpose(1, 2) for at in range(3))
        return F.scaled_dot_product_attention(*heads)

    agree(attend, randn(4, 8), randn(3, 16, 8) / 4, randn(3, 16))
    assert plans.calls[:3] == ["mm"] * 3 and len(plans.regions) == 1
