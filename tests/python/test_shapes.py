"""Shapes and integers that change from call to call."""

import os

import hipfuse as hf
import numpy as np
import pytest
from support import kernels_compiled, normal, same


def norm_of_rows(x):
    rows = x.reshape(-1, 8)
    return rows / np.sqrt((rows * rows).mean(-1, keepdims=True))


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x: x[1:] - x[:-1], lambda n: [(n,)]),
        (lambda past, new: np.concatenate([past, new], axis=1), lambda n: [(2, n, 4), (2, 1, 4)]),
        (norm_of_rows, lambda n: [(n, 3, 8)]),
        (lambda x: x.sum(0) / x.shape[0], lambda n: [(n, 5)]),
        (lambda x: x.sum(0) / len(x), lambda n: [(n, 6)]),
    ],
)
def test_200_lengths_share_a_trace_and_a_few_kernels(function, shapes):
    fused, before = hf.fuse(function), kernels_compiled()
    for step in range(200):
        arrays = [normal(*shape) for shape in shapes(2 + step + step * step // 15)]
        same(fused(*arrays), function(*arrays), None)
    assert len(fused._calls) == 2
    assert kernels_compiled() - before <= 8


def test_an_int_that_changes_is_given_at_run_time():
    def update(x, cache, step):
        cache[step % 7] = x
        return x / (1 - 0.9**step) + step, cache[: step % 7 + 1].sum(0)

    fused, x, ours, theirs = hf.fuse(update), normal(4), normal(7, 4), normal(7, 4)
    for step in range(1, 500):
        same(fused(x, ours, step), update(x, theirs, step), None)
    same(ours, theirs)
    assert len(fused._calls) <= 5


def test_a_branch_on_a_dim_becomes_a_guard():
    def function(x):
        return x[-8:] * 2 if x.shape[0] > 8 else x + 1

    fused = hf.fuse(function)
    for rows in [*range(14), 100, 3]:
        same(fused(normal(rows, 2)), function(normal(rows, 2)))
    assert len(fused._calls) <= 5


def test_what_needs_a_fixed_dim_still_runs_when_it_changes():
    def function(x):
        return x[np.arange(len(x)) % 2 == 0] * (len(x) / x.sum())

    fused = hf.fuse(function)
    for length in 3, 4, 5:
        same(fused(normal(length)), function(normal(length)), None)


def test_what_a_function_remembers_is_bounded():
    fused, x = hf.fuse(lambda x, label: x + 1), normal(3)
    for label in range(300):
        fused(x, str(label))
    assert len(fused._calls) == 256


def other_axis(x, axis):
    return (axis + 1) % x.ndim


STEPS = [
    lambda x, axis, k: x[(slice(None),) * axis + (slice(k, None),)],
    lambda x, axis, k: x[(slice(None),) * axis + (slice(-k - 1, None),)],
    lambda x, axis, k: x[(slice(None),) * axis + (slice(None, -k or None, 2),)],
    lambda x, axis, k: x[(slice(None),) * axis + (slice(x.shape[axis] // 2),)],
    lambda x, axis, k: np.flip(x, axis) + x,
    lambda x, axis, k: np.concatenate([x, x * 2], axis),
    lambda x, axis, k: np.concatenate([x.sum(axis, keepdims=True), x], axis),
    lambda x, axis, k: np.stack([x, -x], -1).reshape(*x.shape[:-1], 2 * x.shape[-1]),
    lambda x, axis, k: np.swapaxes(x, axis, other_axis(x, axis)),
    lambda x, axis, k: x.reshape(x.shape[0] * x.shape[1], 1, *x.shape[2:]),
    lambda x, axis, k: x.reshape(x.shape[::-1]),
    lambda x, axis, k: x - x.sum(axis, keepdims=True),
    lambda x, axis, k: np.cumsum(x, axis),
    lambda x, axis, k: np.roll(x, k + 1, axis),
    lambda x, axis, k: np.roll(x, x.shape[axis] // 2, axis),
    lambda x, axis, k: np.pad(x, [(k, 1) if at == axis else (0, 0) for at in range(x.ndim)]),
    lambda x, axis, k: np.pad(x, k + 1, ["edge", "reflect", "wrap"][k]) if x.size else x,
    lambda x, axis, k: np.take(x, np.arange(x.shape[axis]) * 3 % max(x.shape[axis], 1), axis),
    lambda x, axis, k: x * x.shape[axis] + np.arange(x.shape[-1]),
    lambda x, axis, k: np.repeat(x, 2, axis),
    lambda x, axis, k: np.tril(x, k - 1),
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("HIPFUSE_TEST_GRAPHS", "6"))))
def test_random_views_at_changing_shapes(seed):
    random = np.random.default_rng(seed)
    rank = int(random.integers(2, 4))
    steps = [(random.choice(STEPS), int(random.integers(rank)), int(random.integers(3))) for _ in range(3)]

    def function(x):
        for step, axis, k in steps:
            x = step(x, axis, k)
        return x + 0

    fused, order = hf.fuse(function), random.permutation(rank)
    for least in 5, 4, 4, 4, 2:
        shape = random.integers(least, 10, rank)
        x = random.integers(-9, 9, shape + seed % 2, np.int32)[tuple(map(slice, shape))].transpose(order)
        same(fused(x), function(x))
