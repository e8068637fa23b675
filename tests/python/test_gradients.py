"""hf.grad on NumPy's arrays. tests/graph checks each rule against differences."""

import collections

import hipfuse as hf
import numpy as np
import pytest
from support import assert_close, normal, same


def test_values_at_ties_and_kinks():
    x, y = np.array([-1.0, 0, 2, 2]), np.array([0.0, 0, 2, 3])
    cases = [
        (np.abs, [-1, 0, 1, 1]),
        (hf.relu, [0, 0, 1, 1]),
        (lambda x: np.maximum(x, y), [0, 0.5, 0.5, 0]),
        (np.max, [0, 0, 0.5, 0.5]),
        (np.prod, [0, -4, 0, 0]),
        (np.floor, [0, 0, 0, 0]),
        (lambda x: x % 2, [1, 1, 1, 1]),
        (lambda x: x**y, [0, 0, 4, 12]),
        (lambda x: np.linalg.norm(x * 0), [0, 0, 0, 0]),
        (lambda x: np.where(x > 0, np.log(x), 0), [0, 0, 0.5, 0.5]),
        (lambda x: np.log(x[x > 0]), [0, 0, 0.5, 0.5]),
        (lambda x: hf.stop_gradient(x) * x, [-1, 0, 2, 2]),
    ]
    gradients = hf.fuse(lambda x: [hf.grad(lambda x, case=case: case(x).sum())(x) for case, _ in cases])(x)
    same(gradients, [np.array(want, float) for _, want in cases])


def test_a_pasted_function_against_differences():
    def loss(x, w, rows):
        h = x.copy()
        h[1:] += np.diff(x, axis=0) ** 2
        h[rows] = np.tanh(w)
        h = np.pad(h, 1, "symmetric")[1:, ::2] / h.std()
        return np.log(np.exp(h - h.max(1, keepdims=True)).sum(1)).mean() + np.cumsum(x, 1)[rows, rows].sum()

    x, w, rows = normal(4, 6, dtype=float), normal(3, 6, dtype=float), np.array([2, 0, 2])
    dx, dw = hf.grad(loss, (0, 1))(x, w, rows)
    u, v = normal(4, 6, dtype=float, seed=1) * 1e-6, normal(3, 6, dtype=float, seed=1) * 1e-6
    difference = (loss(x + u, w + v, rows) - loss(x - u, w - v, rows)) / 2
    assert (dx * u).sum() + (dw * v).sum() == pytest.approx(difference, rel=1e-7)


def test_containers_floats_aux_and_the_value():
    Layer = collections.namedtuple("Layer", "weight unused")

    def loss(parameters, rate, x):
        y = parameters["layer"].weight * x * rate
        return y.sum(), y

    w, x = normal(3, 4).T, normal(4, 3)
    (value, y), (found, by_rate) = hf.value_and_grad(loss, (0, 1), True)({"layer": Layer(w, [x])}, 0.5, x)
    same((value, y), loss({"layer": Layer(w, None)}, 0.5, x), None)
    same(found, {"layer": Layer(x * 0.5, [x * 0])})
    assert found["layer"].weight.strides == w.strides
    assert by_rate == pytest.approx((w * x).sum(), rel=1e-5)


def test_gradients_of_gradients_and_of_fused_functions():
    assert hf.grad(hf.grad(hf.grad(hf.fuse(lambda x: x**4))))(np.array(2.0)) == 48
    # The inner gradient is not by the outer one's variable, though both start from one array.
    assert hf.grad(lambda x: x * hf.grad(lambda y: x + y)(x))(np.array(2.0)) == 1


def test_shapes_and_globals_change():
    traces, scale = [], 2.0

    def loss(x):
        traces.append(None)
        first, second = np.split(x, 2)
        return (first * second).mean() * scale

    gradient = hf.grad(loss)
    for length in 4, 6, 10, 14:
        x = normal(length)
        assert_close(gradient(x), np.roll(x, length // 2) * 4 / length)
    assert len(traces) == 2
    scale = 4.0
    assert_close(gradient(x), np.roll(x, 7) * 8 / 14)


def test_mistakes():
    x = normal(4)
    for message, call in [
        ("no axes", lambda: hf.grad(np.sin)(x)),
        ("has_aux", lambda: hf.grad(lambda x: (x.sum(), x))(x)),
        ("a pair", lambda: hf.grad(np.sum, has_aux=True)(x)),
        ("int64", lambda: hf.grad(np.sum)(np.arange(3))),
        ("argnums", lambda: hf.grad(np.sum, 1)(x)),
    ]:
        with pytest.raises(TypeError, match=message):
            call()
