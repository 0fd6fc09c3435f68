"""The C library, through ctypes. It knows addresses, and nothing of arrays or tensors."""

import atexit
import collections
import ctypes
import functools
import math
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Literal

# pip refuses an older Python, but the .deb and PYTHONPATH cannot.
if sys.version_info < (3, 10):  # noqa: UP036
    raise ImportError(f"shunter needs Python 3.10 or later, and this is {sys.version.split()[0]}.")

TYPES = ("float32", "float64", "float16", "bfloat16", "int32", "int64", "int8", "uint8")
OPERATORS = ("sum", "average", "product", "min", "max")
Collective = Literal["allreduce", "reduce_scatter", "allgather"]

_OK, _PENDING, _INVALID = 0, 1, 2
# Python handles Ctrl-C only between calls.
_SECONDS_PER_CALL = 0.2


class CollectiveError(RuntimeError):
    """The group is lost. The message names the rank at fault."""


class _Options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("rank", ctypes.c_int32),
        ("size", ctypes.c_int32),
        ("address", ctypes.c_char_p),
        ("meeting", ctypes.c_void_p),
        ("reducers", ctypes.c_char_p),
        ("secret", ctypes.c_char_p),
        ("wire", ctypes.c_char_p),
        ("timeout_seconds", ctypes.c_double),
    )


@functools.cache
def _library() -> ctypes.CDLL:
    own = Path(__file__).with_name("libshunter-reduce.so")
    path = os.environ.get("SHUNTER_REDUCE_LIBRARY") or own
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise ImportError(
            f"Cannot load shunter's all-reduce library: {error}. Install the package after "
            f"`./dev build`, or run `shunter reduce --export DIR` and set SHUNTER_REDUCE_LIBRARY "
            f"to DIR/{own.name}."
        ) from None
    handle, text, number = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int
    signatures: dict[str, list[Any]] = {
        "last_error": [text],
        "meeting_open": [number, handle],
        "meeting_address": [text, handle],
        "meeting_free": [None, handle],
        "group_join": [number, handle, handle],
        "group_rank": [number, handle],
        "group_size": [number, handle],
        "group_describe": [text, handle],
        "group_close": [None, handle],
        "group_free": [None, handle],
        "allreduce": [number, handle, handle, handle, ctypes.c_uint64, number, number, handle],
        "reduce_scatter": [number, handle, handle, handle, ctypes.c_uint64, number, number, handle],
        "allgather": [number, handle, handle, handle, ctypes.c_uint64, number, handle],
        "request_wait": [number, handle, ctypes.c_double],
        "request_free": [None, handle],
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(library, f"shunter_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def _checked(status: int) -> int:
    if status in (_OK, _PENDING):
        return status
    kind = ValueError if status == _INVALID else CollectiveError
    raise kind(_library().shunter_last_error().decode(errors="replace"))


def _interruptibly(call: Callable[[], None]) -> None:
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            call()
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="shunter-join", daemon=True).start()
    outcome.result()


class Meeting:
    """Rank 0's listening end, for callers that can tell the other ranks its address."""

    def __init__(self) -> None:
        self.handle = ctypes.c_void_p()
        _checked(_library().shunter_meeting_open(ctypes.byref(self.handle)))
        self.address: str = _library().shunter_meeting_address(self.handle).decode()
        weakref.finalize(self, _library().shunter_meeting_free, self.handle).atexit = False


def own_host() -> str:
    """The address at which the other ranks reach this one."""
    return Meeting().address.rpartition(":")[0].strip("[]")


class Request:
    def __init__(self, buffers: object) -> None:
        self.buffers = buffers
        self.handle = ctypes.c_void_p()
        self._free = _library().shunter_request_free

    def __del__(self) -> None:
        self._free(self.handle)

    def has_ended(self) -> bool:
        return bool(_library().shunter_request_wait(self.handle, 0) != _PENDING)

    def wait(self, seconds: float | None = None) -> None:
        deadline = math.inf if seconds is None else time.monotonic() + seconds
        while True:
            left = max(deadline - time.monotonic(), 0)
            status = _library().shunter_request_wait(self.handle, min(left, _SECONDS_PER_CALL))
            if _checked(status) == _OK:
                return
            if left == 0:
                raise TimeoutError(f"The operation is still under way after {seconds:g} s.")


class Group:
    def __init__(
        self,
        *,
        rank: int | None = None,
        size: int | None = None,
        address: str | None = None,
        meeting: Meeting | None = None,
        reducers: str | None = None,
        secret: str | None = None,
        wire: str | None = None,
        timeout: float | None = None,
    ) -> None:
        for name, number in (("rank", rank), ("size", size)):
            if number is not None and not 0 <= number < 2**31:
                raise ValueError(f"The {name} is {number}, which is out of range.")
        if timeout is not None and not timeout > 0:
            raise ValueError(f"The timeout is {timeout} seconds; it must be above 0.")
        texts = {"address": address, "reducers": reducers, "secret": secret, "wire": wire}
        options = _Options(
            struct_size=ctypes.sizeof(_Options),
            rank=-1 if rank is None else rank,
            size=-1 if size is None else size,
            timeout_seconds=timeout or 0,
            **{name: os.fsencode(text) for name, text in texts.items() if text is not None},
        )
        library = _library()
        self._handle = ctypes.c_void_p()
        # The library writes to their buffers until they end, whether or not anyone waits.
        self._open: collections.deque[Request] = collections.deque()
        self._lock = threading.Lock()

        def join() -> None:
            options.meeting = meeting.handle if meeting else None
            _checked(library.shunter_group_join(ctypes.byref(options), ctypes.byref(self._handle)))
            weakref.finalize(self, _free, self._handle, self._open).atexit = False
            _live_groups.add(self)

        _interruptibly(join)
        self.rank: int = library.shunter_group_rank(self._handle)
        self.size: int = library.shunter_group_size(self._handle)

    def describe(self) -> str:
        return str(_library().shunter_group_describe(self._handle).decode())

    def start(
        self,
        collective: Collective,
        source: int,
        target: int,
        count: int,
        type_name: str,
        operator: str | None,
        buffers: object,
    ) -> Request:
        """`buffers` is whatever keeps the memory at the two addresses alive."""
        request = Request(buffers)
        codes = [TYPES.index(type_name), *([OPERATORS.index(operator)] if operator else [])]
        call = getattr(_library(), f"shunter_{collective}")
        with self._lock:
            self._forget_ended()
            # Listed before it starts, so that no interrupt can come between the two.
            self._open.append(request)
            _checked(
                call(self._handle, source, target, count, *codes, ctypes.byref(request.handle))
            )
        return request

    def _forget_ended(self) -> None:
        while self._open and self._open[0].has_ended():
            self._open.popleft()

    def forget_ended(self) -> None:
        """Lets go of the buffers of the operations that have ended."""
        with self._lock:
            self._forget_ended()

    def start_barrier(self) -> Request:
        return self.start("allreduce", 0, 0, 0, "uint8", "sum", None)

    def unfinished(self) -> list[Request]:
        with self._lock:
            self._forget_ended()
            return [request for request in self._open if request.handle]

    def close(self) -> None:
        _library().shunter_group_close(self._handle)


def _free(group: ctypes.c_void_p, _buffers_in_use: object) -> None:
    _library().shunter_group_free(group)


_live_groups: weakref.WeakSet[Group] = weakref.WeakSet()


@atexit.register
def _leave_groups() -> None:
    """Sends the sums that this rank still owes, before the interpreter frees its buffers."""
    for group in list(_live_groups):
        group.close()
