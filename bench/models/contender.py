"""One model under one contender, in a process of its own. It prints its figures as it gets them."""

import contextlib
import fcntl
import importlib.metadata
import json
import logging
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import models
import torch

_SAMPLE = 1 << 14  # elements of each tensor that are compared


@contextlib.contextmanager
def _alone(folder: str) -> Iterator[None]:
    with Path(folder, "lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _sample(tensor: Any) -> Any:
    flat = tensor.detach().flatten()
    return flat[:: len(flat) // _SAMPLE | 1].float().cpu()


def _answers(case: models.Case, result: Any) -> dict[str, Any]:
    gradients = {name: each.grad for name, each in case.model.named_parameters() if each.grad is not None}
    return {name: _sample(each) for name, each in ({"result": result} | gradients).items()}


@contextlib.contextmanager
def _without_dropout(model: Any) -> Iterator[None]:
    rates = {each: each.p for each in model.modules() if isinstance(each, torch.nn.Dropout)}
    for module in rates:
        module.p = 0.0
    yield
    for module, rate in rates.items():
        module.p = rate


def _profile(step: Callable[[], Any], device: str, path: Path) -> None:
    with torch.profiler.profile() as profile:
        step()
    orders = ["self_device_time_total"] * (device != "cpu") + ["self_cpu_time_total"]
    events = profile.key_averages()
    path.write_text(
        "".join(events.table(sort_by=by, row_limit=70, max_name_column_width=100) for by in orders)
    )


def _compiled(model: Any, backend: str, mode: str) -> Any:
    if backend == "hipfuse" and not importlib.metadata.entry_points(
        group="torch_dynamo_backends", name=backend
    ):
        from hipfuse._backend import backend as ours  # a build folder has no entry point

        return torch.compile(model, backend=ours, mode=mode or None)
    return model if backend == "eager" else torch.compile(model, backend=backend, mode=mode or None)


def measure(name: str, contender: str, folder: str, device: str, options: dict[str, Any]) -> dict[str, Any]:
    wait = getattr(torch, device).synchronize
    backend, _, mode = contender.partition(":")
    case = models.make(name, device, options["small"])
    wait()
    began = time.perf_counter()  # a compiler's imports count too
    forward = _compiled(case.model, backend, mode)

    def step(count: int = 1) -> Any:
        for _ in range(count):
            result = models.step(case, forward, device)
        wait()
        return result

    def seconds(count: int) -> float:
        start = time.perf_counter()
        step(count)
        return (time.perf_counter() - start) / count

    def release() -> None:
        case.model.zero_grad()
        if device == "cuda":
            torch.cuda.empty_cache()

    row: dict[str, Any] = {}
    with contextlib.suppress(torch.OutOfMemoryError):
        step()
        row["first_s"] = time.perf_counter() - began
    release()
    if not row:  # it compiles what is left when its turn comes
        print("out of memory beside the others, so the first step has no time", file=sys.stderr)
    has_dropout = case.model.training and any(getattr(each, "p", 0) for each in case.model.modules())
    if backend == "aot_eager":
        return row
    print(json.dumps(row), flush=True)
    sys.stdin.readline()  # until the others have compiled
    with _alone(folder):
        step(4)
        if device == "cuda":
            torch.cuda.reset_peak_memory_stats()
        count = max(1, round(options["seconds"] / 5 / seconds(2)))
        row["step_ms"] = 1e3 * statistics.median(seconds(count) for _ in range(5))
        row["peak_mb"] = torch.cuda.max_memory_allocated() / 2**20 if device == "cuda" else None
        if options["profiles"]:
            _profile(step, device, Path(options["profiles"], f"{name}-{contender.replace(':', '-')}.txt"))
        answers = None if has_dropout else _answers(case, step())
        release()
    print(json.dumps(row), flush=True)
    sys.stdin.readline()  # until the others are timed
    if (
        has_dropout and backend in ("eager", "hipfuse") and not mode
    ):  # their draws differ. This compiles again
        with _without_dropout(case.model), _alone(folder):
            answers = _answers(case, step())
            release()
    if answers:
        torch.save(answers, Path(folder, f"{name}-{contender}.pt"))
    if backend == "eager":  # to tell how much its rounding amounts to
        with (
            _alone(folder),
            _without_dropout(case.model.float()),
            contextlib.suppress(torch.OutOfMemoryError),
        ):
            answers = _answers(case, models.step(case, forward, device, casts=False))
            torch.save(answers, Path(folder, f"{name}-float32.pt"))
        release()
    return row


if __name__ == "__main__":
    logging.getLogger("hipfuse").setLevel(logging.INFO)
    logging.getLogger("hipfuse").addHandler(logging.StreamHandler())
    print(json.dumps(measure(*json.loads(sys.argv[1]))), flush=True)
