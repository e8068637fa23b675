"""Gradients of PyTorch's functions against its own, at ties and kinks too."""

import hipfuse as hf
import pytest
from torch_support import DEVICE, functions_of, randn, seed, torch

pytestmark = pytest.mark.filterwarnings("ignore")


def tensor(values):
    return torch.tensor(values, dtype=torch.float64, device=DEVICE)


def compare_gradients(expressions, orders=1, **tensors):
    """All run as one fused function, each on copies of its own of the tensors that it names."""
    seed(0)
    functions = functions_of(expressions, tensors)

    def run(copies):
        return [function(*given) for function, given in zip(functions.values(), copies, strict=True)]

    def gradients(call):
        seed(1)
        copies = [
            [
                each.clone().requires_grad_()
                if name in code and (each.is_floating_point() or each.is_complex())
                else each
                for name, each in tensors.items()
            ]
            for code in (compile(text, "", "eval").co_names for text in functions)
        ]
        leaves = [
            (text, each)
            for text, own in zip(functions, copies, strict=True)
            for each in own
            if each.requires_grad
        ]
        results, found = call(copies), []
        for order in range(orders):
            seeds = [randn(*each.shape, dtype=each.dtype) for each in results]
            pairs = [pair for pair in zip(results, seeds, strict=True) if pair[0].requires_grad]
            outputs, seeds = zip(*pairs, strict=True)
            inputs = [each for _, each in leaves]
            results = torch.autograd.grad(
                outputs, inputs, seeds, create_graph=order + 1 < orders, materialize_grads=True
            )
            found += [
                (f"{text}, order {order + 1}", each) for (text, _), each in zip(leaves, results, strict=True)
            ]
        return found

    faults = []
    for (text, got), (_, want) in zip(gradients(hf.fuse(run)), gradients(run), strict=True):
        if not torch.allclose(got, want, 1e-7, 1e-9, equal_nan=True):
            faults.append(f"{text}: {got.flatten().tolist()[:12]} against {want.flatten().tolist()[:12]}")
    assert not faults, "\n".join(faults)


def test_kinks():
    compare_gradients(
        """
        x.abs(); x.relu(); F.relu6(x * 2); F.hardtanh(x); F.leaky_relu(x); F.elu(x); F.hardsigmoid(x)
        F.hardswish(x); F.softshrink(x); F.hardshrink(x); F.threshold(x, 0.5, 2.0); F.softplus(x, 2, 1)
        x.clamp(-1, 0.5); x.clamp(min=0); x.clamp(max=y); x.clamp(y, y + 1); x.clamp(y.abs(), y)
        torch.maximum(x, y); torch.minimum(x, y); torch.fmax(x, y); torch.copysign(x, y); x.round(); x.sign()
        x % 1.5; torch.remainder(x, y + 7); torch.fmod(x, y + 7); x.frac(); torch.lerp(x, y, x)
        x.abs() ** y.abs(); torch.xlogy(x, y + 4); torch.logit(x / 2, 0.25)
        torch.where(x > 0, x.sqrt(), y); x.log().nan_to_num(); torch.atan2(x, y + 0.25)
        F.binary_cross_entropy(x.clamp(0, 1), y.detach().sigmoid(), reduction="none")
        torch.fake_quantize_per_tensor_affine(x, 0.5, 0, -2, 2)
        """,
        x=tensor([-3, -1, -0.5, 0, 0, 0.5, 1, 3]),
        y=tensor([-3, 2, -1, 0, 1, 0.5, 0, 2]),
    )


def test_second_derivatives_of_composites():
    compare_gradients(
        """
        torch.logaddexp(x, y); torch.logaddexp2(x, y); F.mse_loss(x, y, reduction="none"); F.mish(x)
        F.smooth_l1_loss(x, y, reduction="none"); F.gelu(x); F.silu(x); F.logsigmoid(x); x.erfinv()
        torch.special.log_ndtr(x); (x + 1).lgamma()
        """,
        orders=2,
        x=tensor([-0.75, 0, 0.25, 0.5]),
        y=tensor([0.5, 0, 2, 0.5]),
    )


def test_curvature_at_zero():
    compare_gradients("x.i0(); torch.special.i0e(x)", orders=2, x=tensor([0, -0.5, 21]))
    slope = hf.grad(lambda x: x.sinc().sum())(x := tensor([1e-9, -1e-7]))
    torch.testing.assert_close(slope, x * -(torch.pi**2) / 3, rtol=1e-9, atol=0)


def test_the_saved_statistics_of_a_norm():
    seed(2)
    compare_gradients(
        """
        torch.native_layer_norm(x, [4], None, None, 0.1)[2] * x
        layer(y, x, [4], *torch.native_layer_norm(x, [4], None, None, 0.1)[1:], None, None, only_x)[0]
        batch(y, x, None, None, None, x.detach().mean(0), x.detach().std(0, False) ** -1, True, 0, only_x)[0]
        """.replace("layer(", "torch.ops.aten.native_layer_norm_backward(")
        .replace("batch(", "torch.ops.aten.native_batch_norm_backward(")
        .replace("only_x", "[True, False, False]"),
        x=randn(3, 4, dtype=torch.float64),
        y=randn(3, 4, dtype=torch.float64),
    )


def test_ties_and_zeros_in_reductions():
    compare_gradients(
        """
        x.amax(1); x.max(1).values; x.min(1, keepdim=True).values; x.max(); x.norm(dim=1); x.norm(3, dim=1)
        x.norm(inf, dim=1); x.norm(0.5, dim=1); x.std(1); x.prod(1); x.cumprod(1); x.cummax(1).values
        F.normalize(x); F.cosine_similarity(x, x + 1); x.softmax(1); x[x > 0].sqrt().sum()
        (x - x.amax(1, keepdim=True)).exp().sum(1); F.mse_loss(x[x > 0], x.detach().log()[x > 0])
        """,
        x=tensor([[0, 0, 0, 0], [2, -2, 2, 0], [1, 3, 3, 1]]),
    )


def test_pools_give_a_tie_to_its_first_element():
    compare_gradients(
        "F.max_pool2d(x, 2); F.max_pool2d(x, 2, 1, 1); F.adaptive_max_pool2d(x, 3)",
        x=tensor([[[0, 1, 1, 1], [1, 0, 1, 1], [0, 0, 0, 2], [0, 0, 2, 0]]]),
    )


def test_indices_and_losses():
    seed(2)
    compare_gradients(
        """
        F.cross_entropy(x, i, ignore_index=1, label_smoothing=0.1); x[torch.arange(4, device=DEVICE), i]
        F.embedding(i, x, padding_idx=2); x[i, i]; x.index_copy(0, i, y); F.pad(x, (2, 1), "reflect")
        torch.cat(x.chunk(2, 1)[::-1], 1) * y; F.layer_norm(x, (4,), y[0], y[1])
        x.diff(0, 1, y, y); x[0, 0].index_fill(0, i[1:2], y[0, 0])
        """,
        x=randn(4, 4, dtype=torch.float64),
        y=randn(4, 4, dtype=torch.float64),
        i=torch.tensor([2, 0, 1, 0], device=DEVICE),
    )


def test_deterministic_mode():
    torch.use_deterministic_algorithms(True)
    try:
        compare_gradients(
            "x[i] + x.index_add(0, i, x * x)",
            x=randn(4, dtype=torch.float64),
            i=torch.tensor([2, 0, 1, 0], device=DEVICE),
        )
    finally:
        torch.use_deterministic_algorithms(False)


def test_complex_numbers_on_the_real_axis_too():
    compare_gradients(
        "z.exp() * z.conj(); z.sqrt(); z.abs() * x; z / (x + 3); torch.view_as_real(z * z)[:, 0]",
        z=torch.tensor([1, 2 - 1j, 0.5j, 0.25], dtype=torch.complex128, device=DEVICE),
        x=tensor([1, -2, 0, 0.5]),
    )


def test_complex_products_with_zeros():
    z = torch.tensor([[1j, 2, -1], [2 - 1j, 0, 3], [0, 1j, 0]], dtype=torch.complex128, device=DEVICE)
    compare_gradients("z.prod(1); z.cumprod(1)", z=z)
