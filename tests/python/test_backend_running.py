"""The torch.compile back end with varying sizes, captures, caches and ranks."""

import logging
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from torch_support import DEVICE, F, needs_gpu, randint, randn, torch

from backend_support import agree, compiled_by_us, distance  # isort: skip

pytestmark = pytest.mark.usefixtures("plans")
nn = torch.nn
HERE = Path(__file__).parent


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
