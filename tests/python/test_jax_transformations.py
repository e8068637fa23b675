"""Fused calls under jax.jit, grad and vmap."""

import os
import subprocess
from pathlib import Path

import hipfuse as hf
import numpy as np
import pytest
from jax_support import assert_like, by_jax, ints, jax, jnp, lax, normal, put


def total(function):
    return lambda *given: jnp.sin(function(*given)).sum()


def by_jaxs_names(x, w):
    return jax.nn.softmax(x * w) * jax.nn.relu(x) + x.max(keepdims=True)


@hf.fuse
def by_our_names(x, w):
    return hf.softmax(x * w) * hf.relu(x) + hf.max(x, keepdims=True) * hf.sqrt(1.0)


TRANSFORMATIONS = {
    "grad of vmap": lambda f: jax.grad(total(jax.vmap(f, (0, None))), (0, 1)),
    "vmap of grad": lambda f: jax.vmap(jax.grad(total(jax.jit(f))), (1, None), 1),
    "hessian": lambda f: lambda x, w: jax.hessian(total(f))(x[0], w),
}


@pytest.mark.parametrize("fused", [hf.fuse(by_jaxs_names), by_our_names], ids=["JAX's names", "our names"])
@pytest.mark.parametrize("name", TRANSFORMATIONS)
def test_transformations_in_any_order(name, fused):
    x, w = put([[1, 3, 3, 0], [0, -1, 2, 1], [1, 0, 2, 2], [0, 1, -1, 1]], "float32"), normal(4)
    assert_like(*(by_jax(TRANSFORMATIONS[name](each), x, w) for each in (fused, by_jaxs_names)))


def test_a_call_is_one_custom_call_and_works_outside_jit_too():
    x, w = normal(4), normal(4, seed=1)
    assert jax.jit(by_our_names).lower(x, w).as_text().count("custom_call @hipfuse") == 1
    got = jax.value_and_grad(total(by_our_names))(x, w)
    assert_like(got, by_jax(jax.value_and_grad(total(by_jaxs_names)), x, w))


@jax.custom_vjp
def reversed_gradient(x):
    return x


reversed_gradient.defvjp(lambda x: (x, None), lambda _, gradient: (-gradient,))


def test_kinks_and_custom_rules_are_jaxs():
    def function(x):
        kinks = jnp.abs(x) + jnp.clip(x, -1, 1) + lax.clamp(-1.0, x, 1.0) + jax.nn.relu6(x)
        return kinks + lax.stop_gradient(x) * reversed_gradient(x)

    x = put([-1, 0, 1, 6], "float32")
    assert_like(*(by_jax(jax.grad(total(each)), x) for each in (hf.fuse(function), function)))


def test_pytrees_closures_constants_keys_and_a_workspace():
    table = np.arange(4, dtype=np.float32)

    def outer(decorate, x, key, rows):
        scale = x * 2

        def function(given, key, flag):
            y = given["x"] * scale + table + jax.random.uniform(key, (4,))
            return {
                "y": y.at[rows].add(1.0).sum(),
                "flag": flag,
                "key": jax.random.split(key)[0],
                "none": None,
            }

        results = decorate(function)({"x": x}, key, True)
        assert results.pop("flag") is True
        return results

    given = normal(4), jax.random.key(1), ints(0, 4, 3)
    assert_like(
        *(by_jax(lambda *given, each=each: outer(each, *given), *given) for each in (hf.fuse, lambda f: f))
    )


def test_our_names_take_indices_batches_of_batches_and_complex_numbers():
    x, rows = normal(2, 3, 4), ints(0, 4, 3, 2)

    def gradient(take, total):
        def loss(x, rows):
            return jnp.abs(total(take(x * (1 + 2j), rows) * 1j + 1))

        return jax.grad(lambda x: jax.vmap(jax.vmap(loss), (0, None))(x, rows).sum())

    assert_like(hf.fuse(gradient(hf.take, hf.sum))(x), by_jax(gradient(jnp.take, jnp.sum), x))


def test_hipfuses_grad_is_jaxs():
    x, gradient = (
        put([-1, 0, 1, 6], "float32"),
        hf.grad(lambda x: jnp.abs(x).sum() + hf.sum(hf.stop_gradient(x))),
    )
    for call in gradient, jax.jit(gradient):
        assert_like(call(x), put([-1, 1, 1, 1], "float32"))


def test_mistakes():
    with pytest.raises(TypeError, match="sort"):
        jax.jit(hf.fuse(jnp.sort))(normal(4))
    if jax.default_backend() == "cpu":  # a GPU reports it in a later call
        with pytest.raises(jax.errors.JaxRuntimeError, match="out of range"):
            jax.jit(hf.fuse(hf.gather))(normal(4), put([4], "int32")).block_until_ready()


def test_our_declarations_of_the_interface_are_xlas():
    here = Path(__file__).resolve().parent
    folders = [f"-I{each}" for each in (here.parents[1], jax.ffi.include_dir())]
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", "-w", *folders]
    subprocess.run([*command, here / "xla_declarations.cpp"], check=True, timeout=120)
