"""Functions as users of JAX write them. Each must run unchanged."""

from typing import NamedTuple

import hipfuse as hf
import numpy as np
import pytest
from jax_support import assert_like, by_jax, ints, jax, jnp, lax, normal, uniform

CASES = []


def case(arguments):
    def register(function):
        CASES.append(pytest.param(function, arguments, id=function.__name__))
        return function

    return register


@case(lambda s: (normal(5, 7, seed=s), normal(5, 7, seed=s + 9)))
def huber(prediction, target, delta=1.0):
    error = jnp.abs(prediction - target)
    return jnp.mean(jnp.where(error < delta, 0.5 * jnp.square(error), delta * (error - 0.5 * delta)), axis=-1)


@case(lambda s: (normal(6, 10, seed=s), ints(-1, 10, 6, seed=s), 0.1 + s / 10))
def smoothed_cross_entropy(logits, labels, smoothing):
    targets = jax.nn.one_hot(labels, logits.shape[-1]) * (1 - smoothing) + smoothing / logits.shape[-1]
    losses = -jnp.sum(targets * jax.nn.log_softmax(logits), axis=-1)
    return jnp.mean(losses, where=labels >= 0), jnp.mean(logits.argmax(-1) == labels)


class Moments(NamedTuple):
    count: int
    first: dict
    second: dict


def weights(seed, make=normal):
    return {"w": make(3, 4, seed=seed), "b": make(4, seed=seed)}


@case(lambda s: (weights(s), weights(s + 2), Moments(s, weights(4), weights(5)), 0.01 * (s + 1)))
def clipped_adam(params, grads, state, rate, b1=0.9, b2=0.999):
    norm = jnp.sqrt(sum(jnp.vdot(g, g) for g in jax.tree.leaves(grads)))
    grads = jax.tree.map(lambda g: g * jnp.minimum(1.0, 1.0 / norm), grads)
    first = jax.tree.map(lambda m, g: b1 * m + (1 - b1) * g, state.first, grads)
    second = jax.tree.map(lambda v, g: b2 * v**2 + (1 - b2) * g**2, state.second, grads)
    step = rate / (1 - b1 ** (state.count + 1))
    params = jax.tree.map(lambda p, m, v: p - step * m / (jnp.sqrt(v) + 1e-8), params, first, second)
    return params, first, second


@case(lambda s: (uniform(50, 150, 9, seed=s), uniform(0.1, 2, 9, seed=s), 0.02 + s / 100))
def option_price_and_delta(spot, years, rate):
    def call(spot, years, strike=100.0, sigma=0.3):
        d1 = (jnp.log(spot / strike) + (rate + sigma**2 / 2) * years) / (sigma * jnp.sqrt(years))
        cdf = jax.scipy.stats.norm.cdf
        return spot * cdf(d1) - strike * jnp.exp(-rate * years) * cdf(d1 - sigma * jnp.sqrt(years))

    return jax.vmap(jax.value_and_grad(call))(spot, years)


@case(lambda s: (uniform(0, 9, 6, 3, seed=s), 9.0 + s))
def lennard_jones_forces(positions, box):
    def energy(positions):
        gaps = positions[:, None] - positions[None]
        gaps -= box * jnp.round(gaps / box)
        squares = jnp.sum(gaps**2, -1) + jnp.eye(len(positions))
        return jnp.sum(jnp.triu(4 * (squares**-6 - squares**-3), 1))

    return -jax.grad(energy)(positions)


@case(lambda s: (normal(7, 8, seed=s), 0.1 + s / 10))
def heat_steps(u, rate):
    def step(_, u):
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        return u.at[1:-1, 1:-1].add(rate * (around - 4 * u[1:-1, 1:-1])).at[0].set(0.0)

    return lax.fori_loop(0, 2, step, u)


@case(lambda s: (normal(6, 3, seed=s), normal(7, 3, seed=s), ints(0, 2, 6, 3, dtype="bool", seed=s)))
def advantages(rewards, values, is_done, discount=0.99, decay=0.95):
    def back(later, step):
        error, is_done = step
        now = error + discount * decay * later * (1 - is_done)
        return now, now

    errors = rewards + discount * values[1:] * ~is_done - values[:-1]
    _, found = lax.scan(back, jnp.zeros_like(rewards[0]), (errors, is_done), reverse=True)
    return (found - found.mean()) / (found.std() + 1e-8)


@case(lambda s: (normal(5, 4, seed=s), ints(0, 5, 12, seed=s), ints(0, 5, 12, seed=s + 3)))
def graph_attention(nodes, senders, receivers):
    scores = jax.nn.leaky_relu(jnp.einsum("ed,ed->e", nodes[senders], nodes[receivers]), 0.2)
    scores = jnp.exp(scores - jax.ops.segment_max(scores, receivers, len(nodes))[receivers])
    scores /= jax.ops.segment_sum(scores, receivers, len(nodes))[receivers]
    return jax.ops.segment_sum(scores[:, None] * nodes[senders], receivers, len(nodes))


@case(lambda s: (ints(0, 30, 11, seed=s), uniform(0.5, 20, 11, seed=s), 2.0 + s))
def negative_binomial(counts, mean, shape):
    gammaln, xlogy = jax.scipy.special.gammaln, jax.scipy.special.xlogy
    terms = gammaln(counts + shape) - gammaln(shape) - gammaln(counts + 1)
    return (terms + xlogy(counts, mean / (mean + shape)) - shape * jnp.log1p(mean / shape)).sum()


@case(lambda s: (jax.random.key(s), normal(4, 6, seed=s), ints(0, 20, 4, seed=s)))
def add_noise(key, images, steps):
    kept = jnp.cumprod(1 - jnp.linspace(1e-2, 0.2, 20))[steps, None]
    key, for_noise = jax.random.split(key)
    return key, jnp.sqrt(kept) * images + jnp.sqrt(1 - kept) * jax.random.normal(for_noise, images.shape)


LUMA = np.array([0.299, 0.587, 0.114])


@case(lambda s: (ints(0, 256, 6, 8, 3, dtype="uint8", seed=s),))
def tone_map_and_pool(image):
    grey = jnp.dot(image / 255.0, LUMA)
    curved = jnp.interp(grey, jnp.array([0, 0.3, 0.7, 1]), jnp.array([0, 0.1, 0.9, 1]))
    return lax.reduce_window(jnp.pad(curved, 1, mode="edge"), -jnp.inf, lax.max, (3, 3), (2, 2), "VALID")


@case(lambda s: (normal(2, 6, 4, dtype="bfloat16"), normal(2, 1, 4, seed=s), ints(0, 6, seed=s)))
def rotate_into_cache(cache, keys, position):
    angles = position * 10000.0 ** (-jnp.arange(0, 4, 2) / 4)
    turned = lax.complex(*jnp.split(keys, 2, axis=-1)) * jnp.exp(1j * angles)
    keys = jnp.concatenate([turned.real, turned.imag], -1).astype(cache.dtype)
    return lax.dynamic_update_slice(cache, keys, (0, position, 0))


@pytest.mark.parametrize(("function", "arguments"), CASES)
def test_runs_unchanged(function, arguments):
    fused = hf.fuse(function)
    for seed in 0, 1:
        assert_like(fused(*arguments(seed)), by_jax(function, *arguments(seed)))
