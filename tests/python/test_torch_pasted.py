"""Functions as users of PyTorch write them. Each must run unchanged under hf.fuse."""

import copy
import math

import hipfuse as hf
import pytest
from torch_support import F, assert_same, rand, randint, randn, seed, torch

nn = torch.nn
CASES = []


def case(arguments):
    def register(function):
        CASES.append(pytest.param(function, arguments, id=function.__name__))
        return function

    return register


def boxes(count):
    corner = rand(count, 2) * 10
    return torch.cat([corner, corner + 1 + rand(count, 2) * 5], 1)


# Transformers


@case(lambda: (randn(3, 16).bfloat16(), randn(16).bfloat16()))
def rms_norm(hidden, weight, eps=1e-6):
    dtype = hidden.dtype
    hidden = hidden.to(torch.float32)
    hidden = hidden * torch.rsqrt(hidden.pow(2).mean(-1, keepdim=True) + eps)
    return weight * hidden.to(dtype)


@case(lambda: (randn(4, 12), randn(4, 6)))
def gated_block(x, residual):
    gate, up = x.chunk(2, dim=-1)
    y = F.layer_norm(F.silu(gate) * F.gelu(up) + residual, (6,))
    return F.pad(torch.cat([y, F.relu(residual)], dim=-1), (1, 2))


@case(lambda: (randn(2, 5, 5),))
def causal_softmax(scores):
    position = torch.arange(scores.size(-1), device=scores.device)
    scores = scores.masked_fill(position[None, :] > position[:, None], float("-inf"))
    return F.softmax(scores, dim=-1), torch.logsumexp(scores, dim=-1), scores.argmax(dim=-1)


@case(lambda: (randn(2, 3, 2, 8),))
def rotary_by_complex_numbers(q):
    frequencies = 1.0 / (10000 ** (torch.arange(0, q.shape[-1], 2, device=q.device).float() / q.shape[-1]))
    angles = torch.outer(torch.arange(q.shape[1], device=q.device), frequencies)
    turns = torch.polar(torch.ones_like(angles), angles)
    pairs = torch.view_as_complex(q.float().reshape(*q.shape[:-1], -1, 2))
    return torch.view_as_real(pairs * turns[None, :, None]).flatten(3).type_as(q)


@case(lambda: (randn(2, 5, 6),))
def add_positions(x):
    length, width = x.size(1), x.size(2)
    table = torch.zeros(length, width, device=x.device)
    position = torch.arange(0, length, dtype=torch.float, device=x.device).unsqueeze(1)
    rates = torch.exp(torch.arange(0, width, 2, device=x.device).float() * (-math.log(10000.0) / width))
    table[:, 0::2] = torch.sin(position * rates)
    table[:, 1::2] = torch.cos(position * rates)
    return x * math.sqrt(width) + table


# Vision


@case(lambda: (boxes(4), boxes(3)))
def generalized_iou(a, b):
    area_a, area_b = ((each[:, 2:] - each[:, :2]).prod(1) for each in (a, b))
    overlap = (
        (torch.min(a[:, None, 2:], b[:, 2:]) - torch.max(a[:, None, :2], b[:, :2])).clamp_(min=0).prod(2)
    )
    union = area_a[:, None] + area_b - overlap
    hull = (torch.max(a[:, None, 2:], b[:, 2:]) - torch.min(a[:, None, :2], b[:, :2])).prod(-1)
    return overlap / union - (hull - union) / hull


@case(lambda: (rand(2, 3, 4, 5),))
def rgb_to_hsv(image):
    top, top_at = image.max(-3)
    spread = top - image.min(-3).values
    safe = torch.where(spread == 0, torch.ones_like(spread), spread)
    r, g, b = torch.unbind(top.unsqueeze(-3) - image, dim=-3)
    hues = torch.stack((b - g, r - b + 2.0 * safe, g - r + 4.0 * safe), dim=-3) / safe.unsqueeze(-3)
    hue = (torch.gather(hues, dim=-3, index=top_at.unsqueeze(-3)).squeeze(-3) / 6.0) % 1.0
    return torch.stack((2 * math.pi * hue, spread / (top + 1e-8), top), dim=-3)


@case(lambda: (randint(0, 256, 2, 4, 5, 3, dtype=torch.uint8),))
def prepare_images(images, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)):
    x = images.permute(0, 3, 1, 2).float().div(255)
    mean = torch.as_tensor(mean, dtype=x.dtype, device=x.device).view(-1, 1, 1)
    return x.sub_(mean).div_(torch.tensor(std, device=x.device)[:, None, None]).flip(-1)


@case(lambda: (rand(1, 2, 6, 6), rand(1, 2, 6, 6)))
def structural_similarity(x, y):
    pool = nn.AvgPool2d(3, 1)
    x, y = nn.ReflectionPad2d(1)(x), F.pad(y, [1] * 4, mode="reflect")
    mean_x, mean_y = pool(x), pool(y)
    spread = pool(x**2) - mean_x**2 + pool(y**2) - mean_y**2
    above = (2 * mean_x * mean_y + 1e-4) * (2 * (pool(x * y) - mean_x * mean_y) + 9e-4)
    return torch.clamp((1 - above / ((mean_x**2 + mean_y**2 + 1e-4) * (spread + 9e-4))) / 2, 0, 1)


@case(lambda: (randn(4, 6, 3), rand(4, 6), rand(4, 6).cumsum(-1)))
def render_rays(colour, density, depth):
    gaps = torch.cat(
        [depth[..., 1:] - depth[..., :-1], torch.Tensor([1e10]).to(depth).expand(depth[..., :1].shape)], -1
    )
    alpha = 1.0 - torch.exp(-F.relu(density) * gaps)
    weights = (
        alpha * torch.cumprod(torch.cat([torch.ones_like(alpha[:, :1]), 1.0 - alpha + 1e-10], -1), -1)[:, :-1]
    )
    return {
        "rgb": torch.sum(weights[..., None] * torch.sigmoid(colour), -2),
        "depth": (weights * depth).sum(-1),
    }


# Losses


@case(lambda: (randn(5, 3), randint(0, 2, 5, 3).float()))
def focal_loss(logits, targets, alpha=0.25, gamma=2):
    p = torch.sigmoid(logits)
    loss = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    loss = loss * (1 - (p * targets + (1 - p) * (1 - targets))) ** gamma
    return ((alpha * targets + (1 - alpha) * (1 - targets)) * loss).mean()


@case(lambda: (randn(2, 3, 4, 4), randint(0, 3, 2, 4, 4)))
def dice_loss(logits, labels):
    truth = F.one_hot(labels, num_classes=logits.shape[1]).permute(0, 3, 1, 2).to(logits.dtype)
    p, dims = logits.softmax(dim=1), (0, *range(2, logits.ndimension()))
    return 1 - (2 * torch.sum(p * truth, dims) / torch.sum(p + truth, dims).clamp_min(1e-7)).mean()


@case(lambda: (randn(6, 5), randint(0, 5, 6)))
def smoothed_loss(logits, target, padding=0):
    with torch.no_grad():
        wanted = torch.full_like(logits, 0.1 / (logits.size(1) - 2))
        wanted.scatter_(1, target.data.unsqueeze(1), 0.9)
        wanted[:, padding] = 0
    losses = -(wanted * logits.log_softmax(-1)).sum(-1)
    return losses[target != padding].mean(), (logits.argmax(1) == target).float().mean()


# Optimisers


@case(lambda: ([randn(3, 4), randn(4)], [randn(3, 4), randn(4)], {"momentum": [randn(3, 4), randn(4)]}, 0.1))
def sgd_step(params, grads, state, lr):
    for param, grad, buffer in zip(params, grads, state["momentum"], strict=True):
        buffer.mul_(0.9).add_(grad)
        param.add_(buffer, alpha=-lr)


@case(lambda: (nn.Parameter(randn(9)), randn(9), randn(9), rand(9), 3, 1e-2))
@torch.no_grad()
def adamw_step(param, grad, mean, square, step, lr, betas=(0.9, 0.999)):
    param.mul_(1 - lr * 0.01)
    mean.lerp_(grad, 1 - betas[0])
    square.mul_(betas[1]).addcmul_(grad, grad.conj(), value=1 - betas[1])
    below = (square.sqrt() / math.sqrt(1 - betas[1] ** step)).add_(1e-8)
    param.addcdiv_(mean, below, value=-lr / (1 - betas[0] ** step))


@case(lambda: ([randn(3, 2), randn(5)], [randn(3, 2), randn(5)]))
def clip_and_average(grads, averages, limit=1.0):
    total = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(grads, 2)), 2)
    torch._foreach_mul_(grads, torch.clamp(limit / (total + 1e-6), max=1.0))
    torch._foreach_lerp_(averages, grads, 0.1)
    return total


# Reinforcement learning


@case(lambda: (randn(4, 3), randn(5, 3), randint(0, 2, 4, 3).bool()))
def advantages(rewards, values, done, gamma=0.99, decay=0.95):
    result, running = torch.zeros_like(rewards), 0
    for t in reversed(range(len(rewards))):
        alive = 1.0 - done[t].float()
        result[t] = running = (
            rewards[t] + gamma * values[t + 1] * alive - values[t] + gamma * decay * alive * running
        )
    return (result - result.mean()) / (result.std() + 1e-8)


@case(lambda: (randn(6, 2), randn(2), randn(6, 2), randn(6), randn(6)))
def clipped_policy_loss(mean, log_std, action, old, advantage):
    policy = torch.distributions.Normal(mean, log_std.exp().expand_as(mean))
    ratio = (policy.log_prob(action).sum(1) - old).exp()
    loss = torch.max(-advantage * ratio, -advantage * torch.clamp(ratio, 0.8, 1.2)).mean()
    return loss - 0.01 * policy.entropy().sum(1).mean()


@case(lambda: (randn(6, 4), randint(0, 4, 6)))
def categorical_policy(logits, action):
    policy = torch.distributions.Categorical(logits=logits, validate_args=False)
    return policy.log_prob(action), policy.entropy()


# Graphs


@case(lambda: (randn(6, 4), randint(0, 6, 15), randint(0, 6, 15)))
def pass_messages(nodes, source, target):
    messages = nodes[source]
    messages[messages < 0] = 0.0
    return torch.zeros_like(nodes).index_add_(0, target, messages)


@case(lambda: (randint(0, 6, 2, 15), randn(15)))
def normalise_edges(edges, scores, nodes=6):
    row, column = edges
    degree = scores.new_zeros(nodes).scatter_add_(0, column, torch.ones_like(scores)).pow_(-0.5)
    degree.masked_fill_(degree == float("inf"), 0)
    peak = scores.new_zeros(nodes).scatter_reduce_(0, column, scores, reduce="amax", include_self=False)
    weights = (scores - peak.index_select(0, column)).exp()
    return degree[row] * degree[column], weights / scores.new_zeros(nodes).index_add(0, column, weights)[
        column
    ]


# Audio


@case(lambda: (rand(2, 40) * 2 - 1,))
def mu_law_and_frames(wave, channels=256):
    mu = torch.tensor(channels - 1.0, dtype=wave.dtype)
    codes = ((torch.sign(wave) * torch.log1p(mu * wave.abs()) / torch.log1p(mu) + 1) / 2 * mu + 0.5).to(
        torch.int64
    )
    wave = wave.clone()
    wave[..., 1:] -= 0.97 * wave[..., :-1]
    frames = wave.unfold(-1, 8, 4) * torch.hann_window(8, device=wave.device)
    decibels = 10 * torch.log10(frames.pow(2).mean(-1).clamp(min=1e-10))
    return codes, torch.maximum(decibels, decibels.amax() - 8.0)


# Quantisation


@case(lambda: (randn(4, 16),))
def pack_four_bits(weight, group=8):
    groups = weight.reshape(-1, group)
    low, high = torch.aminmax(groups, dim=1, keepdim=True)
    scale = (high - low).clamp(min=1e-5) / 15
    codes = (groups - low).div(scale).round().clamp_(0, 2**4 - 1).to(torch.uint8).view_as(weight)
    return codes[:, ::2] | (codes[:, 1::2] << 4), scale.half()


@case(lambda: (randn(4, 16).bfloat16(),))
def to_fp8(x):
    limits = torch.finfo(torch.float8_e4m3fn)
    scale = limits.max / x.abs().max().float().clamp(min=1e-12)
    return (x.float() * scale).clamp(limits.min, limits.max).to(torch.float8_e4m3fn).view(
        torch.uint8
    ), scale.reciprocal()


# Geometry and diffusion


@case(lambda: (randn(5, 4), randn(5, 3)))
def rotate_by_quaternion(q, v):
    q = F.normalize(q, p=2, dim=-1)
    twice = 2 * torch.cross(q[..., 1:], v, dim=-1)
    return v + q[..., :1] * twice + torch.cross(q[..., 1:], twice, dim=-1), 2 * torch.acos(
        q[..., 0].clamp(-1, 1)
    )


@case(lambda: (randn(3, 2, 4), randn(3, 2, 4), randint(0, 10, 3)))
def add_noise(image, noise, t):
    kept = torch.cumprod(1.0 - torch.linspace(1e-4, 0.2, 10), dim=0).to(image.device)
    share = kept.gather(-1, t).reshape(t.shape[0], *((1,) * (len(image.shape) - 1)))
    return share.sqrt() * image + (1 - share).sqrt() * noise


@pytest.mark.parametrize(("function", "arguments"), CASES)
def test_runs_unchanged(function, arguments):
    fused = hf.fuse(function)
    for number in 0, 1:  # the second call has other data, and must not reuse the first's
        seed(number)
        ours = arguments()
        theirs = copy.deepcopy(ours)
        assert_same(fused(*ours), function(*theirs))
        assert_same(ours, theirs)
