import math

import hipfuse as hf
import ml_dtypes
import numpy as np
import pytest
from support import assert_close, assert_same, check_against_numpy, normal, softmax

erf = np.vectorize(math.erf)


def by_name(names, arity):
    return [lambda xp, *values, name=name: getattr(xp, name)(*values[:arity]) for name in names.split()]


def test_floating_functions():
    x, y = normal(3, 9) * 2, normal(9)
    x[0, :7] = [0, np.inf, -np.inf, np.nan, 0.5, 1.5, -2.5]
    unary = (
        "abs negative positive square ceil floor round trunc sign reciprocal sqrt exp expm1 log log1p log2 "
        "log10 sin cos tan tanh isnan isinf isfinite logical_not"
    )
    binary = (
        "add subtract multiply divide fmod remainder pow maximum minimum equal not_equal less less_equal "
        "greater greater_equal logical_and logical_or logical_xor"
    )
    cases = [
        lambda xp, x, y: x // y,
        (lambda xp, x, y: hf.rsqrt(x), lambda xp, x, y: 1 / np.sqrt(x)),
        (lambda xp, x, y: hf.erf(y), lambda xp, x, y: erf(y).astype(np.float32)),
        (lambda xp, x, y: hf.add_square(x, y), lambda xp, x, y: x + y * y),
        lambda xp, x, y: (1 - x) * (2 / y) + 2**y + x**3 + np.float32(2) * y,
        lambda xp, x, y: xp.where((x > y) & ~(y > 0), x, 0.5),
        lambda xp, x, y: xp.clip(x, -1, y * y) + x.clip(max=1),
    ]
    check_against_numpy(by_name(unary, 1) + by_name(binary, 2) + cases, x, y)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64])
def test_integer_operators_wrap_and_floor(dtype):
    x = np.array([[-128], [-77], [-1], [0], [6], [100], [127]]).astype(dtype)
    y = np.array([-7, -3, 1, 2, 100]).astype(dtype)
    binary = "add subtract multiply floor_divide remainder maximum less bitwise_and bitwise_or bitwise_xor"
    cases = [
        lambda xp, x, y: (x << 4) >> 4,
        lambda xp, x, y: x**5,
        lambda xp, x, y: (100 // y) + (100 % y),
        lambda xp, x, y: x / y,
    ]
    unary = by_name("abs negative sign bitwise_invert round", 1)
    check_against_numpy(unary + by_name(binary, 2) + cases, x, y, tolerance=0)


def test_bits():
    f = hf.fuse(lambda x: hf.bitwise_right_shift_logical(hf.bitcast(x, hf.int32), 23))
    assert_same(f(np.float32([1, -2])), np.int32([127, 256 + 128]))


ACTIVATIONS = [
    ("relu", {}, lambda x: np.maximum(x, 0)),
    ("relu", {"upper": 1.0, "slope": 0.25}, lambda x: np.where(x < 0, x / 4, np.minimum(x, 1))),
    ("relu", {"lower": 0.5}, lambda x: np.maximum(x, 0.5)),
    ("elu", {"alpha": 2.0}, lambda x: np.where(x > 0, x, 2 * np.expm1(x))),
    ("sigmoid", {}, lambda x: 1 / (1 + np.exp(-x))),
    ("tanh", {}, np.tanh),
    ("silu", {"beta": 2.0}, lambda x: x / (1 + np.exp(-2 * x))),
    ("softplus", {"beta": 2.0}, lambda x: np.log1p(np.exp(2 * x)) / 2),
    ("gelu", {}, lambda x: x / 2 * (1 + erf(x / math.sqrt(2)))),
    ("gelu", {"approximate": True}, lambda x: x / 2 * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))),
]


def test_activations_and_their_gradients():
    @hf.fuse
    def every(dy, x):
        forward = [getattr(hf, name)(x, **options) for name, options, _ in ACTIVATIONS]
        return forward + [
            getattr(hf, f"{name}_backward")(dy, x, **options) for name, options, _ in ACTIVATIONS
        ]

    dy, x = normal(40, seed=1), normal(40)
    results, wide = every(dy, x), x.astype(np.float64)
    for place, (_, _, formula) in enumerate(ACTIVATIONS):
        slope = (formula(wide + 1e-6) - formula(wide - 1e-6)) / 2e-6
        assert_close(results[place], np.float32(formula(wide)))
        assert_close(results[len(ACTIVATIONS) + place], np.float32(dy * slope))


def test_reductions():
    x = normal(3, 4, 5)
    x[0, 0, 0] = 0
    names = ["sum", "prod", "mean", "max", "min", "var", "std"]
    cases = [
        (lambda xp, x: hf.abs_max(x, 1), lambda xp, x: abs(x).max(1)),
        (lambda xp, x: hf.norm1(x, 1), lambda xp, x: abs(x).sum(1)),
        (lambda xp, x: hf.norm2(x, 1), lambda xp, x: np.sqrt((x * x).sum(1))),
        (lambda xp, x: hf.prod_nonzero(x, 1), lambda xp, x: np.where(x == 0, 1, x).prod(1)),
        lambda xp, x: xp.var(x, axis=1, correction=1),
        lambda xp, x: xp.any(x > 1, axis=1),
        lambda xp, x: xp.all(x > -1, axis=1),
        lambda xp, x: (x > 0).sum(1),
        lambda xp, x: x.sum(1, np.float64),
        lambda xp, x: x.max((0, -1), keepdims=True),
        lambda xp, x: x.mean(),
    ]
    check_against_numpy([lambda xp, x, name=name: getattr(xp, name)(x, axis=1) for name in names] + cases, x)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_16_bit_values_round_only_on_output_and_astype(dtype):
    kept, rounded = hf.fuse(lambda x: ((x + 4096) - 4096, (x + 4096).astype(x.dtype) - 4096))(
        np.ones(3, dtype)
    )
    assert_same(kept, np.ones(3, dtype))
    assert_same(rounded, np.zeros(3, dtype))


def test_fp8_in_and_out():
    names = ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz"]
    arrays = [normal(16).astype(getattr(ml_dtypes, name)) for name in names]
    results = hf.fuse(lambda *xs: [(x.astype("float32") * 1.25).astype(x.dtype) for x in xs])(*arrays)
    for result, x in zip(results, arrays, strict=True):
        assert_same(result, (x.astype(np.float32) * 1.25).astype(x.dtype))


def test_ready_made_norms():
    x, weight, bias = normal(5, 24), normal(24), normal(24, seed=1)
    assert_close(hf.softmax(x, axis=0), softmax(x, 0))
    assert_close(hf.log_softmax(x), np.log(softmax(x)))
    centred = x - x.mean(-1, keepdims=True)
    assert_close(
        hf.layer_norm(x, weight, bias), centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * weight + bias
    )
    assert_close(hf.rms_norm(x, weight, 0.5), x / np.sqrt((x * x).mean(-1, keepdims=True) + 0.5) * weight)


def test_ready_made_swiglu_and_rope():
    x, angle = normal(3, 5, 16), normal(5, 8)
    a, b = x[..., :8], x[..., 8:]
    assert_close(hf.swiglu(x), a / (1 + np.exp(-a)) * b)
    assert_close(hf.swiglu(a, b), a / (1 + np.exp(-a)) * b)

    cos, sin, turn = np.cos(angle), np.sin(angle), np.exp(1j * angle).astype(np.complex64)
    halves = np.concatenate([((a + 1j * b) * turn).real, ((a + 1j * b) * turn).imag], -1)
    neighbours = (x.view(np.complex64) * turn).view(np.float32)
    assert_close(hf.rope(x, cos, sin), halves)
    assert_close(hf.rope(x, np.tile(cos, 2), np.tile(sin, 2)), halves)
    assert_close(hf.rope(x, cos, sin, interleaved=True), neighbours)
    assert_close(hf.rope(x, cos.repeat(2, -1), sin.repeat(2, -1), interleaved=True), neighbours)


def test_our_own_astype_saturates_where_the_librarys_wraps():
    ours, theirs = hf.fuse(lambda x: (hf.astype(x, hf.uint8), x.astype(np.uint8)))(np.int32([-1, 255, 300]))
    assert (ours.tolist(), theirs.tolist()) == ([0, 255, 255], [255, 255, 44])
