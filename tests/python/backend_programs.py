"""Random programs of views, writes, products and reductions, for the back end's ordering of work.

python tests/python/backend_programs.py FIRST_SEED COUNT
"""

import random
import sys

from backend_support import compiled_by_us, planning
from torch_support import DEVICE, torch

# Each letter is a square matrix. A line that starts with a letter writes to it.
_VALUES = """A + B; A * 0.5 - B; A.sin(); (A @ B) / 4; A.t(); A.clone(); A.t().contiguous()
    A - A.mean(0); A.softmax(1); A.sum(1, keepdim=True).expand(4, 4); A.flip(0)
    torch.cat([A[:1], B[1:]]); A.reshape(2, 8).cumsum(1).view(4, 4); A.sort(1).values; A[at] + B
    A.double().float(); A[1].cos() * B; A.view(torch.int32).view(torch.float32) + 1
    A.slice_scatter(B[:2], 0, 1, 3); torch.zeros_like(A); A.as_strided((4, 4), (1, 4)) * 2"""
_WRITES = """A.add_(B.cos()); A.copy_(B.t() + 1); A[1] = B[2] * 2; A[:, 1:3] = B[:, :2].sin()
    A[2].mul_(2); A.zero_(); A.index_copy_(0, at[:2], B[2:] + 1); A[1:3, 2] = 1; A.t()[0] += 1
    A.copy_(B.clone())"""


def program(seed):
    """Its text, and whether it may be differentiated."""
    draw, names, lines = random.Random(seed), ["a", "b", "c"], []
    writes = draw.random() < 0.6
    for count in range(draw.randint(4, 12)):
        is_write = writes and draw.random() < 0.35
        line = draw.choice((_WRITES if is_write else _VALUES).replace("\n", ";").split(";")).strip()
        first = draw.choice(names[:3] if is_write and draw.random() < 0.7 else names[-4:])
        line = line.replace("A", first).replace("B", draw.choice(names))
        lines.append(line if is_write else f"v{count} = {line}")
        names += [] if is_write else [f"v{count}"]
    lines.append(f"return {names[-1]}, {draw.choice(names)}, {draw.choice(names)} + 1")
    return "\n    ".join(["def function(a, b, c, at):", *lines]), not writes


def check(seed):
    """False if eager refuses the program."""
    (text, differentiates), scope = program(seed), {"torch": torch}
    exec(text, scope)

    def results(function):
        torch.manual_seed(seed)
        given = [torch.randn(4, 4, device=DEVICE).requires_grad_(differentiates) for _ in range(3)]
        made = function(*given, torch.tensor([2, 0, 3, 1], device=DEVICE))
        used = [each for each in made[seed % 2 :] if each.requires_grad]
        gradients = (
            torch.autograd.grad(sum(each.sin().sum() for each in used), given, materialize_grads=True)
            if used
            else ()
        )
        storages = [each.untyped_storage().data_ptr() for each in (*given, *made)]
        return made, given, gradients, [storages.index(each) for each in storages]

    try:
        want = results(scope["function"])
    except RuntimeError:
        return False
    with planning():
        got = results(compiled_by_us(scope["function"], dynamic=seed % 5 == 0))
    torch.testing.assert_close(got, want, rtol=1e-3, atol=1e-3, msg=lambda message: f"{text}\n{message}")
    return True


if __name__ == "__main__":
    start, count = map(int, sys.argv[1:])
    print(sum(map(check, range(start, start + count))), "programs agree")
