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


def _as_list(tensors: Tensors) -> list[torch.Tensor]:
    return [tensors] if isinstance(tensors, torch.Tensor) else list(tensors)


def _is_dense(tensor: torch.Tensor) -> bool:
    return tensor.layout == torch.strided and tensor.device.type in ("cpu", "cuda")


def _operator_for(tensors: list[torch.Tensor], op: dist.ReduceOp) -> str | None:
    """None for what the reducers cannot do."""
    if not all(_is_dense(tensor) and tensor.dtype in _TYPES for tensor in tensors):
        return None
    return next((name for known, name in _OPERATORS if op == known), None)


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
    """All-reduce, broadcast and barrier go through shunter. PyTorch hands the rest to Gloo."""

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
        """The bandwidths that the group measured, and who sums what share of each tensor."""
        return self._group.description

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
