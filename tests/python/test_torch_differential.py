"""Operators, functions and methods against PyTorch itself, on seeded data."""

import itertools
import random

import hipfuse as hf
import pytest
from torch_support import DEVICE, F, compare, functions_of, rand, randint, randn, seed, torch

pytestmark = pytest.mark.filterwarnings("ignore")

words = str.split
TYPES = words("bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128")
OPERATORS = words("+ - * / // % ** & | ^ << >> == != < <= > >=")
SCALARS = ["True", "3", "-2", "2.5", "1j", "np.float64(1.5)", "np.float32(1.5)", "np.int32(3)"]
UNARY = words("""
    abs neg sign sgn ceil floor round trunc frac square sqrt rsqrt reciprocal exp exp2 expm1 log log2
    log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc sigmoid sinc logit
    deg2rad rad2deg angle relu isnan isinf isfinite isposinf isneginf signbit logical_not bitwise_not
    nan_to_num conj_physical
""")
BINARY = words("""
    maximum minimum fmax fmin fmod atan2 hypot copysign logaddexp logaddexp2 xlogy logical_and logical_or
    logical_xor float_power heaviside ldexp isclose clamp_min clamp_max
""")
REDUCTIONS = words("""
    sum prod mean nansum nanmean amax amin max min argmax argmin any all var std logsumexp count_nonzero
    cumsum cumprod cummax cummin softmax log_softmax
""")


@pytest.fixture(autouse=True)
def seeded():
    seed(0)


def sample(name, *shape):
    """No zeros among the integers, since PyTorch refuses to divide by one."""
    dtype = getattr(torch, name)
    if dtype.is_floating_point or dtype.is_complex:
        return randn(*shape, dtype=dtype) * 3
    if dtype is torch.bool:
        return randint(0, 2, *shape, dtype=dtype)
    return (randint(1, 12, *shape) * (randint(0, 2, *shape) * 2 - 1 if dtype.is_signed else 1)).to(dtype)


def operands():
    return {f"{name}_{rank}": sample(name, *[9] * rank) for name in TYPES for rank in (0, 1)}


def combinations():
    names = list(operands())
    pairs = [*itertools.product(names, names + SCALARS), *itertools.product(SCALARS[:5], names)]
    return [f"{a} {operator} {b}" for a, b in pairs for operator in OPERATORS]


def check_forms(expressions, tensors):
    """Types and shapes, for which nothing is compiled."""
    texts = [f"lambda: {each}" for each in expressions]
    make = next(iter(functions_of(["[" + ",".join(texts) + "]"], tensors).values()))

    def forms(*values):
        found = []
        for function in make(*values):
            try:
                result = function()
                result = result[0] if isinstance(result, tuple) else result
                found.append((result.dtype, tuple(result.shape)))
            except (RuntimeError, TypeError, ValueError, OverflowError) as error:
                found.append(repr(error))
        return found

    wanted, got = forms(*tensors.values()), []
    hf.fuse(lambda *values: (got.extend(forms(*values)), values[0] + 1)[1]).graph(*tensors.values())
    decided = [row for row in zip(expressions, got, wanted, strict=True) if not isinstance(row[2], str)]
    decided = [row for row in decided if row[2][0] is not torch.complex32]  # a type that hipfuse lacks
    assert len(decided) > len(expressions) / 2
    wrong = [row for row in decided if row[1] != row[2] and "of complex" not in row[1]]
    assert not wrong, "\n".join(map(str, wrong[:40]))


def test_the_type_of_every_operator_on_every_pair():
    check_forms(combinations(), operands())


def test_the_type_of_every_function_and_reduction():
    vectors = [f"{name}_1" for name in TYPES]
    expressions = [f"{x}.{name}()" for x in vectors for name in UNARY]
    expressions += [f"{x}.{name}(0)" for x in operands() for name in REDUCTIONS]
    expressions += [f"torch.{name}({x}, {y})" for x in vectors[:-2] for y in vectors[:-2] for name in BINARY]
    for x, y in itertools.product(vectors, [*operands(), *SCALARS[:4]]):
        expressions += f"torch.where(bool_1, {x}, {y})", f"{x}.clamp({y})", f"{x}.clone().add_({y})"
    check_forms(expressions, operands())


def test_the_values_of_a_sample_of_those_pairs():
    """PyTorch rounds an operand to a 16-bit type first, and a power magnifies the error of its operands."""
    exact = [
        each
        for each in combinations()
        if "float16" not in each and not ("complex" in each or "1j" in each) and " ** " not in each
    ]
    compare(random.Random(0).sample(exact, 200), 0.6, **operands())


@pytest.mark.parametrize("name", ["uint8", "int8", "int32", "int64", "bfloat16", "float32", "complex64"])
def test_the_values_of_every_operator(name):
    expressions = [f"x {operator} y" for operator in OPERATORS if (operator, name) != ("**", "bfloat16")]
    expressions += [
        "x + 300",
        "x * -3",
        "7 - x",
        "x ** 2",
        "x ** 3",
        "2 ** y",
        "x // 4",
        "x % -4",
        "5 / x",
        "-x",
        "~x",
    ]
    expressions += [
        "x == 3",
        "x < 2.5",
        "x > -1",
        "x < 300",
        "x << 70",
        "x >> 70",
        "abs(x)",
        "x.bool()",
        "x.double()",
    ]
    compare(expressions, 0.4, x=sample(name, 40), y=sample(name, 40))


def special():
    edges = torch.tensor(
        [0.0, -0.0, 1, -1, 0.5, 2.5, -2.5, 30, -30, torch.inf, -torch.inf, torch.nan], device=DEVICE
    )
    return torch.cat([edges, randn(12)])


def test_elementwise_functions():
    x = special()
    expressions = [f"torch.{name}(x)" for name in UNARY if name != "bitwise_not"]
    expressions += [f"x.{name}(y)" for name in BINARY if name != "ldexp"]
    expressions += [
        "x // y",
        "x % y",
        "x ** y",
        "x ** 0.5",
        "x ** -0.5",
        "x ** 0",
        "x.div(y, rounding_mode='trunc')",
    ]
    compare(expressions, x=x[:, None], y=x)


def test_special_functions():
    x = torch.cat([special(), torch.tensor([2, -3, 1e-30, 1e30, 1 - 1e-7, -1e-4], device=DEVICE)]).double()
    compare(
        "x.lgamma(); x.digamma(); x.erfinv(); x.tanh().erfinv(); x.float().lgamma(); x[12:].histc(4, -1, 1)",
        x=x,
    )


def test_activations():
    plain = "relu relu6 elu selu celu silu mish gelu logsigmoid hardsigmoid hardswish hardtanh hardshrink"
    plain += " softshrink leaky_relu softplus softsign tanhshrink"
    compare(
        ";".join(f"F.{name}(x)" for name in plain.split())
        + """; F.gelu(x, approximate='tanh'); F.softplus(x, 2, 5); F.elu(x, 0.3); F.celu(x, 2.0)
        F.glu(x); F.threshold(x, 0.5, -3); F.prelu(x, w); F.relu(x * 2, inplace=True); x.logit(0.01)
        x.round(decimals=1); torch.special.expit(x); torch.special.ndtr(x); torch.special.entr(x)
        torch.special.xlog1py(x, w); x.lerp(w, 0.3); x.addcmul(x, w, value=0.5)
        x.addcdiv(x, w, value=-2); x.add(w, alpha=3); torch.rsub(x, w); x.clamp(-1, 1); x.clamp(max=w)
        x.where(x > 0, w); x.masked_fill(x > 1, -inf); torch.max(x, w)
        torch.fake_quantize_per_tensor_affine(x, 0.1, 3, -20, 20); torch.exp(x, out=x.new_empty(0))
        torch.fake_quantize_per_channel_affine(x, w.abs(), w.new_ones(2).int(), 1, -8, 7)""",
        x=torch.cat([randn(20) * 3, torch.tensor([0.0, 30, -30, 3, -3, 0.5], device=DEVICE)]).view(13, 2),
        w=randn(2),
    )


def test_reductions():
    compare(
        ";".join(f"x.{name}(1)" for name in REDUCTIONS)
        + """; x.sum(); x.sum([]); x.sum((0, 2), keepdim=True); x.mean(axis=-1, keepdims=True); x.max()
        x.argmax(); x.var(False); x.std(1, False); x.var(dim=(0, 1), correction=2); torch.var_mean(x, 1)
        x.aminmax(dim=1); x.norm(); x.norm(1, 1); x.norm(3, -1, True)
        torch.linalg.vector_norm(x, inf, 1); torch.linalg.norm(x[0], 1); i.sum(1)
        i.sum(1, dtype=torch.uint8); i.max(1); i.cummax(1); i.cumsum(1); i.any(1); i.prod(1); n.nansum(1)
        n.nanmean(1); n.max(1); n.argmin(1); n.cummin(1); x[0, 0] @ x[1, 0]; x[0] @ x[1, 0]
        torch.einsum('bij,bij->bi', x, x); torch.einsum('...j,j', x, x[0, 0])
        torch.outer(x[0, 0], x[1, 0]); torch.linalg.cross(x, x.flip(1), dim=0); x[0].trace()
        x[x > 0].mean(); x[x > 0].exp().sum(); x[x < 0].std()""",
        x=randn(3, 4, 5),
        i=randint(0, 4, 3, 4, 5, dtype=torch.uint8),
        n=torch.where(rand(3, 4, 5) < 0.2, torch.nan, randn(3, 4, 5)),
    )


def test_views():
    compare(
        """x.view(-1, 4); x.reshape(4, -1); x.T; x.mT; x[0].t(); x.transpose(0, 2); x.permute(2, 0, 1)
        x.flatten(1); x.movedim(0, -1); x.unflatten(2, (2, -1)); x[:, :1].squeeze(); x.squeeze(1)
        x.unsqueeze(-2); x.ravel(); x[:1].expand(5, -1, -1); x.narrow(2, -3, 2); x.select(1, -1)
        x.unbind(1); x.split(3, 2); x.split([1, 2], 1); x.chunk(3, -1); x.tensor_split(3, 2)
        x[..., None, 1::2]; x[1, -1, 2]; x.view(torch.int32); x.detach(); x.diagonal(1, 1, 2)
        x.unfold(2, 2, 2); x.mT.contiguous(); x.mT.reshape(-1); x.shape; x.size(1); x.numel(); x.dim()
        x.is_contiguous(); x.mT.is_contiguous(); x.stride(); len(x); x.dtype; x.device
        torch.is_tensor(x); torch.view_as_complex(x.view(2, 3, 2, 2)); torch.view_as_real(z); z.real
        z.imag; torch.atleast_3d(z); torch.broadcast_tensors(x, x[0])
        torch.meshgrid(x[0, 0], x[0, :, 0], indexing='xy'); x.hsplit(3)""",
        x=randn(2, 3, 4),
        z=randn(3, dtype=torch.complex64),
    )


def test_moves_and_new_tensors():
    compare(
        """torch.cat([x, i], 1); torch.stack([x, x * 2], 1); torch.stack([x, -x], -1)
        torch.vstack([x, x]); x.flip(0, 1); x.roll(2, 1); x.roll(5); x.tril(); x.triu(1)
        x.repeat(2, 1, 2); x.tile(2); x.repeat_interleave(2, 0); x.diff()
        F.pad(x, (1, -1, 2, 0), value=7); F.pad(x, (2, 1), 'reflect'); F.pad(x, (2, 1), 'replicate')
        x.rot90(); F.pad(x[None], (2, 1), 'circular'); x[0].diag(1); x.diag(-1)
        x.unfold(1, 3, 1).sum(-1); torch.kron(x, x); x.clone().fill_diagonal_(2); torch.zeros_like(i)
        x.new_ones(2, 3); x.new_full((2,), 7); x.new_tensor([1, 2]); torch.full((2,), 3)
        torch.full_like(i, 2.7); torch.ones(2, device=DEVICE); torch.eye(2, 3); torch.arange(5)
        torch.arange(7, 1, -2); torch.arange(0, 1, 0.15); torch.linspace(-1, 2, 7)
        torch.logspace(0, 2, 3); torch.tensor([[1, 2.5]]); torch.tensor(3); torch.as_tensor(x)
        torch.hann_window(8); torch.tril_indices(3, 3); x.to(i); i.to(torch.int8); i.type_as(x)
        x.type(torch.int16); x.cpu() + 1; torch.trapezoid(x)""",
        x=randn(3, 4),
        i=randint(-300, 300, 3, 4),
    )


def test_indexing():
    compare(
        """x[i]; x[:, i]; x[i, i]; x[i, :, i]; x[0, :, i]; x[..., [0, -1]]; x[i[0]] * 2; x[i[:, None], i]
        x.take(i - 2); x.gather(1, k); x.take_along_dim(k[:1, :1, :1], 2); x.index_select(1, i)
        F.embedding(k, x[0]); F.one_hot(k, 4); x.scatter(1, k[:, :1], 2.0); x.scatter_add(1, k, x)
        x.scatter_reduce(1, k, x, 'amax', include_self=False); x.scatter_reduce(1, k, x, 'mean')
        x.index_add(1, i, x[:, :2], alpha=2); x.index_copy(0, i, x[:2] * 2); x.index_fill(2, i, -1)
        x.index_put((i,), x[0]); x.index_put((k[0, 0],), x[0], accumulate=True)
        x.masked_scatter(x > 0, -x); torch.bucketize(x, torch.linspace(-1, 1, 5, device=DEVICE))
        torch.isin(k, i)""",
        x=randn(3, 4, 5),
        i=torch.tensor([2, 0], device=DEVICE),
        k=randint(0, 3, 2, 3, 4),
    )


def test_norms_and_losses():
    compare(
        """F.layer_norm(x, (4, 5)); F.layer_norm(x, [5], x[0, 0], x[1, 0]); F.rms_norm(x, [5])
        F.group_norm(x, 2, w, w); F.batch_norm(x, w, w.exp(), w, w)
        F.batch_norm(x, None, None, training=True); F.instance_norm(x, weight=w); F.normalize(x)
        F.cosine_similarity(x, p); F.pairwise_distance(x, p); torch.cdist(x, p); F.softmin(x, 1)
        F.mse_loss(x, p); F.l1_loss(x, p, reduction='sum'); F.smooth_l1_loss(x, p, beta=0.5)
        F.huber_loss(x, p); F.binary_cross_entropy(p, p * p)
        F.binary_cross_entropy_with_logits(x, p, pos_weight=p[0, 0], reduction='none')
        F.kl_div(x, p, reduction='batchmean'); F.nll_loss(x, k, w.abs())
        F.cross_entropy(x, k, ignore_index=1); F.cross_entropy(x, k, w.abs(), label_smoothing=0.1)
        F.cross_entropy(x, p, w.abs(), label_smoothing=0.2); F.soft_margin_loss(x, p)
        F.margin_ranking_loss(x, p, x.sign()); F.hinge_embedding_loss(x, x.sign())
        F.triplet_margin_loss(x[0], x[1], x[2]); F.cosine_embedding_loss(x[0], x[1], w.sign())
        F.poisson_nll_loss(x, p); F.local_response_norm(x, 2); x.renorm(2, 1, 3.5)
        F.l1_loss(x[p > 0.5], p[p > 0.5]); F.mse_loss(x[k[:, 0] > 0], p[k[:, 0] > 0])""",
        x=randn(3, 4, 5),
        p=rand(3, 4, 5),
        w=randn(4),
        k=randint(0, 4, 3, 5),
    )


def test_pools_and_resampling():
    compare(
        """F.max_pool2d(x, 2); F.max_pool2d(x, 3, 2, 1, ceil_mode=True)
        F.max_pool1d(x[0], 2, 1, dilation=2); F.avg_pool2d(x, (2, 3))
        F.avg_pool2d(x, 3, 2, 1, True, False); F.avg_pool2d(x, 2, 2, 1, ceil_mode=True)
        F.adaptive_avg_pool2d(x, 1); F.adaptive_avg_pool2d(x, (4, None))
        F.adaptive_max_pool2d(x, (4, 3)); F.interpolate(x, scale_factor=2); F.interpolate(x, (4, 9))
        F.interpolate(x, (4, 9), mode='nearest-exact')
        F.interpolate(x, scale_factor=1.5, mode='bilinear')
        F.interpolate(x, (9, 4), mode='bilinear', align_corners=True); F.pixel_shuffle(x, 2)
        F.pixel_unshuffle(x[..., :6], 2); F.unfold(x, 2, padding=1); F.lp_pool2d(x, 2, 2)
        F.interpolate(x, (9, 4), mode='bicubic'); F.channel_shuffle(x, 2)
        F.grid_sample(x, grid, align_corners=False); F.grid_sample(x, grid, 'nearest', 'border', True)
        F.grid_sample(x, grid, 'bilinear', 'reflection', False)""",
        grid=randn(2, 3, 3, 2),
        x=randn(2, 4, 6, 7),
    )


def test_memory_orders():
    compare(
        """c * 2; c + x; x + c; x[:, :, :1] + c; t.exp(); t + c; torch.where(x > 0, c, t); c.half()
        t.clone(); c[:, ::2] * 2; torch.zeros_like(c); c.sum(0); c.softmax(1); c.masked_fill(c > 0, 0)
        torch.cat([c, c]); torch.cat([c, x]); t.flip(1); c.roll(1, 2); F.pad(c, (1, 1))
        F.pad(c, (1, 1, 1, 1), 'reflect'); F.max_pool2d(c, 2); F.group_norm(c, 2); 1 - t
        F.batch_norm(c, None, None, training=True); F.interpolate(c, scale_factor=2); c[[1, 0]]
        c.cumsum(1); c.tril(); x.contiguous(memory_format=torch.channels_last)
        c.to(memory_format=torch.contiguous_format); F.gelu(c); F.layer_norm(c, [5]); F.rms_norm(c, [5])
        torch.stack([c, c], 2); F.pixel_shuffle(c, 2)""",
        x=randn(2, 4, 3, 5),
        c=randn(2, 4, 3, 5).contiguous(memory_format=torch.channels_last),
        t=randn(5, 3, 4, 2).permute(3, 2, 1, 0),
    )


def test_supported_names_exist():
    from hipfuse._torch import supported

    names = supported()
    assert names == sorted(names) and {"torch.exp", "Tensor.add_", "torch.nn.functional.gelu"} <= set(names)
    spaces = {"torch": torch, "Tensor": torch.Tensor, "torch.nn.functional": F}
    spaces |= {"torch.special": torch.special, "torch.linalg": torch.linalg}
    missing = [
        each for each in names if not hasattr(spaces[each.rpartition(".")[0]], each.rpartition(".")[2])
    ]
    assert missing == ["Tensor.astype"]


@pytest.mark.parametrize("name", ["input", "target"])
def test_binary_cross_entropy_checks_its_range_on_the_cpu(name):
    loss, half = hf.fuse(lambda input, target: F.binary_cross_entropy(input, target)), torch.full((3,), 0.5)
    given = {"input": half, "target": half.clone()}
    assert loss(**given).item() == pytest.approx(0.693147, rel=1e-5)
    with pytest.raises(RuntimeError, match=f"{name} should be between 0 and 1"):
        loss(**given | {name: half + 1})
