"""Runs PyTorch's own samples of its operations through the back end, and compares them with eager.

    python tests/python/opinfo.py --jobs 16

It reports each difference in values, types, strides or gradients, and the share of operations that ran
with no call of ATen. DEVICE names the device. PyTorch's samples need the package expecttest.

Two rules cover samples where eager is no standard. Floats that differ from eager's pass if, taken together,
they are no further than eager's from the result in float64. Integer divisors of zero, whose result is
undefined, are replaced by one.
"""

import argparse
import collections
import concurrent.futures
import functools
import multiprocessing
import sys
import warnings
from typing import NamedTuple

from backend_support import backend, planning, widened
from torch_support import DEVICE, memory_order, torch

from torch._dynamo.backends.debugging import aot_eager  # isort: skip
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo import core
from torch.utils import _pytree as pytree

_NAMES = {
    "elementwise": """where lerp clamp addcmul addcdiv masked_fill clone contiguous to nn.functional.gelu
        nn.functional.leaky_relu nn.functional.hardswish nn.functional.glu native_dropout_backward""",
    "reduction": """max min aminmax var_mean std_mean logsumexp cumsum cumprod cummax cummin logcumsumexp
        softmax log_softmax norm dist trace sum_to_size nn.functional.normalize nn.functional.softmin""",
    "view": """view view_as reshape reshape_as ravel flatten unflatten squeeze unsqueeze permute
        transpose t T mT H mH movedim expand expand_as broadcast_to broadcast_tensors narrow narrow_copy
        select slice split split_with_sizes chunk tensor_split hsplit vsplit dsplit unbind diagonal
        unfold as_strided atleast_1d atleast_2d atleast_3d meshgrid cat stack hstack vstack dstack
        column_stack flip fliplr flipud roll rot90 repeat tile tril triu diag diag_embed diagflat
        constant_pad_nd nn.functional.pad view_as_real view_as_complex""",
    "index": """__getitem__ gather take take_along_dim index_select index_add index_copy index_fill index_put
        index_reduce put scatter scatter_add scatter_reduce masked_scatter slice_scatter select_scatter
        diagonal_scatter as_strided_scatter nn.functional.embedding nn.functional.one_hot""",
}
# Their values are random or unset, so only their forms are compared.
_UNSET = """rand bernoulli multinomial normal uniform cauchy exponential geometric dropout rrelu empty resize
    fractional_max_pool _lowrank attention"""
_DIVISIONS = "remainder fmod floor_divide div.floor_rounding div.trunc_rounding __rmod__"
_TOLERANCES = {torch.float64: 1e-7, torch.complex128: 1e-7, torch.float16: 1e-2, torch.bfloat16: 5e-2}


class Outcome(NamedTuple):
    name: str
    group: str
    samples: int
    faults: list[str]
    calls: set[str]  # of ATen, in the forward pass of samples that are not empty


def group_of(op):
    if isinstance(op, core.UnaryUfuncInfo | core.BinaryUfuncInfo) or op.variant_test_name == "binary":
        return "elementwise"
    if isinstance(op, core.ReductionOpInfo):
        return "reduction"
    return next((group for group, names in _NAMES.items() if op.name in names.split()), "other")


OPS = {op.full_name: op for op in op_db}


def _results(run, tensors, differentiates):
    given = [each.detach().requires_grad_(differentiates and each.is_floating_point()) for each in tensors]
    results = list(run(*given))
    ends = [each for each in results if isinstance(each, torch.Tensor) and each.requires_grad]
    if not ends:
        return results, []
    weights = [torch.linspace(-1, 2, x.numel(), device=x.device).view(x.shape).to(x.dtype) for x in ends]
    wanted = [each for each in given if each.requires_grad]
    return results, torch.autograd.grad(ends, wanted, weights, allow_unused=True, materialize_grads=True)


def _through(compiler, function, *tensors):
    """Without Dynamo, which would only hand the same call to the back end."""
    graph = torch.fx.Graph()
    graph.output(
        graph.call_function(function, tuple(graph.placeholder(f"x{at}") for at in range(len(tensors))))
    )
    return compiler(torch.fx.GraphModule({}, graph), tensors)(*tensors)


def _is_as_accurate(ours, theirs, bound, function, tensors, differentiates, at):
    """Whether the elements of result `at` that differ from eager's are at least as near to float64's."""
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return False
    try:
        exact = pytree.tree_leaves(_results(function, widened(tensors), differentiates))[at]
        apart = ~torch.isclose(ours, theirs, rtol=bound, atol=bound, equal_nan=True)
        our_error, their_error = ((each - exact)[apart].norm() for each in (ours, theirs))
    except RuntimeError:  # PyTorch cannot do this in float64
        return False
    return bool(apart.any() and our_error <= their_error and their_error.isfinite())


def _difference(compiler, function, tensors, differentiates, want, dtype, is_unset):
    try:
        got = _results(functools.partial(_through, compiler, function), tensors, differentiates)
        tolerance = _TOLERANCES.get(dtype, 2e-4)
        pairs = zip(pytree.tree_leaves(got), pytree.tree_leaves(want), strict=True)
        for at, (ours, theirs) in enumerate(pairs):
            if is_unset:
                assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
            elif isinstance(theirs, torch.Tensor) and (theirs.is_floating_point() or theirs.is_complex()):
                bound = max(tolerance, _TOLERANCES.get(theirs.dtype, 2e-4))
                try:
                    torch.testing.assert_close(ours, theirs, rtol=bound, atol=bound, equal_nan=True)
                except AssertionError:
                    if not _is_as_accurate(ours, theirs, bound, function, tensors, differentiates, at):
                        raise
            else:
                torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
        for ours, theirs in zip(got[0], want[0], strict=True):
            if isinstance(theirs, torch.Tensor) and theirs.layout is torch.strided and theirs.is_contiguous():
                assert memory_order(ours) == memory_order(theirs), "another memory order"
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
    return ""


def _try_sample(op, sample, dtype):
    """Gives a fault, and the calls of ATen. None if PyTorch cannot run or trace the sample as eager does."""
    if op.full_name in _DIVISIONS.split():
        divisor = sample.input if op.name == "__rmod__" else sample.args[0]
        if isinstance(divisor, torch.Tensor) and not divisor.is_floating_point():
            divisor.masked_fill_(divisor == 0, 1)
    items, tree = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
    tensors = [each for each in items if isinstance(each, torch.Tensor)]

    def function(*given):
        own = iter(given)
        first, args, kwargs = pytree.tree_unflatten(
            [next(own) if isinstance(x, torch.Tensor) else x for x in items], tree
        )
        return tuple(pytree.tree_leaves(op(first, *args, **kwargs)))

    for differentiates in [True] * op.supports_autograd + [False]:
        try:
            want = _results(function, tensors, differentiates)
            break
        except Exception:
            continue
    else:
        return None
    rest = function, tensors, differentiates, want, dtype, any(each in op.name for each in _UNSET.split())
    with planning() as plans:
        fault = _difference(backend, *rest)
    if fault and _difference(aot_eager, *rest):
        return None
    del plans[1:]
    is_empty = any(isinstance(each, torch.Tensor) and not each.numel() for each in (*tensors, *want[0]))
    return fault, set() if is_empty else set(plans.calls) - {"randint"}


def check(name, types, most_samples=None):
    """With `most_samples`, that many for each type, spread evenly."""
    op, count, faults, calls = OPS[name], 0, [], set()
    for dtype in (getattr(torch, each) for each in types):
        if not op.supports_dtype(dtype, DEVICE):
            continue
        torch.manual_seed(0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            samples = list(enumerate(op.sample_inputs(DEVICE, dtype)))
            if most_samples and len(samples) > most_samples:
                samples = [
                    samples[(2 * at + 1) * len(samples) // (2 * most_samples)] for at in range(most_samples)
                ]
            for number, sample in samples:
                if outcome := _try_sample(op, sample, dtype):
                    count, calls = count + 1, calls | outcome[1]
                    faults += [f"{name} {dtype} sample {number}: {outcome[0]}"] if outcome[0] else []
    return Outcome(name, group_of(op), count, faults, calls)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "names", nargs="*", help="operations, as OpInfo names them; by default those of the groups"
    )
    parser.add_argument("--groups", nargs="+", default=list(_NAMES), choices=[*_NAMES, "other"])
    parser.add_argument("--types", nargs="+", default=["float32", "bfloat16", "int64", "bool"])
    parser.add_argument("--samples", type=int, help="the most for each operation and type")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument("--shard", default="0/1", help="as in 2/8, for the third of eight parts")
    options = parser.parse_args()
    part, parts = map(int, options.shard.split("/"))
    names = (options.names or [name for name, op in OPS.items() if group_of(op) in options.groups])[
        part::parts
    ]
    work = functools.partial(check, types=options.types, most_samples=options.samples)
    totals = collections.defaultdict(collections.Counter)
    with concurrent.futures.ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        for outcome in (pool.map if options.jobs > 1 else map)(work, names):
            for fault in outcome.faults:
                print(f"DIFFERS {fault}", flush=True)
            if not outcome.samples:
                print(f"skipped {outcome.name}", flush=True)
            if outcome.calls:
                print(f"in ATen {outcome.name}: {' '.join(sorted(outcome.calls))}", flush=True)
            counts = {
                "samples": outcome.samples,
                "agree": int(not outcome.faults),
                "ours": int(not outcome.calls),
                "all": 1,
            }
            for group in outcome.group, "total":
                totals[group].update(counts if outcome.samples else {"skipped": 1})
    for group, each in sorted(totals.items(), key=lambda item: item[0] == "total"):
        print(
            f"{group}: {each['agree']} of {each['all']} operations agree on {each['samples']} samples, and "
            f"{each['ours'] / max(each['all'], 1):.1%} run in our kernels. "
            f"{each['skipped']} had no sample that PyTorch traces"
        )
    return totals["total"]["agree"] != totals["total"]["all"]


if __name__ == "__main__":
    sys.exit(main())
