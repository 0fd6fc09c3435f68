"""A process group in Python, so that it needs no PyTorch headers and suits any release."""

import atexit
import contextlib
import os
import weakref
from collections.abc import Sequence
from datetime import timedelta
from typing import TypeAlias

import torch
import torch.distributed as dist

from shunter import _native
from shunter.torch._errand import Errand
from shunter.torch._transfer import Transfer, Transfers
from shunter.torch._work import Work

_TYPES = {getattr(torch, name): name for name in _native.TYPES}
_OPERATORS = (
    (dist.ReduceOp.SUM, "sum"),
    (dist.ReduceOp.AVG, "average"),
    (dist.ReduceOp.PRODUCT, "product"),
    (dist.ReduceOp.MIN, "min"),
    (dist.ReduceOp.MAX, "max"),
)
_LONGEST_ADDRESS = 100

Tensors: TypeAlias = torch.Tensor | Sequence[torch.Tensor]
ScatterOptions: TypeAlias = dist.ReduceScatterOptions | dist.ReduceOp


def _as_list(tensors: Tensors) -> list[torch.Tensor]:
    return [tensors] if isinstance(tensors, torch.Tensor) else list(tensors)


def _is_dense(tensor: torch.Tensor) -> bool:
    return tensor.layout == torch.strided and tensor.device.type in ("cpu", "cuda")


def _operator_for(tensors: list[torch.Tensor], op: dist.ReduceOp) -> str | None:
    """None for what the reducers cannot do."""
    if not all(_is_dense(tensor) and tensor.dtype in _TYPES for tensor in tensors):
        return None
    return next((name for known, name in _OPERATORS if op == known), None)


def _are_blocks(whole: list[torch.Tensor], block: torch.Tensor, size: int) -> bool:
    """Whether `whole` is one tensor of `size` such blocks, or a tensor for each."""
    if len(whole) not in (1, size) or block.is_quantized:
        return False
    wanted = block.dtype, block.device, block.numel() * size // len(whole)
    return all(map(_is_dense, [*whole, block])) and all(
        (tensor.dtype, tensor.device, tensor.numel()) == wanted for tensor in whole
    )


def _join_gloo(
    store: dist.Store, rank: int, size: int, timeout: timedelta
) -> dist.ProcessGroupGloo:
    if os.environ.get("GLOO_SOCKET_IFNAME"):
        return dist.ProcessGroupGloo(store, rank, size, timeout)
    # Left alone, Gloo listens on whatever the host name means, which on Debian is 127.0.1.1.
    options = dist.ProcessGroupGloo._Options()
    options._devices = [dist.ProcessGroupGloo.create_device(hostname=_native.own_host())]
    options._timeout = timeout
    return dist.ProcessGroupGloo(store, rank, size, options)


class ProcessGroupShunter(dist.ProcessGroup):  # type: ignore[misc]
    """The collectives defined here go through shunter. PyTorch hands the rest to Gloo."""

    def __init__(self, store: dist.Store, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)
        self._gloo = _join_gloo(dist.PrefixStore("gloo", store), rank, size, timeout)
        for device in ("cpu", "cuda"):
            self._register_backend(torch.device(device), self.BackendType.GLOO, self._gloo)
        if hasattr(self, "_set_default_backend"):
            self._set_default_backend(self.BackendType.GLOO)

        meeting = _native.Meeting() if rank == 0 else None
        self._group = _native.Group(
            rank=rank,
            size=size,
            address=self._address_of(meeting),
            meeting=meeting,
            timeout=timeout.total_seconds(),
        )
        self._transfers = Transfers(self._group)
        self._finisher = Errand("shunter-finish")
        _live_groups.add(self)

    def _address_of(self, meeting: _native.Meeting | None) -> str:
        """Not through the store, where a restarted job could read its predecessor's."""
        text = meeting.address if meeting else ""
        letters = torch.tensor(list(text.encode().ljust(_LONGEST_ADDRESS)), device="cpu")
        self._gloo.broadcast(letters, 0).wait()
        return bytes(letters.tolist()).decode().strip()

    def getBackendName(self) -> str:
        return "shunter"

    def describe(self) -> str:
        """The bandwidths that the group last measured, and who sums what share of each tensor."""
        return self._group.describe()

    def _work(self, transfers: list[Transfer], tensors: list[torch.Tensor]) -> Work:
        return Work(transfers, tensors, self._finisher)

    def allreduce(
        self, tensors: Tensors, opts: dist.AllreduceOptions | dist.ReduceOp = dist.ReduceOp.SUM
    ) -> dist.Work:
        tensors = _as_list(tensors)
        operator = _operator_for(tensors, getattr(opts, "reduceOp", opts))
        if operator is None or len(tensors) != 1:
            return self._gloo.allreduce(tensors, opts)
        transfer = self._transfers.reduce(tensors[0], _TYPES[tensors[0].dtype], operator)
        return self._work([transfer], tensors)

    def allreduce_coalesced(
        self, tensors: Sequence[torch.Tensor], opts: dist.AllreduceCoalescedOptions | None = None
    ) -> dist.Work:
        tensors, opts = list(tensors), opts or dist.AllreduceCoalescedOptions()
        operator = _operator_for(tensors, opts.reduceOp)
        if operator is None:
            return super().allreduce_coalesced(tensors, opts)
        transfers = [self._transfers.reduce(t, _TYPES[t.dtype], operator) for t in tensors]
        return self._work(transfers, tensors)

    def _gather(self, whole: list[torch.Tensor], block: torch.Tensor) -> Work | None:
        """None for what is left to Gloo, which also has the words for a mistake."""
        if not _are_blocks(whole, block, self._group.size):
            return None
        return self._work([self._transfers.gather(block, whole)], whole)

    def _scatter(
        self, block: torch.Tensor, whole: list[torch.Tensor], opts: ScatterOptions
    ) -> Work | None:
        operator = _operator_for([block], getattr(opts, "reduceOp", opts))
        if operator is None or not _are_blocks(whole, block, self._group.size):
            return None
        return self._work(
            [self._transfers.scatter(whole, block, _TYPES[block.dtype], operator)], [block]
        )

    def _together(self, works: list[dist.Work], tensors: list[torch.Tensor]) -> Work:
        for work in works:
            if not isinstance(work, Work):
                work.wait()
        return self._work(
            [t for work in works if isinstance(work, Work) for t in work.hand_over()], tensors
        )

    def allgather(self, targets: list[Tensors], sources: Tensors, *opts: object) -> dist.Work:
        whole = targets if isinstance(sources, torch.Tensor) else targets[0]
        return self._gather(list(whole), _as_list(sources)[0]) or self._gloo.allgather(
            targets, sources, *opts
        )

    def all_gather_single(
        self, target: torch.Tensor, source: torch.Tensor, *opts: object
    ) -> dist.Work:
        return self._gather([target], source) or self._gloo._allgather_base(target, source, *opts)

    def all_gather_single_coalesced(
        self, targets: list[torch.Tensor], sources: list[torch.Tensor], *opts: object
    ) -> dist.Work:
        pairs = zip(targets, sources, strict=True)
        return self._together([self.all_gather_single(*pair, *opts) for pair in pairs], targets)

    def reduce_scatter(
        self, targets: Tensors, sources: list[Tensors], opts: ScatterOptions = dist.ReduceOp.SUM
    ) -> dist.Work:
        whole = sources if isinstance(targets, torch.Tensor) else sources[0]
        return self._scatter(_as_list(targets)[0], list(whole), opts) or self._gloo.reduce_scatter(
            targets, sources, opts
        )

    def reduce_scatter_single(
        self,
        target: torch.Tensor,
        source: torch.Tensor,
        opts: dist.ReduceScatterOptions | None = None,
    ) -> dist.Work:
        opts = opts or dist.ReduceScatterOptions()
        return self._scatter(target, [source], opts) or self._gloo._reduce_scatter_base(
            target, source, opts
        )

    def reduce_scatter_single_coalesced(
        self,
        targets: list[torch.Tensor],
        sources: list[torch.Tensor],
        opts: dist.ReduceScatterOptions | None = None,
    ) -> dist.Work:
        pairs = zip(targets, sources, strict=True)
        return self._together([self.reduce_scatter_single(t, s, opts) for t, s in pairs], targets)

    # Releases of PyTorch differ in which names they call.
    _allgather_base = all_gather_single
    _reduce_scatter_base = reduce_scatter_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced

    def broadcast(self, tensors: Tensors, opts: dist.BroadcastOptions | int = 0) -> dist.Work:
        tensors = _as_list(tensors)
        root = getattr(opts, "rootRank", opts)
        if len(tensors) != 1 or not _is_dense(tensors[0]) or not 0 <= root < self._group.size:
            return self._gloo.broadcast(tensors, opts)
        return self._work([self._transfers.copy(tensors[0], root == self._group.rank)], tensors)

    def barrier(self, opts: dist.BarrierOptions | None = None) -> dist.Work:
        return self._work([self._transfers.barrier()], [])

    def shutdown(self) -> None:
        with contextlib.suppress(_native.CollectiveError):
            self._transfers.drain()
        self.abort()

    def abort(self) -> None:
        self._group.close()
        self._transfers.stop()
        self._finisher.stop()


_live_groups: weakref.WeakSet[ProcessGroupShunter] = weakref.WeakSet()


@atexit.register
def _stop_threads() -> None:
    """A thread that is inside PyTorch when the interpreter ends would abort the process."""
    for group in list(_live_groups):
        group.abort()
