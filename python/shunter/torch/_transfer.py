"""Starts the library's operations on tensors, in order."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

import torch

from shunter import _native
from shunter.torch._errand import Errand
from shunter.torch._staging import Stager

# Takes the source and the result.
Start = Callable[[torch.Tensor, torch.Tensor], _native.Request]


class Transfer:
    """One operation. Its result is in the tensor once `finish` has returned."""

    def __init__(self, group: _native.Group, put_back: Callable[[], None] | None = None) -> None:
        self.started: Future[list[_native.Request]] = Future()
        self._group = group
        self._put_back = put_back
        self._lock = threading.Lock()

    def has_ended(self) -> bool:
        if not self.started.done():
            return False
        return bool(self.started.exception()) or all(r.has_ended() for r in self.started.result())

    def finish(self, seconds: float | None = None) -> None:
        for request in self.started.result(seconds):
            request.wait(seconds)
        self._group.forget_ended()
        with self._lock:
            if self._put_back:
                self._put_back()
            self._put_back = None

    def is_staged(self) -> bool:
        return self._put_back is not None


class Transfers:
    """Starts operations in the order asked, even while one waits for its GPU."""

    def __init__(self, group: _native.Group) -> None:
        self._group = group
        self._starter = Errand("shunter-start")
        self._stager = Stager()

    def reduce(self, tensor: torch.Tensor, type_name: str, operator: str) -> Transfer:
        def start(host: torch.Tensor, _: torch.Tensor) -> _native.Request:
            at = host.data_ptr()
            return self._group.start("allreduce", at, at, host.numel(), type_name, operator, host)

        return self._through_host(tensors := [tensor], tensors, start)

    def copy(self, tensor: torch.Tensor, is_source: bool) -> Transfer:
        """A broadcast is a sum of bytes to which the others add zeros. No link carries it twice."""

        def start(host: torch.Tensor, _: torch.Tensor) -> _native.Request:
            if not is_source:
                host.reshape(-1).view(torch.uint8).zero_()
            at = host.data_ptr()
            return self._group.start("allreduce", at, at, host.nbytes, "uint8", "sum", host)

        return self._through_host(tensors := [tensor], tensors, start)

    def scatter(
        self, sources: list[torch.Tensor], target: torch.Tensor, type_name: str, operator: str
    ) -> Transfer:
        def start(source: torch.Tensor, result: torch.Tensor) -> _native.Request:
            if self._clash(block=result, whole=source):
                source = source.clone()
            ends = source.data_ptr(), result.data_ptr()
            return self._group.start(
                "reduce_scatter", *ends, result.numel(), type_name, operator, (source, result)
            )

        return self._through_host(sources, [target], start)

    def gather(self, tensor: torch.Tensor, targets: list[torch.Tensor]) -> Transfer:
        def start(source: torch.Tensor, result: torch.Tensor) -> _native.Request:
            if self._clash(block=source, whole=result):
                source = source.clone()
            ends = source.data_ptr(), result.data_ptr()
            return self._group.start(
                "allgather", *ends, source.nbytes, "uint8", None, (source, result)
            )

        return self._through_host([tensor], targets, start)

    def barrier(self) -> Transfer:
        """As Gloo's, it ends only after the operations before it."""
        transfer = Transfer(self._group)
        self._in_order(transfer, lambda: [*self._group.unfinished(), self._group.start_barrier()])
        return transfer

    def drain(self) -> None:
        transfer = Transfer(self._group)
        self._in_order(transfer, self._group.unfinished)
        transfer.finish()

    def stop(self) -> None:
        self._starter.stop()

    def _clash(self, block: torch.Tensor, whole: torch.Tensor) -> bool:
        """Gloo lets the two overlap anywhere, and the library only at this rank's own block."""
        offset = block.data_ptr() - whole.data_ptr()
        return bool(-block.nbytes < offset < whole.nbytes) and (
            offset != self._group.rank * block.nbytes
        )

    def _through_host(
        self, sources: list[torch.Tensor], targets: list[torch.Tensor], start: Start
    ) -> Transfer:
        staged = self._stager.stage(sources, targets)

        def start_when_filled() -> list[_native.Request]:
            if staged.await_source:
                staged.await_source()
            return [start(staged.source, staged.result)]

        transfer = Transfer(self._group, staged.put_back)
        if staged.await_source:
            self._starter.run(lambda: _settle(transfer, start_when_filled))
        else:
            self._in_order(transfer, start_when_filled)
        return transfer

    def _in_order(self, transfer: Transfer, start: Callable[[], list[_native.Request]]) -> None:
        if self._starter.is_busy():
            self._starter.run(lambda: _settle(transfer, start))
        else:
            _settle(transfer, start)


def _settle(transfer: Transfer, start: Callable[[], list[_native.Request]]) -> None:
    try:
        transfer.started.set_result(start())
    except Exception as error:
        transfer.started.set_exception(error)
