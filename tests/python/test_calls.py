import gc
import json
import multiprocessing
import os
import subprocess
import sys
import textwrap
import weakref
from concurrent.futures import ThreadPoolExecutor

import hipfuse as hf
import numpy as np
import pytest
from hipfuse._commands import program
from support import assert_close, assert_same, kernels_compiled, normal, softmax


@hf.fuse
def fused_softmax(x):
    e = hf.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def test_floats_are_run_time_scalars_and_a_function_can_branch_on_other_values():
    traces = []

    @hf.fuse
    def step(x, rate, times=1, *, beta=0.5):
        traces.append(None)
        return x * hf.sqrt(1 - beta) - rate * (times or 0)

    x = normal(8)
    for rate in 0.1, 0.2, 0.25:
        assert_close(step(x, rate, beta=0.99999), x * 1e-5**0.5 - rate, 1e-7)
    assert len(traces) == 1
    for times in 2, 1, True, None, 2:
        assert_close(step(x, 0.5, times), x * 0.5**0.5 - 0.5 * (times or 0))


def test_keywords_and_other_static_values_tell_signatures_apart():
    f = hf.fuse(lambda a, b, axes=(0,), dtype="float32": (a - b).sum(axes, keepdims=True).astype(dtype))
    x, y = normal(3, 4), normal(3, 4, seed=1)
    assert_close(f(a=x, b=y), (x - y).sum(0, keepdims=True))
    assert_close(f(b=x, a=y), (y - x).sum(0, keepdims=True))
    assert_close(f(x, y, (0, 1), np.float64), (x - y).sum(keepdims=True).astype(np.float64))
    assert_close(f(x, y, (1,), np.float64), (x - y).sum(1, keepdims=True).astype(np.float64))


def test_out_writes_in_place():
    f = hf.fuse(lambda x, y: (x + y, x * y))
    x, y = normal(4, 8), normal(4, 8, seed=1)
    expected = x + y, x * y
    half = np.empty((4, 8), np.float16)
    new, given = f(x, y, out=(None, half))
    assert given is half
    assert_same(new, expected[0])
    assert_same(half, expected[1].astype(np.float16))
    f(x, y, out=(x, y))
    assert_same(x, expected[0])
    assert_same(y, expected[1])


def test_overlapping_arguments_give_numpys_result_or_an_error():
    def add_twice(x, y):
        x += y
        x += y

    fused, memory = hf.fuse(add_twice), np.arange(8.0)
    fused(memory[::2], memory[1::2])
    assert memory.tolist() == [2, 1, 8, 3, 14, 5, 20, 7]
    fused(memory[::2], memory[::2])
    assert memory.tolist() == [8, 1, 32, 3, 56, 5, 80, 7]
    with pytest.raises(ValueError, match="x and y overlap"):
        fused(memory[:6:2], memory[2::2])
    assert memory.tolist() == [8, 1, 32, 3, 56, 5, 80, 7]


def test_an_array_at_an_odd_address_is_read_and_written():
    memory = np.zeros(49, np.uint8)
    odd = memory[1:].view(np.float32)
    odd[:] = np.arange(12)
    hf.fuse(lambda x: x * 2)(odd[1::2], out=odd[::2])
    assert odd.tolist() == [2, 1, 6, 3, 10, 5, 14, 7, 18, 9, 22, 11]


def test_random_draws_are_fresh_and_follow_the_seed():
    generator = np.random.default_rng(1)
    draw = hf.fuse(
        lambda x: (np.random.rand(*x.shape), generator.normal(3, 2, x.shape), np.random.randint(2, 5, x.size))
    )
    x = np.zeros(20_000)
    np.random.seed(0)
    (uniform, gaussian, integers), second = draw(x), draw(x)
    assert not np.array_equal(uniform, second[0]) and not np.array_equal(gaussian, second[1])
    np.testing.assert_allclose(
        [uniform.mean(), gaussian.mean(), gaussian.std(), integers.mean()], [0.5, 3, 2, 3], 0.02
    )
    assert set(integers.tolist()) == {2, 3, 4}
    np.random.seed(0)
    assert_same(draw(x)[0], uniform)


def test_a_new_batch_size_needs_no_new_kernel():
    f = hf.fuse(lambda x, bias: hf.softmax((x + bias).reshape(x.shape[0], 4, 8))[..., :4])
    bias = normal(32)
    before = kernels_compiled()
    for rows in [5, *range(2, 70), 1000, 4097]:
        x = normal(rows, 32)
        assert_close(f(x, bias), softmax((x + bias).reshape(rows, 4, 8))[..., :4])
    assert kernels_compiled() - before <= 4


def test_dims_outgrow_their_maxima_and_strides_change():
    f = hf.fuse(lambda x: x.T * 2)
    memory = normal(70000, 6)
    for x in memory[:3], memory[:4], memory, memory[:9, :5], memory[:9, :5].copy(), memory[:1], memory[:0]:
        assert_same(f(x), x.T * 2)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: x.sum(0, keepdims=True) / len(x),
        lambda x, y: x[: len(y)].sum(0, keepdims=True),
        lambda x, y: x[-2:] + 1,
        lambda x, y: x.reshape(-1) * 2,
    ],
)
def test_a_function_that_depends_on_a_dim_stays_right(function):
    f = hf.fuse(function)
    for rows, others in (6, 2), (8, 2), (8, 3):
        x, y = normal(rows, 4), normal(others)
        assert_close(f(x, y), function(x, y))


def test_dims_that_a_reshape_regroups_may_change():
    f = hf.fuse(lambda x: x.reshape(12) * 2)
    for shape in (2, 6), (3, 4), (4, 3):
        assert_same(f(normal(*shape)), normal(*shape).reshape(12) * 2)


def test_a_workspace_is_allocated():
    f = hf.fuse(lambda x: x - x.mean(0, keepdims=True) - x.mean(1, keepdims=True))
    for x in normal(300, 40), normal(200, 40):
        assert_close(f(x), x - x.mean(0, keepdims=True) - x.mean(1, keepdims=True))


def test_a_call_keeps_no_array_and_a_function_can_be_freed():
    f, x = hf.fuse(lambda x: x * 2), normal(8)
    references = [weakref.ref(each) for each in (x, f(x), f(x))]
    del x
    assert [reference() for reference in references] == [None] * 3
    function = weakref.ref(f)
    del f
    gc.collect()
    assert function() is None


def test_explain_and_graph(tmp_path):
    x = normal(4, 64)
    assert "1 kernel" in fused_softmax.explain(x)
    graph = fused_softmax.graph(x)
    assert json.loads(graph.to_json())["name"] == "fused_softmax"
    np.save(tmp_path / "x.npy", x)
    for name in "graph.json", "graph.bin":
        graph.save(tmp_path / name)
        command = [program("hipfuse"), "run", name, "--inputs=.", f"--outputs={name}.out", "--device=cpu"]
        subprocess.run(command, cwd=tmp_path, check=True)
        assert_close(np.load(tmp_path / f"{name}.out/result_0.npy"), softmax(x))


def test_threads():
    def work(seed):
        for rows in np.random.default_rng(seed).integers(2, 40, 100):
            x = normal(rows, 16, seed=seed)
            assert_close(fused_softmax(x), softmax(x))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_compiling_releases_the_gil(tmp_path):
    """The compiler goes on only when another Python thread answers it."""
    os.mkfifo(tmp_path / "pipe")
    compiler = tmp_path / "compiler"
    compiler.write_text(f'#!/bin/sh\nread -r answer < "{tmp_path}/pipe"\nexec c++ "$@"\n')
    compiler.chmod(0o755)
    script = """
        import sys, threading, numpy as np, hipfuse as hf
        def answer():
            while True:
                try:
                    with open(sys.argv[1], "w") as pipe:
                        pipe.write("go\\n")
                except BrokenPipeError:
                    pass
        threading.Thread(target=answer, daemon=True).start()
        f = hf.fuse(lambda x: x + 1)
        print([float(f(np.ones((rows, 4))).sum()) for rows in (2, 3)], hf.cache_counts()["compiles"] > 1)
    """
    environment = os.environ | {"HIPFUSE_CXX": str(compiler), "HIPFUSE_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-c", textwrap.dedent(script), tmp_path / "pipe"]
    assert subprocess.check_output(command, env=environment, text=True, timeout=300) == "[16.0, 24.0] True\n"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_runs_old_kernels_and_compiles_new_ones():
    arrays = [normal(2048, 512), normal(3, 5, dtype=np.float64)]
    fused_softmax(arrays[0])  # large enough to start the thread pool
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for result, x in zip(pool.map_async(fused_softmax, arrays).get(300), arrays, strict=True):
            assert_close(result, softmax(x))
