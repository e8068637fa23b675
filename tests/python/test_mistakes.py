import math

import hipfuse as hf
import numpy as np
import pytest
from support import normal

X = normal(4, 8)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x, s: x if x.sum() > 0 else -x, TypeError, "cannot branch on a traced value"),
        (lambda x, s: x * math.gamma(x[0, 0]), TypeError, "not a Python number"),
        (
            lambda x, s: x @ x.T,
            TypeError,
            r"no matmul of matrices: matrix products .*test_mistakes.py, line \d+",
        ),
        (lambda x, s: np.sort(x), TypeError, "no sort: sorting"),
        (lambda x, s: np.fft.rfft(x), TypeError, "no fft.rfft: FFTs"),
        (lambda x, s: np.convolve(x[0], x[1]), TypeError, "no convolve: convolutions"),
        (lambda x, s: np.nonzero(x), TypeError, "no nonzero: shapes that depend on the data"),
        (lambda x, s: x + x.T, ValueError, r"\[4, 8\] and \[8, 4\] do not broadcast"),
        (lambda x, s: x & x, TypeError, "bitwise_and"),
        (lambda x, s: x.astype(int) + 2**63, OverflowError, "out of bounds for int64"),
        (lambda x, s: x.sum(2), ValueError, "axis 2 is out of range"),
        (lambda x, s: x.sum((1, -1)), ValueError, "twice"),
        (lambda x, s: x.reshape(5, -1), ValueError, "do not fill the shape"),
        (lambda x, s: x.squeeze(0), ValueError, "length is not 1"),
        (lambda x, s: x[4], IndexError, "index 4 is out of range"),
        (lambda x, s: x[0, 0, 0], IndexError, "too many"),
        (lambda x, s: x[::0], ValueError, "step is 0"),
        (lambda x, s: x[x > 0], TypeError, "depends on the data"),
        (lambda x, s: x.astype(np.longdouble), TypeError, "does not support the type"),
        (lambda x, s: hf.gather(x, x), IndexError, "integer type"),
        (lambda x, s: x[hf.indices(x, 1)], IndexError, "out of range"),
        (lambda x, s: hf.gather(x, hf.indices(x, 1), out_of_range="clip"), ValueError, '"error" or "skip"'),
        (lambda x, s: hf.swiglu(x[:, :3]), ValueError, "even length"),
        (lambda x, s: (row for row in x), TypeError, "cannot return a generator"),
    ],
)
def test_inside_a_function(function, error, message):
    with pytest.raises(error, match=message):
        hf.fuse(function)(X, 0.5)


@hf.fuse
def add(x, y):
    return x + y


@pytest.mark.parametrize(
    ("y", "out", "error", "message"),
    [
        (X.astype(">f4"), None, TypeError, "does not support the type >f4"),
        (np.ma.masked_array(X), None, TypeError, "mask"),
        (np.zeros(8, "f4,i1")["f0"], None, ValueError, "stride of 5 bytes"),
        (np.zeros((1,) * 17), None, ValueError, "17 axes"),
        (X, 1.0, TypeError, "out must be an array"),
        (X, X[:2].copy(), ValueError, r"out has the shape \(2, 8\), but the result has \(4, 8\)"),
        (X, X.astype(np.int32), TypeError, "out has the type int32"),
        (X, (X.copy(), X.copy()), ValueError, "2 entries"),
        (X, np.broadcast_to(X.copy(), X.shape), ValueError, "read-only"),
    ],
)
def test_in_a_call(y, out, error, message):
    with pytest.raises(error, match=message):
        add(X, y, out=out)
    assert np.array_equal(X, normal(4, 8))


def test_a_known_signature_is_checked_too():
    out = add(X, X, out=np.empty_like(X))
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        add(X, X, out=out)


def test_outside_a_call():
    with pytest.raises(TypeError, match="at least one array"):
        add(1.0, 2.0)
    with pytest.raises(TypeError, match="only inside a function decorated"):
        hf.exp(X)
