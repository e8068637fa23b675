"""Calls on JAX arrays: devices, what may change between calls, and what is refused."""

import dataclasses
import inspect

import hipfuse as hf
import numpy as np
import pytest
from jax_support import assert_like, by_jax, ints, jax, jnp, lax, normal, put
from support import kernels_obtained

axpy = hf.fuse(lambda x, y, a=2.0: a * x + y)


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    try:
        return jax.devices(request.param)[0]
    except RuntimeError:
        pytest.skip("JAX has no GPU")


def test_results_are_on_the_same_device(device):
    for rows in 3, 300000:
        x = jax.device_put(normal(rows, 2), device)
        result = hf.softmax(x, 0)
        assert (result.devices(), result.committed) == ({device}, True)
        assert_like(result * rows, by_jax(lambda x: jax.nn.softmax(x, 0), x) * rows)
    assert not axpy(normal(8), normal(8)).committed


@pytest.mark.parametrize("shape", [(), (0, 3), (8,)])
def test_each_result_has_memory_of_its_own(device, shape):
    x = jax.device_put(np.ones(shape, np.float32), device)
    results = [axpy(x, x, float(a)) for a in range(3)]
    for a, result in enumerate(results):
        assert_like(result, put(np.full(shape, a + 1, np.float32)))


def test_the_allocator_of_gpus_gives_new_memory(device):
    from hipfuse._jax.memory import _computed_zeros

    for is_committed in False, True:
        a, b = (_computed_zeros(device, is_committed, (8,), np.dtype("float32"))() for _ in range(2))
        assert (a.devices(), a.committed) == ({device}, is_committed)
        assert a.unsafe_buffer_pointer() != b.unsafe_buffer_pointer()


def test_a_column_major_array(device):
    layouts = pytest.importorskip("jax.experimental.layout")
    placement = layouts.Format(layouts.Layout((1, 0)), jax.device_put(0, device).sharding)
    x = normal(6, 10)
    assert_like(axpy(jax.device_put(jax.device_put(x, device), placement), 1), put(2 * np.asarray(x) + 1))


def test_the_functions_of_hipfuse():
    def ours(x, i, slope):
        inside = lax.scan(lambda carry, row: (hf.silu(carry + row), hf.sum(hf.exp(row))), x[0], x)
        chosen = hf.where(x > 0, 1.0, slope) * x.astype(hf.bfloat16)
        return inside, chosen, hf.sum(i), hf.argmax(x), hf.mean(i), hf.gather(x, i), hf.rms_norm(x, eps=slope)

    def theirs(x, i, slope):
        inside = lax.scan(lambda carry, row: (jax.nn.silu(carry + row), jnp.exp(row).sum()), x[0], x)
        chosen = jnp.where(x > 0, 1.0, slope) * x.astype(jnp.bfloat16)
        return (
            inside,
            chosen,
            i.sum(),
            x.argmax(),
            i.mean(),
            x[i],
            x / jnp.sqrt((x * x).mean(-1)[:, None] + slope),
        )

    arguments = normal(3, 4), ints(0, 3, 5, dtype="int8"), 0.25
    assert_like(hf.fuse(ours)(*arguments), by_jax(theirs, *arguments))


def test_a_new_float_is_neither_traced_nor_compiled():
    traces = []
    helper = jax.jit(lambda x, a: x - a)

    def function(x, a):
        traces.append(None)
        parts = (
            jnp.maximum(x, a / 2),
            x.clip(max=a),
            jnp.full(8, a),
            jnp.float32(a),
            x.at[1].add(a),
            helper(x, a),
        )
        return sum(parts) + jax.vmap(lambda each: each.clip(a) * a)(x)

    fused, x = hf.fuse(function), normal(8)
    fused(x, 0.5)
    before, results = kernels_obtained(), {a: fused(x, a) for a in (-1.5, 0.25)}
    assert (len(traces), kernels_obtained()) == (1, before)
    for a, result in results.items():
        assert_like(result, by_jax(function, x, a))


def test_numbers_that_jax_needs_as_they_are():
    def function(x, axis, stop):
        width = int(jnp.ceil(stop))
        return jnp.sum(x, axis) + jnp.arange(0.0, stop).sum() + x[:width].sum(axis)[0]

    fused, x = hf.fuse(function), normal(3, 3)
    for axis, stop in (0, 1.5), (1, 2.5):
        assert_like(fused(x, axis, stop), function(x, axis, stop))


def test_a_changing_int_leaves_nothing_stale():
    scaled = jax.jit(lambda x, count: x * count, static_argnums=1)
    fused = hf.fuse(lambda x, count: scaled(x, count))
    averaged, x = hf.fuse(lambda x, count: hf.reshape(x, (count, -1)).mean(0)), normal(24)
    for count in 2, 3, 4:
        assert_like(fused(x, count), scaled(x, count))
        assert_like(averaged(x, count), put(np.asarray(x).reshape(count, -1).mean(0)))


def test_new_lengths_share_kernels():
    def function(x, w):
        steps = (x[1:] - x[:-1]) * w + jnp.ones((len(x) - 1, 4))
        return steps.reshape(-1), x.mean(0)

    fused, w, counts = hf.fuse(function), normal(4), []
    for rows in 9, 13, 14, 11:
        x = normal(rows, 4)
        assert_like(fused(x, w), by_jax(function, x, w))
        counts.append(hf.cache_counts())
    assert counts[-1]["misses"] + counts[-1]["disk_hits"] == counts[1]["misses"] + counts[1]["disk_hits"]


def test_x64_and_weak_types_may_change_between_calls():
    def function(n, a):
        return n * 0.1, n.astype("float16") * a

    fused, n = hf.fuse(function), ints(0, 9, 8)
    weak, strong = jnp.asarray(2.0), put(2, "float32")
    for x64, a in (False, weak), (True, weak), (False, strong), (False, weak):
        with jax.enable_x64(x64):
            assert_like(fused(n, a), function(n, a))


def test_a_function_of_jax_may_change_between_calls():
    fused, x = hf.fuse(lambda x, function: function(x)), normal(8)
    for function in jnp.abs, jnp.negative:
        assert_like(fused(x, function), function(x))


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Layer:
    scale: jax.Array
    name: str = dataclasses.field(metadata={"static": True})


def test_pytrees_and_arrays_from_outside_are_never_stale():
    outside, table = {"shift": normal(8)}, np.arange(8.0)

    def function(layer):
        (shift,) = jax.tree.leaves(outside)
        return jax.tree.map(lambda each: each * table + shift, layer)

    fused = hf.fuse(function)
    for seed in 1, 2:
        layer, outside["shift"], table[0] = Layer(normal(8, seed=seed), "a"), normal(8, seed=seed + 5), seed
        assert_like(fused(layer), function(layer))


def test_out_is_refused():
    x = normal(8)
    axpy(x, x)
    with pytest.raises(TypeError, match="JAX arrays cannot be changed"):
        axpy(x, x, out=x)


REFUSED = {
    r"jax\.numpy\.median.*sorting": lambda x: jnp.median(x),
    r"Array\.argsort.*sorting": lambda x: x.argsort(),
    "matrix products": lambda x: x @ x,
    "convolve.*convolutions": lambda x: jnp.convolve(x[0], x[1]),
    "FFTs": lambda x: jnp.fft.fft(x),
    "nonzero.*depend on the data": lambda x: jnp.nonzero(x),
    "boolean indices": lambda x: x[x > 0],
    "decide a branch": lambda x: x if x.sum() > 0 else -x,
    "given to NumPy": lambda x: np.exp(x),
    "depends on the data": lambda x: lax.while_loop(lambda x: x.sum() < 9, lambda x: x + 1, x),
    "more than 256 steps": lambda x: lax.fori_loop(0, 999, lambda _, x: x + 1, x),
    "debug": lambda x: jax.debug.print("{}", x),
    "only threefry": lambda x: jax.random.uniform(jax.random.key(0, impl="rbg")),
    "same numbers in every call": lambda x: x + np.random.rand(),
    "cannot be changed": lambda x: hf.scatter(x + 1, jnp.arange(2), 0.0),
}


@pytest.mark.parametrize("words", REFUSED)
def test_an_error_names_the_cause_and_the_line(words):
    line = inspect.getsourcelines(REFUSED[words])[1]
    with pytest.raises((TypeError, IndexError), match=rf"(?s){words}.*test_jax\.py, line {line},"):
        hf.fuse(REFUSED[words])(normal(3, 3))


def test_the_list_of_primitives():
    from hipfuse._jax import supported

    assert supported() == sorted(set(supported()))
    assert {"add", "gather", "scan"} <= set(supported())
    assert not {"sort", "fft", "hipfuse"} & set(supported())
