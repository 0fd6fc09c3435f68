"""Run as each rank, with BACKEND, cuda or cpu, and the SCENES to play.

Every result is compared with one that the rank computes alone. Ranks share GPUs if there are few.
"""

import copy
import datetime
import os
import sys

import shunter.torch  # noqa: F401
import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import fully_shard

BACKEND, KIND = sys.argv[1:3]
RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
DEVICE = torch.device(KIND, RANK % torch.cuda.device_count() if KIND == "cuda" else None)
COUNT = 1 << 21


def inputs(shape, dtype=torch.float32):
    """Those of every rank. They are small whole numbers, whose sums are exact in any type."""
    generator = torch.Generator().manual_seed(0)
    return torch.randint(-8, 8, (SIZE, *shape), generator=generator).to(DEVICE, dtype)


def late(tensor):
    """A copy that is not written yet when this returns, for an operation that does not wait."""
    room = torch.zeros_like(tensor)
    if KIND == "cuda":
        torch.cuda._sleep(200_000_000)
    return room.copy_(tensor)


def all_reduce():
    for dtype in (torch.float32, torch.bfloat16, torch.float16, torch.int64):
        every = inputs((COUNT + 3,), dtype)
        sums, largest = late(every[RANK]), late(every[RANK])
        works = [
            dist.all_reduce(sums, async_op=True),
            dist.all_reduce(largest, dist.ReduceOp.MAX, async_op=True),
        ]
        for work in works:
            work.wait()
        assert torch.equal(sums, every.sum(0, dtype=dtype)), dtype
        assert torch.equal(largest, every.amax(0)), dtype


def other_stream():
    every = inputs((COUNT,))
    accelerator = torch.get_device_module(KIND)
    accelerator.synchronize()
    with accelerator.stream(accelerator.Stream()):
        sums = late(every[RANK])
        dist.all_reduce(sums)
        assert torch.equal(sums, every.sum(0))


def scatter_and_gather():
    every = inputs((SIZE, COUNT // SIZE + 1))
    own = torch.empty_like(every[0, 0])
    dist.reduce_scatter_tensor(own, late(every[RANK].flatten()))
    assert torch.equal(own, every.sum(0)[RANK])
    whole = torch.empty_like(every[0].flatten())
    dist.all_gather_into_tensor(whole, late(own))
    assert torch.equal(whole, every.sum(0).flatten())
    dist.broadcast(copied := late(every[RANK]), SIZE - 1)
    assert torch.equal(copied, every[-1])


def train(model, batches):
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
    for batch in batches:
        optimiser.zero_grad()
        model(batch).square().mean().backward()
        optimiser.step()


def train_beside_one_process(distribute, whole_of):
    torch.manual_seed(0)
    linear = torch.nn.Linear
    alone = torch.nn.Sequential(linear(64, 1024), torch.nn.Tanh(), linear(1024, 1024)).to(DEVICE)
    untrained, together = copy.deepcopy(alone), distribute(copy.deepcopy(alone))
    batches = inputs((5, 16, 64)) / 8
    train(together, batches[RANK])
    train(alone, batches.transpose(0, 1).flatten(1, 2))
    models = (model.parameters() for model in (together, alone, untrained))
    for ours, expected, before in zip(*models, strict=True):
        # The steps are small beside the weights, so it is they that are compared.
        torch.testing.assert_close(whole_of(ours) - before, expected - before, rtol=1e-2, atol=1e-7)


def ddp():
    train_beside_one_process(torch.nn.parallel.DistributedDataParallel, lambda weights: weights)


def fsdp():
    mesh = DeviceMesh.from_group(dist.group.WORLD, KIND)

    def shard(model):
        for part in (model[0], model[2], model):
            fully_shard(part, mesh=mesh)
        return model

    train_beside_one_process(shard, lambda weights: weights.full_tensor())


def own_context_only():
    gpus = range(torch.cuda.device_count() if KIND == "cuda" else 0)
    assert {gpu for gpu in gpus if torch._C._cuda_hasPrimaryContext(gpu)} <= {DEVICE.index}


SCENES = [all_reduce, other_stream, scatter_and_gather, ddp, fsdp, own_context_only]

# NCCL then takes each rank for a machine, and so lets them share a GPU and uses its network.
os.environ["NCCL_HOSTID"] = f"machine-{RANK}"
if KIND == "cuda":
    torch.cuda.set_device(DEVICE)
dist.init_process_group(BACKEND, timeout=datetime.timedelta(seconds=120))
for name in sys.argv[3:]:
    {scene.__name__: scene for scene in SCENES}[name]()
dist.destroy_process_group()
