import hipfuse as hf
import ml_dtypes
import numpy as np
import pytest
from support import assert_close, assert_same, normal, softmax

cupy = pytest.importorskip("cupy")
pytestmark = pytest.mark.skipif(not cupy.is_available(), reason="CuPy has no GPU")

axpy = hf.fuse(lambda x, y, a=2.0: a * x + y)


def test_views_in_and_out():
    x = normal(40, 60)
    result = hf.softmax(cupy.asarray(x)[::-2, 3:].T)
    assert isinstance(result, cupy.ndarray)
    assert_close(result.get(), softmax(x[::-2, 3:].T))
    out = cupy.zeros((40, 120), np.float32)
    axpy(cupy.asarray(x), cupy.asarray(x[0]), 0.5, out=out[:, ::2])
    assert_same(out.get()[:, ::2], 0.5 * x + x[0])
    assert not out.get()[:, 1::2].any()


def test_changing_shapes_and_a_workspace():
    for rows in 3, 1, 7, 300000:
        x = normal(rows, 2)
        assert_close(hf.softmax(cupy.asarray(x), 0).get(), softmax(x, 0))
    assert axpy(cupy.zeros((0, 3)), cupy.zeros(3)).shape == (0, 3)


@pytest.mark.skipif(int(cupy.__version__.split(".")[0]) < 14, reason="CuPy has bfloat16 from version 14")
def test_bfloat16():
    x = normal(64).astype(ml_dtypes.bfloat16)
    given = cupy.asarray(x)
    assert_same(axpy(given, given).get(), (2.0 * given + given).get())


def test_mixed_devices():
    with pytest.raises(ValueError, match="mixed devices"):
        axpy(cupy.ones(4), np.ones(4))


def test_the_current_stream_is_used_and_can_be_captured():
    x, y = cupy.zeros(1024, np.float32), cupy.zeros(1024, np.float32)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        axpy(x, x, out=y)
        graph = stream.end_capture()
        for value in 1, 2:
            x.fill(value)
            graph.launch(stream)
            assert_same(y.get(), np.full(1024, 3 * value, np.float32))
