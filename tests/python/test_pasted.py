"""Functions as NumPy's users write them. Each must run unchanged."""

import dataclasses
import math

import hipfuse as hf
import numpy as np
import pytest
from support import same

CASES = []


def normal(*shape, dtype=np.float64):
    return np.random.standard_normal(shape).astype(dtype)


def uniform(low, high, *shape, dtype=np.float64):
    return np.random.uniform(low, high, shape).astype(dtype)


def ints(low, high, *shape, dtype=np.int64):
    return np.random.randint(low, high, shape, dtype)


def case(arguments):
    """Makes the function a test. `arguments` gives new ones, drawn from NumPy's global generator."""

    def register(function):
        CASES.append(pytest.param(function, arguments, id=function.__name__))
        return function

    return register


@case(lambda: (normal(6, 10), ints(0, 10, 6)))
def cross_entropy(logits, labels):
    shifted = logits - np.max(logits, axis=1, keepdims=True)
    log_probs = shifted - np.log(np.sum(np.exp(shifted), axis=1, keepdims=True))
    return -np.mean(log_probs[np.arange(len(labels)), labels]), np.argmax(logits, axis=1)


@case(lambda: (normal(20), normal(20)))
def to_polar(x, y):
    radius = np.hypot(x, y)
    return {"radius": radius, "angle": np.arctan2(y, x), "elevation": np.arcsin(y / (radius + 1))}


@case(lambda: (normal(20), normal(20)))
def log_mixture(a, b):
    return np.logaddexp(a + np.log(0.3), b + np.log(0.7)) - np.sinh(a) / np.cosh(b)


@case(lambda: (normal(30, 3) / 50,))
def growth(returns):
    return np.cumprod(1 + returns, axis=0), returns.cumsum(axis=0), returns.argmin(axis=0)


@case(lambda: (np.where(normal(12, 5) > 1, np.nan, normal(12, 5)),))
def standardise_with_gaps(x):
    z = (x - np.nanmean(x, axis=0)) / np.nanstd(x, axis=0)
    z[np.isnan(z)] = 0
    return z, np.nanmax(x), np.nansum(x, axis=1)


@case(lambda: (normal(8, 9, dtype=np.float32), 0.1))
def diffuse(u, rate):
    for _ in range(3):
        u = u + rate * (np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1) - 4 * u)
    return u


@case(lambda: (normal(16),))
def smooth_in_place(x):
    padded = np.pad(x, 1, mode="edge")
    x[1:-1] = (padded[1:-3] + 2 * x[1:-1] + padded[3:-1]) / 4
    x[0] = 0


@case(lambda: (normal(40), ints(-5, 5, 40), normal(5)))
def group_sums(values, groups, offsets):
    totals, counts = np.zeros_like(offsets), np.full(5, 1)
    np.add.at(totals, groups, values + offsets[groups])  # a negative index counts from the end
    np.add.at(counts, groups, 1)
    return totals / counts


@case(lambda: (ints(-30000, 30000, 24, dtype=np.int16), ints(0, 65536, 24, dtype=np.uint16)))
def mix_samples(pcm, noise):
    state = noise.astype(np.uint32) * 1664525 + 1013904223
    left, right = np.split(pcm, 2)
    return left // 2 + right // 2, state, (state >> 16).astype(np.uint16)


@case(
    lambda: (normal(32, dtype=np.float32).view(np.complex64), normal(32, dtype=np.float32).view(np.complex64))
)
def cross_spectrum(a, b):
    cross = a * np.conj(b)
    return cross / (np.abs(cross) + 1e-3), cross.real, cross.imag


@case(
    lambda: (
        normal(4, 8, dtype=np.float32),
        np.frombuffer(b"." + normal(8, dtype="f4").tobytes(), "f4", offset=1),
    )
)
def weights_at_an_odd_address(x, weight):
    return x * weight


PRICES = np.array([1.5, 2.25, 4.0])


@case(lambda: (ints(0, 3, 12), normal(12)))
def fill_a_new_array(product, amount):
    table = np.zeros((len(amount), 2))
    table[:, 0] = PRICES[product] * amount
    table[1:, 1] = amount[:-1]
    return table


@dataclasses.dataclass
class Particles:
    position: np.ndarray
    velocity: np.ndarray


@case(lambda: (Particles(normal(10, 3), normal(10, 3)), 0.01))
def leapfrog(state, dt):
    velocity = state.velocity - dt * state.position
    return Particles(state.position + dt * velocity, velocity)


@case(lambda: (normal(10, 4), np.array([7, 2, 5]), normal(3, 4)))
def gather_add_scatter(table, rows, update):
    table[rows] = table[rows] + update


@case(lambda: (uniform(50, 150, 20), uniform(50, 150, 20), uniform(0.1, 2, 20), 0.02))
def option_price(spot, strike, years, rate, volatility=0.3):
    d1 = (np.log(spot / strike) + (rate + volatility**2 / 2) * years) / (volatility * np.sqrt(years))
    d2 = d1 - volatility * np.sqrt(years)
    cdf = lambda z: 0.5 * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3)))  # noqa: E731
    return spot * cdf(d1) - strike * np.exp(-rate * years) * cdf(d2)


@case(lambda: (uniform(-80, 80, 6, 2), uniform(-80, 80, 9, 2)))
def great_circle(a, b):
    lat1, lon1 = np.radians(a).T[:, :, None]
    lat2, lon2 = np.radians(b).T
    h = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    distance = 2 * 6371.0 * np.arcsin(np.sqrt(h))
    return distance, distance.argmin(axis=1)


@case(lambda: (normal(7, 3), uniform(1, 2, 7)))
def gravity(position, mass):
    offset = position[np.newaxis] - position[:, np.newaxis]
    distance = np.linalg.norm(offset, axis=-1)
    np.fill_diagonal(distance, np.inf)
    return np.einsum("ijk,ij,j->ik", offset, distance**-3, mass)


@case(lambda: (ints(0, 2, 8, 9, dtype=np.uint8),))
def life(board):
    near = sum(np.roll(board, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1) if (i, j) != (0, 0))
    return ((near == 3) | ((board == 1) & (near == 2))).astype(board.dtype)


@case(lambda: (ints(0, 256, 6, 8, 3, dtype=np.uint8),))
def edges(image):
    gray = np.dot(image[..., :3] / 255, [0.299, 0.587, 0.114])
    dy, dx = np.gradient(gray)
    return np.clip(np.hypot(dx, dy) * 300, 0, 255), np.dstack([gray, gray]), gray[::2, ::2].copy()


@case(lambda: (uniform(90, 110, 40),))
def drawdown(prices):
    peak = np.maximum.accumulate(prices)
    returns = np.diff(np.log(prices))
    losses = returns[returns < 0]
    return ((prices - peak) / peak).min(), returns.mean() / returns.std(ddof=1), losses.mean()


@case(lambda: (normal(30), 5))
def moving_average(x, width):
    totals = np.cumsum(np.insert(x, 0, 0))
    windows = np.lib.stride_tricks.sliding_window_view(x, width)
    return (totals[width:] - totals[:-width]) / width, windows.max(axis=-1)


@case(lambda: (uniform(0, 10, 5, 4), uniform(0, 10, 6, 4)))
def box_overlap(a, b):
    low, high = np.maximum(a[:, None, :2], b[:, :2]), np.minimum(a[:, None, 2:], b[:, 2:])
    shared = np.prod(np.clip(high - low, a_min=0, a_max=None), axis=2)
    area = lambda box: np.abs((box[:, 2] - box[:, 0]) * (box[:, 3] - box[:, 1]))  # noqa: E731
    return shared / (area(a)[:, None] + area(b) + 1e-9)


@case(lambda: (normal(20, 2), normal(3, 2)))
def cluster_step(points, centres):
    labels = np.argmin(((points[:, None, :] - centres[None]) ** 2).sum(-1), axis=1)
    members = np.eye(len(centres))[labels]
    return labels, (members[:, :, None] * points[:, None]).sum(0) / np.maximum(members.sum(0), 1)[:, None]


@case(lambda: (normal(4, 5) + 1j * normal(4, 5),))
def escape_time(c):
    z, counts = np.zeros_like(c), np.zeros(c.shape, dtype=int)
    for _ in range(4):
        alive = np.abs(z) <= 2
        z[alive] = z[alive] ** 2 + c[alive]
        counts += alive
    return counts


@case(lambda: (normal(6, 7), normal(6, 7), 0.2))
def wave_step(u, previous, courant):
    new = np.empty_like(u)
    laplacian = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
    new[1:-1, 1:-1] = 2 * u[1:-1, 1:-1] - previous[1:-1, 1:-1] + courant**2 * laplacian
    new[0, :] = new[-1, :] = 0
    new[:, 0], new[:, -1] = new[:, 1], new[:, -2]
    previous[...] = u
    return new


@case(lambda: (uniform(-1, 1, 33, dtype=np.float32),))
def mu_law(audio, mu=255):
    faded = audio * np.linspace(0, 1, audio.size, dtype=audio.dtype) * np.hanning(len(audio))
    companded = np.sign(faded) * np.log1p(mu * np.abs(faded)) / np.log1p(mu)
    return companded, 20 * np.log10(np.sqrt(np.mean(np.square(audio))) + 1e-12)


@case(lambda: (uniform(-5, 45, 25), uniform(0, 1, 25)))
def comfort(celsius, humidity):
    dew = 243.04 * (gamma := np.log(humidity) + 17.625 * celsius / (243.04 + celsius)) / (17.625 - gamma)
    grade = np.select([dew < 10, dew < 16, dew < 21], [0, 1, 2], default=3)
    return grade, np.interp(celsius, [0, 20, 40], [0.0, 1.0, 0.2]), np.polyval([2.0, -1.0, 0.5], humidity)


@case(lambda: (ints(0, 4, 10, 12, dtype=np.int8),))
def base_content(reads):
    counts = np.stack([(reads == base).sum(axis=0) for base in range(4)], axis=1)
    share = counts / counts.sum(axis=1, keepdims=True)
    entropy = -np.where(share > 0, share * np.log2(np.maximum(share, 1e-30)), 0).sum(1)
    return entropy, np.count_nonzero(reads[:, None] != reads[None], axis=-1), np.isin(reads, (1, 2)).mean()


@case(lambda: (normal(5, 4), normal(5, 3)))
def rotate(quaternion, vector):
    quaternion = quaternion / np.linalg.norm(quaternion, axis=-1, keepdims=True)
    w, axis = quaternion[..., :1], quaternion[..., 1:]
    twice = 2 * np.cross(axis, vector)
    return vector + w * twice + np.cross(axis, twice)


@case(lambda: (ints(0, 2**32, 16, dtype=np.uint64),))
def mix_bits(x):
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x ^= x >> 27
    return x % 1000, (x & 0xFF).astype(np.uint8), x.view(np.uint32)[::2]


@case(lambda: (normal(12), uniform(1, 2, 12), ints(0, 4, 12)))
def weighted_summary(x, weights, groups):
    middle = np.average(x, weights=weights)
    area = np.trapezoid(x, dx=0.5)
    return middle, np.ptp(x), area, np.digitize(x, [-1, 0, 1]), np.allclose(x, middle), np.outer(x, groups)


@case(lambda: (normal(6), normal(6), normal(6), uniform(0, 1, 6), 3))
def adam(weight, gradient, first, second, step, rate=1e-3, betas=(0.9, 0.999)):
    first *= betas[0]
    first += (1 - betas[0]) * gradient
    second[:] = betas[1] * second + (1 - betas[1]) * np.square(gradient)
    weight -= rate * first / (1 - betas[0] ** step) / (np.sqrt(second / (1 - betas[1] ** step)) + 1e-8)


@case(lambda: (normal(4, 6), uniform(0, 2.99, 10), uniform(0, 4.99, 10)))
def bilinear(grid, y, x):
    y0, x0 = np.floor(y).astype(int), np.floor(x).astype(int)
    fy, fx = y - y0, x - x0
    top = grid[y0, x0] * (1 - fx) + grid[y0, x0 + 1] * fx
    return top * (1 - fy) + (grid[y0 + 1, x0] * (1 - fx) + grid[y0 + 1, x0 + 1] * fx) * fy


@case(lambda: (normal(3, 5, 5),))
def positions_and_masks(scores):
    rows, columns = np.meshgrid(np.arange(5), np.arange(5), indexing="ij")
    scores = scores - 0.1 * np.abs(rows - columns) + np.triu(np.full((5, 5), -1e9), k=1)
    return scores.reshape(3, -1).max(1), np.tile(scores[0], (2, 1)), np.repeat(scores[:, 0], 2, axis=1)


@case(lambda: (normal(9, dtype=np.float32), normal(9, dtype=np.float32), 0.5))
def scores_as_python_numbers(truth, guess, weight):
    assert np.isfinite(guess).all(), f"bad guess {guess.sum():.2f}"
    error = weight * np.mean((truth - guess) ** 2)
    hits = int(np.sum((truth > 0) == (guess > 0)))
    unit = truth / max(np.linalg.norm(truth), 1e-12)
    return (
        np.float32(math.sqrt(error)),
        hits / len(truth),
        max(truth).item(),
        any(truth > 1),
        unit * float(error),
    )


@case(lambda: (normal(5, 6),))
def blob_statistics(image):
    rows, columns = np.where(image > 0)
    cleaned = image.copy()
    cleaned[np.where(image < 0)] = 0
    cleaned.flat[::7] += 1
    return rows.mean(), columns.min(), len(rows), cleaned, np.unravel_index(image.argmax(), image.shape)


@case(lambda: (normal(12), normal(12), ints(0, 4, 12)))
def distributions(x, y, groups):
    totals = np.bincount(groups, weights=y, minlength=4)
    return np.histogram(x, 4), np.histogram(y, [-9, 0, 9.0], density=True), np.corrcoef(x, y), totals


@case(lambda: (normal(4), normal(2, 2)))
def bases_and_blocks(x, tile):
    bent = np.piecewise(x, [x < 0], [lambda v: -v, np.square])
    curve = np.polynomial.polynomial.polyval(x, [1, 2, 3])
    return (
        bent,
        curve,
        np.vander(x, 3),
        np.kron(tile, np.ones((2, 2))),
        np.block([[tile, tile], [tile, -tile]]),
    )


@pytest.mark.parametrize(("function", "arguments"), CASES)
def test_runs_unchanged(function, arguments):
    fused = hf.fuse(function)
    for seed in (0, 1):  # the second call has other data, and must not reuse the first's
        np.random.seed(seed)
        ours = arguments()
        np.random.seed(seed)
        theirs = arguments()
        same(fused(*ours), function(*theirs), None)
        same(ours, theirs, None)  # the writes to arguments
    assert fused.explain(*ours)  # it runs as kernels, not as the library's own calls


def test_gather_add_scatter_with_the_functions_of_hipfuse():
    table, rows, update = normal(10), np.array([7, 2, 5]), normal(3)
    want = table.copy()
    want[rows] += update
    hf.fuse(lambda table, rows, update: hf.scatter(table, rows, hf.gather(table, rows) + update))(
        table, rows, update
    )
    same(table, want)


def test_a_method():
    class Scaler:
        def __init__(self, factor):
            self.factor = factor

        @hf.fuse
        def apply(self, x):
            return x * self.factor

    x = normal(5)
    same([Scaler(2.0).apply(x), Scaler(3.0).apply(x)], [x * 2, x * 3])
