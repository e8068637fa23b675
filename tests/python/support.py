import dataclasses

import hipfuse as hf
import numpy as np


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def assert_close(actual, expected, tolerance=2e-5):
    expected = np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual.astype(np.float64), expected.astype(np.float64), tolerance, tolerance)


def assert_same(actual, expected):
    assert_close(actual, expected, 0)


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def kernels_obtained():
    """Counts every kernel that a build asked for, so that a warm cache hides nothing."""
    counts = hf.cache_counts()
    return counts["memory_hits"] + counts["disk_hits"] + counts["misses"]


def kernels_compiled():
    """Counts each distinct kernel once, whether it was compiled or read from the disk."""
    counts = hf.cache_counts()
    return counts["disk_hits"] + counts["misses"]


def check_against_numpy(cases, *arrays, tolerance=2e-5):
    """Each case is a function of a namespace and the arrays, or a pair of hipfuse's and NumPy's."""
    pairs = [case if isinstance(case, tuple) else (case, case) for case in cases]
    results = hf.fuse(lambda *values: [ours(hf, *values) for ours, _ in pairs])(*arrays)
    for result, (ours, theirs) in zip(results, pairs, strict=True):
        try:
            with np.errstate(all="ignore"):
                assert_close(result, theirs(np, *arrays), tolerance)
        except AssertionError as error:
            raise AssertionError(f"in the case on line {ours.__code__.co_firstlineno}") from error


TOLERANCES = {"float64": 1e-10, "complex128": 1e-10, "float32": 1e-4, "complex64": 1e-4, "float16": 4e-3}


def same(got, want, tolerance=0):
    """The same containers, and in them the same types, shapes and values. None is the type's tolerance."""
    assert type(got) is type(want)
    if dataclasses.is_dataclass(want):
        got, want = vars(got), vars(want)
    if isinstance(want, dict):
        assert list(got) == list(want)
        got, want = list(got.values()), list(want.values())
    if isinstance(want, list | tuple):
        for pair in zip(got, want, strict=True):
            same(*pair, tolerance)
    elif hasattr(want, "dtype"):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if allowed := TOLERANCES.get(want.dtype.name) if tolerance is None else tolerance:
            np.testing.assert_allclose(got, want, allowed, allowed / 10)
        else:
            np.testing.assert_array_equal(got, want)
    else:
        assert got == want
