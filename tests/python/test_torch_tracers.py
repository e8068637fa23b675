"""Fused calls under PyTorch's own tracers."""

import subprocess
import sys

import hipfuse as hf
import numpy as np
import pytest
from torch_support import DEVICE, assert_same, randn, seed, torch

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def fresh():
    seed(0)
    torch.compiler.reset()


def compiled(function, **options):
    """On the CPU, Inductor would take longer to build its own C++ than all else here."""
    return torch.compile(
        function, **{"fullgraph": True, "backend": "aot_eager" if DEVICE == "cpu" else "inductor"} | options
    )


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


@hf.fuse
def plain(x):
    return x * 2 + 1


@hf.fuse
def with_our_names(x):
    return hf.abs(x) * 2 + x.new_tensor([1, 2, 3, 4])


def test_a_call_is_one_operator_whose_dims_and_floats_vary():
    pair = hf.fuse(
        lambda x, scale, axis: {"scaled": x * scale, "total": x.view(-1, 2).sum(axis).astype(hf.float64)}
    )
    accumulate = hf.fuse(lambda x, state: x + state)

    def model(x, state, scale):
        results = pair(x + 1, scale, axis=-1)
        accumulate(results["scaled"], state, out=state)
        return results["scaled"] - 1, results["total"]

    function = compiled(model, dynamic=True)
    for rows, scale in (4, 0.5), (6, 0.25), (9, 0.125):
        x, state = randn(rows, 16), torch.ones(rows, 16, device=DEVICE)
        with torch.compiler.set_stance("default" if rows == 4 else "fail_on_recompile"):
            results = function(x, state, scale)
        assert_same(results, ((x + 1) * scale - 1, (x + 1).view(-1, 2).sum(-1).double()))
        assert_same(state, (x + 1) * scale + 1)
    assert len(pair._in_graphs) == len(accumulate._in_graphs) == 1


def test_slices_and_branches_under_dynamic_shapes():
    def windows(x):
        return x[-16:] * 2, x[:64] + 1, x[len(x) // 2 :], x.sum(0 if len(x) > 6 else 1)

    fused = hf.fuse(windows)
    function = compiled(lambda x: fused(x), dynamic=True, backend="aot_eager")
    for length in 5, 7, 40, 100, 6:
        x = randn(length, 3)
        assert_same(function(x), windows(x))


def test_a_write_a_numpy_scalar_a_global_and_a_gradient():
    gain = 2

    @hf.fuse
    def store(cache, slots, x, scale):
        return hf.scatter(cache, slots, x * scale * gain)

    function = compiled(lambda *given: store(*given)[0] + 1)
    slots, x = torch.tensor([3, 0], device=DEVICE), randn(2, 4)
    for gain in 2, 3:
        cache = torch.zeros(5, 4, device=DEVICE)
        assert_same(function(cache, slots, x, np.float64(0.5)), x[1] * gain / 2 + 1)
        assert_same(cache, torch.zeros_like(cache).index_copy(0, slots, x * gain / 2))
    with pytest.raises(RuntimeError, match=r"torch\.compiler\.disable"):
        function(cache, slots, x.requires_grad_(), np.float64(0.5))


def gradient_of(function, x):
    return torch.autograd.grad(function(x).square().sum(), x)


def test_gradients_in_a_compiled_graph_follow_each_calls_own_trace():
    gain = 2.0
    fused = hf.fuse(lambda x, scale: (hf.sin(x) * gain * scale, x.detach() + 1))
    function = compiled(lambda x, scale: torch.add(*fused(plain(x), scale)), dynamic=True)
    calls = []
    for rows, gain, scale in (4, 2.0, 0.5), (6, 3.0, 0.25), (9, 3.0, 2.0):
        x = randn(rows, 4).requires_grad_()
        calls.append((x, function(x, scale), 2 * gain * scale * (2 * x + 1).cos()))
    for x, result, want in calls:
        assert_same(torch.autograd.grad(result.sum(), x)[0], want)


def test_an_exported_program_trains():
    fused = hf.fuse(lambda x: hf.abs(x).clamp(max=1) * x.detach())
    x = torch.tensor([-2.0, -1, 0, 0.5], device=DEVICE, requires_grad=True)
    with torch.no_grad():
        program = torch.export.export(Calling(fused), (x.detach(),))
    assert_same(gradient_of(program.module(), x), gradient_of(lambda x: x.abs().clamp(max=1) * x.detach(), x))
    assert_same(gradient_of(torch.export.export(Calling(fused), (x,)).module(), x), gradient_of(fused, x))
    with pytest.raises(Exception, match="trace the backward pass"):
        gradient_of(compiled(program.module(), backend="aot_eager"), x)


@torch.no_grad()
def test_a_method_sees_a_weight_that_the_graph_has_just_changed():
    class Gain(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(4, device=DEVICE))

        @hf.fuse
        def scale(self, x):
            return x * self.weight

        @hf.fuse
        def scale_by_our_names(self, x):
            return hf.multiply(x, self.weight)

    module, x = Gain(), randn(4)
    assert_same(compiled(lambda x: (module.weight.add_(1), module.scale(x))[1])(x), x * 2)
    assert_same(
        compiled(lambda x: (module.weight.add_(1), module.scale_by_our_names(x))[1], fullgraph=False)(x),
        x * 3,
    )
    assert_same(torch.export.export(Calling(module.scale_by_our_names), (x,)).module()(-x), -x * 3)


@pytest.mark.parametrize("fused", [plain, with_our_names])
def test_other_tracers_record_no_constant(fused):
    from torch.fx.experimental.proxy_tensor import make_fx

    x, y = randn(3, 4), randn(3, 4)
    want, model = fused(y) * y, Calling(lambda x: fused(x) * x)
    assert_same(make_fx(model)(x)(y), want)
    assert_same(torch.export.export(model, (x,)).module()(y), want)
    assert_same(torch.export.export(model, (x,), strict=True).module()(y), want)


def test_vmap_and_jit_trace_are_followed_or_refused():
    x = randn(3, 4)
    plain(x), with_our_names(x)
    assert_same(torch.vmap(plain)(x), x * 2 + 1)
    with pytest.raises(TypeError, match="vmap"):
        torch.vmap(with_our_names)(x)
    assert_same(torch.jit.trace(Calling(plain), x, check_trace=False)(-x), 1 - x * 2)
    with pytest.raises(TypeError, match="jit"):
        torch.jit.trace(Calling(with_our_names), x)


def test_a_saved_export_carries_its_graph(tmp_path):
    program = torch.export.export(Calling(lambda x: with_our_names(plain(x))), (randn(3, 4),))
    torch.export.save(program, tmp_path / "model.pt2")
    script = "import sys, torch, hipfuse\n"
    script += "x = torch.full((3, 4), -1.0, device=sys.argv[2])\n"
    script += "print(torch.export.load(sys.argv[1]).module()(x)[0].tolist())"
    printed = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "model.pt2", DEVICE], text=True, timeout=300
    )
    assert printed.splitlines()[-1] == "[3.0, 4.0, 5.0, 6.0]"
