"""Times the first call and the later calls of small fused functions, beside torch.compile and eager PyTorch.

    python bench/python_calls.py [--device cuda] [--json FILE]

Each contender runs in a process of its own, one after the other, with empty caches. A later call allocates
its output, and its time is that of a loop of calls that ends by waiting for the device.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hipfuse as hf
import torch

CONTENDERS = ["hipfuse", "torch.compile", "eager"]


def softmax(x: Any) -> Any:
    e = torch.exp(x - x.amax(-1, keepdim=True))
    return e / e.sum(-1, keepdim=True)


def rms_norm(x: Any, weight: Any) -> Any:
    wide = x.float()
    return (wide * torch.rsqrt((wide * wide).mean(-1, keepdim=True) + 1e-6) * weight).to(x.dtype)


def scale_shift(x: Any, scale: Any, shift: Any) -> Any:
    return x * scale + shift


# Each function, and its arguments' shapes.
GRAPHS: dict[str, tuple[Callable[..., Any], list[tuple[int, ...]]]] = {
    "softmax": (softmax, [(8, 1024)]),
    "rms_norm": (rms_norm, [(1, 4096), (4096,)]),
    "scale_shift": (scale_shift, [(8, 1024), (1024,), (1024,)]),
}


def seconds_per_call(function: Callable[..., Any], arguments: list[Any], calls: int) -> float:
    wait = torch.cuda.synchronize if arguments[0].is_cuda else lambda: None
    wait()
    start = time.perf_counter()
    for _ in range(calls):
        function(*arguments)
    wait()
    return (time.perf_counter() - start) / calls


def measure(contender: str, device: str) -> dict[str, dict[str, float]]:
    figures = {}
    for name, (plain, shapes) in GRAPHS.items():
        arguments = [torch.randn(shape, device=device).bfloat16() for shape in shapes]
        expected = plain(*(each.float() for each in arguments))
        function = plain
        if contender != "eager":
            function = hf.fuse(plain) if contender == "hipfuse" else torch.compile(plain)
        first = seconds_per_call(function, arguments, 1)
        torch.testing.assert_close(function(*arguments).float(), expected, rtol=0.05, atol=0.03)
        later = statistics.median(seconds_per_call(function, arguments, 2000) for _ in range(9))
        figures[name] = {"first_ms": first * 1e3, "later_us": later * 1e6}
    return figures


def measure_apart(contender: str, device: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        variables = ["HIPFUSE_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH"]
        environment = os.environ | {name: str(Path(folder, name)) for name in variables}
        command = [sys.executable, __file__, "--device", device, "--only", contender]
        return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    parser.add_argument(
        "--only", choices=CONTENDERS, help="run one contender in this process, and print JSON"
    )
    options = parser.parse_args()
    if options.only:
        with torch.no_grad():
            print(json.dumps(measure(options.only, options.device)))
        return

    results = {contender: measure_apart(contender, options.device) for contender in CONTENDERS}
    if options.json:
        options.json.write_text(json.dumps(results, indent=2))
    for figure, title in ("later_us", "A later call, us"), ("first_ms", "The first call, ms"):
        print(f"\n| {title} | {' | '.join(CONTENDERS)} | hipfuse / torch.compile |\n|---|---|---|---|---|")
        for name in GRAPHS:
            row = [results[contender][name][figure] for contender in CONTENDERS]
            print(f"| {name} | {' | '.join(f'{each:.1f}' for each in row)} | {row[0] / row[1]:.3f} |")


if __name__ == "__main__":
    main()
