"""Run as each of three ranks: the backend "shunter" beside Gloo."""

import copy
import sys
import threading
import time
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from shunter.torch._work import Work
from torch import nn
from torch.distributed import _functional_collectives as functional
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel

MARKS = Path(sys.argv[1])
dist.init_process_group("shunter")
RANK, SIZE = dist.get_rank(), dist.get_world_size()
GLOO = dist.new_group(backend="gloo")


def own(count=1000, dtype=torch.float32):
    return (torch.arange(count) % 3 + RANK).to(dtype)


def check_all_reduce():
    assert (dist.get_backend(), dist.group.WORLD.name()) == ("shunter", "shunter")
    ops = [dist.ReduceOp.SUM, dist.ReduceOp.PRODUCT, dist.ReduceOp.MIN, dist.ReduceOp.MAX]
    names = "float32 float64 float16 bfloat16 int32 int64 int8 uint8 bool"
    cases = [(getattr(torch, name), op) for name in names.split() for op in ops]
    for dtype, op in [*cases, (torch.int32, dist.ReduceOp.BOR), (torch.complex64, ops[0])]:
        ours, theirs = own(50_001, dtype), own(50_001, dtype)
        dist.all_reduce(ours, op)
        dist.all_reduce(theirs, op, GLOO)
        assert torch.equal(ours, theirs), (dtype, op)

    value = torch.tensor(float(RANK), requires_grad=True)
    dist.all_reduce(value, dist.ReduceOp.AVG)
    assert value == 1
    sparse = torch.eye(3).to_sparse()
    dist.all_reduce(sparse)
    assert torch.equal(sparse.to_dense(), SIZE * torch.eye(3))
    assert torch.equal(
        functional.all_reduce(torch.ones(2), "sum", dist.group.WORLD), torch.full((2,), 3.0)
    )
    summed = functional.all_reduce_coalesced(
        [torch.ones(2), torch.ones(5)], "sum", dist.group.WORLD
    )
    assert [int(tensor.sum()) for tensor in summed] == [6, 15]


def check_strided_tensors_and_work():
    table = torch.ones(300, 200)
    work = dist.all_reduce(table[:, ::2], async_op=True)
    while not work.is_completed():
        pass
    assert (table[:, ::2] == SIZE).all()
    assert (table[:, 1::2] == 1).all()

    tensors = [torch.ones(100_000 * (i % 3) + 1) for i in range(20)]
    works = [dist.all_reduce(tensor, async_op=True) for tensor in tensors]
    assert works[0].get_future().wait()[0].data_ptr() == tensors[0].data_ptr()
    dist.barrier()
    assert all((tensor == SIZE).all() for tensor in tensors)

    def and_again(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]

    assert dist.all_reduce(torch.ones(1), async_op=True).get_future().then(and_again).wait() == 9


def check_other_collectives():
    odd = torch.tensor([-0.0, float("nan"), 1e-45])
    for source in (odd, torch.tensor(True), torch.arange(6).reshape(2, 3).t(), torch.ones(0)):
        tensor = source.clone() if RANK == 1 else torch.ones_like(source)
        dist.broadcast(tensor, 1)
        assert tensor.numpy().tobytes() == source.numpy().tobytes()

    gathered, part = torch.arange(3.0), torch.empty(1)
    dist.scatter(part, list(gathered.split(1)) if RANK == 2 else None, 2)
    assert part == RANK
    dist.all_to_all_single(gathered, torch.full((SIZE,), float(RANK * 2)))
    assert gathered.tolist() == [0, 2, 4]
    dist.reduce(part, 0)
    assert RANK != 0 or part == 3
    objects = [None] * SIZE
    dist.all_gather_object(objects, {"rank": RANK})
    assert objects == [{"rank": rank} for rank in range(SIZE)]
    dist.broadcast_object_list(objects := [RANK], 2)
    assert objects == [2]
    sending = dist.isend(own(1), (RANK + 1) % SIZE)
    dist.recv(part, (RANK - 1) % SIZE)
    sending.wait()
    assert part == (RANK - 1) % SIZE


def every_way_to_gather_and_scatter(group, dtype, count):
    block, whole = own(count, dtype), own(SIZE * count, dtype)
    results = [torch.empty_like(whole), torch.empty_like(block), torch.empty_like(block)]
    dist.all_gather_into_tensor(results[0], block, group)
    dist.reduce_scatter_tensor(results[1], whole, group=group)
    dist.reduce_scatter(results[2], list(whole.view(SIZE, count)), dist.ReduceOp.MAX, group)
    columns = torch.empty(count, SIZE, dtype=dtype)
    dist.all_gather(list(columns.t()), block, group)
    results += [columns, functional.all_gather_tensor(block, 0, group).clone()]
    results.append(functional.reduce_scatter_tensor(whole, "sum", 0, group).clone())
    # In place, and then overlapping at another rank's block.
    for place in (RANK, 0):
        rows = whole.clone().view(SIZE, count)
        dist.reduce_scatter_tensor(rows[place], rows.view(-1), group=group)
        dist.all_gather_into_tensor(rows.view(-1), rows[place], group)
        results.append(rows)
    return results


def check_all_gather_and_reduce_scatter():
    for dtype in (torch.float32, torch.bfloat16, torch.int64, torch.bool):
        for count in (1, 100_001):
            ours = every_way_to_gather_and_scatter(dist.group.WORLD, dtype, count)
            theirs = every_way_to_gather_and_scatter(GLOO, dtype, count)
            assert list(map(torch.equal, ours, theirs))[:-1] == [True] * 7, (dtype, count)
            assert torch.equal(ours[-1], ours[-2])
    works = [
        dist.all_gather_into_tensor(torch.empty(0), torch.empty(0), async_op=True),
        dist.reduce_scatter_tensor(
            mean := torch.empty(1), own(SIZE), dist.ReduceOp.AVG, async_op=True
        ),
    ]
    assert all(isinstance(work, Work) and work.wait() for work in works)
    assert mean == 1 + RANK
    with pytest.raises(RuntimeError, match="ProcessGroupGloo::allgather"):
        dist.all_gather_into_tensor(torch.empty(SIZE + 1), own(1))


def check_fsdp():
    def sharded(group):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(300, 901), nn.Linear(901, 400))
        for module in (*model, model):
            fully_shard(module, mesh=DeviceMesh.from_group(group, "cpu"))
        train(model)
        return torch.cat([p.detach().full_tensor().flatten() for p in model.parameters()])

    torch.testing.assert_close(sharded(dist.group.WORLD), sharded(GLOO))


def check_subgroups():
    for members in ([1, 2], [0], [0, 1, 2]):
        group = dist.new_group(members)
        if RANK in members:
            tensor = own(100_000)
            dist.all_reduce(tensor, group=group)
            assert tensor[0] == sum(members)
            dist.broadcast(tensor := own(1), members[-1], group=group)
            assert tensor == members[-1]
            dist.destroy_process_group(group)


def train(model):
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
    data = torch.Generator().manual_seed(RANK)
    for _ in range(5):
        optimiser.zero_grad()
        model(torch.randn(8, 300, generator=data)).square().mean().backward()
        optimiser.step()


def trained(model, group, hook=None, **options):
    model = DistributedDataParallel(copy.deepcopy(model), process_group=group, **options)
    if hook:
        model.register_comm_hook(group, hook)
    train(model)
    return torch.cat([parameter.flatten() for parameter in model.parameters()]).detach()


def check_ddp():
    torch.manual_seed(RANK)
    model = nn.Sequential(nn.Linear(300, 900), nn.BatchNorm1d(900), nn.Linear(900, 400))
    for options in (
        {"bucket_cap_mb": 1},
        {"find_unused_parameters": True, "gradient_as_bucket_view": True},
        {"static_graph": True, "hook": default_hooks.allreduce_hook},
    ):
        ours = trained(model, None, **options)
        torch.testing.assert_close(ours, trained(model, GLOO, **options))
        dist.broadcast(primary := ours.clone(), 0, GLOO)
        assert torch.equal(ours, primary)


def check_overlap():
    """Rank 0 gets far into its backward pass before the others start theirs, so no all-reduce has
    held it up. Every rank then gets its first sum while its backward pass is still unfinished."""
    model = nn.Sequential(*(nn.Linear(600, 600) for _ in range(4)))
    wrapped = DistributedDataParallel(model, bucket_cap_mb=1)
    first_summed = threading.Event()

    def hook(group, bucket):
        future = default_hooks.allreduce_hook(group, bucket)
        future.add_done_callback(lambda _: first_summed.set())
        return future

    def hold_the_backward_pass(_):
        (MARKS / "rank 0 went on").touch()
        assert first_summed.wait(60)

    wrapped.register_comm_hook(None, hook)
    for _ in range(2):  # DDP orders its buckets after the first step.
        wrapped(torch.ones(1, 600)).sum().backward()
    first_summed.clear()
    loss = wrapped(torch.ones(1, 600)).sum()
    model[0].weight.register_hook(hold_the_backward_pass)
    while RANK != 0 and not (MARKS / "rank 0 went on").exists():
        time.sleep(0.01)
    loss.backward()


for check in [value for name, value in globals().items() if name.startswith("check_")]:
    check()
print(dist.group.WORLD.describe())
dist.destroy_process_group()
