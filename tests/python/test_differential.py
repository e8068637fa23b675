"""Every operator, ufunc and method against NumPy itself, for each pair of types and each kind of scalar."""

import itertools
import operator

import hipfuse as hf
import numpy as np
import pytest
from hipfuse._numpy.ufuncs import UFUNCS
from support import same

TYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()]  # noqa: SIM905
SCALARS = [
    True,
    3,
    -2,
    300,
    2.5,
    1 + 2j,
    np.int8(3),
    np.uint64(3),
    np.float16(2.5),
    np.float64(2.5),
    np.array(3),
]
NAMES = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift lt le gt ge eq ne"
OPERATORS = [getattr(operator, name) for name in NAMES.split()]
UNARY = [operator.neg, operator.pos, operator.invert, abs]
NAMES = "sum prod mean var std max min any all argmax argmin cumsum cumprod round conj copy ravel"
METHODS = [operator.methodcaller(name) for name in NAMES.split()]
METHODS += [operator.methodcaller(name, axis=0) for name in NAMES.split()[:13]]
METHODS += [operator.methodcaller("astype", each) for each in TYPES if each.kind != "c"]
FUNCTIONS = {ufunc.nin: [] for ufunc in (np.abs, np.add)}
for ufunc in dict.fromkeys(getattr(np, name) for name in sorted(UFUNCS)):
    FUNCTIONS[ufunc.nin].append(ufunc)

pytestmark = pytest.mark.filterwarnings("ignore")


def values(dtype, seed):
    """Small enough for a shift, a power or a cast to be defined."""
    random = np.random.default_rng(seed)
    drawn = random.uniform(0 if dtype.kind == "u" or seed % 2 else -6, 6.9, (3, 7))
    drawn[0, :2] = 0, 1
    return (drawn + 1j * random.uniform(-2, 2, drawn.shape) if dtype.kind == "c" else drawn).astype(dtype)


def outcome(function, *operands):
    try:
        result = function(*operands)
    except (TypeError, ValueError, OverflowError) as error:
        return "lacking" if isinstance(error, NotImplementedError) else "refused"
    return [(each.dtype, each.shape) for each in (result if isinstance(result, tuple) else [result])]


def check(functions, *operands, runs):
    """Compares all types and refusals while tracing. With `runs`, one fused call then compares the values."""
    expected, traced = [outcome(function, *operands) for function in functions], []
    hf.fuse(lambda *given: traced.extend(outcome(function, *given) for function in functions)).graph(
        *operands
    )
    working = []
    for function, ours, theirs in zip(functions, traced, expected, strict=True):
        is_complex = any(np.asarray(each).dtype.kind == "c" for each in operands)
        assert ours == theirs or (ours == "lacking" and (is_complex or theirs == "refused")), (
            function,
            operands,
        )
        working += [function] * isinstance(ours, list)
    if not runs:
        return
    results = hf.fuse(lambda *given: [function(*given) for function in working])(*operands)
    for function, result in zip(working, results, strict=True):
        try:
            same(result, function(*operands), None)
        except AssertionError as error:
            raise AssertionError(f"{function} of {[np.asarray(each).dtype for each in operands]}") from error


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_one_operand(dtype):
    is_undefined = dtype.kind in "biu"  # NumPy's reciprocal of an integer 0 varies with the processor
    check(
        [np.reciprocal],
        values(dtype, 0) | dtype.type(1) if is_undefined else values(dtype, 0),
        runs=dtype == "i8",
    )
    check(
        UNARY + [each for each in FUNCTIONS[1] if each is not np.reciprocal or not is_undefined],
        values(dtype, 0),
        runs=dtype.str[1:] in ("b1", "i1", "u4", "i8", "f2", "f8", "c8"),
    )
    check(METHODS, values(dtype, 1), runs=dtype.str[1:] in ("b1", "u1", "i4", "f4"))


@pytest.mark.parametrize("first", TYPES, ids=str)
def test_each_pair_of_types(first):
    chosen = np.random.default_rng(first.num).choice(len(TYPES))
    functions = OPERATORS + [each for each in FUNCTIONS[2] if each not in (np.gcd, np.lcm)]
    for place, second in enumerate(TYPES):
        check(functions, values(first, 2), values(second, 3), runs=place == chosen)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_each_kind_of_scalar(dtype):
    chosen = np.random.default_rng(dtype.num).choice(2 * len(SCALARS))
    for place, (scalar, side) in enumerate(itertools.product(SCALARS, (1, -1))):
        check(OPERATORS, *(values(dtype, 5), scalar)[::side], runs=place == chosen)


def test_divisors_and_multiples():
    check([np.gcd, np.lcm], values(np.dtype("i1"), 0) * 9, values(np.dtype("i1"), 1), runs=True)
