"""Calls on PyTorch's tensors: writes, views, modes, refusals, and what may change without a new trace."""

import copy
import datetime
import gc
import math
import os
import subprocess
import sys
import textwrap
import time
import weakref

import hipfuse as hf
import numpy as np
import pytest
from torch_support import (
    DEVICE,
    F,
    assert_agrees,
    assert_same,
    compare,
    counting,
    needs_gpu,
    randint,
    randn,
    seed,
    torch,
)

nn = torch.nn


@pytest.fixture(autouse=True)
def seeded():
    seed(0)
    torch.manual_seed(0)


@hf.fuse
def axpy(x, y, a=2.0):
    return a * x + y


def test_strided_tensors_of_every_type():
    names = "float64 float32 float16 bfloat16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz"
    names += " int64 int32 int16 int8 uint8 uint16 uint32 uint64 bool"
    numbers = randint(0, 100, 9, 12).float().cpu()
    xs = [numbers.to(getattr(torch, name)).to(DEVICE)[1::2, 2:].T for name in names.split()]
    results = hf.fuse(lambda *xs: [(x.clone(), x.float()) for x in xs])(*xs)
    for x, (same, wide) in zip(xs, results, strict=True):
        assert (same.dtype, same.device) == (x.dtype, x.device)
        assert torch.equal(same.cpu().float(), x.cpu().float()) and torch.equal(wide.cpu(), x.cpu().float())


def test_the_spellings_of_numpy_and_hipfuse():
    def spelt(x, i):
        e = hf.exp(x - x.max(axis=-1, keepdims=True))
        views = x[::-1, ::-2], x.transpose(), x[None].transpose(2, 0, 1), hf.permute_dims(x, (1, 0))
        others = (
            x.max(axis=(0, 1)),
            x.min(0) * 1,
            i.mean(),
            hf.var(x),
            hf.gelu(x, approximate="none"),
            hf.exp(i % 3),
        )
        return e / e.sum(axis=-1, keepdims=True), i.astype(hf.uint8), *views, *others

    x, i = randn(3, 4), torch.tensor([-1, 255, 300], device=DEVICE)
    views = x.flip(0, 1)[:, ::2], x.T, x[None].permute(2, 0, 1), x.T.contiguous()
    others = x.max(), x.amin(0), i.float().mean(), x.var(False), F.gelu(x), (i % 3).exp()
    assert_same(hf.fuse(spelt)(x, i), (x.softmax(-1), i.clamp(0, 255).byte(), *views, *others))


def test_layer_norm_of_a_constant_row():
    x = torch.full((2, 4096), 1000.1, device=DEVICE)
    assert all(
        each.abs().max() < 1e-3 for each in hf.fuse(lambda x: (hf.layer_norm(x), F.layer_norm(x, [4096])))(x)
    )


def test_writes_reach_arguments_and_views_stay_views():
    def step(x, y, i):
        x += y
        x[1:, ::2] *= 2
        x.T[0].clamp_(max=0)
        x[x > 1] -= 5
        y[i] += 1
        y.data -= 1
        torch.mul(y[:2], 3, out=x[2, :2])
        doubled = x * 2
        return x, x[1].view(2, 2), doubled, doubled.T

    ours = randn(3, 4), randn(4), torch.tensor(2, device=DEVICE)
    theirs, fused = copy.deepcopy(ours), hf.fuse(step)
    for _ in range(2):
        versions = [each._version for each in ours]
        results = fused(*ours)
        assert_same((results, ours), (step(*theirs), theirs))
        assert [each._version > before for each, before in zip(ours, versions, strict=True)] == [
            True,
            True,
            False,
        ]
    assert results[0] is ours[0] and results[1].data_ptr() == ours[0][1].data_ptr()
    assert results[2].data_ptr() == results[3].data_ptr()


def test_views_that_kernels_copy_are_returned_as_views():
    def views(x, z):
        return x[x[0].argmax()], x[1:].unfold(1, 2, 1)[:, 1:], x[::2, ::2].diagonal(), z.conj()

    x, z = randn(4, 4), randn(3, dtype=torch.complex64)
    got, want = hf.fuse(views)(x, z), views(x, z)
    assert_same(got, want)
    assert_agrees(lambda x: (x.unfold(1, 2, 1).contiguous(), x[:, x[0].argmax()].contiguous()), x)
    assert_agrees(lambda x: ((x * 2).unfold(1, 2, 1).is_contiguous(), (x * 2).unfold(0, 2, 1) + 1), x)
    assert [(each.data_ptr(), each.stride()) for each in got] == [
        (each.data_ptr(), each.stride()) for each in want
    ]


def test_dims_and_numbers_change_without_new_traces():
    def function(x, lr, count):
        rows = x.view(-1, x.size(-1))
        left, right = rows.chunk(2, 1)
        y = F.layer_norm(left + right, (x.shape[2] // 2,)).add(left, alpha=-lr) / len(x)
        y = F.dropout(y, lr, training=False) + torch.arange(rows.shape[0], device=x.device)[:, None] * count
        return F.softmax(y, dim=-1).reshape(*x.shape[:2], -1), x.new_zeros(x.size(0), 2), x.shape

    fused, traces = counting(function)
    for step in range(7):
        assert_agrees(function, randn(3 + step, 2, 8 + 2 * step), 0.1 + step / 10, 4 + step, fused=fused)
    assert len(traces) == 2


def test_a_module_is_never_stale():
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight, self.body = nn.Parameter(randn(4)), nn.Sequential(nn.BatchNorm1d(4), nn.ReLU(True))

        def forward(self, x):
            return self.body(x * self.weight)

    ours = Block().to(DEVICE)
    theirs, fused, x = copy.deepcopy(ours), hf.fuse(ours.forward), randn(5, 4)
    changes = id, id, lambda module: module.weight.add_(1), nn.Module.eval
    with torch.no_grad():
        for change in *changes, lambda module: setattr(module, "weight", nn.Parameter(x[0])):
            change(ours), change(theirs)
            assert_same((fused(x), dict(ours.state_dict())), (theirs(x), dict(theirs.state_dict())))


def test_optimisers_and_distributions_are_never_stale():
    optimiser = torch.optim.SGD([torch.nn.Parameter(randn(3))], lr=0.1)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.5)
    prior, coin = torch.distributions.Normal(randn(3), 1.0), torch.distributions.Bernoulli(randn(3).sigmoid())

    def function(x):
        rates = optimiser.param_groups[0]["lr"] + schedule.get_last_lr()[0]
        apart = torch.distributions.kl_divergence(torch.distributions.Normal(x, 2.0), prior)
        return x * rates + schedule.last_epoch + prior.log_prob(x) + coin.logits + apart

    fused = hf.fuse(function)
    for _ in range(3):
        assert_agrees(function, randn(3), fused=fused)
        optimiser.step(), schedule.step()
        prior.loc = randn(3)


def test_an_optimiser_that_reads_grad():
    @torch.no_grad()
    def step(params, lr):
        for p in params:
            if p.grad is not None:
                p.add_(p.grad, alpha=-lr)

    fused, p = hf.fuse(step), nn.Parameter(randn(8))
    for grad in randn(8), None, randn(8):
        p.grad, want = grad, p.detach() - 0.5 * (0 if grad is None else grad)
        fused([p], 0.5)
        assert_same(p.detach(), want)


def test_a_change_of_the_default_type_or_device_is_followed():
    def third(x):
        return x / 3, torch.ones(2).device

    x, fused = randint(0, 9, 8), hf.fuse(third)
    try:
        for dtype in torch.float32, torch.float64, torch.float32:
            torch.set_default_dtype(dtype)
            assert_agrees(third, x, fused=fused)
    finally:
        torch.set_default_dtype(torch.float32)
    with torch.device("meta"):
        assert_agrees(third, x, fused=fused)


def test_autocast_is_followed():
    def function(x, w):
        with torch.autocast(x.device.type, enabled=False):
            kept = x.prod(1)
        return (
            kept,
            x.prod(1),
            x.sum(),
            x**2,
            F.layer_norm(x, [2]),
            F.mse_loss(x, -x),
            w[:2] @ x.float(),
            x * 2,
        )

    x, w, fused = torch.tensor([[200, 250], [2, 3]], device=DEVICE).half(), randn(8), hf.fuse(function)
    for is_on in False, True, False:
        with torch.autocast(x.device.type, torch.float16, is_on):
            assert_agrees(function, x, w, fused=fused)


def test_inference_mode():
    def function(x):
        return torch.hstack([x, x]).add_(1), x.add_(1)[0]

    fused = hf.fuse(function)
    with torch.inference_mode():
        x = randn(8)
        assert_same(fused(x.clone()), function(x.clone()))
    with pytest.raises(RuntimeError, match="inference"):
        fused(x)


def test_parameters_with_gradients_off():
    x, weight = randn(8), nn.Parameter(randn(8))
    with torch.no_grad():
        assert_same(axpy(x, weight), 2 * x + weight)
    with torch.inference_mode():
        assert_same(axpy(x, weight, out=x.clone()), 2 * x + weight)
    assert not hf.fuse(lambda w: w.detach()[1:])(weight).requires_grad


def test_autograd_notices_a_write():
    saved = randn(8)
    loss = (torch.ones_like(saved, requires_grad=True) * saved).sum()
    axpy(saved, saved, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_write_through_data_is_hidden_from_autograd():
    weight = nn.Parameter(randn(8))
    want, version = weight.detach().clamp(-0.1, 0.1), weight._version
    hf.fuse(lambda w: w.data.clamp_(-0.1, 0.1))(weight)
    assert_same((weight.detach(), weight._version), (want, version))


def test_a_first_call_keeps_no_tensor():
    x = randn(8)
    gc.disable()
    try:
        kept = weakref.ref(x), weakref.ref(hf.fuse(lambda x: F.relu(x).mul_(2))(x))
        del x
        assert [each() for each in kept] == [None, None]
    finally:
        gc.enable()


def test_inside_an_autograd_function():
    forward, backward = hf.fuse(F.gelu), hf.fuse(hf.gelu_backward)

    class Gelu(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return forward(x)

        @staticmethod
        def backward(ctx, dy):
            return backward(dy, *ctx.saved_tensors)

    x = randn(4, 8).requires_grad_()
    assert_same(*(torch.autograd.grad(f(x).square().sum(), x) for f in (Gelu.apply, F.gelu)))


def test_tensors_that_are_not_plain_memory():
    class Odd(torch.Tensor):
        def __add__(self, other):
            return other

    class Tagged(torch.Tensor):
        pass

    x, z = randn(8), randn(8, dtype=torch.complex64)
    axpy(x, x.clone()), axpy(x, z)
    for y, error, message in [
        (x.to("meta"), ValueError, "device meta"),
        (x.to_sparse(), TypeError, "sparse"),
        (torch._neg_view(x), ValueError, "resolve_neg"),
        (z.conj(), ValueError, "resolve_conj"),
        (x.as_subclass(Odd), TypeError, "Odd is a subclass"),
        (torch._subclasses.FakeTensorMode().from_tensor(x), TypeError, "FakeTensor"),
        (np.ones(8), (TypeError, ValueError), "mixed"),
    ]:
        with pytest.raises(error, match=message):
            axpy(x, y)
    assert type(axpy(x, x.as_subclass(Tagged))) is Tagged


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x @ x, "matrix products"),
        (lambda x: F.linear(x, x), "linear.*matrix products"),
        (lambda x: F.conv1d(x[None], x[..., None]), "conv1d.*convolutions"),
        (lambda x: x.sort(), "sort"),
        (lambda x: torch.fft.rfft(x), "FFT"),
        (lambda x: x.nonzero(), "depend on the data"),
        (lambda x: x[x > 0], "depends on the data"),
        (lambda x: torch.igamma(x, x), "no igamma"),
        (lambda x: x if x.sum() > 0 else -x, "cannot branch"),
        (lambda x: x[: x.argmax().item()], "item"),
        (lambda x: F.leaky_relu(x, x.max().item()), "item"),
        (lambda x: x.long() * max(x.sum(), 1), "which operand wins"),
        (lambda x: x * datetime.datetime.now().second, "datetime.now"),
        (lambda x: x * time.localtime().tm_sec, "localtime"),
        (lambda x: x.unfold(0, 2, 1).add_(1), "unfold"),
        (lambda x: (x[x[0].argmax()], x.zero_())[0] * 2, "clone it first"),
        (lambda x: x * torch.rand(4, generator=torch.Generator()), "generator"),
        (lambda x: x[torch.randperm(4)], "randperm"),
    ],
)
def test_a_refusal_names_the_call_and_the_line(function, message):
    with pytest.raises(TypeError, match=message) as caught:
        hf.fuse(function)(randn(4, 4))
    assert "x[mask]" in str(caught.value) or f"line {function.__code__.co_firstlineno}," in str(caught.value)


def test_checks_of_elements_hold_in_each_call(monkeypatch):
    # torch.compile switches this off for the whole process.
    monkeypatch.setattr(torch.distributions.Distribution, "_validate_args", True)
    text = """
        def function(x, scale):
            assert (x < 9).all() and not x.isnan().any(), "too large"
            return torch.distributions.Normal(x, scale).log_prob(x * 2)
    """
    exec(textwrap.dedent(text), scope := {"torch": torch})  # pytest would rewrite the assert
    function = scope["function"]
    fused = hf.fuse(function)
    for length in 3, 4:
        x = randn(length)
        assert_agrees(function, x, x.exp(), fused=fused)
    for wrong in x + 20, x * torch.nan:
        with pytest.raises(AssertionError, match="assert failed"):
            fused(wrong, x.exp())
    with pytest.raises(ValueError, match="constraint"):
        fused(x, -x.exp())
    with pytest.raises(TypeError, match="write would come first"):
        hf.fuse(lambda x: x.add_(function(x, 1.0)))(x)


def test_numbers_that_depend_on_the_data():
    def function(x, labels, step):
        step += 1
        low, count = x.min().item(), (x.argmax(1) == labels).sum().item()
        scale = max((float(x.max()) - low) / 255, 1e-8)
        zero = round(-low / scale)
        codes = torch.clamp(torch.round(x / scale) + zero, 0, 255)
        corrected = x.half().add(x.half(), alpha=1 / math.sqrt(1 - 0.9 ** step.item()))
        means = x.sum() / max(labels.sum(), 1), x * (max(1e-3, x.norm()) * 0.5)
        return codes, corrected, means, zero, count / len(x), count > 0, torch.tensor([low, 1]), x[count // 9]

    fused, steps = hf.fuse(function), [torch.tensor(0.0, device=DEVICE) for _ in range(2)]
    for top in 4, 1:
        x, labels = randn(3, 4), randint(0, top, 3)
        assert_same(fused(x, labels, steps[0]), function(x, labels, steps[1]))
    with pytest.raises(ZeroDivisionError):
        hf.fuse(lambda x: 1 / x.sum().item())(x * 0)


def test_a_test_that_guards_an_error():
    @hf.fuse
    def function(x):
        if x.isnan().any() or x.max().item() > 50:
            raise ValueError("unfit")
        return x * 2

    x = randn(3)
    assert_same(function(x), x * 2)
    for wrong in x + 99, x * math.nan:
        with pytest.raises(ValueError, match="own test"):
            function(wrong)


def test_integer_division_by_zero_raises_on_the_cpu():
    x, y = torch.tensor([7, 8]), torch.tensor([2, 0])
    assert_agrees(lambda x, y: ((x[y != 0] // y[y != 0]).sum(), x / y, x[:0] % 0), x, y)
    for function, divisor in (lambda a, b: a // b, y), (lambda a, b: a.fmod(b), 0):
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            hf.fuse(function)(x, divisor)


def test_is_cannot_see_a_traced_bool():
    with pytest.raises(TypeError, match="is True"):
        hf.fuse(lambda x: x * (x.any().item() is True))(randn(2))


def test_a_tensor_shows_its_class():
    def function(x, p):
        return type(x) is torch.Tensor, [isinstance(each, torch.nn.Parameter) for each in (x, p, p * 2)]

    with torch.no_grad():
        assert_agrees(function, randn(2), torch.nn.Parameter(randn(2)))


def test_a_cpu_scalar_beside_tensors_of_a_gpu(monkeypatch):
    if DEVICE == "cpu":  # it then takes the same route
        monkeypatch.setattr("hipfuse._torch.host_scalars.goes_along", lambda _, each: each.ndim == 0)

    def function(step, x, state):
        step += 1
        return x * state["rate"] / (1 - 0.9**step), step, step * 2

    (fused, traces), x, steps = counting(function), randn(3), [torch.tensor(0.0), torch.tensor(0.0)]
    for rate in 2, 3, 4:
        state = {"rate": torch.tensor(rate)}
        assert_same(got := fused(steps[0], x, state), function(steps[1], x, state))
        assert got[1] is steps[0]
    assert len(traces) == 1


def test_ddof_is_the_correction():
    x = randn(5)
    assert_same(hf.fuse(lambda x: x.var(ddof=2))(x), x.var(correction=2))


def test_less_common_functions():
    expressions = """
        x[:, :, None] @ x[:, None]; torch.bmm(x[:, None], x[..., None]); torch.pdist(x); torch.pdist(x.T, 1)
        torch.logcumsumexp(x * 99, 1); torch.special.log_ndtr(x.double() * 30)
        x.double().polygamma(2); torch.special.erfcx(x * 20); (x * 20).i0(); x.put(i[:1], x[0, :1])
        F.max_pool2d_with_indices(x[None], 2, 1, 1); x.diagonal_scatter(x.diagonal(1) * 2, 1)
        torch.special.ndtri((x.double() * 9).sigmoid()); torch.bincount(i, minlength=5); i.bincount(x[0], 4)
        F.fold(x, (3, 2), 2, padding=(0, 1)); F.affine_grid(x.view(4, 2, 3), (4, 1, 2, 3), False)
    """
    compare(expressions, x=randn(4, 6), i=randint(0, 4, 6))


def test_random_draws_follow_manual_seed():
    @hf.fuse
    def draw(x, p, generator):
        own = torch.empty_like(x).uniform_(2, 4, generator=generator)
        return (
            torch.rand_like(x),
            torch.rand_like(x),
            torch.randn_like(x),
            F.dropout(x, p),
            torch.randint_like(x, 5),
            own,
        )

    x, generator, runs = torch.ones(20000, device=DEVICE), torch.Generator(DEVICE), []
    for number in 1, None, 1:
        if number:
            torch.manual_seed(number), generator.manual_seed(number)
        runs.append(draw(x, 0.25, generator))
    assert all(map(torch.equal, runs[0], runs[2])) and not any(map(torch.equal, runs[0], runs[1]))
    assert abs(torch.corrcoef(torch.stack(runs[0][:2]))[0, 1]) < 0.03
    moments = [(0.5, 12**-0.5), (0.5, 12**-0.5), (0, 1), (1, 3**-0.5), (2, 2**0.5), (3, 3**-0.5)]
    np.testing.assert_allclose(
        [(each.mean().item(), each.std().item()) for each in runs[0]], moments, atol=0.04
    )


@needs_gpu
def test_mixed_devices():
    with pytest.raises(ValueError, match=r"mixed devices: x is on (cuda|hip):0, but y is on cpu:0"):
        axpy(torch.ones(8, device="cuda"), torch.ones(8))


@needs_gpu
def test_the_current_stream_is_used():
    x = torch.zeros(1024, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        for value in 1, 2, 3:
            torch.cuda.synchronize()
            torch.cuda._sleep(200_000_000)  # a kernel on any other stream would overtake the fill
            x.fill_(value)
            assert axpy(x, x).cpu().unique().tolist() == [3 * value]


@needs_gpu
@pytest.mark.parametrize("warm", [True, False])
def test_capture_in_a_graph(warm):
    f = hf.fuse(lambda x, scale: (hf.softmax(x * scale + warm, 0), torch.rand_like(x)))
    x, draws = torch.randn(100000, 4, device="cuda"), set()
    if warm:
        f(x, 2.0)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y, noise = f(x, 2.0)
    for _ in range(3):
        x.normal_()
        graph.replay()
        torch.testing.assert_close(y, (x * 2).softmax(0), rtol=1e-4, atol=1e-10)
        draws.add(tuple(noise[0].tolist()))
    assert len(draws) == 3


def test_a_first_call_imports_no_compiler_and_two_ranks_share_one_cache(tmp_path):
    script = """
        import pathlib, sys, torch, hipfuse as hf
        rank, x = int(sys.argv[2]), torch.randn(4, 64, device=sys.argv[1])
        softmax = hf.fuse(lambda x: torch.hstack([torch.nn.functional.softmax(x, -1)]))
        def compiles_for(x):
            before = hf.cache_counts()["compiles"]
            assert torch.allclose(softmax(x), x.softmax(-1), atol=1e-3)
            return hf.cache_counts()["compiles"] - before

        compiles_for(x)  # both at once
        own = compiles_for([x.double(), x.half()][rank])
        print(flush=True), input()
        other = compiles_for([x.double(), x.half()][1 - rank])
        print(own, other, {"torch._dynamo", "sympy"} & set(sys.modules))
    """
    command = [sys.executable, "-c", textwrap.dedent(script), DEVICE]
    options = {"env": os.environ | {"HIPFUSE_CACHE_DIR": str(tmp_path)}, "text": True}
    ranks = [
        subprocess.Popen([*command, rank], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        for rank in "01"
    ]
    for rank in ranks:
        rank.stdout.readline()
    assert [rank.communicate("\n", timeout=300)[0] for rank in ranks] == ["1 0 set()\n"] * 2
