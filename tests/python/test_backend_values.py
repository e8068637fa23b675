"""The torch.compile back end: rounding, what stays in ATen, gradients and writes."""

import logging
import weakref

import backend_programs
import hipfuse as hf
import pytest
from torch_support import DEVICE, F, assert_same, rand, randint, randn, torch

from backend_support import agree, compiled_by_us, gradients_agree  # isort: skip
from hipfuse._backend import kernels, recipes, uses

pytestmark = pytest.mark.usefixtures("plans")
nn = torch.nn
REPORT = uses._report  # before `planning` makes it an error


def test_each_operation_rounds_as_in_eager():
    def chain(x, y):
        return (x * y + x) * 0.3 - y

    x, y = randn(300, dtype=torch.bfloat16), randn(300, dtype=torch.bfloat16)
    assert torch.equal(compiled_by_us(chain)(x, y), chain(x, y))
    assert torch.equal(compiled_by_us(lambda x, y: x.ldexp(y))(x, y), x.ldexp(y))


def test_what_we_lack_stays_in_aten_and_is_logged(plans, caplog):
    with caplog.at_level(logging.INFO, "hipfuse"):
        agree(lambda x: (x * 2).sort(0).values.t().exp().as_strided((2, 2), (1, 2), 1) + 1, randn(4, 3))
    assert plans.calls == ["sort"]
    assert "aten.sort" in caplog.text and "no such operation" in caplog.text


@pytest.mark.parametrize(
    "stage", [(recipes, "lower"), (kernels._native, "Routine")], ids=["lower", "compile"]
)
def test_a_region_that_is_refused_runs_in_aten_and_is_logged(stage, monkeypatch, caplog):
    real = getattr(*stage)

    def refuse(given, *rest):
        if isinstance(given, recipes.Recipe) and len(given.operations) == 1:
            return real(given, *rest)
        raise ValueError("too hard")

    def parts(x, w):
        a, b = F.layer_norm(x @ w, (8,))[:, 1:].chunk(2, -1)
        return (a.sin() * b / x.shape[1]).transpose(0, 1).reshape(-1, 4) @ w[:4]

    def lists(a, b):
        torch._foreach_addcmul_([a], [b], torch._foreach_maximum([b], 0.25), -0.5)
        return torch._foreach_norm([a, b]), F.dropout(b, 1e-12).shape

    monkeypatch.setattr(*stage, refuse)
    monkeypatch.setattr(uses, "_report", REPORT)
    monkeypatch.setattr(kernels, "_by_recipe", {})
    gradients_agree(parts, randn(3, 5, 8), randn(8, 8), dynamic=stage[1] == "lower")
    for function in _swap, _old_and_new, lists:
        agree(function, randn(4, 4), randn(4, 4))
    agree(_by_index, randn(2, 3, 16, 4), randn(3, 1, 4), torch.tensor([5], device=DEVICE))
    assert "stays in ATen: too hard" in caplog.text


def test_a_size_that_depends_on_the_data():
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True, capture_scalar_outputs=True):
        agree(lambda x: (x[x + 1 > 1].view(-1, 1) * 2).sum() + (x + 1).argmax().item(), randn(9))


def test_results_share_memory_only_as_in_eager():
    x = randn(4)
    copied, first, second, same = compiled_by_us(lambda x: (x.clone(), x + 1, x + 1, x[1:]))(x)
    assert len({each.data_ptr() for each in (x, copied, first, second)}) == 4
    assert same.data_ptr() == x[1:].data_ptr()


def test_an_operator_whose_strides_are_not_as_traced():
    @torch.library.custom_op("hipfuse_tests::column_major", mutates_args=())
    def column_major(x: torch.Tensor) -> torch.Tensor:
        return x.t().contiguous().t()

    column_major.register_fake(lambda x: x.new_empty(x.shape))
    x = randn(3, 4)
    assert torch.equal(compiled_by_us(lambda x: column_major(x) + 1)(x), x + 1)


def test_an_operator_whose_type_is_not_as_traced():
    @torch.library.custom_op("hipfuse_tests::narrower", mutates_args=())
    def narrower(x: torch.Tensor) -> torch.Tensor:
        return x.half()

    narrower.register_fake(torch.empty_like)
    run = compiled_by_us(lambda x: (narrower(x) + x, narrower(x[0]) + x))
    x = torch.arange(4.0, device=DEVICE)
    assert_same(run(x + 1), (2 * x + 2, x + 2))


def test_a_copy_keeps_its_own_storage_for_what_counts_from_the_start_of_that():
    def copies(x):
        written = x[2:].clone()
        written.as_strided((2,), (2,), 1).add_(1)
        read = torch.as_strided_copy(x[3:].clone(), (2,), (2,), 1)
        return written * 2, read, x[1:].clone().as_strided((2,), (2,), 1) + 1

    agree(copies, randn(8))


def test_a_fused_function_inside_a_compiled_one():
    fused = hf.fuse(lambda x: x * x + 1)
    agree(lambda x: fused(x + 1) * 2, randn(5))


@pytest.mark.skipif(DEVICE != "cpu", reason="a GPU reports these later, or never")
def test_errors_in_the_data_are_raised():
    with pytest.raises(IndexError):
        compiled_by_us(lambda x, at: F.embedding(at, x) + 1)(randn(3, 2), torch.tensor([3]))
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        compiled_by_us(lambda x: x // (x - 1))(torch.tensor([1, 2]))


def test_an_unknown_mode_is_refused():
    with pytest.raises(Exception, match="reduce-overhead"):
        compiled_by_us(torch.sin, mode="fast")(randn(2))


def test_any_outputs_may_go_unused_and_a_graph_may_be_kept():
    def outputs(x, w):
        hidden = (x @ w).sin()
        return hidden.sum(), hidden * 2, hidden @ w

    x, w, run = randn(4, 4).requires_grad_(), randn(4, 4).requires_grad_(), compiled_by_us(outputs)
    ours, theirs = run(x, w), outputs(x, w)
    for used, keeps in ([0], True), ([1], True), ([0, 1, 2], True), ([0], False):
        got, want = (
            torch.autograd.grad(sum(each[at].sum() for at in used), [x, w], retain_graph=keeps)
            for each in (ours, theirs)
        )
        torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "other",
    [lambda x: x[:0].exp(), lambda x: x[x > 0].exp(), lambda x: torch.complex(x, x).conj()],
    ids=["empty", "sized by the data", "conjugate"],
)
def test_an_unused_output_may_be_of_any_kind(other):
    x = randn(4).requires_grad_()
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        loss, _ = compiled_by_us(lambda x: (x.sin().sum(), other(x)))(x)
    torch.testing.assert_close(torch.autograd.grad(loss, x)[0], x.cos())


def _reads_then_moves(x, state):
    result = x * state.exp() + x * state.t()[1:].clone().sum(0) * (state * 2)
    state.add_(1)
    return result


@pytest.mark.parametrize("tracked", [False, True])
def test_a_gradient_uses_what_an_input_held_before_it_was_written_to(tracked):
    def gradient(run):
        x = torch.linspace(0, 1, 9, device=DEVICE).view(3, 3).requires_grad_()
        return torch.autograd.grad(run(x, x * 2 if tracked else x.detach() * 2).sum(), x)

    torch.testing.assert_close(gradient(compiled_by_us(_reads_then_moves)), gradient(_reads_then_moves))


def test_a_hook_may_narrow_what_is_saved():
    x, run = torch.arange(8.0, device=DEVICE, requires_grad=True), compiled_by_us(lambda x: (x * x).sum())
    run(x)
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: tensor.half(), lambda tensor: tensor):
        loss = run(x)
    assert torch.equal(torch.autograd.grad(loss, x)[0], 2 * x)


def test_a_backward_pass_ignores_an_autocast_that_its_forward_pass_lacked():
    def loss(x):
        return (x.sin() @ x).sum()

    x = randn(16, 16).requires_grad_()
    ours, want = compiled_by_us(loss)(x), torch.autograd.grad(loss(x), x)
    with torch.autocast(DEVICE, torch.bfloat16):
        got = torch.autograd.grad(ours, x)
    torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "dtype, lazy",
    [(torch.float32, torch._neg_view), (torch.complex64, torch.conj), (torch.float32, None)],
    ids=["negative", "conjugate", "zero"],
)
def test_a_tangent_whose_memory_is_not_its_value(dtype, lazy):
    x = torch.randn(4, dtype=dtype, device=DEVICE, requires_grad=True)
    tangent = lazy(x.detach()) if lazy else torch._efficientzerotensor(4, device=DEVICE)
    (got,) = torch.autograd.grad(compiled_by_us(lambda x: x * 2)(x), x, tangent)
    torch.testing.assert_close(got, 2 * tangent.clone())


def test_cross_entropy_with_weights_and_ignored_targets():
    target, weight = torch.tensor([1, -100, 4, 0], device=DEVICE), rand(5)
    gradients_agree(lambda x: F.cross_entropy(x, target, weight), randn(4, 5))


def test_an_embedding_with_tied_weights_is_added_onto_its_other_gradient(plans):
    tokens = randint(0, 6, 2, 5)
    gradients_agree(lambda table: F.embedding(tokens, table) @ table.t(), randn(6, 4))
    assert "embedding_dense_backward" not in [node.name for node in plans[1].graph.nodes]


def test_the_backward_pass_frees_what_it_has_used():
    alive = []

    @torch.library.custom_op("hipfuse_tests::look", mutates_args=())
    def look(x: torch.Tensor) -> torch.Tensor:
        alive.append([each() is not None for each in saved])
        return x.clone()

    def keep(tensor):
        saved.append(weakref.ref(tensor.untyped_storage()))
        return tensor

    look.register_fake(torch.empty_like)
    look.register_autograd(lambda _, grad: look(grad))
    saved, run = [], compiled_by_us(lambda x: look(x).sort().values.sum())
    run(x := randn(4).requires_grad_())
    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        loss = run(x)
    loss.backward()
    assert saved and not any(alive[-1])


@pytest.mark.parametrize("checkpoints", [False, True])
def test_dropout_follows_the_seed_and_its_gradient_has_its_mask(plans, checkpoints):
    def twice(x):
        return F.dropout(x.exp(), 0.25), F.dropout(x, 0.25)

    run = compiled_by_us(
        (lambda x: torch.utils.checkpoint.checkpoint(twice, x, use_reentrant=False)) if checkpoints else twice
    )
    x = torch.ones(4000, device=DEVICE, requires_grad=True)
    torch.manual_seed(1)
    (first, second), (later, _) = run(x), run(x)
    torch.manual_seed(1)
    assert (
        torch.equal(run(x)[0], first)
        and not torch.equal(later, first)
        and not torch.equal(first > 0, second > 0)
    )
    assert abs((first == 0).float().mean() - 0.25) < 0.04
    torch.testing.assert_close(torch.autograd.grad((first + second).sum(), x)[0], first + second)
    assert checkpoints or plans.calls == ["randint"]


def test_a_checkpointed_block_saves_only_its_inputs(plans):
    def block(x, w):
        return F.gelu(F.layer_norm(x @ w, (8,))) @ w

    gradients_agree(
        lambda x, w: torch.utils.checkpoint.checkpoint(block, x, w, use_reentrant=False),
        randn(4, 8),
        randn(8, 8),
    )
    assert len(plans[0].graph.outputs) == 3


def _by_slice(cache, new, at):
    cache[1, :, 2:3] = new
    return cache[1].sum(1)


def _by_index(cache, new, at):
    cache[0].index_copy_(1, at, new)
    cache[1, :, at] = new * 2
    return cache[0] @ cache[1].mT, cache


@pytest.mark.parametrize("update", [_by_slice, _by_index])
def test_a_cache_is_updated_without_a_copy(plans, update):
    agree(update, cache := randn(2, 3, 16, 4), randn(3, 1, 4), torch.tensor([5], device=DEVICE))
    assert set(plans.calls) <= {"bmm"}
    for node in (node for region in plans.regions for node in region.outputs):
        assert node.count < cache[0].numel() or (
            node.name == "copy_" and node.args[1].name.startswith("index_")
        )


def _swap(a, b):
    old = a.clone()
    a.copy_(b.t())
    b.copy_(old)


def _old_and_new(a, b):
    old = a * 2
    a[0] = b[1]
    return (a @ b) + old


def _transposed_onto_itself(a, b):
    a.copy_(a.t() + b)


def _returned_and_written(a, b):
    a.copy_(result := a.slice_scatter(b[:1], 0, 0, 1))
    return result, result.add(1)


def _seen_as_integers(a, b):
    bits = a.view(torch.int32) + 1
    a.mul_(2)
    return bits + (b @ a).int()


@pytest.mark.parametrize("function", [_swap, _old_and_new, _transposed_onto_itself, _seen_as_integers])
def test_writes_keep_their_order_with_reads(function):
    agree(function, randn(4, 4), randn(4, 4))


@pytest.mark.parametrize("seed", range(8))
def test_a_random_program_of_views_and_writes(seed):
    assert any(map(backend_programs.check, range(10 * seed, 10 * seed + 10)))


def test_scaled_updates_are_fused(plans):
    def update(a, b):
        a.addcmul_(b, b, value=0.5).addcdiv_(b, b.exp(), value=-2)

    agree(update, randn(4), randn(4))
    assert not plans.calls


def test_a_result_that_is_also_written_has_its_own_memory():
    a = randn(4, 4)
    result, _ = compiled_by_us(_returned_and_written)(a, randn(4, 4))
    assert torch.equal(result, a) and result.data_ptr() != a.data_ptr()


@pytest.mark.parametrize("kind, options", [(torch.optim.AdamW, {}), (torch.optim.SGD, {"momentum": 0.9})])
def test_an_optimiser_is_one_region(plans, kind, options):
    def trained(wrap):
        parameters = [nn.Parameter(torch.linspace(-1, 1, count, device=DEVICE)) for count in (6, 6, 10)]
        optimiser = kind(parameters, lr=0.1, foreach=True, **options)
        step = wrap(lambda: optimiser.step())
        for _ in range(3):
            for each in parameters:
                each.grad = each.detach().cos()
            step()
        return parameters

    got, want = trained(lambda step: compiled_by_us(step, fullgraph=False)), trained(lambda step: step)
    torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-4)
    assert not plans.calls and all(len(program.steps) == 1 for program in plans)
