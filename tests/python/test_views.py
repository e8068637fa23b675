import hipfuse as hf
import numpy as np
import pytest
from support import assert_close, assert_same, check_against_numpy, normal


def random_subscript(random, shape):
    def part(length):
        if length > 0 and random.random() < 0.15:
            return int(random.integers(-length, length))
        step = int(random.choice([1, 1, 2, 3, -1, -2]))
        start, stop = (
            int(random.integers(-length - 1, length + 2)) if random.random() < 0.3 else None for _ in "ab"
        )
        return slice(start, stop, step)

    parts = [part(length) for length in shape]
    start, stop = sorted(random.integers(0, len(parts) + 1, 2))
    parts[start:stop] = [...]
    if random.random() < 0.3:
        parts.insert(random.integers(0, len(parts) + 1), None)
    return tuple(parts)


def random_view(random, shape, dtype):
    """Has any order of axes, steps, reversals and padding."""
    order = random.permutation(len(shape))
    steps = random.choice([1, 1, 2, -1, -3], len(shape))
    padded = [
        shape[axis] * abs(step) + random.integers(0, 3) for axis, step in zip(order, steps, strict=True)
    ]
    view = (random.standard_normal(padded) * 10).astype(dtype)[
        tuple(slice(None, None, step) for step in steps)
    ]
    return view[tuple(slice(shape[axis]) for axis in order)].transpose(np.argsort(order))


@pytest.mark.parametrize("seed", range(10))
def test_random_views_as_arguments_and_as_out(seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(1, 12, random.integers(1, 5)))
    dtype = [np.float32, np.float64, np.int32][seed % 3]
    x, out = random_view(random, shape, dtype), random_view(random, shape, dtype)
    y = np.broadcast_to(
        random_view(random, [dim if random.random() < 0.6 else 1 for dim in shape], dtype), shape
    )
    axis = int(random.integers(len(shape)))

    def function(x, y):
        return x * y - (x + y).max(axis, keepdims=True)

    memory = out.base.copy()
    assert hf.fuse(function)(x, y, out=out) is out
    assert_same(out, function(x, y))
    changed = out.base != memory
    out[...] = 12345
    assert (out.base[changed] == 12345).all(), "an element outside the view was written"


@pytest.mark.parametrize("seed", range(10))
def test_random_views_of_computed_values(seed):
    random = np.random.default_rng(seed)
    x = random_view(random, random.integers(2, 9, random.integers(2, 5)), np.float32)
    steps, expected = [], x * 2
    for _ in range(3):
        key = random_subscript(random, expected.shape)
        order = tuple(random.permutation(expected[key].ndim).tolist())
        expected = expected[key].transpose(order) + 1
        shape = (
            tuple(random.permutation(expected.shape).tolist()) if random.random() < 0.5 else expected.shape
        )
        expected = expected.reshape(shape)
        steps.append((key, order, shape))

    @hf.fuse
    def function(x):
        x = x * 2
        for key, order, shape in steps:
            x = (x[key].transpose(order) + 1).reshape(shape)
        return x

    assert_same(function(x), expected)


def test_subscripts_give_numpys_shapes():
    random, x = np.random.default_rng(0), normal(4, 1, 5)
    for _ in range(300):
        key, seen = random_subscript(random, x.shape), []
        hf.fuse(lambda value, key=key, seen=seen: seen.append(value[key].shape) or value).graph(x)
        assert seen == [x[key].shape], key


def test_named_views():
    cases = [
        lambda xp, x: x.T + x.mT.swapaxes(0, 1).mT,
        lambda xp, x: xp.permute_dims(x, (1, 2, 0)),
        lambda xp, x: xp.reshape(x, (-1, 4)),
        lambda xp, x: xp.squeeze(xp.expand_dims(x, axis=-2), axis=2),
        lambda xp, x: xp.flip(x, axis=(0, 2)),
        lambda xp, x: xp.broadcast_to(x[0], (5, 3, 4)),
        lambda xp, x: xp.concat([x, -x[:, :1]], axis=1),
        lambda xp, x: xp.stack(list(x), axis=-1),
        (lambda xp, x: hf.indices(x, 1), lambda xp, x: np.indices(x.shape)[1]),
    ]
    check_against_numpy(cases, normal(2, 3, 4), tolerance=0)


def test_a_gather_that_skips_gives_zero_out_of_range():
    x, rows, labels = normal(6, 8), np.int64([5, 0, -1, 6]), np.int32([[7], [0], [3], [3], [1], [2]])
    taken, along = hf.fuse(
        lambda x, rows, labels: (hf.gather(x, rows, out_of_range="skip"), hf.gather(x, labels, axis=1))
    )(x, rows, labels)
    assert_same(taken, np.float32([x[5], x[0], np.zeros(8), np.zeros(8)]))
    assert_same(along, np.take_along_axis(x, labels, 1))


def test_scatter_writes_only_its_slots():
    cache, slots, keys = normal(6, 8, dtype=np.float16), np.int32([4, -1, 1]), normal(3, 8)
    expected = cache.copy()
    expected[[4, 1]] = keys[[0, 2]] * 2
    assert (
        hf.fuse(lambda cache, slots, keys: hf.scatter(cache, slots, keys * 2, out_of_range="skip"))(
            cache, slots, keys
        )
        is cache
    )
    assert_same(cache, expected)

    @hf.fuse
    def clear(cache, slots):
        hf.scatter(cache, slots, 0, out_of_range="skip", unique=True)

    assert clear(cache, slots) is None
    expected[[4, 1]] = 0
    assert_same(cache, expected)


def test_no_axes_and_no_elements():
    f = hf.fuse(lambda x: (x + 1, x.sum()))
    for x in np.array(2.0), np.zeros((0, 3)):
        plus, total = f(x)
        assert_close(plus, x + 1)
        assert_close(total, x.sum())
