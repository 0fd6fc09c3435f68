"""Carries frames between pairs of taps, late. Usage: delay.py MILLISECONDS TAP:TAP...

It stands in for netem, which not every kernel has. Offloaded frames pass whole, to keep it cheap.
"""

import collections
import contextlib
import fcntl
import os
import select
import struct
import sys
import time

# From linux/if_tun.h.
SET_INTERFACE, SET_OFFLOAD = 0x400454CA, 0x400454D0
TAP, NO_PACKET_INFO, OFFLOAD_HEADER = 0x2, 0x1000, 0x4000
CHECKSUMS, TCP_SEGMENTS = 0x1, 0x2
LARGEST_FRAME = 1 << 17


def opened(name: str) -> int:
    tap = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    flags = TAP | NO_PACKET_INFO | OFFLOAD_HEADER
    fcntl.ioctl(tap, SET_INTERFACE, struct.pack("16sH22x", name.encode(), flags))
    fcntl.ioctl(tap, SET_OFFLOAD, CHECKSUMS | TCP_SEGMENTS)
    return tap


def carry(seconds: float, other_end: dict[int, int]) -> None:
    under_way: collections.deque[tuple[float, int, bytes]] = collections.deque()
    while True:
        patience = max(under_way[0][0] - time.monotonic(), 0) if under_way else None
        for tap in select.select(other_end, [], [], patience)[0]:
            due = time.monotonic() + seconds
            with contextlib.suppress(BlockingIOError):
                while True:
                    under_way.append((due, other_end[tap], os.read(tap, LARGEST_FRAME)))
        now = time.monotonic()
        while under_way and under_way[0][0] <= now:
            os.write(*under_way.popleft()[1:])


if __name__ == "__main__":
    pairs = [[opened(name) for name in pair.split(":")] for pair in sys.argv[2:]]
    carry(float(sys.argv[1]) / 1e3, {a: b for pair in pairs for a, b in (pair, pair[::-1])})
