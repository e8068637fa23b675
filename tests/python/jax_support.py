"""Compares a fused function with JAX's own run of it."""

import os

import hipfuse as hf
import numpy as np
import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")
jnp, lax = jax.numpy, jax.lax

TOLERANCES = {"float64": 1e-11, "complex128": 1e-11, "float32": 3e-5, "complex64": 1e-4}
TOLERANCES |= {"float16": 4e-3, "bfloat16": 3e-2}
QUICK_COMPILE = {"xla_backend_optimization_level": 0}


def put(array, dtype=None):
    """Unlike jnp.asarray, it compiles nothing."""
    return jax.device_put(np.asarray(array).astype(dtype) if dtype else array)


def normal(*shape, dtype="float32", seed=0):
    return put(np.random.default_rng([seed, *shape]).standard_normal(shape), dtype)


def uniform(low, high, *shape, dtype="float32", seed=0):
    return put(np.random.default_rng([seed, *shape]).uniform(low, high, shape), dtype)


def ints(low, high, *shape, dtype="int32", seed=0):
    return put(np.random.default_rng([seed, *shape]).integers(low, high, shape), dtype)


def assert_like(got, want, label=""):
    """The same tree, and in it the same types, weak types, shapes and values."""
    assert jax.tree.structure(got) == jax.tree.structure(want), label
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        assert (type(a), jax.typeof(a)) == (type(b), jax.typeof(b)), label
        if jax.dtypes.issubdtype(jax.typeof(a).dtype, jax.dtypes.prng_key):
            a, b = jax.random.key_data(a), jax.random.key_data(b)
        a, b = np.asarray(a), np.asarray(b)
        if a.dtype.kind in "biu":
            np.testing.assert_array_equal(a, b, label)
        else:
            wide, tolerance = complex if a.dtype.kind == "c" else float, TOLERANCES.get(a.dtype.name, 0)
            np.testing.assert_allclose(
                a.astype(wide), b.astype(wide), tolerance, tolerance / 4, err_msg=label
            )


def by_jax(function, *arguments):
    """One XLA program, since one for each operation would take most of the tests' time."""
    return jax.jit(function, compiler_options=QUICK_COMPILE)(*arguments)


def check(cases, *arguments):
    """`cases` gives a list or dict of results. They all go into one fused function."""
    got, want = hf.fuse(cases)(*arguments), by_jax(cases, *arguments)
    assert len(got) == len(want) > 0
    faults = []
    for key in want if isinstance(want, dict) else range(len(want)):
        try:
            assert_like(got[key], want[key], f"case {key}")
        except AssertionError as error:
            faults.append(str(error))
    assert not faults, "\n".join(faults)
