"""All-reduce of NumPy arrays across the workers of a job, through its reducers if it has any.

with shunter.collective.Group() as group:
    group.allreduce(gradients, "average")
"""

from collections.abc import Sequence

import numpy as np

from shunter import _native
from shunter._native import CollectiveError

__all__ = ["CollectiveError", "Group", "Request"]


class Request:
    """An all-reduce under way. Leave its arrays alone until `wait` has returned."""

    def __init__(
        self, group: _native.Group, request: _native.Request, result: np.ndarray, out: np.ndarray
    ) -> None:
        self._group, self._request, self._result, self._out = group, request, result, out

    def done(self) -> bool:
        """Whether `wait` would return, or raise, at once."""
        return self._request.has_ended()

    def wait(self, timeout: float | None = None) -> np.ndarray:
        """Returns the result. After a TimeoutError the operation goes on, and can be waited for."""
        self._request.wait(timeout)
        self._group.forget_ended()
        if self._result is not self._out:
            self._out[...] = self._result
            self._result = self._out
        return self._out


class Group:
    """One rank of a group. Every rank starts the same operations in the same order.

    Making it waits for all ranks. Each argument that is left out comes from its variable: RANK,
    WORLD_SIZE, MASTER_ADDR:MASTER_PORT (the `address` where rank 0 listens while the group forms),
    SHUNTER_REDUCERS, SHUNTER_REDUCE_SECRET, SHUNTER_REDUCE_WIRE and SHUNTER_REDUCE_TIMEOUT.
    """

    def __init__(
        self,
        rank: int | None = None,
        size: int | None = None,
        *,
        address: str | None = None,
        reducers: str | Sequence[str] | None = None,
        secret: str | None = None,
        wire: str | None = None,
        timeout: float | None = None,
    ) -> None:
        if reducers is not None and not isinstance(reducers, str):
            reducers = ",".join(reducers)
        self._group = _native.Group(
            rank=rank,
            size=size,
            address=address,
            reducers=reducers,
            secret=secret,
            wire=wire,
            timeout=timeout,
        )
        self.rank = self._group.rank
        self.size = self._group.size

    def __enter__(self) -> "Group":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def describe(self) -> str:
        """The bandwidths that the group last measured, and who sums what share of each array."""
        return self._group.describe()

    def allreduce(
        self, array: np.ndarray, op: str = "sum", *, out: np.ndarray | None = None
    ) -> np.ndarray:
        """Replaces `array`, or fills `out`, with the sum, average, product, min or max."""
        return self.start_allreduce(array, op, out=out).wait()

    def start_allreduce(
        self, array: np.ndarray, op: str = "sum", *, out: np.ndarray | None = None
    ) -> Request:
        """As `allreduce`, but returns at once. Only arrays that are not C-contiguous are copied."""
        out = array if out is None else out
        _check(array, op)
        _check_out(array, out)
        return self._start("allreduce", array, op, out)

    def reduce_scatter(self, array: np.ndarray, op: str = "sum") -> np.ndarray:
        """`array` has a row for each rank. Returns this rank's row of the result."""
        _check(array, op)
        if array.shape[:1] != (self.size,):
            raise ValueError(
                f"The shape is {array.shape}. It must start with {self.size}, the size."
            )
        return self._start(
            "reduce_scatter", array, op, np.empty(array.shape[1:], array.dtype)
        ).wait()

    def allgather(self, array: np.ndarray) -> np.ndarray:
        """Returns every rank's `array`, as the rows of a new one."""
        _check(array, "sum")
        out = np.empty((self.size, *array.shape), array.dtype)
        return self._start("allgather", array, None, out).wait()

    def _start(
        self, collective: _native.Collective, array: np.ndarray, op: str | None, out: np.ndarray
    ) -> Request:
        source = array if array.flags.c_contiguous else np.ascontiguousarray(array)
        result = out if out.flags.c_contiguous else np.empty(out.shape, out.dtype)
        ends, count = (source.ctypes.data, result.ctypes.data), min(array.size, out.size)
        request = self._group.start(
            collective, *ends, count, array.dtype.name, op, (source, result)
        )
        return Request(self._group, request, result, out)

    def barrier(self) -> None:
        """Returns once every rank has called it."""
        self._group.start_barrier().wait()

    def close(self) -> None:
        """Leaves the group. Operations that this rank has not finished fail."""
        self._group.close()


def _require_array(given: object) -> None:
    if not isinstance(given, np.ndarray):
        raise TypeError(f"Got a {type(given).__name__}. Pass a numpy.ndarray.")


def _check(array: np.ndarray, op: str) -> None:
    _require_array(array)
    if op not in _native.OPERATORS:
        raise ValueError(f"The op is {op!r}. Use one of {', '.join(_native.OPERATORS)}.")
    if array.dtype.name not in _native.TYPES or not array.dtype.isnative:
        raise TypeError(f"The dtype is {array.dtype}. Use one of {', '.join(_native.TYPES)}.")


def _check_out(array: np.ndarray, out: np.ndarray) -> None:
    _require_array(out)
    if (out.shape, out.dtype) != (array.shape, array.dtype):
        raise ValueError(f"`out` is {out.dtype}{out.shape}. It must be {array.dtype}{array.shape}.")
    if not out.flags.writeable:
        raise ValueError("The array for the result is read-only. Pass a writable one as `out`.")
