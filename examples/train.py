"""Trains a small transformer twice, with and without `backend="hipfuse"`, and prints both loss curves.

It needs PyTorch, and hipfuse installed: python examples/train.py
"""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

WORDS, LENGTH, WIDTH, HEADS, BATCH = 32, 16, 32, 2, 16


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Any) -> Any:
        q, k, v = self.project(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.merge(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Parameter(torch.randn(LENGTH, WIDTH))
        self.layers = nn.Sequential(Block(), Block(), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WORDS))

    def forward(self, text: Any) -> Any:
        logits = self.layers(self.words(text[:, :-1]) + self.places)
        return nn.functional.cross_entropy(logits.flatten(0, 1), text[:, 1:].flatten())


def train(model: Any, loss_of: Callable[[Any], Any], batches: Any) -> list[float]:
    optimiser, losses = torch.optim.AdamW(model.parameters(), lr=3e-3), []
    for batch in batches:
        optimiser.zero_grad()
        loss = loss_of(batch)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


def curves(device: str, steps: int) -> tuple[list[float], list[float]]:
    """Each text counts up from a random word, by a random step."""
    torch.manual_seed(0)
    start, stride = torch.randint(WORDS, (steps, BATCH, 1)), torch.randint(1, 4, (steps, BATCH, 1))
    batches = ((start + stride * torch.arange(LENGTH + 1)) % WORDS).to(device)
    model = Model().to(device)
    twin = copy.deepcopy(model)
    return train(model, torch.compile(model, backend="hipfuse"), batches), train(twin, twin, batches)


if __name__ == "__main__":
    ours, eager = curves("cuda" if torch.cuda.is_available() else "cpu", 200)
    print("step  hipfuse    eager")
    for step in (*range(0, 200, 20), 199):
        print(f"{step:4} {ours[step]:8.4f} {eager[step]:8.4f}")
