"""What the tests of the PyTorch front end share. DEVICE names the device of the tensors."""

import os

import hipfuse as hf
import numpy as np
import pytest

torch = pytest.importorskip("torch")
F = torch.nn.functional

DEVICE = os.environ.get("DEVICE", "cpu")
needs_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="DEVICE is the CPU")

_TOLERANCES = {torch.float64: 1e-10, torch.complex128: 1e-10, torch.float16: 4e-3, torch.bfloat16: 3e-2}
_generator = torch.Generator()


def seed(number):
    _generator.manual_seed(number)


def randn(*shape, dtype=torch.float32):
    drawn = torch.randn(shape, generator=_generator, dtype=dtype if dtype.is_complex else torch.float64)
    return drawn.to(dtype).to(DEVICE)


def rand(*shape):
    return torch.rand(shape, generator=_generator).to(DEVICE)


def randint(low, high, *shape, dtype=torch.int64):
    return torch.randint(low, high, shape, generator=_generator).to(dtype).to(DEVICE)


def memory_order(x):
    """The strides that matter."""
    return [stride for stride, dim in zip(x.stride(), x.shape, strict=True) if dim > 1 and x.numel()]


def is_dense(x):
    return memory_order(x) == memory_order(torch.empty_like(x))


def assert_same(got, want):
    """The same containers, and in them the same classes, types, devices, memory orders and values."""
    assert type(got) is type(want)
    if isinstance(want, dict):
        assert list(got) == list(want)
        got, want = list(got.values()), list(want.values())
    if isinstance(want, tuple | list):
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    elif isinstance(want, torch.Tensor):
        tolerance = _TOLERANCES.get(want.dtype, 1e-4) if want.is_floating_point() or want.is_complex() else 0
        torch.testing.assert_close(got, want, rtol=tolerance, atol=tolerance / 2, equal_nan=True)
        assert not is_dense(want) or memory_order(got) == memory_order(want), "another memory order"
    else:
        assert got == want


def assert_agrees(function, *args, fused=None):
    assert_same((fused or hf.fuse(function))(*args), function(*args))


def functions_of(expressions, names):
    """From a text with expressions apart by semicolons or lines, or from a list."""
    texts = expressions.replace("\n", ";").split(";") if isinstance(expressions, str) else expressions
    scope = {
        "torch": torch,
        "F": F,
        "np": np,
        "inf": float("inf"),
        "DEVICE": DEVICE,
        "__name__": "expressions",
    }
    return {
        text.strip(): eval(f"lambda {', '.join(names)}: ({text})", scope) for text in texts if text.strip()
    }


def compare(expressions, least_share=1.0, **tensors):
    """All expressions run as one fused function. At least that share of them must be valid in PyTorch."""
    functions, wanted, given = functions_of(expressions, tensors), {}, list(tensors.values())
    for text, function in functions.items():
        try:
            wanted[text] = function(*given)
        except (RuntimeError, TypeError):
            if least_share == 1:
                raise
    assert len(wanted) >= least_share * len(functions)
    valid, faults = [functions[text] for text in wanted], []

    def attempt(function, values):
        try:
            return function(*values)
        except Exception as error:
            return repr(error)

    results = hf.fuse(lambda *values: [attempt(function, values) for function in valid])(*given)
    for (text, want), got in zip(wanted.items(), results, strict=True):
        try:
            assert not isinstance(got, str), got
            assert_same(got, want)
        except AssertionError as error:
            faults.append(f"{text}: {' '.join(str(error).split())[:200]}")
    assert not faults, "\n".join(faults)


def counting(function):
    """The fused function, and a list that grows with each trace."""
    traces = []

    def counted(*args):
        traces.append(None)
        return function(*args)

    return hf.fuse(counted), traces
