import copy
import logging
import os
import runpy
import subprocess
import sys
import textwrap
import weakref
from pathlib import Path

import backend_programs
import hipfuse as hf
import pytest
from torch_support import DEVICE, F, assert_same, needs_gpu, rand, randint, randn, torch

from backend_support import assert_trains_alike, compiled_by_us, distance, planning  # isort: skip
from hipfuse._backend import hardware, kernels, products, recipes, uses

nn = torch.nn
HERE = Path(__file__).parent
REPORT = uses._report  # before `planning` makes it an error


@pytest.fixture(autouse=True)
def plans():
    torch.manual_seed(0)
    with planning() as made:
        yield made


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(hardware, "is_gpu", lambda device: True)
    monkeypatch.setattr(hardware, "is_recent_nvidia", lambda device: True)


def agree(function, *args, **options):
    """On copies of the arguments, which must end up the same too."""
    ours, theirs = copy.deepcopy(args), copy.deepcopy(args)
    assert_same(compiled_by_us(function, **options)(*ours), function(*theirs))
    assert_same(ours, theirs)


def gradients_agree(function, *args, **options):
    def results(run):
        given = [each.detach().clone().requires_grad_(each.is_floating_point()) for each in args]
        result = run(*given)
        return result.detach(), torch.autograd.grad(
            result.square().sum(), [x for x in given if x.requires_grad]
        )

    torch.testing.assert_close(
        results(compiled_by_us(function, **options)), results(function), rtol=1e-4, atol=1e-4
    )


def under_autocast(loss_of):
    return torch.autocast(DEVICE, torch.bfloat16)(loss_of)


# Models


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


# Values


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


# Gradients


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


# Writes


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


# Sizes, processes and captures


def test_sizes_vary_without_a_new_graph(plans):
    def loss(x, w, target):
        hidden = F.layer_norm(x @ w, (8,))[:, 1:] * x.shape[1] ** -0.5
        return F.cross_entropy(torch.cat([hidden, hidden[:, :1]], 1).flatten(0, 1), target) + hidden.var()

    w, compiles = nn.Parameter(randn(8, 8)), []
    run = compiled_by_us(loss, dynamic=True)
    for batch, length in (3, 5), (4, 7), (5, 6), (6, 9):
        x, target = randn(batch, length, 8), randint(0, 8, batch * length)
        got, want = (
            (each := function(x, w, target), *torch.autograd.grad(each, w)) for function in (run, loss)
        )
        torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-4)
        compiles.append(
            sum(len(use.kernels._variants) for program in plans for use in program._uses.values())
        )
    assert len(plans) == 2 and set(plans.calls) == {"mm"} and len(set(compiles)) == 1


@needs_gpu
@pytest.mark.parametrize("trains", [False, True])
def test_reduce_overhead_replays_a_captured_graph(trains):
    model = nn.Sequential(nn.Linear(16, 16), nn.LayerNorm(16), nn.GELU(), nn.Linear(16, 16)).to(DEVICE)
    run = compiled_by_us(model, mode="reduce-overhead")
    for _ in range(4):
        with torch.set_grad_enabled(trains):
            x = randn(8, 16)
            got, want = run(x), model(x)
        assert distance(got, want) < 1e-4
        if trains:
            ours, theirs = (
                torch.autograd.grad(each.square().sum(), model[0].weight)[0] for each in (got, want)
            )
            assert distance(ours, theirs) < 1e-4
            del ours
    manager = torch._inductor.cudagraph_trees.get_manager(torch.cuda.current_device(), False)
    assert manager.new_graph_id().id >= 1 + trains


@needs_gpu
def test_a_replay_draws_new_numbers():
    run, x = (
        compiled_by_us(lambda x: F.dropout(x, 0.5), mode="reduce-overhead"),
        torch.ones(64, device=DEVICE),
    )
    assert len({tuple(run(x).tolist()) for _ in range(5)}) == 5


@needs_gpu
def test_a_tensor_of_the_cpu_goes_along():
    agree(lambda x, scale: x * (scale + 1), randn(8), torch.tensor(2.0))


def test_reduce_overhead_on_the_cpu_runs_without_a_capture(caplog):
    with caplog.at_level(logging.INFO, "hipfuse"):
        agree(lambda x: x + 1, torch.ones(4), mode="reduce-overhead")
    assert "not captured" in caplog.text


def _python(*arguments, **environment):
    paths = os.pathsep.join([str(HERE), *sys.path])
    environment = os.environ | environment | {"PYTHONPATH": paths}
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def test_a_second_process_starts_from_the_caches(tmp_path, monkeypatch):
    program = """
        import hipfuse, torch
        from backend_support import compiled_by_us, DEVICE
        x = torch.linspace(0, 1, 12, device=DEVICE).view(3, 4).requires_grad_()
        run = compiled_by_us(lambda x: (x @ x.t() + x.new_tensor([1.0, 2, 3])).softmax(1)[0, 0])
        run(x).backward()
        result = x.grad.tolist(), torch._dynamo.utils.counters["aot_autograd"]["autograd_cache_hit"]
        print(*result, hipfuse.cache_counts()["compiles"] > 0, sep=";")
    """
    folders = {
        "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "torch"),
        "HIPFUSE_CACHE_DIR": str(tmp_path / "kernels"),
    }
    first, second = (_python("-c", textwrap.dedent(program), **folders).strip().split(";") for _ in range(2))
    assert first[1:] == ["0", "True"] and second == [first[0], "1", "False"]


def test_two_ranks_train_under_ddp_and_fsdp():
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
    ]
    output = _python(
        *launch,
        "--local-addr=127.0.0.1",
        str(HERE / "backend_ranks.py"),
        DEVICE="cpu",
        GLOO_SOCKET_IFNAME="lo",
    )
    assert output.count("agrees") == 2
