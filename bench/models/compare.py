"""Times whole models under torch.compile, beside eager and Inductor, and checks their results.

A model's contenders compile at once, each in a process with empty caches, and then take turns to be timed.
It needs PyTorch, transformers and timm.
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import torch
from models import MODELS

Row = dict[str, Any]

_CAPTURED = ("inductor:reduce-overhead", "hipfuse:reduce-overhead")
_CONTENDERS = ("eager", "aot_eager", "inductor", "hipfuse", *_CAPTURED)
# A result agrees if it is as near eager's as two roundings of the exact one can be. A loss may be lucky.
_ROUNDINGS, _LEAST_ALLOWED = 2, 2e-3


def _start(name: str, contender: str, folder: str, options: argparse.Namespace) -> subprocess.Popen[str]:
    own = Path(folder, f"{name}-{contender.replace(':', '-')}")
    caches = {f"{each}_CACHE_DIR": str(own / each) for each in ("TORCHINDUCTOR", "TRITON", "HIPFUSE", "CUDA")}
    settings = {
        "CUDA_CACHE_PATH": caches.pop("CUDA_CACHE_DIR"),
        "TORCHINDUCTOR_COMPILE_THREADS": str(options.threads),
    }
    task = json.dumps([name, contender, folder, options.device, vars(options)])
    with own.with_suffix(".log").open("w") as log:
        return subprocess.Popen(
            [sys.executable, str(Path(__file__).with_name("contender.py")), task],
            env=os.environ | caches | settings,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        )


def _errors(folder: str, name: str, contender: str) -> Row:
    """Eager's are from float32, and the others' from eager."""
    pair = contender, "float32" if contender == "eager" else "eager"
    files = [Path(folder, f"{name}-{each}.pt") for each in pair]
    if not all(file.exists() for file in files):
        return {}
    got, want = map(torch.load, files)

    def error(keys: list[str]) -> float:
        ours, theirs = (torch.cat([each[key] for key in keys]) for each in (got, want))
        return float((ours - theirs).norm() / theirs.norm())

    if got.keys() != want.keys():
        return {"result_error": math.inf}
    gradients = [key for key in want if key != "result"]
    return {"result_error": error(["result"])} | ({"gradient_error": error(gradients)} if gradients else {})


def _next_figures(worker: subprocess.Popen[str], deadline: float) -> Row:
    """None if it has ended, as it is made to at the deadline."""
    assert worker.stdout
    alarm = threading.Timer(max(deadline - time.monotonic(), 1), worker.kill)
    alarm.start()
    try:
        return dict(json.loads(next((line for line in worker.stdout if line.startswith("{")), "{}")))
    finally:
        alarm.cancel()


def _show(name: str, contender: str, row: Row) -> None:
    if figures := [f"{key} {value:.4g}" for key, value in row.items() if value is not None]:
        print(f"{name:16} {contender:25}", *figures, sep="  ", flush=True)


def _compete(
    pairs: list[tuple[str, str]], folder: str, options: argparse.Namespace
) -> dict[tuple[str, str], Row]:
    """Each stage ends for all before the next begins, so that no compile disturbs a timing."""
    workers = {pair: _start(*pair, folder, options) for pair in pairs}
    rows: dict[tuple[str, str], Row] = {pair: {} for pair in pairs}
    for stage in "compiled", "timed", "checked":
        deadline = time.monotonic() + options.limit
        for pair, worker in workers.items():
            new = _next_figures(worker, deadline)
            if new.keys() - rows[pair].keys():
                _show(*pair, {key: new[key] for key in new if key not in rows[pair]})
            rows[pair] |= new
        for worker in workers.values():
            if stage != "checked" and worker.stdin and worker.poll() is None:
                try:
                    os.write(worker.stdin.fileno(), b"\n")
                except BrokenPipeError:  # it has no more stages
                    continue
    for (name, contender), worker in workers.items():
        verdict = {"failed": True} if worker.wait() else _errors(folder, name, contender)
        rows[name, contender] |= verdict
        log = Path(folder, f"{name}-{contender.replace(':', '-')}.log").read_text(errors="replace")
        notes = (
            log[-3000:].splitlines()
            if worker.returncode
            else [
                x
                for x in log.splitlines()
                if re.search("stays in|not captured|is copied|skipping cudagraphs|out of memory", x)
            ]
        )
        _show(name, contender, verdict)
        print(
            "".join(f"    {name}, {contender}: {line}\n" for line in dict.fromkeys(notes)), end="", flush=True
        )
    return rows


def _summary(rows: dict[tuple[str, str], Row], names: list[str]) -> None:
    def ratio(name: str, key: str, above: str, below: str, less: float = 0) -> float:
        a, b = (rows.get((name, each), {}).get(key) or math.nan for each in (above, below))
        return (a - less) / (b - less or math.nan)

    print(f"\n{'over Inductor':16} {'speed':>8} {'captured':>9} {'memory':>8} {'first step':>11}")
    for name in names:
        tracing = rows.get((name, "aot_eager"), {}).get("first_s", math.nan)
        speeds = ratio(name, "step_ms", "inductor", "hipfuse"), ratio(name, "step_ms", *_CAPTURED)
        memory, first = (
            ratio(name, "peak_mb", "hipfuse", "inductor"),
            ratio(name, "first_s", "hipfuse", "inductor", tracing),
        )
        print(f"{name:16} {speeds[0]:8.3f} {speeds[1]:9.3f} {memory:8.3f} {first:11.3f}")
    if trained := [ratio(name, "step_ms", "inductor", "hipfuse") for name in names if MODELS[name][1]]:
        print(f"{'training, mean':16} {math.exp(statistics.fmean(map(math.log, trained))):8.3f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument(
        "--contenders", nargs="+", choices=_CONTENDERS, help="by default all, and captures for inference only"
    )
    parser.add_argument("--small", action="store_true", help="shrunk models, which a CPU can run")
    parser.add_argument(
        "--device", choices=("cuda", "cpu"), default="cuda" if torch.cuda.is_available() else "cpu"
    )
    parser.add_argument("--together", type=int, default=1, help="models whose contenders compile at once")
    parser.add_argument("--threads", type=int, default=4, help="for each process's compiles")
    parser.add_argument("--seconds", type=float, default=1.0, help="of timed steps, for each contender")
    parser.add_argument("--limit", type=float, default=240, help="seconds for each stage, such as compiling")
    parser.add_argument("--profiles", help="a folder for a table of each contender's kernels")
    parser.add_argument("--json", help="a file for the figures")
    options, rows = parser.parse_args(), dict[tuple[str, str], Row]()
    if options.profiles:
        Path(options.profiles).mkdir(parents=True, exist_ok=True)
    for first in range(0, len(options.models), options.together):
        pairs = [
            (name, each)
            for name in options.models[first : first + options.together]
            for each in options.contenders or _CONTENDERS
            if options.contenders
            or each not in _CAPTURED
            or (options.device == "cuda" and not MODELS[name][1])
        ]
        with tempfile.TemporaryDirectory() as folder:
            rows |= _compete(pairs, folder, options)
        if options.json:
            table = [{"model": name, "contender": each} | row for (name, each), row in rows.items()]
            Path(options.json).write_text(json.dumps(table, indent=1))
    _summary(rows, options.models)
    faults = [f"{name} under {each} failed" for (name, each), row in rows.items() if row.get("failed")]
    for (name, each), row in rows.items():
        for key in ("result_error", "gradient_error") if each.startswith("hipfuse") else ():
            allowed = max(_ROUNDINGS * rows.get((name, "eager"), {}).get(key, 0), _LEAST_ALLOWED)
            faults += [] if row.get(key, 0) <= allowed else [f"{name} under {each} has too large a {key}"]
    print(*faults, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
