"""NumPy calls that are easy to get wrong without an error. The undecorated function is the reference."""

import collections
import itertools
import math

import hipfuse as hf
import numpy as np
import pytest
from support import same


def agrees(function, *args, reference=None, tol=0.0):
    """The fused function gives what the undecorated one gives, or what `reference` does."""
    same(hf.fuse(function)(*args), (reference or function)(*args), tol)


# Memory


def test_out_overlaps_a_reversed_view():
    img = np.arange(64 * 4, dtype=np.float32).reshape(64, 4)
    want = img[:, 2::-1] * 2
    double = hf.fuse(lambda x: x * 2)
    same(double(img[:, 2::-1], out=img[:, :3]), want)


def test_augmented_assignment_writes_to_an_argument():
    def step(x, y):
        x += y
        return x * 2

    x, y = np.zeros(5), np.arange(5.0)
    same(hf.fuse(step)(x, y), 2 * y)
    same(x, y)


def test_augmented_assignment_writes_through_a_view():
    def bump_first_row(x):
        y = x * 2
        row = y[0]
        row += 1
        return y

    agrees(bump_first_row, np.arange(6.0).reshape(2, 3))


# Types


def test_int64_less_a_float_is_float64():
    agrees(lambda t: t - 1700000000.0, 1700000000 + np.arange(8))


def test_std_of_int64():
    agrees(lambda t: t.std(), 1700000000 + np.arange(8), tol=1e-9)


def test_where_of_two_numbers_is_not_narrowed():
    x = np.linspace(-1, 1, 6)
    agrees(lambda x: x * hf.where(x > 0, 0.1, 0.2), x, reference=lambda x: x * np.where(x > 0, 0.1, 0.2))


def test_integer_to_an_integer_power_is_an_integer():
    agrees(lambda a, b: a**b, np.array([2, 3, 7, 10]), np.array([10, 20, 0, 17]))


def test_astype_between_integers_wraps():
    agrees(lambda x: x.astype(np.uint8), np.array([-1, 255, 256, 300], np.int32))


def test_sum_in_uint8_wraps():
    agrees(lambda x: x.sum(dtype=np.uint8), np.array([200, 100, 7], np.uint8))


def test_float16_equals_a_number():
    agrees(lambda x: x == 0.3, np.array([0.3, 0.5, 0.2], np.float16))


def test_a_float_argument_is_a_float():
    agrees(lambda x, s: x * s if isinstance(s, float) else x + s, np.arange(4.0), 0.5)


# Arithmetic


def test_log2_of_powers_of_two():
    agrees(lambda x: hf.floor(hf.log2(x)), 2.0 ** np.arange(64), reference=lambda _: np.arange(64.0))


def test_log10_of_powers_of_ten():
    x = np.array([float(10**n) for n in range(16)])
    agrees(lambda x: hf.log10(x), x, reference=lambda _: np.arange(16.0))


def test_pow_gives_exact_powers():
    agrees(lambda n: 2.0**n, np.arange(40.0), reference=lambda _: np.ldexp(1.0, np.arange(40)))


def test_floor_division_of_floats():
    agrees(lambda a, b: a // b, np.array([1.0, 6.0]), np.array([0.1, 2.0]))  # 9 and 3


def test_logical_right_shift_of_int8():
    x = np.array([-128, -1, -2, 64], np.int8)
    same(hf.fuse(lambda x: hf.bitwise_right_shift_logical(x, 1))(x), (x.view(np.uint8) >> 1).view(np.int8))


def test_a_constant_too_large_for_the_type_is_not_clamped():
    with pytest.raises(OverflowError):
        hf.fuse(lambda x: x % 2**31)(np.array([-5, 7, 2**31 - 1], np.int32))


def test_squared_indices_do_not_wrap():
    x = np.zeros(50_000, np.float32)
    agrees(lambda x: hf.indices(x, 0) ** 2, x, reference=lambda x: np.indices(x.shape)[0] ** 2)


# What a function reads from outside is never stale

GAIN = 2.0


def test_a_global_changes(monkeypatch):
    fused, x = hf.fuse(lambda x: x * GAIN), np.arange(4.0)
    same(fused(x), x * 2)
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    same(fused(x), x * 3)


def test_a_closure_variable_changes():
    rate, x = 0.5, np.arange(4.0)
    fused = hf.fuse(lambda x: x * rate)
    same(fused(x), x * 0.5)
    rate = 0.25
    same(fused(x), x * 0.25)


# Indices


@pytest.mark.parametrize("index", [-1, 5])
def test_gather_out_of_range_is_an_error(index):
    gather, x = hf.fuse(lambda x, i: hf.gather(x, i)), np.arange(1.0, 6.0)
    same(gather(x, np.array([0, 4])), x[[0, 4]])
    with pytest.raises(IndexError):
        gather(x, np.array([0, index]))


def test_scatter_to_one_row_keeps_the_last():
    """A race between threads, so it is run many times."""
    rows = np.repeat(np.arange(1, 9, dtype=np.float32)[:, None], 1 << 18, axis=1)
    target, index = np.zeros((1, 1 << 18), np.float32), np.zeros(8, np.int64)
    scatter = hf.fuse(lambda target, index, values: hf.scatter(target, index, values))
    for _ in range(20):
        scatter(target, index, rows)
        assert target.min() == target.max() == 8


def test_a_numpy_scalar_argument_keeps_its_type():
    """Only Python's own numbers are weak."""

    def scale(x, factor):
        return x * factor

    x, fused = np.array([300, 2], np.float16), hf.fuse(scale)
    same(fused(x, 10.0), scale(x, 10.0))  # float16
    same(fused(x, np.float32(1000)), scale(x, np.float32(1000)))  # float32, so 300000 is finite


def test_the_maximum_of_no_elements_is_an_error_as_in_the_library():
    def peak(x):
        return x.max(axis=1)

    fused = hf.fuse(peak)
    same(fused(np.zeros((0, 3), np.float32)), peak(np.zeros((0, 3), np.float32)))  # no rows is fine
    for function in (peak, fused):
        with pytest.raises(ValueError, match=r"(?i)empty|zero|no elements|identity|length 0"):
            function(np.zeros((2, 0), np.float32))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_subclass_with_its_own_operators_is_not_taken_for_a_plain_array():
    """For np.matrix, * is the matrix product."""
    with pytest.raises(TypeError, match="matrix is a subclass"):
        hf.fuse(lambda x: x * x)(np.matrix([[1.0, 2.0], [3.0, 4.0]]))


def test_a_named_tuple_of_results_keeps_its_names():
    Bounds = collections.namedtuple("Bounds", "low high")
    agrees(lambda x: Bounds(x - 1, x + 1), np.arange(3.0))


def test_a_ufunc_argument_changes():
    fused, x = hf.fuse(lambda x, function: function(x)), np.array([-1.0, 2.0])
    same([fused(x, np.abs), fused(x, np.negative)], [np.array([1.0, 2.0]), np.array([1.0, -2.0])])


def test_a_number_that_changes_meets_a_traced_scalar():
    fused, x = hf.fuse(lambda x, s: (s * x.sum(), s < x.sum())), np.arange(3.0)
    for s in 2.0, 4.0:
        same(fused(x, s), (s * x.sum(), s < x.sum()))


def test_views_see_later_writes():
    def function(x):
        x = x * 2
        views = np.diagonal(x), np.lib.stride_tricks.sliding_window_view(x[0], 2)
        np.einsum("ij->ji", x)[0] = 7
        chosen = alias = x[x > 3]
        chosen += 1
        sums = np.zeros(3)
        np.cumsum(np.ones(3), 0, None, sums)
        return views[0] + sums, views[1] * 1, alias.sum(), x == None  # noqa: E711

    agrees(function, np.arange(9.0).reshape(3, 3))


def test_memory_order_of_copies():
    def function(x):
        copies = x[:, [0, 2]], x.T[[0, 1]], np.delete(x.T, 0, 0), np.insert(x.T, 0, 1, 0), np.tile(x.T, 1)
        return *copies, np.einsum("ij,ij->ij", x.T, x.T)

    x = np.arange(12.0).reshape(3, 4)
    got, want = hf.fuse(function)(x), function(x)
    same(got, want)
    assert [each.strides for each in got] == [each.strides for each in want]


def validated(x):
    if (x < 0).any() or np.isnan(x).any():
        raise ValueError("not a length")
    return x * 2


@pytest.mark.parametrize(
    ("function", "bad", "error"),
    [
        (validated, [1.0, -1.0], ValueError),
        (lambda x: np.nanargmax(x), [np.nan, np.nan], ValueError),
        (lambda x: np.average(x, weights=x), [1.0, -1.0], ZeroDivisionError),
        (lambda x: 2 ** x.astype(int), [1.0, -1.0], ValueError),
        (lambda x: 1 / float(x[0]), [0.0, 1.0], ZeroDivisionError),
        (lambda x: math.sqrt(x[0]), [-1.0, 1.0], ValueError),
        (lambda x: x.astype(np.uint8) + int(x[0]), [300.0, 1.0], OverflowError),
    ],
)
def test_an_error_in_the_data_is_raised_by_a_later_call(function, bad, error):
    fused, good = hf.fuse(function), np.array([4.0, 1.0])
    same(fused(good), function(good))
    for each in function, fused:
        with pytest.raises(error):
            each(np.array(bad))
    same(fused(good), function(good))


def hides_a_refusal(x):
    try:
        return np.sort(x)
    except TypeError:
        return x


TICKS, RECENT = itertools.count(), collections.deque(maxlen=2)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (hides_a_refusal, "no sort"),
        (lambda x: x.fill(validated(x).sum()), "even if that test failed"),
        (lambda x: x * next(TICKS), "TICKS is an iterator"),
        (lambda x: RECENT.append(x) or sum(RECENT), "both read RECENT"),
        (lambda x: f"{x.sum()}", "return a text"),
        (lambda x: max(x.sum(), 0), "use maximum"),
        (lambda x: x[np.array([True, False])], "does not match"),
        (lambda x: np.insert(x, 9, 0), "out of range"),
        (lambda x: np.place(np.ones(3), [1, 0, 1], 5), "read-only"),
    ],
)
def test_what_would_be_wrong_is_refused(function, message):
    with pytest.raises((TypeError, ValueError, IndexError), match=message):
        hf.fuse(function)(np.ones(3))


def test_buffers_polynomials_and_hidden_builtins_are_not_stale(monkeypatch):
    table, curve, x = bytearray([2]), np.poly1d([1.0, 2.0]), np.ones(2)

    def function(x):
        return x * table[0] * curve(2.0) * abs(-1)

    fused = hf.fuse(function)
    same(fused(x), function(x))
    for owner, key, value in (table, 0, 3), (curve, 0, 5.0):
        owner[key] = value
        same(fused(x), function(x))
    monkeypatch.setitem(globals(), "abs", lambda _: 7)
    same(fused(x), function(x))


def test_a_list_that_is_copied_and_grows_is_not_stale():
    seen = [1.0]
    fused = hf.fuse(lambda x: (x * sum(seen.copy()), seen.append(4.0))[0])
    assert [fused(np.ones(1))[0] for _ in range(3)] == [1, 5, 9]


@pytest.mark.parametrize("truth", [lambda x: x.any().item(), lambda x: np.allclose(x, 1)])
def test_a_bool_from_the_data_is_not_compared_by_identity(truth):
    with pytest.raises(TypeError, match="`is True`"):
        hf.fuse(lambda x: x * (truth(x) is True))(np.ones(3))


@pytest.mark.filterwarnings("ignore")
def test_a_float_argument_of_one_half_is_a_root_as_in_numpy():
    power, x = hf.fuse(lambda x, s: x**s), np.array([-np.inf, 4.0])
    for s, expected in (1.5, [np.inf, 8]), (0.5, [np.nan, 2]), (2.5, [np.inf, 32]):
        np.testing.assert_array_equal(power(x, s), expected)
