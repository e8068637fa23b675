"""Run by torchrun: each rank trains on its half of a batch, and must get the whole batch's weights."""

import copy

import torch
import torch.distributed as dist
from backend_support import compiled_by_us, planning
from torch import nn
from torch.distributed import _functional_collectives as collectives
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.norm = nn.Linear(512, 512), nn.LayerNorm(512)

    def forward(self, x):
        return x + self.norm(self.linear(x)).sin()


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(Block(), Block(), Block())

    def forward(self, x):
        return self.blocks(x)


def trained(model, run, batch):
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(3):
        optimiser.zero_grad()
        run(batch).square().mean().backward()
        optimiser.step()
    return [getattr(each, "full_tensor", each.detach)() for each in model.parameters()]


dist.init_process_group("gloo")
torch.manual_seed(0)
model = Model()
whole = torch.randn(8, 512)
own = whole.chunk(2)[dist.get_rank()].clone()
replicated, sharded = copy.deepcopy(model), copy.deepcopy(model)
want = trained(model, model, whole)

with planning() as plans:
    ddp = nn.parallel.DistributedDataParallel(replicated, bucket_cap_mb=1)
    torch.testing.assert_close(trained(replicated, compiled_by_us(ddp, fullgraph=False), own), want)
    assert len(plans) > 2, "a graph for each bucket"

with planning() as plans:
    mesh = init_device_mesh("cpu", (2,))
    for block in sharded.blocks:
        block.compile(backend="hipfuse")
        fully_shard(block, mesh=mesh)
    fully_shard(sharded, mesh=mesh)
    torch.testing.assert_close(trained(sharded, sharded, own), want)
    assert plans.regions

total = compiled_by_us(lambda x: collectives.all_reduce(x * 2, "sum", dist.group.WORLD) + 1)(own)
torch.testing.assert_close(total, 2 * sum(whole.chunk(2)) + 1)
print(f"rank {dist.get_rank()} agrees")
dist.destroy_process_group()
