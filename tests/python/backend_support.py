"""What the tests of the torch.compile back end share."""

import contextlib
import copy
import importlib.metadata

import pytest
from torch_support import DEVICE, assert_same, torch

from hipfuse._backend import backend, compiled, uses  # isort: skip
from hipfuse._backend.ir import Node
from torch.utils import _pytree as pytree

if "hipfuse" not in importlib.metadata.entry_points(group="torch_dynamo_backends").names:
    torch._dynamo.register_backend(backend, "hipfuse")  # a build folder has no entry point


def compiled_by_us(function, **options):
    return torch.compile(function, backend="hipfuse", **{"fullgraph": True} | options)


class Plans(list):
    """Programs, in the order that they were planned."""

    @property
    def calls(self):
        steps = (step for program in self for step in program.steps)
        return [step.name for step in steps if isinstance(step, Node) and step.name != "getitem"]

    @property
    def regions(self):
        return [step for program in self for step in program.steps if not isinstance(step, Node)]


def _raise(_kernels, error):
    raise error


@contextlib.contextmanager
def planning():
    """Starts afresh, and without AOTAutograd's cache, which a patched rule would spoil.

    A refused region is an error here, since ATen's right answer would hide it.
    """
    plans, plan = Plans(), compiled.plan
    torch._dynamo.reset()
    with pytest.MonkeyPatch.context() as patch, torch._functorch.config.patch(enable_autograd_cache=False):
        patch.setattr(compiled, "plan", lambda *args: plans.append(plan(*args)) or plans[-1])
        patch.setattr(uses, "_report", _raise)
        yield plans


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


def widened(tree):
    return pytree.tree_map_only(torch.Tensor, lambda x: x.double() if x.is_floating_point() else x, tree)


def distance(got, want):
    return ((got.double() - want.double()).norm() / want.double().norm().clamp_min(1e-12)).item()


def _has_no_effect(name, model, loss_of):
    """Whether float64 finds the parameter's gradient to be zero, as that of a bias before a batch norm is."""
    wide = copy.deepcopy(model).double()
    wide.zero_grad()

    def run(*args, **kwargs):
        args, kwargs = widened((args, kwargs))
        return wide(*args, **kwargs)

    loss_of(run).backward()
    return wide.get_parameter(name).grad.norm() <= 1e-6 * model.get_parameter(name).grad.norm()


def assert_trains_alike(model, loss_of, tolerance=1e-4, **options):
    """One step of two copies gives the same loss, gradients and buffers.

    Where a gradient is exactly zero, eager's is only rounding error, and ours may be any that is no larger.
    """
    twin = copy.deepcopy(model.to(DEVICE))
    want, got = loss_of(model), loss_of(compiled_by_us(twin, **options))
    want.backward()
    got.backward()
    assert got.dtype == want.dtype and distance(got, want) <= tolerance
    floor = max(each.grad.norm() for each in model.parameters() if each.grad is not None) * 1e-2
    for (name, theirs), ours in zip(model.named_parameters(), twin.parameters(), strict=True):
        assert (ours.grad is None) == (theirs.grad is None), name
        if theirs.grad is not None:
            is_close = (ours.grad - theirs.grad).norm() <= tolerance * max(theirs.grad.norm(), floor)
            is_smaller = ours.grad.norm() <= theirs.grad.norm()
            assert is_close or (is_smaller and _has_no_effect(name, model, loss_of)), name
    for (name, theirs), ours in zip(model.named_buffers(), twin.buffers(), strict=True):
        assert distance(ours, theirs) <= tolerance, name
