"""JAX itself is the reference. JAX_TEST_SEED picks other operands, and operators for pairs of types."""

import itertools
import operator
import os

import numpy as np
import pytest
from jax_support import check, ints, jax, jnp, lax, normal, put, uniform

SEED = int(os.environ.get("JAX_TEST_SEED", "0"))
NARROW = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32"]
NARROW += ["float16", "bfloat16", "float32", "complex64"]
WIDE = ["int64", "uint64", "float64", "complex128"]
BINARY = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and_", "or_", "xor", "lshift", "rshift"]
BINARY += ["lt", "le", "gt", "ge", "eq", "ne"]
UNARY = ["neg", "pos", "abs", "invert"]
SCALARS = [
    True,
    3,
    2.5,
    1.5 - 2j,
    np.bool_(True),
    np.int8(3),
    np.uint32(2),
    np.float16(1.5),
    np.float64(0.75),
]


def sample(dtype, seed):
    """Integers reach their limits. Floats are few quarters, so that no remainder depends on a rounding."""
    random, dtype = np.random.default_rng([SEED, seed]), jnp.dtype(dtype)
    if dtype.kind in "iu":
        edges = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0], dtype)
        return put(random.permutation(np.concatenate([edges, random.integers(-4, 9, 5).astype(dtype)])))
    parts = random.integers(1, 13, (2, 8)) / 4 * random.choice([-1, 1], (2, 8))
    return put(
        parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0] > 0 if dtype.kind == "b" else parts[0],
        dtype,
    )


def small(x):
    return x % 4 if jnp.issubdtype(jnp.result_type(x), jnp.integer) and jnp.ndim(x) else x


def operate(name, a, b):
    """A remainder or a power of huge operands has no digit that a narrow float could get right."""
    if name == "pow" or (name in ("floordiv", "mod") and jnp.issubdtype(jnp.result_type(a, b), jnp.inexact)):
        a, b = small(a), small(b)
    return getattr(operator, name)(a, b)


def takes(name, *types):
    kinds = {"f" if each == jnp.bfloat16 else each.kind for each in (*types, jnp.result_type(*types))}
    if name in ("and_", "or_", "xor", "lshift", "rshift", "invert"):
        return kinds <= set("biu")
    if name in ("floordiv", "mod"):
        return "c" not in kinds
    return name not in ("sub", "neg") or kinds != {"b"}


def check_operators(cases, operands):
    """A case is an operator's name and the keys of its operands."""

    def run(operands):
        return {
            f"{name} {' '.join(keys)}": (
                operate if len(keys) == 2 else lambda name, x: getattr(operator, name)(x)
            )(name, *(operands[key] for key in keys))
            for name, *keys in cases
        }

    check(run, operands)


def operands_of(types):
    return {
        f"{side}:{each}": sample(each, seed)
        for seed, (side, each) in enumerate(itertools.product("ab", types))
    }


def drawn(random, *types):
    return str(random.choice([name for name in BINARY if takes(name, *types)]))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "float32", "complex64"])
def test_every_operator(dtype):
    kind, keys = jnp.dtype(dtype), (f"a:{dtype}", f"b:{dtype}")
    cases = [(name, *keys) for name in BINARY if takes(name, kind, kind)]
    check_operators(cases + [(name, keys[0]) for name in UNARY if takes(name, kind)], operands_of([dtype]))


@pytest.mark.parametrize("x64", [False, True])
def test_every_pair_of_types(x64):
    random, types = np.random.default_rng([SEED, x64]), NARROW + WIDE * x64
    with jax.enable_x64(x64):
        pairs = [pair for pair in itertools.combinations(types, 2) if not x64 or pair[1] in WIDE]
        pairs = [pair[:: random.choice([1, -1])] for pair in pairs]
        cases = [(drawn(random, jnp.dtype(a), jnp.dtype(b)), f"a:{a}", f"b:{b}") for a, b in pairs]
        check_operators(cases, operands_of(types))


@pytest.mark.parametrize("x64", [False, True])
def test_every_kind_of_scalar(x64):
    random, types = np.random.default_rng([SEED, x64, 1]), ["bool", "uint8", "bfloat16", "float32"][x64::2]
    with jax.enable_x64(x64):
        operands = operands_of(types) | {repr(each): each for each in SCALARS}
        operands["weak array"] = jnp.asarray(1.25)
        cases = []
        for dtype, key in itertools.product(types, [key for key in operands if ":" not in key]):
            name = drawn(random, jnp.dtype(dtype), jnp.result_type(operands[key]))
            cases.append((name, *[f"a:{dtype}", key][:: random.choice([1, -1])]))
        check_operators(cases, operands)


def test_every_method():
    def methods(x, n, z):
        cases = {
            name: getattr(x, name)(axis=1)
            for name in ["argmax", "argmin", "max", "mean", "min", "prod", "ptp", "std", "sum", "var"]
        }
        cases |= {
            f"integer {name}": getattr(n, name)(0)
            for name in ["all", "any", "cumprod", "cumsum", "mean", "sum"]
        }
        cases |= {name: getattr(z, name)() for name in ["conj", "conjugate", "copy", "flatten", "ravel"]}
        return cases | {
            "attributes": (x.T, x.mT, z.real, z.imag),
            "astype": ((x * 9).astype("int16"), n.astype(jnp.uint8), x.astype(bool)),
            "choose": (n[0] % 3).choose(x, mode="clip"),
            "clip": x.clip(-0.5, n),
            "diagonal": (x.diagonal(1), x.trace()),
            "dot": (x.dot(x[0]), x[0] @ x[1]),
            "repeat": x.repeat(2, 1),
            "reshape": (x.reshape(2, -1), x.reshape(4, 3, order="F"), x[None].squeeze(0)),
            "round": x.round(1),
            "searchsorted": jnp.arange(5.0).searchsorted(x * 3),
            "take": (x.take(n, axis=1), x.take(n, mode="wrap")),
            "transpose": (x.transpose(1, 0), x.swapaxes(0, 1)),
            "view": (x.view("uint32"), x.view("uint8"), n.view("int16"), z.view("float32")),
        }

    check(
        methods, normal(3, 4, seed=SEED), ints(-6, 7, 3, 4, dtype="int8", seed=SEED), sample("complex64", 0)
    )


def test_functions_of_floats():
    def functions(x, unit):
        plain = "sin cos tan sinh cosh tanh arctan arcsinh exp exp2 expm1 cbrt sign rint trunc ceil"
        cases = {name: getattr(jnp, name)(x) for name in (*plain.split(), "sinc", "i0", "signbit")}
        for name in ["log", "log2", "log10", "log1p", "sqrt", "arcsin", "arccos", "arctanh"]:
            cases[name] = getattr(jnp, name)(unit)
        for name in ["arctan2", "hypot", "logaddexp", "copysign", "nextafter", "fmax", "fmod", "heaviside"]:
            cases[name] = getattr(jnp, name)(x, unit)
        for name in ["relu", "gelu", "silu", "softplus", "elu", "selu", "mish", "hard_swish", "log_sigmoid"]:
            cases[name] = getattr(jax.nn, name)(x)
        for name in ["erf", "erfc", "gammaln", "digamma", "i1e", "log_ndtr"]:
            cases[name] = getattr(jax.scipy.special, name)(x * 3)
        for name in ["erfinv", "logit", "ndtri", "entr"]:
            cases[name] = getattr(jax.scipy.special, name)(unit)
        return cases | {
            "away": lax.round(jnp.round(x * 2) / 2),
            "complex": x[:4] ** (1.5 - 2j),
            "powers": (x**5, x**-3, x**0),
        }

    edges = np.array([0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 0.5])
    x = put(np.concatenate([edges, np.asarray(normal(24, seed=SEED)) * 3]), "float32")
    check(functions, x, put(np.concatenate([edges, np.asarray(uniform(0, 1, 24, seed=SEED))]), "float32"))


def test_special_functions_in_double():
    def functions(x, unit):
        special = jax.scipy.special
        return [special.gammaln(x), special.digamma(x), special.i0e(x), special.i1e(x), special.erfinv(unit)]

    with jax.enable_x64():
        x, unit = (uniform(-top, top, 200, dtype="float64", seed=SEED) for top in (40, 1))
        check(functions, x, unit)


def test_bits_and_narrow_floats():
    def functions(n, x):
        narrow = [
            "float8_e4m3fn",
            "float8_e5m2",
            "float8_e4m3fnuz",
            "float8_e5m2fnuz",
            "float16",
            "int8",
            "uint32",
        ]
        shifts = lax.shift_right_logical(n, n[::-1]), lax.shift_right_arithmetic(n, n[::-1])
        return [lax.clz(n), lax.population_count(n), shifts, lax.div(n, n[::-1]), *map(x.astype, narrow)]

    x = put([0.3, 247, 248, 464, 465, -500, 61439, -61440, 1e10, np.inf, np.nan], "float32")
    check(functions, sample("int16", 0), x)


def test_indices_out_of_range():
    def indexing(x, i, j):
        at = x.at[i]
        reads = [x[i], x[:, i], x[i, :, j], x[1:3, i[:, None], j], x[i[0]], at.get(mode="fill", fill_value=7)]
        reads += [
            jnp.take_along_axis(x[:, :, 0], i[None], 1),
            x[9],
            lax.dynamic_slice(x, (i[1], 1, i[4]), (2, 2, 2)),
        ]
        reads += [jax.vmap(lambda row, at: lax.dynamic_slice(row, (at, 0), (2, 3)))(x, i[:4])]
        writes = [at.set(1.0), at.add(x[0], mode="clip"), x.at[:, i, j].max(0.5), x.at[i[2], 1:3].mul(3)]
        writes += [
            x.at[9].set(0),
            x.at[::2, -1].subtract(1),
            x.at[1:, :2].min(0),
            x.at[np.array([3, 0])].divide(2),
        ]
        return [*reads, *writes, lax.dynamic_update_slice(x, -x[:2, :1], (i[3], i[5], 0))]

    i = put(np.random.default_rng(SEED).permutation([-9, -5, -1, 0, 2, 4, 2**31 - 1]), "int32")
    check(indexing, normal(4, 5, 3), i, ints(-5, 5, 7, dtype="int8", seed=SEED))


def test_shapes_windows_and_branches():
    def functions(x, n):
        return [
            lax.pad(x, 9.0, [(-1, 2, 1), (1, -2, 2)]),
            jnp.pad(x, 2, mode="reflect"),
            jnp.roll(x, n, 1),
            jnp.tile(x[::-2], (2, 1)),
            jnp.outer(x[0], x[:, 1]),
            lax.cummax(x, 1, reverse=True),
            lax.cumlogsumexp(x, 0),
            lax.reduce(x, 2.0, lambda a, b: a * b, (0,)),
            lax.reduce_window(x, 0.0, lax.add, (2, 3), (1, 2), "SAME", window_dilation=(2, 1)),
            lax.reduce_window(x.ravel(), jnp.inf, lax.min, (17,), (2,), [(1, 2)], (2,)),
            lax.switch(n, [jnp.negative, jnp.abs, jax.checkpoint(jnp.floor)], x),
            lax.while_loop(lambda state: state[0] < 3, lambda state: (state[0] + 1, state[1] * x), (0, x)),
            (x[:0] + 1, x[:0].sum(0), jnp.concatenate([x[:0], x])),
        ]

    check(functions, normal(4, 5, seed=SEED), ints(0, 3, seed=SEED))


@pytest.mark.parametrize("x64", [False, True])
def test_random_numbers_are_those_of_jax(x64):
    def draws(key, words, n):
        random = jax.random
        if x64:
            return [random.uniform(key, (3,)), random.key(n * 2**33 + 5)]
        folded = jax.vmap(random.fold_in, (None, 0))(key, jnp.arange(2))
        return [folded, random.bits(words, (2, 3), "uint8"), random.bernoulli(random.key(n), 0.3, (9,))]

    with jax.enable_x64(x64):
        check(draws, jax.random.key(SEED), put([5, 2**32 - 1], "uint32"), -7)
