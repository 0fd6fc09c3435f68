"""One rank of the all-reduce benchmark.

`rank.py gloo|shunter COLLECTIVE:BYTES:ROUNDS...` prints when each round of PyTorch's collective
began and ended, and the processor time that it took. With `steady:BYTES:SECONDS` it sums the same
numbers again and again, and prints the times of each sum. `rank.py load all_reduce:BYTES:ROUNDS`
only keeps a reducer busy.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

WARM_UP = 2
RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
TOLERANCE = 0.01 if os.environ.get("SHUNTER_REDUCE_WIRE") == "bfloat16" else 0


def prepared(collective: str, values: np.ndarray) -> tuple[Callable[[], Any], np.ndarray]:
    """The call, and where its result will be. `values` has the size of the larger tensor."""
    import torch
    import torch.distributed as dist

    whole = torch.from_numpy(values)
    block = whole.view(SIZE, -1)[RANK].clone()
    if collective == "reduce_scatter":
        return lambda: dist.reduce_scatter_tensor(block, whole), block.numpy()
    if collective == "all_gather":
        return lambda: dist.all_gather_into_tensor(whole, block), values
    return lambda: dist.all_reduce(whole), values


def time_rounds(collective: str, size: int, rounds: int) -> list[tuple[float, float, float]]:
    import torch.distributed as dist

    # Small integers have one sum in any order, and these differ by place, rank and round.
    base, slope = (
        np.random.default_rng(size).integers(1, 128, (2, size // 4), "uint8").astype("float32")
    )
    total, turns = base * SIZE + slope * (SIZE * (SIZE - 1) // 2), SIZE
    if collective == "reduce_scatter":
        total = total.reshape(SIZE, -1)[RANK]
    if collective == "all_gather":
        total, turns = base + slope * np.arange(SIZE, dtype="float32").repeat(base.size // SIZE), 1
    spans = []
    for turn in range(WARM_UP + rounds):
        call, result = prepared(collective, base + slope * RANK + turn)
        # A rank may work for the others before its own call and after it.
        dist.barrier()
        processor = time.process_time()
        dist.barrier()
        start = time.monotonic()
        call()
        end = time.monotonic()
        dist.barrier()
        spans.append((start, end, time.process_time() - processor))
        expected = total + turn * turns
        if not (np.abs(result - expected) <= TOLERANCE * expected).all():
            sys.exit(f"rank {RANK} has a wrong {collective} at {size} bytes, in round {turn}")
    return spans[WARM_UP:]


def time_steadily(size: int, seconds: int) -> list[tuple[float, float]]:
    import torch
    import torch.distributed as dist

    # Their sum depends on its order.
    values = torch.randn(size // 4, generator=torch.Generator().manual_seed(RANK))
    dist.all_reduce(first := values.clone())
    print("steady", flush=True)
    spans, over = [], torch.zeros(1)
    while not over:
        tensor = values.clone()
        dist.barrier()
        start = time.monotonic()
        dist.all_reduce(tensor)
        spans.append((start, time.monotonic()))
        dist.barrier()
        if not torch.equal(tensor, first):
            sys.exit(f"rank {RANK} has other bits in round {len(spans)}")
        dist.all_reduce(over.fill_(start > spans[0][0] + seconds))
    return spans


def measure(backend: str, plan: list[tuple[str, int, int]]) -> None:
    import shunter.torch  # noqa: F401
    import torch.distributed as dist

    dist.init_process_group(backend)
    print(
        json.dumps(
            [
                time_steadily(*step[1:]) if step[0] == "steady" else time_rounds(*step)
                for step in plan
            ]
        )
    )
    dist.destroy_process_group()


def load(size: int, rounds: int) -> None:
    from shunter.collective import Group

    with Group() as group:
        values = np.ones(size // 4, "float32")
        for _ in range(rounds):
            group.allreduce(values, "average")
    if not (values == 1).all():
        sys.exit(f"rank {RANK} has a wrong average")


if __name__ == "__main__":
    steps = [(name, int(a), int(b)) for name, a, b in (word.split(":") for word in sys.argv[2:])]
    if sys.argv[1] == "load":
        load(*steps[0][1:])
    else:
        measure(sys.argv[1], steps)
