"""What a collective call returns."""

import contextlib
from datetime import timedelta

import torch
import torch.distributed as dist

from shunter.torch._errand import Errand
from shunter.torch._transfer import Transfer

# Older releases keep only the C++ half of a Work, whose wait() never returns. There, each is held
# here until it is waited for, or so many later ones are that it never will be.
_MUST_HOLD = torch.__version__ < "2.7"
_MOST_HELD = 1024
_held: dict[int, "Work"] = {}


class Work(dist.Work):  # type: ignore[misc]
    """Waiting needs no other thread. Only a future, or a result to copy back, uses `finisher`."""

    def __init__(
        self, transfers: list[Transfer], tensors: list[torch.Tensor], finisher: Errand
    ) -> None:
        super().__init__()
        self._transfers, self._tensors, self._finisher = transfers, tensors, finisher
        self._future: torch.futures.Future[list[torch.Tensor]] | None = None
        # Functional collectives wait once for each operation that they have coalesced.
        self._waits_left = len(transfers)
        if any(transfer.is_staged() for transfer in transfers):
            self.get_future()
        if _MUST_HOLD:
            _held[id(self)] = self
            for forgotten in list(_held)[:-_MOST_HELD]:
                _held.pop(forgotten, None)

    def hand_over(self) -> list[Transfer]:
        """For another Work, which is waited for in its place."""
        _held.pop(id(self), None)
        return self._transfers

    def wait(self, timeout: timedelta | None = None) -> bool:
        self._finish(timeout.total_seconds() if timeout else None)
        self._waits_left -= 1
        if self._waits_left <= 0:
            _held.pop(id(self), None)
        return True

    def _finish(self, seconds: float | None = None) -> None:
        for transfer in self._transfers:
            transfer.finish(seconds)

    def is_completed(self) -> bool:
        return all(transfer.has_ended() for transfer in self._transfers) and (
            self._future is None or self._future.done()
        )

    def exception(self) -> Exception | None:
        try:
            if self.is_completed():
                self._finish()
        except Exception as error:
            return error
        return None

    def is_success(self) -> bool:
        return self.exception() is None

    def result(self) -> list[torch.Tensor]:
        self.wait()
        return self._tensors

    def get_future(self) -> "torch.futures.Future[list[torch.Tensor]]":
        if self._future is None:
            devices = list({tensor.device for tensor in self._tensors if tensor.is_cuda})
            outcome = torch.futures.Future(devices=devices)
            # To C++, an exception set from Python is a value. One that a callback raises is not.
            self._future = outcome.then(lambda settled: settled.wait())

            def settle() -> None:
                # The callbacks run on this thread too, and to them "cuda" must not mean GPU 0.
                with torch.cuda.device(devices[0]) if devices else contextlib.nullcontext():
                    self._settle(outcome)

            self._finisher.run(settle)
        _held.pop(id(self), None)
        return self._future

    def _settle(self, outcome: "torch.futures.Future[list[torch.Tensor]]") -> None:
        try:
            self._finish()
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(self._tensors)
