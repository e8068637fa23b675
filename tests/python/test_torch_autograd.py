"""Fused calls as nodes of PyTorch's autograd."""

import gc
import weakref

import hipfuse as hf
import pytest
from torch_support import DEVICE, F, assert_same, counting, randint, randn, seed, torch

nn = torch.nn
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def fresh():
    seed(0)


def leaf(*shape, dtype=torch.float32):
    return randn(*shape, dtype=dtype).requires_grad_()


def assert_trains_alike(function, *leaves, around=lambda call, *given: call(*given), fused=None):
    """`around` makes the call. Gives the same results, which require the same gradients and have them."""

    def outcome(call):
        seed(1)
        results = around(call, *leaves)
        results = results if isinstance(results, tuple) else (results,)
        outputs = [each for each in results if each.requires_grad]
        seeds = [randn(*each.shape, dtype=each.dtype) for each in outputs]
        wanted = [each for each in leaves if each.requires_grad]
        gradients = torch.autograd.grad(outputs, wanted, seeds, allow_unused=True)
        flags = [each.requires_grad for each in results]
        return results, flags, [None if each is None else each.contiguous() for each in gradients]

    assert_same(outcome(fused or hf.fuse(function)), outcome(function))


def scaled(x, w):
    return x.sin() * w


fused_scaled = hf.fuse(scaled)


def rms_norm(x, w, eps):
    return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + eps) * w


def test_a_norm_keeps_its_inputs_and_one_number_a_row_as_shapes_and_floats_change():
    (fused, traces), w = counting(rms_norm), leaf(8)
    for rows, eps in (3, 0.5), (5, 0.25), (7, 2.0), (9, 1.0):
        x = leaf(rows, 8)
        assert_trains_alike(rms_norm, x, w, around=lambda call, x, w, eps=eps: call(x, w, eps), fused=fused)
    result = fused(x, w, 1.0)
    assert [each.shape for each in result.grad_fn.saved_tensors] == [(9, 8), (8,), (9, 1)]
    assert (len(traces), len(result.grad_fn.function._calls)) == (2, 2)


def cross_entropy_by_hand(x, labels):
    peak = x.max(-1, keepdim=True).values
    return (
        (x - peak).exp().sum(-1).log() + peak[:, 0] - x[torch.arange(len(x), device=DEVICE), labels]
    ).mean()


@pytest.mark.parametrize("loss", [F.cross_entropy, cross_entropy_by_hand])
def test_a_cross_entropys_backward_pass_is_one_sweep(loss):
    result = hf.fuse(loss)(leaf(4, 512), randint(0, 512, 4))
    node = result.grad_fn
    assert "in 1 kernel, 0 B of workspace" in (
        plan := node.function.explain(frozenset(), *node.saved_tensors, result)
    )
    assert "kernel 0: pointwise" in plan


def test_a_backward_pass_with_no_tensor_that_shows_the_shape():
    def function(x):
        return x[1:].sum(0) / len(x)

    fused = hf.fuse(function)
    for rows in 3, 5, 7, 9:
        assert_trains_alike(function, leaf(rows, 8), fused=fused)


def test_double_backward_through_what_was_kept():
    def function(x, w):
        y = x * 1
        y.mul_(w)
        return (y.exp().sum(0) * w).log1p().nan_to_num()

    def twice(call, x, w):
        return torch.autograd.grad(call(x, w).square().sum(), (x, w), create_graph=True)

    assert_trains_alike(function, leaf(8), leaf(8).detach().abs().requires_grad_(), around=twice)


def test_parameters_of_a_module_and_of_a_closure():
    module, shift, x = nn.PReLU(device=DEVICE), leaf(8), randn(8)

    def function(x):
        return module(x + shift)

    assert_trains_alike(function, module.weight, shift, around=lambda call, *_: call(x))


def test_a_functional_call_uses_the_parameters_that_it_is_given():
    module, x = nn.PReLU(device=DEVICE), -randn(8).abs()
    own = module.weight

    def function(w, _):
        return module(x) * torch.func.functional_call(module, {"weight": w}, (x,)) + module(x + 1)

    fused = hf.fuse(function)
    for _ in range(2):
        assert_trains_alike(function, leaf(1), own, fused=fused)
    assert module.weight is own


def test_a_buffer_that_was_just_assigned_is_among_the_buffers():
    (module := nn.Module()).register_buffer("state", randn(8))

    def function(x):
        module.state = x * 2
        return sum(module.buffers()) * x

    assert_trains_alike(function, leaf(8))


def test_a_constant_from_inference_mode():
    with torch.inference_mode():
        shift = randn(8)
    assert_trains_alike(lambda x: (x + shift).exp(), leaf(8))


def test_only_the_gradients_that_are_needed():
    x, w = leaf(8), randn(8)
    assert len(fused_scaled(x, w).grad_fn.next_functions) == 1
    first, _, position = hf.fuse(lambda x, w: (x + 1, w.exp(), x.argmax()))(x, w.requires_grad_())
    assert not position.requires_grad
    given = randn(8)
    dx, dw = torch.autograd.grad(first, (x, w), given, allow_unused=True)
    assert dw is None and dx.data_ptr() == given.data_ptr()

    x, w, given = leaf(2**16), leaf(2**16), randn(2**16)
    result, made = hf.fuse(scaled)(x, w), []
    result.grad_fn.register_hook(lambda gradients, _: made.append([each is not None for each in gradients]))
    torch.autograd.grad(result, w, given, retain_graph=True)
    result.backward(given, inputs=[x], retain_graph=True)
    result.backward(given)
    assert made == [[False, True], [True, False], [True, True]]


def test_what_is_detached_or_computed_with_gradients_off():
    def function(x, twin):
        with torch.no_grad():
            before, view = x * 2, x[:]
        y = x * before
        with torch.no_grad():
            after = y + 1
            y += 1
        y.data.mul_(2)
        y[2:4] = y.detach()[2:4]
        z = (x + 1).detach()
        z += x * x
        return y * after + z + view * x.detach() + twin * torch.tensor(x), after, x.detach()[1:], x[1:]

    assert_trains_alike(function, leaf(8), around=lambda call, x: call(x, x.detach()))
    assert_trains_alike(
        lambda x: x * x[0].item() * torch.tensor([x[2]], device=DEVICE) + max(x[1], -9.0) * x, leaf(8)
    )


def test_with_gradients_off_outside():
    x, w = leaf(8), leaf(8)
    for mode in torch.no_grad, torch.enable_grad, torch.inference_mode, torch.enable_grad:
        with mode():
            assert fused_scaled(x, w).requires_grad == (mode is torch.enable_grad)


def test_writes_to_arguments_and_views_of_results():
    def function(state, buffer, w):
        state.mul_(state.clone() * w)
        buffer[2:] = w[2:] * 3
        both = state + w
        return both[:4], both[4:], state[1:]

    def around(call, x, w):
        base, buffer = torch.cat([x, x]), torch.zeros_like(w)
        results = call(base[4:12], buffer, w)
        return *results, base, buffer

    assert_trains_alike(function, leaf(8), leaf(8), around=around)


def test_returned_views_between_complex_numbers_and_their_parts():
    def function(x, z):
        turned = torch.view_as_real(torch.view_as_complex(x) * z).flatten()
        return turned[:4], turned[4:], torch.view_as_complex(x), torch.view_as_real(z), z.view(x.dtype) * 2

    assert_trains_alike(function, leaf(4, 2), leaf(4, dtype=torch.complex64))


def test_gradients_that_arrive_without_plain_memory():
    def penalty(call, x, w):
        return torch.autograd.grad(call(x, w).abs().sum(), x, create_graph=True)

    x, w = leaf(4, 8), leaf(8)
    assert_trains_alike(scaled, x, w, around=penalty, fused=fused_scaled)
    rows = randint(0, 4, 3)
    got, want = (
        torch.autograd.grad(F.embedding(rows, call(x, w), sparse=call is fused_scaled).sum(), (x, w))
        for call in (fused_scaled, scaled)
    )
    assert_same(got, want)


def test_double_backward_through_a_write():
    def twice(call, x):
        return torch.autograd.grad(call(x * 1).sum(), x, create_graph=True)

    assert_trains_alike(lambda x: x.sin_(), leaf(8), around=twice)


def test_running_statistics_get_no_history():
    module = nn.BatchNorm1d(8, device=DEVICE)
    assert_trains_alike(lambda x, *_: module(x), leaf(3, 8), module.weight, module.bias)
    assert not module.running_mean.requires_grad


def test_a_change_to_a_saved_tensor_is_noticed():
    x, w = leaf(8), randn(8)
    result = fused_scaled(x, w)
    w += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_a_gradient_has_the_type_and_memory_order_of_its_tensor():
    x, w = randn(8, 4, dtype=torch.bfloat16).T.requires_grad_(), leaf(8)
    with torch.autocast(DEVICE, torch.bfloat16):
        got, want = (torch.autograd.grad(call(x, w).sum(), (x, w)) for call in (fused_scaled, scaled))
    torch.testing.assert_close(got, want, rtol=0.03, atol=0.03)
    assert got[0].stride() == x.stride()


@pytest.mark.parametrize("use_reentrant", [None, False, True])
def test_dropout_has_one_mask_under_checkpointing_too(use_reentrant):
    from torch.utils.checkpoint import checkpoint

    fused, x = hf.fuse(lambda x: F.dropout(x, 0.5)), torch.ones(64, device=DEVICE, requires_grad=True)
    result = fused(x) if use_reentrant is None else checkpoint(fused, x, use_reentrant=use_reentrant)
    fused(x)
    result.backward(torch.ones_like(x))
    assert_same(x.grad, result.detach())
    assert 0 < x.grad.count_nonzero() < 64


def test_hipfuses_own_gradient_is_differentiable():
    x, w = leaf(8), leaf(8)
    penalty = hf.grad(lambda x: scaled(x, w).sum())
    assert_trains_alike(lambda x, w: x.cos() * w, x, w, fused=lambda x, _: penalty(x))
    with torch.no_grad():
        assert_same(penalty(x), x.cos() * w)


def test_nothing_outlives_the_graph():
    x = leaf(8) * 1
    gc.disable()
    try:
        result = hf.fuse(scaled)(x, x)
        kept = weakref.ref(x), weakref.ref(result)
        del x, result
        assert [each() for each in kept] == [None, None]
    finally:
        gc.enable()


class Reversed(torch.autograd.Function):
    forward = staticmethod(lambda _, x: x)
    backward = staticmethod(lambda _, gradient: -gradient)


def test_what_has_no_right_gradient_is_refused():
    x, w = randn(8), leaf(8)
    before = w.detach().clone()
    for message, call in [
        ("out=", lambda: fused_scaled(x, w, out=x.clone())),
        ("out=", lambda: fused_scaled(x, x, out=w)),
        ("leaf", lambda: hf.fuse(lambda w: w.mul_(2))(w)),
        ("leaf", lambda: hf.fuse(lambda w, i: hf.scatter(w, i, 0))(w[1:], randint(0, 7, 2))),
        ("autograd.Function", lambda: hf.fuse(lambda w: Reversed.apply(w))(w)),
        ("autograd.Function", lambda: hf.fuse(lambda w: Reversed.apply(w * 2) + 1)(w)),
        ("hipfuse.grad", lambda: hf.fuse(lambda w: w.sum().backward())(w)),
        ("enable_grad", torch.no_grad()(lambda: hf.fuse(torch.enable_grad()(scaled))(x, w))),
    ]:
        with pytest.raises(RuntimeError, match=message):
            call()
    assert_same(w.detach(), before)
    with pytest.raises(RuntimeError, match="retain_grad"):
        hf.fuse(lambda w: (w * 2).retain_grad())(w)
    with pytest.raises(RuntimeError, match="no native_batch_norm"):
        hf.fuse(lambda x: torch.native_batch_norm(x, None, None, None, None, True, 0.1, 0.1))(randn(3, 8))
    with pytest.raises(ValueError, match="a and b overlap"):
        hf.fuse(lambda a, b: a.mul_(2) + b)(y := w * 1, y[:])
    with pytest.raises(TypeError, match="batch of gradients"):
        torch.autograd.functional.jacobian(lambda w: fused_scaled(x, w), w, vectorize=True)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(RuntimeError, match="forward-mode"):
        fused_scaled(x, torch.autograd.forward_ad.make_dual(x.clone(), x))
