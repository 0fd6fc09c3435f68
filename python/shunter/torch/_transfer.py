"""Takes tensors to the library, through a copy only if they are not plain host memory."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

import torch

from shunter import _native
from shunter.torch._errand import Errand

Start = Callable[[torch.Tensor], _native.Request]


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
        self._streams: dict[torch.device, tuple[torch.cuda.Stream, torch.cuda.Stream]] = {}

    def reduce(self, tensor: torch.Tensor, type_name: str, operator: str) -> Transfer:
        def start(host: torch.Tensor) -> _native.Request:
            at = host.data_ptr()
            return self._group.start(at, at, host.numel(), type_name, operator, host)

        return self._through_host(tensor, start)

    def copy(self, tensor: torch.Tensor, is_source: bool) -> Transfer:
        """A broadcast is a sum of bytes to which the others add zeros. No link carries it twice."""

        def start(host: torch.Tensor) -> _native.Request:
            if not is_source:
                host.reshape(-1).view(torch.uint8).zero_()
            at, size = host.data_ptr(), host.numel() * host.element_size()
            return self._group.start(at, at, size, "uint8", "sum", host)

        return self._through_host(tensor, start)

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

    def _through_host(self, tensor: torch.Tensor, start: Start) -> Transfer:
        # Not detach(): like Gloo's, these writes are hidden from autograd.
        tensor = tensor.data
        if tensor.is_cuda:
            with torch.cuda.device(tensor.device):
                return self._through_pinned_memory(tensor, start)
        host = tensor.contiguous()
        transfer = Transfer(self._group, None if host is tensor else lambda: _fill(tensor, host))
        self._in_order(transfer, lambda: [start(host)])
        return transfer

    def _through_pinned_memory(self, tensor: torch.Tensor, start: Start) -> Transfer:
        """Copies on streams of its own, so that the backward pass never waits for one."""
        device = tensor.device
        if device not in self._streams:
            self._streams[device] = torch.cuda.Stream(device), torch.cuda.Stream(device)
        outward, inward = self._streams[device]
        host = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu", pin_memory=True)
        outward.wait_stream(torch.cuda.current_stream(device))
        with torch.cuda.stream(outward):
            host.copy_(tensor, non_blocking=True)
        tensor.record_stream(outward)
        copied = outward.record_event()

        # A new thread's current device is GPU 0, where any call would make every rank a context.
        def start_when_copied() -> list[_native.Request]:
            with torch.cuda.device(device):
                copied.synchronize()
            return [start(host)]

        def put_back() -> None:
            with torch.cuda.device(device), torch.cuda.stream(inward):
                _fill(tensor, host)
                inward.synchronize()

        transfer = Transfer(self._group, put_back)
        self._starter.run(lambda: _settle(transfer, start_when_copied))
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


def _fill(tensor: torch.Tensor, host: torch.Tensor) -> None:
    # Another thread may run this, and the tensor may have been made in inference mode.
    with torch.inference_mode():
        tensor.copy_(host, non_blocking=True)
