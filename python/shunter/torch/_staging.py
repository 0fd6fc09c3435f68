"""Host memory for the tensors of an operation: their own if it can be, or else a copy."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Staged:
    """Both tensors are contiguous. Several tensors lie end to end in one."""

    source: torch.Tensor
    result: torch.Tensor
    # Returns once `source` has been filled.
    await_source: Callable[[], None] | None = None
    # Copies `result` to where it belongs.
    put_back: Callable[[], None] | None = None


class Stager:
    def __init__(self) -> None:
        self._streams: dict[torch.device, tuple[torch.cuda.Stream, torch.cuda.Stream]] = {}

    def stage(self, sources: list[torch.Tensor], targets: list[torch.Tensor]) -> Staged:
        """The tensors of a list are alike in size. With one list for both, it works in place."""
        in_place = sources is targets
        # Not detach(): like Gloo's, these writes are hidden from autograd.
        sources, targets = [t.data for t in sources], [t.data for t in targets]
        if sources[0].is_cuda:
            with torch.cuda.device(sources[0].device):
                return self._in_pinned_memory(sources, targets, in_place)
        source = sources[0].contiguous() if len(sources) == 1 else _joined(sources)
        if len(targets) == 1 and targets[0].is_contiguous():
            return Staged(source, targets[0])
        result = source if in_place else _room_for(targets)
        return Staged(source, result, put_back=lambda: _fill(targets, result))

    def _in_pinned_memory(
        self, sources: list[torch.Tensor], targets: list[torch.Tensor], in_place: bool
    ) -> Staged:
        """Copies on streams of its own, so that the backward pass never waits for one."""
        device = sources[0].device
        if device not in self._streams:
            self._streams[device] = torch.cuda.Stream(device), torch.cuda.Stream(device)
        outward, inward = self._streams[device]
        source = _room_for(sources, pinned=True)
        result = source if in_place else _room_for(targets, pinned=True)
        outward.wait_stream(torch.cuda.current_stream(device))
        with torch.cuda.stream(outward):
            for part, tensor in zip(_parts(source, sources), sources, strict=True):
                part.copy_(tensor, non_blocking=True)
                tensor.record_stream(outward)
        copied = outward.record_event()

        # A new thread's current device is GPU 0, where any call would make every rank a context.
        def await_source() -> None:
            with torch.cuda.device(device):
                copied.synchronize()

        def put_back() -> None:
            with torch.cuda.device(device), torch.cuda.stream(inward):
                _fill(targets, result)
                inward.synchronize()

        return Staged(source, result, await_source, put_back)


def _room_for(tensors: list[torch.Tensor], pinned: bool = False) -> torch.Tensor:
    count = len(tensors) * math.prod(tensors[0].shape)
    return torch.empty(count, dtype=tensors[0].dtype, device="cpu", pin_memory=pinned)


def _parts(host: torch.Tensor, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    rows = host.view(len(tensors), host.numel() // len(tensors))
    return [row.view(tensor.shape) for row, tensor in zip(rows, tensors, strict=True)]


def _joined(tensors: list[torch.Tensor]) -> torch.Tensor:
    return torch.cat([tensor.reshape(-1) for tensor in tensors])


def _fill(tensors: list[torch.Tensor], host: torch.Tensor) -> None:
    # Another thread may run this, and the tensors may have been made in inference mode.
    with torch.inference_mode():
        for tensor, part in zip(tensors, _parts(host, tensors), strict=True):
            tensor.copy_(part, non_blocking=True)
