"""JAX's default generator, Threefry-2x32 with 20 rounds, so that a key gives JAX's own bits."""

import math
from collections.abc import Sequence

import jax

from hipfuse import _ops as ops
from hipfuse._jax.lowering import Site, rule
from hipfuse._jax.values import dims, element, joined_words, packed_keys, type_of, words_of
from hipfuse._ops import Term

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = 0x1BD11BDA


def _threefry(first: Term, second: Term, a: Term, b: Term) -> tuple[Term, Term]:
    schedule = first, second, first ^ second ^ _PARITY
    a, b = a + first, b + second
    for group in range(1, 6):
        for turn in _ROTATIONS[(group - 1) % 2]:
            a = a + b
            b = ((b << turn) | (b >> (32 - turn))) ^ a
        a, b = a + schedule[group % 3], b + (schedule[(group + 1) % 3] + group)
    return a, b


def _stream(keys: Term, given: Sequence[int]) -> tuple[Term, Term]:
    """Two words for each key and each place in a shape. The counter is the place's row-major number."""
    if not jax.config.jax_threefry_partitionable:
        raise ops.Unsupported("hipfuse has no random numbers with jax_threefry_partitionable off")
    shape = dims(given)
    if math.prod(given) <= 2**31:
        counter = ops.scalar(0, ops.uint32), ops.cast(ops.iota([math.prod(shape)], 0, ops.int32), ops.uint32)
    else:
        counter = words_of(ops.iota([math.prod(shape)], 0, ops.uint64))
    high, low = (ops.reshape(each, shape) if each.ndim else each for each in counter)
    return _threefry(*words_of(ops.reshape(keys, (*keys.shape, *[1] * len(shape)))), high, low)


@rule("threefry2x32")
def _hash(_site: Site, *words: Term) -> list[Term]:
    return list(_threefry(*words))


@rule("random_seed")
def _seed(site: Site, seed: Term) -> Term:
    type_of(site.avals[0].dtype)
    return ops.cast(seed if seed.dtype.itemsize == 8 else ops.cast(seed, ops.uint32), ops.uint64)


@rule("random_wrap")
def _wrap(site: Site, words: Term) -> Term:
    type_of(site.avals[0].dtype)
    return packed_keys(words)


@rule("random_unwrap")
def _unwrap(_site: Site, keys: Term) -> Term:
    return ops.stack(words_of(keys), -1)


@rule("random_clone")
def _clone(_site: Site, keys: Term) -> Term:
    return keys


@rule("random_split")
def _split(site: Site, keys: Term) -> Term:
    return joined_words(*_stream(keys, site["shape"]))


@rule("random_fold_in")
def _fold_in(_site: Site, keys: Term, data: Term) -> Term:
    return joined_words(*_threefry(*words_of(keys), ops.scalar(0, ops.uint32), ops.cast(data, ops.uint32)))


@rule("random_bits")
def _bits(site: Site, keys: Term) -> list[Term]:
    """A key's stream has two words for each place. Where more are wanted, the key is split first."""
    count = len(site.avals) * (2 if site["bit_width"] == 64 else 1)
    if count <= 2:
        a, b = _stream(keys, site["shape"])
        words = [a, b] if count == 2 else [a ^ b]
    else:
        parts = joined_words(*_stream(keys, [count // 2]))
        words = [
            word for at in range(count // 2) for word in _stream(element(parts, keys.ndim, at), site["shape"])
        ]
    if site["bit_width"] == 64:
        return [joined_words(*pair) for pair in zip(words[::2], words[1::2], strict=True)]
    return [ops.cast(each, site.dtype) for each in words]
